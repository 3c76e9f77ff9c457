import { gate, mockProvider } from 'tableread'
import { explore } from 'tableread/explore'
import { expect, test } from 'vitest'

const send = (provider, route) => {
  const [method, path] = route.split(' ')
  return provider.fetch(`http://mock.invalid${path}`, { method })
}

test('a swallowed 404 fails verify, which names the route without its query, and the cure', async () => {
  const provider = mockProvider([])
  expect((await send(provider, 'POST /v1/moderations?key=secret')).status).toBe(404)
  expect(provider.verify).toThrow(/no route for POST \/v1\/moderations, .*allowRoutes: \["POST \/v1\/moderations"\]/s)
})

test('a test that waits at a gate hears of it at once', async () => {
  const provider = mockProvider([[gate('held'), 'Done.']])
  await send(provider, 'POST /v1/chat/complete')
  await expect(provider.gate('held').reached).rejects.toThrow('no route for POST /v1/chat/complete')
})

test('allowRoutes lets only the routes that it names go by', async () => {
  const provider = mockProvider({ steps: [], allowRoutes: ['post /v1/moderations', 'GET /v1/files/*'] })
  for (const route of ['POST /v1/moderations', 'GET /v1/files/f1?x=1'])
    expect((await send(provider, route)).status).toBe(404)
  provider.verify()
  await send(provider, 'DELETE /v1/files/f1')
  expect(provider.verify).toThrow('DELETE /v1/files/f1')
})

test.each(['/v1/files', 'POST v1/files', 'GET /v1/files?limit=1'])(
  'allowRoutes refuses "%s", which would match nothing',
  (route) => {
    expect(() => mockProvider({ steps: [], allowRoutes: [route] })).toThrow('give a method and a path')
  },
)

test.each([
  'HEAD /',
  'GET /health',
  'POST /v1/analytics/codex/turn-costs',
  'POST /v1/traces/ingest',
  'GET /.well-known/oauth-protected-resource/mcp',
])('%s, which clients send on their own account, fails nothing', async (route) => {
  const provider = mockProvider([])
  await send(provider, route)
  provider.verify()
})

test.each([
  ['always', () => true],
  ['only after a failure', (hasFailed) => hasFailed],
])('a search of an agent that gets a 404 %s is inconclusive, until the route is allowed', async (_, asks) => {
  const agent = (world) => async (content) => {
    const post = (path, body) => world.fetch(`${world.baseURL}${path}`, { method: 'POST', body: JSON.stringify(body) })
    const response = await post('/chat/completions', { model: 'm', messages: [{ role: 'user', content }] })
    if (asks(!response.ok)) await post('/moderations', {})
    if (!response.ok) throw new Error('The model failed.')
    if ((await response.json()).choices[0].finish_reason !== 'stop') throw new Error('The reply was cut.')
  }
  const search = (more) => explore({ agent, script: { steps: ['Done.'], ...more }, inject: ['fault'] })
  expect(await search({}).catch(({ report }) => report)).toMatchObject({
    status: 'inconclusive',
    doubt: { cause: expect.stringContaining('POST /v1/moderations'), cure: expect.stringContaining('allowRoutes') },
  })
  expect((await search({ allowRoutes: ['POST /v1/moderations'] })).status).toBe('complete')
})
