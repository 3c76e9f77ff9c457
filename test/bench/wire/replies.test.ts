import OpenAI from 'openai'
import { call, cut, fail, raw, refuse, stop, think } from 'tableread'
import { describe, expect, test } from 'vitest'
import { protocols, requestOf, serve, wires } from './requests.ts'

const streamed = { stream: true }
const twice = ['x', 'y'].map((name) => ({
  type: 'namespace',
  name,
  description: name,
  tools: [wires.responses.tool('read')],
}))

test.each([
  ['gemini', call('read', '{oops'), streamed, 'its calls arrive whole'],
  ['gemini', call('read', { a: 1 }, { partial: true }), streamed, 'its calls arrive whole'],
  ['gemini', refuse('No.'), {}, 'it has no refusals'],
  ['anthropic', call('read', '{oops'), {}, 'only a streamed reply'],
  ['chat', stop('refusal'), {}, 'needs a "refuse" part'],
  ['responses', stop('refusal'), {}, 'needs a "refuse" part'],
  ['chat', call('patch', 'x'), { ...streamed, tools: [{ type: 'custom', custom: { name: 'patch' } }] }, 'custom tool'],
  ['responses', call('read'), { tools: twice }, 'offered in x and y'],
  ['chat', raw('chat', []), {}, 'for a streamed chat request'],
  ['chat', raw('gemini', []), streamed, 'for a streamed gemini request'],
  ...['chat', 'anthropic', 'gemini'].map((name) => [name, call('read', {}, { namespace: 'x' }), {}, 'no namespaced']),
])('%s says that it cannot carry %j', async (protocol, part, more, why) => {
  const { provider, post } = await serve([part])
  const response = await post(protocol, requestOf(protocol, [], more))
  expect([response.status, response.headers.get('x-should-retry')]).toEqual([400, 'false'])
  expect((await response.json()).error.message).toMatch(new RegExp(`cannot carry step 1: .*${why}`))
  expect(provider.verify).toThrow(why)
})

test.each([
  ['chat', 'data: {"type":"odd"}\n\n'],
  ['responses', 'event: odd\ndata: {"type":"odd"}\n\n'],
  ['anthropic', 'event: odd\ndata: {"type":"odd"}\n\n'],
  ['gemini', 'data: {"type":"odd"}\r\n\r\n'],
])('%s sends raw events and nothing else', async (protocol, framed) => {
  const { post } = await serve([raw(protocol, [': keep-alive\n\n', { type: 'odd' }])])
  expect(await (await post(protocol, requestOf(protocol, [], streamed))).text()).toBe(`: keep-alive\n\n${framed}`)
})

test.each(protocols)('%s gives the same bytes for the same script and requests, on either front', async (protocol) => {
  const reply = [think('Hm.'), 'Reading.', call('read', { path: 'a' })]
  async function play(front) {
    const { post } = await serve([reply, reply, fail('server'), ['So', cut('close')]], front)
    const bodies = []
    for (const stream of [true, false, true, true]) {
      bodies.push(await (await post(protocol, requestOf(protocol, [], { stream }))).text())
    }
    return bodies
  }
  const first = await play('fetch')
  expect(new Set(first).size).toBe(4)
  expect([await play('fetch'), await play('http')]).toEqual([first, first])
})

test.each([
  ['chat', { 'retry-after': '3', 'retry-after-ms': '2500' }, 'try again in 2.5s'],
  ['anthropic', { 'retry-after': '3', 'x-should-retry': 'true' }, 'rate_limit_error'],
  ['gemini', {}, '"retryDelay":"2.5s"'],
])('%s says how long to wait', async (protocol, headers, words) => {
  const { post } = await serve([fail('rate_limit', { retryAfterMs: 2500 })])
  const response = await post(protocol)
  expect(Object.fromEntries(response.headers)).toMatchObject(headers)
  expect(await response.text()).toContain(words)
})

test.each(protocols)('%s takes a scripted status and message, and can fail first inside a stream', async (protocol) => {
  const { post } = await serve([
    fail('server', { status: 502, message: 'Bad gateway' }),
    fail('server', { inStream: true }),
  ])
  const response = await post(protocol)
  expect([response.status, (await response.json()).error.message]).toEqual([502, 'Bad gateway'])
  const stream = await post(protocol, requestOf(protocol, [], streamed))
  expect([stream.status, await stream.text()]).toEqual([200, expect.stringContaining('"error":{')])
})

describe('Gemini', () => {
  test('streams one JSON array without alt=sse', async () => {
    const { send } = await serve(['One two'])
    const path = '/v1/projects/p/locations/l/publishers/google/models/gemini-2.5-pro:streamGenerateContent'
    const chunks = await (await send(path, { method: 'POST', body: JSON.stringify(requestOf('gemini')) })).json()
    expect(chunks.map(({ candidates }) => candidates[0].content.parts[0].text)).toEqual(['One', ' two'])
  })

  test.each([
    ['drops the ids', () => undefined, [0, 1]],
    ['makes up its own and answers out of order', (n) => `own${n}`, [1, 0]],
  ])('finds results by scripted id when the client %s', async (_, idOf, order) => {
    const { provider, post } = await serve([[0, 1].map((n) => call('read', { n, a: 1 }, { id: `read${n}` })), 'Done.'])
    await post('gemini')
    const calls = [0, 1].map((n) => ({ functionCall: { id: idOf(n), name: 'read', args: { a: 1, n } } }))
    const results = order.map((n) => ({
      functionResponse: { id: idOf(n), name: 'read', response: { result: `${n}` } },
    }))
    await post(
      'gemini',
      requestOf('gemini', [
        { role: 'model', parts: calls },
        { role: 'user', parts: results },
      ]),
    )
    expect(['read0', 'read1'].map((id) => provider.resultOf(id).text)).toEqual(['0', '1'])
  })
})

