import { field, isObject, listField, parseObject, textField } from '../../../model/fields.ts'
import { countAt, type Draft, type DraftCall, type Reader } from '../draft.ts'
import { reasoningOf } from './reasoning.ts'

const exact = { stop: 'end', tool_calls: 'tool_calls', length: 'length', content_filter: 'content_filter' } as const
const near = { model_length: 'length', eos: 'end', eos_token: 'end', end_turn: 'end', stop_sequence: 'end' } as const

function readTexts(message: unknown, draft: Draft): void {
  draft.add('reasoning', reasoningOf(message))
  draft.add('text', textField(message, 'content'))
  // Mistral sends a list.
  for (const piece of listField(message, 'content')) draft.add('text', textField(piece, 'text'))
  draft.add('refusal', textField(message, 'refusal'))
  if (field(message, 'audio', 'data')) draft.leaveOut('audio')
  for (const extra of ['annotations', 'images']) if (listField(message, extra).length > 0) draft.leaveOut(extra)
  if (field(message, 'function_call', 'name')) draft.leaveOut('a call in the old "function_call" form')
}

/** Servers differ: some give no index, some give every call the same one, and some repeat the name. */
function readCall(piece: unknown, open: Map<unknown, DraftCall>, draft: Draft): void {
  const [index, id] = [field(piece, 'index'), textField(piece, 'id')]
  const inner = field(piece, 'function') ?? field(piece, 'custom')
  const name = textField(inner, 'name')
  const known = open.get(index)
  const isNew = !known || (name && (id ? known.id && id !== known.id : index === undefined))
  const call = isNew ? draft.call({}) : known
  open.set(index, call)
  call.id ||= id ?? ''
  call.name ||= name ?? ''
  const args = field(inner, 'arguments') ?? field(inner, 'input')
  draft.append(call, isObject(args) ? JSON.stringify(args) : textField(args))
}

export const readChat: Reader = (events, streamed, draft) => {
  const open = new Map<unknown, DraftCall>()
  let reason: string | undefined
  for (const event of events) {
    const usage = field(event, 'usage') ?? field(event, 'x_groq', 'usage')
    if (usage) {
      draft.usage = {
        inputTokens: countAt(usage, 'prompt_tokens'),
        outputTokens: countAt(usage, 'completion_tokens'),
        cachedInputTokens: countAt(usage, 'prompt_tokens_details', 'cached_tokens'),
        reasoningTokens: countAt(usage, 'completion_tokens_details', 'reasoning_tokens'),
      }
    }
    for (const choice of listField(event, 'choices')) {
      if (field(choice, 'index')) {
        draft.leaveOut('the choices after the first')
        continue
      }
      const message = field(choice, streamed ? 'delta' : 'message')
      readTexts(message, draft)
      for (const piece of listField(message, 'tool_calls')) readCall(piece, streamed ? open : new Map(), draft)
      reason = textField(choice, 'finish_reason') ?? reason
    }
  }
  draft.final = streamed ? events.includes('[DONE]') : listField(events[0], 'choices').length > 0
  if (reason) draft.stopFor(reason, exact, near)
  else if (draft.final) {
    draft.stop = 'natural'
    draft.leaveOut('the lack of a stop reason')
  }
  if (draft.stop === 'end' && draft.blocks.some(({ type }) => type === 'refusal')) draft.stop = 'refusal'
  const last = draft.blocks.at(-1)
  if (last?.type === 'call') last.partial = (draft.stop ?? 'length') === 'length' && !parseObject(last.args)
}
