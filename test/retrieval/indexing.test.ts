import { inspect } from 'node:util'
import { createGoogleGenerativeAI } from '@ai-sdk/google'
import { createOpenAI } from '@ai-sdk/openai'
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import { QdrantClient } from '@qdrant/js-client-rest'
import { mockProvider } from 'tableread'
import { neo4jRetriever } from 'tableread/retrieval/neo4j'
import { qdrantRetriever } from 'tableread/retrieval/qdrant'
import { sqliteRetriever } from 'tableread/retrieval/sqlite'
import { expect, test } from 'vitest'
import { embeddingOf, idsOf, localServer } from './helpers.ts'

const good = { id: 'good', text: 'word' }
const word = { query: 'word', mode: 'sparse' } as const

test.each([
  ['OpenAI', (options) => createOpenAI(options).embedding('text-embedding-3-small')],
  ['Google', (options) => createGoogleGenerativeAI(options).embedding('gemini-embedding-001')],
  [
    'a compatible server',
    (options) => createOpenAICompatible({ ...options, name: 'x', baseURL: 'http://mock.invalid' }).embeddingModel('m'),
  ],
])("vectors come from the AI SDK's model for %s", async (_, connect) => {
  await using provider = mockProvider([])
  using index = sqliteRetriever(':memory:', { embedding: connect({ apiKey: 'test', fetch: provider.fetch }) })
  await index.add(['red fox', 'blue jay'].map((text) => ({ id: text, text })))
  expect(idsOf(await index.search({ query: 'jay', mode: 'dense' }))).toEqual(['blue jay', 'red fox'])
})

test.each([
  [{ id: 7, text: 'a' }, 'passages[1] needs an "id"'],
  [null, 'passages[1] needs an "id"'],
  [{ id: 'a', text: ' \n' }, 'passages[1] ("a") has no "text"'],
  [{ id: 'a', text: 'a'.repeat(1_000_001) }, 'Split it'],
  [{ id: 'a', text: 'a', metadata: { tags: new Set(['x']) } }, 'A Set has no JSON form'],
  [{ id: 'a', text: 'a', metadata: [] }, 'must be a JSON object'],
  [{ id: 'a', text: 'a', metadata: { n: 1n } }, 'must be a JSON object'],
  [{ id: 'a', text: 'a', links: 'b' }, 'must be a list of passage ids'],
  [good, 'passages[1] repeats the id "good"'],
])('bad passage %# is named, and none is stored', async (bad, message) => {
  using index = sqliteRetriever(':memory:')
  await expect(index.add([good, bad])).rejects.toThrow(message)
  await expect(index.search(word)).rejects.toMatchObject({ code: 'missing_collection' })
})

test.each([
  [{ ...word, query: ' ' }, '"query" must be some text'],
  [{ ...word, query: 'a'.repeat(10_001) }, 'longer than 10,000'],
  [{ ...word, limit: 0 }, '"limit" must be a whole number from 1 to 1,000'],
  [{ ...word, mode: 'Sparse' }, 'Did you mean "sparse"?'],
  [{ ...word, mode: 'dense' }, 'Give it an "embedding" model'],
  [{ query: 'word' }, 'needs a "mode". It has sparse.'],
  [{ ...word, filter: { tenant: 'a' } }, 'search() has no option "filter"'],
  ['word', 'search() takes { query, mode, limit }'],
])('bad request %# is named', (request, message) =>
  expect(sqliteRetriever(':memory:').search(request)).rejects.toThrow(message),
)

test.each([[[]], [[0, 0]], [[1, Number.NaN]]])('the vector %j is refused', async (vector) => {
  using index = sqliteRetriever(':memory:', { embedding: embeddingOf(() => vector) })
  await expect(index.add([good])).rejects.toMatchObject({ code: 'embedding_failed' })
})

test.each([
  [async () => [[1]], 'must give { embeddings }'],
  [async () => ({ embeddings: [{ values: [1] }] }), 'must give { embeddings }'],
  [() => Promise.reject(new Error('Headers Timeout Error')), 'Headers Timeout Error'],
])('embedding failure %# is named', async (doEmbed, message) => {
  using index = sqliteRetriever(':memory:', { embedding: { modelId: 'm', doEmbed } })
  await expect(index.add([good])).rejects.toThrow(message)
})

