import { isObject } from '../../model/fields.ts'

export type Schema = Record<string, unknown>

const holdOne = new Set(['items', 'additionalProperties'])
/** The last two are Google's spellings. */
const holdMany = new Set([
  'properties',
  '$defs',
  'definitions',
  'anyOf',
  'oneOf',
  'allOf',
  'prefixItems',
  'any_of',
  'defs',
])
const typeNames = new Set<unknown>(['string', 'number', 'integer', 'boolean', 'array', 'object', 'null'])

/**
 * Shows `look` a JSON Schema and every schema inside it, outermost first, until it finds something. References are not
 * followed. `path` is good only during the call.
 */
export function findInSchema<Found>(
  schema: unknown,
  look: (schema: Schema, path: readonly string[]) => Found | undefined,
  path: string[] = [],
): Found | undefined {
  if (!isObject(schema)) return undefined
  let found = look(schema, path)
  for (const keyword in schema) {
    if (found !== undefined) break
    const inner = schema[keyword]
    if (typeof inner !== 'object' || inner === null) continue
    path.push(keyword)
    if (holdOne.has(keyword)) found = findInSchema(inner, look, path)
    else if (holdMany.has(keyword)) {
      for (const key in inner) {
        path.push(key)
        found ??= findInSchema((inner as Schema)[key], look, path)
        path.pop()
      }
    }
    path.pop()
  }
  return found
}

/** How many objects hold the schema at a path that `findInSchema` gave. */
export function objectsAround(path: readonly string[]): number {
  let objects = 0
  for (let at = 0; at < path.length; at += holdMany.has(path[at] as string) ? 2 : 1) {
    if (path[at] === 'properties') objects++
  }
  return objects
}

export function propertiesOf(schema: Schema): Schema {
  return isObject(schema.properties) ? schema.properties : {}
}

export function requiredOf(schema: Schema): unknown[] {
  return Array.isArray(schema.required) ? schema.required : []
}

export function optionalKeys(schema: Schema): string[] {
  const required = new Set(requiredOf(schema))
  return Object.keys(propertiesOf(schema)).filter((key) => !required.has(key))
}

export function hasType({ type }: Schema, name: string): boolean {
  return type === name || (Array.isArray(type) && type.includes(name))
}

/** A value that JSON Schema 2020-12 does not allow where it stands, and the types that it does allow there. */
export interface Malformed {
  value: unknown
  expected?: string[]
}

const isSchema = (value: unknown): boolean => isObject(value) || typeof value === 'boolean'

/** Looks at one schema's own keywords, and only at those that people get wrong by hand. */
export function malformedIn({ type, required, enum: values, items, properties }: Schema): Malformed | undefined {
  if (type !== undefined && !(Array.isArray(type) ? type.every((name) => typeNames.has(name)) : typeNames.has(type))) {
    return { value: type }
  }
  if (required !== undefined && !Array.isArray(required)) return { value: required, expected: ['array'] }
  if (required?.some((key) => typeof key !== 'string')) {
    return { value: required.find((key) => typeof key !== 'string'), expected: ['string'] }
  }
  if (values !== undefined && !Array.isArray(values)) return { value: values, expected: ['array'] }
  if (items !== undefined && !isSchema(items)) return { value: items, expected: ['object', 'boolean'] }
  if (properties === undefined) return undefined
  if (!isObject(properties)) return { value: properties, expected: ['object'] }
  for (const key in properties) {
    if (!isSchema(properties[key])) return { value: properties[key], expected: ['object', 'boolean'] }
  }
  return undefined
}
