// The rules that Chat and Responses share, in OpenAI's words, and which of them hold on a compatible server.

import type { Violation } from '../script/rule-names.ts'
import type { Flaw, Kind } from './field-types.ts'
import * as t from './field-types.ts'
import { servedByOthers } from './model-names.ts'
import { bracketed } from './shapes.ts'

/** What OpenAI checks and a compatible server may not. Roles and the pairing of calls and results hold everywhere. */
export const ownChecks = [
  /** A known field holds the wrong kind of JSON. */
  'types',
  /** A field is missing that the mock itself can do without, such as `model` or a call's `type`. */
  'required-fields',
  /** A value is outside a field's list, or a known block is in the wrong place. */
  'values',
  /** A number, a length or a count is out of range. */
  'ranges',
  'foreign-fields',
  'foreign-blocks',
  /** The length, prefix and uniqueness of ids. */
  'ids',
  'names',
  'empty-calls',
  /** What any tool's schema must be, such as an array with `items`. */
  'schemas',
  'strict-schemas',
  /** A setting needs another, as `tool_choice` needs `tools`. */
  'settings',
  /** Where an image may stand, and the types of files. */
  'media',
  /** What one of OpenAI's models lacks. */
  'models',
  /** What must follow a reasoning item. */
  'reasoning-order',
] as const

export type OwnCheck = (typeof ownChecks)[number]

/** The checks that a server does not make. */
export type Waived = ReadonlySet<OwnCheck>

const noneWaived: Waived = new Set()

/** All that recordings or reports show some compatible server to let through. */
export const waivedByOthers: Waived = new Set(
  ownChecks.filter((check) => !['types', 'foreign-blocks', 'names'].includes(check)),
)

/** A name that tells nothing, such as `test` or a deployment's on Azure, is taken to be OpenAI's. */
export function waivedFor(model: string | null | undefined): Waived {
  return model && servedByOthers.test(model) ? waivedByOthers : noneWaived
}

const checkOfFlaw: Record<Flaw['problem'], OwnCheck> = {
  type: 'types',
  missing: 'required-fields',
  value: 'values',
  range: 'ranges',
  'foreign-field': 'foreign-fields',
  'foreign-block': 'foreign-blocks',
}

const kindNames: Record<Kind, string> = {
  string: 'a string',
  integer: 'an integer',
  number: 'a decimal',
  boolean: 'a boolean',
  array: 'an array',
  object: 'an object',
  null: 'null',
}

function invalidValue(got: string, allowed: readonly string[]): string {
  // Made here, because the first use of Intl would add a tenth to the time that importing takes.
  const inList = new Intl.ListFormat('en')
  return `Invalid value: '${got}'. Supported values are: ${inList.format(allowed.map((name) => `'${name}'`))}.`
}

function wordsFor(flaw: Flaw, param: string): [code: string, message: string] {
  switch (flaw.problem) {
    case 'missing':
      return ['missing_required_parameter', `Missing required parameter: '${param}'.`]
    case 'foreign-field':
      return ['unknown_parameter', `Unknown parameter: '${param}'.`]
    case 'type': {
      const expected =
        (flaw.expected.length > 1 ? 'one of ' : '') + flaw.expected.map((kind) => kindNames[kind]).join(' or ')
      const got = kindNames[t.kindOf(flaw.got)]
      return ['invalid_type', `Invalid type for '${param}': expected ${expected}, but got ${got} instead.`]
    }
    case 'range': {
      const { bounds, isWhole } = flaw
      const kind = isWhole ? 'integer' : 'decimal'
      const isLow = flaw.got < bounds.min
      // The API prints a number as it was sent. The recordings have `-1` and `99.0`.
      const got = !isLow && !isWhole && Number.isInteger(flaw.got) ? flaw.got.toFixed(1) : flaw.got
      const [code, side, limit] = isLow
        ? ['below_min', 'below minimum', `>= ${bounds.min}`]
        : ['above_max', 'above maximum', `<= ${bounds.max}`]
      const message = `Invalid '${param}': ${kind} ${side} value. Expected a value ${limit}, but got ${got} instead.`
      return [`${kind}_${code}_value`, message]
    }
    default:
      return ['invalid_value', invalidValue(flaw.got, flaw.allowed)]
  }
}

export function violationOf(flaw: Flaw): Violation {
  const param = bracketed(t.keysOf(flaw.path))
  const [code, message] = wordsFor(flaw, param)
  return { rule: t.ruleOfFlaw[flaw.problem], param, code, message }
}

export function fieldViolations(body: object, type: t.FieldType, waived: Waived): Violation[] {
  const flaws = t.flawsIn(body, type, 'null is absent')
  return flaws.filter(({ problem }) => !waived.has(checkOfFlaw[problem])).map(violationOf)
}

