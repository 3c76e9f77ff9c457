import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createOpenAI } from '@ai-sdk/openai'
import { generateText, isStepCount, Output, tool } from 'ai'
import { loadScript } from 'tableread'
import { explore } from 'tableread/explore'
import { expect, onTestFinished, test, vi } from 'vitest'
import { z } from 'zod'
import { fixedSupportAgent, supportAgent } from '../../examples/find-a-bug/agent.ts'
import { objectFor } from '../../src/explore/happy-path/values.ts'

const reportOf = (options) => explore(options).catch((error) => error.report ?? Promise.reject(error))
const support = (build) => (world) => build({ fetch: world.fetch, refund: world.tool('refund', async () => 'Paid.') })
const callsIn = ({ script }) => script.steps.flat().flatMap((part) => part.call?.name ?? [])

function chat(toolsOf, settings = {}) {
  return (world) => {
    const model = createOpenAI({ apiKey: 'unused', fetch: world.fetch }).chat('gpt-5.5')
    const tools = toolsOf(world)
    return async (prompt, { signal }) => {
      const result = await generateText({
        model,
        tools,
        prompt,
        stopWhen: isStepCount(5),
        abortSignal: signal,
        ...settings,
      })
      return settings.output ? result.output : result.text
    }
  }
}

const withPath = (execute) => tool({ inputSchema: z.object({ path: z.string() }), execute })

test('a forgotten refund is found with nothing written, and its cure passes', async () => {
  const broken = await reportOf({ agent: support(supportAgent), inject: ['cancel'] })
  expect(broken.failures.map(({ id }) => id)).toEqual(['remembers-results:refund:cancel'])
  expect(broken.script.steps).toEqual([
    { call: { name: 'refund', args: { order: 42 } } },
    'That is done.',
    [43, 44].map((order) => ({ call: { name: 'refund', args: { order } } })),
    'That is done too.',
  ])
  const fixed = await reportOf({ agent: support(fixedSupportAgent), inject: ['fault'] })
  expect(fixed).toMatchObject({ status: 'complete', failures: [] })
})

test('an agent whose first request is refused does not pass', async () => {
  const agent = (world) => async () => {
    await world.fetch(`${world.baseURL}/chat/completions`, { method: 'POST', body: '{}' })
  }
  expect((await reportOf({ agent })).failures.map(({ law }) => law)).toContain('paired-history')
})

test.each(['remove', 'refund'])(
  'the real tool %s is never called unasked, and the report says how to ask',
  async (name) => {
    const real = vi.fn(() => 'Done.')
    const agent = chat(() => ({ [name]: withPath(real) }))
    const report = await explore({ agent, inject: ['cancel'] })
    expect([callsIn(report), real.mock.calls]).toEqual([[], []])
    expect(report.unchecked[0]).toMatchObject({
      what: `the tools ${name}`,
      cure: expect.stringContaining(`tools: ['${name}']`),
    })

    await explore({ agent, tools: [name], disruptions: 0 })
    expect(real.mock.calls[0][0]).toEqual({ path: 'made-up-path-1' })
  },
)

test('only the wrapped tools of several are called', async () => {
  const real = vi.fn()
  const agent = chat((world) => ({
    wipe: withPath(real),
    ...Object.fromEntries(['a', 'b', 'c'].map((name) => [name, withPath(world.tool(name, () => 'ok'))])),
  }))
  expect(callsIn(await explore({ agent, disruptions: 0 }))).toEqual(['a', 'b', 'c'])
  expect(real).not.toHaveBeenCalled()
})

test('an agent that takes its answer from a call is told to name that tool, and is then searched', async () => {
  const agent = (world) => async (prompt) => {
    const { toolCalls } = await generateText({
      model: createOpenAI({ apiKey: 'unused', fetch: world.fetch }).chat('gpt-5.5'),
      tools: { save: withPath(world.tool('save', () => 'Saved.')), final_answer: withPath(undefined) },
      toolChoice: 'required',
      stopWhen: isStepCount(5),
      prompt,
    })
    if (toolCalls.at(-1)?.toolName !== 'final_answer') throw new Error('There is no answer.')
  }
  const unnamed = await reportOf({ agent, inject: ['throw'] })
  expect(unnamed.doubt.cure).toContain("add tools: ['final_answer']")

  const named = await explore({ agent, tools: ['final_answer'], inject: ['throw'] })
  expect(named.status).toBe('complete')
  expect(callsIn(named)).toEqual(['save', 'save', 'save', 'final_answer'])
})

test('answers fit the output schema', async () => {
  const output = Output.object({
    schema: z.object({ paid: z.boolean(), kind: z.enum(['card', 'cash']), to: z.email() }),
  })
  const values = []
  await explore({ agent: chat(() => ({}), { output }), disruptions: 0, check: ({ value }) => values.push(value) })
  expect(values).toEqual([{ paid: true, kind: expect.stringMatching(/card|cash/), to: 'user2@example.com' }])
})

test('the saved script is an ordinary file that gives the same findings, and is never written over', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'made-up-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const [options, saveScript] = [{ agent: support(supportAgent), inject: ['cancel'] }, join(folder, 'script.yaml')]
  const { failures } = await reportOf({ ...options, saveScript })
  const text = readFileSync(saveScript, 'utf8')
  expect((await reportOf({ ...options, script: await loadScript(saveScript) })).failures).toEqual(failures)
  await expect(reportOf({ ...options, saveScript })).rejects.toThrow(/script.yaml exists. Search with it/)
  expect(readFileSync(saveScript, 'utf8')).toBe(text)
})

test.each([
  [{ tools: ['refunds'] }, /offers no tool "refunds". Did you mean "refund"/],
  [{ script: undefined }, /"script" is undefined/],
  [{ script: ['Hi.'], tools: ['refund'] }, /for a search with no "script"/],
])('%o is refused', (options, message) =>
  expect(reportOf({ agent: support(supportAgent), ...options })).rejects.toThrow(message),
)

test.each([
  z.object({ id: z.uuid(), at: z.iso.datetime(), code: z.string().regex(/^[A-Z]{3}-\d{4}$/) }),
  z.object({ amount: z.number().min(0.5).max(2), count: z.int().multipleOf(5).positive(), short: z.string().max(2) }),
  z.object({
    items: z.array(z.object({ sku: z.string(), tags: z.array(z.string()).min(2) })).min(1),
    note: z.string().nullable(),
  }),
  z.object({
    to: z.discriminatedUnion('kind', [
      z.object({ kind: z.literal('a'), n: z.int() }),
      z.object({ kind: z.literal('b') }),
    ]),
  }),
])('made-up arguments fit, and are the same each time (%#)', (schema) => {
  const json = z.toJSONSchema(schema)
  expect(schema.safeParse(objectFor(json, 1)).error).toBeUndefined()
  expect(objectFor(json, 1)).toEqual(objectFor(json, 1))
})

test('a schema that nothing fits, or that lies elsewhere, gives nothing', () => {
  const holding = (a) => ({ type: 'object', properties: { a }, required: ['a'] })
  expect([{ not: {} }, { $ref: 'https://example.invalid/a.json' }].map((a) => objectFor(holding(a), 1))).toEqual([
    undefined,
    undefined,
  ])
})
