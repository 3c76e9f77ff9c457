import { Ollama } from 'ollama'
import OpenAI from 'openai'
import { call, cut, fail, gate, mockProvider, raw, refuse, say, stop, think, usage } from 'tableread'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { listening, proxyTo, reloaded } from '../record/helpers.ts'

const model = 'qwen3:4b'
const go = { role: 'user', content: 'Go.' }
const tools = [{ type: 'function', function: { name: 'read', parameters: { type: 'object' } } }]

async function play(script, front = 'fetch') {
  const provider = mockProvider(script)
  onTestFinished(provider.close)
  const way = front === 'http' ? { host: await provider.listen() } : { fetch: provider.fetch }
  return { provider, client: new Ollama(way) }
}

/** The last chunk, with the whole message. */
async function ask(client, stream, messages = [go], onChunk = (_) => {}) {
  const reply = await client.chat({ model, messages, tools, stream })
  const message = { role: 'assistant', content: '', thinking: '', tool_calls: [] }
  let last = reply
  for await (last of stream ? reply : [reply]) {
    for (const key of ['content', 'thinking']) message[key] += last.message[key] ?? ''
    message.tool_calls.push(...(last.message.tool_calls ?? []))
    onChunk(last)
  }
  return { ...last, message }
}

const post = (provider, body) =>
  provider.fetch('http://mock.invalid/api/chat', { method: 'POST', body: JSON.stringify(body) })

const failures = [
  ['rate_limit', 429],
  ['quota', 429],
  ['overloaded', 503],
  ['server', 500],
  ['auth', 401],
  ['invalid_request', 400],
  ['context_overflow', 400],
] as const

describe.each([
  ['fetch', false],
  ['fetch', true],
  ['http', false],
  ['http', true],
])("Ollama's client over %s, with stream %s", (front, stream) => {
  test('makes a tool round trip', async () => {
    const calls = [call('read', { path: 'Łódź\u2028data: 🌧' }, { id: 'a' }), call('read', {}, { id: 'b' })]
    const counts = usage({ inputTokens: 7, outputTokens: 3 })
    const { provider, client } = await play([[think('Two files.'), say('Reading.'), ...calls, counts], 'Done.'], front)
    const first = await ask(client, stream)
    expect(first).toMatchObject({ model, done: true, done_reason: 'stop', prompt_eval_count: 7, eval_count: 3 })
    expect(first.message).toEqual({
      role: 'assistant',
      content: 'Reading.',
      thinking: 'Two files.',
      tool_calls: [
        { id: 'a', function: { index: 0, name: 'read', arguments: { path: 'Łódź\u2028data: 🌧' } } },
        { id: 'b', function: { index: 1, name: 'read', arguments: {} } },
      ],
    })
    const results = ['one', 'two'].map((content) => ({ role: 'tool', tool_name: 'read', content }))
    expect((await ask(client, stream, [go, first.message, ...results])).message.content).toBe('Done.')
    expect([provider.resultOf('a').text, provider.resultOf('b').text]).toEqual(['one', 'two'])
    provider.verify()
  })

  test('reads a limit as a stop reason, and a refusal as text', async () => {
    const { client } = await play([['Ha', stop('length')], refuse('No.')], front)
    expect(await ask(client, stream)).toMatchObject({ done_reason: 'length', message: { content: 'Ha' } })
    expect(await ask(client, stream)).toMatchObject({ done_reason: 'stop', message: { content: 'No.' } })
  })

  test.each(failures)('meets %s as a %i', async (kind, status) => {
    const { client } = await play([fail(kind)], front)
    await expect(ask(client, stream)).rejects.toMatchObject({ name: 'ResponseError', status_code: status })
  })

  test.each([
    [fail('overloaded'), /server busy/],
    [fail('malformed'), /Did not receive done|JSON/],
    [cut('close'), /Did not receive done|JSON/],
    [cut('drop'), /terminated/],
  ])('throws on %j after some text', async (fault, words) => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {})
    onTestFinished(() => warn.mockRestore())
    const { client } = await play([['Half', fault]], front)
    let seen = ''
    await expect(ask(client, stream, [go], ({ message }) => (seen += message.content))).rejects.toThrow(words)
    expect(seen).toBe(stream ? 'Half' : '')
  })
})

