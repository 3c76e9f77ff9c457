import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock'
import { embed } from 'ai'
import { call, cut, fail, gate, mockProvider, refuse, say, stop, think, usage } from 'tableread'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { startProxy } from '../../src/bench/record/proxy.ts'
import { clients, credentials, model, region } from './bedrock-clients.ts'

const awkward = 'Line one\r\n\r\ndata: [DONE]\n\n"quoted" \\ \u2028 日本語 👩‍👩‍👧'

const errorOf = (promise) =>
  promise.then(
    (reply) => expect.unreachable(`It read ${JSON.stringify(reply)}`),
    (error) => error,
  )
const wordsOf = (error) => `${error.name} ${error.code} ${error.message} ${error.cause ? wordsOf(error.cause) : ''}`
const outcomeOf = (provider, outcome) =>
  vi.waitFor(() => expect(provider.requests[0].outcome).toBe(outcome), { interval: 2, timeout: 20_000 })

const roundTrip = [
  [think('Two files.'), say(awkward), call('read', { path: awkward }, { id: 'a' }), call('read', {}, { id: 'b' })],
  'Done.',
]

async function makeRoundTrip(ask) {
  const reply = await ask()
  expect(reply).toMatchObject({ text: awkward, reasoning: 'Two files.', stop: 'tool_use' })
  expect(reply.calls).toEqual([
    { id: 'a', name: 'read', args: { path: awkward } },
    { id: 'b', name: 'read', args: {} },
  ])
  expect(await ask(reply.calls.map((each) => [each, `text of ${each.id}`]))).toMatchObject({
    text: 'Done.',
    stop: 'end_turn',
  })
}

describe.each(clients)('$sdk, streamed: $streams', ({ sdk, protocol, streams, connect }) => {
  async function play(script, options = {}) {
    const provider = mockProvider(script)
    onTestFinished(provider.close)
    return { provider, ask: connect(await provider.listen(), options) }
  }

  test('makes a round trip with signed reasoning and parallel calls', async () => {
    const { provider, ask } = await play(roundTrip)
    await makeRoundTrip(ask)
    expect(provider.requests[0]).toMatchObject({ protocol, model, stream: streams, tools: [{ name: 'read' }] })
    expect(provider.resultOf('b')).toMatchObject({ text: 'text of b', isError: false, request: 2 })
    expect(JSON.stringify(provider.requests)).not.toContain(credentials.accessKeyId)
    provider.verify()
  })

  test('reads a reply whose bytes are split inside frames and characters', async () => {
    const [first, last] = roundTrip
    await makeRoundTrip((await play([[...first, { shape: 'split-bytes' }], last])).ask)
  })

  test('reads usage and each stop reason', async () => {
    const counts = usage({ inputTokens: 100, outputTokens: 50, cachedInputTokens: 30 })
    const filtered = sdk === 'anthropic' ? 'refusal' : 'content_filtered'
    for (const [step, read] of [
      [['Hi.', counts], { usage: [100, 50, 30] }],
      [['Cut sho', stop('length')], { stop: 'max_tokens' }],
      [['Cut sho', stop('content_filter')], { stop: filtered }],
      [[refuse('No.')], { text: 'No.', stop: filtered }],
    ]) {
      expect(await (await play([step])).ask()).toMatchObject(read)
    }
  })

  test.each([
    ['rate_limit', 429, 'ThrottlingException'],
    ['quota', 400, 'ServiceQuotaExceededException'],
    ['overloaded', 503, 'ServiceUnavailableException'],
    ['server', 500, 'InternalServerException'],
    ['auth', 403, 'UnrecognizedClientException'],
    ['context_overflow', 400, 'ValidationException'],
  ])('meets %s as a %i', async (kind, status, name) => {
    const error = await errorOf((await play([fail(kind, { message: 'Not now.' })])).ask())
    expect(error.$metadata?.httpStatusCode ?? error.statusCode ?? error.status).toBe(status)
    expect(error.message).toContain('Not now.')
    if (sdk === 'aws') expect(error.name).toBe(name)
  })

  test('retries a reset connection', async () => {
    // The AI SDK would wait for two seconds.
    const { provider, ask } = await play([fail('network'), 'Done.'], { retries: sdk === 'ai' ? 0 : 1 })
    if (sdk === 'ai') expect(await errorOf(ask())).toMatchObject({ isRetryable: true })
    expect((await ask()).text).toBe('Done.')
    provider.verify()
  })

  test.each([fail('malformed'), cut('drop')])('throws at %o', async (part) => {
    const { ask } = await play([['So far', part]])
    expect(wordsOf(await errorOf(ask()))).toMatch(/JSON|ECONNRESET|terminated|ERR_HTTP2_STREAM_ERROR/)
  })

  test('is seen to give up a request that is held', async () => {
    const patience = new AbortController()
    const { provider, ask } = await play([[gate('held'), 'Late.']], { signal: patience.signal })
    const asking = ask().catch(() => {})
    await provider.gate('held').reached
    patience.abort()
    await Promise.all([asking, outcomeOf(provider, 'aborted')])
  })

  test('is recorded with an API key in place of its signature, and replayed', async () => {
    const failed = streams ? ['So far', fail('rate_limit', { message: 'Busy.' })] : fail('quota', { message: 'Spent.' })
    await using upstream = mockProvider([failed, ...roundTrip])
    const proxy = await startProxy({ upstream: await upstream.listen(), key: 'a-bedrock-api-key-for-tests' })
    onTestFinished(proxy.close)
    const play = async (url) => {
      expect(wordsOf(await errorOf(connect(url)()))).toMatch(/Busy|Spent/)
      await makeRoundTrip(connect(url))
    }
    await play(proxy.url)
    await proxy.close()
    expect(proxy.requests.map(({ fault }) => fault)).toEqual([streams ? 'rate_limit' : 'quota', undefined, undefined])
    expect(Object.keys(upstream.requests[0].raw.headers)).not.toContain('x-amz-date')
    await using again = mockProvider(proxy.recording().script)
    await play(await again.listen())
    again.verify()
  })

  if (!streams) return

  test('meets an exception inside the stream, after its content', async () => {
    const pieces = []
    const script = [['So far', fail('overloaded', { message: 'Too busy.' })]]
    const { ask } = await play(script, { onText: (piece) => pieces.push(piece) })
    expect(wordsOf(await errorOf(ask()))).toContain('Too busy.')
    expect(pieces.join('')).toBe('So far')
  })

  test('gets no stop reason from a stream that closes early', async () => {
    const { ask } = await play([['So far', cut('close')]])
    const end = await ask().then(
      ({ stop }) => stop ?? 'silence',
      () => 'an error',
    )
    expect(sdk === 'aws' ? ['silence'] : ['silence', 'an error']).toContain(end)
  })

  test('is held at a gate in mid-stream', async () => {
    const heard = Promise.withResolvers()
    const { provider, ask } = await play([['One', gate('between'), ' two']], { onText: heard.resolve })
    const asking = ask()
    expect(await heard.promise).toBe('One')
    provider.gate('between').release()
    expect((await asking).text).toBe('One two')
  })
})

test("the AI SDK gets Titan's embeddings, which use no step", async () => {
  await using provider = mockProvider([])
  const bedrock = createAmazonBedrock({ baseURL: await provider.listen(), region, ...credentials })
  const { embedding } = await embed({ model: bedrock.embedding('amazon.titan-embed-text-v2:0'), value: 'red fox' })
  expect([embedding.length, provider.embeddings[0].inputs, provider.requests]).toEqual([1024, ['red fox'], []])
})
