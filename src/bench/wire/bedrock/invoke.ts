// InvokeModel with one of Anthropic's models is the Messages API, with the model and the choice to stream in the path.
// Anthropic's codec does the work, inside Bedrock's errors and frames.

import { isObject } from '../../../model/fields.ts'
import type { Usage } from '../../../model/model.ts'
import type { Violation } from '../../script/rule-names.ts'
import { anthropicCodec } from '../anthropic/codec.ts'
import type { Codec } from '../codec.ts'
import { isOtherVendors } from './claude.ts'
import { bedrockErrors } from './errors.ts'
import { exceptionEvent, invokeStream } from './event-stream.ts'

/** The version in the header of Anthropic's own API. Bedrock has others, and gains new ones. */
const directVersion = '2023-06-01'

/** What a body that was written for Anthropic's own API gets wrong. The words are quoted in several public repositories. */
function* envelopeViolations(body: Record<string, unknown>): Generator<Violation> {
  const { anthropic_version: given } = body
  if (given == null) yield { rule: 'field-type', message: 'anthropic_version: Field required' }
  else if (given === directVersion) yield { rule: 'field-value', message: `Invalid API version: ${given}` }
  for (const name of ['model', 'stream']) {
    if (name in body) yield { rule: 'foreign-field', message: `${name}: Extra inputs are not permitted` }
  }
}

function withMetrics(end: string, { inputTokens, cachedInputTokens = 0, outputTokens }: Usage): string {
  const metrics = {
    inputTokenCount: Math.max(0, inputTokens - cachedInputTokens),
    outputTokenCount: outputTokens,
    invocationLatency: 0,
    firstByteLatency: 0,
  }
  const stop = { type: 'message_stop' }
  return end.replace(JSON.stringify(stop), JSON.stringify({ ...stop, 'amazon-bedrock-invocationMetrics': metrics }))
}

export function invokeCodec(): Codec {
  const messages = anthropicCodec()
  return {
    ...bedrockErrors,
    forget: messages.forget,
    storedBytes: messages.storedBytes,
    read(json, envelope) {
      const { model = '', framing } = envelope
      if (isOtherVendors(model)) {
        const message = `tableread plays InvokeModel only for Anthropic's models and Titan's text embeddings, and not for ${model}. Converse works for every model that chats.`
        return { rule: 'request-shape', message }
      }
      const body = isObject(json) ? json : {}
      const read = messages.read({ ...body, model, stream: framing !== undefined }, envelope)
      if ('rule' in read) return read
      return {
        ...read,
        format: invokeStream,
        *violations() {
          yield* envelopeViolations(body)
          yield* read.violations()
        },
        encoder(reply) {
          const encoder = read.encoder(reply)
          return {
            ...encoder,
            finish: (stop) => withMetrics(encoder.finish(stop), reply.usage),
            fail: (failure) => exceptionEvent(failure, model),
          }
        },
      }
    },
  }
}
