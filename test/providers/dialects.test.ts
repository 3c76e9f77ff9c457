import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { generate } from 'tableread'
import { fromAiSdk } from 'tableread/ai-sdk'
import { describe, expect, test } from 'vitest'
import { namedModel } from '../../src/providers/named.ts'
import { answering, errorOf, hello, models, tools, user } from './providers.ts'

const call = { tool_calls: [{ index: 0, id: 'own_1', function: { name: 'read', arguments: '{}' } }] }
const result = (callId) => ({ type: 'result', callId, content: 'ok' })
const foreignLoop = [user('Go'), { type: 'call', id: 'toolu_01', name: 'read', args: '{}' }, result('toolu_01')]

/** A model whose server streams these deltas to every request, and the bodies that it was sent. */
async function served(host, deltas = [{ content: 'Hi' }], id = 'some-model') {
  const bodies = []
  const choices = [...deltas.map((delta) => ({ delta })), { delta: {}, finish_reason: 'stop' }]
  const fetch = async (_, { body }) => {
    bodies.push(JSON.parse(body))
    return new Response(choices.map((choice) => `data: ${JSON.stringify({ choices: [choice] })}\n\n`).join(''))
  }
  return { bodies, fetch, model: await namedModel(`compatible:${id}`, { baseURL: `https://${host}/v1`, fetch }) }
}

async function bodyFor(host, request, id?) {
  const { model, bodies } = await served(host, undefined, id)
  await generate(model, request)
  return bodies[0]
}

describe('reasoning goes back in the field in which it came, from any host', () => {
  const thinking = (text) => [{ type: 'thinking', thinking: [{ type: 'text', text }] }]
  const detail = (more) => ({ type: 'reasoning.text', format: 'anthropic-claude-v1', index: 0, ...more })
  const encrypted = { type: 'reasoning.encrypted', data: 'c2VjcmV0', id: 'own_1', index: 0 }

  test.each([
    [[{ reasoning_content: 'A' }, { reasoning_content: 'B' }, call], { reasoning_content: 'AB' }],
    [[{ reasoning: 'A' }, { reasoning: 'B' }, call], { reasoning: 'AB' }],
    [
      [{ content: thinking('A') }, { content: thinking('B') }, { content: 'So.' }, call],
      { content: [...thinking('AB'), { type: 'text', text: 'So.' }] },
    ],
    [
      [
        { reasoning: 'A', reasoning_details: [detail({ text: 'A' })] },
        { reasoning: 'B', reasoning_details: [detail({ text: 'B' })] },
        { reasoning_details: [detail({ signature: 'c2ln' })] },
        call,
      ],
      { reasoning_details: [detail({ text: 'AB', signature: 'c2ln' })] },
    ],
    [[call, { reasoning_details: [encrypted] }], { reasoning_details: [encrypted] }],
  ])('%j', async (deltas, expected) => {
    const { model, bodies } = await served('gateway.invalid', deltas)
    const stored = JSON.parse(JSON.stringify((await generate(model, hello)).items))
    await generate(model, { items: [...hello.items, ...stored, result('own_1')], tools })
    expect(bodies[1].messages[1]).toEqual({
      role: 'assistant',
      content: null,
      tool_calls: [expect.objectContaining({ id: 'own_1' })],
      ...expected,
    })
  })

  test.each([
    ['api.groq.com', 'reasoning'],
    ['api.cerebras.ai', 'reasoning'],
    ['gateway.invalid', 'reasoning_content'],
  ])('where that is not known, %s gets %s', async (host, field) => {
    const items = [user('Go'), { type: 'reasoning', text: 'Hm.' }, { type: 'text', text: 'Yes.' }, user('More')]
    expect((await bodyFor(host, { items })).messages[1]).toEqual({ role: 'assistant', content: 'Yes.', [field]: 'Hm.' })
  })
})

describe('DeepSeek', () => {
  test("another model's turn gets the reasoning_content that thinking mode wants", async () => {
    expect((await bodyFor('api.deepseek.com', { items: foreignLoop })).messages[1].reasoning_content).toBe(' ')
  })

  test('thinking is off for a forced tool, and only then', async () => {
    const thinking = async (toolChoice) =>
      (await bodyFor('api.deepseek.com', { ...hello, settings: { toolChoice } })).thinking?.type
    expect(await Promise.all(['required', { name: 'read' }, 'auto'].map(thinking))).toEqual([
      'disabled',
      'disabled',
      undefined,
    ])
  })

  test('an output schema is in the instructions, and an image is named', async () => {
    const items = [user([{ type: 'image', mediaType: 'image/png', data: 'iVBORw0K' }])]
    const body = await bodyFor('gateway.invalid', { items, outputSchema: { type: 'object' } }, 'deepseek-v4-flash')
    expect(body.response_format).toEqual({ type: 'json_object' })
    expect(body.messages.map(({ content }) => content)).toEqual([
      'Answer in JSON that fits this schema: {"type":"object"}',
      '[A file that you cannot read is left out: image/png]',
    ])
  })
})

describe('Mistral', () => {
  test('a history suits its strictest models', async () => {
    const { messages, stream_options } = await bodyFor('api.mistral.ai', { items: [...foreignLoop, user('Stop')] })
    expect(stream_options).toBeUndefined()
    expect(messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'assistant', 'user'])
    expect(messages[1].tool_calls[0].id).toMatch(/^[a-zA-Z0-9]{9}$/)
    expect(messages[2].tool_call_id).toBe(messages[1].tool_calls[0].id)
  })

  test('a PDF is a document_url', async () => {
    const pdf = { type: 'file', mediaType: 'application/pdf', data: 'JVBERi0x' }
    expect((await bodyFor('api.mistral.ai', { items: [user([pdf])] })).messages[0].content).toEqual([
      { type: 'document_url', document_url: 'data:application/pdf;base64,JVBERi0x' },
    ])
  })

  test('a refused field is named', async () => {
    const detail = [{ type: 'extra_forbidden', loc: ['body', 'store'], msg: 'Extra inputs are not permitted' }]
    for (const body of [{ detail }, { object: 'error', message: { detail } }]) {
      const error = await errorOf(models.compatible(answering(body, 422)))
      expect(error.message).toContain('(invalid_request, HTTP 422): body.store: Extra inputs are not permitted')
    }
  })
})

test("fromAiSdk goes by the option, then the provider's name, then the model's", async () => {
  const isDeepSeek = async (name, id, options?) => {
    const { fetch, bodies } = await served('gateway.invalid')
    const model = createOpenAICompatible({ name, baseURL: 'https://gateway.invalid', fetch })(id)
    await generate(fromAiSdk(model, options), { items: foreignLoop })
    return 'reasoning_content' in bodies[0].messages[1]
  }
  expect(await isDeepSeek('work', 'big', { dialect: 'deepseek' })).toBe(true)
  expect(await isDeepSeek('deepseek', 'big')).toBe(true)
  expect(await isDeepSeek('work', 'deepseek-reasoner')).toBe(true)
  expect(await isDeepSeek('groq', 'deepseek-reasoner')).toBe(false)
  expect(await isDeepSeek('work', 'deepseek-reasoner', { dialect: 'openai' })).toBe(false)
  await expect(isDeepSeek('work', 'big', { dialect: 'deepsek' })).rejects.toThrow(
    '"dialect" must be one of openai, deepseek',
  )
})

test("Bedrock's words for an overflow are one", async () => {
  const message =
    'The model returned the following errors: Input Tokens Exceeded: Number of input tokens exceeds maximum length.'
  expect((await errorOf(models.compatible(answering({ message }, 400)))).kind).toBe('context_overflow')
})
