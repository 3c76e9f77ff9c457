import OpenAI from 'openai'
import type { World } from 'tableread/explore'
import { connectionTo, toolsOf } from './tools.ts'

/** A chat on OpenAI Agents, over Chat Completions, that hands each run's history to the next. */
export const openaiAgents = (sdk, options?: { stream: true }) => (world: World) => {
  sdk.setTracingDisabled(true)
  const agent = new sdk.Agent({
    name: 'Desk',
    model: new sdk.OpenAIChatCompletionsModel(new OpenAI(connectionTo(world)), 'gpt-4.1'),
    tools: toolsOf(world).map((tool) => sdk.tool({ ...tool, execute: (args) => tool.execute(args) })),
  })
  const runner = new sdk.Runner({ tracingDisabled: true })
  let history = []

  return async (content, { signal }) => {
    const result = await runner.run(agent, [...history, { role: 'user', content }], { ...options, signal })
    if (options?.stream) {
      for await (const _event of result);
      signal.throwIfAborted()
      await result.completed
    }
    history = result.history
    return result.finalOutput
  }
}
