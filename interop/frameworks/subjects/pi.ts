import { Agent } from '@earendil-works/pi-agent-core'
import type { Model } from '@earendil-works/pi-ai'
import { streamSimple } from '@earendil-works/pi-ai/api/openai-completions'
import type { Subject } from 'tableread/explore'

const subject: Subject = (world, { tools, maxTurns }) => {
  const model: Model<'openai-completions'> = {
    id: 'gpt-5.5',
    name: 'GPT-5.5',
    api: 'openai-completions',
    provider: 'openai',
    baseUrl: world.baseURL,
    reasoning: false,
    input: ['text'],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    contextWindow: 128_000,
    maxTokens: 32_000,
  }
  let turns = 0
  const agent = new Agent({
    initialState: {
      model,
      tools: tools.map(({ name, description, inputSchema, execute }) => ({
        name,
        label: name,
        description,
        parameters: inputSchema,
        execute: async (_callId, args, signal) => ({
          content: [{ type: 'text', text: await execute(args, signal) }],
          details: {},
        }),
      })),
    },
    // pi retries only when it is asked to.
    streamFn: (_, context, options) =>
      streamSimple(model, context, { ...options, fetch: world.fetch, apiKey: 'test', maxRetries: 2 }),
    async beforeToolCall({ toolCall: { name }, args }) {
      if (!tools.some((tool) => tool.name === name && tool.needsApproval)) return undefined
      return (await world.ask({ name, args })) ? undefined : { block: true, reason: 'The user said no.' }
    },
    finishTurn: async () => (++turns >= maxTurns ? { action: 'end' } : undefined),
  })

  return {
    async send(input, { signal }) {
      turns = 0
      signal.addEventListener('abort', () => agent.abort())
      await agent.prompt(input)
      // `prompt` resolves however the run ended.
      const last = agent.state.messages.findLast((message) => message.role === 'assistant')
      if (last?.stopReason !== 'stop')
        throw new Error(last?.errorMessage ?? `The run ended with "${last?.stopReason}".`)
    },
    steer: (content) => agent.steer({ role: 'user', content, timestamp: Date.now() }),
  }
}

export default subject
