import { call, generate, mockProvider, pace, scriptedModel } from 'tableread'
import { explore } from 'tableread/explore'
import { expect, onTestFinished, test, vi } from 'vitest'
import { parseScript } from '../../../src/bench/script/load.ts'
import { realTimers } from '../../../src/bench/script/real-timers.ts'
import { clients, named } from '../wire/clients.ts'
import { hello } from './helpers.ts'

const url = 'http://mock.invalid'

/** Notes each wait in `log`, and ends it at the next turn of the loop. */
function logWaits(log) {
  const spy = vi.spyOn(realTimers, 'setTimeout').mockImplementation((resume, ms) => {
    setImmediate(() => {
      log.push(ms)
      resume()
    })
  })
  onTestFinished(() => spy.mockRestore())
}

const overFetch = clients.filter(({ front, sdk, label }) => front === 'fetch' && sdk === label)

test.each(named(overFetch))(
  'each delta comes after its wait, or the whole reply after their sum: %s',
  async (_, client) => {
    const log = []
    logWaits(log)
    const { fetch } = mockProvider([['One two three', pace({ firstMs: 500, deltaMs: 20 })]])
    const onText = (text) => text && log.push(text)
    const { text } = await client.connect({ url, fetch, retries: 0, onText }, client.mode, client.options)([])
    expect(text).toBe('One two three')
    if (client.mode === 'plain') expect(log.filter(Number)).toEqual([540])
    else expect(log).toEqual([500, 'One', 20, ' two', 20, ' three'])
  },
)

test("a step's pace replaces the script's, from YAML and through the Model port", async () => {
  const log = []
  logWaits(log)
  const model = scriptedModel(
    await parseScript('pace: 30\nsteps: [a b, { say: c d, pace: 0 }, { say: e, pace: 1.5 }]', 's.yaml'),
  )
  for (const _ of [1, 2, 3]) await generate(model, hello)
  expect(log).toEqual([30, 30, 1.5])
})

test('a client can leave during a wait', async () => {
  const provider = mockProvider([['One two', pace(3_600_000)]])
  const body = JSON.stringify({ model: 'm', stream: true, messages: [{ role: 'user', content: 'Hi' }] })
  await (await provider.fetch(`${url}/v1/chat/completions`, { method: 'POST', body })).body.cancel()
  await vi.waitFor(() => expect(provider.requests[0].outcome).toBe('aborted'))
})

test.each([
  [[pace(5)], '"pace" stands alone'],
  [[{ say: 'Hi', pace: -1 }], 'must be at least 0'],
  [[{ say: 'Hi', delay: 5 }], 'Did you mean "pace"?'],
  [[{ say: 'Hi', shape: 'whole calls' }], 'Did you mean "whole-calls"?'],
  [[{ ...call('pay'), shape: 'whole-calls', cut: 'drop' }], 'needs a whole reply'],
])('a mistake is named: %j', (script, words) => expect(() => mockProvider(script)).toThrow(words))

test('in a search, the pace follows the virtual clock', async () => {
  const spans = []
  const agent = (world) => async (content) => {
    const startedAt = Date.now()
    const body = JSON.stringify({ model: 'm', stream: true, messages: [{ role: 'user', content }] })
    await (await world.fetch(`${world.baseURL}/chat/completions`, { method: 'POST', body })).text()
    spans.push(Math.round((Date.now() - startedAt) / 1000))
  }
  const report = await explore({ agent, script: { steps: ['One two three'], pace: 20_000 }, disruptions: 0 })
  expect([report.status, report.failures, spans[0]]).toEqual(['complete', [], 60])
})

test.each(['m', 'ü$&', 'deepseek-reasoner', 'openai/gpt-5'])(
  'a long stream has the same bytes at once as at a pace: %s',
  async (model) => {
    logWaits([])
    const deltas = Array.from({ length: 60 }, (_, at) => ['a', '', '",\n "', '\\', '\0', '少🙂', '\ud83d'][at % 7])
    const body = JSON.stringify({ model, stream: true, messages: [{ role: 'user', content: 'Hi' }] })
    for (const step of [
      [{ think: 'Hm' }, { say: deltas }, call('a')],
      [{ think: deltas }, 'Yes'],
      [call('a', deltas), { cut: 'close' }],
    ]) {
      const [atOnce, paced] = await Promise.all(
        [step, [pace(1), ...step]].map(async (parts) => {
          const { fetch } = mockProvider({ steps: [parts], ...(model.includes('/') && { dialect: 'openrouter' }) })
          return (await fetch(`${url}/v1/chat/completions`, { method: 'POST', body })).text()
        }),
      )
      expect(atOnce).toContain('少🙂')
      expect(atOnce).toBe(paced)
    }
  },
)
