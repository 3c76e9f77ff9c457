import type { World } from 'tableread/explore'
import { connectionTo, toolsOf } from './tools.ts'

/** A streaming chat on the tool runner of Anthropic's SDK. These releases' runner takes no signal. */
export const anthropicRunner = (sdk) => (world: World) => {
  const client = new sdk.Anthropic({ ...connectionTo(world), baseURL: new URL(world.baseURL).origin })
  const tools = toolsOf(world).map(({ name, description, parameters, execute }) => ({
    name,
    description,
    input_schema: parameters,
    parse: (args) => args,
    run: (args) => execute(args),
  }))
  let messages = []

  return async (content, { signal }) => {
    const request = { model: 'claude-sonnet-4-5', max_tokens: 4096, max_iterations: 10, stream: true, tools }
    const runner = client.beta.messages.toolRunner({ ...request, messages: [...messages, { role: 'user', content }] })
    for await (const stream of runner) {
      signal.throwIfAborted()
      signal.addEventListener('abort', () => stream.abort())
      for await (const _event of stream);
    }
    const last = await runner.done()
    if (last.stop_reason !== 'end_turn') throw new Error(`The run ended with "${last.stop_reason}".`)
    messages = runner.params.messages
    return last.content.map(({ text }) => text ?? '').join('')
  }
}

/** A streaming chat on `runTools` of OpenAI's SDK. */
export const openaiRunner = (sdk) => (world: World) => {
  const client = new sdk.OpenAI(connectionTo(world))
  const tools = toolsOf(world).map(({ execute, ...tool }) => ({
    type: 'function',
    function: { ...tool, parse: JSON.parse, function: (args) => execute(args) },
  }))
  let messages = []

  return async (content, { signal }) => {
    const request = { model: 'gpt-4.1', stream: true, tools, messages: [...messages, { role: 'user', content }] }
    const runner = client.chat.completions.runTools(request, { signal })
    const answer = await runner.finalContent()
    messages = runner.messages
    return answer
  }
}