test('a gate holds a stream, and the client can leave it', async () => {
  const { provider, client } = await play([['Half', gate('rest'), ' more']], 'http')
  await expect(ask(client, true, [go], () => client.abort())).rejects.toThrow(/abort/i)
  await vi.waitFor(() => expect(provider.requests[0].outcome).toBe('aborted'))
})

test('a request that does not say otherwise gets a stream of lines', async () => {
  const response = await post(mockProvider([say(['a', 'b'])]), { model, messages: [go] })
  expect(response.headers.get('content-type')).toBe('application/x-ndjson')
  const lines = (await response.text()).split(/(?<=\n)/).map((line) => JSON.parse(line))
  expect(lines.map(({ message, done }) => [message.content, done])).toEqual([
    ['a', false],
    ['b', false],
    ['', true],
  ])
})

test('shapes of server-sent events leave its lines alone', async () => {
  const bodyOf = async (step) => (await post(mockProvider([step]), { model, messages: [go] })).text()
  expect(await bodyOf(['Hi.', { shape: ['other-framing', 'done-marker', 'keep-alives'] }])).toBe(await bodyOf('Hi.'))
})

test('raw events are lines', async () => {
  const response = await post(mockProvider([raw('ollama', [{ done: false }, 'x\n'])]), { model, messages: [go] })
  expect(await response.text()).toBe('{"done":false}\nx\n')
})

test.each([[call('read', 'no JSON')], [['No', stop('content_filter')]]])('it cannot carry %j', async (step) => {
  const { client } = await play([step])
  await expect(ask(client, true)).rejects.toThrow('Ollama cannot carry step 1')
})

test('a request is read in neutral terms', async () => {
  const { provider, client } = await play(['{}'])
  const messages = [
    { role: 'system', content: 'Be brief.' },
    { ...go, images: ['aGk='] },
  ]
  await client.chat({ model, messages, tools, format: { type: 'object' }, options: { num_predict: 9, temperature: 0 } })
  expect(provider.requests[0]).toMatchObject({
    protocol: 'ollama',
    instructions: 'Be brief.',
    items: [{ role: 'user', content: [{ text: 'Go.' }, { type: 'image', data: 'aGk=' }] }],
    tools: [{ name: 'read' }],
    outputSchema: { type: 'object' },
    settings: { maxOutputTokens: 9, temperature: 0 },
  })
})

describe('calls that come back with no id', () => {
  const bare = (name, args = {}) => ({ function: { name, arguments: args } })
  const turn = (...calls) => ({ role: 'assistant', tool_calls: calls })
  const result = (content, tool_name?) => ({ role: 'tool', content, tool_name })

  test('results go by name, and with no name by order', async () => {
    for (const results of [
      [result('B', 'write'), result('A', 'read')],
      [result('A'), result('B')],
    ]) {
      const { provider, client } = await play([[call('read', {}, { id: 'a' }), call('write', {}, { id: 'b' })], 'Ok.'])
      await ask(client, false)
      await ask(client, false, [go, turn(bare('read'), bare('write')), ...results])
      expect([provider.resultOf('a').text, provider.resultOf('b').text]).toEqual(['A', 'B'])
    }
  })

  test('equal calls are told apart, also after a retry', async () => {
    const poll = (id) => call('read', {}, { id })
    const { provider, client } = await play([poll('a'), [poll('lost'), cut('close')], poll('b'), 'Ok.'])
    const once = [go, turn(bare('read')), result('busy', 'read')]
    await ask(client, true)
    await expect(ask(client, true, once)).rejects.toThrow()
    await ask(client, true, once)
    await ask(client, true, [...once, turn(bare('read')), result('ready', 'read')])
    const ids = provider.requests.map(({ items }) => items.flatMap((item) => item.callId ?? []))
    expect(ids).toEqual([[], ['a'], ['a'], ['a', 'b']])
  })
})

