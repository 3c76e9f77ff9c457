import { call, mockProvider, raw, think } from 'tableread'
import { describe, expect, test } from 'vitest'
import { eventsAsText } from '../../../src/bench/wire/bedrock/event-stream.ts'

const claude = 'us.anthropic.claude-sonnet-4-6'
const nova = 'us.amazon.nova-lite-v1:0'

const user = (...content) => ({ role: 'user', content })
const assistant = (...content) => ({ role: 'assistant', content })
const go = user({ text: 'Go.' })
const use = (toolUseId, more = {}) => ({ toolUse: { toolUseId, name: 'read', input: {}, ...more } })
const result = (toolUseId, more = {}) => ({ toolResult: { toolUseId, content: [{ text: 'ok' }], ...more } })
const tool = (more = {}) => ({ toolSpec: { name: 'read', inputSchema: { json: { type: 'object' } }, ...more } })
const tools = (...tools) => ({ toolConfig: { tools } })
const history = (...messages) => ({ messages: [go, ...messages] })
const called = (id, callFields = {}, resultFields = {}) =>
  history(assistant(use(id, callFields)), user(result(id, resultFields)))
const document = (name) => ({ document: { name, format: 'txt', source: { bytes: 'aGk=' } } })
const thinking = { additionalModelRequestFields: { thinking: { type: 'enabled', budget_tokens: 1024 } } }

const post = (provider, model, action, body) =>
  provider.fetch(`http://mock.invalid/model/${model}/${action}`, { method: 'POST', body: JSON.stringify(body) })
const converse = (provider, more, model = nova, action = 'converse') =>
  post(provider, model, action, { messages: [go], ...tools(tool()), ...more })

