import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { parseScript } from '../../../src/bench/script/load.ts'
import { mockProvider } from '../../../src/index.ts'

const input = { type: 'object', properties: { order: { type: 'string' } }, required: ['order'] }

async function served(tools, { listens = false, ...rest } = {}) {
  const mock = mockProvider({ steps: [], tools, ...rest })
  if (listens) await mock.listen()
  const client = new Client({ name: 'test', version: '1' })
  await client.connect(new StreamableHTTPClientTransport(new URL(mock.mcpUrl), listens ? {} : { fetch: mock.fetch }))
  onTestFinished(() => client.close().then(mock.close))
  return { mock, client, call: (name, args = {}) => client.callTool({ name, arguments: args }) }
}

test.each([true, false])('lists, runs and records the tools (listening: %s)', async (listens) => {
  const tools = { refund: { description: 'Refunds.', input, result: 'Refunded.' }, look: { readOnly: true } }
  const { mock, client, call } = await served(tools, { listens })
  expect((await client.listTools()).tools).toEqual([
    { name: 'refund', description: 'Refunds.', inputSchema: input },
    { name: 'look', inputSchema: { type: 'object', properties: {} }, annotations: { readOnlyHint: true } },
  ])
  expect(await call('refund', { order: 'A1' })).toEqual({ content: [{ type: 'text', text: 'Refunded.' }] })
  expect(mock.toolCalls).toEqual([
    { number: 1, name: 'refund', args: { order: 'A1' }, outcome: 'answered', result: 'Refunded.', afterRequest: 0 },
  ])
})

test.each([
  [undefined, 'Done.', undefined],
  ['', '', undefined],
  [null, 'null', undefined],
  [{ content: ['a'] }, '{"content":["a"]}', undefined],
  [{ content: [{ type: 'text', text: 'No.' }], isError: true }, 'No.', true],
  [async ({ order }) => ({ order }), '{"order":"é"}', undefined],
  [() => Promise.reject(new Error('Closed.')), 'Closed.', true],
])('the result %j arrives as %j', async (result, text, isError) => {
  const { call } = await served({ refund: { result } })
  expect(await call('refund', { order: 'é' })).toEqual({ content: [{ type: 'text', text }], isError })
})

test.each([
  ['JSON Schema', input],
  ['Zod', z.object({ order: z.string() })],
])('arguments that do not fit %s never run, and are not counted', async (_, input) => {
  let runs = 0
  const expected = { expect: { toolCalls: { refund: 1 } } }
  const { mock, client, call } = await served({ refund: { input, result: () => ++runs } }, expected)
  expect((await client.listTools()).tools[0].inputSchema.required).toEqual(['order'])
  expect(mock.verify).toThrow(/ran 0 times, and the script expects 1\. No call came over MCP/)
  expect(await call('refund', { order: 1 })).toMatchObject({ isError: true })
  expect(await call('refnud')).toMatchObject({ content: [{ text: expect.stringContaining('Did you mean "refund"') }] })
  expect(mock.verify).toThrow(/ran 0 times.*A call was rejected.*order/)
  await call('refund', { order: 'A1' })
  mock.verify()
  await call('refund', { order: 'A1' })
  expect(mock.verify).toThrow('ran 2 times')
  expect(runs).toBe(2)
})

test('closing the mock ends a call that is under way', async () => {
  const { promise: started, resolve } = Promise.withResolvers()
  const { mock, call } = await served({ wait: { result: () => new Promise(() => resolve(0)) } })
  const calling = call('wait')
  await started
  await mock.close()
  await expect(calling).rejects.toThrow('fetch failed')
})

test.each([
  [{ body: '{' }, 400],
  [{ body: '{"a":1}' }, 400],
  [{ method: 'GET' }, 405],
  [{ origin: 'https://example.com', body: '{"jsonrpc":"2.0","id":1,"method":"ping"}' }, 403],
  [{ origin: 'http://localhost:6274', body: '{"jsonrpc":"2.0","id":1,"method":"ping"}' }, 200],
])('%j gets status %d', async ({ origin, ...init }, status) => {
  const mock = mockProvider([])
  const headers = {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    ...(origin && { origin }),
  }
  expect((await mock.fetch(mock.mcpUrl, { method: 'POST', headers, ...init })).status).toBe(status)
})

test.each([
  ['tools:\n  refund:\n    input: { order: string }', /s\.yaml:4.*give the JSON Schema of an object/],
  ['tools:\n  refund:\n    readonly: true', /s\.yaml:4.*Did you mean "readOnly"/],
  ['tools:\n  give back: {}', /s\.yaml:3.*MCP allows a name/],
  ['tools: [refund]', /expected a map/],
  ['tools: { refund: {} }\nexpect: { toolCalls: { refnud: 0 } }', /Did you mean "refund"/],
])('a mistake is named with its line: %j', async (text, message) => {
  await expect(parseScript(`steps: []\n${text}`, 's.yaml').then(mockProvider)).rejects.toThrow(message)
})
