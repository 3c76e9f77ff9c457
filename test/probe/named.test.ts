import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { generate, mockProvider } from '../../src/index.ts'
import { addressOf, namedModel, providers } from '../../src/providers/named.ts'

beforeEach(() => {
  for (const { keyVariables, urlVariable } of Object.values(providers)) {
    for (const name of [...keyVariables, urlVariable]) vi.stubEnv(name, undefined)
  }
})
afterEach(() => vi.unstubAllEnvs())

test.each([
  ['openai:gpt-5.5', '/v1/', 'responses', '/v1/responses'],
  [' Compatible:qwen3:0.6b', '/v1', 'chat', '/v1/chat/completions'],
  ['anthropic:claude', '', 'anthropic', '/v1/messages'],
  ['anthropic:claude', '/gateway/v1', 'anthropic', '/gateway/v1/messages'],
  ['google:gemini', '/gateway', 'gemini', '/gateway/v1beta/models/gemini:streamGenerateContent?alt=sse'],
])('%s at "%s" speaks %s', async (name, base, protocol, path) => {
  const { fetch, requests } = mockProvider(['Hi.'])
  const model = await namedModel(name, { baseURL: `http://127.0.0.1${base}`, fetch })
  expect((await generate(model, { items: [{ type: 'input', role: 'user', content: 'Go.' }] })).text).toBe('Hi.')
  expect(requests).toMatchObject([{ protocol, model: name.replace(/^.*?:/, ''), raw: { path } }])
})

test('the key comes from the variables of the official SDKs', () => {
  vi.stubEnv('GEMINI_API_KEY', '')
  vi.stubEnv('GOOGLE_API_KEY', 'secret\r\n')
  const found = { apiKey: 'secret', keyVariable: 'GOOGLE_API_KEY' }
  expect(addressOf('google:g')).toMatchObject(found)
})

test.each([
  ['https://api.openai.com/v1', 'secret'],
  ['https://EU.api.openai.com/v1', 'secret'],
  ['http://api.openai.com/v1', undefined],
  ['https://api.openai.com.example/v1', undefined],
  ['https://notapi.openai.com/v1', undefined],
  ['http://127.0.0.1:1/v1', undefined],
])('%s gets the key %s, unless one is given', (baseURL, apiKey) => {
  vi.stubEnv('OPENAI_API_KEY', 'secret')
  expect(addressOf('compatible:m', { baseURL }).apiKey).toBe(apiKey)
  expect(addressOf('compatible:m', { baseURL, apiKey: 'named' }).apiKey).toBe('named')
  vi.stubEnv('OPENAI_BASE_URL', baseURL)
  expect(addressOf('openai:m')).toMatchObject({ apiKey, withheld: apiKey ? undefined : 'OPENAI_API_KEY' })
})

test.each([
  ['gpt-5.5', undefined, 'is not PROVIDER:NAME'],
  ['openai:', undefined, 'is not PROVIDER:NAME'],
  ['antropic:c', undefined, 'Did you mean "anthropic"?'],
  ['anthropic:c', undefined, 'Set ANTHROPIC_API_KEY'],
  ['compatible:m', undefined, 'needs a base URL'],
  ['compatible:m', 'localhost:8080', 'not an HTTP URL'],
  ['compatible:m', 'http://me:secret@127.0.0.1', /^The base URL may have no user name, password, query or fragment.$/],
])('%s at %s is refused', (name, baseURL, message) => {
  expect(() => addressOf(name, { baseURL })).toThrow(message)
})
