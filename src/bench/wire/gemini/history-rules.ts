import type { Item } from '../../../model/items.ts'
import type { Violation } from '../../script/rule-names.ts'
import { isMisused } from '../signatures.ts'
import { type GeminiRequest, isModel, type WirePart } from './request.ts'

/** Google's own SDKs send results under the last two. */
const roles = ['user', 'model', 'function', 'tool']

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

function firstOpen(items: readonly Item[]): string | undefined {
  const answered = new Set(items.flatMap((item) => (item.type === 'result' ? item.callId : [])))
  return items.flatMap((item) => (item.type === 'call' && !answered.has(item.id) ? item.id : []))[0]
}

function* pairing(turns: Turn[], items: readonly Item[]): Generator<Violation> {
  let openId: string | undefined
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
    openId ??= firstOpen(items) ?? ''
    yield responses < turn.calls
      ? { rule: 'unanswered-call', callId: openId || undefined, message }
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
    for (const [partIndex, part] of parts.entries()) {
      const { functionResponse: response, thoughtSignature: signature, inlineData } = part
      if (inlineData?.data?.startsWith('data:')) {
        const place = `contents[${index}].parts[${partIndex}].inline_data.data`
        const message = `Invalid value at '${place}' (TYPE_BYTES), Base64 decoding failed for "${inlineData.data.slice(0, 60)}"`
        yield { rule: 'media', message }
      }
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
function* signaturesKept(turns: Turn[]): Generator<Violation> {
  const lastSpoke = turns.findLastIndex((turn) => !turn.byModel && turn.responses === 0)
  for (const [index, { parts }] of turns.entries()) {
    const first = parts.find((part) => part.functionCall)
    if (index < lastSpoke || !first || first.thoughtSignature) continue
    const message =
      'Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly, ' +
      'and missing thought_signature may lead to degraded model performance. ' +
      `Additional data, function call \`default_api:${first.functionCall?.name}\` , position ${index + 1}. ` +
      'Please refer to https://ai.google.dev/gemini-api/docs/thought-signatures for more details.'
    yield { rule: 'reasoning-kept', callId: first.functionCall?.id ?? undefined, message }
  }
}

export function* historyViolations(
  body: GeminiRequest,
  items: readonly Item[],
  generation: number,
): Generator<Violation> {
  const turns = turnsOf(body)
  yield* pairing(turns, items)
  yield* contentFields(body)
  if (generation >= 3) yield* signaturesKept(turns)
}
