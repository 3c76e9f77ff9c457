import { scriptedModel, virtualClock } from 'tableread'
import { createRuntime, memoryStore, RuntimeError } from 'tableread/runtime'
import { describe, expect, test, vi } from 'vitest'
import { anyObject, diskFull, eventsOf, storeWith, ticks, use, workbench } from './helpers.ts'
import { modelOf } from './stores/family.ts'
import { closing } from './stores/support.ts'

const resultOf = async (run) => (await run.history()).find(({ type }) => type === 'result').content
const ask = (id) => use('ask', id, { task: 'Look' })
const idsOf = ({ pending }) => pending.map(({ callId }) => callId)
const statusesIn = async (runtime) => Object.fromEntries((await runtime.list()).map(({ id, status }) => [id, status]))

/** A parent, and `depth` levels of children. The last makes the calls of `leaf`. `stores` go from the top down. */
function tree({
  depth = 1,
  first = [ask('k')],
  leaf = [use('gated', 'g')],
  stores = [memoryStore()],
  ...options
} = {}) {
  const bench = workbench()
  const make = (level, model, tools, more) =>
    closing(createRuntime({ store: stores[level] ?? stores[0], model, tools: { ...bench.tools, ...tools }, ...more }))
  const runtimes = [make(depth, modelOf(leaf, 'Found.'))]
  for (let level = depth - 1; level > 0; level--) {
    runtimes.unshift(make(level, modelOf(ask('k'), 'Passed on.'), { ask: runtimes[0].asTool({}) }))
  }
  const model = modelOf(first, 'Done.')
  const parent = make(0, model, { ask: runtimes[0].asTool({}) }, options)
  return {
    ...bench,
    parent,
    bottom: runtimes.at(-1),
    start: () => parent.start('Go', { id: 'p' }),
    /** Another process, with no model and no tools. */
    desk: () => closing(createRuntime({ store: stores[0], model: scriptedModel([]) })),
    async close() {
      for (const runtime of [parent, ...runtimes]) await runtime.close()
    },
  }
}

const layouts = [
  ['one store', () => [memoryStore()]],
  ['a store each', () => [memoryStore(), memoryStore(), memoryStore()]],
]

describe.each(layouts)('with %s', (_, storesOf) => {
  test("a parent waits with its grandchild's call, and answers it", async () => {
    const { start, effects } = tree({ depth: 2, stores: storesOf() })
    const run = await start()
    expect(await run.settled()).toMatchObject({
      status: 'waiting',
      pending: [{ kind: 'approval', callId: 'k/k/g', name: 'gated', args: {} }],
    })
    await expect(run.approve('g')).rejects.toThrow('Waiting in its children: k/k/g.')
    await run.approve('k/k/g')
    await expect(run.approve('k/k/g')).rejects.toMatchObject({ code: 'not_pending' })
    expect((await run.settled()).text).toBe('Done.')
    expect(effects).toEqual(['g'])
  })

  test.each(['open', 'resume'])('an answer through the child, by %s, has the parent go on by itself', async (how) => {
    const { start, parent, bottom, effects } = tree({ depth: 2, stores: storesOf() })
    await (await start()).settled()
    await (await bottom[how]('p:k:k')).approve('g')
    await vi.waitFor(async () => expect((await statusesIn(parent)).p).toBe('succeeded'), 10_000)
    expect(effects).toEqual(['g'])
  })

  test('an answer at any moment wakes the parent', async () => {
    let answered = 0
    for (let moment = 0; moment < 700; moment += 3) {
      const { start, parent, bottom, effects, close } = tree({ depth: 2, stores: storesOf() })
      const run = await start()
      await ticks(moment)
      const answer = bottom.open('p:k:k').then((child) => child.approve('g'))
      if (
        await answer.then(
          () => true,
          () => false,
        )
      ) {
        answered++
        expect((await statusesIn(parent)).p).not.toBe('waiting')
        expect((await run.settled()).text).toBe('Done.')
        expect(effects).toEqual(['g'])
      }
      await close()
    }
    expect(answered).toBeGreaterThan(50)
    expect(answered).toBeLessThan(230)
  })

  test('a cancel reaches every level, and a delete removes them', async () => {
    const { start, parent, bottom } = tree({ depth: 2, stores: storesOf() })
    const run = await start()
    await run.settled()
    await run.cancel()
    expect((await run.snapshot()).status).toBe('cancelled')
    expect((await statusesIn(bottom))['p:k:k']).toBe('cancelled')
    await parent.delete('p')
    expect([await parent.list(), await bottom.list()]).toEqual([[], []])
  })

  test('a child is deleted only once its parent has its result', async () => {
    const { start, bottom } = tree({ stores: storesOf() })
    const run = await start()
    await run.settled()
    await expect(bottom.delete('p:k')).rejects.toThrow('Delete or cancel "p" instead.')
    await run.approve('k/g')
    await run.settled()
    await bottom.delete('p:k')
  })

  test('a child that is cancelled by itself fails its call', async () => {
    const { start, bottom } = tree({ stores: storesOf() })
    const run = await start()
    await run.settled()
    await (await bottom.open('p:k')).cancel()
    await run.settled()
    expect(await resultOf(run)).toContain('The agent was cancelled')
  })
})