export const reasoningEffort = t.oneOf('none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max')
export const level = t.oneOf('low', 'medium', 'high')
export const imageDetail = t.oneOf('low', 'high', 'auto', 'original')
export const toolMode = t.oneOf('none', 'auto', 'required')
export const grammar = t.object({ definition: t.string, syntax: t.oneOf('lark', 'regex') })
export const place = { 'city?': t.string, 'country?': t.string, 'region?': t.string, 'timezone?': t.string }
export const cacheBreakpoint = {
  'prompt_cache_breakpoint?': t.object({ mode: t.oneOf('explicit'), 'ttl?': t.oneOf('30m', '12h') }),
}

export const sharedSettings = {
  'stream?': t.boolean,
  'store?': t.boolean,
  'temperature?': t.number(0, 2),
  'top_p?': t.number(0, 1),
  'top_logprobs?': t.integer(0, 20),
  'parallel_tool_calls?': t.boolean,
  'metadata?': t.anyObject,
  'moderation?': t.object({ model: t.string, 'policy?': t.anyObject }),
  'user?': t.string,
  'safety_identifier?': t.string,
  'service_tier?': t.oneOf('auto', 'default', 'fast', 'flex', 'priority', 'scale', 'ultrafast'),
  'prompt_cache_key?': t.string,
  'prompt_cache_retention?': t.oneOf('in_memory', '24h'),
  'prompt_cache_options?': t.object({
    'mode?': t.oneOf('implicit', 'explicit'),
    'ttl?': t.oneOf('30m', '12h'),
    'prewarm?': t.boolean,
    'comparison_response_id?': t.string,
  }),
}

/** Anthropic's and Gemini's fields. */
export const otherVendorsFields = `system stop_sequences top_k thinking output_config
  contents systemInstruction generationConfig`.split(/\s+/)

export function tooLong(rule: Violation['rule'], param: string, value: string, max: number): Violation {
  const expected = `Expected a string with maximum length ${max}, but got a string with length ${value.length} instead.`
  return { rule, param, code: 'string_above_max_length', message: `Invalid '${param}': string too long. ${expected}` }
}

export function tooMany(param: string, count: number, max: number): Violation {
  const expected = `Expected an array with maximum length ${max}, but got an array with length ${count} instead.`
  const message = `Invalid '${param}': array too long. ${expected}`
  return { rule: 'parameters', param, code: 'array_above_max_length', message }
}

export function emptyArray(param: string): Violation {
  const expected = 'Expected an array with minimum length 1, but got an empty array instead.'
  return { rule: 'empty-content', param, code: 'empty_array', message: `Invalid '${param}': empty array. ${expected}` }
}

export function badRole(param: string, role: string, known: readonly string[]): Violation {
  return { rule: 'role', param, code: 'invalid_value', message: invalidValue(role, known) }
}

export function isName(name: string, max = Infinity): boolean {
  return name.length <= max && /^[a-zA-Z0-9_-]+$/.test(name)
}

/** For a name that fails `isName`. */
export function badName(param: string, name: string, max = Infinity): Violation {
  if (isName(name)) return tooLong('tool-name', param, name, max)
  const expected = "Expected a string that matches the pattern '^[a-zA-Z0-9_-]+$'."
  const message = `Invalid '${param}': string does not match pattern. ${expected}`
  return { rule: 'tool-name', param, code: 'invalid_value', message }
}

export function* badMetadata(metadata: object): Generator<Violation> {
  const entries = Object.entries(metadata)
  if (entries.length > 16) {
    const expected = `Expected an object with at most 16 properties, but got an object with ${entries.length} properties instead.`
    const message = `Invalid 'metadata': too many properties. ${expected}`
    yield { rule: 'parameters', param: 'metadata', code: 'object_above_max_properties', message }
  }
  for (const [key, got] of entries) {
    if (key.length > 64) yield tooLong('parameters', `metadata.${key}`, key, 64)
    if (typeof got !== 'string')
      yield violationOf({ problem: 'type', path: ['metadata', key], expected: ['string'], got })
    else if (got.length > 512) yield tooLong('parameters', `metadata.${key}`, got, 512)
  }
}

/** `o365` is no model, and may be a deployment's name. */
export const reasoningModel = /^(o\d\b|gpt-5)(?!.*chat)/

/** The reasoning models that take no temperature. From GPT-5.1 on, that depends on the effort, so it is let through. */
export const fixedTemperature = /^(o\d\b|gpt-5(-mini|-nano|-pro|-codex)?(-\d{4}|$))/
