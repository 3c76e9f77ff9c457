import { call, cut, fail, raw, say } from 'tableread'
import type { Subject } from 'tableread/explore'
import { expect, test } from 'vitest'
import aiSdk from './subjects/ai-sdk.ts'
import langchain from './subjects/langchain.ts'
import openaiAgents from './subjects/openai-agents.ts'
import pi from './subjects/pi.ts'
import { withStockTools, written } from './written.ts'

// Findings of the explorer and the scorecard, shown again with a written script, a real socket and real time.
// Those of docs/findings.md are in interop/findings.

const email = call('email', { to: 'ada' }, { id: 'a' })
const refund = call('refund', { order: 42, amount: 100 }, { id: 'b' })
const cutRefund = call('refund', '{"order":42,"amount":10', { id: 'b', partial: true })

const stage = (subject: Subject, script, during?) => written(withStockTools(subject), script, during)

/** The user cancels while the refund runs, once the agent has had time to take in the email's result. */
async function cancelled(subject: Subject) {
  const aborter = new AbortController()
  const run = await stage(subject, [[email, refund], 'Here.'], async (name) => {
    if (name !== 'refund') return
    for (let turn = 0; turn < 20; turn++) await new Promise(setImmediate)
    aborter.abort()
  })
  await expect(run.send(aborter.signal)).rejects.toThrow(/abort/i)
  expect(run.effects.map(([name]) => name)).toEqual(['email', 'refund'])
  return run
}

test.each([
  ['the AI SDK', aiSdk],
  ['OpenAI Agents', openaiAgents],
])('%s forgets a finished tool after a cancel', async (_, subject) => {
  const { send, lastResults } = await cancelled(subject)
  await send()
  expect(lastResults()).toEqual([])
})

test('LangChain takes a cut stream for success', async () => {
  const { send, provider } = await stage(langchain, [[say('Do'), cut('close')]])
  await send()
  expect(provider.requests).toMatchObject([{ outcome: 'cut' }])
})

test.each([
  ['LangChain', langchain, 'duplicate-result'],
  ['pi', pi, 'tool-name'],
])('%s sends a history that is refused when two calls share an id', async (_, subject, rule) => {
  const { send, provider } = await stage(subject, [[email, call('refund', refund.call.args, { id: 'a' })], 'Done.'])
  await expect(send()).rejects.toThrow('400')
  expect(provider.requests[1].problem.rule).toBe(rule)
})

test.each([
  ['OpenAI Agents', openaiAgents],
  ['LangChain', langchain],
  ['pi', pi],
])('%s retries an overload over HTTP, and not inside a stream', async (_, subject) => {
  await (await stage(subject, [fail('overloaded'), 'Here.'])).send()
  const { send } = await stage(subject, [fail('overloaded', { inStream: true }), 'Here.'])
  await expect(send()).rejects.toThrow(/overloaded/i)
})

test('the AI SDK keeps a call that never ran when the reply is cut, and then refuses its own history', async () => {
  const { send } = await stage(aiSdk, [[email, cutRefund, cut('close')], 'Here.'])
  await expect(send()).rejects.toThrow('interrupted')
  await expect(send()).rejects.toThrow('Tool result is missing for tool call a')
})

test('the AI SDK refuses its own history after a cancel during an approved call', async () => {
  const aborter = new AbortController()
  const script = [call('close_account', { user: 'ada' }, { id: 'a' }), 'Here.']
  const { send } = await stage(aiSdk, script, () => aborter.abort())
  await expect(send(aborter.signal)).rejects.toThrow(/abort/i)
  await expect(send()).rejects.toThrow('Tool result is missing for tool call a')
})

test('the AI SDK starts the second tool when the first aborts the signal', async () => {
  const aborter = new AbortController()
  const { send, effects } = await stage(aiSdk, [[email, refund]], () => aborter.abort())
  await expect(send(aborter.signal)).rejects.toThrow(/abort/i)
  expect(effects.map(([name]) => name)).toEqual(['email', 'refund'])
})

test('OpenAI Agents forgets a finished tool when a later stream is reset', async () => {
  const { send, effects, lastResults } = await stage(openaiAgents, [email, [say('Do'), cut('drop')], 'Here.'])
  await expect(send()).rejects.toThrow()
  await send()
  expect([effects.length, lastResults()]).toEqual([1, []])
})

test("OpenAI Agents joins a tool's name to itself when each delta repeats it", async () => {
  const chunk = (delta, finish_reason = null) => ({ id: 'c', choices: [{ index: 0, delta, finish_reason }] })
  const piece = (args) =>
    chunk({ tool_calls: [{ index: 0, id: 'a', type: 'function', function: { name: 'email', arguments: args } }] })
  const { send } = await stage(openaiAgents, [raw('chat', [piece('{"to":'), piece('"ada"}'), chunk({}, 'tool_calls')])])
  await expect(send()).rejects.toThrow('Tool emailemail not found')
})

test('OpenAI Agents throws on an unknown tool', async () => {
  const { send } = await stage(openaiAgents, [call('transfer')])
  await expect(send()).rejects.toThrow('Tool transfer not found')
})

test('OpenAI Agents takes empty arguments for an error', async () => {
  const { send, effects, lastResults } = await stage(openaiAgents, [call('open_ticket', ''), 'Done.'])
  await send()
  expect([effects, lastResults()]).toMatchObject([[], [{ content: expect.stringMatching(/error/i) }]])
})

test('LangChain sends orphan calls after a cancel, without the result that it had', async () => {
  const { send, lastResults } = await cancelled(langchain)
  await expect(send()).rejects.toThrow('must be followed by tool messages')
  expect(lastResults()).toEqual([])
})

test('LangChain sends an orphan call after arguments that are not JSON', async () => {
  const { send } = await stage(langchain, [call('refund', 'refund order 42, please'), 'Here.'])
  await send()
  await expect(send()).rejects.toThrow('must be followed by tool messages')
})

test('LangChain sends an orphan call after a write has failed', async () => {
  const { send, stored, effects } = await stage(langchain, [refund, 'Done.', 'Here.'])
  for (const method of ['put', 'putWrites']) {
    const write = stored.checkpoints[method].bind(stored.checkpoints)
    stored.checkpoints[method] = (...args) =>
      effects.length > 0 ? Promise.reject(new Error('The disk is full.')) : write(...args)
  }
  await expect(send()).rejects.toThrow()
  effects.length = 0
  await expect(send()).rejects.toThrow('must be followed by tool messages')
})

test('pi turns null into 0', async () => {
  const { send, effects } = await stage(pi, [call('refund', { order: 42, amount: null }), 'Done.'])
  await send()
  expect(effects).toEqual([['refund', { order: 42, amount: 0 }]])
})