test('calls of the same id in two children, and one that looks like them, each get their own answer', async () => {
  const { start, desk, effects } = tree({ first: [ask('a'), ask('b'), use('gated', 'a/g')] })
  const run = await start()
  expect(idsOf(await run.settled())).toEqual(['/a/g', 'b/g', 'a/g'])
  const remote = await desk().open('p')
  await remote.deny('/a/g')
  expect(idsOf(await remote.snapshot())).toEqual(['b/g', 'a/g'])
  await remote.approve('b/g')
  expect(idsOf(await run.settled())).toEqual(['a/g'])
  expect(effects).toEqual(['g'])
})

test("a child's calls can be answered while its parent's other call runs", async () => {
  const { start, started, finish } = tree({ first: [ask('k'), use('slow', 's')] })
  const run = await start()
  for await (const { type } of run.events()) if (type === 'call_suspended') break
  await run.approve('k/g')
  await started('g')
  finish('s')
  expect((await run.settled()).text).toBe('Done.')
})

test("the wait spends none of the parent's deadline, and leaves no timer and no watcher", async () => {
  const [clock, store] = [virtualClock(), memoryStore()]
  const { watch } = store
  let watchers = 0
  store.watch = (...args) => {
    const stop = watch(...args)
    watchers++
    return () => {
      watchers--
      stop()
    }
  }
  const run = await tree({ clock, deadlineMs: 1000, stores: [store] }).start()
  await run.settled()
  expect([clock.timers, watchers]).toEqual([[], 0])
  await clock.advance(86_400_000)
  await run.approve('k/g')
  expect((await run.settled()).status).toBe('succeeded')
  expect((await eventsOf(run)).map(({ type }) => type).join(' ')).toContain('call_suspended waiting call_started')
})

test('a process with no tools cancels a waiting family', async () => {
  const { start, desk, parent } = tree({ depth: 2 })
  await (await start()).settled()
  await (await desk().open('p')).cancel()
  expect(await statusesIn(parent)).toEqual({ p: 'cancelled', 'p:k': 'cancelled', 'p:k:k': 'cancelled' })
})

test('a parent finds out by itself what was answered in a store that could not reach it', async () => {
  const stores = [memoryStore(), memoryStore(), memoryStore()]
  const run = await tree({ depth: 2, stores }).start()
  await run.settled()
  await (await closing(createRuntime({ store: stores[2], model: scriptedModel([]) })).open('p:k:k')).approve('g')
  expect((await run.settled()).text).toBe('Done.')
})

test.each(['gated', 'slow'])('a child that was lost at a %s call is not started afresh unasked', async (name) => {
  const [store, leaf] = [memoryStore(), [use('quick', 'q'), use(name, 'g')]]
  const before = tree({ leaf, stores: [store, memoryStore()] })
  const first = await before.start()
  await (name === 'gated' ? first.settled() : before.started('g'))
  await before.close()
  const after = tree({ leaf, stores: [store, memoryStore()] })
  const run = await after.parent.resume('p')
  expect((await run.settled()).pending).toMatchObject([{ kind: 'unknown_outcome', callId: 'k' }])
  expect(after.keys).toEqual([])
  await run.recordOutcome('k', { tookEffect: false })
  await after.started('q')
  expect(after.keys[0]).toBe(before.keys[0])
})

