import OpenAI from 'openai'
import { call, cut, fail, gate, mockProvider } from 'tableread'
import { describe, expect, onTestFinished, test } from 'vitest'

const model = 'gpt-5'
const look = call('stock', {}, { id: 'look' })
const output = (call_id = 'look', text = '7') => ({ type: 'function_call_output', call_id, output: text })
const user = (content) => ({ role: 'user', content })

function setUp(script) {
  const provider = mockProvider(script)
  onTestFinished(provider.close)
  const client = new OpenAI({
    apiKey: 'dummy',
    baseURL: 'http://mock.invalid/v1',
    fetch: provider.fetch,
    maxRetries: 0,
  })
  const ask = (input, more = {}) => client.responses.create({ model, input, ...more })
  const itemsOf = (id, query = {}) => Array.fromAsync(client.conversations.items.list(id, { order: 'asc', ...query }))
  const shown = () => provider.requests.at(-1).items.map((item) => item.content ?? item.text ?? item.id)
  return { provider, client, ask, itemsOf, shown }
}

describe('a conversation', () => {
  test('is created, read, updated and deleted, and uses no step', async () => {
    const { provider, client, ask } = setUp([])
    const { id } = await client.conversations.create({ metadata: { topic: 'a' } })
    expect((await client.conversations.create()).id).not.toBe(id)
    expect(await client.conversations.retrieve(id)).toMatchObject({ object: 'conversation', metadata: { topic: 'a' } })
    await client.conversations.update(id, { metadata: { topic: 'b' } })
    expect((await client.conversations.retrieve(id)).metadata).toEqual({ topic: 'b' })
    expect(await client.conversations.delete(id)).toEqual({ id, object: 'conversation.deleted', deleted: true })
    await expect(client.conversations.retrieve(id)).rejects.toMatchObject({ status: 404 })
    provider.verify()
    await expect(ask('Hi', { conversation: id })).rejects.toMatchObject({ status: 404 })
    expect(provider.verify).toThrow('stored-state')
  })

  test('joins its items, the responses and the input into one history', async () => {
    const { provider, client, ask, itemsOf, shown } = setUp([look, 'Seven.'])
    const { id } = await client.conversations.create({ items: [user('Earlier')] })
    expect((await ask('How many?', { conversation: { id } })).conversation).toEqual({ id })
    await client.conversations.items.create(id, { items: [output()] })
    await ask('Well?', { conversation: id })
    expect(shown()).toEqual(['Earlier', 'How many?', 'look', '7', 'Well?'])
    const items = await itemsOf(id, { limit: 2 })
    expect(items.map((item) => item.content?.[0].text ?? item.type)).toEqual([
      ...['Earlier', 'How many?', 'function_call', 'function_call_output', 'Well?', 'Seven.'],
    ])
    expect((await client.conversations.items.list(id, { limit: 1 })).data).toEqual([items.at(-1)])
    expect(await client.conversations.items.retrieve(items[1].id, { conversation_id: id })).toEqual(items[1])
    provider.verify()
  })

  test('is held to the pairing rules, also after an item is deleted', async () => {
    const { client, ask, itemsOf } = setUp([look, 'Seven.'])
    const { id } = await client.conversations.create()
    await expect(ask([output('nobody')], { conversation: id })).rejects.toThrow('No tool call found')
    const [asked] = (await ask('How many?', { conversation: id })).output
    await expect(ask('Hello?', { conversation: id })).rejects.toThrow('No tool output found')
    await expect(ask([asked, output()], { conversation: id })).rejects.toThrow('Duplicate item found')
    await ask([output()], { conversation: id })
    await client.conversations.items.delete(asked.id, { conversation_id: id })
    expect(await itemsOf(id)).toHaveLength(3)
    await expect(ask('Again?', { conversation: id })).rejects.toThrow('No tool call found')
  })

  test('from before the mock started may end in a call', async () => {
    const { provider, ask } = setUp(['Seven.'])
    await ask([output()], { conversation: 'conv_old' })
    provider.verify()
  })

  test.each([
    [[{ type: 'function_call_output' }], 'items[0]'],
    [Array.from({ length: 21 }, () => user('Hi')), 'maximum length 20'],
  ])('refuses bad items, and verify says so (%#)', async (items, words) => {
    const { provider, client, itemsOf } = setUp([])
    const { id } = await client.conversations.create()
    await expect(client.conversations.items.create(id, { items })).rejects.toThrow(words)
    expect(await itemsOf(id)).toEqual([])
    expect(provider.verify).toThrow(words)
  })
})

