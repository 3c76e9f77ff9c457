import type { Violation } from '../../script/rule-names.ts'
import { badName, badRole, badTemperature, emptyArray, looseSchema, tooLong } from '../openai.ts'
import type { ChatMessage, ChatRequest } from './request.ts'

const roles = ['system', 'assistant', 'user', 'function', 'tool', 'developer']
const reasoningModel = /^(o\d|gpt-5)(?!.*chat)/

/** What the mock has sent in the shape of a compatible server. Such a server takes it back, though OpenAI would not. */
export interface Precedents {
  longIds: Set<string>
  hasEmptyCalls: boolean
}

function unanswered(answeredAt: Map<string, number | undefined>, index: number): Violation {
  const ids = [...answeredAt.keys()].filter((id) => answeredAt.get(id) === undefined)
  return {
    rule: 'unanswered-call',
    callId: ids[0],
    param: `messages.[${index}].role`,
    message: `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: ${ids.join(', ')}`,
  }
}

function* pairing(messages: readonly ChatMessage[]): Generator<Violation> {
  // The calls of the latest assistant message, each with the index of its result.
  const answeredAt = new Map<string, number | undefined>()
  let open = 0
  for (let index = 0; index < messages.length; index++) {
    const { role, tool_calls: calls, tool_call_id: id } = messages[index] as ChatMessage
    if (role !== 'tool') {
      if (open > 0) yield unanswered(answeredAt, index)
      answeredAt.clear()
      for (const call of calls ?? []) answeredAt.set(call.id, undefined)
      open = answeredAt.size
      continue
    }
    const callId = id as string
    const earlier = answeredAt.get(callId)
    if (!answeredAt.has(callId)) {
      // "preceeding" is how the API spells it.
      const message =
        "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'."
      yield { rule: 'orphan-result', callId, param: `messages.[${index}].role`, message }
    } else if (earlier !== undefined) {
      const message = `Invalid parameter: Duplicate value for 'tool_call_id' of '${callId}', in messages[${earlier}] and messages[${index}].`
      yield { rule: 'duplicate-result', callId, param: `messages.[${index}].tool_call_id`, message }
    } else {
      answeredAt.set(callId, index)
      open--
    }
  }
  if (open > 0) yield unanswered(answeredAt, messages.length - 1)
}

function* messageFields(
  messages: readonly ChatMessage[],
  { longIds, hasEmptyCalls }: Precedents,
): Generator<Violation> {
  if (messages.length === 0) yield emptyArray('messages')
  for (let index = 0; index < messages.length; index++) {
    const entry = messages[index] as ChatMessage
    const { role, content, tool_calls: calls } = entry
    if (!roles.includes(role)) yield badRole(`messages[${index}].role`, role, roles)
    if (role !== 'function' && (content ?? calls ?? entry.function_call ?? entry.refusal ?? entry.audio) == null) {
      const message = "Invalid value for 'content': expected a string, got null."
      yield { rule: 'empty-content', param: `messages.[${index}].content`, message }
    }
    if (!calls) continue
    if (calls.length === 0 && !hasEmptyCalls) yield emptyArray(`messages[${index}].tool_calls`)
    for (const [callIndex, call] of calls.entries()) {
      const at = `messages[${index}].tool_calls[${callIndex}]`
      if (!longIds.has(call.id)) yield* tooLong('id-length', `${at}.id`, call.id, 40)
      if (call.function) yield* badName(`${at}.function.name`, call.function.name, Infinity)
    }
  }
}

export function* chatViolations(body: ChatRequest, precedents: Precedents): Generator<Violation> {
  yield* messageFields(body.messages, precedents)
  yield* pairing(body.messages)
  for (const [index, { function: declared }] of (body.tools ?? []).entries()) {
    if (!declared) continue
    const at = `tools[${index}].function`
    yield* badName(`${at}.name`, declared.name, 64)
    if (declared.strict) yield* looseSchema(`${at}.parameters`, `function '${declared.name}'`, declared.parameters)
  }
  const format = body.response_format?.json_schema
  if (format?.strict) yield* looseSchema('response_format', `response_format '${format.name}'`, format.schema)
  yield* badTemperature(body.temperature)
  if (body.max_tokens != null && reasoningModel.test(body.model ?? '')) {
    const message =
      "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    yield { rule: 'parameters', param: 'max_tokens', code: 'unsupported_parameter', message }
  }
}
