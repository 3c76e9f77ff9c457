// What a provider takes in each field, and the walk that holds a request to it.
//
// A protocol describes a request twice, for two jobs. `request.ts` has the little that the mock needs in order to read
// one, and that cannot be switched off. `fields.ts` has all that the provider is known to demand, in the terms of this
// file. A flaw against those breaks a rule that a script may switch off, since the mock can still answer.
//
// The walk copies nothing and visits only the fields that were sent, which is why it is not a valibot schema. A field
// that no type names is passed over, unless it is listed as another protocol's.

import type { BaseIssue } from 'valibot'
import type { RuleName } from '../script/rule-names.ts'
import { shapeProblem } from './shapes.ts'

export type Kind = 'string' | 'integer' | 'number' | 'boolean' | 'array' | 'object' | 'null'

/** A key, an index, or the variant that an object turned out to be. Anthropic names that in its paths. */
export type Step = string | number | { variant: string }

export interface Bounds {
  min: number
  max: number
}

type Problem =
  | { problem: 'missing' | 'foreign-field' }
  | { problem: 'type'; expected: Kind[]; got: unknown }
  | { problem: 'value' | 'foreign-block'; allowed: readonly string[]; got: string; isTag: boolean }
  | { problem: 'range'; bounds: Bounds; got: number; isWhole: boolean }

export type Flaw = Problem & { path: Step[] }

export const ruleOfFlaw: Record<Flaw['problem'], RuleName> = {
  missing: 'field-type',
  type: 'field-type',
  value: 'field-value',
  range: 'parameters',
  'foreign-field': 'foreign-field',
  'foreign-block': 'foreign-field',
}

interface Fields {
  known: Map<string, { type: FieldType; isRequired: boolean } | 'foreign'>
  required: string[]
  /** The type of every field that is not known. */
  rest?: FieldType | 'foreign'
}

interface Variants extends TagOptions {
  tag: string
  known: Map<string, { step: Step; type: FieldType }>
}

interface TagOptions {
  /** The type of an object that has no tag. Without this, the tag is required. */
  untagged?: FieldType
  /** The tags of other protocols. */
  foreign?: readonly string[]
  /** The tags that are refused here besides. A tag that is in no list passes, as a newer client may send one. */
  refused?: readonly string[] | 'all others'
}

/** What a value may be, for each kind of JSON. */
export interface FieldType {
  isAnything: boolean
  null: boolean
  boolean: boolean
  string: boolean | readonly string[]
  /** Takes a string that spells a value of another kind, or one of the values in another way. */
  spelt: ((text: string) => boolean) | undefined
  number: (Bounds & { isWhole: boolean }) | undefined
  entries: FieldType | undefined
  fields: Fields | undefined
  variants: Variants | undefined
}

type Facet = keyof FieldType

const nothing: FieldType = {
  isAnything: false,
  null: false,
  boolean: false,
  string: false,
  spelt: undefined,
  number: undefined,
  entries: undefined,
  fields: undefined,
  variants: undefined,
}

/** Any of these types. No two may take the same kind of JSON. */
export function either(...types: Partial<FieldType>[]): FieldType {
  const merged: Record<Facet, unknown> = { ...nothing }
  for (const type of types) for (const key in type) merged[key as Facet] = type[key as Facet] || merged[key as Facet]
  return merged as FieldType
}

export const anything = either({ isAnything: true })
export const string = either({ string: true })
export const boolean = either({ boolean: true })

export const nullable = (type: FieldType): FieldType => either(type, { null: true })
export const oneOf = (...values: string[]): FieldType => either({ string: values })
export const list = (entries: FieldType): FieldType => either({ entries })

export function number(min = -Infinity, max = Infinity): FieldType {
  return either({ number: { min, max, isWhole: false } })
}

export function integer(min = -Infinity, max = Infinity): FieldType {
  return either({ number: { min, max, isWhole: true } })
}

/** A name that ends in `?` is optional. `foreign` names the fields of other protocols. */
export function object(
  entries: Record<string, FieldType> = {},
  { foreign = [], rest }: { foreign?: readonly string[]; rest?: Fields['rest'] } = {},
): FieldType {
  const fields: Fields = { known: new Map(), required: [], rest }
  for (const name of foreign) fields.known.set(name, 'foreign')
  for (const name in entries) {
    const isRequired = !name.endsWith('?')
    fields.known.set(isRequired ? name : name.slice(0, -1), { type: entries[name] as FieldType, isRequired })
    if (isRequired) fields.required.push(name)
  }
  return { ...nothing, fields }
}

export const mapOf = (rest: FieldType): FieldType => object({}, { rest })
export const anyObject = object()
export const anyList = list(anything)
export const objects = list(anyObject)
export const strings = list(string)

/** An object whose other fields depend on the value of one. */
export function tagged(tag: string, types: Record<string, FieldType>, options: TagOptions = {}): FieldType {
  const known = new Map(Object.entries(types).map(([variant, type]) => [variant, { step: { variant }, type }]))
  return either({ variants: { tag, known, ...options } })
}

/** The variants of a setting. Unlike those of a block or a tool, they are a closed list. */
export function choice(types: Record<string, FieldType>): FieldType {
  return tagged('type', types, { refused: 'all others' })
}

