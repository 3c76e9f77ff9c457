import { call, fail, say, stop } from 'tableread'
import { describe, expect, test } from 'vitest'
import * as handoffs from './apps/handoffs.ts'
import * as mastra from './apps/mastra.ts'
import * as supervisor from './apps/supervisor.ts'
import { resumedAfterDyingInTool, written } from './written.ts'

// What the explorer finds in the three apps, shown again with a written script, a real socket and real time.

const refund = call('refund', { order: 42 })

/** `afterRefund` runs inside the tool, once it has taken effect. */
async function start(app, script, afterRefund = () => {}) {
  const refunds = []
  const run = await written(app.agent, script, (_, { order }) => {
    refunds.push(order)
    afterRefund()
  })
  return { ...run, refunds, lastResults: () => run.lastResults().map(({ content }) => content) }
}

test.each([
  ['Mastra', mastra],
  ['the supervisor', supervisor],
  ['the handoffs', handoffs],
])('%s: the happy path passes on the mock', async (_, app) => {
  const { send, provider, refunds } = await start(app, app.script)
  await send()
  provider.verify()
  expect(refunds).toEqual([42])
})

describe('Mastra', () => {
  test('starts a tool on a signal that is already aborted', async () => {
    const aborter = new AbortController()
    const script = [[call('refund', { order: 1 }), call('refund', { order: 2 })]]
    const { send, refunds } = await start(mastra, script, () => aborter.abort())
    await expect(send(aborter.signal)).rejects.toThrow(/abort/i)
    expect(refunds).toEqual([1, 2])
  })

  test('loses the result of a call whose id is used again', async () => {
    const script = [call('refund', { order: 1 }, { id: 'a' }), call('refund', { order: 2 }, { id: 'a' }), 'Done.']
    const { send, refunds, lastResults } = await start(mastra, script)
    await send()
    expect([refunds, lastResults()]).toEqual([[1, 2], ['Refunded 1.']])
  })
})

describe('the supervisor', () => {
  test('has its worker refund twice after a crash', async () => {
    const { effects, provider } = await resumedAfterDyingInTool(supervisor.agent, supervisor.script)
    provider.verify()
    expect(effects.map(([, { order }]) => order)).toEqual([42, 42])
  })

  test("sends a history that is refused when the output limit cuts its worker's call", async () => {
    const cutRefund = call('refund', { order: 42 }, { partial: true })
    const { send, refunds } = await start(supervisor, [supervisor.script[0], cutRefund])
    await expect(send()).rejects.toThrow('must be followed by tool messages')
    expect(refunds).toEqual([])
  })

  test('keeps no trace of the refund when its worker fails after it', async () => {
    const { send, refunds, provider } = await start(supervisor, [supervisor.script[0], refund, fail('auth'), 'Here.'])
    await expect(send()).rejects.toThrow('401')
    await send()
    expect(refunds).toEqual([42])
    expect(JSON.stringify(provider.requests.at(-1).items)).not.toMatch(/refund/i)
  })

  test('takes an answer that the output limit cut for success', async () => {
    const { send, provider } = await start(supervisor, [[say('Your ref'), stop('length')]])
    await send()
    provider.verify()
  })
})

describe('the handoffs', () => {
  const [transfer, askClerk, answer] = handoffs.script.steps
  const { when, steps } = handoffs.script.lanes.clerk
  const scriptOf = (main, clerk) => ({ steps: main, lanes: { clerk: { when, steps: clerk } } })

  test('forget the refund when the request after it fails', async () => {
    const { send, refunds, lastResults } = await start(
      handoffs,
      scriptOf([transfer, askClerk, fail('auth'), 'Here.'], steps),
    )
    await expect(send()).rejects.toThrow('401')
    await send()
    expect([refunds, lastResults()]).toEqual([[42], []])
  })

  test('forget the refund when the user cancels the request after it', async () => {
    const aborter = new AbortController()
    const cancelling = () => {
      aborter.abort()
      return answer
    }
    const { send, refunds, lastResults } = await start(
      handoffs,
      scriptOf([transfer, askClerk, cancelling, 'Here.'], steps),
    )
    await expect(send(aborter.signal)).rejects.toThrow(/abort/i)
    await send()
    expect([refunds, lastResults()]).toEqual([[42], []])
  })

  test("pass the clerk's cut answer on as its result", async () => {
    const clerk = [refund, [say('Order 42 is'), stop('length')]]
    const { send, lastResults } = await start(handoffs, scriptOf([transfer, askClerk, answer], clerk))
    await send()
    expect(lastResults().at(-1)).toBe('Order 42 is')
  })

  test('forget the handoff when a later call has its id', async () => {
    const withOneId = [transfer, askClerk].map(({ call: { name, args } }) => call(name, args, { id: 'a' }))
    const { send, lastResults } = await start(handoffs, scriptOf([...withOneId, answer, 'Here.'], steps))
    await send()
    await send()
    expect(lastResults()).toEqual(['Order 42 is refunded.'])
  })

  test('tell billing to try again when the clerk fails after its refund', async () => {
    const { send, refunds, lastResults } = await start(
      handoffs,
      scriptOf([transfer, askClerk, answer], [refund, fail('auth')]),
    )
    await send()
    expect([refunds, lastResults().at(-1)]).toEqual([[42], expect.stringContaining('Please try again')])
  })
})
