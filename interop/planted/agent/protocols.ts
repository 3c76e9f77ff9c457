// The two providers' formats: Anthropic Messages, and OpenAI Responses with the history held by the provider.

import type { Flaw } from '../kinds.ts'
import { argsOf, type Call, type Message, type Reply } from './history.ts'

export interface Prompt {
  instructions: string
  messages: Message[]
  tools: { name: string; description: string; schema: object }[]
  /** The JSON Schema that the answer must have. */
  format?: object
}

// biome-ignore lint/suspicious/noExplicitAny: a provider's JSON, read field by field
export type Json = any

/** What an event says of the reply as a whole. */
export type Signal = 'finished' | 'refused' | 'keep-alive' | { error: Json } | undefined

export interface Protocol {
  name: string
  url: string
  headers: Record<string, string>
  body(prompt: Prompt, flaw?: Flaw): object
  /** Gives a reader for one stream, which adds each event to the reply. */
  reader(reply: Reply): (event: Json) => Signal
}

function blocksOf(message: Message): object[] {
  if (message.type === 'input') return [{ type: 'text', text: message.text }]
  if (message.type === 'result') {
    return [{ type: 'tool_result', tool_use_id: message.callId, content: message.text, is_error: message.isError }]
  }
  return [
    ...message.reasoning.map(({ text, signature }) => ({ type: 'thinking', thinking: text, signature })),
    ...(message.text.trim() ? [{ type: 'text', text: message.text }] : []),
    ...message.calls.map((call) => ({ type: 'tool_use', id: call.id, name: call.name, input: argsOf(call) ?? {} })),
  ]
}

export const anthropic: Protocol = {
  name: 'anthropic',
  url: 'https://anthropic.test/v1/messages',
  headers: { 'x-api-key': 'test', 'anthropic-version': '2023-06-01' },
  body({ instructions, messages, tools, format }) {
    const turns: { role: string; content: object[] }[] = []
    for (const message of messages) {
      const role = message.type === 'reply' ? 'assistant' : 'user'
      if (turns.at(-1)?.role !== role) turns.push({ role, content: [] })
      turns.at(-1)?.content.push(...blocksOf(message))
    }
    return {
      model: 'claude-sonnet-4-6',
      max_tokens: 4096,
      stream: true,
      system: instructions,
      messages: turns,
      tools: tools.map(({ name, description, schema }) => ({ name, description, input_schema: schema })),
      output_config: format && { format: { type: 'json_schema', schema: format } },
    }
  },
  reader(reply) {
    const calls = new Map<number, Call & { initial: string }>()
    const thoughts = new Map<number, Reply['reasoning'][number]>()
    return ({ type, index, content_block: block, delta, error }) => {
      if (type === 'ping') return 'keep-alive'
      if (type === 'error') return { error }
      if (type === 'message_stop') return 'finished'
      if (type === 'message_delta' && delta.stop_reason === 'refusal') return 'refused'
      if (type === 'message_delta') reply.isCut ||= /max_tokens|context_window/.test(delta.stop_reason)
      const [call, thought] = [calls.get(index), thoughts.get(index)]
      if (type === 'content_block_start' && block.type === 'tool_use') {
        const begun = { id: block.id, name: block.name, args: '', initial: JSON.stringify(block.input ?? {}) }
        calls.set(index, begun)
        reply.calls.push(begun)
      } else if (type === 'content_block_start' && block.type === 'thinking') {
        const begun = { text: block.thinking ?? '', signature: block.signature ?? '' }
        thoughts.set(index, begun)
        reply.reasoning.push(begun)
      } else if (type === 'content_block_start') reply.text += block.text ?? ''
      else if (type === 'content_block_stop' && call) call.args ||= call.initial
      else if (type === 'content_block_delta' && call) call.args += delta.partial_json ?? ''
      else if (type === 'content_block_delta' && thought) {
        thought.text += delta.thinking ?? ''
        thought.signature += delta.signature ?? ''
      } else if (type === 'content_block_delta') reply.text += delta.text ?? ''
      return undefined
    }
  },
}

function itemsOf(message: Message): object[] {
  if (message.type === 'input') return [{ role: 'user', content: message.text }]
  if (message.type === 'result')
    return [{ type: 'function_call_output', call_id: message.callId, output: message.text }]
  const calls = message.calls.map((call) => ({
    type: 'function_call',
    call_id: call.id,
    name: call.name,
    arguments: JSON.stringify(argsOf(call) ?? {}),
  }))
  return message.text || calls.length === 0 ? [{ role: 'assistant', content: message.text }, ...calls] : calls
}

/** The messages that the provider does not hold yet. */
function unsent(messages: Message[], held: number, flaw?: Flaw): Message[] {
  const fresh = messages.slice(held + 1)
  const paused = (when: string) => (message: Message) => message.type === 'result' && message.pause === when
  if (held < 0) return fresh
  if (flaw === 'mixed-batch-loses-result') return fresh.filter((message) => !paused('before')(message))
  if (flaw === 'second-approval-resends-result' && fresh.some(paused('after'))) {
    return [...messages.slice(0, held).filter(paused('after')), ...fresh]
  }
  return fresh
}

export const responses: Protocol = {
  name: 'responses',
  url: 'https://openai.test/v1/responses',
  headers: { authorization: 'Bearer test' },
  body({ instructions, messages, tools, format }, flaw) {
    const last = messages.findLast((message) => message.type === 'reply')
    const held = last?.responseId ? messages.indexOf(last) : -1
    return {
      model: 'gpt-5',
      stream: true,
      include: ['reasoning.encrypted_content'],
      instructions,
      previous_response_id: last?.responseId,
      input: unsent(messages, held, flaw).flatMap(itemsOf),
      tools: tools.map(({ name, description, schema }) => ({
        type: 'function',
        name,
        description,
        parameters: schema,
      })),
      text: format && { format: { type: 'json_schema', name: 'answer', schema: format } },
    }
  },
  reader(reply) {
    const calls = new Map<number, Call>()
    const streamed = new Set<number>()
    return (event) => {
      const { type, output_index: index, item, delta, response } = event
      if (type === 'keepalive' || type === 'response.in_progress') return 'keep-alive'
      if (type === 'error') return { error: event.error ?? event }
      if (type === 'response.failed') return { error: response.error }
      if (type.startsWith('response.refusal') || response?.incomplete_details?.reason === 'content_filter') {
        return 'refused'
      }
      if (type === 'response.completed' || type === 'response.incomplete') {
        reply.isCut = type === 'response.incomplete'
        if (!reply.isCut) reply.responseId = response.id
        return 'finished'
      }
      if (item?.type === 'function_call') {
        const call = calls.get(index) ?? { id: item.call_id, name: item.name, args: '' }
        if (!calls.has(index)) reply.calls.push(call)
        calls.set(index, call)
        call.args = item.arguments || call.args
      } else if (type === 'response.function_call_arguments.delta') {
        const call = calls.get(index)
        if (call) call.args += delta
      } else if (type === 'response.output_text.delta') {
        reply.text += delta
        if (delta) streamed.add(index)
      } else if (type === 'response.output_item.done' && item.type === 'message' && !streamed.has(index)) {
        reply.text += item.content.map((part: Json) => part.text ?? '').join('')
      } else if (type === 'response.output_item.done' && item.encrypted_content) {
        const text = (item.summary ?? []).map((part: Json) => part.text).join('')
        reply.reasoning.push({ text, signature: item.encrypted_content })
      }
      return undefined
    }
  },
}