describe('a response', () => {
  test.each([false, true])(
    'is retrieved as it was sent, with its input, until it is deleted (stream: %s)',
    async (stream) => {
      const { client, ask } = setUp(['One.', 'Two.'])
      const first = await ask('First')
      const answer = await ask('Second', { previous_response_id: first.id, stream })
      const sent = stream ? (await Array.fromAsync(answer)).at(-1).response : answer
      expect(await client.responses.retrieve(sent.id)).toEqual({ ...sent, output_text: 'Two.' })
      const items = await Array.fromAsync(client.responses.inputItems.list(sent.id, { limit: 1 }))
      expect(items.map(({ content }) => content[0].text)).toEqual(['Second', 'One.', 'First'])
      await client.responses.delete(sent.id)
      await expect(client.responses.retrieve(sent.id)).rejects.toMatchObject({ status: 404 })
      await expect(ask('Third', { previous_response_id: sent.id })).rejects.toThrow('not found')
    },
  )

  test('with store: false cannot be retrieved', async () => {
    const { client, ask } = setUp(['One.'])
    await expect(client.responses.retrieve((await ask('Hi', { store: false })).id)).rejects.toMatchObject({
      status: 404,
    })
  })

  test.each([
    ['that the client left', gate('never')],
    ['that was cut', cut('close')],
    ['that failed', fail('server')],
  ])('%s is not stored', async (_, ending) => {
    const { client, ask, itemsOf } = setUp([[look, ending], 'Hello.'])
    let id = ''
    for await (const event of await ask('How many?', { conversation: 'conv_1', stream: true })) {
      id ||= event.response.id
      if (event.type === 'response.output_item.done') break
    }
    expect(await itemsOf('conv_1')).toEqual([])
    await expect(client.responses.retrieve(id)).rejects.toMatchObject({ status: 404 })
    await expect(ask([output()], { previous_response_id: id })).rejects.toThrow('not found')
    await expect(ask([output()], { conversation: 'conv_1' })).rejects.toThrow('No tool call found')
    expect((await ask('Hello?', { conversation: 'conv_1' })).output_text).toBe('Hello.')
  })

  test('that is held is stored when the rest has gone out', async () => {
    const { provider, ask, itemsOf } = setUp([[look, gate('held')]])
    const stream = await ask('How many?', { conversation: 'conv_1', stream: true })
    expect(await itemsOf('conv_1')).toEqual([])
    provider.gate('held').release()
    await Array.fromAsync(stream)
    expect(await itemsOf('conv_1')).toHaveLength(2)
  })
})

describe('compaction', () => {
  const long = 'x'.repeat(4000)
  const history = [user('How many?'), { type: 'function_call', call_id: 'look', name: 'stock', arguments: '{}' }]

  test('frees the context window, and the history behind it still shows', async () => {
    const { provider, client, ask, shown } = setUp({ steps: ['Seven.'], contextWindow: 500 })
    const input = [...history, output('look', long)]
    await expect(ask(input)).rejects.toMatchObject({ code: 'context_length_exceeded' })
    const compacted = await client.responses.compact({ model, input })
    expect(compacted.output.map(({ type }) => type)).toEqual(['message', 'compaction'])
    await ask([...compacted.output, user('Well?')])
    expect(shown()).toEqual(['How many?', 'look', long, 'Well?'])
    provider.verify()
  })

  test('takes a stored response, and can be repeated', async () => {
    const { client, ask, shown } = setUp(['One.', 'Two.'])
    const once = await client.responses.compact({ model, previous_response_id: (await ask('First')).id })
    const twice = await client.responses.compact({ model, input: [...once.output, user('Second')] })
    await ask(twice.output)
    expect(shown()).toEqual(['First', 'One.', 'Second'])
  })

  test('of a broken history is refused, and fails verify', async () => {
    const { provider, client } = setUp([])
    await expect(client.responses.compact({ model, input: history })).rejects.toThrow('No tool output found')
    expect(provider.verify).toThrow('unanswered-call')
  })
})
