import { textField } from '../../../../model/fields.ts'
import type { Violation } from '../../../script/rule-names.ts'
import type { ChatRequest } from '../request.ts'
import type { Dialect, SentCalls } from './dialect.ts'

/** Every model but `deepseek-chat` thinks unless it is told not to. */
function thinks({ model, thinking }: ChatRequest): boolean {
  const type = textField(thinking, 'type')
  return type ? type !== 'disabled' : model !== 'deepseek-chat'
}

function unknownVariant(at: string, got: string, expected: string): string {
  return `Failed to deserialize the JSON body into the target type: ${at}: unknown variant \`${got}\`, expected ${expected}`
}

function* violations(body: ChatRequest, sent: SentCalls): Generator<Violation> {
  const isThinking = thinks(body)
  for (const [index, { role, content, tool_calls: calls, reasoning_content: reasoning }] of body.messages.entries()) {
    if (role === 'developer') {
      const roles = 'one of `system`, `user`, `assistant`, `tool`'
      yield { rule: 'role', message: unknownVariant(`messages[${index}].role`, role, roles) }
    }
    const media = Array.isArray(content) && content.find(({ type }) => type !== 'text')
    if (media) yield { rule: 'media', message: unknownVariant(`messages[${index}]`, media.type, '`text`') }
    const call = isThinking && reasoning == null && calls?.find(({ id }) => sent.owesReasoning(id))
    if (call) {
      const message = 'The `reasoning_content` in the thinking mode must be passed back to the API.'
      yield { rule: 'reasoning-kept', callId: call.id, message }
    }
  }
  if (isThinking && (body.tool_choice === 'required' || textField(body.tool_choice, 'function', 'name'))) {
    yield { rule: 'model-feature', message: 'Thinking mode does not support this tool_choice' }
  }
  if (textField(body.response_format, 'type') === 'json_schema') {
    yield { rule: 'model-feature', message: 'This response_format type is unavailable now' }
  }
}

/** On its Responses route, DeepSeek also wants no message between a call and its output. */
export function* interruptedCalls(input: unknown): Generator<Violation> {
  const open = new Set<string | undefined>()
  for (const item of Array.isArray(input) ? input : []) {
    const type = textField(item, 'type') ?? 'message'
    const [callId] = open
    if (type === 'function_call') open.add(textField(item, 'call_id'))
    else if (type === 'function_call_output') open.delete(textField(item, 'call_id'))
    else if (type === 'message' && callId) {
      const message = `No tool output found for tool call ${callId}.`
      yield { rule: 'result-position', callId, code: 'invalid_request_error', message }
    }
  }
}

export const deepseek: Dialect = {
  host: 'api.deepseek.com',
  models: /^deepseek-(chat|reasoner|(v4-)?(flash|pro))$/,
  reasoning: 'reasoning_content',
  reasons: thinks,
  usageWithFinish: true,
  violations,
  wording: {
    'unanswered-call': {
      message:
        "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. " +
        '(insufficient tool messages following tool_calls message)',
    },
  },
  overflow: (tokens, limit) => ({
    message:
      `This model's maximum context length is ${limit} tokens. However, you requested ${tokens} tokens ` +
      `(${tokens} in the messages, 0 in the completion). Please reduce the length of the messages or completion.`,
  }),
  failures: {
    auth: { status: 401, type: 'authentication_error', message: 'Authentication Fails, Your api key is invalid' },
    quota: { status: 402, type: 'unknown_error', message: 'Insufficient Balance' },
  },
  errorBody: (error, status) => ({
    error: status < 429 ? { ...error, param: null, code: 'invalid_request_error' } : error,
  }),
}
