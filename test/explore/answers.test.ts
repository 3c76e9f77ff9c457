import { createOpenAI } from '@ai-sdk/openai'
import { generateText, hasToolCall, isStepCount, Output, tool } from 'ai'
import { call } from 'tableread'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { reportOf } from './loop.ts'

// An agent that demands a form of its answers demands it of the answer to the explorer's own last message too.

const refund = call('refund', { order: 42 })
const schema = z.object({ paid: z.boolean() })
const inputSchema = z.object({ order: z.number() })

function agentWith({ tools, ...settings }, answerOf) {
  return (world) => {
    const model = createOpenAI({ fetch: world.fetch, apiKey: 'unused' }).chat('gpt-5.5')
    const all = { refund: tool({ inputSchema, execute: world.tool('refund', () => 'Paid.') }), ...tools }
    const options = { stopWhen: isStepCount(5), ...settings, model, tools: all }
    return async (prompt, { signal }) => answerOf(await generateText({ ...options, prompt, abortSignal: signal }))
  }
}

test.each([
  ['written', '{"paid":true}'],
  ['made by a function', ({ items }) => JSON.stringify({ paid: items.some(({ type }) => type === 'result') })],
])('structured output that is %s raises no alarm', async (_, answer) => {
  const agent = agentWith({ output: Output.object({ schema }) }, ({ output }) => output)
  expect(await reportOf({ script: [refund, answer], agent })).toMatchObject({ status: 'complete', failures: [] })
})

const byCall = { toolChoice: 'required', tools: { answer: tool({ inputSchema: schema }) } }
const script = [refund, call('answer', { paid: true })]

test('an answer may be a last call that nothing runs, and a cut one is no success', async () => {
  const careful = agentWith(byCall, ({ toolCalls }) => schema.parse(toolCalls.at(-1).input))
  expect(await reportOf({ script, agent: careful })).toMatchObject({ status: 'complete', failures: [] })
  const hasty = agentWith({ ...byCall, stopWhen: hasToolCall('answer') }, () => {})
  const { failures } = await reportOf({ script, agent: hasty, inject: ['fault'] })
  expect(failures).toMatchObject([{ law: 'honest-success', replay: ['request 2: length inside arguments'] }])
})

test('where text is allowed, that call is a tool that was not wrapped', async () => {
  const agent = agentWith({ ...byCall, toolChoice: 'auto' }, () => {})
  const { status, unchecked } = await reportOf({ script, agent, disruptions: 0 })
  expect([status, unchecked[0].what]).toEqual(['complete', expect.stringContaining('during answer')])
})
