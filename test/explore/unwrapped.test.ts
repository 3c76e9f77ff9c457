import { call } from 'tableread'
import { describe, expect, test } from 'vitest'
import { ask, chat, search, user, verdictOf } from './chat.ts'
import { loop, oneCall, reportOf } from './loop.ts'

const script = [call('refund', { order: 42 }), 'Refunded.']
const inject = ['cancel', 'fault', 'outage', 'repeat-id']
const tools = { refund: () => 'Paid.', email: () => 'Sent.' }

const startsOver = (world) => (input, options) => {
  const attempt = () => chat(world, tools)(input, options)
  return attempt().catch(attempt)
}

test('a sound agent passes, and is told what a wrapper would add', async () => {
  const report = await search({ script, inject, agent: (world) => chat(world, tools) })
  expect(report).toMatchObject({ status: 'complete', failures: [], coverage: { tools: ['refund'] } })
  expect(report.unchecked).toContainEqual(expect.objectContaining({ what: expect.stringMatching(/throw.*refund/) }))
})

test('calls side by side have orders that were only assumed', async () => {
  const both = [[call('refund', { order: 42 }), call('email', {})], 'Done.']
  expect(await search({ script: both, inject, agent: (world) => chat(world, tools) })).toMatchObject({
    status: 'bounded',
    failures: [],
  })
})

test('a call that is answered twice took effect twice, unless its tool is read-only', async () => {
  const options = { script, inject: ['fault'], waive: ['retry-after'], agent: startsOver }
  expect(await verdictOf(options)).toEqual(['effect-once:refund:fault'])
  expect(await verdictOf({ ...options, readOnly: ['refund'] })).toEqual([])
})

test('equal calls that the script makes twice are no repeat', async () => {
  const twice = [script[0], ...script]
  expect(await verdictOf({ script: twice, inject, agent: (world) => chat(world, tools, { retries: 1 }) })).toEqual([])
})

test('an agent whose history is text is caught if it starts over', async () => {
  const agent =
    (world) =>
    (input, { signal }) => {
      async function attempt() {
        for (const messages = [user(input)]; ; messages.push(user('The refund tool says: it is paid.')))
          if (!(await ask(world, messages, { tools: ['refund'], signal })).tool_calls) return
      }
      return attempt().catch(attempt)
    }
  expect(await verdictOf({ script, inject: ['fault'], agent })).toContain('effect-once:refund:fault')
})

test('a call that runs without its approval is caught', async () => {
  const agent = (world) => chat(world, tools)
  expect(await verdictOf({ script, agent, disruptions: 0, needsApproval: ['refund'] })).toEqual([
    'approval-first:refund:undisturbed',
  ])
})

test('a call that is approved, or denied and not run, is not', async () => {
  const agent = (world) =>
    chat(world, { refund: async (args) => ((await world.ask({ name: 'refund', args })) ? 'Paid.' : 'Denied.') })
  expect(await verdictOf({ script, agent, inject: ['deny', 'cancel'], needsApproval: ['refund'] })).toEqual([])
})

test('a crash that makes the agent start over is caught', async () => {
  const agent = (world) => ({ send: chat(world, tools), resume: chat(world, tools) })
  expect(await verdictOf({ script, inject: ['crash'], agent })).toContain('effect-once:refund:crash')
})

describe("check's effects, on a protocol that marks no result as an error,", () => {
  async function effectsIn(options) {
    let names: string[]
    const check = ({ effects }) => (names = effects.map(({ name }) => name))
    await search({ ...options, check })
    return names
  }

  test.each([
    [[], ['refund', 'delegate']],
    [['request 1 of worker: rate_limit'], ['refund', 'delegate']],
    [['request 1 of worker: auth'], []],
  ])('have a subagent only if it did its work: %s', async (replay, names) => {
    const lanes = { worker: { when: { contains: 'WORKER' }, steps: script } }
    const steps = [call('delegate', { task: 'Refund 42.' }), 'Done.']
    const retries = replay[0]?.endsWith('auth') ? 0 : 1
    const agent = (world) =>
      chat(world, { delegate: ({ task }) => chat(world, tools, { system: 'WORKER', retries })(task) })
    expect(await effectsIn({ script: { steps, lanes }, agent, replay })).toEqual(names)
  })

  test('leave out a call that its tool refused', async () => {
    const inputSchema = { type: 'object', properties: { order: { type: 'number' } } }
    const offered = [{ type: 'function', function: { name: 'refund', parameters: inputSchema } }]
    const withSchema = (init) => ({ ...init, body: JSON.stringify({ ...JSON.parse(init.body), tools: offered }) })
    const refund = ({ order }) => (typeof order === 'number' ? 'Paid.' : 'The order must be a number.')
    const agent = (world) => chat({ ...world, fetch: (url, init) => world.fetch(url, withSchema(init)) }, { refund })
    expect(await effectsIn({ script, agent, replay: ['request 1: an argument of the wrong type'] })).toEqual(['refund'])
  })
})

test('a tool that is wrapped only when it is called counts once', async () => {
  const late = (world) => ({ ...world, tool: (name, fn) => (args) => world.tool(name, fn)(args) })
  const report = await reportOf({ script: oneCall, agent: (world) => loop()(late(world)), disruptions: 0 })
  expect(report).toMatchObject({ status: 'complete', failures: [] })
})
