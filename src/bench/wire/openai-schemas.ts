// What OpenAI demands of the schemas of tools and of output formats.

import type { Violation } from '../script/rule-names.ts'
import type { Waived } from './openai-rules.ts'
import {
  findInSchema,
  hasType,
  malformedIn,
  objectsAround,
  optionalKeys,
  propertiesOf,
  requiredOf,
  type Schema,
} from './subschemas.ts'

const notAtTheTop = ['oneOf', 'anyOf', 'allOf', 'enum', 'not']

/** As listed by `toStrictJsonSchema` in the `openai` package. */
const notWhenStrict = new Set(
  `allOf oneOf not if then else contains minContains maxContains uniqueItems prefixItems unevaluatedItems
  dependencies dependentRequired dependentSchemas minProperties maxProperties patternProperties propertyNames
  unevaluatedProperties contentEncoding contentMediaType contentSchema`.split(/\s+/),
)

/** The errors are worded by a Python program. */
function inPython(value: unknown): string {
  if (typeof value === 'boolean') return value ? 'True' : 'False'
  return value === null ? 'None' : JSON.stringify(value).replaceAll('"', "'").slice(0, 200)
}

function inContext(path: readonly string[], flaw: string): string {
  return `In context=(${path.map((key) => `'${key}'`).join(', ')}${path.length === 1 ? ',' : ''}), ${flaw}`
}

function rootFlaw(root: Schema): string | undefined {
  if (root.type !== 'object' && Object.keys(root).length > 0) {
    const got = typeof root.type === 'string' ? root.type : inPython(root.type ?? null)
    return `schema must be a JSON Schema of 'type: "object"', got 'type: "${got}"'.`
  }
  if (!notAtTheTop.some((keyword) => keyword in root)) return undefined
  return "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level."
}

function plainFlaw(schema: Schema, path: readonly string[]): string | undefined {
  const malformed = malformedIn(schema)
  if (malformed) {
    const { value, expected } = malformed
    const flaw = expected ? `of type ${expected.map(inPython).join(', ')}` : 'valid under any of the given schemas'
    return inContext(path, `${inPython(value)} is not ${flaw}.`)
  }
  if (schema.items === undefined && hasType(schema, 'array')) return inContext(path, 'array schema missing items.')
  return undefined
}

function openObjectFlaw(schema: Schema): string | undefined {
  if (schema.additionalProperties !== false) return "'additionalProperties' is required to be supplied and to be false."
  const demand = "'required' is required to be supplied and to be an array including every key in properties."
  const [missing] = optionalKeys(schema)
  if (missing !== undefined) return `${demand} Missing '${missing}'.`
  const extra = requiredOf(schema).find((key) => typeof key !== 'string' || !Object.hasOwn(propertiesOf(schema), key))
  return extra === undefined ? undefined : `${demand} Extra required key ${inPython(extra)} supplied.`
}

function keywordFlaw(schema: Schema): string | undefined {
  for (const keyword in schema) if (notWhenStrict.has(keyword)) return `'${keyword}' is not permitted.`
  if ('$ref' in schema) {
    const beside = ['description', 'default'].filter((keyword) => keyword in schema)
    return beside.length > 0 ? `$ref cannot have keywords {${beside.map(inPython).join(', ')}}.` : undefined
  }
  const isTyped = 'type' in schema || 'anyOf' in schema || 'enum' in schema || 'const' in schema
  return isTyped ? undefined : "schema must have a 'type' key."
}

function strictFlaw(schema: Schema, path: readonly string[]): string | undefined {
  const flaw = (hasType(schema, 'object') && openObjectFlaw(schema)) || keywordFlaw(schema)
  return flaw && inContext(path, flaw)
}

const limits = { properties: 5000, levels: 10, enumValues: 1000 }

/** The API counts the levels below the root. It may also count lists and references, which are left out here. */
function sizeFlaw(root: Schema): string | undefined {
  let [properties, levels, enumValues] = [0, 0, 0]
  findInSchema(root, (schema, path) => {
    properties += Object.keys(propertiesOf(schema)).length
    if (schema.properties) levels = Math.max(levels, objectsAround(path))
    if (Array.isArray(schema.enum)) enumValues += schema.enum.length
  })
  if (properties > limits.properties) return `${properties} parameters exceeds limit of ${limits.properties}.`
  if (levels > limits.levels) return `${levels} levels of nesting exceeds limit of ${limits.levels}.`
  if (enumValues <= limits.enumValues) return undefined
  return (
    `Expected at most ${limits.enumValues} enum values in total within a single schema when using structured outputs, ` +
    `but received ${enumValues}.`
  )
}

export interface Declared {
  kind: 'function' | 'response_format'
  name: string | null | undefined
  schema: Schema | null | undefined
  strict: boolean | null | undefined
}

/** An output format that is not strict may have any schema. */
export function schemaViolations(param: string, { kind, name, schema, strict }: Declared, waived: Waived): Violation[] {
  if (!schema || (kind === 'response_format' && !strict)) return []
  const found: Violation[] = []
  const add = (rule: Violation['rule'], flaw: string | undefined): void => {
    const code = kind === 'function' ? 'invalid_function_parameters' : 'invalid_json_schema'
    if (flaw) found.push({ rule, param, code, message: `Invalid schema for ${kind} '${name ?? ''}': ${flaw}` })
  }
  if (!waived.has('schemas')) add('tool-schema', rootFlaw(schema) ?? findInSchema(schema, plainFlaw))
  if (strict && !waived.has('strict-schemas'))
    add('strict-schema', findInSchema(schema, strictFlaw) ?? sizeFlaw(schema))
  return found
}
