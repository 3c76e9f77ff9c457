import { parseObject } from '../../../model/fields.ts'
import { blocksOf, type Reply } from '../../script/reply.ts'
import { anthropicCodec } from '../anthropic/codec.ts'
import type { Codec } from '../codec.ts'
import { namespaceObjection } from '../objections.ts'
import { asMessagesRequest, claudeViolations, isClaude } from './claude.ts'
import { converseEncoder, wholeConverse } from './encode.ts'
import { bedrockErrors } from './errors.ts'
import { converseStream } from './event-stream.ts'
import { decodeConverse, parseConverse } from './request.ts'
import { converseViolations } from './rules.ts'

function objection(reply: Reply, stream: boolean): string | undefined {
  const rawArgs = blocksOf(reply).some((block) => block.type === 'call' && !parseObject(block.args))
  if (rawArgs && !stream) return 'only a streamed reply can hold arguments that are not a JSON object'
  return namespaceObjection(reply)
}

export function converseCodec(): Codec {
  const messages = anthropicCodec()
  return {
    ...bedrockErrors,
    read(json, envelope) {
      const parsed = parseConverse(json)
      if ('rule' in parsed) return parsed
      const { body } = parsed
      const { serial, model = '', framing } = envelope
      const stream = framing !== undefined
      const translated = isClaude(model) ? messages.read(asMessagesRequest(body), envelope) : undefined
      const claude = translated && 'request' in translated ? translated : undefined
      return {
        request: decodeConverse(body, model, stream),
        format: converseStream,
        *violations() {
          yield* converseViolations(body, model)
          if (claude) yield* claudeViolations(claude)
        },
        cannotCarry: (reply) => objection(reply, stream),
        issue: claude?.issue,
        whole: (reply, stop) => wholeConverse(model, serial, reply, stop),
        encoder: (reply) => converseEncoder(model, serial, reply),
      }
    },
  }
}
