import { mockProvider } from 'tableread'
import { describe, expect, test } from 'vitest'
import { readResponse } from '../../src/bench/record/read/response.ts'
import { definitions } from '../../src/bench/wire/protocols.ts'
import { exchangesIn, replay } from './recorded.ts'

const all = [...exchangesIn('more/bedrock'), ...exchangesIn('more/refusals')]
const exchanges = [
  ...new Map(all.filter(({ protocol }) => /^bedrock-/.test(protocol)).map((each) => [each.id, each])).values(),
]
const accepted = exchanges.filter(({ status }) => status === 200)

function* placesIn(value, path = []) {
  for (const [key, inner] of Object.entries(value)) {
    yield [...path, key]
    if (typeof inner === 'object' && inner !== null && !/^(json|input)$/.test(key))
      yield* placesIn(inner, [...path, key])
  }
}

test('a wrong value in any field of a recorded Converse request is answered or refused, and never a bug', async () => {
  const tried = new Set()
  const bugs = []
  for (const exchange of accepted.filter(({ protocol }) => protocol === 'bedrock-converse')) {
    for (const path of placesIn(exchange.request)) {
      const place = `${/claude/.test(exchange.path)} ${path.join('.').replace(/\d+/g, 'N')}`
      if (tried.has(place)) continue
      tried.add(place)
      for (const wrong of [undefined, null, 1.5, 'x', [], [null], {}]) {
        const request = structuredClone(exchange.request)
        path.slice(0, -1).reduce((outer, key) => outer[key], request)[path.at(-1)] = wrong
        const { seen } = await replay({ ...exchange, request })
        if (seen.outcome === 'unscripted') bugs.push([place, wrong, seen.problem.message])
      }
    }
  }
  expect([tried.size > 100, bugs]).toEqual([true, []])
})

describe('recorded refusals', () => {
  /** These turn on the models that AWS offers on the day, in the region. */
  const ofTheCatalogue = /model identifier is invalid|on-demand throughput/
  const refusals = exchanges.filter(({ status, body }) => status === 400 && !ofTheCatalogue.test(body))

  test('there are some', () => expect(refusals).toHaveLength(4))

  test.each(refusals)('$id', async (exchange) => {
    const script = exchange.id.includes('context_length') ? { steps: [], contextWindow: 1 } : ['Fine.']
    const { status, text, headers } = await replay(exchange, script)
    expect([status, JSON.parse(text)]).toEqual([400, JSON.parse(exchange.body)])
    expect(headers.get('x-amzn-errortype')).toMatch(exchange.headers['x-amzn-errortype'] ?? /^ValidationException:/)
  })
})

describe('recorded replies', () => {
  const protocolOf = ({ protocol }) => (protocol === 'bedrock-invoke' ? 'bedrock-anthropic' : 'bedrock')
  const textOf = (exchange, bytes) =>
    definitions[protocolOf(exchange)].recording.streamText(bytes, exchange.headers['content-type']) ?? bytes.toString()
  const realText = (exchange) => textOf(exchange, Buffer.from(exchange.body, exchange.encoding ?? 'utf8'))
  const read = (exchange, body) => readResponse(protocolOf(exchange), { status: 200, headers: {}, body, end: 'close' })

  test('the recorder reads each to its end, with content and counts', () => {
    const unread = accepted.filter((exchange) => {
      const { ending, blocks, usage } = read(exchange, realText(exchange))
      return ending.type !== 'stop' || blocks.length === 0 || usage.outputTokens === undefined
    })
    expect(unread.map(({ id }) => id)).toEqual([])
  })

  const fieldsIn = (value, path = '') =>
    typeof value !== 'object' || value === null || /\.input$/.test(path)
      ? [path]
      : Object.entries(value).flatMap(([key, inner]) => fieldsIn(inner, Array.isArray(value) ? path : `${path}.${key}`))
  const eventsIn = (text) =>
    text.split('\n\n').flatMap((frame) => (frame ? JSON.parse(frame.replace(/^data: /, '')) : []))

  test.each(['converse', 'converse-stream'])('the mock sends no field on %s that Bedrock does not', async (action) => {
    const real = accepted.filter(({ path }) => path.endsWith(`/${action}`))
    const known = new Set(real.flatMap((exchange) => fieldsIn(eventsIn(realText(exchange)))))
    const step = [{ think: 'Hm.' }, 'Reading.', { call: { name: 'read', args: { path: 'a' } } }]
    const response = await mockProvider([step]).fetch(`http://mock.invalid/model/anthropic.claude/${action}`, {
      method: 'POST',
      body: JSON.stringify({ messages: [{ role: 'user', content: [{ text: 'Go.' }] }] }),
    })
    const sent = fieldsIn(eventsIn(textOf(real[0], Buffer.from(await response.arrayBuffer()))))
    expect(sent.length).toBeGreaterThan(10)
    expect(sent.filter((name) => !known.has(name))).toEqual([])
  })
})
