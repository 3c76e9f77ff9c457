// What Anthropic demands of tools, and of the schemas that it compiles to a grammar.

import type { Violation } from '../../script/rule-names.ts'
import { findInSchema, hasType, malformedIn, optionalKeys, propertiesOf, type Schema } from '../subschemas.ts'
import type { AnthropicRequest } from './request.ts'

type Tools = NonNullable<AnthropicRequest['tools']>

const bounds = ['exclusiveMaximum', 'exclusiveMinimum', 'maximum', 'minimum', 'multipleOf']
const limits = { tools: 20, optional: 24, unions: 16 }

/** The names along a cycle of `$ref`s, if the schema has one. */
function referenceCycle(root: Schema): string[] | undefined {
  const references = new Map<string, string[]>()
  findInSchema(root, (schema, path) => {
    if (typeof schema.$ref !== 'string') return
    const owner = path[0] === '$defs' || path[0] === 'definitions' ? (path[1] as string) : '#'
    references.set(owner, references.get(owner) ?? [])
    references.get(owner)?.push(schema.$ref.split('/')[2] ?? '#')
  })
  const cleared = new Set<string>()
  const visit = (name: string, trail: string[]): string[] | undefined => {
    if (trail.includes(name)) return [...trail.slice(trail.indexOf(name)), name]
    if (cleared.has(name) || trail.length > 200) return undefined
    for (const next of references.get(name) ?? []) {
      const cycle = visit(next, [...trail, name])
      if (cycle) return cycle
    }
    cleared.add(name)
    return undefined
  }
  return visit('#', [])
}

function keywordFlaw(schema: Schema): string | undefined {
  if (schema.oneOf) return "Schema type 'oneOf' is not supported"
  if (schema.type === 'array') {
    if ('maxItems' in schema) return "For 'array' type, property 'maxItems' is not supported"
    if (Number(schema.minItems) > 1) return "For 'array' type, 'minItems' values other than 0 or 1 are not supported"
  }
  if (hasType(schema, 'object')) {
    if (schema.additionalProperties !== false) {
      return "For 'object' type, 'additionalProperties' must be explicitly set to false"
    }
    const hasBoolean = Object.values(propertiesOf(schema)).some((property) => typeof property === 'boolean')
    return hasBoolean ? "For 'object' type, property 'properties' is not supported" : undefined
  }
  if (schema.type !== 'integer' && schema.type !== 'number') return undefined
  const used = bounds.filter((keyword) => keyword in schema)
  if (used.length === 0) return undefined
  const subject = used.length === 1 ? `property '${used[0]}' is` : `properties ${used.join(', ')} are`
  return `For '${schema.type}' type, ${subject} not supported`
}

/** For a strict tool, and for an output format. */
export function* uncompilable(place: string, root: Schema): Generator<Violation> {
  const cycle = referenceCycle(root)
  if (cycle) {
    const message =
      `${place}: Invalid schema: Circular reference detected in schema definitions: ${cycle.join(' -> ')}. ` +
      'Self-referencing or mutually-referencing definitions are not supported.'
    yield { rule: 'strict-schema', message }
  }
  const flaw = findInSchema(root, keywordFlaw)
  if (flaw) yield { rule: 'strict-schema', message: `${place}: ${flaw}` }
}

/** Of each object in these schemas. */
function sizesIn(roots: readonly Schema[]): { optional: number; unions: number }[] {
  const sizes: ReturnType<typeof sizesIn> = []
  for (const root of roots) {
    findInSchema(root, (schema) => {
      const properties = Object.values(propertiesOf(schema)) as (Schema | null)[]
      const unions = properties.filter((property) => Array.isArray(property?.type) || property?.anyOf).length
      if (properties.length > 0) sizes.push({ optional: optionalKeys(schema).length, unions })
    })
  }
  return sizes
}

function strictLimit(schemas: readonly Schema[]): string | undefined {
  if (schemas.length > limits.tools) {
    return (
      `Too many strict tools (${schemas.length}). The maximum number of strict tools supported is ${limits.tools}. ` +
      'Try reducing the number of tools marked as strict.'
    )
  }
  const sizes = sizesIn(schemas)
  const optional = sizes.reduce((sum, size) => sum + size.optional, 0)
  const unions = sizes.reduce((sum, size) => sum + size.unions, 0)
  if (optional > limits.optional) {
    return (
      `Schemas contains too many optional parameters (${optional}), which would make grammar compilation inefficient. ` +
      `Reduce the number of optional parameters in your tool schemas (limit: ${limits.optional}).`
    )
  }
  if (unions > limits.unions) {
    return (
      `Schemas contains too many parameters with union types (${unions} parameters with type arrays or anyOf). ` +
      'This causes exponential compilation cost. ' +
      `Reduce the number of nullable or union-typed parameters (limit: ${limits.unions} parameters with unions).`
    )
  }
  // The compiler has a limit of its own, which is not published. It is recorded to give up on a whole allowance that
  // is spent in one object, and may do so sooner.
  if (sizes.every((size) => size.optional < limits.optional && size.unions < limits.unions)) return undefined
  return 'Schema is too complex for compilation. Try reducing the number of tools or simplifying tool schemas.'
}

function schemaFlaw(schema: Schema | null | undefined): string | undefined {
  if (!schema) return ': Field required'
  if (schema.type !== 'object')
    return schema.type === undefined ? '.type: Field required' : ".type: Input should be 'object'"
  if (schema.oneOf || schema.allOf || schema.anyOf) {
    return ': input_schema does not support oneOf, allOf, or anyOf at the top level'
  }
  if (findInSchema(schema, malformedIn)) {
    return ': JSON schema is invalid. It must match JSON Schema draft 2020-12 (https://json-schema.org/draft/2020-12).'
  }
  // One report shows a pattern that takes the letters of any script, so those pass.
  const hasBadKey = Object.keys(propertiesOf(schema)).some((key) => !/^[\p{L}\p{N}_.-]{1,64}$/u.test(key))
  return hasBadKey ? ".properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'" : undefined
}

export function* toolViolations(tools: Tools): Generator<Violation> {
  const names = new Set<string>()
  const compiled: Schema[] = []
  for (const [index, { type, name, input_schema: schema, strict }] of tools.entries()) {
    if (name && names.has(name)) yield { rule: 'duplicate-tool', message: 'tools: Tool names must be unique.' }
    if (name) names.add(name)
    if (type && type !== 'custom') continue
    const at = `tools.${index}.custom`
    if (!/^[a-zA-Z0-9_-]{1,128}$/.test(name ?? '')) {
      yield { rule: 'tool-name', message: `${at}.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'` }
    }
    const flaw = schemaFlaw(schema)
    if (flaw) yield { rule: 'tool-schema', message: `${at}.input_schema${flaw}` }
    if (!strict || !schema) continue
    compiled.push(schema)
    yield* uncompilable(at, schema)
  }
  const message = strictLimit(compiled)
  if (message) yield { rule: 'strict-schema', message }
}
