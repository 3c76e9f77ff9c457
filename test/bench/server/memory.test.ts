import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { mockProvider } from 'tableread'
import { expect, test } from 'vitest'
import { SharedValues } from '../../../src/bench/script/shared-values.ts'

setFlagsFromString('--expose-gc')
const collect = runInNewContext('gc')

function heapBytes() {
  collect()
  return process.memoryUsage().heapUsed
}

const script = [{ say: 'Go on.', repeat: 'forever' }]
const turnsOf = (count, mark = '') =>
  Array.from({ length: 2 * count - 1 }, (_, at) => ({
    role: at % 2 ? 'assistant' : 'user',
    content: `${mark}${at}`.padEnd(5000, '.'),
  }))

async function post(provider, path, body, headers = {}) {
  const response = await provider.fetch(`http://mock.invalid/v1${path}`, {
    method: 'POST',
    headers,
    body: JSON.stringify(body),
  })
  expect(response.status).toBe(200)
  await response.text()
}

const marked = (message) => ({
  ...message,
  content: [{ type: 'text', text: message.content, cache_control: { type: 'ephemeral' } }],
})
const habits = {
  'Chat, with the time in its instructions': (turn) => [
    '/chat/completions',
    { messages: [{ role: 'system', content: `It is ${turn}.` }, ...turnsOf(turn)] },
  ],
  'Responses, which stores each input': (turn) => ['/responses', { input: turnsOf(turn) }],
  'Messages, with a cache mark that moves': (turn) => [
    '/messages',
    { max_tokens: 99, messages: turnsOf(turn).with(-1, marked(turnsOf(turn).at(-1))) },
  ],
  'two conversations in turn': (turn) => ['/chat/completions', { messages: turnsOf(turn, `${turn % 2} `) }],
}

// Whole copies would take 18 MB.
test.each(Object.entries(habits))(
  '60 turns of 10 KB take under 6 MB, and each reads as it was sent: %s',
  async (_, requestAt) => {
    const provider = mockProvider(script)
    const bodyAt = (turn) => ({ model: 'm', ...requestAt(turn)[1] })
    await post(provider, requestAt(1)[0], bodyAt(1))
    const before = heapBytes()
    for (let turn = 2; turn <= 60; turn++) await post(provider, requestAt(turn)[0], bodyAt(turn))
    expect(heapBytes() - before).toBeLessThan(6e6)
    for (const turn of [1, 2, 17, 33, 60]) {
      const { raw, items } = provider.requests[turn - 1]
      expect(JSON.stringify(raw.body)).toBe(JSON.stringify(bodyAt(turn)))
      expect(items.map((item) => item.content ?? item.text)).toEqual(
        (bodyAt(turn).input ?? bodyAt(turn).messages).flatMap(({ role, content }) =>
          role === 'system' ? [] : (content[0].text ?? content),
        ),
      )
    }
  },
)

test('a test that changes one request leaves the others as they were', async () => {
  const provider = mockProvider(script)
  for (const turn of [3, 4]) await post(provider, '/chat/completions', { model: 'm', messages: turnsOf(turn) })
  const [first, second] = provider.requests
  second.raw.body.messages[0].content = 'Changed.'
  second.items.reverse()
  expect(first.raw.body.messages).toEqual(turnsOf(3))
  expect(first.items[0].content).toBe(turnsOf(1)[0].content)
})

test('lists come back whole at every depth of their tree, whatever they share', () => {
  const values = new SharedValues()
  const lists = [0, 1, 32, 33, 1024, 1025, 1100].flatMap((length) => {
    const numbered = Array.from({ length }, (_, at) => [at % 50, { at }])
    return [
      numbered,
      numbered.slice(1),
      numbered.map(([a]) => a),
      numbered.map((_, at) => (at % 2 ? { a: 1, b: 2 } : { b: 2, a: 1 })),
    ]
  })
  const kept = lists.map((list) => values.list(structuredClone(list), 'list'))
  expect(JSON.stringify(kept.map((read) => read()))).toBe(JSON.stringify(lists))
})
