import { Ollama } from 'ollama'
import { call } from 'tableread'
import { describe, expect, test, vi } from 'vitest'
import { heeding, loop, oneCall, reportOf, toolNames, twoCalls } from './loop.ts'

// The client warns of a garbled line, and then throws because the stream has no end.
vi.spyOn(console, 'warn').mockImplementation(() => {})

const tools = toolNames.map((name) => ({ type: 'function', function: { name } }))
const polling = [call('lookup', {}), [call('lookup', {}), call('lookup', {})], call('refund', { amount: 1 }), 'Done.']

/** As Python's client does, it sends back no id. It tries once more after any error, and at once. */
const connectWith = (stream) => (world, flaw) => {
  const client = new Ollama({ fetch: world.fetch })
  const attempt = async (items) => {
    const messages = []
    for (const { type, name, args, callId, content, text } of items) {
      if (type === 'input') messages.push({ role: 'user', content })
      else if (type === 'result')
        messages.push({ role: 'tool', content, tool_name: items.find(({ id }) => id === callId).name })
      else if (type === 'text' || messages.at(-1).role !== 'assistant')
        messages.push({ role: 'assistant', content: text, tool_calls: [] })
      if (type === 'call') messages.at(-1).tool_calls.push({ function: { name, arguments: JSON.parse(args) } })
    }
    const reply = await client.chat({ model: 'qwen3:4b', messages, tools, stream })
    const chunks = stream ? await Array.fromAsync(reply) : [reply]
    if (chunks.at(-1).done_reason !== 'stop') throw new Error('The reply was cut short.')
    const read = chunks.filter(({ done }) => !done || flaw !== 'skips the last line').map(({ message }) => message)
    const text = read.map(({ content }) => content).join('')
    const calls = read.flatMap((message) => message.tool_calls ?? [])
    return [
      ...(text ? [{ type: 'text', text }] : []),
      ...calls.map(({ function: { name, arguments: args } }) => ({ type: 'call', name, args: JSON.stringify(args) })),
    ]
  }
  return (items, signal) =>
    heeding(signal, attempt(items)).catch((error) =>
      signal.aborted ? Promise.reject(error) : heeding(signal, attempt(items)),
    )
}

describe('a careful agent whose calls have no ids', () => {
  test.each([
    ['two calls, streamed', twoCalls, true],
    ['two calls, not streamed', twoCalls, false],
    ['equal calls', polling, true],
  ])('keeps every law with %s', async (_, script, stream) => {
    const agent = loop({ connect: connectWith(stream), serial: script === polling })
    const report = await reportOf({ script, agent, disruptions: 1 })
    expect(report).toMatchObject({ status: 'complete', failures: [] })
    expect(report.coverage.laws).toEqual(expect.arrayContaining(['faithful-history', 'remembers-results']))
  })
})

test.each([
  ['faithful-history', 'leaves a failed call unanswered', twoCalls, 'throw'],
  ['faithful-history', 'stores a resumed message again', oneCall, 'crash'],
  ['remembers-results', 'forgets results on a cancel', oneCall, 'cancel'],
  ['effect-once', 'repeats a started call', oneCall, 'crash'],
  ['honest-success', 'swallows errors', oneCall, 'outage'],
  ['same-outcome', 'skips the last line', [['One moment.', call('refund', {})], 'Done.'], 'reshape'],
])('%s catches an agent that %s', async (law, flaw, script, kind) => {
  const { failures } = await reportOf({
    script,
    agent: loop({ connect: connectWith(true), flaw }),
    inject: [kind],
    disruptions: 1,
  })
  expect(failures.map((failure) => failure.law)).toContain(law)
})

test('a result that follows no call is advice', async () => {
  const connect = (world) => connectWith(false)({ fetch: withoutCalls(world.fetch) })
  const withoutCalls = (fetch) => (url, init) => {
    const body = JSON.parse(init.body)
    const messages = body.messages.filter(({ tool_calls: calls }) => !calls?.length)
    return fetch(url, { ...init, body: JSON.stringify({ ...body, messages }) })
  }
  const { advice } = await reportOf({ script: oneCall, agent: loop({ connect }), inject: [] })
  expect(advice.map(({ message }) => message)).toContainEqual(expect.stringContaining('a result that follows no call'))
})
