import { blocksOf, type Reply } from '../../script/reply.ts'
import type { Codec } from '../codec.ts'
import { bareRefusalObjection, namespaceObjection } from '../objections.ts'
import { openAiErrors } from '../openai.ts'
import { sseComment } from '../sse.ts'
import { chatEncoder, isCustomCall, wholeChat } from './encode.ts'
import type { Precedents } from './history-rules.ts'
import { type ChatRequest, decodeChat, parseChat } from './request.ts'
import { chatRewrites } from './reshape.ts'
import { chatViolations } from './rules.ts'

const errors = openAiErrors((tokens, limit) => ({
  rule: 'context-window',
  param: 'messages',
  code: 'context_length_exceeded',
  message: `This model's maximum context length is ${limit} tokens. However, your messages resulted in ${tokens} tokens. Please reduce the length of the messages.`,
}))

function objection(body: ChatRequest, reply: Reply): string | undefined {
  if (body.stream && blocksOf(reply).some((block) => block.type === 'call' && isCustomCall(body, block))) {
    return 'it has no documented stream for a call to a custom tool'
  }
  return bareRefusalObjection(reply) ?? namespaceObjection(reply)
}

export function chatCodec(): Codec {
  const precedents: Precedents = { longIds: new Set(), hasEmptyCalls: false }
  return {
    ...errors,
    rewrites: chatRewrites,
    keepAlive: sseComment,
    read(json, { serial, path }) {
      const parsed = parseChat(json)
      if ('rule' in parsed) return parsed
      const { body } = parsed
      return {
        request: decodeChat(body),
        violations: () => chatViolations(body, { precedents, path }),
        cannotCarry: (reply) => objection(body, reply),
        issue({ shapes = [], body }) {
          precedents.hasEmptyCalls ||= shapes.includes('empty-fields')
          if (shapes.includes('long-ids'))
            for (const block of body) if (block.type === 'call') precedents.longIds.add(block.id)
        },
        whole: (reply, stop) => wholeChat(body, serial, reply, stop),
        encoder: (reply) =>
          chatEncoder(body, serial, reply, (failure) => errors.failure(failure, serial, body.model ?? '').body),
      }
    },
  }
}
