import { gate, optional, say } from 'tableread'
import { describe, expect, test } from 'vitest'
import { diskFull, eventsOf, lines, stage, storeWith, until, use, workbench } from './helpers.ts'

/** A run whose process went away while call `a` ran. */
async function interrupted(steps: unknown[], toolOptions = {}, options = {}) {
  const bench = workbench(toolOptions)
  const staged = stage([use('slow', 'a'), ...steps] as never, { tools: bench.tools, ...options })
  await staged.runtime.start('Go', { id: 'r' })
  await bench.started('a')
  return { ...bench, ...staged, run: await (await staged.restart()).resume('r') }
}

describe('on resume', () => {
  test('a finished call is not repeated, and one that had not started runs', async () => {
    const { tools, effects, started, finish } = workbench({ idempotent: true })
    const batch = [use('quick', 'a'), use('slow', 'b'), use('quick', 'c')]
    const { runtime, restart } = stage([batch, 'Done.'], { tools, concurrency: 1 })
    await runtime.start('Go', { id: 'r' })
    await started('b')
    const next = await restart()
    finish('b')
    expect((await (await next.resume('r')).settled()).status).toBe('succeeded')
    expect(effects).toEqual(['a', 'b', 'b', 'c'])
  })

  test('an idempotent call is repeated with the same key, three times at most', async () => {
    const { restart, keys, clock } = await interrupted([], { idempotent: true })
    for (let crash = 0; crash < 4; crash++) {
      await clock.advance(0)
      await (await restart()).resume('r')
    }
    expect((await (await (await restart()).resume('r')).settled()).pending).toMatchObject([{ kind: 'unknown_outcome' }])
    expect(keys).toEqual(Array(3).fill(keys[0]))
  })

  test('any other call waits for its outcome; the run then goes on and can be compacted', async () => {
    const { run, restart, effects, model, sent } = await interrupted(['Done.', 'Paid.', 'Hello.'])
    expect(await run.settled()).toMatchObject({
      status: 'waiting',
      pending: [{ kind: 'unknown_outcome', callId: 'a' }],
    })
    const again = await (await restart()).resume('r')
    await again.recordOutcome('a', { tookEffect: true, result: { receipt: 7 } })
    await again.settled()
    expect(model.resultOf('a')).toMatchObject({ isError: false, text: '{"receipt":7}' })
    await again.compact()
    await again.send('Hi')
    await again.settled()
    expect(sent()).toEqual(['user: Go', 'summary: Paid.', 'text: Done.', 'user: Hi'])
    expect(effects).toEqual(['a'])
  })

  test('a call that had no effect is started again', async () => {
    const { run, effects, finish } = await interrupted(['Done.'])
    await run.settled()
    finish('a')
    await run.recordOutcome('a', { tookEffect: false })
    expect((await run.settled()).status).toBe('succeeded')
    expect(effects).toEqual(['a', 'a'])
  })

  test.each([
    [true, 'call_finished'],
    [false, 'call_started'],
  ])('an outcome of tookEffect: %s is an event, and %s follows', async (tookEffect, next) => {
    const { run, finish } = await interrupted(['Done.'])
    await run.settled()
    finish('a')
    await run.recordOutcome('a', { tookEffect })
    const events = await eventsOf(run)
    expect(events.slice(events.findIndex(({ type }) => type === 'waiting') + 1).slice(0, 2)).toMatchObject([
      { type: 'outcome_recorded', callId: 'a', tookEffect },
      { type: next },
    ])
  })

  test('the model can be told in place of a person', async () => {
    const { run, effects, model } = await interrupted(['I will check.'], {}, { onUnknownOutcome: 'tell_model' })
    expect((await run.settled()).status).toBe('succeeded')
    expect(model.resultOf('a').text).toContain('outcome is unknown')
    expect(effects).toEqual(['a'])
  })

  test('a cancel that came while there was no owner repeats nothing', async () => {
    const { tools, effects, started } = workbench({ idempotent: true })
    const { runtime, restart } = stage([use('slow', 'a')], { tools })
    await runtime.start('Go', { id: 'r' })
    await started('a')
    await (await (await restart()).open('r')).cancel()
    const run = await (await restart()).resume('r')
    expect((await run.settled()).status).toBe('cancelled')
    expect(await eventsOf(run)).toContainEqual(expect.objectContaining({ callId: 'a', outcome: 'unknown' }))
    expect(effects).toEqual(['a'])
  })

  test('a request in flight is dropped and made again, and an ended run makes none', async () => {
    const { runtime, restart, model } = stage([[say('Half'), gate('mid')], 'Whole.'])
    await runtime.start('Go', { id: 'r' })
    await model.gate('mid').reached
    const run = await (await restart()).resume('r')
    await run.settled()
    expect(await eventsOf(run)).toContainEqual(expect.objectContaining({ cause: 'interrupted' }))
    const again = await (await restart()).resume('r')
    expect((await again.settled()).text).toBe('Whole.')
    expect(lines(await again.history())).toEqual(['user: Go', 'text: Whole.'])
  })
})

