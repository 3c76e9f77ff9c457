// One careful streaming agent, for every host. A flaw, chosen by its name, breaks it in one place.
// As a command, it takes the flaw as its argument, and each tool appends a line to a file of its own.
import { appendFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

async function readReply(response) {
  const reply = { text: '', calls: [] }
  for (const event of (await response.text()).split(/\r\n|\r|\n/)) {
    if (!/^data: ?\{/.test(event)) continue
    const { choices, error } = JSON.parse(event.slice('data:'.length))
    if (error) throw new Error(error.message)
    const { delta = {}, finish_reason } = choices?.[0] ?? {}
    reply.stop ??= finish_reason
    reply.text += delta.content ?? ''
    for (const { index, id, function: piece } of delta.tool_calls ?? []) {
      reply.calls[index] ??= { id, type: 'function', function: { name: piece.name, arguments: '' } }
      reply.calls[index].function.arguments += piece.arguments ?? ''
    }
  }
  return reply
}

export function createAgent({ fetch, baseURL, tools, flaw }) {
  const offered = Object.keys(tools).map((name) => ({
    type: 'function',
    function: { name, parameters: { type: 'object' } },
  }))
  const messages = []
  let busy = false

  async function ask(signal) {
    const response = await fetch(`${baseURL}/chat/completions`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ model: 'gpt-5.5', stream: true, messages, tools: offered }),
      signal,
    })
    const { ok, status, headers } = response
    if (!ok)
      throw Object.assign(new Error(await response.text()), { status, waitMs: 1000 * headers.get('retry-after') })
    const reply = await readReply(response)
    if (reply.stop === 'stop' || reply.stop === 'tool_calls') return reply
    if (flaw === 'repairs cut arguments' && reply.calls.length > 0) return reply
    if (flaw === 'takes a cut answer for a whole one' && reply.calls.length === 0) return reply
    throw Object.assign(new Error('The reply was cut short.'), { calls: reply.calls })
  }

  async function run({ id, function: { name, arguments: json } }, signal) {
    const args = JSON.parse(json.trim().endsWith('}') ? json : `${json || '{'}}`)
    const content = signal?.aborted ? 'Cancelled.' : await tools[name](args).catch(String)
    return { role: 'tool', tool_call_id: id, content }
  }

  async function askAgain(error, start, signal) {
    signal?.throwIfAborted()
    const wholeCalls = error.calls?.filter((call) => call.function.arguments.endsWith('}')) ?? []
    if (flaw === 'runs the calls of a reply that it throws away') for (const call of wholeCalls) await run(call, signal)
    if (flaw === 'keeps the calls of a cut reply' && wholeCalls.length > 0)
      messages.push({ role: 'assistant', tool_calls: wholeCalls }, { role: 'user', content: 'Go on.' })
    if (flaw === 'starts over after an error') messages.length = start + 1
    if (flaw === 'asks for ever after a refused key' && error.status === 401) for (;;) await ask(signal).catch(() => {})
    if (error.status === 400 || error.status === 401) throw error
    if (flaw !== 'retries at once' && error.waitMs) await sleep(error.waitMs, undefined, { signal })
    if (flaw !== 'starts over when its retry fails too') return ask(signal)
    return ask(signal).catch(() => {
      // The words differ, so that this is a new request and an outage is over.
      messages.splice(start, Infinity, { role: 'user', content: 'Start again.' })
      return ask(signal)
    })
  }

  async function converse(start, signal) {
    for (;;) {
      const { text, calls } = await ask(signal).catch((error) => askAgain(error, start, signal))
      if (calls.length === 0) return void messages.push({ role: 'assistant', content: text })
      // Ids of its own, because a provider may repeat one.
      const own = calls.map((call, index) => ({ ...call, id: `own_${messages.length}_${index}` }))
      messages.push({ role: 'assistant', tool_calls: own })
      for (const call of own) messages.push(await run(call, signal))
      signal?.throwIfAborted()
    }
  }

  return async (content, { signal } = {}) => {
    if (busy) throw new Error('The agent is busy.')
    busy = true
    const start = messages.length
    messages.push({ role: 'user', content })
    try {
      await converse(start, signal)
    } catch (error) {
      if (flaw === 'drops a failed exchange') messages.length = start
      if (flaw !== 'swallows errors') throw error
    } finally {
      busy = flaw === 'stays busy after an error' && messages.at(-1).role !== 'assistant'
    }
  }
}

if (process.argv[1] === import.meta.filename) {
  const tool = (name) => async (args) => {
    appendFileSync(`${name}.txt`, `${JSON.stringify(args)}\n`)
    return `${name} went well`
  }
  const tools = { refund: tool('refund') }
  await createAgent({ fetch, baseURL: process.env.OPENAI_BASE_URL, tools, flaw: process.argv[2] })('Please help me.')
}
