// Checks the options of every public function. Test runners strip types and do not check them, so a misspelt option
// would quietly do nothing, and it may have been meant as a guard. A function lists its options in a table of Valibot
// schemas, whose messages each finish the sentence "It must be …". Values are never echoed, as one may be a secret.

import * as v from 'valibot'
import { didYouMean, excerpt } from './words.ts'

/** A table that satisfies this has a schema for each option, and for nothing else. */
export type OptionSchemas<Options> = Record<keyof Options, v.GenericSchema>

function range(min: number, max: number): string {
  return max === Infinity ? `, ${min} or more` : ` from ${min} to ${max.toLocaleString('en')}`
}

function hasMethod(value: unknown, method: string): boolean {
  return typeof Object(value)[method] === 'function'
}

/** The usual schemas of an option. `v.message(schema, 'a …')` makes another. */
export const is = {
  /** For an option that is checked where it is used. */
  anything: v.unknown(),
  string: v.string('a string'),
  nonEmptyString: v.message(v.pipe(v.string(), v.nonEmpty()), 'a string that is not empty'),
  strings: v.message(v.array(v.string()), 'a list of strings'),
  boolean: v.boolean('true or false'),
  function: v.function('a function'),
  // Not by `instanceof`, since a test runner's sandbox may have a class of its own.
  signal: v.custom((given) => typeof Object(given).aborted === 'boolean', 'an AbortSignal'),
  oneOf: (choices: readonly string[]): v.GenericSchema => v.picklist(choices, `one of ${choices.join(', ')}`),
  withMethod: (method: string, what: string): v.GenericSchema => v.custom((given) => hasMethod(given, method), what),
  number: (min: number, max = Infinity): v.GenericSchema =>
    v.message(v.pipe(v.number(), v.minValue(min), v.maxValue(max)), `a number${range(min, max)}`),
  positive: (max = Infinity): v.GenericSchema =>
    v.message(
      v.pipe(v.number(), v.gtValue(0), v.maxValue(max)),
      `a number above 0${max === Infinity ? '' : ` and up to ${max.toLocaleString('en')}`}`,
    ),
  /** With no `max`, Infinity passes too. */
  whole: (min: number, max = Infinity): v.GenericSchema =>
    v.message(
      v.pipe(
        v.number(),
        v.check((value) => Math.floor(value) === value && value >= min && value <= max),
      ),
      `a whole number${range(min, max)}`,
    ),
}

/** Throws a RangeError for a value of the right type that is out of range, and a TypeError for any other. */
export function checkValue(what: string, value: unknown, schema: v.GenericSchema): void {
  if (value === undefined) return
  const [issue] = v.safeParse(schema, value).issues ?? []
  if (!issue) return
  const Mistake = issue.kind === 'validation' && typeof value === 'number' ? RangeError : TypeError
  throw new Mistake(`${what} must be ${issue.message}.`)
}

/** `checkNames('explore', 'law', waive, lawNames)` throws 'explore has no law "x". Did you mean …?'. */
export function checkNames(
  subject: string,
  noun: string,
  given: readonly string[],
  known: readonly string[],
  hint = '',
): void {
  const unknown = given.find((name) => !known.includes(name))
  if (unknown === undefined) return
  const name = String(unknown)
  const help = didYouMean(name, known) || ` It has: ${known.join(', ') || 'none'}.${hint}`
  throw new TypeError(`${subject} has no ${noun} "${excerpt(name)}".${help}`)
}

/**
 * Every option may be left out, or be `undefined`. With a list in place of the table, only the names are checked.
 * `hint` is a further sentence, with a space before it, for a mistake that is no slip of the finger.
 */
export function checkOptions(
  subject: string,
  given: unknown,
  schemas: Readonly<Record<string, v.GenericSchema>> | readonly string[],
  hint = '',
): void {
  const names: readonly string[] = Array.isArray(schemas) ? schemas : Object.keys(schemas)
  if (typeof given !== 'object' || given === null) {
    const found = given === undefined || given === null ? given : `a ${typeof given}`
    throw new TypeError(`${subject} takes { ${names.join(', ')} }, not ${found}.${hint}`)
  }
  checkNames(subject, 'option', Object.keys(given), names, hint)
  if (Array.isArray(schemas)) return
  for (const [name, schema] of Object.entries(schemas))
    checkValue(`${subject}: "${name}"`, Reflect.get(given, name), schema)
}
