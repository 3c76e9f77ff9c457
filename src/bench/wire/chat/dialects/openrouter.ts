import type { Violation } from '../../../script/rule-names.ts'
import type { Dialect } from './dialect.ts'

/** These come from the provider behind OpenRouter, which passes them on inside an error of its own. */
const upstreamRules: Violation['rule'][] = ['unanswered-call', 'orphan-result', 'duplicate-result']

export const openrouter: Dialect = {
  host: 'openrouter.ai',
  reasoning: 'reasoning_details',
  head: { provider: 'tableread' },
  usageWithFinish: true,
  overflow: (tokens, limit) => ({
    message:
      `This endpoint's maximum context length is ${limit} tokens. However, you requested about ${tokens} tokens ` +
      `(${tokens} of text input). Please reduce the length of either one, or use the context-compression plugin to ` +
      'compress your prompt automatically.',
  }),
  failures: {
    auth: { status: 401, message: 'Missing Authentication header' },
    quota: { status: 402, message: 'Insufficient credits.' },
  },
  errorBody(error, code, rule) {
    if (!rule || !upstreamRules.includes(rule)) return { error: { code, message: error.message } }
    const metadata = { raw: JSON.stringify({ error }), provider_name: 'tableread' }
    return { error: { code, message: 'Provider returned error', metadata } }
  },
}
