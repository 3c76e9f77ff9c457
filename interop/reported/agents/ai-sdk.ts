import type { World } from 'tableread/explore'
import { connectionTo, toolsOf } from './tools.ts'

/** A streaming chat on the AI SDK 5 and its provider for compatible servers. */
export const aiSdk = (ai, provider) => (world: World) => {
  const model = provider.createOpenAICompatible({ name: 'gateway', ...connectionTo(world) })('some-model')
  const tools = Object.fromEntries(
    toolsOf(world).map(({ name, description, parameters, execute }) => [
      name,
      ai.tool({ description, inputSchema: ai.jsonSchema(parameters), execute }),
    ]),
  )
  const messages = []

  return async (content, { signal }) => {
    messages.push({ role: 'user', content })
    const options = { model, tools, stopWhen: ai.stepCountIs(10), abortSignal: signal, onError() {} }
    const result = ai.streamText({ ...options, messages: [...messages] })
    const errors = []
    for await (const part of result.fullStream) if (part.type === 'error') errors.push(part.error)
    signal.throwIfAborted()
    if (errors.length > 0) throw errors[0]
    const reason = await result.finishReason
    if (reason !== 'stop') throw new Error(`The run ended with "${reason}".`)
    messages.push(...(await result.response).messages)
    return result.text
  }
}
