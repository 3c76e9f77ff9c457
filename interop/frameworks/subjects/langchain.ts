import { Command, MemorySaver } from '@langchain/langgraph'
import { ChatOpenAI } from '@langchain/openai'
import { createAgent, type HITLRequest, humanInTheLoopMiddleware, tool } from 'langchain'
import type { Subject } from 'tableread/explore'
import { z } from 'zod'

const subject: Subject = (world, { tools, maxTurns }) => {
  const configuration = { fetch: world.fetch, baseURL: world.baseURL }
  const checkpointer = world.durable('checkpoints', () => new MemorySaver(), { reads: ['getTuple', 'getNextVersion'] })
  const agent = createAgent({
    model: new ChatOpenAI({ model: 'gpt-5.5', apiKey: 'test', useResponsesApi: false, configuration }),
    tools: tools.map(({ name, description, inputSchema, execute }) =>
      tool(execute, { name, description, schema: z.fromJSONSchema(inputSchema) as z.ZodObject }),
    ),
    middleware: [
      humanInTheLoopMiddleware({
        interruptOn: Object.fromEntries(tools.map(({ name, needsApproval }) => [name, needsApproval])),
      }),
    ],
    checkpointer,
  })
  const thread = { configurable: { thread_id: 'chat' } }
  // A turn is three steps of the graph: the model, the approvals and the tools.
  const recursionLimit = 3 * maxTurns

  async function respond(input: Parameters<typeof agent.stream>[0], signal: AbortSignal): Promise<void> {
    // "sync" is the safest mode: each checkpoint is written before the next step starts.
    const options = { ...thread, signal, durability: 'sync', streamMode: 'messages', recursionLimit } as const
    for await (const _token of await agent.stream(input, options));
    const { tasks } = await agent.graph.getState(thread)
    const request = tasks[0]?.interrupts[0]?.value as HITLRequest | undefined
    if (!request) return
    const decisions = request.actionRequests.map(async (call) => ({
      type: (await world.ask(call)) ? 'approve' : 'reject',
    }))
    return respond(new Command({ resume: { decisions: await Promise.all(decisions) } }), signal)
  }

  const message = (content: string) => ({ messages: [{ role: 'user', content }] })
  return {
    send: (input, { signal }) => respond(message(input), signal),
    // `null` goes on from the last checkpoint. A crash before the first has lost the message too.
    resume: async (input, { signal }) => respond((await checkpointer.getTuple(thread)) ? null : message(input), signal),
  }
}

export default subject
