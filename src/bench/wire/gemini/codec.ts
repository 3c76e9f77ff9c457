import { blocksOf, type Reply } from '../../script/reply.ts'
import type { Violation } from '../../script/rule-names.ts'
import { CallIds } from '../call-ids.ts'
import type { Codec, HttpError, ReportedFailure, StreamFormat } from '../codec.ts'
import { namespaceObjection, wholeCallsObjection } from '../objections.ts'
import { waitMsOf } from '../retry.ts'
import { geminiEncoder, wholeCandidate } from './encode.ts'
import { decodeGemini, parseGemini } from './request.ts'
import { geminiRewrites } from './reshape.ts'
import { geminiViolations } from './rules.ts'

const rpc = 'type.googleapis.com/google.rpc'
const jsonArray: StreamFormat = { contentType: 'application/json', isEvents: false }
const vertexPath = /\/(publishers|projects)\//
const quotaMessage = 'You exceeded your current quota, please check your plan and billing details.'

function overflow(tokens: number, limit: number): Violation {
  const message = `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${limit}).`
  return { rule: 'context-window', message }
}

const stockErrors: Record<ReportedFailure['kind'], [code: number, status: string, message: string]> = {
  rate_limit: [429, 'RESOURCE_EXHAUSTED', quotaMessage],
  quota: [429, 'RESOURCE_EXHAUSTED', quotaMessage],
  overloaded: [503, 'UNAVAILABLE', 'The model is overloaded. Please try again later.'],
  server: [500, 'INTERNAL', 'An internal error has occurred.'],
  auth: [400, 'INVALID_ARGUMENT', 'API key not valid. Please pass a valid API key.'],
  invalid_request: [400, 'INVALID_ARGUMENT', 'Request contains an invalid argument.'],
  context_overflow: [400, 'INVALID_ARGUMENT', overflow(1_048_577, 1_048_576).message],
}

/** A rate limit and a spent quota differ only in the window that the quota's id names. The wait is here too. */
function detailsOf(failed: ReportedFailure, model: string): object[] {
  const details: object[] = []
  if (failed.kind === 'auth') {
    const metadata = { service: 'generativelanguage.googleapis.com' }
    details.push({ '@type': `${rpc}.ErrorInfo`, reason: 'API_KEY_INVALID', domain: 'googleapis.com', metadata })
  }
  if (failed.kind === 'rate_limit' || failed.kind === 'quota') {
    const violation = {
      quotaMetric: 'generativelanguage.googleapis.com/generate_requests_per_model',
      quotaId: `GenerateRequestsPer${failed.kind === 'quota' ? 'Day' : 'Minute'}PerProjectPerModel`,
      quotaDimensions: { location: 'global', model },
      quotaValue: '1000',
    }
    details.push({ '@type': `${rpc}.QuotaFailure`, violations: [violation] })
  }
  const waitMs = waitMsOf(failed)
  if (waitMs > 0) details.push({ '@type': `${rpc}.RetryInfo`, retryDelay: `${waitMs / 1000}s` })
  return details
}

function httpError(code: number, status: string, message: string, details: object[] = []): HttpError {
  return {
    status: code,
    headers: {},
    body: { error: { code, message, status, ...(details.length > 0 && { details }) } },
  }
}

function failure(failed: ReportedFailure, _serial: number, model: string): HttpError {
  const [code, status, message] = stockErrors[failed.kind]
  return httpError(failed.status ?? code, status, failed.message ?? message, detailsOf(failed, model))
}

function objection(reply: Reply): string | undefined {
  const blocks = blocksOf(reply)
  const refuses = reply.ending.type === 'stop' && reply.ending.reason === 'refusal'
  if (refuses || blocks.some(({ type }) => type === 'refusal')) return 'it has no refusals, only "stop: content_filter"'
  return wholeCallsObjection(reply) ?? namespaceObjection(reply)
}

export function geminiCodec(): Codec {
  const callIds = new CallIds()
  return {
    overflow,
    failure,
    rewrites: geminiRewrites,
    headers: () => ({}),
    refusal: ({ status = 400, message }) =>
      httpError(status, status === 404 ? 'NOT_FOUND' : 'INVALID_ARGUMENT', message),
    read(json, envelope) {
      const parsed = parseGemini(json)
      if ('rule' in parsed) return parsed
      const { body } = parsed
      const model = envelope.model ?? ''
      const request = decodeGemini(body, envelope, callIds)
      return {
        request,
        format: envelope.framing === 'array' ? jsonArray : undefined,
        violations: () =>
          geminiViolations(body, { json, model, items: request.items, isVertex: vertexPath.test(envelope.path) }),
        cannotCarry: objection,
        issue: (reply) => callIds.remember(reply, request.items),
        whole: (reply, stop) => wholeCandidate(envelope, reply, stop),
        encoder: (reply) => geminiEncoder(envelope, reply, (failed) => failure(failed, envelope.serial, model).body),
      }
    },
  }
}
