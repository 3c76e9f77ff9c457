import { type Item, optional, usage } from 'tableread'
import { createRuntime, memoryStore, tool } from 'tableread/runtime'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { anyObject, lines, stage, use, workbench } from './helpers.ts'

const unused = [['Unused.', optional()]]

test('the same id twice is one run, even at once from two processes', async () => {
  const { runtime, another, sent } = stage(['Done.'])
  const runs = await Promise.all([runtime.start('Go', { id: 'r' }), another().start('Go', { id: 'r' })])
  await Promise.all(runs.map((run) => run.settled()))
  expect((await (await runtime.start('Go', { id: 'r' })).settled()).text).toBe('Done.')
  expect(sent()).toEqual(['user: Go'])
})

test('instructions, settings, tools, imported history and images reach the model', async () => {
  const settings = { maxOutputTokens: 99, toolChoice: 'auto', providerOptions: { acme: { a: 1 } } } as const
  const look = tool({ description: 'Looks.', input: anyObject, execute: () => '' })
  const { runtime, model } = stage(['A cat.'], { instructions: 'Be kind.', settings, tools: { look } })
  const history: Item[] = [
    { type: 'input', role: 'user', content: 'Earlier' },
    { type: 'call', id: 'old', name: 'look', args: '{}' },
    { type: 'result', callId: 'old', content: 'Nothing' },
  ]
  const content = [
    { type: 'text', text: 'What?' },
    { type: 'image', mediaType: 'image/png', data: 'AAAA' },
  ] as const
  await (await runtime.start(content, { history })).settled()
  expect(model.requests[0]).toMatchObject({
    instructions: 'Be kind.',
    settings,
    tools: [{ name: 'look', description: 'Looks.', inputSchema: anyObject }],
    items: [...history, { type: 'input', content }],
  })
})

test('context survives a restart, and a fork may replace it', async () => {
  const seen: unknown[] = []
  const who = tool({ input: anyObject, execute: (_, { context }) => void seen.push(context) })
  const { runtime, restart } = stage(['Hi.', use('who', 'a'), 'Done.', use('who', 'b'), 'Done.'], { tools: { who } })
  await (await runtime.start('Go', { id: 'r', context: { user: 'ada' } })).settled()
  const run = await (await restart()).resume('r')
  for (const each of [run, await run.fork({ context: { user: 'bob' } })]) await each.send('Who?').then(each.settled)
  expect(seen).toEqual([{ user: 'ada' }, { user: 'bob' }])
})

test('usage adds up over the run', async () => {
  const counts = usage({ inputTokens: 10, outputTokens: 2, cachedInputTokens: 4 })
  const { runtime } = stage(
    [
      [use('quick', 'a'), counts],
      ['Done.', counts],
    ],
    { tools: workbench().tools },
  )
  const settled = await (await runtime.start('Go')).settled()
  expect(settled.usage).toMatchObject({ inputTokens: 20, outputTokens: 4, cachedInputTokens: 8 })
})

test('open reads and sends, and never drives', async () => {
  const { runtime, clock, model } = stage(['One.', 'Two.'])
  await (await runtime.start('Go', { id: 'r' })).settled()
  const desk = await runtime.open('r')
  await desk.send('More')
  const settled = desk.settled()
  await clock.advance(0)
  expect([model.requests.length, lines(await desk.history()).at(-1)]).toEqual([1, 'user: More'])
  await runtime.resume('r')
  expect((await settled).text).toBe('Two.')
})

test('list gives the newest first, and delete refuses a run that is being driven', async () => {
  const { tools, started } = workbench()
  const { runtime } = stage(['Done.', use('gated', 'a'), use('slow', 'b')], { tools })
  for (const id of ['done', 'waits']) await (await runtime.start('Go', { id })).settled()
  const busy = await runtime.start('Go', { id: 'busy' })
  await started('b')
  const listed = async (options = {}) => (await runtime.list(options)).map(({ id, status }) => `${id} ${status}`)
  expect(await listed()).toEqual(['busy running', 'waits waiting', 'done succeeded'])
  expect(await listed({ limit: Infinity })).toHaveLength(3)
  expect(await listed({ status: 'waiting' })).toEqual(['waits waiting'])
  expect(await listed({ limit: 1, offset: 2 })).toEqual(['done succeeded'])
  await expect(runtime.delete('busy')).rejects.toMatchObject({ code: 'run_busy' })
  await busy.cancel().then(busy.settled)
  await runtime.delete('busy')
  for (const late of [busy.send('Hi'), busy.settled(), runtime.resume('busy'), runtime.delete('busy')]) {
    await expect(late).rejects.toMatchObject({ code: 'unknown_run' })
  }
})

