import type { Reply } from '../../script/reply.ts'
import type { Violation } from '../../script/rule-names.ts'
import { CallIds } from '../call-ids.ts'
import type { Codec, HttpError, ReportedFailure } from '../codec.ts'
import { listedModel } from '../definition.ts'
import { namespaceObjection, wholeCallsObjection } from '../objections.ts'
import { retryHeaders } from '../retry.ts'
import { sseFrame } from '../sse.ts'
import { jsonLines, ollamaEncoder, timestamp, wholeOllama } from './encode.ts'
import { decodeOllama, parseOllama } from './request.ts'
import { ollamaRewrites } from './reshape.ts'
import { ollamaViolations } from './rules.ts'

/** These are the words of Ollama's cloud. A local server drops the oldest messages instead. */
function overflow(tokens: number, limit: number): Violation {
  return { rule: 'context-window', message: `prompt too long; exceeded max context length by ${tokens - limit} tokens` }
}

const stockErrors: Record<ReportedFailure['kind'], [status: number, message: string]> = {
  rate_limit: [429, 'too many requests'],
  quota: [429, 'you have reached your weekly usage limit, upgrade for higher limits'],
  overloaded: [503, 'server busy, please try again.  maximum pending requests exceeded'],
  server: [500, 'model runner has unexpectedly stopped'],
  auth: [401, 'unauthorized'],
  invalid_request: [400, 'invalid request'],
  context_overflow: [400, overflow(1, 0).message],
}

/** It asks for a wait only if the script does. */
function failure(failed: ReportedFailure): HttpError {
  const [status, message] = stockErrors[failed.kind]
  const headers = failed.retryAfterMs ? retryHeaders(failed) : {}
  return { status: failed.status ?? status, headers, body: { error: failed.message ?? message } }
}

function objection(reply: Reply): string | undefined {
  const isFiltered = reply.ending.type === 'stop' && reply.ending.reason === 'content_filter'
  return isFiltered ? 'it has no content filter' : (wholeCallsObjection(reply) ?? namespaceObjection(reply))
}

const details = { format: 'gguf', family: listedModel, parameter_size: '1B', quantization_level: 'F16' }
const listed = {
  name: listedModel,
  model: listedModel,
  modified_at: timestamp,
  size: 1,
  digest: '0'.repeat(64),
  details,
}

/** Clients ask these before they chat. Any model that is asked for by name exists, and can do everything. */
const sideAnswers: Record<string, Record<string, unknown>> = {
  tags: { models: [listed] },
  ps: { models: [] },
  version: { version: '0.0.0' },
  show: {
    details,
    modified_at: timestamp,
    template: '{{ .Tools }}{{ .Prompt }}',
    capabilities: ['completion', 'tools', 'thinking', 'vision', 'embedding'],
    model_info: { 'general.architecture': listedModel, [`${listedModel}.context_length`]: 131_072 },
  },
}

export function ollamaCodec(): Codec {
  const callIds = new CallIds()
  return {
    overflow,
    failure,
    rewrites: ollamaRewrites,
    headers: () => ({}),
    refusal: ({ status = 400, message }) => ({ status, headers: {}, body: { error: message } }),
    serve: ({ action }) => ({ body: sideAnswers[action] ?? {} }),
    read(json) {
      const parsed = parseOllama(json)
      if ('rule' in parsed) return parsed
      const request = decodeOllama(parsed.body, callIds)
      const { model = '' } = request
      return {
        request,
        format: jsonLines,
        violations: () => ollamaViolations(parsed.body),
        cannotCarry: objection,
        issue: (reply) => callIds.remember(reply, request.items),
        whole: (reply, stop) => wholeOllama(model, reply, stop),
        encoder: (reply) => ollamaEncoder(model, reply, (failed) => sseFrame(JSON.stringify(failure(failed).body))),
      }
    },
  }
}
