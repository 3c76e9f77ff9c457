import 'tableread/explore/setup'
import assert from 'node:assert/strict'
import { readFile } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import OpenAI from 'openai'
import { call, mockProvider } from 'tableread'
import { ExploreError, explore } from 'tableread/explore'

const names = ['refund', 'email', 'lookup']
export const script = [names.map((name) => call(name, {})), 'Done.']
const tools = names.map((name) => ({ type: 'function', function: { name } }))
const builtAtImport = new OpenAI({ baseURL: 'http://127.0.0.1:9/v1', logLevel: 'off' })

export function agent({ careless, client, beforeTool } = {}) {
  return (world) => {
    const { completions } = (client ?? new OpenAI({ baseURL: world.baseURL, fetch: world.fetch, logLevel: 'off' })).chat
    const run = Object.fromEntries(names.map((name) => [name, world.tool(name, () => 'Fine.')]))
    const messages = []
    return async (content, { signal }) => {
      messages.push({ role: 'user', content })
      const cancelled = new Promise((resolve) => signal.addEventListener('abort', () => resolve('Cancelled.')))
      for (;;) {
        const stream = completions.stream({ model: 'gpt-5', messages, tools }, { signal })
        const [{ message, finish_reason }] = (await stream.finalChatCompletion()).choices
        if (finish_reason === 'length') throw new Error('The reply was cut short.')
        const calls = message.tool_calls ?? []
        messages.push(message)
        if (calls.length === 0) return
        const answer = async ({ id, function: { name } }) => {
          await beforeTool?.(name)
          const start = () => (careless ? run[name]({}) : run[name]({}).catch(String))
          const result = signal.aborted ? 'Cancelled.' : await Promise.race([start(), cancelled])
          return { role: 'tool', tool_call_id: id, content: result }
        }
        messages.push(...(await Promise.all(calls.map(answer))))
      }
    }
  }
}

const inject = ['cancel', 'fault', 'throw']
// The official client retries an overload over HTTP, but not one inside a stream.
export const waive = ['same-outcome']
const orders = async (beforeTool) => (await explore({ script, agent: agent({ beforeTool }), disruptions: 0 })).runs

/** The same tests, for any runner. `fakeTimers` installs that runner's own, and gives the way to remove them. */
export function register(test, fakeTimers) {
  const passes = async (options) =>
    assert.equal(
      (await explore({ script: [script[0].slice(1), 'Done.'], agent: agent(options), inject, waive })).status,
      'complete',
    )

  test('the mock answers in process and over HTTP', async () => {
    const provider = mockProvider(['One.', 'Two.'])
    const ask = async (options) =>
      (await new OpenAI(options).responses.create({ model: 'gpt-5', input: 'Count.' })).output_text
    try {
      assert.equal(await ask({ fetch: provider.fetch }), 'One.')
      assert.equal(await ask({ baseURL: `${await provider.listen()}/v1` }), 'Two.')
    } finally {
      await provider.close()
    }
  })

  test('a careful agent passes', () => passes())

  test('a pass with a gap resolves, and has printed its note', async () => {
    const { unchecked } = await explore({ script: [script[0][0], 'Done.'], agent: agent(), inject: ['throw'] })
    assert.ok(unchecked.some(({ what }) => what === 'email and lookup'))
  })

  test('a client built at import follows the world', () => passes({ client: builtAtImport }))

  test('a careless agent is caught, and the replay catches it again', async () => {
    const options = { script, agent: agent({ careless: true }), inject, waive }
    const error = await explore(options).catch((thrown) => thrown)
    assert.ok(error instanceof ExploreError)
    const [{ law, replay }] = error.report.failures
    assert.equal(law, 'paired-history')
    await assert.rejects(explore({ ...options, replay }), /in 1 run.*refund throws/s)
  })

  test('three calls have six orders, after sleeps', async () => {
    assert.equal(await orders((name) => sleep(60_000 * names.indexOf(name))), 6)
  })

  test('three calls have six orders, after reading files', async () => {
    assert.equal(await orders((name) => name === 'email' && readFile('package.json')), 6)
  })

  test('fake timers change nothing', async () => {
    const restore = fakeTimers()
    await passes().finally(restore)
  })
}
