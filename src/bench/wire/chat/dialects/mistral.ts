import { field } from '../../../../model/fields.ts'
import type { Violation } from '../../../script/rule-names.ts'
import type { ChatMessage, ChatRequest } from '../request.ts'
import type { Dialect, SentCalls } from './dialect.ts'

const codes = { order: '3230', callId: '3280', arguments: '3051', length: '3059' }
const typesByCode: Record<string, string> = {
  [codes.order]: 'invalid_request_message_order',
  [codes.callId]: 'invalid_function_call',
  [codes.arguments]: 'invalid_request_invalid_args',
  [codes.length]: 'invalid_request_prompt_too_long',
}
const extra = 'Extra inputs are not permitted'

/** Mistral refuses every field that it does not know. These are the ones that clients are known to send. */
const unknownFields = ['store', 'max_completion_tokens']

function forbidden(...path: (string | number)[]): Violation {
  const param = ['body', ...path].join('.')
  return { rule: 'foreign-field', status: 422, code: 'extra_forbidden', param, message: `${param}: ${extra}` }
}

function* violations(body: ChatRequest): Generator<Violation> {
  for (const name of unknownFields) if (body[name] != null) yield forbidden(name)
  for (const [index, { role, reasoning_content: reasoning }] of body.messages.entries()) {
    if (reasoning != null) yield forbidden('messages', index, role, 'reasoning_content')
  }
  const last = body.messages.at(-1)
  if (last?.role === 'assistant' && !field(last, 'prefix')) {
    const message = 'Expected last role User or Tool (or Assistant with prefix True) for serving but got assistant'
    yield { rule: 'prefill', code: codes.order, message }
  }
  if (body.logprobs && /^(ministral|mistral-small)/.test(body.model ?? '')) {
    yield { rule: 'model-feature', code: codes.arguments, message: 'Logprobs are not enabled for this model' }
  }
}

/** Some of its models enforce these two, and recordings show that others do not. */
function* strictViolations(messages: readonly ChatMessage[], sent: SentCalls): Generator<Violation> {
  for (const [index, { role, tool_calls: calls }] of messages.entries()) {
    if (role === 'user' && messages[index - 1]?.role === 'tool') {
      yield { rule: 'role', code: codes.order, message: "Unexpected role 'user' after role 'tool'" }
    }
    for (const { id } of calls ?? []) {
      // A script's ids stand in for those that Mistral would have given.
      if (sent.has(id) || /^[a-zA-Z0-9]{9}$/.test(id)) continue
      const message = `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`
      yield { rule: 'id-format', code: codes.callId, callId: id, message }
    }
  }
}

const unequal = { code: codes.order, message: 'Not the same number of function calls and responses' }

export const mistral: Dialect = {
  host: 'mistral.ai',
  models: /^(mis|minis|magis|codes|devs|pix|vox)tral(-(tiny|small|medium|large|\d+b))?-(latest|\d{4})$/,
  reasoning: 'thinking',
  reasons: ({ model, reasoning_effort: effort }) => /^magistral/.test(model ?? '') || (effort ?? 'none') !== 'none',
  usageWithFinish: true,
  violations,
  wording: { 'unanswered-call': unequal, 'orphan-result': unequal, 'duplicate-result': unequal },
  overflow: (tokens, limit) => ({
    code: codes.length,
    message: `Prompt contains ${tokens} tokens and 0 draft tokens, too large for model with ${limit} maximum context length`,
  }),
  failures: { auth: { status: 401, message: 'Invalid API Key' } },
  errorBody({ message, type, param, code }, status) {
    if (status === 401) return { detail: message }
    if (code === 'extra_forbidden') {
      const loc = param?.split('.').map((key) => (/^\d+$/.test(key) ? Number(key) : key))
      return { detail: [{ type: code, loc, msg: extra }] }
    }
    return {
      object: 'error',
      message,
      type: typesByCode[code ?? ''] ?? type,
      param: null,
      code,
      raw_status_code: status,
    }
  },
}

export const strictMistral: Dialect = {
  ...mistral,
  host: undefined,
  models: undefined,
  *violations(body, sent) {
    yield* violations(body)
    yield* strictViolations(body.messages, sent)
  },
}
