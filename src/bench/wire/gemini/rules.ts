import type { Item } from '../../../model/items.ts'
import type { Violation } from '../../script/rule-names.ts'
import { isMisused } from '../signatures.ts'
import { findInSchema } from '../subschemas.ts'
import { camelCase, type GeminiRequest, isModel, type WirePart } from './request.ts'

/** Google's own SDKs send results under the last two. */
const roles = ['user', 'model', 'function', 'tool']

/** The fields of the Schema message: a subset of OpenAPI, unlike `parametersJsonSchema`. */
const schemaFields = new Set(
  `type format title description nullable enum maxItems minItems properties required minProperties maxProperties
  minLength maxLength pattern example anyOf propertyOrdering default items minimum maximum`.split(/\s+/),
)

/** Neighbouring model contents count as one turn. */
interface Turn {
  byModel: boolean
  parts: WirePart[]
  calls: number
  responses: number
}

function turnsOf({ contents }: GeminiRequest): Turn[] {
  const turns: Turn[] = []
  for (const content of contents) {
    const byModel = isModel(content)
    if (!(byModel && turns.at(-1)?.byModel)) turns.push({ byModel, parts: [], calls: 0, responses: 0 })
    const turn = turns.at(-1) as Turn
    for (const part of content.parts) {
      turn.parts.push(part)
      if (part.functionCall) turn.calls++
      if (part.functionResponse) turn.responses++
    }
  }
  return turns
}

function* pairing(turns: Turn[], items: readonly Item[]): Generator<Violation> {
  const answered = new Set(items.flatMap((item) => (item.type === 'result' ? item.callId : [])))
  const [firstOpen] = items.flatMap((item) => (item.type === 'call' && !answered.has(item.id) ? item.id : []))
  for (const [index, turn] of turns.entries()) {
    if (turn.responses > 0 && !turns[index - 1]?.calls) {
      const message = 'Please ensure that function response turn comes immediately after a function call turn.'
      yield { rule: 'orphan-result', message }
    }
    if (turn.calls === 0) continue
    if (index === 0) {
      const message =
        'Please ensure that function call turn comes immediately after a user turn or after a function response turn.'
      yield { rule: 'call-position', message }
    }
    const responses = turns[index + 1]?.responses ?? 0
    if (responses === turn.calls) continue
    const message =
      'Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.'
    yield responses < turn.calls
      ? { rule: 'unanswered-call', callId: firstOpen, message }
      : { rule: 'orphan-result', message }
  }
}

function* contentFields({ contents }: GeminiRequest): Generator<Violation> {
  const at = '* GenerateContentRequest.contents'
  if (contents.length === 0) yield { rule: 'empty-content', message: `${at}: contents is not specified\n` }
  for (const [index, { role, parts }] of contents.entries()) {
    if (role && !roles.includes(role.toLowerCase()))
      yield { rule: 'role', message: 'Please use a valid role: user, model.' }
    if (parts.length === 0) {
      yield { rule: 'empty-content', message: `${at}[${index}].parts: contents.parts must not be empty.\n` }
    }
    for (const [partIndex, { functionResponse: response, thoughtSignature: signature }] of parts.entries()) {
      if (response && !response.name) {
        const message = `${at}[${index}].parts[${partIndex}].function_response.name: Name cannot be empty.\n`
        yield { rule: 'tool-name', message }
      }
      if (signature && isMisused(signature, 'gemini'))
        yield { rule: 'signature', message: 'Corrupted thought signature.' }
    }
  }
}

/** From Gemini 3 on, each model turn since the user last spoke must have its first call signed. */
function* signaturesKept(turns: Turn[], model: string): Generator<Violation> {
  if (!(Number(model.match(/gemini-(\d+)/)?.[1]) >= 3)) return
  const lastSpoke = turns.findLastIndex((turn) => !turn.byModel && turn.responses === 0)
  for (const [index, { parts }] of turns.entries()) {
    const first = parts.find((part) => part.functionCall)
    if (index < lastSpoke || !first || first.thoughtSignature) continue
    const message = `Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly, and missing thought_signature may lead to degraded model performance. Additional data, function call \`default_api:${first.functionCall?.name}\` , position ${index + 1}. Please refer to https://ai.google.dev/gemini-api/docs/thought-signatures for more details.`
    yield { rule: 'reasoning-kept', callId: first.functionCall?.id ?? undefined, message }
  }
}

function* toolFields({ tools }: GeminiRequest): Generator<Violation> {
  for (const [toolIndex, { functionDeclarations }] of tools.entries()) {
    for (const [index, { name, parameters }] of functionDeclarations.entries()) {
      const at = `tools[${toolIndex}].function_declarations[${index}]`
      if (!/^[a-zA-Z_][\w:.-]{0,127}$/.test(name)) {
        const message = `* GenerateContentRequest.${at}.name: Invalid function name. Must start with a letter or an underscore. Must be alphameric (a-z, A-Z, 0-9), underscores (_), dots (.), colons (:), or dashes (-), with a maximum length of 128.\n`
        yield { rule: 'tool-name', message }
      }
      const flaw = findInSchema(parameters, (schema, path): Violation | undefined => {
        const unknown = Object.keys(schema).find((key) => !schemaFields.has(camelCase(key)))
        if (unknown === undefined && !Array.isArray(schema.type)) return undefined
        const why = unknown === undefined ? 'Proto field is not repeating, cannot start list.' : 'Cannot find field.'
        const place = [`${at}.parameters`, ...path].join('.')
        return {
          rule: 'tool-schema',
          message: `Invalid JSON payload received. Unknown name "${unknown ?? 'type'}" at '${place}': ${why}`,
        }
      })
      if (flaw) yield flaw
    }
  }
}

export function* geminiViolations(body: GeminiRequest, model: string, items: readonly Item[]): Generator<Violation> {
  const turns = turnsOf(body)
  yield* pairing(turns, items)
  yield* contentFields(body)
  yield* signaturesKept(turns, model)
  yield* toolFields(body)
}
