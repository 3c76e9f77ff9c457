import { isDeepStrictEqual } from 'node:util'
import { mockProvider } from 'tableread'
import { expect, test } from 'vitest'
import { startProxy } from '../../src/bench/record/proxy.ts'
import { reloaded, upstreamOf } from '../../test/bench/record/helpers.ts'
import { exchangesIn } from '../corpus/recorded.ts'
import { exceptions } from './exceptions.ts'
import { readBySdk } from './official.ts'

const files = ['openai-chat', 'openai-responses', 'anthropic', 'gemini', 'response-only']
/** A streamed request on each protocol, for the responses that were recorded without theirs. */
const plain = {
  chat: {
    path: '/v1/chat/completions',
    request: { model: 'm', stream: true, messages: [{ role: 'user', content: 'Go.' }] },
  },
  responses: { path: '/v1/responses', request: { model: 'm', stream: true, input: 'Go.' } },
  anthropic: {
    path: '/v1/messages',
    request: { model: 'm', stream: true, max_tokens: 9, messages: [{ role: 'user', content: 'Go.' }] },
  },
  gemini: {
    path: '/v1beta/models/m:streamGenerateContent?alt=sse',
    request: { contents: [{ role: 'user', parts: [{ text: 'Go.' }] }] },
  },
}

const exchanges = files
  .flatMap(exchangesIn)
  .filter(({ status }) => status === 200)
  .map((exchange) => ({ ...exchange, protocol: exchange.protocol.replace('openai-', '') }))
  .map((exchange) => (exchange.request ? exchange : { ...exchange, ...plain[exchange.protocol] }))

async function replayed(exchange, script) {
  const provider = mockProvider(script)
  return readBySdk(exchange, 'http://mock.invalid', provider.fetch).finally(provider.close)
}

/** Arguments that are not JSON are left out, because Anthropic's SDK makes an object even of those. */
function contentOf(read, original) {
  const [[{ text, calls }], [first]] = [[read].flat(), [original].flat()]
  return { text, calls: calls.map((call, at) => (typeof first.calls[at]?.[1] === 'string' ? call[0] : call)) }
}

test('each recorded 200 gives the official SDK the same text, calls and stop reason in a replay', async () => {
  let current = exchanges[0]
  const upstream = await upstreamOf((response) => response.writeHead(200, current.headers).end(current.body))
  const [differing, unsaid, errors] = [[], [], []]
  const streams = { all: 0, shaped: 0, raw: 0 }
  const elsewhere = { same: 0, refused: 0 }
  for (const [index, exchange] of exchanges.entries()) {
    const { id, protocol } = exchange
    current = exchange
    const original = await readBySdk(exchange, upstream.url)
    const proxy = await startProxy({ upstream: upstream.url })
    expect(await readBySdk(exchange, proxy.url).finally(proxy.close), id).toEqual(original)
    const script = await reloaded(proxy.recording())
    expect(script, id).toEqual(proxy.recording().script)
    const parts = [script.steps[0] ?? []].flat()
    if (exchange.stream) {
      streams.all++
      if (parts.some((part) => part.raw)) streams.raw++
      else if (parts.some((part) => part.shape)) streams.shaped++
    }
    if (!isDeepStrictEqual(await replayed(exchange, script), original)) {
      differing.push(id)
      if (proxy.recording().places[0].notes.length === 0) unsaid.push(id)
    } else if (original.error) errors.push(id)
    else {
      const other = Object.keys(plain).filter((name) => name !== protocol)[index % 3]
      const read = await replayed({ protocol: other, stream: true, ...plain[other] }, script)
      if (read.error) expect(read.error, id).toContain('cannot carry step 1')
      else expect(contentOf(read, original), `${id} on ${other}`).toEqual(contentOf(original, original))
      elsewhere[read.error ? 'refused' : 'same']++
    }
  }
  expect(differing.sort()).toEqual(Object.values(exceptions).flat().sort())
  // Every other exception is told in a comment above its step.
  expect(unsaid.sort()).toEqual(exceptions['Vertex sent STOP as the number 1, and the mock sends the name'].toSorted())
  // The figures of docs/figures.md. An error inside a 200 stream is the same if the SDK throws the same words.
  expect({ all: exchanges.length, differing: differing.length, errors: errors.length, elsewhere, streams }).toEqual({
    all: 868,
    differing: 15,
    errors: 9,
    elsewhere: { same: 781, refused: 63 },
    streams: { all: 278, shaped: 95, raw: 58 },
  })
})
