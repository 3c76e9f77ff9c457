import OpenAI from 'openai'
import { call, fail, generate, mockProvider, say, think, usage } from 'tableread'
import { describe, expect, test } from 'vitest'
import { ProxyLog } from '../../../src/bench/record/proxy-log.ts'
import { namedModel } from '../../../src/providers/named.ts'
import { Masker } from '../../../src/secrets/masker.ts'
import { listening, proxyTo, reloaded } from '../record/helpers.ts'

const go = { role: 'user', content: 'Go.' }
const tools = [{ type: 'function', function: { name: 'read', parameters: { type: 'object' } } }]
const calling = (id, more = {}) => ({
  role: 'assistant',
  tool_calls: [{ id, type: 'function', function: { name: 'read', arguments: '{}' } }],
  ...more,
})
const result = (id) => ({ role: 'tool', tool_call_id: id, content: 'ok' })
const thinkAndCall = [think(['Look ', 'it up.']), say('Reading.'), call('read', {}, { id: 'look' })]

async function post({ fetch }, fields = {}, host = 'mock.invalid', headers = {}) {
  const body = JSON.stringify({ model: 'm', messages: [go], tools, ...fields })
  const response = await fetch(`https://${host}/v1/chat/completions`, { method: 'POST', headers, body })
  const text = await response.text()
  return { status: response.status, rule: response.headers.get('x-tableread-rule'), text, json: () => JSON.parse(text) }
}

describe('the choice of a dialect', () => {
  test.each([
    ['deepseek', 'api.deepseek.com', 'm'],
    ['mistral', 'codestral.mistral.ai', 'm'],
    ['openrouter', 'OpenRouter.ai:443', 'deepseek-chat'],
    ['groq', 'api.groq.com', 'm'],
    ['cerebras', 'api.cerebras.ai', 'm'],
    ['deepseek', '127.0.0.1:1', 'deepseek-reasoner'],
    ['mistral', 'mock.invalid', 'mistral-large-latest'],
    ['openai', 'api.together.xyz', 'deepseek-v4-flash'],
    [undefined, 'localhost', 'deepseek-r1:8b'],
    [undefined, 'localhost', 'mistral'],
    [undefined, 'notmistral.ai', 'm'],
  ])('is %s for %s and %s', async (dialect, host, model) => {
    const provider = mockProvider(['Hi.'])
    await post(provider, { model }, host)
    expect(provider.requests[0].dialect).toBe(dialect)
  })

  test("is the script's, and otherwise a forwarded host's", async () => {
    for (const dialect of ['openai', 'groq', undefined]) {
      const provider = mockProvider({ dialect, steps: ['Hi.'] })
      await post(provider, {}, 'api.deepseek.com', { 'x-forwarded-host': 'openrouter.ai' })
      expect(provider.requests[0].dialect).toBe(dialect ?? 'openrouter')
    }
  })
})

const reasoningFields = {
  deepseek: (text) => ({ reasoning_content: text }),
  groq: (text) => ({ reasoning: text }),
  cerebras: (text) => ({ reasoning: text }),
  openrouter: (text) => ({ reasoning: text, reasoning_details: [{ type: 'reasoning.text', text }] }),
  mistral: (text, ...rest) => ({ content: [{ type: 'thinking', thinking: [{ type: 'text', text }] }, ...rest] }),
}

