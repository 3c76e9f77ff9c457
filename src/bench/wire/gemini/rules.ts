import { field } from '../../../model/fields.ts'
import type { Item } from '../../../model/items.ts'
import type { Violation } from '../../script/rule-names.ts'
import { flawsIn, type Step } from '../field-types.ts'
import { findInSchema, propertiesOf, requiredOf, type Schema } from '../subschemas.ts'
import { geminiFields, placeOf, schemaFields, vertexSchemaFields, violationOf } from './fields.ts'
import { historyViolations } from './history-rules.ts'
import type { GeminiRequest } from './request.ts'

function invalidField(rule: Violation['rule'], path: readonly Step[], flaw: string): Violation {
  return { rule, message: `* GenerateContentRequest.${placeOf(path)}: ${flaw}\n` }
}

function isOfType({ type }: Schema, name: string, number: number): boolean {
  return type === number || (typeof type === 'string' && type.toUpperCase() === name)
}

/** In a tool's `parameters` or in `responseSchema`, which are both protobuf's Schema. */
function schemaViolation(root: unknown, at: readonly Step[], isVertex: boolean): Violation | undefined {
  const fields = isVertex ? vertexSchemaFields : schemaFields
  return findInSchema(root, (schema, path): Violation | undefined => {
    const [flaw] = flawsIn(schema, fields, 'null is absent')
    if (flaw) return { ...violationOf({ ...flaw, path: [...at, ...path, ...flaw.path] }), rule: 'tool-schema' }
    if (schema.items == null && isOfType(schema, 'ARRAY', 5)) {
      return invalidField('tool-schema', [...at, ...path, 'items'], 'missing field.')
    }
    const stray = requiredOf(schema).findIndex((key) => !Object.hasOwn(propertiesOf(schema), key as string))
    if (stray < 0 || !isOfType(schema, 'OBJECT', 6)) return undefined
    return invalidField('tool-schema', [...at, ...path, 'required', stray], 'property is not defined')
  })
}

function* toolViolations({ tools }: GeminiRequest, isVertex: boolean): Generator<Violation> {
  const names = new Set<string>()
  for (const [toolIndex, { functionDeclarations }] of tools.entries()) {
    for (const [index, { name, parameters, parametersJsonSchema, response }] of functionDeclarations.entries()) {
      const at = ['tools', toolIndex, 'functionDeclarations', index]
      if (!/^[a-zA-Z_][\w:.-]{0,127}$/.test(name)) {
        const flaw =
          'Invalid function name. Must start with a letter or an underscore. Must be alphameric (a-z, A-Z, 0-9), ' +
          'underscores (_), dots (.), colons (:), or dashes (-), with a maximum length of 128.'
        yield invalidField('tool-name', [...at, 'name'], flaw)
      }
      if (names.has(name)) yield { rule: 'duplicate-tool', message: `Duplicate function declaration found: ${name}` }
      names.add(name)
      if (parameters && parametersJsonSchema) {
        const flaw = 'parameters_json_schema must not be set when parameters is set.'
        yield invalidField('tool-schema', [...at, 'parametersJsonSchema'], flaw)
      }
      const broken =
        schemaViolation(parameters, [...at, 'parameters'], isVertex) ??
        schemaViolation(response, [...at, 'response'], isVertex)
      if (broken) yield broken
    }
  }
}

/** The words are Vertex's. */
function outOfRange(name: string, value: number | null | undefined, max: number): Violation[] {
  if (value == null || (value >= 0 && value < max + 0.0001)) return []
  const message =
    `Unable to submit request because it has a ${name} value of ${value} but the supported range is ` +
    `from 0 (inclusive) to ${max}.0001 (exclusive). Update the value and try again.`
  return [{ rule: 'parameters', message }]
}

function* settings(body: GeminiRequest, generation: number, isVertex: boolean): Generator<Violation> {
  const { temperature, topP, responseMimeType, responseSchema } = body.generationConfig ?? {}
  yield* outOfRange('temperature', temperature, 2)
  yield* outOfRange('topP', topP, 1)
  const broken = schemaViolation(responseSchema, ['generationConfig', 'responseSchema'], isVertex)
  if (broken) yield broken
  const hasFunctions = body.tools.some(({ functionDeclarations }) => functionDeclarations.length > 0)
  if (generation < 3 && !isVertex && hasFunctions && responseMimeType === 'application/json') {
    const message = "Function calling with a response mime type: 'application/json' is unsupported"
    yield { rule: 'model-feature', message }
  }
}

/** Goes by the parts as they were sent, since one may hold a field that the mock does not read. */
function* emptyParts({ contents }: GeminiRequest, json: unknown): Generator<Violation> {
  for (const [index, { parts }] of contents.entries()) {
    for (const [at, { text, functionCall, functionResponse }] of parts.entries()) {
      if (text != null || functionCall || functionResponse) continue
      const entryOf = (list: unknown, place: number): unknown => (Array.isArray(list) ? list[place] : list)
      const sent = entryOf(field(entryOf(field(json, 'contents'), index), 'parts'), at)
      if (Object.values(sent ?? {}).some((value) => value !== null)) continue
      const flaw = "required oneof field 'data' must have one initialized field"
      yield invalidField('empty-content', ['contents', index, 'parts', at, 'data'], flaw)
    }
  }
}

export interface GeminiContext {
  /** The request as it was sent. */
  json: unknown
  items: readonly Item[]
  model: string
  isVertex: boolean
}

export function* geminiViolations(
  body: GeminiRequest,
  { json, items, model, isVertex }: GeminiContext,
): Generator<Violation> {
  // NaN for a name that tells none, and then no rule that goes by it holds.
  const generation = Number(model.match(/gemini-(\d+)/)?.[1])
  yield* flawsIn(json, geminiFields, 'null is absent').map(violationOf)
  yield* historyViolations(body, items, generation)
  yield* emptyParts(body, json)
  if (body.tools.length > 0) yield* toolViolations(body, isVertex)
  if (body.generationConfig) yield* settings(body, generation, isVertex)
}
