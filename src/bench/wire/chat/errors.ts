import type { Violation } from '../../script/rule-names.ts'
import type { Codec, HttpError } from '../codec.ts'
import { type OpenAiError, openAiErrors } from '../openai.ts'
import type { Dialect } from './dialects/dialect.ts'

function overflow(tokens: number, limit: number): Violation {
  return {
    rule: 'context-window',
    param: 'messages',
    code: 'context_length_exceeded',
    message: `This model's maximum context length is ${limit} tokens. However, your messages resulted in ${tokens} tokens. Please reduce the length of the messages.`,
  }
}

export const chatErrors = openAiErrors(overflow)

/** OpenAI's errors, with the words, statuses and envelope that the dialect has of its own. */
export function errorsOf({ overflow: words, failures, errorBody }: Dialect): Omit<Codec, 'read'> {
  const errors = words
    ? openAiErrors((tokens, limit) => ({ rule: 'context-window', ...words(tokens, limit) }))
    : chatErrors
  const sent = (
    { status, headers, body }: HttpError,
    own: Partial<OpenAiError>,
    rule?: Violation['rule'],
  ): HttpError => {
    const error = { ...(body.error as OpenAiError), ...own }
    return { status, headers, body: errorBody?.(error, status, rule) ?? { error } }
  }
  return {
    ...errors,
    refusal: (violation, serial) => sent(errors.refusal(violation, serial), {}, violation.rule),
    failure(failed, serial, model) {
      const { status, message, ...own } = failures?.[failed.kind] ?? {}
      const filled = { ...failed, status: failed.status ?? status, message: failed.message ?? message }
      return sent(errors.failure(filled, serial, model), own)
    },
  }
}