describe.each(Object.entries(reasoningFields))('%s', (dialect, fieldsOf) => {
  const clientOf = (url, fetch?) => new OpenAI({ apiKey: 'none', baseURL: `${url}/v1`, fetch }).chat.completions

  test('sends reasoning in its own field, and reads it there when it comes back', async () => {
    const provider = mockProvider({ dialect, steps: [thinkAndCall, 'Done.'] })
    const { message } = (await post(provider)).json().choices[0]
    expect(message).toMatchObject(fieldsOf('Look it up.', { type: 'text', text: 'Reading.' }))
    expect('reasoning_content' in message).toBe(dialect === 'deepseek')
    await post(provider, { messages: [go, message, result('look')] })
    expect(provider.requests[1].items.slice(1, 3)).toEqual([
      { type: 'reasoning', text: 'Look it up.' },
      { type: 'text', text: 'Reading.' },
    ])
    provider.verify()
  })

  test('streams it, with the usage in the last chunk', async () => {
    const provider = mockProvider({ dialect, steps: [[...thinkAndCall, usage({ outputTokens: 9 })]] })
    const asksForUsage = dialect === 'cerebras' && { stream_options: { include_usage: true } }
    const body = { model: 'm', messages: [go], stream: true, ...asksForUsage }
    const chunks = await Array.fromAsync(await clientOf('http://mock.invalid', provider.fetch).create(body))
    expect(chunks.slice(1, 3).map(({ choices }) => choices[0].delta)).toMatchObject(
      ['Look ', 'it up.'].map((text) => fieldsOf(text)),
    )
    expect(chunks.at(-1).usage.completion_tokens).toBe(9)
  })

  test.each([false, true])('has its reasoning recorded, with stream %s', async (stream) => {
    const real = await listening({ dialect, steps: [thinkAndCall] })
    const proxy = await proxyTo(real.url)
    const reply = await clientOf(proxy.url).create({ model: 'm', messages: [go], stream })
    if (stream) await Array.fromAsync(reply)
    await proxy.close()
    expect(proxy.requests[0].reply).toEqual(real.provider.requests[0].reply)
  })

  const adapterFor = (provider) =>
    namedModel('compatible:m', { baseURL: 'https://mock.invalid/v1', fetch: provider.fetch, dialect })

  test.each(['rate_limit', 'quota', 'overloaded', 'server', 'auth', 'invalid_request', 'context_overflow'])(
    'says %s so that the adapter knows it',
    async (kind) => {
      const model = await adapterFor(mockProvider({ dialect, steps: [fail(kind)] }))
      await expect(generate(model, { items: [{ type: 'input', ...go }] })).rejects.toMatchObject({ kind })
    },
  )

  test("has an error inside a stream that OpenAI's client throws", async () => {
    const provider = mockProvider({ dialect, steps: [['Half', fail('overloaded')]] })
    const stream = await clientOf('http://mock.invalid', provider.fetch).create({
      model: 'm',
      messages: [go],
      stream: true,
    })
    await expect(Array.fromAsync(stream)).rejects.toThrow('overloaded')
  })
})

test("a dialect's host is spared OpenAI's own limits on Responses too", async () => {
  const init = { method: 'POST', body: JSON.stringify({ model: 'test', input: 'Go.', top_k: 5 }) }
  const statusAt = async (host) => (await mockProvider(['Fine.']).fetch(`https://${host}/v1/responses`, init)).status
  expect([await statusAt('openrouter.ai'), await statusAt('mock.invalid')]).toEqual([200, 400])
})

