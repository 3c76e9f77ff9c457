// A stream is one JSON object a line. The encoder writes server-sent events all the same, so that shapes can rewrite
// them, and `jsonLines` takes that framing off on the way out.

import { parseObject } from '../../../model/fields.ts'
import { blocksOf, type CallBlock, type Reply } from '../../script/reply.ts'
import type { Stop, StreamEncoder, StreamFormat } from '../codec.ts'
import { createdAt } from '../ids.ts'
import { sseFrame } from '../sse.ts'

export const jsonLines: StreamFormat = {
  contentType: 'application/x-ndjson',
  isEvents: true,
  bytesOf: (text) => Buffer.from(text.replace(/(?<=^|\n)data: ([^\n]*\n)\n/g, '$1')),
}

export const timestamp = new Date(createdAt * 1000).toISOString()

/** Clients divide by the durations, which are in nanoseconds. */
const millisecond = 1_000_000

function chunkOf(model: string, message: object, end: object = { done: false }): object {
  return { model, created_at: timestamp, message: { role: 'assistant', content: '', ...message }, ...end }
}

/** A reply with calls ends with "stop" too. */
function endOf({ usage }: Reply, stop: Stop): object {
  return {
    done: true,
    done_reason: stop === 'length' ? 'length' : 'stop',
    total_duration: 3 * millisecond,
    load_duration: millisecond,
    prompt_eval_count: usage.inputTokens,
    prompt_eval_cached_count: usage.cachedInputTokens,
    prompt_eval_duration: millisecond,
    eval_count: usage.outputTokens,
    eval_duration: millisecond,
  }
}

function callOf({ id, name, args }: CallBlock, index: number): object {
  return { id, function: { index, name, arguments: parseObject(args) } }
}

/** A refusal is text like any other. */
export function wholeOllama(model: string, reply: Reply, stop: Stop): object {
  const blocks = blocksOf(reply)
  const textOf = (...types: string[]): string =>
    blocks.map((block) => (block.type !== 'call' && types.includes(block.type) ? block.text : '')).join('')
  const calls = blocks.filter((block) => block.type === 'call').map(callOf)
  const message = {
    content: textOf('text', 'refusal'),
    thinking: textOf('reasoning') || undefined,
    tool_calls: calls.length > 0 ? calls : undefined,
  }
  return chunkOf(model, message, endOf(reply, stop))
}

export function ollamaEncoder(model: string, reply: Reply, fail: StreamEncoder['fail']): StreamEncoder {
  const chunk = (message: object, end?: object): string => sseFrame(JSON.stringify(chunkOf(model, message, end)))
  let calls = 0
  return {
    start: () => '',
    open: () => '',
    delta: ({ type }, text) =>
      type === 'call' ? '' : chunk({ [type === 'reasoning' ? 'thinking' : 'content']: text }),
    close: (block) => (block.type === 'call' ? chunk({ tool_calls: [callOf(block, calls++)] }) : ''),
    finish: (stop) => chunk({}, endOf(reply, stop)),
    fail,
    frame: (data) => sseFrame(data),
  }
}
