import { parseObject } from '../../../model/fields.ts'
import type { Usage } from '../../../model/model.ts'
import { type Block, blocksOf, type Reply } from '../../script/reply.ts'
import type { Stop, StreamEncoder } from '../codec.ts'
import { sign } from '../signatures.ts'
import { sseFrame } from '../sse.ts'
import { isOtherVendors } from './claude.ts'
import { exceptionEvent } from './event-stream.ts'

const stopReasons: Record<Stop, string> = {
  end: 'end_turn',
  tool_calls: 'tool_use',
  length: 'max_tokens',
  content_filter: 'content_filtered',
  refusal: 'content_filtered',
}

/** The input count leaves out the cached tokens, and the total includes them. */
function metadataOf({ inputTokens, outputTokens, cachedInputTokens: cached = 0 }: Usage): object {
  const fresh = Math.max(0, inputTokens - cached)
  const cache = cached > 0 && { cacheReadInputTokens: cached, cacheWriteInputTokens: 0 }
  return {
    usage: { inputTokens: fresh, outputTokens, totalTokens: fresh + cached + outputTokens, ...cache },
    metrics: { latencyMs: 0 },
  }
}

/** Only Claude signs its reasoning. */
function signatureOf(model: string, serial: number, text: string): string | undefined {
  return isOtherVendors(model) ? undefined : sign('anthropic', serial, text)
}

export function wholeConverse(model: string, serial: number, reply: Reply, stop: Stop): object {
  const content = blocksOf(reply).map((block) => {
    if (block.type === 'call') {
      return { toolUse: { toolUseId: block.id, name: block.name, input: parseObject(block.args), type: 'tool_use' } }
    }
    const { type, text } = block
    if (type !== 'reasoning') return { text }
    return { reasoningContent: { reasoningText: { text, signature: signatureOf(model, serial, text) } } }
  })
  return {
    output: { message: { role: 'assistant', content } },
    stopReason: stopReasons[stop],
    ...metadataOf(reply.usage),
  }
}

function deltaOf({ type }: Block, text: string): object {
  if (type === 'call') return { toolUse: { input: text } }
  return type === 'reasoning' ? { reasoningContent: { text } } : { text }
}

export function converseEncoder(model: string, serial: number, reply: Reply): StreamEncoder {
  let contentBlockIndex = -1
  const event = (name: string, payload: object): string => sseFrame(JSON.stringify({ [name]: payload }))
  const delta = (delta: object): string => event('contentBlockDelta', { contentBlockIndex, delta })
  // Claude sends no arguments as a single, empty piece. Nova sends `{}`.
  const isBlank = (block: Block): boolean =>
    block.type === 'call' && block.args === '{}' && !model.includes('amazon.nova')
  return {
    start: () => event('messageStart', { role: 'assistant' }),
    // Only a call has an opening event.
    open(block) {
      contentBlockIndex++
      if (block.type !== 'call') return ''
      const start = { toolUse: { toolUseId: block.id, name: block.name, type: 'tool_use' } }
      const empty = isBlank(block) ? delta(deltaOf(block, '')) : ''
      return event('contentBlockStart', { contentBlockIndex, start }) + empty
    },
    delta: (block, text) => (isBlank(block) ? '' : delta(deltaOf(block, text))),
    close(block) {
      const signature = block.type === 'reasoning' && signatureOf(model, serial, block.text)
      const signed = signature ? delta({ reasoningContent: { signature } }) : ''
      return signed + event('contentBlockStop', { contentBlockIndex })
    },
    finish: (stop) =>
      event('messageStop', { stopReason: stopReasons[stop] }) + event('metadata', metadataOf(reply.usage)),
    fail: (failure) => exceptionEvent(failure, model),
    frame: sseFrame,
  }
}
