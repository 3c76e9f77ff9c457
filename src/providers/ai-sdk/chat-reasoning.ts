// Gives a Chat Completions server its reasoning back in the field in which it came.
//
// @ai-sdk/openai-compatible reads reasoning from three fields, and always sends it back as `reasoning_content`. Mistral,
// Groq and Cerebras refuse that field, and OpenRouter needs its `reasoning_details`, which the package does not read. So
// the raw chunks are watched, the field is kept in the item's opaque data, and the message's fields are overridden.

import type { JSONObject, SharedV4ProviderMetadata } from '@ai-sdk/provider'
import { field, isObject, listField, textField } from '../../model/fields.ts'
import type { ReplyItem } from '../../model/items.ts'
import type { Dialect } from './dialects.ts'

type Field = Dialect['reasoningField']

/** What one stream has shown of its reasoning. */
export class ChatReasoning {
  #field: Field | undefined
  readonly details: JSONObject[] = []

  watch(chunk: unknown): void {
    const delta = field(chunk, 'choices', 0, 'delta')
    if (textField(delta, 'reasoning_content')) this.#field ??= 'reasoning_content'
    if (textField(delta, 'reasoning')) this.#field ??= 'reasoning'
    if (listField(delta, 'content').some((part) => field(part, 'type') === 'thinking')) this.#field ??= 'content'
    for (const detail of listField(delta, 'reasoning_details')) if (isObject(detail)) this.#add(detail as JSONObject)
  }

  /** A text or a summary comes in pieces, and the signature that ends it comes last. */
  #add(piece: JSONObject): void {
    const last = this.details.at(-1)
    const key = piece.type === 'reasoning.text' ? 'text' : piece.type === 'reasoning.summary' ? 'summary' : undefined
    if (!key || !last || last.type !== piece.type || last.index !== piece.index || last.signature) {
      this.details.push({ ...piece })
      return
    }
    const whole = `${last[key] ?? ''}${piece[key] ?? ''}`
    Object.assign(last, Object.fromEntries(Object.entries(piece).filter(([, value]) => value)), { [key]: whole })
  }

  /** For the reply's first reasoning item. */
  get metadata(): SharedV4ProviderMetadata {
    if (this.details.length > 0) return { chat: { details: this.details } }
    return this.#field ? { chat: { field: this.#field } } : {}
  }
}

/** The fields that replace the package's own in the assistant message of a turn. */
export function reasoningFields(turn: readonly ReplyItem[], dialect: Dialect | undefined): JSONObject {
  const textOf = (type: 'text' | 'reasoning'): string =>
    turn.map((item) => (item.type === type ? item.text : '')).join('')
  const kept = turn.map((item) => field(item.opaque?.data, 'chat')).find(Boolean)
  const details = field(kept, 'details') as JSONObject[] | undefined
  if (details) return { reasoning_content: undefined, reasoning_details: details }
  const text = textOf('reasoning')
  // A blank, because some of DeepSeek's models take an empty string for none.
  if (text === '') return dialect?.thinkingMode ? { reasoning_content: ' ' } : {}
  const name = textField(kept, 'field') ?? dialect?.reasoningField
  if (name === 'reasoning') return { reasoning_content: undefined, reasoning: text }
  if (name !== 'content') return {}
  const thinking = { type: 'thinking', thinking: [{ type: 'text', text }] }
  const said = textOf('text')
  return { reasoning_content: undefined, content: said ? [thinking, { type: 'text', text: said }] : [thinking] }
}
