import OpenAI from 'openai'
import { expect, test } from 'vitest'
import { call, generate, mockProvider, scriptedModel } from '../../../src/index.ts'

const own = 'Refunds an order.'
const tools = { refund: { description: own }, cancel_refund: {}, 'orders.get': {} }

/** Each of `offered` is a name, or a name and a description. */
async function sentAs(name, offered, script = { tools }) {
  const specs = offered
    .map((each) => [each].flat())
    .map(([name, description]) => ({ name, description, inputSchema: {} }))
  const model = scriptedModel({ ...script, steps: [call(name, {})] })
  await generate(model, { items: [{ type: 'input', role: 'user', content: 'Go.' }], tools: specs })
  return model.requests[0].reply[0].name
}

test.each([
  ['refund', ['mcp__shop__refund'], 'mcp__shop__refund'],
  ['refund', [['mcp_shop_refund', 'Rewritten.']], 'mcp_shop_refund'],
  ['refund', [['shop_refund', `[shop] ${own}`]], 'shop_refund'],
  ['refund', ['shop-refund'], 'shop-refund'],
  ['refund', ['mcp__shop__refund', 'refund'], 'refund'],
  ['refund', ['shop_cancel_refund', 'shop_refund'], 'shop_refund'],
  ['cancel_refund', ['shop_cancel_refund', 'shop_refund'], 'shop_cancel_refund'],
  ['refund', ['cancel_refund', 'prerefund'], 'refund'],
  ['refund', [['stripe_refund', "The agent's own."]], 'refund'],
  ['orders.get', ['mcp__shop__orders_get'], 'mcp__shop__orders_get'],
  ['a_refund', ['a_refund', 'b_refund'], 'a_refund'],
])('%s, when %j are offered, goes out as %s', async (name, offered, sent) => {
  expect(await sentAs(name, offered)).toBe(sent)
})

test('a call of a tool that the script does not serve is sent as it is', async () => {
  expect(await sentAs('refund', ['mcp__shop__refund'], {})).toBe('refund')
})

test('two names that match are an error', async () => {
  await expect(sentAs('refund', ['mcp__a__refund', 'mcp__b__refund'])).rejects.toThrow(
    '"refund" could mean mcp__a__refund or mcp__b__refund',
  )
})

test('a namespace is found', async () => {
  await using mock = mockProvider({ tools, steps: [call('refund', {})] })
  const namespace = {
    type: 'namespace',
    name: 'mcp__shop',
    description: '',
    tools: [{ type: 'function', name: 'refund' }],
  }
  const client = new OpenAI({ apiKey: 'x', fetch: mock.fetch })
  const { output } = await client.responses.create({ model: 'm', input: 'Go.', tools: [namespace] })
  expect(output).toMatchObject([{ name: 'refund', namespace: 'mcp__shop' }])
})
