import { call } from 'tableread'
import { aiSdk } from './agents/ai-sdk.ts'
import { langchain } from './agents/langchain.ts'
import { anthropicRunner, openaiRunner } from './agents/official-sdks.ts'
import { openaiAgents } from './agents/openai-agents.ts'
import { pi } from './agents/pi.ts'

// Each reported bug as one agent, built on the release that has the bug and on the one that fixed it. A release is
// named by its alias in package.json. README.md has the reports.

const happyPath = [[call('refund', { order: 42 }), call('email', { to: 'ada' })], 'Done.']
const load = (alias: string) => import(alias)

function bug(broken: string, fixed: string, build, script = happyPath) {
  return { script, broken: async () => build(await load(broken)), fixed: async () => build(await load(fixed)) }
}

export const bugs = {
  'cancel-waits-for-backoff': bug('ai-5.0.0-beta.33', 'ai-5.0.0', async (ai) =>
    aiSdk(ai, await load('compatible-1.0.0')),
  ),
  'call-without-arguments-dropped': bug(
    'compatible-1.0.0-beta.3',
    'compatible-1.0.0',
    async (provider) => aiSdk(await load('ai-5.0.0'), provider),
    [call('stock', {}), 'Seven.'],
  ),
  'cancel-ends-process': bug('agents-0.1.3', 'agents-0.1.4', (sdk) => openaiAgents(sdk, { stream: true })),
  'call-beside-text-dropped': bug('agents-0.3.7', 'agents-0.3.8', openaiAgents),
  'bad-json-ends-run': bug('agents-0.4.0', 'agents-0.4.1', openaiAgents),
  'error-ends-process': bug('anthropic-0.65.0', 'anthropic-0.66.0', anthropicRunner),
  'cut-reply-accepted': bug('openai-7.16.0', 'openai-7.17.0', openaiRunner),
  'cut-call-runs': bug('pi-0.80.3', 'pi-0.80.6', pi),
  'denial-drops-sibling': bug('langchain-1.6.0', 'langchain-1.6.2', async (sdk) =>
    langchain(sdk, await load('langchain-openai-1.2.0'), ['refund']),
  ),
  'text-beside-call-forgotten': bug('langchain-openai-1.1.3', 'langchain-openai-1.2.0', async (provider) =>
    langchain(await load('langchain-1.6.2'), provider),
  ),
}
