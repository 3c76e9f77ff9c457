import type { Usage } from '../../../model/model.ts'
import { blocksOf, type CallBlock, type Reply, type TextBlock } from '../../script/reply.ts'
import type { ReportedFailure, Stop, StreamEncoder } from '../codec.ts'
import { createdAt, idOf } from '../ids.ts'
import { sseFrame } from '../sse.ts'
import type { Dialect } from './dialects/dialect.ts'
import { reasoningIn } from './reasoning.ts'
import type { ChatRequest } from './request.ts'

/** The request that a reply answers. */
interface RequestContext {
  body: ChatRequest
  serial: number
  dialect: Dialect | undefined
}

const finishReasons: Record<Stop, string> = {
  end: 'stop',
  tool_calls: 'tool_calls',
  length: 'length',
  content_filter: 'content_filter',
  refusal: 'stop',
}

const textFields = { text: 'content', refusal: 'refusal' } as const

/** With no dialect, reasoning goes where most compatible servers put it. */
const usualReasoning = 'reasoning_content'

/** JSON never holds this character unescaped. */
const textGoesHere = '\0'

function usageOf({ inputTokens, outputTokens, cachedInputTokens = 0, reasoningTokens = 0 }: Usage): object {
  return {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
    prompt_tokens_details: { cached_tokens: cachedInputTokens, audio_tokens: 0 },
    completion_tokens_details: {
      reasoning_tokens: reasoningTokens,
      audio_tokens: 0,
      accepted_prediction_tokens: 0,
      rejected_prediction_tokens: 0,
    },
  }
}

function headOf({ body, serial, dialect }: RequestContext, object: string): object {
  const id = idOf('chatcmpl-', serial)
  const model = body.model ?? 'tableread'
  const head = { id, object, created: createdAt, model, service_tier: 'default', system_fingerprint: 'fp_tableread' }
  return Object.assign(head, dialect?.head)
}

export function isCustomCall(body: ChatRequest, call: CallBlock): boolean {
  return body.tools?.some((tool) => tool.custom?.name === call.name) ?? false
}

function callOf(body: ChatRequest, call: CallBlock, args: string): object {
  const { id, name } = call
  if (isCustomCall(body, call)) return { id, type: 'custom', custom: { name, input: args } }
  return { id, type: 'function', function: { name, arguments: args } }
}

function textOfType(reply: Reply, type: TextBlock['type']): string | undefined {
  let text: string | undefined
  for (const block of reply.body) if (block.type === type) text = (text ?? '') + block.text
  return text
}

function wholeReasoning({ dialect }: RequestContext, thought: string, text: string | undefined): object {
  const fields = reasoningIn(dialect?.reasoning ?? usualReasoning, thought)
  if (text) fields.content?.push({ type: 'text', text })
  return fields
}

export function wholeChat(asked: RequestContext, reply: Reply, stop: Stop): object {
  const { body } = asked
  const calls = reply.body.filter((block) => block.type === 'call').map((call) => callOf(body, call, call.args))
  const refusal = textOfType(reply, 'refusal') ?? null
  const text = textOfType(reply, 'text')
  const thought = textOfType(reply, 'reasoning')
  // Built field by field, because a spread in the middle of a literal is slow.
  const message: Record<string, unknown> = {
    role: 'assistant',
    content: text ?? (calls.length > 0 || refusal !== null ? null : ''),
  }
  if (thought !== undefined) Object.assign(message, wholeReasoning(asked, thought, text))
  if (calls.length > 0) message.tool_calls = calls
  message.refusal = refusal
  message.annotations = []
  return Object.assign(headOf(asked, 'chat.completion'), {
    choices: [{ index: 0, message, logprobs: null, finish_reason: finishReasons[stop] }],
    usage: usageOf(reply.usage),
  })
}

export function chatEncoder(
  asked: RequestContext,
  reply: Reply,
  errorOf: (failure: ReportedFailure) => object,
): StreamEncoder {
  const { body, dialect } = asked
  const { include_usage: sendsUsage, include_obfuscation: pads } = body.stream_options ?? {}
  // Only the delta differs between chunks, so the rest is serialised once.
  const head = `data: ${JSON.stringify(headOf(asked, 'chat.completion.chunk')).slice(0, -1)},"choices":[`
  const tail = `${pads === false ? '' : ',"obfuscation":"pad"'}}\n\n`
  const afterChoice = `}]${sendsUsage ? ',"usage":null' : ''}${tail}`
  const chunk = (delta: string, finish = 'null', after = afterChoice): string =>
    `${head}{"index":0,"delta":${delta},"logprobs":null,"finish_reason":${finish}${after}`
  let callIndex = -1
  // The open block's chunk, around each place of the text.
  let around: string[] = []
  const chunkAround = (delta: string): string[] => chunk(delta).split(textGoesHere)
  return {
    start() {
      const first = blocksOf(reply)[0]?.type ?? 'text'
      const content = first === 'text' ? '' : null
      return chunk(JSON.stringify({ role: 'assistant', content, refusal: first === 'refusal' ? '' : null }))
    },
    open(block) {
      if (block.type === 'reasoning') {
        const delta = JSON.stringify(reasoningIn(dialect?.reasoning ?? usualReasoning, textGoesHere))
        around = chunkAround(delta.replaceAll(JSON.stringify(textGoesHere), textGoesHere))
        return ''
      }
      if (block.type !== 'call') {
        around = chunkAround(`{"${textFields[block.type]}":${textGoesHere}}`)
        return ''
      }
      const index = ++callIndex
      around = chunkAround(`{"tool_calls":[{"index":${index},"function":{"arguments":${textGoesHere}}}]}`)
      return chunk(JSON.stringify({ tool_calls: [{ index, ...callOf(body, block, '') }] }))
    },
    delta: (_, text) =>
      around.length === 2 ? around[0] + JSON.stringify(text) + around[1] : around.join(JSON.stringify(text)),
    aroundDelta: () => around,
    close: () => '',
    finish(stop) {
      if (dialect?.usageWithFinish) {
        const withUsage = `}],"usage":${JSON.stringify(usageOf(reply.usage))}${tail}`
        return chunk('{}', `"${finishReasons[stop]}"`, withUsage) + sseFrame('[DONE]')
      }
      const usage = sendsUsage ? `${head}],"usage":${JSON.stringify(usageOf(reply.usage))}${tail}` : ''
      return chunk('{}', `"${finishReasons[stop]}"`) + usage + sseFrame('[DONE]')
    },
    fail: (failure) => sseFrame(JSON.stringify(errorOf(failure))),
    frame: (data) => sseFrame(data),
  }
}
