import type { World } from 'tableread/explore'
import { toolsOf } from './tools.ts'

/** A chat on pi's agent. These releases take no `fetch`, so their requests go through the global one. */
export const pi = (core) => (world: World) => {
  const model = {
    id: 'gpt-4.1',
    name: 'GPT-4.1',
    api: 'openai-completions',
    provider: 'openai',
    baseUrl: world.baseURL,
    reasoning: false,
    input: ['text'],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    contextWindow: 128_000,
    maxTokens: 32_000,
  }
  const tools = toolsOf(world).map((tool) => ({
    ...tool,
    label: tool.name,
    execute: async (_callId, args, signal) => ({
      content: [{ type: 'text', text: await tool.execute(args, signal) }],
      details: {},
    }),
  }))
  const agent = new core.Agent({ initialState: { model, tools }, getApiKey: () => 'test' })

  return async (input, { signal }) => {
    signal.addEventListener('abort', () => agent.abort())
    await agent.prompt(input)
    // `prompt` resolves however the run ended.
    const last = agent.state.messages.findLast(({ role }) => role === 'assistant')
    if (last.stopReason !== 'stop') throw new Error(last.errorMessage ?? `The run ended with "${last.stopReason}".`)
    return last.content.map(({ text }) => text ?? '').join('')
  }
}
