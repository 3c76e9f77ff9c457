import { fail, gate, optional, repeat, type Step } from 'tableread'
import { memoryStore } from 'tableread/runtime'
import { expect, test, vi } from 'vitest'
import { stage, storeWith, ticks, until, use, workbench } from './helpers.ts'

function family(childSteps: Step[], parentEnd: Step = ['Thanks.', optional()]) {
  const bench = workbench({ idempotent: true })
  const child = stage(childSteps, { tools: bench.tools })
  const toolsOn = (runtime: typeof child.runtime) => ({ helper: runtime.asTool({ description: 'Helps.' }) })
  const parent = stage([[use('helper', 'h', { task: 'Look' }), optional()], parentEnd], {
    tools: toolsOn(child.runtime),
  })
  return {
    ...bench,
    child,
    parent,
    start: () => parent.runtime.start('Go', { id: 'p' }),
    async restart() {
      await parent.restart()
      const runtime = await child.restart()
      return { childRuntime: runtime, run: await (await parent.restart({ tools: toolsOn(runtime) })).resume('p') }
    },
  }
}

test.each([
  ['Found it.', { isError: false, text: 'Found it.' }],
  [fail('auth', { message: 'Bad key' }), { isError: true, text: 'The agent failed: Bad key' }],
])("a child sees only its task, and its end is the call's result: %j", async (step, result) => {
  const { start, child, parent } = family([step])
  await (await start()).settled()
  expect(child.sent()).toEqual(['user: Look'])
  expect(parent.model.resultOf('h')).toMatchObject(result)
})

test('a cancel at any moment stops the child too', async () => {
  const seen = new Set<string | undefined>()
  for (let moment = 0; moment < 260; moment++) {
    const { start, child, effects } = family([
      [use('quick', 'a'), optional()],
      ['Found it.', optional()],
    ])
    const run = await start()
    await ticks(moment)
    await run.cancel()
    await run.settled()
    const before = [effects.length, child.model.requests.length]
    const [listed] = await child.runtime.list()
    seen.add(listed?.status)
    await child.clock.advance(0)
    expect([effects.length, child.model.requests.length]).toEqual(before)
  }
  expect(seen).toEqual(new Set([undefined, 'cancelled', 'succeeded']))
})

const holds = [
  ['is in a reply', gate('held')],
  ['runs a tool', use('slow', 'a')],
  ['waits for approval', use('gated', 'a')],
] as const

test.each(holds)('a child that %s is cancelled with its parent', async (_, step) => {
  const { start, child } = family([step])
  const run = await start()
  await child.clock.advance(0)
  await run.cancel()
  expect((await run.settled()).status).toBe('cancelled')
  expect(await child.runtime.list()).toMatchObject([{ id: 'p:h', status: 'cancelled' }])
})

test.each(holds)('a child that %s is cancelled by a parent that has just restarted', async (_, step) => {
  const { start, restart, child } = family([step])
  await start()
  await child.clock.advance(0)
  const { run, childRuntime } = await restart()
  await run.cancel()
  expect((await run.settled()).status).toBe('cancelled')
  expect((await (await childRuntime.open('p:h')).settled()).status).toBe('cancelled')
})

test('a restart resumes the same child, whose approval any process may give', async () => {
  const { start, restart, child, effects } = family([use('quick', 'a'), use('gated', 'b'), 'Found it.'], 'Thanks.')
  await start()
  await child.clock.advance(0)
  const { run, childRuntime } = await restart()
  const desk = await childRuntime.open('p:h')
  await until(desk, 'waiting')
  await desk.approve('b')
  expect((await run.settled()).text).toBe('Thanks.')
  expect(effects).toEqual(['a', 'b'])
})

test.each([
  [...holds[0], 'running'],
  [...holds[2], 'waiting'],
])('a child that %s outlasts any number of restarts', async (_, step, status) => {
  const { start, restart, child } = family([[step, repeat('forever')]])
  await start()
  for (let restarts = 0; restarts < 8; restarts++) {
    await child.clock.advance(0)
    const { run } = await restart()
    await child.clock.advance(0)
    expect(await run.snapshot()).toMatchObject({ status, turns: 1 })
  }
})

test("a parent's close lets its child's tool finish, starts nothing there, and then waits no longer", async () => {
  const { start, restart, parent, child, started, finish, effects } = family([use('slow', 'a'), 'Found it.'], 'Thanks.')
  await start()
  const signal = await started('a')
  const closed = parent.runtime.close({ graceMs: 1000 })
  await child.clock.advance(0)
  expect(signal.aborted).toBe(false)
  finish('a')
  await closed
  expect(child.model.requests).toHaveLength(1)
  expect((await (await restart()).run.settled()).text).toBe('Thanks.')
  expect(effects).toEqual(['a'])
})

test("in a shared store, resuming every running run never gives a child to its parent's model", async () => {
  const store = memoryStore()
  const child = stage([gate('held'), 'Found it.'], { store })
  const tools = { helper: child.runtime.asTool({ description: 'Helps.' }) }
  const parent = stage([use('helper', 'h', { task: 'Look' }), 'Thanks.'], { store, tools })
  await parent.runtime.start('Go', { id: 'p' })
  await child.model.gate('held').reached
  const runtime = await parent.restart()
  const runs = []
  for (const { id } of await runtime.list({ status: 'running' })) runs.push(await runtime.resume(id))
  expect(await Promise.all(runs.map((run) => run.settled()))).toMatchObject([
    { text: 'Found it.' },
    { text: 'Thanks.' },
  ])
})

test.each(['resume', 'start'])(
  "%s of a child's id on its parent's runtime reads it once, and drives nothing",
  async (how) => {
    const store = memoryStore()
    const child = stage([gate('held')], { store })
    const tools = { helper: child.runtime.asTool({ description: 'Helps.' }) }
    const parent = stage([use('helper', 'h', { task: 'Look' })], { store, tools })
    await parent.runtime.start('Go', { id: 'p' })
    await child.model.gate('held').reached
    const runtime = await parent.restart()
    await child.clock.advance(0)
    const read = vi.spyOn(store, 'read')
    await (how === 'resume' ? runtime.resume('p:h') : runtime.start('Look', { id: 'p:h' }))
    await parent.clock.advance(0)
    expect(parent.model.requests).toHaveLength(1)
    expect(read).toHaveBeenCalledOnce()
  },
)

test("a close that overtakes a child's start does not wait out its grace", async () => {
  const closed = Promise.withResolvers<void>()
  const store = storeWith({
    before: (types) => types.includes('call_started') && closed.resolve(parent.runtime.close({ graceMs: 1000 })),
  })
  const child = stage([])
  const tools = { helper: child.runtime.asTool({ description: 'Helps.' }) }
  const parent = stage([use('helper', 'h', { task: 'Look' })], { store, tools })
  await parent.runtime.start('Go')
  await closed.promise
  expect(child.model.requests).toEqual([])
})
