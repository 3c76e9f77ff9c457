import { once } from 'node:events'
import { BedrockRuntimeClient, ConverseStreamCommand } from '@aws-sdk/client-bedrock-runtime'
import { collected, credentials, model, region } from './bedrock-clients.ts'

/** A careful loop on AWS's SDK, over the HTTP/2 that it uses by default. `trustsAnyEnd` plants the usual bug. */
export function awsAgent(world, { trustsAnyEnd = false, endpoint = world.baseURL } = {}) {
  const client = new BedrockRuntimeClient({ endpoint, region, credentials })
  const tools = {
    email: world.tool('email', () => 'Sent.'),
    refund: world.tool('refund', ({ order }) => `Refunded order ${order}.`),
  }
  const inputSchema = { json: { type: 'object' } }
  const toolConfig = { tools: Object.keys(tools).map((name) => ({ toolSpec: { name, inputSchema } })) }
  const messages = []

  async function ask(cancel) {
    const signal = AbortSignal.any([cancel, AbortSignal.timeout(60_000)])
    const command = new ConverseStreamCommand({ modelId: model, messages, toolConfig })
    const { output, stopReason } = await collected((await client.send(command, { abortSignal: signal })).stream)
    signal.throwIfAborted()
    const isWhole = stopReason === 'end_turn' || stopReason === 'tool_use' || (trustsAnyEnd && !stopReason)
    if (!isWhole || output.message.content.length === 0) throw new Error(`The reply ended with ${stopReason}.`)
    return output.message
  }

  /** The SDK retries an error before the stream, and not one inside it. */
  const askAgain = (signal) => (error) =>
    error.name === 'ServiceUnavailableException' && !error.$metadata ? ask(signal) : Promise.reject(error)

  async function run({ toolUseId, name, input }, signal) {
    try {
      signal.throwIfAborted()
      if (Object.keys(input).length === 0) throw new Error('The arguments are missing.')
      const cancelled = once(signal, 'abort').then(() => Promise.reject(new Error('Cancelled. It may have run.')))
      return { toolResult: { toolUseId, content: [{ text: await Promise.race([tools[name](input), cancelled]) }] } }
    } catch (error) {
      return { toolResult: { toolUseId, status: 'error', content: [{ text: `${error}` }] } }
    }
  }

  return async (text, { signal }) => {
    messages.push({ role: 'user', content: [{ text }] })
    for (let turn = 0; turn < 8; turn++) {
      const reply = await ask(signal).catch(askAgain(signal))
      const calls = reply.content.flatMap(({ toolUse }) => toolUse ?? [])
      if (new Set(calls.map(({ toolUseId }) => toolUseId)).size < calls.length)
        throw new Error('Two calls have one id.')
      messages.push(reply)
      if (calls.length === 0) return reply.content.map((block) => block.text ?? '').join('')
      const results = []
      for (const each of calls) results.push(await run(each, signal))
      messages.push({ role: 'user', content: results })
    }
    throw new Error('Too many turns.')
  }
}
