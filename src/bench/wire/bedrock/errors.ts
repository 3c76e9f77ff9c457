// An error's body has only its message. Its name is in a header, and the SDKs choose their exception's class by that.

import type { Violation } from '../../script/rule-names.ts'
import type { Codec, HttpError, ReportedFailure } from '../codec.ts'
import { retryHeaders } from '../retry.ts'

const statuses = {
  ValidationException: 400,
  ServiceQuotaExceededException: 400,
  UnrecognizedClientException: 403,
  UnknownOperationException: 404,
  ThrottlingException: 429,
  InternalServerException: 500,
  ServiceUnavailableException: 503,
}

type Exception = keyof typeof statuses

/** For a name in any letter case. The others that a stream may carry are faults of the model's server. */
export function statusOfException(name: string): number {
  return Object.entries(statuses).find(([known]) => known.toLowerCase() === name.toLowerCase())?.[1] ?? 500
}

/** What Bedrock passes on from a model, as against what it checks itself. */
export function fromTheModel(violation: Violation): Violation {
  return { ...violation, message: `The model returned the following errors: ${violation.message}` }
}

/** Clients tell an overflow by its words, and Nova has its own. */
function overflow(model = ''): Violation {
  if (!model.includes('amazon.nova'))
    return { rule: 'context-window', message: 'Input is too long for requested model.' }
  return fromTheModel({
    rule: 'context-window',
    message:
      'Input Tokens Exceeded: Number of input tokens exceeds maximum length. Please update the input to try again.',
  })
}

const stockErrors: Record<ReportedFailure['kind'], [name: Exception, message?: string]> = {
  rate_limit: ['ThrottlingException', 'Too many requests, please wait before trying again.'],
  quota: ['ServiceQuotaExceededException', 'Your request exceeds the service quota for your account.'],
  overloaded: ['ServiceUnavailableException', 'Bedrock is unable to process your request.'],
  server: [
    'InternalServerException',
    'The system encountered an unexpected error during processing. Try your request again.',
  ],
  auth: ['UnrecognizedClientException', 'The security token included in the request is invalid.'],
  invalid_request: ['ValidationException', 'The request is invalid.'],
  context_overflow: ['ValidationException'],
}

export function exceptionOf({ kind, message }: ReportedFailure, model: string): { name: Exception; message: string } {
  const [name, usual = overflow(model).message] = stockErrors[kind]
  return { name, message: message ?? usual }
}

function headers(serial: number): Record<string, string> {
  return { 'x-amzn-requestid': `00000000-0000-4000-8000-${String(serial).padStart(12, '0')}` }
}

function httpError(status: number, name: Exception, message: string, serial: number, more = {}): HttpError {
  const type = `${name}:http://internal.amazon.com/coral/com.amazon.bedrock/`
  return { status, headers: { ...headers(serial), 'x-amzn-errortype': type, ...more }, body: { message } }
}

export const bedrockErrors: Pick<Codec, 'overflow' | 'refusal' | 'failure' | 'headers'> = {
  headers,
  overflow: (_tokens, _limit, model) => overflow(model),
  refusal: ({ status = 400, message }, serial) =>
    httpError(status, status === 404 ? 'UnknownOperationException' : 'ValidationException', message, serial),
  failure(failure, serial, model) {
    const { name, message } = exceptionOf(failure, model)
    // Bedrock is not known to ask for a wait, so only a script's own is sent.
    const wait = failure.retryAfterMs ? retryHeaders(failure) : {}
    return httpError(failure.status ?? statuses[name], name, message, serial, wait)
  },
}
