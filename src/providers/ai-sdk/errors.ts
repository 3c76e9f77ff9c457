import { kindOf, reportOf } from '../../model/error-report.ts'
import { type ErrorKind, ModelError, UnreadableOutput } from '../../model/errors.ts'
import { field, textField } from '../../model/fields.ts'
import { masker } from '../../secrets/masker.ts'
import { excerpt, messageOf } from '../../text/words.ts'

const stockMessages: Partial<Record<ErrorKind, string>> = {
  incomplete: 'The stream ended before the reply was complete.',
  auth: 'The provider did not accept the credentials. Check the API key.',
}

/** The error has no `cause`, because the AI SDK's errors hold the URL and the whole request. */
export function failure(
  model: string,
  kind: ErrorKind,
  said: string = stockMessages[kind] ?? 'The provider gave no reason.',
  details: { status?: number; retryAfterMs?: number; isModelsOutput?: boolean } = {},
): ModelError {
  const masked = masker().providerError(said)
  const status = details.status === undefined ? '' : `, HTTP ${details.status}`
  const Failure = details.isModelsOutput ? UnreadableOutput : ModelError
  return new Failure(kind, `${model} failed (${kind}${status}): ${excerpt(masked, 600)}`, details)
}

function jsonIn(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text)
  } catch {
    return text
  }
}

function causesOf(error: unknown): unknown[] {
  const chain = [error]
  while (chain.length < 8 && field(chain.at(-1), 'cause')) chain.push(field(chain.at(-1), 'cause'))
  return chain
}

/** A failure that the provider did not report: of the set-up, the connection or the stream's form. */
function localFailure(model: string, error: unknown): ModelError {
  const chain = causesOf(error)
  const marks = chain.flatMap((each) => [textField(each, 'name'), textField(each, 'code')]).join(' ')
  const message = messageOf(error)
  if (/LoadAPIKey/.test(marks)) return failure(model, 'auth', message)
  // This message of fetch quotes the header.
  if (/invalid header value|ByteString/.test(message)) {
    return failure(model, 'auth', 'The API key or another header has a character that HTTP does not allow.')
  }
  if (/Unsupported|InvalidPrompt|InvalidArgument|LoadSetting|NoSuch|ERR_INVALID_URL/.test(marks)) {
    return failure(model, 'invalid_request', [...new Set(chain.slice(0, 2).map(messageOf))].join(': '))
  }
  if (/ended without a finish reason/.test(message)) return failure(model, 'incomplete')
  if (
    /JSONParse|TypeValidation|InvalidResponseData|EmptyResponseBody/.test(marks) ||
    /normalized Anthropic/.test(message)
  ) {
    return failure(model, 'malformed', `The reply does not follow the protocol. ${message}`)
  }
  return failure(model, /time_?d?out/i.test(marks) ? 'timeout' : 'network', messageOf(chain.at(-1)) || message)
}

/**
 * Classifies whatever a provider package threw. For an error part of a stream, `inStream` has the
 * event behind it, if that was an error of the provider's.
 */
export function modelErrorOf(model: string, error: unknown, inStream?: { chunk: unknown }): ModelError {
  if (error instanceof ModelError) return error
  const statusCode = field(error, 'statusCode')
  const status = typeof statusCode === 'number' && statusCode >= 300 ? statusCode : undefined
  if (status === undefined && !inStream?.chunk && (error instanceof Error || !inStream))
    return localFailure(model, error)

  // The AI Gateway wraps the error that has the response.
  const response = causesOf(error).find((each) => field(each, 'responseHeaders'))
  const headers = field(response, 'responseHeaders')
  const body = inStream?.chunk ?? jsonIn(textField(response, 'responseBody')) ?? field(error, 'data') ?? error
  const report = reportOf(body, status, headers)
  const kind = kindOf(report)
  // The packages make up a status for an error that opens a stream.
  const streamed = inStream || textField(headers, 'content-type')?.startsWith('text/event-stream')
  // A provider that refuses a key may quote it, in any form.
  const said = kind === 'auth' && report.status !== 403 ? undefined : (report.message ?? textField(error, 'message'))
  return failure(model, kind, said, {
    status: streamed ? undefined : status,
    retryAfterMs: report.retryAfterMs,
    // A provider never reports that its own stream is malformed.
    isModelsOutput: kind === 'malformed',
  })
}