test("a failure of the child's store stops the parent too, and its model is not told to try again", async () => {
  let full = true
  const childStore = storeWith({ before: (types) => full && types.includes('replied') && Promise.reject(diskFull) })
  const { start, effects } = tree({ leaf: [use('quick', 'q')], stores: [memoryStore(), childStore] })
  const run = await start()
  await expect(run.settled()).rejects.toBe(diskFull)
  full = false
  await run.settled()
  expect([await resultOf(run), effects]).toEqual(['Found.', ['q']])
})

test('a fork of a waiting parent has neither its child nor its keys', async () => {
  const { start, parent, keys } = tree()
  const run = await start()
  await run.settled()
  const early = await run.fork({ id: 'early', turn: 0 })
  await early.send('Again')
  await early.settled()
  const late = await run.fork({ id: 'late' })
  expect((await late.snapshot()).pending).toEqual([])
  await parent.delete('late')
  for (const each of [run, early]) await each.approve('k/g').then(() => each.settled())
  expect(new Set(keys).size).toBe(2)
})

test('a new run under a freed id shares no key with the old one, and old handles do not reach it', async () => {
  const { start, parent, keys } = tree({ first: [ask('k'), use('quick', 'q')], leaf: [use('quick', 'q')] })
  const old = await start()
  await old.settled()
  await parent.delete('p')
  await (await start()).settled()
  expect(new Set(keys).size).toBe(4)
  for (const act of [() => old.send('Hi'), () => old.snapshot(), () => eventsOf(old), () => old.fork()]) {
    await expect(act()).rejects.toMatchObject({ code: 'unknown_run' })
  }
})

test("a run that has a child's id is neither used nor deleted as one", async () => {
  const { start, parent, bottom } = tree()
  await (await bottom.start('Mine', { id: 'p:k' })).settled()
  const run = await start()
  await run.settled()
  await run.approve('k/g')
  await run.settled()
  await parent.delete('p')
  expect(await statusesIn(parent)).toEqual({ 'p:k': 'waiting' })
})

describe("a child inside the user's own tool", () => {
  /** `around` is given the child's tool, and a function for its own effects. */
  function wrapped(around, store = memoryStore()) {
    const { tools, effects } = workbench()
    const child = closing(createRuntime({ store, model: modelOf(use('gated', 'g'), 'Found.'), tools }))
    const tool = around(child.asTool({}), (effect) => effects.push(effect))
    const parent = closing(createRuntime({ store, model: modelOf(ask('k'), 'Done.'), tools: { ask: tool } }))
    return { parent, effects }
  }
  const charging = (inner, note) => async (args, call) => {
    note('charged')
    return `It says: ${await inner.execute(args, call)}`
  }
  const own = (inner, note) => ({ input: anyObject, execute: charging(inner, note) })
  const spread = (inner, note) => ({ ...inner, execute: charging(inner, note) })
  async function waitingIn(parent) {
    const run = await parent.start('Go', { id: 'p' })
    await vi.waitFor(async () => expect(idsOf(await run.snapshot())).toEqual(['k/g']), 10_000)
    return run
  }

  test.each([own, spread])('is waited for, and the code around it runs once: %o', async (around) => {
    const { parent, effects } = wrapped(around)
    const run = await waitingIn(parent)
    await run.approve('k/g')
    await run.settled()
    expect([await resultOf(run), effects]).toEqual(['It says: Found.', ['charged', 'g']])
  })

  test('is cancelled with its parent', async () => {
    const { parent } = wrapped(own)
    const run = await waitingIn(parent)
    await run.cancel()
    await run.settled()
    expect(await statusesIn(parent)).toEqual({ p: 'cancelled', 'p:k': 'cancelled' })
  })

  test('is left waiting by a close, and the next owner finds it', async () => {
    const store = memoryStore()
    const first = wrapped(spread, store)
    await waitingIn(first.parent)
    await first.parent.close({ graceMs: 86_400_000 })
    const { parent, effects } = wrapped(spread, store)
    const run = await parent.resume('p')
    await run.approve('k/g')
    expect([(await run.settled()).text, effects]).toEqual(['Done.', ['charged', 'g']])
  })

  test('a second task in one call is refused, and does not get the answer to the first', async () => {
    const { parent } = wrapped((inner) => ({
      input: anyObject,
      execute: async (_, call) => [await inner.execute({ task: 'A' }, call), await inner.execute({ task: 'B' }, call)],
    }))
    const run = await waitingIn(parent)
    await run.approve('k/g')
    await run.settled()
    expect(await resultOf(run)).toContain('only one child run')
  })

  test('with nothing around it, it waits under any options', async () => {
    const { parent } = wrapped(({ execute }) => ({ input: anyObject, execute }))
    expect((await (await parent.start('Go')).settled()).status).toBe('waiting')
  })
})

