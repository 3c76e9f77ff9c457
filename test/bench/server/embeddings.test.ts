import { GoogleGenAI } from '@google/genai'
import { cosineSimilarity } from 'ai'
import OpenAI from 'openai'
import { expect, test } from 'vitest'
import { mockProvider } from '../../../src/index.ts'
import { serve } from '../wire/requests.ts'

const model = 'text-embedding-3-small'

async function clients(script = []) {
  const { provider, url } = await serve(script, 'http')
  const { embeddings } = new OpenAI({ apiKey: 'test', baseURL: `${url}/v1`, maxRetries: 0 })
  const gemini = new GoogleGenAI({ apiKey: 'test', vertexai: false, httpOptions: { baseUrl: url } }).models
  const vectors = async (input, fields = {}) =>
    (await embeddings.create({ model, input, ...fields })).data.map(({ embedding }) => embedding)
  return { provider, embeddings, gemini, vectors }
}

test("OpenAI's client gets unit vectors, the same in base64 and floats, and uses up no step", async () => {
  const { provider, embeddings, vectors } = await clients()
  const reply = await embeddings.create({ model, input: ['red fox', '?!'] })
  expect(reply).toMatchObject({ object: 'list', model, data: [{ index: 0 }, { index: 1 }], usage: { total_tokens: 3 } })
  for (const { embedding } of reply.data)
    expect([embedding.length, Math.hypot(...embedding)]).toEqual([1536, expect.closeTo(1)])
  expect(await vectors('Fox, RED!', { encoding_format: 'float' })).toEqual([reply.data[0].embedding])
  expect(await vectors([[1, 2], [3]])).toEqual([...(await vectors([1, 2])), ...(await vectors([3]))])
  expect(provider.requests).toEqual([])
  provider.verify()
})

test.each([
  ['refund days', 'a refund takes five days', 'a refund is possible', 'shipping is free'],
  ['人工审批', '需要人工审批', '审批很慢', '遥测数据'],
])('texts are near %j as far as they share its words', async (...texts) => {
  const [query, ...others] = await (await clients()).vectors(texts)
  const [most, some, none] = others.map((other) => cosineSimilarity(query, other))
  expect(most).toBeGreaterThan(some + 0.1)
  expect(some).toBeGreaterThan(none + 0.1)
})

test("the vectors never change, since users' tests hold rankings", async () => {
  expect(await (await clients()).vectors('red fox', { dimensions: 4 })).toMatchInlineSnapshot(`
    [
      [
        0.2828427255153656,
        0.1414213627576828,
        -0.8485281467437744,
        0.4242640733718872,
      ],
    ]
  `)
})

test("Google's client gets the same vectors, at the size that it asks for", async () => {
  const { gemini, vectors } = await clients()
  const contents = ['red fox', 'blue jay']
  const asked = { model: 'gemini-embedding-001', contents }
  const { embeddings } = await gemini.embedContent({ ...asked, config: { outputDimensionality: 8 } })
  expect(embeddings.map(({ values }) => values)).toEqual(await vectors(contents, { dimensions: 8 }))
  expect((await gemini.embedContent(asked)).embeddings[0].values).toHaveLength(3072)
  await expect(gemini.embedContent({ ...asked, contents: Array(101).fill('a') })).rejects.toMatchObject({ status: 400 })
})

test.each([
  [{ input: '' }, 'input'],
  [{ input: [] }, 'input'],
  [{ input: ['a', ''] }, 'input[1]'],
  [{ input: Array(2049).fill('a') }, 'input'],
  [{ input: 'a', dimensions: 0 }, 'dimensions'],
  [{ input: 'a', dimensions: 1e9 }, 'dimensions'],
])('bad request %# gets a 400 that names the field', async (fields, param) => {
  const { embeddings } = await clients()
  await expect(embeddings.create({ model, ...fields })).rejects.toMatchObject({ status: 400, param })
})

test('requests can be read, and fail where the script says', async () => {
  const embeddings = ['vectors', { fail: 'rate_limit', repeat: 2 }]
  const { provider, gemini, vectors } = await clients({ steps: [], embeddings })
  await vectors(['red fox', 'blue jay'], { dimensions: 4 })
  await expect(vectors([1, 2])).rejects.toMatchObject({ status: 429 })
  expect(() => provider.verify()).toThrow(/Step 2 of "embeddings" .* was used 1 of 2 times/)
  await expect(gemini.embedContent({ model: 'g', contents: 'owl' })).rejects.toMatchObject({ status: 429 })
  expect(await vectors('hen')).toHaveLength(1)
  expect(provider.embeddings).toEqual([
    { number: 1, model, inputs: ['red fox', 'blue jay'], dimensions: 4 },
    { number: 2, model, inputs: [[1, 2]], fault: 'rate_limit' },
    { number: 3, model: 'g', inputs: ['owl'], fault: 'rate_limit' },
    { number: 4, model, inputs: ['hen'] },
  ])
  provider.verify()
})

test.each([
  ['network', /Connection error/],
  ['malformed', /JSON/],
  ['incomplete', /JSON/],
])('the failure %s happens to the connection', async (fail, error) => {
  const { vectors } = await clients({ steps: [], embeddings: [{ fail }] })
  await expect(vectors('a')).rejects.toThrow(error)
})

test('closing the mock breaks a request that is stalled', async () => {
  const provider = mockProvider({ steps: [], embeddings: [{ fail: 'timeout' }] })
  const stalled = provider.fetch('http://mock.invalid/v1/embeddings', { method: 'POST', body: '{"input":"a"}' })
  await expect.poll(() => provider.embeddings.length).toBe(1)
  await provider.close()
  await expect(stalled).rejects.toThrow()
})

test('a part that makes no sense for embeddings is refused', () => {
  expect(() => mockProvider({ steps: [], embeddings: ['Done.'] })).toThrow(/embeddings, step 1: .*Valid here: vectors/)
})