export function kindOf(value: unknown): Kind {
  if (value === null) return 'null'
  if (Array.isArray(value)) return 'array'
  return Number.isInteger(value) ? 'integer' : (typeof value as Kind)
}

function kindsOf(type: FieldType): Kind[] {
  const kinds = [
    type.string && 'string',
    type.number && (type.number.isWhole ? 'integer' : 'number'),
    type.boolean && 'boolean',
    type.entries && 'array',
    (type.fields ?? type.variants) && 'object',
  ]
  return kinds.filter(Boolean) as Kind[]
}

/** Whether null in an optional field means that it was left out. It does at OpenAI and Google, and not at Anthropic. */
export type Nulls = 'null is absent' | 'null is a value'

class Walk {
  readonly flaws: Flaw[] = []
  readonly #path: Step[] = []
  readonly #nullIsAbsent: boolean

  constructor(nulls: Nulls) {
    this.#nullIsAbsent = nulls === 'null is absent'
  }

  visit(type: FieldType, value: unknown): void {
    if (!type.isAnything && !this.#takes(type, value))
      this.#note({ problem: 'type', expected: kindsOf(type), got: value })
  }

  #note(problem: Problem, ...last: Step[]): void {
    if (this.flaws.some((flaw) => flaw.problem === problem.problem)) return
    this.flaws.push({ ...problem, path: [...this.#path, ...last] })
  }

  #enter(step: Step, type: FieldType, value: unknown): void {
    this.#path.push(step)
    this.visit(type, value)
    this.#path.pop()
  }

  /** False if the value is of a kind that the type does not take. */
  #takes(type: FieldType, value: unknown): boolean {
    if (typeof value === 'string') {
      const { string: allowed } = type
      if (allowed === true || type.spelt?.(value)) return true
      if (allowed && !allowed.includes(value)) this.#note({ problem: 'value', allowed, got: value, isTag: false })
      return allowed !== false
    }
    if (typeof value === 'number') {
      const { number: bounds } = type
      if (!bounds || (bounds.isWhole && !Number.isInteger(value))) return false
      if (value < bounds.min || value > bounds.max) {
        this.#note({ problem: 'range', bounds, got: value, isWhole: bounds.isWhole })
      }
      return true
    }
    if (typeof value === 'boolean') return type.boolean
    if (value === null) return type.null
    if (Array.isArray(value)) {
      if (!type.entries) return false
      for (let index = 0; index < value.length; index++) this.#enter(index, type.entries, value[index])
    } else if (type.variants) this.#variant(type.variants, value as Record<string, unknown>)
    else if (type.fields) this.#fields(type.fields, value as Record<string, unknown>)
    else return false
    return true
  }

  #fields({ known, required, rest }: Fields, value: Record<string, unknown>): void {
    if (known.size === 0 && !rest) return
    let present = 0
    for (const key in value) {
      const field = known.get(key) ?? rest
      if (field === undefined) continue
      const inner = value[key]
      if (field === 'foreign') {
        if (inner !== null || !this.#nullIsAbsent) this.#note({ problem: 'foreign-field' }, key)
      } else if (!('isRequired' in field)) this.#enter(key, field, inner)
      else {
        if (field.isRequired) present++
        else if (inner === null && this.#nullIsAbsent) continue
        if (field.type.string !== true || typeof inner !== 'string') this.#enter(key, field.type, inner)
      }
    }
    if (present < required.length) this.#note({ problem: 'missing' }, required.find((key) => !(key in value)) as string)
  }

  #variant({ tag, known, untagged, foreign, refused }: Variants, value: Record<string, unknown>): void {
    const got = value[tag]
    const variant = known.get(got as string)
    if (variant) this.#enter(variant.step, variant.type, value)
    else if (got == null && untagged) this.visit(untagged, value)
    else if (got === undefined) this.#note({ problem: 'missing' }, tag)
    else if (typeof got !== 'string') this.#note({ problem: 'type', expected: ['string'], got }, tag)
    else if (foreign?.includes(got) || refused === 'all others' || refused?.includes(got)) {
      const problem = foreign?.includes(got) ? 'foreign-block' : 'value'
      this.#note({ problem, allowed: [...known.keys()], got, isTag: true }, tag)
    }
  }
}

/** The first flaw of each sort, in the order of the request. */
export function flawsIn(value: unknown, type: FieldType, nulls: Nulls): Flaw[] {
  const walk = new Walk(nulls)
  walk.visit(type, value)
  return walk.flaws
}

export function keysOf(path: readonly Step[]): (string | number)[] {
  return path.filter((step) => typeof step !== 'object')
}

/** Why the mock cannot read a request. The provider's flaw at that place, if there is one, tells more. */
export function unreadable(issue: BaseIssue<unknown>, flaws: readonly Flaw[]): Flaw {
  const { path, missing, expected } = shapeProblem(issue)
  const same = flaws.find((flaw) => keysOf(flaw.path).join() === path.join())
  if (same || missing) return same ?? { problem: 'missing', path }
  return {
    problem: 'type',
    path,
    got: issue.input,
    expected: expected.match(/string|number|boolean|array|object/g) as Kind[],
  }
}
