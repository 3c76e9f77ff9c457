import { Command, MemorySaver } from '@langchain/langgraph'
import type { World } from 'tableread/explore'
import { connectionTo, toolsOf } from './tools.ts'

/** A chat on LangChain's `createAgent`, with a checkpointer. The tools in `needsApproval` wait for a person. */
export function langchain({ createAgent, humanInTheLoopMiddleware, tool }, { ChatOpenAI }, needsApproval = []) {
  return (world: World) => {
    const interruptOn = Object.fromEntries(needsApproval.map((name) => [name, true]))
    const agent = createAgent({
      model: new ChatOpenAI({ model: 'gpt-4.1', apiKey: 'test', configuration: connectionTo(world) }),
      tools: toolsOf(world).map(({ name, description, parameters, execute }) =>
        tool((args) => execute(args), { name, description, schema: parameters }),
      ),
      middleware: needsApproval.length > 0 ? [humanInTheLoopMiddleware({ interruptOn })] : [],
      checkpointer: new MemorySaver(),
    })

    return async (content, { signal }) => {
      const options = { configurable: { thread_id: 'chat' }, signal }
      let state = await agent.invoke({ messages: [{ role: 'user', content }] }, options)
      while (state.__interrupt__) {
        const decisions = []
        for (const call of state.__interrupt__[0].value.actionRequests)
          decisions.push({ type: (await world.ask(call)) ? 'approve' : 'reject' })
        state = await agent.invoke(new Command({ resume: { decisions } }), options)
      }
      return state.messages.at(-1).text
    }
  }
}
