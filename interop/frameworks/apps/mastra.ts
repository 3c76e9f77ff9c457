import { createOpenAI } from '@ai-sdk/openai'
import { Agent } from '@mastra/core/agent'
import { Mastra } from '@mastra/core/mastra'
import { createTool } from '@mastra/core/tools'
import { LibSQLStore } from '@mastra/libsql'
import { Memory } from '@mastra/memory'
import { call } from 'tableread'
import type { Agent as Conversation, World } from 'tableread/explore'
import { z } from 'zod'

process.env.MASTRA_TELEMETRY_DISABLED = '1'

export const script = [call('refund', { order: 42 }), 'Your refund is on its way.']

const reads = [
  'getStore',
  'getThreadById',
  'listMessages',
  'getWorkflowRunById',
  'loadWorkflowRunStatus',
  'loadWorkflowSnapshot',
]

export function agent(world: World): Conversation {
  const storage = world.durable('db', () => new LibSQLStore({ id: 'db', url: ':memory:' }), { reads })
  const refund = createTool({
    id: 'refund',
    description: 'Refunds an order.',
    inputSchema: z.object({ order: z.number() }),
    execute: world.tool('refund', async ({ order }: { order: number }) => `Refunded ${order}.`),
  })
  const support = new Agent({
    id: 'support',
    name: 'Support',
    instructions: 'Help the customer.',
    model: createOpenAI({ fetch: world.fetch, baseURL: world.baseURL, apiKey: 'test' }).chat('gpt-5.5'),
    tools: { refund },
    memory: new Memory(),
  })
  const mastra = new Mastra({ agents: { support }, storage, logger: false })

  async function send(input: string, { signal }: { signal: AbortSignal }): Promise<void> {
    // `savePerStep` stores each step as it ends.
    const options = { memory: { thread: 'chat', resource: 'ada' }, savePerStep: true, abortSignal: signal }
    const output = await mastra.getAgent('support').stream(input, options)
    const { finishReason, error } = await output.getFullOutput()
    signal.throwIfAborted()
    if (finishReason !== 'stop') throw error ?? new Error(`The run ended with "${finishReason}".`)
  }

  return { send, resume: send }
}
