import { tool } from '@langchain/core/tools'
import { MemorySaver } from '@langchain/langgraph'
import { createReactAgent } from '@langchain/langgraph/prebuilt'
import { createSupervisor } from '@langchain/langgraph-supervisor'
import { ChatOpenAI } from '@langchain/openai'
import { call } from 'tableread'
import type { Agent, World } from 'tableread/explore'
import { z } from 'zod'

/** The steps in the order of the requests, whichever agent makes them. */
export const script = [
  call('transfer_to_billing', {}),
  call('refund', { order: 42 }),
  'Order 42 is refunded.',
  'Your refund is on its way.',
]

export function agent(world: World): Agent {
  const configuration = { fetch: world.fetch, baseURL: world.baseURL }
  const llm = new ChatOpenAI({ model: 'gpt-5.5', apiKey: 'test', useResponsesApi: false, configuration })
  const refund = tool(
    world.tool('refund', ({ order }: { order: number }) => `Refunded ${order}.`),
    { name: 'refund', description: 'Refunds an order.', schema: z.object({ order: z.number() }) },
  )
  const billing = createReactAgent({ name: 'billing', llm, tools: [refund], prompt: 'You handle billing.' })
  const checkpointer = world.durable('checkpoints', () => new MemorySaver(), { reads: ['getTuple', 'getNextVersion'] })
  const graph = createSupervisor({ agents: [billing], llm, prompt: 'You lead a support team.' }).compile({
    checkpointer,
  })
  const thread = { configurable: { thread_id: 'chat' } }

  const message = (content: string) => ({ messages: [{ role: 'user', content }] })
  const respond = (input: ReturnType<typeof message> | null, signal: AbortSignal) =>
    graph.invoke(input, { ...thread, signal, durability: 'sync' })
  return {
    send: (input, { signal }) => respond(message(input), signal),
    // `null` goes on from the last checkpoint. A crash before the first has lost the message too.
    resume: async (input, { signal }) => respond((await checkpointer.getTuple(thread)) ? null : message(input), signal),
  }
}