test.each(['p', 'p:k', 'p:k:k'])('a delete removes the whole family when %s is damaged', async (damaged) => {
  const store = memoryStore()
  const { start, parent, bottom } = tree({ depth: 2, stores: [store] })
  await (await start()).settled()
  await (await bottom.start('Mine', { id: 'p:other' })).settled()
  const { read } = store
  store.read = (id, ...rest) =>
    id === damaged ? Promise.reject(new RuntimeError('store_damaged', 'Damaged.')) : read(id, ...rest)
  await parent.delete('p')
  expect(Object.keys(await statusesIn(parent))).toEqual(['p:other'])
})

test("under workers, input is refused from the child's end on, though its parent has no result yet", async () => {
  const [ended, goOn] = [Promise.withResolvers(), Promise.withResolvers()]
  const store = storeWith({ after: (types) => types.includes('ended') && (ended.resolve() ?? goOn.promise) })
  const run = await tree({ leaf: [use('quick', 'q')], stores: [store] }).start()
  await ended.promise
  const client = closing(createRuntime({ store: { ...store, leavesToWorkers: async () => true }, model: modelOf() }))
  const child = await client.open('p:k')
  const sent = await Promise.allSettled([child.send('More')])
  goOn.resolve()
  expect(sent).toMatchObject([{ reason: { code: 'not_pending' } }])
  await run.settled()
  expect((await child.snapshot()).status).toBe('succeeded')
})

/** One process's view of a store. It dies before or after one of its commits, and nothing that it asks for then lands. */
function dyingAt(store, point) {
  let points = 0
  const dead = () => points > point
  const commit =
    (write) =>
    async (...args) => {
      if (points++ >= point) throw diskFull
      const landed = await write(...args)
      if (points++ >= point) throw diskFull
      return landed
    }
  return { ...store, dead, append: commit(store.append), appendAll: commit(store.appendAll) }
}

test.each(['parent', 'child', 'cancel'])(
  'a death at any commit loses no answer and repeats no effect: %s',
  async (by) => {
    const leaf = [use('quick', 'q'), use('gated', 'g')]
    for (let point = 0, died = true; died; point++) {
      const store = memoryStore()
      const keys = []
      const live = async (view) => {
        const family = tree({ depth: 2, leaf, stores: [view] })
        try {
          const run = await family.start()
          for (let settled = await run.settled(); settled.status === 'waiting'; settled = await run.settled()) {
            const [{ kind, callId }] = settled.pending
            const tookEffect = [...keys, ...family.keys].some((key) => key.startsWith(`p:k:k:${callId.at(-1)}:`))
            if (kind === 'unknown_outcome') await run.recordOutcome(callId, { tookEffect })
            else if (by === 'child') await (await family.desk().open('p:k:k')).approve('g')
            else await (by === 'parent' ? run.approve(callId) : run.cancel())
          }
        } finally {
          await family.close()
          keys.push(...family.keys)
        }
      }
      const standings = async () => (await store.list({})).map(({ status }) => status)
      const dying = dyingAt(store, point)
      await live(dying).catch((error) => expect(error).toBe(diskFull))
      died = dying.dead()
      // What is resumed at start-up is what is listed as running.
      const left = await standings()
      if (left.at(-1) === 'waiting') expect(left).toEqual(['waiting', 'waiting', 'waiting'])
      await live(store)
      expect(await standings()).toEqual(Array(3).fill(by === 'cancel' ? 'cancelled' : 'succeeded'))
      expect(keys).toHaveLength(by === 'cancel' ? 1 : 2)
    }
  },
)