describe('rules', () => {
  const calling = (args) => ({ role: 'assistant', tool_calls: [{ function: { name: 'read', arguments: args } }] })
  const declaring = (parameters) => ({ tools: [{ function: { name: 'read', parameters } }] })

  test.each([
    [
      'request-shape',
      400,
      'unmarshal array into Go struct field ChatRequest.messages.content',
      { messages: [{ content: [] }] },
    ],
    ['request-shape', 400, 'unmarshal object', { messages: [{ role: 'tool', content: { rows: 1 } }] }],
    ['request-shape', 400, 'tool_calls.function.arguments', { messages: [calling('{}')] }],
    ['field-type', 400, 'model is required', { model: undefined }],
    ['field-type', 400, 'parameters.required', declaring({ required: true })],
    ['field-type', 400, 'unmarshal bool', declaring({ properties: { any: true } })],
    ['field-type', 500, 'option "temperature" must be of type', { options: { temperature: '0.2' } }],
    ['field-type', 500, 'option "stop" must be of type array', { options: { stop: 'END' } }],
    ['field-value', 500, 'invalid format: "yaml"', { format: 'yaml' }],
    ['parameters', 400, 'top_logprobs must be between 0 and 20', { top_logprobs: 21 }],
    ['media', 400, 'base64 data at input byte 4', { messages: [{ ...go, images: ['data:image/png;base64,aGk='] }] }],
  ])('%s: %i, %s', async (rule, status, words, fields) => {
    const provider = mockProvider(['Fine.'])
    const response = await post(provider, { model, messages: [go], ...fields })
    expect([response.status, response.headers.get('x-tableread-rule')]).toEqual([status, rule])
    expect((await response.json()).error).toContain(words)
    expect(() => provider.verify()).toThrow(rule)
  })

  test.each([
    { messages: [go, calling({}), go] },
    { messages: [{ role: 'tool', content: 'No call.' }] },
    { messages: [{ role: 'Narrator', content: null }] },
    { max_tokens: 5, tool_choice: 'auto', options: { unheard_of: 'x', num_ctx: 1.5 } },
    { format: '', think: 'high', keep_alive: -1, tools: null },
  ])('as Ollama does, it takes %j', async (fields) => {
    expect((await post(mockProvider(['Fine.']), { model, messages: [go], ...fields })).status).toBe(200)
  })
})

describe('routes that use no step', () => {
  test('both kinds of embeddings', async () => {
    const { provider, client } = await play([])
    const { embeddings } = await client.embed({ model: 'nomic-embed-text', input: ['rain', 'sun'] })
    expect(embeddings.map(({ length }) => length)).toEqual([768, 768])
    expect((await client.embeddings({ model: 'nomic-embed-text', prompt: 'rain' })).embedding).toEqual(embeddings[0])
    expect((await client.embed({ model, input: 'rain', dimensions: 8 })).embeddings[0]).toHaveLength(8)
    await expect(client.embed({ model, input: [1] })).rejects.toMatchObject({ status_code: 400 })
    expect(provider.embeddings.map(({ inputs }) => inputs)).toEqual([['rain', 'sun'], ['rain'], ['rain']])
  })

  test("OpenAI's client keeps its embeddings under a base URL that ends in /api", async () => {
    const client = new OpenAI({ apiKey: 'none', baseURL: 'http://mock.invalid/api', fetch: mockProvider([]).fetch })
    expect((await client.embeddings.create({ model, input: 'rain' })).data).toHaveLength(1)
  })

  test('what a client asks before it chats', async () => {
    const { provider, client } = await play([])
    expect((await client.list()).models).toHaveLength(1)
    expect((await client.show({ model })).capabilities).toContain('tools')
    expect([await client.ps(), await client.version()]).toEqual([{ models: [] }, { version: '0.0.0' }])
    provider.verify()
    await expect(client.generate({ model, prompt: 'Hi' })).rejects.toThrow('no route for POST /api/generate')
  })
})

describe.each([false, true])('a recording, with stream %s', (stream) => {
  const counts = usage({ inputTokens: 7, outputTokens: 3 })

  test.each([
    [[think('Hm.'), say('Reading.'), call('read', { path: 'ä' }, { id: 'a' }), counts]],
    [['Ha', stop('length'), counts]],
    [['Half', cut('close')]],
    [['Half', cut('drop')]],
    [['Half', fail('overloaded')]],
    ...failures.map(([kind]) => [fail(kind)]),
  ])('of %j replays as it came', async (step) => {
    const outcomeAt = (host) => ask(new Ollama({ host }), stream).catch((error) => [error.name, error.status_code])
    const real = await listening([step])
    const proxy = await proxyTo(real.url)
    const live = await outcomeAt(proxy.url)
    await proxy.close()
    const replay = await listening(await reloaded(proxy.recording()))
    expect(await outcomeAt(replay.url)).toEqual(live)
    const [again, first] = [replay, real].map(({ provider }) => provider.requests[0])
    expect(again.fault).toBe(first.fault)
    if (stream || !first.fault) expect(again.reply).toEqual(first.reply)
  })
})
