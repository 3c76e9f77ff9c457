// Groq and Cerebras send reasoning as `reasoning`, and refuse the `reasoning_content` that DeepSeek demands.

import type { Violation } from '../../../script/rule-names.ts'
import type { ChatRequest } from '../request.ts'
import type { Dialect } from './dialect.ts'

function reasons({ model, reasoning_effort: effort, include_reasoning: isShown }: ChatRequest): boolean {
  return /gpt-oss|glm|minimax/.test(model ?? '') && effort !== 'none' && isShown !== false
}

function refusingReasoningContent(wordsAt: (message: string) => string): Dialect['violations'] {
  return function* ({ messages }: ChatRequest): Generator<Violation> {
    const index = messages.findIndex((message) => message.reasoning_content != null)
    if (index >= 0) yield { rule: 'foreign-field', message: wordsAt(`messages.${index}`) }
  }
}

export const groq: Dialect = {
  host: 'api.groq.com',
  reasoning: 'reasoning',
  reasons,
  usageWithFinish: true,
  violations: refusingReasoningContent(
    (at) =>
      `'${at}' : for 'role:assistant' the following must be satisfied[('${at}' : property 'reasoning_content' is unsupported)]`,
  ),
  failures: { auth: { status: 401, message: 'Invalid API Key' } },
}

export const cerebras: Dialect = {
  host: 'api.cerebras.ai',
  reasoning: 'reasoning',
  reasons,
  violations: refusingReasoningContent(
    (at) => `${at}.assistant.reasoning_content: property '${at}.assistant.reasoning_content' is unsupported`,
  ),
}
