import timers from 'node:timers/promises'
import { explore } from 'tableread/explore'

// Small agents on Chat Completions, to be put together into agents of many shapes.

export const user = (content) => ({ role: 'user', content })
export const ids = (findings) => findings.map(({ id }) => id)

/** The report, whatever it holds. */
export const search = (options) => explore(options).catch((error) => error.report ?? Promise.reject(error))

/** What a test of a verdict compares. A sound agent's is an empty list. */
export const verdictOf = async (options) => {
  const { failures, doubt } = await search(options)
  return [...ids(failures), ...(doubt ? [doubt.cause] : [])]
}

/** Gives a whole reply, or throws. With `retries`, it asks again as an SDK does. */
export async function ask(world, messages, { tools = [], signal, system, model = 'gpt-5', retries = 0 } = {}) {
  for (let attempt = 0; ; attempt++) {
    let waitMs = 500
    try {
      signal?.throwIfAborted()
      const response = await world.fetch(`${world.baseURL}/chat/completions`, {
        method: 'POST',
        signal,
        body: JSON.stringify({
          model,
          messages: system ? [{ role: 'system', content: system }, ...messages] : messages,
          tools: tools.length > 0 ? tools.map((name) => ({ type: 'function', function: { name } })) : undefined,
        }),
      })
      waitMs += 1000 * Number(response.headers.get('retry-after'))
      if (!response.ok) throw new Error(`HTTP ${response.status}: ${await response.text()}`)
      const [{ message, finish_reason }] = (await response.json()).choices
      if (finish_reason === 'length') throw new Error('The reply was cut.')
      return message
    } catch (error) {
      if (attempt === retries || signal?.aborted) throw error
      await timers.setTimeout(waitMs, undefined, { signal })
    }
  }
}

export async function resultOf({ id, function: { name, arguments: args } }, tools, signal) {
  const run = async () => (signal?.aborted ? 'Cancelled.' : tools[name](JSON.parse(args), signal))
  return { role: 'tool', tool_call_id: id, content: String(await run().catch(String)) }
}

/** A careful tool loop with a history of its own. */
export function chat(world, tools = {}, { messages = [], ...options } = {}) {
  return async (input, { signal } = {}) => {
    messages.push(user(input))
    for (;;) {
      const reply = await ask(world, messages, { ...options, tools: Object.keys(tools), signal })
      const calls = (reply.tool_calls ?? []).map((call, at) => ({ ...call, id: `own_${messages.length}_${at}` }))
      if (calls.length === 0) return messages.push(reply) && reply.content
      const results = await Promise.all(calls.map((call) => resultOf(call, tools, signal)))
      messages.push({ ...reply, tool_calls: calls }, ...results)
    }
  }
}
