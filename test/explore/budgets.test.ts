import { call } from 'tableread'
import { explore } from 'tableread/explore'
import { expect, test } from 'vitest'
import { chat, ids, search } from './chat.ts'

const script = [call('refund', { order: 42 }), 'Refunded.']
const sound = (world) => chat(world, { refund: world.tool('refund', () => 'Paid.') })

test('under a cap, each point and move has its turn, and each pair of calls runs in both orders', async () => {
  const names = [...'abcdefgh']
  const pairs = new Set()
  const { status, coverage } = await search({
    script: [names.map((name) => call(name, {})), 'Done.'],
    agent: (world) => chat(world, Object.fromEntries(names.map((name) => [name, world.tool(name, () => 'Done.')]))),
    inject: ['cancel', 'fault', 'throw', 'repeat-id'],
    maxRuns: 120,
    check({ effects }) {
      for (const [at, { name }] of effects.entries())
        for (const later of effects.slice(at + 1)) pairs.add(name + later.name)
    },
  })
  expect([status, pairs.size, coverage.moves]).toEqual(['bounded', 8 * 7, ['cancel', 'fault', 'throw', 'repeat-id']])
  expect(coverage.points).toEqual(
    expect.arrayContaining(['request 1', 'request 2', ...names.map((name) => `tool ${name}`)]),
  )
})

test.each([1, 2, 3, 4, 5])('under a cap, a long script has every point tried (seed %i)', async (seed) => {
  const long = [...Array.from({ length: 6 }, (_, order) => call('refund', { order })), 'Done.']
  const { coverage } = await search({ script: long, agent: sound, inject: ['fault', 'throw'], maxRuns: 14, seed })
  expect(coverage.points).toHaveLength(13)
})

test('maxSeconds makes a search bounded, and says so', async () => {
  const { status, unchecked } = await search({ script, agent: sound, maxSeconds: 1e-6 })
  expect([status, unchecked[0].cure]).toEqual(['bounded', expect.stringContaining('"maxSeconds"')])
})

test('a signal ends the search with its reason, and no agent is built afterwards', async () => {
  const aborter = new AbortController()
  let built = 0
  const agent = (world) => {
    if (++built === 5) aborter.abort(new Error('Enough.'))
    return sound(world)
  }
  await expect(explore({ script, agent, signal: aborter.signal })).rejects.toThrow('Enough.')
  expect(built).toBe(5)
})

test('a signal ends a search whose tool never returns', async () => {
  const aborter = new AbortController()
  const stuck = () => new Promise(() => setTimeout(() => aborter.abort(new Error('Enough.')), 10))
  const agent = (world) => chat(world, { refund: world.tool('refund', stuck) })
  await expect(explore({ script, agent, signal: aborter.signal })).rejects.toThrow('Enough.')
}, 10_000)

test('a signal keeps what was found', async () => {
  const aborter = new AbortController()
  let runs = 0
  const check = () => (++runs < 3 ? runs === 1 : aborter.abort())
  expect(
    ids((await search({ script, agent: sound, check, inject: ['fault'], signal: aborter.signal })).failures),
  ).toEqual(['check:fault'])
})

test('each agent is closed once, also after a crash', async () => {
  const closes = []
  const agent = (world) => {
    const at = closes.push(0) - 1
    const close = () => new Promise((resolve) => setTimeout(resolve, 5000)).then(() => closes[at]++)
    return { send: sound(world), resume: sound(world), close }
  }
  await search({ script, agent, inject: ['crash', 'cancel'] })
  expect(new Set(closes)).toEqual(new Set([1]))
})

test('a teardown that throws is reported as itself', async () => {
  const agent = (world) => ({ send: sound(world), close: () => Promise.reject(new Error('Cannot close.')) })
  await expect(explore({ script, agent })).rejects.toThrow('Cannot close.')
})