test.each([
  ['Acme™ widgets', 'Acme'],
  ['A refund¹ is due', 'refund'],
  ['Since 2024¹²', '2024'],
  ['Step①', 'step'],
  ['In the EU²', 'EU'],
  ['40 m²', 'm2'],
  ['40 m2', 'm²'],
  ['CO₂', 'co2'],
  ['Łódź', 'lodz'],
  ['Đà Nẵng', 'da'],
  ['København', 'kobenhavn'],
  ['cœur', 'coeur'],
  ['Ёлка', 'елка'],
  ['مـــدرسة', 'مدرسة'],
  ['λόγος.Το', 'λογος'],
  ['집에 간다', '집'],
])('%s is found by %s', async (text, query) => {
  using index = sqliteRetriever(':memory:')
  await index.add([good, { id: 'it', text }])
  expect(idsOf(await index.search({ query, mode: 'sparse' }))).toEqual(['it'])
})

test('an embedding failure says how much was stored, and holds no key', async () => {
  const vectorFor = (text) => (text === 'bad' ? Promise.reject(new Error('Wrong API key: sesame')) : [1])
  using index = sqliteRetriever(':memory:', { embedding: embeddingOf(vectorFor, { maxEmbeddingsPerCall: 1 }) })
  const error = await index.add([good, { id: 'bad', text: 'bad' }]).catch((error) => error)
  expect(error).toMatchObject({ code: 'embedding_failed', message: expect.stringContaining('first 1 passage,') })
  expect(inspect(error)).not.toContain('sesame')
  expect(idsOf(await index.search(word))).toEqual(['good'])
})

test('a batch of long passages stays within what providers take in one request', async () => {
  const sizes = []
  const doEmbed = async ({ values }) => sizes.push(values.length) && { embeddings: values.map(() => [1]) }
  using index = sqliteRetriever(':memory:', { embedding: { modelId: 'm', doEmbed } })
  await index.add(Array.from({ length: 25 }, (_, at) => ({ id: `${at}`, text: 'word '.repeat(2000) })))
  expect(sizes).toEqual([10, 10, 5])
})

test('writes land in the order in which they were asked for', async () => {
  const slow = Promise.withResolvers()
  using index = sqliteRetriever(':memory:', { embedding: embeddingOf((text) => (text === 'old' ? slow.promise : [1])) })
  const writes = ['old', 'new'].map((text) => index.add([{ id: 'a', text }]))
  setImmediate(slow.resolve, [1])
  await Promise.all(writes)
  expect((await index.search({ query: 'a', mode: 'dense' })).passages).toMatchObject([{ text: 'new' }])
})

test.each([
  [() => qdrantRetriever(undefined, { collection: 'a' }), 'npm install @qdrant/js-client-rest'],
  [() => neo4jRetriever(undefined, { collection: 'a' }), 'npm install neo4j-driver'],
  [() => neo4jRetriever({ executeQuery() {} }, { collection: 'a`) DELETE n' }), 'must be a label'],
  [() => qdrantRetriever({ query() {} }, { collection: '../a' }), 'with no slash'],
  [() => sqliteRetriever(':memory:', { embeddings: {} }), 'Did you mean "embedding"?'],
  [() => qdrantRetriever({ query() {} }, { collectionName: 'a' }), 'Did you mean "collection"?'],
  [() => neo4jRetriever({ executeQuery() {} }, { collection: 'a', hop: 2 }), 'Did you mean "hops"?'],
  [() => sqliteRetriever(':memory:', { embedding: 'openai/small' }), 'must be an embedding model'],
])('bad set-up %# gives its cure', (create, message) => expect(create).toThrow(message))

test.each([
  [401, 'auth'],
  [400, 'rejected'],
  [404, 'missing_collection'],
  [429, 'unavailable'],
  [503, 'unavailable'],
])("Qdrant's HTTP %i is %s", async (status, code) => {
  const port = await localServer((_, response) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end('{"status":{"error":"No."}}'),
  )
  const client = new QdrantClient({ url: `http://127.0.0.1:${port}`, checkCompatibility: false })
  await expect(qdrantRetriever(client, { collection: 'a' }).search(word)).rejects.toMatchObject({ code })
})
