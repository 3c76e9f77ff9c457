import * as fc from 'fast-check'
import { call } from 'tableread'
import { describe, expect, test, vi } from 'vitest'
import { claim } from '../../../src/runtime/stores/sharing.ts'
import { familyOn, mail } from './family.ts'
import { inputs, running, runtimeOn, textsOf } from './support.ts'

/** What every store must do. `emptyStore` makes one, and gives a way to connect to it as one more process would. */
export function storeSuite(emptyStore, { sequences = 20 } = {}) {
  describe('the contract', () => {
    test('appends only at the expected length, and all or nothing', async () => {
      const store = emptyStore()()
      expect(await store.append('a', 1, inputs('early'), running)).toBe(false)
      expect(await store.read('a', 0)).toBeUndefined()
      expect(await store.append('a', 0, inputs('1', '2'), running)).toBe(true)
      for (const wrong of [0, 1, 3]) expect(await store.append('a', wrong, inputs('x', 'y'), running)).toBe(false)
      expect(await store.append('a', 2, inputs('3'), running)).toBe(true)
      expect(await textsOf(store, 'a')).toEqual(['1', '2', '3'])
      expect(await textsOf(store, 'a', 2)).toEqual(['3'])
      expect(await textsOf(store, 'a', 9)).toEqual([])
    })

    test('appends to several runs land together, or not at all', async () => {
      const store = emptyStore()()
      for (const id of ['a', 'b']) await store.append(id, 0, inputs('1'), running)
      const to = (runId, seq) => ({ runId, seq, facts: inputs('2'), progress: running })
      const texts = async () => [await textsOf(store, 'a'), await textsOf(store, 'b')].join(' ')
      expect(await store.appendAll([to('a', 1), to('b', 2)])).toBe(false)
      expect(await texts()).toBe('1 1')
      expect(await store.appendAll([to('a', 1), to('b', 1)])).toBe(true)
      expect(await texts()).toBe('1,2 1,2')
    })

    test('neither reads nor appends for an earlier run of the same id', async () => {
      const store = emptyStore()()
      await store.append('a', 0, inputs('1'), { ...running, instance: 'new' })
      for (const instance of ['old', '']) {
        expect(await store.read('a', 1, instance)).toBeUndefined()
        expect(await store.append('a', 1, inputs('x'), { ...running, instance })).toBe(false)
      }
      expect(await store.append('a', 1, inputs('2'), { ...running, instance: 'new' })).toBe(true)
      expect(await store.read('a', 1, 'new')).toHaveLength(1)
    })

    test('an answer to a child from a process with no tools gives its parent work in the same commit', async () => {
      const connect = emptyStore()
      const { parent, effects } = familyOn(connect())
      const run = await parent.start('Go', { id: 'p' })
      await run.settled()
      const store = connect()
      const desk = runtimeOn(store, [])
      expect((await (await desk.open('p')).snapshot()).pending).toEqual([mail])
      const append = vi.spyOn(store, 'append')
      await (await desk.open('p:k')).approve('b')
      expect(append).not.toHaveBeenCalled()
      expect(await desk.list()).toMatchObject([{ status: 'running' }, { id: 'p', status: 'running' }])
      expect((await run.settled()).text).toBe('Done.')
      expect(effects).toHaveLength(3)
    })

    test('of writers that race for one place, exactly one wins', async () => {
      const connect = emptyStore()
      const won = await Promise.all(['x', 'y', 'z'].map((text) => connect().append('a', 0, inputs(text), running)))
      expect(won.filter(Boolean)).toHaveLength(1)
      expect(await textsOf(connect(), 'a')).toEqual(['xyz'[won.indexOf(true)]])
    })

    test('gives back any text, and keeps ids apart that look alike', async () => {
      const connect = emptyStore()
      const texts = ['a\0b', '\ud800 alone', '审批 🎭', "'; --", 'x'.repeat(2_000_000)]
      const ids = ['a', 'A', 'a ', '1', '1.0', '01', '%', '../é', 'é', 'e\u0301']
      for (const id of ids) expect(await connect().append(id, 0, inputs(id), running)).toBe(true)
      await connect().append('a', 1, inputs(...texts), running)
      expect(await textsOf(connect(), 'a', 1)).toEqual(texts)
      expect((await connect().list({})).map(({ id }) => id)).toEqual(ids.toReversed())
    })

    test('lists newest first by creation, by status and by page', async () => {
      const store = emptyStore()()
      for (let n = 0; n < 102; n++) await store.append(`r${n}`, 0, inputs('hi'), running)
      await store.append('r7', 1, [{ type: 'paused', at: 2000.5 }], { status: 'waiting', turns: 3 })
      const ids = async (options) => (await store.list(options)).map(({ id }) => id)
      expect(await store.list({ status: 'waiting' })).toStrictEqual([
        { id: 'r7', status: 'waiting', turns: 3, createdAt: 1000, updatedAt: 2000.5 },
      ])
      expect(await ids({ limit: 2, offset: 1 })).toEqual(['r100', 'r99'])
      expect(await ids({ limit: 0 })).toEqual([])
      expect(await ids({})).toHaveLength(100)
      expect(await ids({ status: 'running', limit: Number.MAX_SAFE_INTEGER })).toHaveLength(101)
    })

    test('any sequence of appends, forks and deletes reads as if each fork were a copy', async () => {
      const id = fc.constantFrom('a', 'b', 'c', 'd')
      const move = fc.tuple(fc.constantFrom('append', 'fork', 'fork', 'delete'), id, id, fc.nat())
      const property = fc.asyncProperty(fc.array(move, { minLength: 30, maxLength: 50 }), async (moves) => {
        const store = emptyStore()()
        const copies = new Map()
        for (const [n, [kind, run, other, place]] of moves.entries()) {
          const texts = [`${n}a`, `${n}b`]
          const own = copies.get(run)
          if (kind === 'delete') expect(await store.delete(run)).toBe(copies.delete(run))
          else if (kind === 'append') {
            expect(await store.append(run, own?.length ?? 0, inputs(...texts), running)).toBe(true)
            copies.set(run, [...(own ?? []), ...texts])
          } else {
            const inherited = copies.get(other)?.slice(0, place % (copies.get(other).length + 1))
            const forked = await store.fork(run, other, inherited?.length ?? 0, inputs(...texts), running)
            expect(forked).toBe(Boolean(inherited && !own))
            if (forked) copies.set(run, [...inherited, ...texts])
          }
          for (const each of 'abcd') {
            for (const after of [0, 3])
              expect(await textsOf(store, each, after)).toEqual(copies.get(each)?.slice(after))
          }
          expect((await store.list({})).map(({ id }) => id)).toEqual([...copies.keys()].reverse())
        }
      })
      await fc.assert(property, { seed: 1, numRuns: sequences })
    })

    test("a watcher hears of its store's changes at once, of others' soon, and of none once it has left", async () => {
      const connect = emptyStore()
      const [store, other] = [connect(), connect()]
      const heard = []
      const left = []
      store.watch('a', (seq) => heard.push(seq))
      const leave = store.watch('a', (seq) => left.push(seq))
      await store.append('a', 0, inputs('1', '2'), running)
      expect(heard).toEqual([2])
      leave()
      await other.append('b', 0, inputs('elsewhere'), running)
      await other.append('a', 2, inputs('3'), running)
      await vi.waitUntil(() => heard.length > 1, 20_000)
      await other.delete('a')
      await vi.waitUntil(() => heard.length > 2, 20_000)
      expect({ heard, left }).toEqual({ heard: [2, 3, -1], left: [2] })
    })

    test('a run has one owner at a time', async () => {
      const connect = emptyStore()
      const [first, second] = [connect(), connect()]
      const release = await claim(first, 'a')
      expect(await claim(first, 'a')).toBeUndefined()
      expect(await claim(second, 'a')).toBeUndefined()
      expect(await claim(second, 'b')).toBeDefined()
      await release()
      expect(await claim(second, 'a')).toBeDefined()
      expect(await claim(first, 'a')).toBeUndefined()
    })

    test('works again after close', async () => {
      const store = emptyStore()()
      await store.append('a', 0, inputs('1'), running)
      await store.close()
      await store.close()
      expect(await store.append('a', 1, inputs('2'), running)).toBe(true)
      expect(await textsOf(store, 'a')).toEqual(['1', '2'])
    })
  })

  describe('under a runtime', () => {
    const refundScript = { follow: 'history', steps: [call('refund', { order: 42 }, { id: 'r' }), 'Refunded.'] }
    const toolsWith = (execute, needsApproval = false) => ({
      tools: { refund: { input: { type: 'object' }, needsApproval, execute } },
    })

    test('an approval waits across a restart, and the tool then gets its stored, read-only context', async () => {
      const connect = emptyStore()
      const execute = vi.fn((args, { context }) => ({ args, context, frozen: Object.isFrozen(context.user) }))
      const first = runtimeOn(connect(), refundScript, toolsWith(execute, true))
      const run = await first.start('Refund 42', { id: 'a', context: { user: { name: 'ada' } } })
      expect(await run.settled()).toMatchObject({ status: 'waiting', pending: [{ callId: 'r' }] })
      await first.close()

      const second = runtimeOn(connect(), refundScript, toolsWith(execute, true))
      expect(await second.list({ status: 'waiting' })).toMatchObject([{ id: 'a', turns: 1 }])
      await (await second.open('a')).approve('r')
      expect(await second.list({ status: 'running' })).toMatchObject([{ id: 'a' }])
      expect(execute).not.toHaveBeenCalled()
      expect(await (await second.resume('a')).settled()).toMatchObject({ status: 'succeeded', text: 'Refunded.' })
      expect(execute.mock.results.map(({ value }) => value)).toEqual([
        { args: { order: 42 }, context: { user: { name: 'ada' } }, frozen: true },
      ])
    })

    test('two runtimes that start one id make one run, with one effect', async () => {
      const connect = emptyStore()
      const execute = vi.fn()
      const start = async () =>
        (await runtimeOn(connect(), refundScript, toolsWith(execute)).start('Refund 42', { id: 'a' })).settled()
      const ended = { status: 'succeeded', turns: 2 }
      expect(await Promise.all([start(), start()])).toMatchObject([ended, ended])
      expect(execute).toHaveBeenCalledOnce()
    })

    test('a run that another runtime drives cannot be deleted, but can be cancelled', async () => {
      const connect = emptyStore()
      const [started, aborted] = [Promise.withResolvers(), Promise.withResolvers()]
      const execute = (_, { signal }) => {
        signal.addEventListener('abort', aborted.resolve)
        started.resolve()
        return aborted.promise
      }
      const run = await runtimeOn(connect(), refundScript, toolsWith(execute)).start('Refund 42', { id: 'a' })
      await started.promise
      const other = runtimeOn(connect(), [])
      await expect(other.delete('a')).rejects.toMatchObject({ code: 'run_busy' })
      await (await other.open('a')).cancel()
      await aborted.promise
      expect(await run.settled()).toMatchObject({ status: 'cancelled' })
      await other.delete('a')
      await expect(run.snapshot()).rejects.toMatchObject({ code: 'unknown_run' })
    })

    test("a fork outlives its parent, and does not mix with a new run under the parent's id", async () => {
      const connect = emptyStore()
      const runtime = runtimeOn(connect(), ['One.', 'Two.', 'Other.', 'Three.'])
      const parent = await runtime.start('1', { id: 'a' })
      await parent.settled()
      await parent.send('2')
      await parent.settled()
      const fork = await parent.fork({ turn: 1, id: 'b' })
      await runtime.delete('a')
      await (await runtime.start('new', { id: 'a' })).settled()
      await fork.send('3')
      await fork.settled()

      const later = runtimeOn(connect(), [])
      const said = async (id) => (await (await later.open(id)).history()).map((item) => item.text ?? item.content)
      expect(await said('b')).toEqual(['1', 'One.', '3', 'Three.'])
      expect(await said('a')).toEqual(['new', 'Other.'])
    })
  })
}
