import { generate, mockProvider } from 'tableread'
import { expect, test } from 'vitest'
import { models, providers, user } from './providers.ts'

const string = { type: 'string' }
const object = (properties, more = {}) => ({ type: 'object', properties, ...more })

async function sent(inputSchema, provider = 'chat') {
  const mock = mockProvider(['Fine.'])
  const tools = [{ name: 'act', description: 'Acts.', inputSchema }]
  const before = structuredClone(inputSchema)
  await generate(models[provider]({ fetch: mock.fetch }), { items: [user('Hello')], tools })
  mock.verify()
  expect(inputSchema).toEqual(before)
  return mock.requests[0].tools[0]
}

const branches = [
  object({ by: { const: 'id' }, id: string }, { required: ['by', 'id'] }),
  object({ by: { const: 'name' }, name: string }, { required: ['by', 'name'] }),
]

const cases = [
  [
    'an array with no items, at any depth',
    object({ rows: { anyOf: [{ type: ['array', 'null'] }] } }),
    object({ rows: { anyOf: [{ type: ['array', 'null'], items: {} }] } }),
  ],
  [
    'a tuple of draft 7',
    object({ pair: { type: 'array', items: [string, { type: 'array' }], additionalItems: false } }),
    object({ pair: { type: 'array', prefixItems: [string, { type: 'array', items: {} }], items: {}, maxItems: 2 } }),
  ],
  [
    'the keywords of drafts 3 and 4, and nulls',
    object({ n: { type: 'number', minimum: 0, exclusiveMinimum: true, required: true } }, { required: null }),
    object({ n: { type: 'number', exclusiveMinimum: 0 } }),
  ],
  [
    'alternatives at the top',
    { type: 'object', oneOf: branches },
    object({ by: { anyOf: [{ const: 'id' }, { const: 'name' }] }, id: string, name: string }),
  ],
  [
    'a reference at the top',
    { allOf: [{ $ref: '#/$defs/in' }], $defs: { in: branches[0] } },
    { ...branches[0], $defs: { in: branches[0] } },
  ],
  [
    'a reference into what was left out',
    { anyOf: [object({ a: string }), object({ b: { $ref: '#/anyOf/0/properties/a' } })] },
    object({ a: string, b: {} }),
  ],
  [
    'properties and values that are named like keywords',
    object({ required: string, items: string, $schema: { default: { type: 'array' }, const: null } }),
    object({ required: string, items: string, $schema: { default: { type: 'array' }, const: null } }),
  ],
]

test.each(cases)('%s', async (_, given, expected) => {
  expect((await sent(given)).inputSchema).toEqual(expected)
})

test.each(providers)('%s takes each of them', async (provider) => {
  for (const [, given] of cases) await sent(given, provider)
})

test('the model is told what was left out', async () => {
  expect((await sent({ type: 'object', oneOf: branches })).description).toBe(
    `Acts.\n\nThe input must also fit this schema: ${JSON.stringify({ oneOf: branches })}`,
  )
})

test('a key that Claude refuses moves to the description, for Claude alone', async () => {
  const given = object({ $filter: string, top: string }, { additionalProperties: false })
  const { inputSchema, description } = await sent(given, 'anthropic')
  expect(inputSchema).toEqual(object({ top: string }))
  expect(description).toContain('"$filter":{"type":"string"}')
  expect((await sent(given)).inputSchema).toEqual(given)
})