test('a run that is seen to have settled can be deleted, although its owner has yet to let go', async () => {
  const letGo = Promise.withResolvers<void>()
  const { runtime, another } = stage(['Done.'], { store: { ...memoryStore(), claim: async () => () => letGo.promise } })
  await runtime.start('Go', { id: 'r' })
  const other = another()
  await (await other.open('r')).settled()
  const deleted = other.delete('r')
  setImmediate(letGo.resolve)
  await deleted
  expect(await other.list()).toEqual([])
})

describe('structured output', () => {
  const output = z.object({ total: z.number(), unit: z.string().default('EUR') }) as never

  test.each(['{"total":3}', '```json\n{"total":3}\n```', '```JSON\r\n{"total":3}\r\n```\r\n'])(
    '%j is read',
    async (text) => {
      const { runtime, restart, model } = stage([text], { output })
      await (await runtime.start('Go', { id: 'r' })).settled()
      expect((await (await (await restart()).resume('r')).settled()).output).toEqual({ total: 3, unit: 'EUR' })
      expect(model.requests[0]?.outputSchema).toMatchObject({ required: ['total'] })
    },
  )

  test.each([
    ['{"total":"3"}', 'total'],
    ['It is {"total":3}', 'not JSON'],
  ])('%j fails', async (text, told) => {
    expect(await (await stage([text], { output }).runtime.start('Go')).settled()).toMatchObject({
      status: 'failed',
      text,
      output: undefined,
      reason: { code: 'invalid_output', message: expect.stringContaining(told) },
    })
  })
})

describe('bad input', () => {
  const execute = () => ''
  test.each([
    [{ maxTurn: 3 }, 'Did you mean "maxTurns"?'],
    [{ maxTurns: 0 }, '"maxTurns" must be a number, 1 or more'],
    [{ deadlineMs: Number.NaN }, '"deadlineMs" must be'],
    [{ retry: { attempts: 2 } }, 'Did you mean "maxAttempts"?'],
    [{ model: { doStream() {} } }, 'fromAiSdk'],
    [{ tools: { a: { input: anyObject, execute, needApproval: true } } }, 'Did you mean "needsApproval"?'],
    [{ tools: { 'a b': { input: anyObject, execute } } }, 'a name is 1 to 64'],
    [{ tools: { a: { input: z.string(), execute } } }, 'of type "object"'],
    [{ tools: { a: { input: anyObject } } }, '"execute" function'],
  ])('the options %# are refused: %s', (options, told) => {
    expect(() => createRuntime({ model: stage(unused).model, ...options } as never)).toThrow(told)
  })

  const openCall = { type: 'call', id: 'a', name: 'x', args: '{}' }
  test.each([
    [' \n', {}, 'empty'],
    [42, {}, 'text or a list of content'],
    [[{ type: 'image' }], {}, 'Media needs'],
    ['Go', { id: '' }, "A run's id"],
    ['Go', { contxt: 1 }, 'Did you mean "context"?'],
    ['Go', { context: { big: 1n } }, 'The context cannot be stored'],
    ['Go', { context: { roles: new Set(['admin']) } }, 'A Set has no JSON form'],
    ['Go', { history: [openCall] }, 'call "a" still has no result'],
    ['Go', { history: [{ type: 'result', callId: 'a', content: '' }] }, 'follows no open call'],
    ['Go', { history: [{ role: 'user', content: 'Hi' }] }, 'not valid at 0.type'],
  ])('start %# is refused, and stores nothing', async (input, options, told) => {
    const { runtime } = stage(unused)
    await expect(runtime.start(input as never, options as never)).rejects.toThrow(told)
    expect(await runtime.list()).toEqual([])
  })

  test.each([{ status: 'done' }, { limit: -1 }, { offset: 0.5 }])('list(%j) is refused', async (options) => {
    await expect(stage(unused).runtime.list(options as never)).rejects.toThrow(/one of running|whole number/)
  })
})
