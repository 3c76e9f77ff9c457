// OpenAI sends no reasoning on Chat. These are the fields in which other servers do, and in which it comes back.

import { isObject, listField, textField } from '../../../model/fields.ts'

/** `thinking` is a kind of part in `content`. `reasoning_details` comes beside `reasoning`. */
export type ReasoningField = 'reasoning_content' | 'reasoning' | 'reasoning_details' | 'thinking'

/** The fields of a message or a delta that carry this reasoning. */
export function reasoningIn(field: ReasoningField, text: string): { content?: object[]; [field: string]: unknown } {
  if (field === 'thinking') return { content: [{ type: 'thinking', thinking: [{ type: 'text', text }] }] }
  if (field !== 'reasoning_details') return { [field]: text }
  return { reasoning: text, reasoning_details: [{ type: 'reasoning.text', text, format: 'unknown', index: 0 }] }
}

function joined(parts: readonly unknown[]): string {
  return parts.map((part) => textField(part, 'text') ?? textField(part, 'summary') ?? '').join('')
}

/** The reasoning of a message or a delta, in whichever field it is. */
export function reasoningOf(message: unknown): string {
  if (!isObject(message)) return ''
  const { reasoning_content: usual, reasoning, reasoning_details: details, content } = message
  return (
    (typeof usual === 'string' && usual) ||
    (typeof reasoning === 'string' && reasoning) ||
    (Array.isArray(details) && joined(details)) ||
    (Array.isArray(content) ? joined(content.flatMap((part) => listField(part, 'thinking'))) : '')
  )
}
