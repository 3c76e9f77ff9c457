import { isObject } from '../../../model/fields.ts'
import type { Violation } from '../../script/rule-names.ts'
import { badName, badRole, emptyArray, isName, tooLong, violationOf, type Waived } from '../openai-rules.ts'
import type { ChatMessage, ChatRequest } from './request.ts'

const roles = ['system', 'assistant', 'user', 'function', 'tool', 'developer']
const textAndImagesOnly = /^(o\d\b|gpt-\d)(?!.*(audio|realtime))/

/** What the mock has sent in the shape of a compatible server. Such a server takes it back, though OpenAI would not. */
export interface Precedents {
  longIds: Set<string>
  hasEmptyCalls: boolean
}

function unanswered(answeredAt: Map<string, number | undefined>, index: number): Violation {
  const ids = [...answeredAt.keys()].filter((id) => answeredAt.get(id) === undefined)
  const message =
    "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. " +
    `The following tool_call_ids did not have response messages: ${ids.join(', ')}`
  return { rule: 'unanswered-call', callId: ids[0], param: `messages.[${index}].role`, message }
}

export function* pairing(messages: readonly ChatMessage[]): Generator<Violation> {
  // The calls of the latest assistant message, each with the index of its result.
  const answeredAt = new Map<string, number | undefined>()
  let open = 0
  for (let index = 0; index < messages.length; index++) {
    const { role, tool_calls: calls, tool_call_id: id } = messages[index] as ChatMessage
    if (role !== 'tool') {
      if (open > 0) yield unanswered(answeredAt, index)
      if (answeredAt.size > 0) answeredAt.clear()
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

function mediaViolation({ role, content }: ChatMessage, index: number, model: string): Violation | undefined {
  if (!Array.isArray(content)) return undefined
  const invalid = (rule: Violation['rule'], flaw: string): Violation => {
    const param = `messages[${index}]`
    return { rule, param, code: 'invalid_value', message: `Invalid '${param}'. ${flaw}` }
  }
  for (let at = 0; at < content.length; at++) {
    const { type, image_url: got, input_audio: audio } = content[at] as (typeof content)[number]
    if (type === 'input_audio' && typeof audio === 'string') {
      const path = ['messages', index, 'content', at, type]
      return violationOf({ problem: 'type', path, expected: ['object'], got: audio })
    }
    if (type === 'input_audio' && textAndImagesOnly.test(model)) {
      return invalid('model-feature', 'Content blocks are expected to be either text or image_url type.')
    }
    if (type !== 'image_url') continue
    if (role !== 'user') {
      const flaw = `Image URLs are only allowed for messages with role 'user', but this message with role '${role}' contains an image URL.`
      return invalid('media', flaw)
    }
    if (isObject(got)) continue
    return violationOf({
      problem: 'type',
      path: ['messages', index, 'content', at, 'image_url'],
      expected: ['object'],
      got,
    })
  }
  return undefined
}

export function* messageViolations(body: ChatRequest, precedents: Precedents, waived: Waived): Generator<Violation> {
  const { messages } = body
  const model = body.model ?? ''
  const [checksIds, checksNames, checksMedia] = [!waived.has('ids'), !waived.has('names'), !waived.has('media')]
  if (messages.length === 0) yield emptyArray('messages')
  for (let index = 0; index < messages.length; index++) {
    const entry = messages[index] as ChatMessage
    const { role, content, tool_calls: calls } = entry
    if (!roles.includes(role)) yield badRole(`messages[${index}].role`, role, roles)
    if (role !== 'function' && (content ?? calls ?? entry.function_call ?? entry.refusal ?? entry.audio) == null) {
      const message = "Invalid value for 'content': expected a string, got null."
      yield { rule: 'empty-content', param: `messages.[${index}].content`, message }
    }
    const media = checksMedia && mediaViolation(entry, index, model)
    if (media) yield media
    if (!calls) continue
    if (calls.length === 0 && !precedents.hasEmptyCalls && !waived.has('empty-calls')) {
      yield emptyArray(`messages[${index}].tool_calls`)
    }
    for (let at = 0; at < calls.length; at++) {
      const { id, function: called } = calls[at] as (typeof calls)[number]
      if (checksIds && id.length > 40 && !precedents.longIds.has(id)) {
        yield tooLong('id-length', `messages[${index}].tool_calls[${at}].id`, id, 40)
      }
      if (checksNames && called && !isName(called.name)) {
        yield badName(`messages[${index}].tool_calls[${at}].function.name`, called.name)
      }
    }
  }
}
