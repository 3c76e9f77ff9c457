import { brotliCompressSync, deflateSync, gzipSync, zstdCompressSync } from 'node:zlib'
import * as fc from 'fast-check'
import { call, repeat, think } from 'tableread'
import { describe, expect, test } from 'vitest'
import { protocols, requestOf, serve, wires } from '../wire/requests.ts'

const path = wires.chat.path()
const good = JSON.stringify(requestOf('chat'))
const overLimit = Buffer.alloc(64 * 1024 * 1024 + 1, ' ')
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth)

describe.each(['fetch', 'http'])('over %s', (front) => {
  test.each([
    ['gzip', gzipSync],
    ['zstd', zstdCompressSync],
    ['br', brotliCompressSync],
    ['Deflate', deflateSync],
    ['identity', (text) => `\ufeff${text}`],
  ])('reads a %s body', async (encoding, encode) => {
    const { provider, send } = await serve(['Fine.'], front)
    await send(path, { method: 'POST', headers: { 'content-encoding': encoding }, body: encode(good) })
    expect(provider.requests).toMatchObject([{ outcome: 'answered', raw: { body: JSON.parse(good) } }])
  })

  test.each([
    ['empty', () => '', 400, 'not valid JSON'],
    ['cut short', () => good.slice(0, -2), 400, 'not valid JSON'],
    ['not an object', () => '[]', 400, 'must be a JSON object'],
    ['not UTF-8', () => Buffer.from([0x22, 0xff, 0x22]), 400, 'not valid UTF-8'],
    ['too deep', () => nested(100_000), 400, 'deeper than the limit of 200'],
    ['of too many values', () => `[${`${nested(100)},`.repeat(21_000)}0]`, 413, '2,000,000 values'],
    ['too large', () => overLimit, 413, 'limit of 64 MiB'],
    ['too large, of no stated length', () => ReadableStream.from([overLimit]), 413, 'limit of 64 MiB'],
    ['too large once inflated', () => gzipSync(overLimit, { level: 1 }), 413, 'limit of 64 MiB', 'gzip'],
    ['too large once inflated', () => zstdCompressSync(overLimit), 413, 'limit of 64 MiB', 'zstd'],
    ['not compressed as it claims', () => good, 400, 'not valid gzip', 'gzip'],
    ['in an unknown encoding', () => good, 415, 'Use gzip', 'lzma'],
  ])('refuses a body that is %s, and goes on', async (_, body, status, words, encoding = 'identity') => {
    const { provider, send, post } = await serve(['Fine.'], front)
    const headers = { 'content-encoding': encoding }
    const response = await send(path, { method: 'POST', headers, body: body(), duplex: 'half' })
    expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(words)])
    expect(await (await post('chat')).text()).toContain('Fine.')
    expect(provider.verify).toThrow(words)
  })

  test('keeps a 40 MB request whole', async () => {
    const { provider, post } = await serve(['Fine.'], front)
    const content = 'x'.repeat(40_000_000)
    await post('chat', requestOf('chat', [wires.chat.user(content)]))
    expect(provider.requests[0].items[1].content === content).toBe(true)
  })

  test('masks keys in headers, the query and the body', async () => {
    const { provider, send } = await serve(['Fine.'], front)
    const key = (name) => `SECRET-0123456789-${name}`
    const names = ['x-api-key', 'api-key', 'x-goog-api-key', 'cookie', 'set-cookie', 'x-amz-security-token']
    const headers = {
      ...Object.fromEntries(names.map((name, n) => [name, key(n)])),
      authorization: `Bearer ${key('a')}`,
    }
    const tools = [{ type: 'mcp', server_label: 'crm', authorization: key('m'), headers: { 'x-own': key('h') } }]
    const body = JSON.stringify(
      requestOf('responses', [wires.responses.user(`KEY=${key('a')} ${key('q')}`)], { tools }),
    )
    await send(`/v1/responses?key=${key('q')}&alt=sse`, { method: 'POST', headers: { ...headers, 'x-run': '7' }, body })
    await send('/v1/responses', { method: 'POST', headers, body: `{"oops": ${key('a')}` })
    expect(JSON.stringify(provider.requests)).not.toContain('SECRET')
    expect(provider.requests[0]).toMatchObject({
      outcome: 'answered',
      items: [{}, { content: 'KEY=[masked] [masked]' }],
      raw: { path: '/v1/responses?key=[masked]&alt=sse', headers: { authorization: '[masked]', 'x-run': '7' } },
    })
  })
})

