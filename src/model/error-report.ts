import type { ErrorKind } from './errors.ts'
import { field, listField, textField } from './fields.ts'

/** What a provider said of a failure, whichever envelope it came in. */
export interface Report {
  /** The HTTP status or, inside a stream, the one that the error stands for. */
  status: number | undefined
  message: string | undefined
  /** Every type, code and reason in the body, joined by spaces. */
  codes: string
  retryAfterMs: number | undefined
}

const msPerUnit: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 }

/** "644ms", "48s", "1m30.5s". */
function durationMs(text: string | undefined): number | undefined {
  const pieces = [...(text?.matchAll(/(\d+(?:\.\d+)?)(ms|s|m|h)/g) ?? [])]
  if (pieces.length === 0) return undefined
  return pieces.reduce((sum, [, count, unit = '']) => sum + Number(count) * (msPerUnit[unit] ?? 0), 0)
}

function headerWaitMs(headers: unknown): number | undefined {
  const exactMs = Number(textField(headers, 'retry-after-ms'))
  // Azure sends a zero here beside a real `retry-after`.
  if (exactMs > 0) return exactMs
  const after = textField(headers, 'retry-after') ?? ''
  if (/^\d+(\.\d+)?$/.test(after)) return Number(after) * 1000
  if (!/^[a-z]{3}/i.test(after)) return undefined
  // Counted from the server's own time where it gives one, as ours may differ.
  const untilMs = Date.parse(after) - (Date.parse(textField(headers, 'date') ?? '') || Date.now())
  return Number.isNaN(untilMs) ? undefined : Math.max(0, untilMs)
}

export function reportOf(body: unknown, status: number | undefined, headers: unknown): Report {
  const envelope = Array.isArray(body) ? body[0] : body
  const inner = field(envelope, 'error') ?? field(envelope, 'response', 'error')
  const error = typeof inner === 'object' ? inner : envelope
  const details = [field(error, 'details')].flat()
  const codes = [
    textField(headers, 'x-amzn-errortype')?.split(':')[0],
    ...['type', 'code', 'status'].map((key) => textField(error, key)),
    ...details.flatMap((detail) => [textField(detail, 'reason'), textField(detail, 'error_code')]),
    ...details.flatMap((detail) => listField(detail, 'violations').map((each) => textField(each, 'quotaId'))),
  ]
  // Mistral lists the fields that it refuses, each with its path.
  const refused = [...listField(error, 'detail'), ...listField(error, 'message', 'detail')]
    .map((each) => `${listField(each, 'loc').join('.')}: ${textField(each, 'msg') ?? 'refused'}`)
    .join('; ')
  const said =
    textField(error, 'message') ??
    textField(error, 'error') ??
    textField(error, 'detail') ??
    textField(error) ??
    refused
  // OpenRouter puts the upstream provider's words here.
  const message = [said, textField(error, 'metadata', 'raw')].filter(Boolean).join(': ').slice(0, 10_000) || undefined
  const waitMs =
    headerWaitMs(headers) ??
    durationMs(details.map((detail) => textField(detail, 'retryDelay')).find(Boolean)) ??
    durationMs(message?.match(/(?:try again|retry) in ([\d.hms]{1,30})/i)?.[1])
  const ownStatus = Number(field(error, 'code'))
  return {
    status: status ?? (ownStatus >= 400 && ownStatus < 600 ? ownStatus : undefined),
    message,
    codes: codes.filter(Boolean).join(' '),
    retryAfterMs: waitMs !== undefined && Number.isFinite(waitMs) ? Math.round(waitMs) : undefined,
  }
}

interface ErrorPattern {
  kind: ErrorKind
  statuses?: number[]
  codes?: RegExp
  /** Only where a provider gives no code. */
  words?: RegExp
}

/** The first sign that fits decides. */
const signs: ErrorPattern[] = [
  {
    kind: 'quota',
    statuses: [402],
    codes: /insufficient_quota|billing|spend_limit|usage_limit|PerDay|ServiceQuotaExceeded/,
    words:
      /credit balance is too low|reached your specified .{0,20}usage limits|reached your (hourly|session|weekly) usage limit/i,
  },
  // A request larger than the whole allowance of a minute comes as a rate limit, but no wait helps it.
  { kind: 'context_overflow', statuses: [413], words: /^Request too large/ },
  { kind: 'overloaded', codes: /overloaded/, words: /^(the )?(engine|model) is (currently )?overloaded|^server busy/i },
  { kind: 'rate_limit', statuses: [429], codes: /rate_?limit|RESOURCE_EXHAUSTED/i },
  {
    kind: 'context_overflow',
    codes: /context_length_exceeded|exceed_context_size|too_many_prompt_tokens|request_too_large/,
    words:
      /(prompt|input) (is )?too long|maximum (context|prompt) length|exceeds? (the )?(available )?context (window|size|limit)|input token count .{0,20}exceeds|input tokens exceeded/i,
  },
  {
    kind: 'auth',
    statuses: [401, 403],
    codes: /invalid_api_key|API_KEY_INVALID|authentication|permission/i,
    words: /^(Incorrect API key|API key not valid)/,
  },
  // The model's own output was at fault, so the same request may succeed.
  { kind: 'malformed', codes: /tool_use_failed|json_validate_failed/ },
  { kind: 'overloaded', statuses: [503, 529], codes: /UNAVAILABLE/ },
  { kind: 'timeout', statuses: [408, 504], codes: /timeout|DEADLINE_EXCEEDED/ },
  { kind: 'server', statuses: [409] },
]

export function kindOf({ status, codes, message = '' }: Report): ErrorKind {
  const sign = signs.find(
    (each) => each.statuses?.includes(status ?? 0) || each.codes?.test(codes) || each.words?.test(message),
  )
  if (sign) return sign.kind
  const refused = status === undefined ? /invalid|not_found/i.test(codes) : status < 500
  return refused ? 'invalid_request' : 'server'
}
