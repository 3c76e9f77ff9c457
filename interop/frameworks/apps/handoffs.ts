import { Agent, MemorySession, OpenAIChatCompletionsModel, Runner, setTracingDisabled, tool } from '@openai/agents'
import OpenAI from 'openai'
import { call } from 'tableread'
import type { Agent as Conversation, World } from 'tableread/explore'
import { z } from 'zod'

setTracingDisabled(true)

/** Triage hands over to billing, which has the clerk as a tool. The clerk has a history of its own, so it has a lane. */
export const script = {
  steps: [
    call('transfer_to_Billing', {}),
    call('ask_clerk', { input: 'Refund order 42.' }),
    'Your refund is on its way.',
  ],
  lanes: {
    clerk: { when: { contains: 'You make refunds' }, steps: [call('refund', { order: 42 }), 'Order 42 is refunded.'] },
  },
}

export function agent(world: World): Conversation {
  const client = new OpenAI({ fetch: world.fetch, baseURL: world.baseURL, apiKey: 'test' })
  const model = new OpenAIChatCompletionsModel(client, 'gpt-5.5')
  const refund = tool({
    name: 'refund',
    description: 'Refunds an order.',
    parameters: z.object({ order: z.number() }),
    execute: world.tool('refund', ({ order }: { order: number }) => `Refunded ${order}.`),
  })
  const clerk = new Agent({ name: 'Clerk', instructions: 'You make refunds.', model, tools: [refund] })
  const billing = new Agent({
    name: 'Billing',
    instructions: 'You handle billing.',
    model,
    tools: [clerk.asTool({ toolName: 'ask_clerk', toolDescription: 'Gives the clerk a task.' })],
  })
  const triage = new Agent({ name: 'Triage', instructions: 'You route customers.', model, handoffs: [billing] })
  const runner = new Runner()
  const session = new MemorySession()
  let current = triage

  return async (input, { signal }) => {
    const result = await runner.run(current, input, { session, signal })
    current = result.lastAgent ?? current
  }
}
