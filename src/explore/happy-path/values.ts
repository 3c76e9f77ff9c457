// Values that fit a JSON Schema. A library makes them, and each is then made readable where the schema allows that.

import { Validator } from '@cfworker/json-schema'
import { generateSync } from 'json-schema-faker'
import { isObject } from '../../model/fields.ts'
import type { JsonSchema } from '../../model/model.ts'

const attempts = 5
const settings = {
  optionalsProbability: 0,
  useExamplesValue: true,
  maxDefaultItems: 1,
  maxDepth: 8,
  minDateTime: '2024-01-01T00:00:00Z',
  maxDateTime: '2024-12-31T00:00:00Z',
}

/** Gemini's clients spell types in capitals. */
function standardised(schema: JsonSchema): JsonSchema {
  const lower = (key: string, value: unknown): unknown =>
    key === 'type' && typeof value === 'string' ? value.toLowerCase() : value
  const { $schema: _, ...rest } = JSON.parse(JSON.stringify(schema), lower)
  return rest
}

/** A plain string names no path, command or address that exists. `true` makes a judge content. */
function plainer(value: unknown, key: string, serial: number): unknown[] {
  if (typeof value === 'string')
    return [`made-up-${key}-${serial}`, `user${serial}@example.com`, `https://example.com/${serial}`]
  if (typeof value === 'number') return [41 + serial, serial]
  return typeof value === 'boolean' ? [true] : []
}

function tidy(holder: object, serial: number, fits: () => boolean, name = 'value'): void {
  const fields = holder as Record<string, unknown>
  for (const [key, value] of Object.entries(fields)) {
    const own = Array.isArray(holder) ? name : key
    if (typeof value === 'object' && value !== null) tidy(value, serial, fits, own)
    const isBetter = (candidate: unknown): boolean => {
      fields[key] = candidate
      return fits()
    }
    if (!plainer(value, own, serial).some(isBetter)) fields[key] = value
  }
}

/** Equal for an equal `serial`, which counts from 1. Undefined if nothing that was tried fits. */
export function objectFor(given: JsonSchema | undefined, serial: number): Record<string, unknown> | undefined {
  const schema = standardised(given ?? {})
  if (!schema.properties && !schema.$ref && !schema.anyOf && !schema.oneOf && !schema.allOf) return {}
  for (let attempt = 0; attempt < attempts; attempt++) {
    try {
      const validator = new Validator(structuredClone(schema), '2019-09')
      const value = generateSync(structuredClone(schema), { ...settings, seed: serial * attempts + attempt })
      const fits = (): boolean => validator.validate(value).valid
      if (!isObject(value) || !fits()) continue
      tidy(value, serial, fits)
      return value
    } catch {
      // Such as a reference to another document, which is never fetched.
      return undefined
    }
  }
  return undefined
}