describe('rules', () => {
  const image = { role: 'user', content: [{ type: 'image_url', image_url: { url: 'https://mock.invalid/a.png' } }] }
  const schema = { type: 'json_schema', json_schema: { name: 'a', schema: { type: 'object' } } }
  const reasoned = { messages: [go, calling('abcdefghi', { reasoning_content: 'Hm.' }), result('abcdefghi')] }
  const userAfterTool = { messages: [go, calling('abcdefghi'), result('abcdefghi'), go] }
  const longId = { messages: [go, calling('toolu_01'), result('toolu_01')] }
  const unanswered = { messages: [go, calling('a'), go] }
  const audio = { messages: [{ role: 'user', content: [{ type: 'input_audio', input_audio: 'aGk=' }] }] }
  const untyped = { tools: [{ function: { name: 'read' } }] }

  test.each([
    ['deepseek', 'role', 400, 'unknown variant `developer`', { messages: [{ role: 'developer', content: 'Hi' }, go] }],
    ['deepseek', 'media', 400, 'unknown variant `image_url`', { messages: [image] }],
    ['deepseek', 'model-feature', 400, 'this tool_choice', { tool_choice: 'required' }],
    ['deepseek', 'model-feature', 400, 'unavailable now', { response_format: schema }],
    ['deepseek', 'unanswered-call', 400, 'insufficient tool messages', unanswered],
    ['mistral', 'foreign-field', 422, '"loc":["body","store"]', { store: false }],
    ['mistral', 'foreign-field', 422, '"loc":["body","messages",1,"assistant","reasoning_content"]', reasoned],
    ['mistral', 'prefill', 400, '"code":"3230"', { messages: [go, { role: 'assistant', content: 'So' }] }],
    ['mistral', 'unanswered-call', 400, '"object":"error","message":"Not the same number', unanswered],
    ['mistral-strict', 'role', 400, "after role 'tool'", userAfterTool],
    ['mistral-strict', 'id-format', 400, '"code":"3280"', longId],
    ['openrouter', 'unanswered-call', 400, '"code":400,"message":"Provider returned error"', unanswered],
    ['groq', 'foreign-field', 400, "'reasoning_content' is unsupported", reasoned],
    ['cerebras', 'foreign-field', 400, "reasoning_content' is unsupported", reasoned],
    ['openai', 'field-type', 400, 'tools[0].type', untyped],
    ['openai', 'field-type', 400, 'input_audio', audio],
  ])('%s refuses by %s, with a %i that has %s', async (dialect, rule, status, words, fields) => {
    const answer = await post(mockProvider({ dialect, steps: ['Hi.'] }), fields)
    expect(answer).toMatchObject({ rule, status, text: expect.stringContaining(words) })
  })

  test.each([
    ['deepseek', { tool_choice: 'required', thinking: { type: 'disabled' } }],
    ['deepseek', { tool_choice: 'required', model: 'deepseek-chat' }],
    ['deepseek', longId],
    ['mistral', untyped],
    ['mistral', audio],
    ['mistral', userAfterTool],
    ['mistral', longId],
    ['mistral', { messages: [go, { role: 'assistant', content: 'So', prefix: true, tool_calls: [] }] }],
    ['openrouter', { messages: [go, calling('a'.repeat(90)), result('a'.repeat(90))], reasoning: { effort: 'low' } }],
  ])('%s takes %j', async (dialect, fields) => {
    expect(await post(mockProvider({ dialect, steps: ['Hi.'] }), fields)).toMatchObject({ status: 200 })
  })

  test.each([
    ['deepseek', 'reasoning-kept', thinkAndCall, 'look', {}],
    ['deepseek', 'reasoning-kept', thinkAndCall, 'renamed', {}],
    ['deepseek', null, thinkAndCall, 'look', { thinking: { type: 'disabled' } }],
    ['deepseek', null, thinkAndCall.at(-1), 'look', {}],
    ['deepseek', null, thinkAndCall.at(-1), 'renamed', {}],
    ['openrouter', null, thinkAndCall, 'look', {}],
    ['mistral-strict', null, thinkAndCall, 'look', {}],
  ])('%s gives %s when %j comes back bare, as %s, with %j', async (dialect, rule, step, id, fields) => {
    const provider = mockProvider({ dialect, steps: [step, 'Done.'] })
    await post(provider, fields)
    expect((await post(provider, { ...fields, messages: [go, calling(id), result(id)] })).rule).toBe(rule)
  })
})

test("a recording speaks its upstream's dialect, at whatever address it is replayed", async () => {
  const log = new ProxyLog(new Masker([]))
  const body = Buffer.from(JSON.stringify({ model: 'm', messages: [go] }))
  const message = { role: 'assistant', content: 'Hi.', reasoning: 'Hm.' }
  const settle = log.begin({ protocol: 'chat', host: 'api.groq.com', target: '/chat/completions', headers: {}, body })
  settle({
    status: 200,
    headers: {},
    body: JSON.stringify({ choices: [{ message, finish_reason: 'stop' }] }),
    end: 'close',
  })
  expect((await post(mockProvider(await reloaded(log.recording())))).json().choices[0].message).toMatchObject(message)
})
