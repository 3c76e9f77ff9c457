import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import OpenAI from 'openai'
import { call, think } from 'tableread'
import { fromAiSdk } from 'tableread/ai-sdk'
import { expect, test } from 'vitest'
import { loop, oneCall, reportOf } from './loop.ts'
import { runtimeSearch } from './runtime-searches.ts'
import { chatWith } from './sdks.ts'

const steps = [[think('Both.'), call('lookup', { order: 42 }), call('email', { to: 'Zoë' })], 'Done.']

test.each([
  ['deepseek', 'deepseek-v4-flash'],
  ['mistral-strict', 'magistral-medium-latest'],
  ['openrouter', 'google/gemini-3-flash-preview'],
  ['groq', 'openai/gpt-oss-120b'],
])('our runtime keeps every law under %s', async (dialect, id) => {
  const name = dialect.replace('-strict', '')
  const modelOf = ({ fetch, baseURL }) => fromAiSdk(createOpenAICompatible({ name, fetch, baseURL })(id))
  const search = runtimeSearch({ dialect, steps }, modelOf)
  const inject = ['fault', 'reshape', 'bad-reply', 'cancel', 'steer']
  const report = await reportOf({ ...search, needsApproval: [], inject, disruptions: 1 })
  expect(report).toMatchObject({ status: 'complete', failures: [] })
})

/** An agent that knows only OpenAI: it keeps no reasoning, and takes `content` for text. */
test.each([
  ['deepseek', 'deepseek-v4-flash', ['paired-history', 'usable-afterwards']],
  ['deepseek', 'deepseek-chat', []],
  ['mistral', 'mistral-large-latest', []],
  ['groq', 'llama-3.3-70b-versatile', []],
])('reasoning comes under %s only if %s may send it', async (dialect, model, laws) => {
  const connect = ({ fetch, baseURL }) => {
    const asModel = (url, init) => fetch(url, { ...init, body: JSON.stringify({ ...JSON.parse(init.body), model }) })
    return chatWith(new OpenAI({ apiKey: 'unused', baseURL, fetch: asModel }), true)
  }
  const script = { dialect, steps: oneCall }
  const { failures } = await reportOf({ script, agent: loop({ connect }), inject: ['reshape'], disruptions: 1 })
  expect(failures.map(({ law, replay }) => [law, replay])).toEqual(
    laws.map((law) => [law, ['request 1: reasoning first']]),
  )
})
