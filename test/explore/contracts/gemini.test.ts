import { createGoogleGenerativeAI } from '@ai-sdk/google'
import { generateText, jsonSchema, stepCountIs } from 'ai'
import { expect, test } from 'vitest'
import { scenarios } from '../../../src/explore/contracts/scenarios.ts'
import { scoresOf } from '../../../src/explore/contracts/scorecard.ts'

function subject({ fetch, baseURL }, { tools, maxTurns }) {
  const model = createGoogleGenerativeAI({ apiKey: 'unused', baseURL, fetch })('gemini-2.5-flash')
  const entries = tools.map(({ name, inputSchema, execute }) => [
    name,
    { inputSchema: jsonSchema(inputSchema), execute },
  ])
  const settings = { model, tools: Object.fromEntries(entries), maxRetries: 0, stopWhen: stepCountIs(maxTurns) }
  const messages = []
  return async (content, { signal }) => {
    messages.push({ role: 'user', content })
    const { response, finishReason } = await generateText({ ...settings, messages, abortSignal: signal })
    messages.push(...response.messages)
    if (finishReason !== 'stop') throw new Error(finishReason)
  }
}

test('arguments that Gemini cannot carry are not offered', async () => {
  const uncarried = scenarios.filter(({ name }) => name === 'unreadable-arguments')
  const scores = await Array.fromAsync(scoresOf(subject, uncarried))
  expect(scores.map(({ verdict }) => verdict)).toEqual(['not_offered'])
})