describe('the store', () => {
  test('has a result before anything that depends on it begins', async () => {
    const written = Promise.withResolvers<void>()
    const store = storeWith({ before: (types) => types.includes('result') && written.promise })
    const { tools, effects } = workbench()
    const script = [[use('quick', 'a'), use('quick', 'b')], 'Done.']
    const { runtime, clock, model } = stage(script, { tools, store, concurrency: 1 })
    const run = await runtime.start('Go')
    await clock.advance(0)
    expect([effects, model.requests.length]).toEqual([['a'], 1])
    written.resolve()
    expect((await run.settled()).status).toBe('succeeded')
  })

  const points = ['before', 'after'].flatMap((when) => [2, 3, 4, 5, 6, 7, 8, 9].map((nth) => [when, nth] as const))
  test.each(points)('failing %s append %i stops the run with its error, and no effect repeats', async (when, nth) => {
    let appends = 0
    const store = storeWith({ [when]: () => ++appends === nth && Promise.reject(diskFull) })
    const { tools, effects } = workbench()
    const steps = [[use('quick', 'a', { n: 1 }), use('quick', 'b', { n: 2 })], use('quick', 'c', { n: 3 }), 'Done.']
    const run = await stage({ steps, follow: 'history' }, { tools, store }).runtime.start('Go')
    await expect(run.settled()).rejects.toBe(diskFull)
    for (let settled = await run.settled(); settled.status !== 'succeeded'; settled = await run.settled()) {
      const callId = settled.pending[0]?.callId as string
      await run.recordOutcome(callId, { tookEffect: effects.includes(callId) })
    }
    expect(effects).toHaveLength(3)
    expect(
      lines(await run.history())
        .filter((line) => line.startsWith('result'))
        .toSorted(),
    ).toEqual(effects.map((id) => `result ${id}`).toSorted())
  })

  test('that is full refuses a command, and keeps the run as it was', async () => {
    let full = false
    const store = storeWith({ before: () => full && Promise.reject(diskFull) })
    const { tools, effects } = workbench()
    const { runtime } = stage([use('gated', 'a'), 'Done.'], { tools, store })
    const run = await runtime.start('Go')
    const waiting = await run.settled()
    full = true
    for (const command of [run.approve('a'), run.send('More'), run.cancel(), runtime.start('Other')]) {
      await expect(command).rejects.toBe(diskFull)
    }
    expect([await run.settled(), effects]).toEqual([waiting, []])
    full = false
    await run.approve('a')
    expect((await run.settled()).status).toBe('succeeded')
  })

  test('that cannot be read records no input behind a rejected send', async () => {
    const inner = storeWith({})
    let broken = false
    const store = {
      ...inner,
      read: (id: string, seq: number) => (broken ? Promise.reject(diskFull) : inner.read(id, seq)),
    }
    const run = await stage(['Done.'], { store }).runtime.start('Go')
    await run.settled()
    broken = true
    await expect(run.send('More')).rejects.toBe(diskFull)
    broken = false
    expect(lines(await run.history())).toEqual(['user: Go', 'text: Done.'])
  })

  test.each([
    [{ type: 'teleported' }, 'store_too_new'],
    [{ type: 'replied' }, 'store_damaged'],
  ])('that holds %j gives %s', async (fact, code) => {
    const { runtime, store } = stage([['Unused.', optional()]])
    await store.append('r', 0, [{ ...fact, at: 0 } as never], { status: 'running', turns: 0 })
    await expect(runtime.resume('r')).rejects.toMatchObject({
      code,
      message: expect.stringContaining('Fact 1 of run "r"'),
    })
  })
})

describe('two processes', () => {
  test("the second's message reaches the owner, whose tool is not disturbed", async () => {
    const { tools, effects, started, finish } = workbench({ idempotent: true })
    const { runtime, another, sent } = stage([use('slow', 'a'), 'Done.'], { tools })
    await runtime.start('Go', { id: 'r' })
    await started('a')
    const second = await another().resume('r')
    await second.send('Also')
    finish('a')
    expect((await second.settled()).status).toBe('succeeded')
    expect(sent().slice(-2)).toEqual(['result a', 'user: Also'])
    expect(effects).toEqual(['a'])
  })

  test('the second takes over when the owner goes, though nobody waits on it', async () => {
    const { runtime, another, model } = stage([gate('first'), gate('second')])
    await runtime.start('Go', { id: 'r' })
    await model.gate('first').reached
    await another().resume('r')
    await runtime.close()
    await model.gate('second').reached
    expect(model.requests).toHaveLength(2)
  })
})

describe('close', () => {
  async function closing(graceMs: number) {
    const bench = workbench()
    const staged = stage(
      [
        [use('slow', 'a'), use('quick', 'b')],
        ['Done.', optional()],
      ],
      { tools: bench.tools, concurrency: 1 },
    )
    const run = await staged.runtime.start('Go', { id: 'r' })
    const signal = await bench.started('a')
    const waiters = Promise.allSettled([run.settled(), until(run, 'ended')])
    return { ...bench, ...staged, run, signal, waiters, closed: staged.runtime.close({ graceMs }) }
  }

  test('without grace aborts the tools, and tells those who wait', async () => {
    const { runtime, run, signal, waiters, closed } = await closing(0)
    await closed
    expect(signal.aborted).toBe(true)
    expect(await waiters).toMatchObject([{ reason: { code: 'closed' } }, { reason: { code: 'closed' } }])
    for (const late of [runtime.start('Go'), runtime.resume('r'), runtime.list(), run.send('Hi')]) {
      await expect(late).rejects.toMatchObject({ code: 'closed' })
    }
  })

  test('with grace records what finishes, and starts nothing', async () => {
    const { run, finish, closed, signal, effects, restart } = await closing(1000)
    await expect(run.cancel()).rejects.toMatchObject({ code: 'closed' })
    finish('a')
    await closed
    expect([signal.aborted, effects]).toEqual([false, ['a']])
    expect((await (await (await restart()).resume('r')).settled()).status).toBe('succeeded')
    expect(effects).toEqual(['a', 'b'])
  })

  test('gives up on a tool when the grace is over', async () => {
    const { clock, closed, signal, restart } = await closing(1000)
    await clock.advance(999)
    expect(signal.aborted).toBe(false)
    await clock.advance(1)
    await closed
    expect((await (await (await restart()).resume('r')).settled()).pending).toMatchObject([{ kind: 'unknown_outcome' }])
  })
})