/** Every place in a JSON value, as its parent and its key. */
const placesIn = (value) =>
  typeof value === 'object' && value !== null
    ? Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])])
    : []

const replayed = {
  chat: ({ choices }) => [choices[0].message],
  responses: ({ output }) => output,
  anthropic: ({ content }) => [{ role: 'assistant', content }],
  gemini: ({ candidates }) => [candidates[0].content],
}

describe.each(protocols)('%s', (protocol) => {
  const wire = wires[protocol]

  test('answers or refuses any mutation of a request, and never breaks', async () => {
    const { provider, send, post } = await serve([
      [think('Hm.'), 'So.', call('read', {}, { id: 'a' }), repeat('forever')],
    ])
    const history = [...replayed[protocol](await (await post(protocol)).json()), ...wire.results('a')]
    const schema = { type: 'object', properties: { a: { type: 'array', items: { type: 'string' } } }, required: ['a'] }
    const strict = protocol === 'gemini' ? schema : { ...schema, additionalProperties: false }
    const sound = JSON.stringify(
      requestOf(protocol, history, { tools: [wire.tool('read', strict, true)], stream: true }),
    )
    const words = placesIn(JSON.parse(sound)).flatMap(([parent, key]) => [key, parent[key]])
    const odd = [undefined, null, [], {}, [null], '', '__proto__', 'constructor', 'namespace', 'item_reference', -1]
    const edit = fc.tuple(fc.nat(), fc.oneof(fc.constantFrom(...odd), fc.constantFrom(...words), fc.jsonValue()))
    const property = fc.asyncProperty(fc.array(edit, { minLength: 1, maxLength: 3 }), async (edits) => {
      const body = JSON.parse(sound)
      const places = placesIn(body)
      for (const [at, value] of edits) {
        const [parent, key] = places[at % places.length]
        parent[key] = structuredClone(value)
      }
      const response = await send(wire.path({ stream: true }), { method: 'POST', body: JSON.stringify(body) })
      expect(await response.text()).not.toContain('bug in tableread')
      expect([200, 400, 404]).toContain(response.status)
    })
    await fc.assert(property, { seed: 1, numRuns: 600 })
    expect(new Set(provider.requests.map(({ outcome }) => outcome))).toEqual(new Set(['answered', 'rejected']))
  })

  // Nothing is timed: at this size a quadratic step would outlast the test's timeout.
  const ids = Array.from({ length: 50_000 }, (_, n) => `c${n}`)

  test.each([
    ['turns', () => ids.flatMap((id) => [...wire.calls(id), ...wire.results(id)])],
    ['parallel calls answered last first', () => [...wire.calls(...ids), ...wire.results(...ids.toReversed())]],
  ])('reads a history of 50,000 %s', async (_, history) => {
    const { provider, post } = await serve(['Fine.'])
    await post(protocol, requestOf(protocol, history()))
    const [{ outcome, items }] = provider.requests
    expect([outcome, items.length]).toEqual(['answered', 100_001])
    expect(items.every(({ type, callId, content }) => type !== 'result' || content === `of ${callId}`)).toBe(true)
  })
})

test('reads a long data URL that has no comma', async () => {
  const { post } = await serve(['Fine.'])
  const content = [{ type: 'image_url', image_url: { url: `data:${'a'.repeat(2_000_000)}` } }]
  expect((await post('chat', requestOf('chat', [wires.chat.user(content)]))).status).toBe(200)
})