describe('Converse', () => {
  test.each([
    ['unanswered-call', history(assistant(use('a')), go), 'messages.2.content for the following Ids: a'],
    ['unanswered-call', history(assistant(use('a'), use('b')), user(result('a')), user(result('b'))), 'Ids: b'],
    ['unanswered-call', history(assistant(use('a'))), 'Ids: a'],
    ['orphan-result', history(user(result('a'))), 'exceeds the number of toolUse blocks'],
    ['duplicate-result', history(assistant(use('a')), user(result('a'), result('a'))), 'duplicate Ids: a'],
    ['duplicate-id', history(assistant(use('a'), use('a')), user(result('a'))), 'duplicate Ids: a'],
    ['id-format', called('a|b'), 'messages.2.member.content.1.member.toolUse.toolUseId'],
    ['id-length', called('a'.repeat(65)), 'less than or equal to 64'],
    ['tool-name', called('a', { name: 'fs.read' }), '[a-zA-Z0-9_-]+'],
    ['tool-name', tools(tool({ name: 'a'.repeat(65) })), 'toolSpec.name'],
    ['duplicate-tool', tools(tool(), tool()), 'already defined at toolConfig.tools.0'],
    ['tool-schema', tools(tool({ inputSchema: { json: { anyOf: [] } } })), 'one of the following: object'],
    ['tool-schema', tools(tool({ description: '' })), 'description'],
    ['parameters', { ...called('a'), toolConfig: undefined }, 'The toolConfig field must be defined'],
    ['parameters', tools(), 'toolConfig.tools'],
    ['parameters', { inferenceConfig: { temperature: 1.5 } }, 'less than or equal to 1'],
    ['parameters', { inferenceConfig: { maxTokens: 0 } }, 'greater than or equal to 1'],
    ['empty-content', history(assistant({ text: '' }), go), 'messages.1.content.0 is blank'],
    ['empty-content', history(assistant(), go), 'messages.1 is empty'],
    ['empty-content', called('a', {}, { status: 'error', content: [] }), 'when status value is error'],
    ['empty-content', { system: [{ text: '' }] }, 'system.1.member.text'],
    ['empty-content', { messages: [] }, 'must start with a user message'],
    ['role', history({ role: 'tool', content: [{ text: 'ok' }] }), '[user, assistant, system]'],
    ['field-type', called('a', { input: '{}' }), 'toolUse.input is invalid. Provide a json object'],
    ['field-type', called('a', {}, { content: [{ json: [1] }] }), 'toolResult.content.0.json is invalid'],
    ['field-type', history(user({})), 'must set one of the following keys'],
    ['field-type', history(assistant({ text: 'Hm.', ...use('a') }), user(result('a'))), 'only one'],
    ['field-value', called('a', {}, { status: 'ok' }), '[success, error]'],
    ['foreign-field', { max_tokens: 100 }, '"max_tokens"'],
    ['foreign-field', history(user({ type: 'image_url', image_url: { url: 'a.png' } })), 'content.0.image_url'],
    ['role', history(user(use('a')), user(result('a'))), 'User messages cannot contain tool uses'],
    ['media', history(...Array(2).fill(user({ text: 'See.' }, document('notes')))), 'duplicate document names'],
    ['media', history(user(document('notes'))), 'A text block must be included'],
    ['media', history(user({ text: 'See.' }, document('notes.txt'))), 'The document file name'],
    ['request-shape', history({ role: 'user', content: 'Hi.' }), 'messages.1.content is invalid. Provide a json array'],
    ['request-shape', called('a', {}, { content: [{ text: { ok: true } }] }), 'Provide a json string'],
  ])('refuses under %s: %j', async (rule, more, words) => {
    const response = await converse(mockProvider(['Fine.']), more)
    expect([response.status, response.headers.get('x-tableread-rule')]).toEqual([400, rule])
    expect(response.headers.get('x-amzn-errortype')).toMatch(/^ValidationException:/)
    expect((await response.json()).message).toContain(words)
  })

  test.each([
    history(go),
    { messages: [assistant({ text: 'Hello.' }), go] },
    history(assistant({ text: '\n' }, use('a.b:c')), user(result('a.b:c'), { text: 'And?' })),
    { newSetting: 1, system: null, ...history(user({ newBlock: {} }, { text: 'Hi.', newField: 1 })) },
  ])('accepts %j', async (more) => {
    expect((await converse(mockProvider(['Fine.']), more)).status).toBe(200)
  })

  test.each([
    ['prefill', history(assistant({ text: 'So' }))],
    ['parameters', { ...thinking, inferenceConfig: { maxTokens: 1024 } }],
    ['model-feature', { inferenceConfig: { temperature: 0.5, topP: 0.5 } }],
    ['parameters', history(...Array(5).fill(user({ text: 'Hi.' }, { cachePoint: { type: 'default' } })))],
    ['parameters', { toolConfig: { tools: [tool()], toolChoice: { tool: { name: 'other' } } } }],
    ['field-type', { additionalModelRequestFields: { thinking: { type: 'enabled', budgetTokens: 1024 } } }],
    ['tool-schema', tools(tool({ inputSchema: { json: { type: 'object', anyOf: [{ required: ['a'] }] } } }))],
    ['result-position', history(assistant(use('a')), user({ text: 'Here.' }, result('a')))],
    [
      'strict-schema',
      {
        outputConfig: {
          textFormat: { type: 'json_schema', structure: { jsonSchema: { schema: '{"type":"object"}' } } },
        },
      },
    ],
    ['signature', history(assistant({ reasoningContent: { reasoningText: { text: 'Hm.' } } }, { text: 'Hi.' }), go)],
  ])("passes on Claude's own %s, which Nova does not have", async (rule, more) => {
    const provider = mockProvider(['Fine.'])
    await converse(provider, more, claude)
    const message = expect.stringMatching(/^The model returned the following errors: /)
    expect(provider.requests[0].problem).toMatchObject({ rule, message })
    expect((await converse(provider, more, nova)).status).toBe(200)
  })

  test("wants Claude's reasoning back, unchanged", async () => {
    const provider = mockProvider([[think('Hm.'), call('read', {}, { id: 'a' })], 'Done.'])
    const [thought, asked] = (await (await converse(provider, thinking, claude)).json()).output.message.content
    const edited = { reasoningContent: { reasoningText: { ...thought.reasoningContent.reasoningText, text: 'Oh.' } } }
    for (const blocks of [[asked], [edited, asked], [thought, asked]]) {
      await converse(provider, { ...thinking, ...history(assistant(...blocks), user(result('a'))) }, claude)
    }
    const ends = provider.requests.map(({ problem, outcome }) => problem?.rule ?? outcome)
    expect(ends).toEqual(['answered', 'reasoning-kept', 'signature', 'answered'])
  })

  const arn = 'arn:aws:bedrock:us-east-1:000000000000:application-inference-profile/abc'

  test.each([arn, encodeURIComponent(arn)])('reads a request to %s in neutral terms', async (id) => {
    const provider = mockProvider(['Fine.'])
    const failed = called('a', { input: { path: 'x' } }, { status: 'error', content: [{ json: { code: 2 } }] })
    await converse(provider, { ...failed, system: [{ text: 'Be brief.' }, { cachePoint: { type: 'default' } }] }, id)
    expect(provider.requests[0]).toMatchObject({
      model: arn,
      instructions: 'Be brief.',
      items: [
        { type: 'input', content: 'Go.' },
        { type: 'call', id: 'a', name: 'read', args: '{"path":"x"}' },
        { type: 'result', callId: 'a', content: '{"code":2}', isError: true },
      ],
    })
  })

  test.each([
    [claude, '""'],
    [nova, '"{}"'],
  ])('streams a call with no arguments as %s does', async (model, piece) => {
    const response = await converse(mockProvider([call('read', {})]), {}, model, 'converse-stream')
    const text = eventsAsText(Buffer.from(await response.arrayBuffer()), response.headers.get('content-type'))
    expect(text.match(/(?<="input":)"[^"]*"/g)).toEqual([piece])
  })

  test('counts tokens without using a step', async () => {
    const response = await post(mockProvider([]), nova, 'count-tokens', { input: { converse: { messages: [go] } } })
    expect((await response.json()).inputTokens).toBeGreaterThan(0)
  })

  test('sends raw events, written as the SDKs show them', async () => {
    const events = [{ messageStart: { role: 'assistant' } }, { messageStop: { stopReason: 'malformed_tool_use' } }]
    const response = await converse(mockProvider([raw('bedrock', events)]), {}, nova, 'converse-stream')
    const text = eventsAsText(Buffer.from(await response.arrayBuffer()), response.headers.get('content-type'))
    expect(text).toBe(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''))
  })
})

describe('InvokeModel', () => {
  const body = {
    anthropic_version: 'bedrock-2023-05-31',
    max_tokens: 100,
    messages: [{ role: 'user', content: 'Go.' }],
  }

  test.each([
    [claude, { anthropic_version: undefined }, 'anthropic_version: Field required'],
    [claude, { anthropic_version: '2023-06-01' }, 'Invalid API version'],
    [claude, { stream: true }, 'stream: Extra inputs are not permitted'],
    [claude, { model: claude }, 'model: Extra inputs are not permitted'],
    [claude, { max_tokens: undefined }, 'max_tokens: Field required'],
    [nova, {}, "only for Anthropic's models"],
  ])('refuses %s %j', async (model, more, words) => {
    const provider = mockProvider(['Fine.'])
    const response = await post(provider, model, 'invoke', { ...body, ...more })
    expect([response.status, await response.json()]).toEqual([400, { message: expect.stringContaining(words) }])
    expect(provider.verify).toThrow(words)
  })
})
