import { once } from 'node:events'
import { get } from 'node:http'
import Anthropic from '@anthropic-ai/sdk'
import { GoogleGenAI } from '@google/genai'
import OpenAI from 'openai'
import { expect, test } from 'vitest'
import { requestOf, serve } from '../wire/requests.ts'

test('model lists and token counts use up no step', async () => {
  const { provider, url } = await serve([], 'http')
  const [apiKey, model, text] = ['test', 'some-model', 'x'.repeat(40)]
  const openAi = new OpenAI({ apiKey, baseURL: `${url}/v1` })
  expect((await openAi.models.list()).data).toMatchObject([{ id: 'tableread' }])
  expect(await openAi.models.retrieve(model)).toMatchObject({ id: model, object: 'model' })
  expect(await openAi.responses.inputTokens.count({ model, input: text })).toMatchObject({ input_tokens: 10 })
  const anthropic = new Anthropic({ apiKey, baseURL: url })
  expect((await anthropic.models.list()).data).toMatchObject([{ id: 'tableread', type: 'model' }])
  const messages = [{ role: 'user', content: text }]
  expect(await anthropic.messages.countTokens({ model, messages })).toEqual({ input_tokens: 10 })
  const { models } = new GoogleGenAI({ apiKey, vertexai: false, httpOptions: { baseUrl: url } })
  expect((await models.list()).page).toMatchObject([{ name: 'models/tableread' }])
  expect(await models.get({ model })).toMatchObject({ name: `models/${model}` })
  expect(await models.countTokens({ model, contents: text })).toMatchObject({ totalTokens: 10 })
  expect(provider.requests).toEqual([])
})

test.each([
  ['/chat/completions/', 'chat'],
  ['/openai/deployments/mine/chat/completions?api-version=1', 'chat'],
  ['/v1beta/openai/chat/completions', 'chat'],
  ['/backend-api/codex/responses', 'responses'],
  ['/v1/v1/messages?beta=true', 'anthropic'],
  ['/v1/projects/p/locations/l/publishers/anthropic/models/claude-haiku-4-5@20251001:rawPredict', 'anthropic'],
  ['/v1beta1/projects/p/locations/l/publishers/google/models/gemini-2.5-pro:generateContent', 'gemini'],
  ['/v1/models/gemini-2.5-pro%3AgenerateContent', 'gemini'],
])('%s is %s', async (path, protocol) => {
  const { provider, send } = await serve(['Fine.'])
  await send(path, { method: 'POST', body: JSON.stringify(requestOf(protocol)) })
  expect(provider.requests).toMatchObject([{ protocol, outcome: 'answered' }])
})

test.each(['qwen3:4b', 'ft:gpt-4o:acme::a1'])('the model %s can be asked for by name', async (id) => {
  const response = await (await serve([])).send(`/v1/models/${id}`)
  expect(await response.json()).toMatchObject({ id })
})

test('a WebSocket upgrade gets a 426', async () => {
  const { provider, url } = await serve([], 'http')
  const headers = { connection: 'Upgrade', upgrade: 'websocket' }
  const [response] = await once(get(`${url}/v1/responses`, { headers }), 'response')
  expect(response.resume().statusCode).toBe(426)
  expect(provider.requests).toEqual([])
})

test('an unknown route gets a 404 that verify mentions, without its query', async () => {
  const { provider, send } = await serve(['Unused.'])
  const response = await send('/v1/moderations?key=secret', { method: 'POST', body: '{}' })
  expect([response.status, await response.text()]).toEqual([404, expect.stringContaining('POST /v1/moderations.')])
  expect(provider.verify).toThrow('no route for POST /v1/moderations,')
})
