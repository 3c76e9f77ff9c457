// Makes the schema of a tool's input one that providers take.
//
// MCP servers write any draft of JSON Schema, and one tool with a schema that the provider refuses fails every request.
// What is sent may allow more than the tool's own schema. The runtime still checks each call against the
// tool's own, and what had to be left out is told to the model in the description.

import { unescape as unescapeUri } from 'node:querystring'
import { field, isObject } from '../../model/fields.ts'
import type { JsonSchema } from '../../model/model.ts'

type Schema = Record<string, unknown>

const maps = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions']
const lists = ['anyOf', 'oneOf', 'allOf', 'prefixItems']
const singles = ['items', 'additionalProperties', 'propertyNames', 'contains', 'not', 'if', 'then', 'else']
/** OpenAI refuses all of these at the top, and Anthropic the first three. */
const notAtTop = ['anyOf', 'oneOf', 'allOf', 'enum', 'const', 'not']
const claudeKey = /^[\w.-]{1,64}$/

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : [])
const propertiesOf = (schema: Schema): Schema => (isObject(schema.properties) ? schema.properties : {})

/** A copy, with `change` made to each schema in it, outermost first. */
function mapped(given: unknown, change: (schema: Schema) => void): unknown {
  if (!isObject(given)) return given
  const schema = { ...given }
  change(schema)
  const inner = (each: unknown): unknown => mapped(each, change)
  for (const [key, value] of Object.entries(schema)) {
    if (singles.includes(key)) schema[key] = inner(value)
    else if (lists.includes(key) && Array.isArray(value)) schema[key] = value.map(inner)
    else if (maps.includes(key) && isObject(value)) {
      schema[key] = Object.fromEntries(Object.entries(value).map(([name, each]) => [name, inner(each)]))
    }
  }
  return schema
}

/** Providers read draft 2020-12, and OpenAI wants `items` in every array. */
function modernize(schema: Schema): void {
  delete schema.$schema
  for (const [key, value] of Object.entries(schema)) {
    if (value === null && key !== 'default' && key !== 'const') delete schema[key]
  }
  if (!Array.isArray(schema.required)) delete schema.required
  for (const [exclusive, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (schema[exclusive] === true && bound in schema) {
      schema[exclusive] = schema[bound]
      delete schema[bound]
    } else if (typeof schema[exclusive] === 'boolean') delete schema[exclusive]
  }
  if (Array.isArray(schema.items)) {
    if (schema.items.length > 0) schema.prefixItems = schema.items
    if (schema.additionalItems === false) schema.maxItems ??= schema.items.length
    schema.items = isObject(schema.additionalItems) ? schema.additionalItems : {}
    delete schema.additionalItems
  }
  if ([schema.type].flat().includes('array')) schema.items ??= {}
}

const isPointer = (ref: unknown): ref is string => typeof ref === 'string' && ref.startsWith('#/')

function resolved(root: Schema, ref: string): unknown {
  const keys = ref.split('/').slice(1)
  return field(root, ...keys.map((key) => unescapeUri(key).replaceAll('~1', '/').replaceAll('~0', '~')))
}

/** The schema, and each one that its own value is also held to. `always` is false inside an alternative. */
function* branchesOf(root: Schema, schema: unknown, always: boolean, seen: Set<unknown>): Generator<[Schema, boolean]> {
  if (!isObject(schema) || seen.has(schema)) return
  seen.add(schema)
  yield [schema, always]
  if (isPointer(schema.$ref)) yield* branchesOf(root, resolved(root, schema.$ref), always, seen)
  for (const each of listOf(schema.allOf)) yield* branchesOf(root, each, always, seen)
  for (const each of [...listOf(schema.anyOf), ...listOf(schema.oneOf)]) yield* branchesOf(root, each, false, seen)
}

/** One object with the properties of every branch. */
function flattened(root: Schema): Schema {
  const branches = [...branchesOf(root, root, true, new Set())]
  const all = branches.flatMap(([branch, always]) =>
    Object.entries(propertiesOf(branch)).map(([name, schema]) => ({ name, schema, always })),
  )
  const properties = [...Map.groupBy(all, ({ name }) => name)].map(([name, given]) => {
    const distinct = [...new Map(given.map(({ schema }) => [JSON.stringify(schema), schema])).values()]
    return [
      name,
      given.find(({ always }) => always)?.schema ?? (distinct.length > 1 ? { anyOf: distinct } : distinct[0]),
    ]
  })
  const required = new Set(branches.flatMap(([branch, always]) => (always ? listOf(branch.required) : [])))
  const { $ref: _, ...rest } = root
  return {
    ...rest,
    type: 'object',
    properties: Object.fromEntries(properties),
    ...(required.size > 0 ? { required: [...required] } : {}),
  }
}

/** `leftOut` is a schema of what the provider would have refused, if anything. */
export function legalToolSchema(given: JsonSchema = {}, forClaude = false): { schema: JsonSchema; leftOut?: Schema } {
  const top = flattened(mapped(given, modernize) as Schema)
  const leftOut: Schema = {}
  for (const keyword of notAtTop.filter((each) => each in top)) {
    leftOut[keyword] = top[keyword]
    delete top[keyword]
  }
  const { legal = [], illegal } = Object.groupBy(Object.entries(propertiesOf(top)), ([key]) =>
    forClaude && !claudeKey.test(key) ? 'illegal' : 'legal',
  )
  if (illegal) {
    leftOut.properties = Object.fromEntries(illegal)
    top.properties = Object.fromEntries(legal)
    delete top.additionalProperties
  }
  const schema = mapped(top, (each) => {
    if (isPointer(each.$ref) && resolved(top, each.$ref) === undefined) delete each.$ref
  }) as JsonSchema
  return Object.keys(leftOut).length > 0 ? { schema, leftOut } : { schema }
}
