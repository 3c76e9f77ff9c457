import timers from 'node:timers'
import * as promiseTimers from 'node:timers/promises'
import OpenAI from 'openai'
import { explore } from 'tableread/explore'
import { afterEach, expect, test, vi } from 'vitest'
import { loop, oneCall, reportOf, sleep } from './loop.ts'
import { chatWith, sdks } from './sdks.ts'

afterEach(() => {
  vi.useRealTimers()
  vi.unstubAllGlobals()
})

const globals = () => [
  ...[setTimeout, clearTimeout, setInterval, clearInterval, setImmediate, fetch, Date, Date.now, performance.now],
  ...[new Date().constructor, AbortSignal.timeout, timers.setTimeout, promiseTimers.setTimeout],
  promiseTimers.scheduler.wait,
]
const changedSince = (before) => globals().filter((now, index) => now !== before[index])
const clocks = () => [Date.now(), new Date(), performance.now()]
const [[, chat]] = sdks
const inject = ['fault']

test("an SDK's sleep passes in virtual time", async () => {
  const waits = []
  const connect = (world) => async (items, signal) => {
    const before = clocks()
    const reply = await chat(world)(items, signal)
    const after = clocks()
    waits.push(after.map((now, index) => Math.round((now - before[index]) / 1000)))
    return reply
  }
  // In real time, these waits would outlast the test.
  const replay = [1, 2, 4, 5].map((number) => `request ${number}: rate_limit`)
  await explore({ script: oneCall, agent: loop({ connect }), replay })
  expect(waits.slice(-3)).toEqual([40, 40, 0].map((seconds) => [seconds, seconds, seconds]))
})

test('two explorations at once give the reports that they give alone', async () => {
  const searches = [
    { agent: loop({ flaw: 'retries at once' }), inject },
    { script: oneCall, agent: loop({ connect: chat }), inject },
  ]
  const before = globals()
  const together = await Promise.all(searches.map(reportOf))
  expect(changedSince(before)).toEqual([])
  expect(together).toEqual([await reportOf(searches[0]), await reportOf(searches[1])])
})

test('it works under fake timers, and leaves them as they were', async () => {
  const beforeTool = () => sleep(1000).then(() => new Promise((resolve) => setImmediate(resolve)))
  const options = { script: oneCall, agent: loop({ connect: chat, beforeTool }), inject }
  const usual = await explore(options)
  vi.useFakeTimers({ now: 0 })
  const before = globals()
  expect(await explore(options)).toEqual(usual)
  expect([changedSince(before), Date.now(), vi.getTimerCount()]).toEqual([[], 0, 0])
})

test('globals are restored after an error', async () => {
  const before = globals()
  await expect(reportOf({ agent: () => Promise.reject(new Error('No key.')) })).rejects.toThrow('No key.')
  expect(changedSince(before)).toEqual([])
})

test('a date is still a Date inside the agent', async () => {
  const beforeTool = () => expect([new Date().constructor === Date, new Date(5) instanceof Date]).toEqual([true, true])
  await explore({ script: oneCall, agent: loop({ beforeTool }), disruptions: 0 })
})

test.each([
  ['cleared by its number', (timer) => clearTimeout(Number(timer))],
  ['cleared by its number as text', (timer) => clearTimeout(`${timer}`)],
  [
    'refreshed after it was cleared',
    (timer) => {
      clearTimeout(timer)
      timer.refresh()
    },
  ],
])('a timer that is %s never fires, as in Node', async (_, stop) => {
  const [stopped, other] = [vi.fn(), vi.fn()]
  const beforeTool = () => {
    setTimeout(other, 50)
    stop(setTimeout(stopped, 50))
    return sleep(100)
  }
  await explore({ script: oneCall, agent: loop({ beforeTool }), disruptions: 0 })
  expect(stopped).not.toHaveBeenCalled()
  expect(other).toHaveBeenCalled()
})

const globalClient = () => chatWith(new OpenAI({ apiKey: 'unused', baseURL: 'http://provider.invalid/v1' }), false)

const draft = () =>
  new OpenAI({ apiKey: 'unused', baseURL: 'http://provider.invalid/v1', logLevel: 'off' }).chat.completions
    .create({ model: 'm', messages: [{ role: 'user', content: 'Hi.' }] })
    .then(() => 'Drafted.')

test.each([
  ['the agent', { connect: globalClient }],
  ['a tool', { body: () => draft() }],
])('a model request that %s sends through the global fetch reaches the world', async (_, options) => {
  const real = vi.fn(async () => new Response('', { status: 401 }))
  vi.stubGlobal('fetch', real)
  expect(await reportOf({ script: oneCall, agent: loop(options), inject })).toMatchObject({
    status: 'complete',
    failures: [],
  })
  expect(real).not.toHaveBeenCalled()
})

test('jitter is the same in each run, so a search that polls in a backoff is complete, and random ids still differ', async () => {
  const ids = []
  const agent = (world) => {
    const flags = world.durable('flags', () => ({ async poll() {} }))
    ids.push(Math.random())
    const beforeTool = async () => {
      for (let left = 1000 + Math.random() * 9000; left > 0; left -= 1000) await flags.poll()
    }
    return loop({ beforeTool })(world)
  }
  expect(await explore({ script: oneCall, agent, inject: ['cancel'] })).toMatchObject({ status: 'complete' })
  expect(new Set(ids).size).toBe(ids.length)
})
