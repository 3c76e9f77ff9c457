import { call } from 'tableread'
import { expect, test } from 'vitest'
import { ask, chat, ids, search, user, verdictOf } from './chat.ts'
import { loop, oneCall } from './loop.ts'
import { sdks } from './sdks.ts'

const script = [call('refund', { order: 42 }), 'Refunded.']
const inject = ['outage']

test.each(sdks.filter(([name]) => /(chat|responses|anthropic), streamed/.test(name)))(
  "an outage outlasts the SDK's retries: %s",
  async (_, connect) => {
    const agent = loop({ connect, flaw: 'swallows errors' })
    const { failures } = await search({ script: oneCall, agent, replay: ['request 1: lasting server'] })
    expect(ids(failures)).toEqual(['honest-success:outage'])
    expect(await verdictOf({ script: oneCall, agent, replay: ['request 1: server'] })).toEqual([])
  },
)

test('a handler that starts over after an outage pays twice, with one disruption', async () => {
  const agent = (world) => (input, options) => {
    const attempt = () => chat(world, { refund: world.tool('refund', () => 'Paid.') }, { retries: 2 })(input, options)
    return attempt().catch(attempt)
  }
  expect(await verdictOf({ script, inject, agent, waive: ['retry-after'] })).toEqual(['effect-once:refund:outage'])
})

test('an agent that never gives up is reported', async () => {
  const agent = (world) => chat(world, {}, { retries: Infinity })
  expect(await verdictOf({ script: ['Done.'], inject, agent })).toEqual(['terminates:outage'])
})

test('the outage lasts although each attempt carries the time', async () => {
  const agent =
    (world) =>
    async (input, { signal }) => {
      const attempt = () => ask(world, [user(input)], { system: `It is ${new Date().toISOString()}.`, signal })
      const later = () => new Promise((resolve) => setTimeout(resolve, 30_000)).then(attempt)
      return attempt()
        .catch(later)
        .catch(() => 'All is well.')
    }
  expect(await verdictOf({ script: ['Done.'], inject, agent })).toEqual(['honest-success:outage'])
})

test('it is over for the next message, even one with the same words', async () => {
  const agent =
    (world) =>
    (_, { signal }) =>
      ask(world, [user('Report.')], { signal, retries: 2 })
  expect(await verdictOf({ script: ['Done.'], inject, agent })).toEqual([])
})
