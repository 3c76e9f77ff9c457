import { inspect } from 'node:util'
import { createAnthropic } from '@ai-sdk/anthropic'
import { createGoogleGenerativeAI } from '@ai-sdk/google'
import { createOpenAI } from '@ai-sdk/openai'
import { fail, mockProvider, say, scriptedModel, stop } from 'tableread'
import { fromAiSdk } from 'tableread/ai-sdk'
import { judgeEvidence, modelsForRoles } from 'tableread/judge'
import { expect, test } from 'vitest'

const asked = { question: 'How long?', passages: [{ id: 'a', text: 'Five days.' }] }
const verdict = JSON.stringify({ reason: 'Stated.', cites: ['a'], sufficient: true, nextQuery: '' })

test.each([
  ['chat', (options) => createOpenAI(options).chat('gpt-5.5'), /"strict":true/],
  ['responses', (options) => createOpenAI(options)('gpt-5.5'), /"strict":true/],
  ['anthropic', (options) => createAnthropic(options)('claude-sonnet-4-6'), /"json_schema"/],
  ['gemini', (options) => createGoogleGenerativeAI(options)('gemini-2.5-flash'), /"response(Json)?Schema"/],
])('%s gets the schema natively, and accepts the history of a retry', async (_, connect, native) => {
  await using provider = mockProvider([[say(verdict), stop('length')], ' ', verdict])
  const model = fromAiSdk(connect({ apiKey: 'test', fetch: provider.fetch }))
  const { counts } = await judgeEvidence({ model, ...asked, onInvalid: 'retry' })
  expect(counts).toEqual({ truncated: 1, empty: 1, sufficient: 1 })
  expect(JSON.stringify(provider.requests[0].raw.body)).toMatch(native)
})

test('a role takes what it leaves out from the default, but no key to another address', () => {
  const seen = []
  const table = {
    default: { model: 'big', baseURL: 'http://127.0.0.1:1', apiKey: 'first-key' },
    judge: { model: 'small', apiKey: '' },
    report: { baseURL: 'http://127.0.0.1:2' },
  }
  modelsForRoles(table, (endpoint) => seen.push(endpoint) && scriptedModel([]))
  expect(seen).toEqual([
    { ...table.default, model: 'small' },
    table.default,
    { model: 'big', baseURL: 'http://127.0.0.1:2', apiKey: 'none' },
  ])
})

test('a key is in no model, error or result', async () => {
  const table = { default: { model: 'm', apiKey: 'open sesame' } }
  const models = modelsForRoles(table, ({ apiKey }) => scriptedModel([fail({ kind: 'auth', message: `No ${apiKey}` })]))
  const result = await judgeEvidence({ model: models.judge, ...asked })
  expect(result.reason).toBe('judge_model_error: No [masked]')
  expect(inspect([models, result], { depth: 9, showHidden: true })).not.toContain('sesame')
  const broken = (endpoint) => {
    throw new Error(`Bad ${endpoint.apiKey}`)
  }
  expect(() => modelsForRoles(table, broken)).toThrow(/^Bad \[masked]$/)
})

test.each([
  [{ 'follow-up': { model: 'm' } }, 'Did you mean "followUp"?'],
  [{ judge: { model: 'm' } }, 'The role "followUp" has no model'],
])('the table %j is refused', (table, message) => {
  expect(() => modelsForRoles(table, () => scriptedModel([]))).toThrow(message)
})

test.each([
  [{ model: 'local', baseUrl: 'http://mock.invalid' }, 'Did you mean "baseURL"?'],
  ['local', 'The role "judge" takes { model, baseURL, apiKey }, not a string.'],
])('the role %j is refused, and not sent to the default address', (judge, message) =>
  expect(() => modelsForRoles({ default: { model: 'm' }, judge }, () => expect.unreachable())).toThrow(message),
)
