import { parseObject } from '../../../model/fields.ts'
import { blocksOf, type Reply } from '../../script/reply.ts'
import type { Violation } from '../../script/rule-names.ts'
import type { Codec, HttpError, ReportedFailure } from '../codec.ts'
import { idOf } from '../ids.ts'
import { namespaceObjection } from '../objections.ts'
import { retryHeaders } from '../retry.ts'
import { sseFrame } from '../sse.ts'
import { anthropicEncoder, wholeMessage } from './encode.ts'
import { decodeAnthropic, parseAnthropic } from './request.ts'
import { anthropicViolations } from './rules.ts'
import { type StoredReply, Threads } from './threads.ts'

function overflow(tokens: number, limit: number): Violation {
  return { rule: 'context-window', message: `prompt is too long: ${tokens} tokens > ${limit} maximum` }
}

const stockErrors: Record<ReportedFailure['kind'], [status: number, type: string, message: string]> = {
  rate_limit: [429, 'rate_limit_error', 'This request would exceed your rate limit. Please try again later.'],
  quota: [402, 'billing_error', 'Your credit balance is too low to access the API.'],
  overloaded: [529, 'overloaded_error', 'Overloaded'],
  server: [500, 'api_error', 'Internal server error'],
  auth: [401, 'authentication_error', 'invalid x-api-key'],
  invalid_request: [400, 'invalid_request_error', 'The request is invalid.'],
  context_overflow: [400, 'invalid_request_error', overflow(200_001, 200_000).message],
}

const refusalTypes: Record<number, string> = { 404: 'not_found_error', 413: 'request_too_large' }

function headers(serial: number): Record<string, string> {
  return { 'request-id': idOf('req_', serial) }
}

function httpError(status: number, type: string, message: string, serial: number, more = {}): HttpError {
  const retriable = status >= 500 || [408, 409, 429].includes(status)
  return {
    status,
    headers: { ...headers(serial), 'x-should-retry': String(retriable), ...more },
    body: { type: 'error', error: { type, message }, request_id: idOf('req_', serial) },
  }
}

/** The SDK goes by `error_code` to tell that it should start a lost thread again. */
function refusal({ rule, status = 400, message, code }: Violation, serial: number): HttpError {
  const error = httpError(status, refusalTypes[status] ?? 'invalid_request_error', message, serial)
  if (rule === 'stored-state') Object.assign(error.body.error as object, { details: { error_code: code } })
  return error
}

function failure(failed: ReportedFailure, serial: number): HttpError {
  const [status, type, message] = stockErrors[failed.kind]
  return httpError(failed.status ?? status, type, failed.message ?? message, serial, retryHeaders(failed))
}

function objection(reply: Reply, stream: boolean): string | undefined {
  const rawArgs = blocksOf(reply).some((block) => block.type === 'call' && !parseObject(block.args))
  if (rawArgs && !stream) return 'only a streamed reply can hold arguments that are not a JSON object'
  return namespaceObjection(reply)
}

export function anthropicCodec(): Codec {
  /** The ids of calls that were sent after a thinking block. */
  const thoughtBefore = new Set<string>()
  const threads = new Threads()
  return {
    overflow,
    headers,
    failure,
    keepAlive: sseFrame('{"type": "ping"}', 'ping'),
    refusal,
    forget: (serial) => threads.forget(idOf('msg_', serial)),
    read(json, envelope) {
      const parsed = parseAnthropic(json)
      if ('rule' in parsed) return parsed
      const { body } = parsed
      const { serial } = envelope
      const thread = threads.threadOf(body)
      const request = decodeAnthropic(thread.whole, envelope.model)
      const { model } = request
      if (model === undefined) return { rule: 'request-shape', message: 'model: Field required' }
      return {
        request,
        violations: () => anthropicViolations(body, { envelope, model, thread, thoughtBefore }),
        cannotCarry: (reply) => objection(reply, request.stream),
        store(reply, stop) {
          if (body.thread) threads.store(body, thread, wholeMessage(model, serial, reply, stop) as StoredReply)
        },
        issue(reply) {
          const blocks = blocksOf(reply)
          if (blocks[0]?.type !== 'reasoning') return
          for (const block of blocks) if (block.type === 'call') thoughtBefore.add(block.id)
        },
        whole: (reply, stop) => wholeMessage(model, serial, reply, stop),
        encoder: (reply) => anthropicEncoder(model, serial, reply, (failed) => failure(failed, serial).body),
      }
    },
  }
}
