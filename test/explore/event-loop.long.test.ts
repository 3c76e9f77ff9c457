import { readFile } from 'node:fs/promises'
import { setImmediate } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { loop, oneCall, overModel, reportOf, sleep, twoCalls, user } from './loop.ts'

/** It runs its tools in turn, and `isStopped` decides before each. */
const inTurn = (isStopped) => (world) => {
  const ask = overModel(world)
  const tools = { refund: world.tool('refund', () => 'Paid.'), email: world.tool('email', () => 'Sent.') }
  return async (text, { signal }) => {
    for (const items = [user(text)]; items.at(-1).type !== 'text'; ) {
      const reply = await ask(items, signal)
      items.push(...reply)
      for (const { id, name, args } of reply.filter(({ type }) => type === 'call')) {
        if (await isStopped(signal, name)) throw signal.reason
        items.push({ type: 'result', callId: id, content: await tools[name](JSON.parse(args), signal) })
      }
    }
  }
}

let reading: Promise<unknown> | undefined
/** Two reads at once would end in either order, and that agent is not deterministic. */
const sharedRead = () => (reading ??= readFile('package.json').finally(() => (reading = undefined)))

describe.each([
  ['a file', sharedRead],
  ['a timer of no length', () => sleep(0)],
  ['an immediate', () => setImmediate()],
])('a cancel while the agent waits for %s', (_, pause) => {
  test.each([
    ['refund', 'request 1: cancel just after'],
    ['email', 'tool refund: cancel just after'],
  ])('catches a check that is stale when %s starts', async (slow, label) => {
    const agent = inTurn(({ aborted }, name) => (name === slow ? pause().then(() => aborted) : aborted))
    const { failures } = await reportOf({ agent, inject: ['cancel'] })
    expect(failures).toMatchObject([{ law: 'quiet-after-cancel', replay: [label] }])
    expect((await reportOf({ agent, replay: [label] })).failures).toEqual(failures)
  })

  test.each([
    ['checks after it', inTurn((signal) => pause().then(() => signal.aborted))],
    ['does not wait for it', inTurn(({ aborted }) => pause() && aborted)],
    ['runs its tools at once, and checks after it', loop({ beforeTool: pause })],
  ])('does not blame an agent that %s', async (_, agent) => {
    const report = await reportOf({ script: twoCalls, agent, inject: ['cancel', 'throw'], disruptions: 2 })
    expect(report).toMatchObject({ status: 'complete', failures: [] })
  })
})

const boom = () => {
  throw new Error('Boom.')
}

test.each([
  ['a promise', (signal) => signal.addEventListener('abort', () => void Promise.resolve().then(boom))],
  ['a timer', (signal) => signal.addEventListener('abort', () => setTimeout(boom))],
  ['a listener', (signal) => signal.addEventListener('abort', boom)],
])('an unhandled error in %s has a story and a replay', async (_, arm) => {
  const { emit } = process
  const agent = (world) => {
    const { send } = loop()(world)
    return (text, options) => {
      arm(options.signal)
      return send(text, options)
    }
  }
  const { status, failures } = await reportOf({ script: oneCall, agent, inject: ['cancel'] })
  expect(status).toBe('complete')
  expect(failures).toMatchObject([{ law: 'usable-afterwards', message: expect.stringMatching(/unhandled.*Boom/) }])
  expect((await reportOf({ script: oneCall, agent, replay: failures[0].replay })).failures).toEqual(failures)
  expect(process.emit).toBe(emit)
})
