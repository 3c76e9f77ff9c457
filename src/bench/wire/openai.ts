import { isObject } from '../../model/fields.ts'
import type { ModelSettings } from '../../model/model.ts'
import type { Violation } from '../script/rule-names.ts'
import type { Codec, HttpError, ReportedFailure } from './codec.ts'
import { idOf } from './ids.ts'
import { retryHeaders, waitMsOf } from './retry.ts'

// What OpenAI's two protocols share: the error envelope and the choice of a tool.

export interface OpenAiError {
  message: string
  type: string
  param: string | null
  code: string | null
}

function headers(serial: number): Record<string, string> {
  return { 'x-request-id': idOf('req_', serial) }
}

function invalid({ message, param, code }: Omit<Violation, 'rule'>): OpenAiError {
  return { message, type: 'invalid_request_error', param: param ?? null, code: code ?? null }
}

function stockError(failure: ReportedFailure, model: string, overflow: Codec['overflow']): [number, OpenAiError] {
  const error = (type: string, code: string | null, message: string): OpenAiError => ({
    message,
    type,
    param: null,
    code,
  })
  switch (failure.kind) {
    case 'rate_limit': {
      const waitMs = waitMsOf(failure)
      const advice = waitMs > 0 ? ` Please try again in ${waitMs < 1000 ? `${waitMs}ms` : `${waitMs / 1000}s`}.` : ''
      const limit = `Rate limit reached for ${model} on requests per min (RPM): Limit 500, Used 500, Requested 1.`
      return [429, error('requests', 'rate_limit_exceeded', limit + advice)]
    }
    case 'quota': {
      const message = 'You exceeded your current quota, please check your plan and billing details.'
      return [429, error('insufficient_quota', 'insufficient_quota', message)]
    }
    case 'overloaded':
      return [503, error('server_error', 'server_is_overloaded', 'Our servers are currently overloaded.')]
    case 'server':
      return [500, error('server_error', null, 'The server had an error while processing your request.')]
    case 'auth':
      return [401, invalid({ message: 'Incorrect API key provided.', code: 'invalid_api_key' })]
    case 'invalid_request':
      return [400, invalid({ message: 'The request is invalid.' })]
    case 'context_overflow':
      return [400, invalid(overflow(128_001, 128_000))]
  }
}

export function openAiErrors(overflow: Codec['overflow']): Omit<Codec, 'read'> {
  return {
    overflow,
    headers,
    refusal: (violation, serial): HttpError => ({
      status: violation.status ?? 400,
      headers: headers(serial),
      body: { error: invalid(violation) },
    }),
    failure(failure, serial, model): HttpError {
      const [status, error] = stockError(failure, model, overflow)
      return {
        status: failure.status ?? status,
        headers: { ...headers(serial), ...retryHeaders(failure) },
        body: { error: { ...error, message: failure.message ?? error.message } },
      }
    },
  }
}

export function toolChoiceOf(choice: unknown): ModelSettings['toolChoice'] {
  if (choice === 'auto' || choice === 'none' || choice === 'required') return choice
  const named = isObject(choice) && isObject(choice.function) ? choice.function : choice
  return isObject(named) && typeof named.name === 'string' ? { name: named.name } : undefined
}