describe('OpenAI', () => {
  const model = 'gpt-5'
  async function connect(script) {
    const { provider } = await serve(script)
    return { provider, client: new OpenAI({ apiKey: 'test', fetch: provider.fetch }) }
  }

  test.each([false, true])('calls custom and namespaced tools (streamed: %s)', async (stream) => {
    const step = [call('patch', '*** Begin\n', { id: 'p' }), call('find', { q: 1 }, { id: 'f' })]
    const { provider, client } = await connect([step, 'Done.'])
    const tools = [
      { type: 'custom', name: 'patch' },
      { type: 'namespace', name: 'crm', description: 'Customers.', tools: [{ type: 'function', name: 'find' }] },
    ]
    const body = { model, input: 'Go.', tools }
    const { output } = await (stream ? client.responses.stream(body).finalResponse() : client.responses.create(body))
    expect(output).toMatchObject([
      { type: 'custom_tool_call', name: 'patch', input: '*** Begin\n' },
      { type: 'function_call', name: 'find', namespace: 'crm', arguments: '{"q":1}' },
    ])
    const results = [
      { type: 'custom_tool_call_output', call_id: 'p', output: 'patched' },
      ...wires.responses.results('f'),
    ]
    await client.responses.create({ model, input: [...output, ...results] })
    expect([provider.resultOf('p').text, provider.resultOf('f').text]).toEqual(['patched', 'of f'])
  })

  test('calls a custom tool on Chat', async () => {
    const { client } = await connect([call('patch', '*** Begin')])
    const tools = [{ type: 'custom', custom: { name: 'patch' } }]
    const { choices } = await client.chat.completions.create({ ...requestOf('chat'), tools })
    expect(choices[0].message.tool_calls).toMatchObject([{ type: 'custom', custom: { input: '*** Begin' } }])
  })

  const results = wires.responses.results('a')

  test.each([
    ['previous_response_id', {}, ({ id }) => ({ previous_response_id: id, input: results })],
    ['a conversation', { conversation: 'conv_1' }, () => ({ conversation: 'conv_1', input: results })],
    [
      'item references',
      {},
      ({ output }) => requestOf('responses', [...output.map(({ id }) => ({ type: 'item_reference', id })), ...results]),
    ],
  ])('shows the whole history behind %s', async (_, opening, next) => {
    const { provider, client } = await connect([[think('Hm.'), call('read', {}, { id: 'a' })], 'Done.'])
    const first = await client.responses.create({ model, input: 'Go.', ...opening })
    expect((await client.responses.create({ model, ...next(first) })).output_text).toBe('Done.')
    expect(provider.requests[1].items.map(({ type }) => type)).toEqual(['input', 'reasoning', 'call', 'result'])
  })

  test.each([
    ['a call left open in it', {}, 'No tool output found for function call a.'],
    ['one that was not stored', { store: false }, 'not found'],
  ])('refuses to continue a response: %s', async (_, opening, message) => {
    const { client } = await connect([call('read', {}, { id: 'a' })])
    const { id } = await client.responses.create({ model, input: 'Go.', ...opening })
    await expect(client.responses.create({ model, input: 'And?', previous_response_id: id })).rejects.toThrow(message)
  })
})

const png = 'data:image/png;base64,AAAA'

test.each([
  ['chat', { role: 'user', content: [{ type: 'image_url', image_url: { url: png } }] }, {}],
  ['responses', { role: 'user', content: [{ type: 'input_image', image_url: png }] }, { instructions: 'Be brief.' }],
  [
    'anthropic',
    { role: 'user', content: [{ type: 'image', source: { media_type: 'image/png', data: 'AAAA' } }] },
    { system: 'Be brief.' },
  ],
  [
    'gemini',
    { parts: [{ inline_data: { mime_type: 'image/png', data: 'AAAA' } }] },
    { system_instruction: { parts: { text: 'Be brief.' } } },
  ],
])('%s has the same neutral view of instructions and an image', async (protocol, message, more) => {
  const { provider, post } = await serve(['Fine.'])
  const opening = protocol === 'chat' ? [{ role: 'developer', content: 'Be brief.' }] : []
  await post(protocol, wires[protocol].body([...opening, message], more))
  expect(provider.requests[0]).toMatchObject({
    instructions: 'Be brief.',
    items: [{ type: 'input', role: 'user', content: [{ type: 'image', mediaType: 'image/png', data: 'AAAA' }] }],
  })
})
