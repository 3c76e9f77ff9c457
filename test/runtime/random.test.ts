import * as fc from 'fast-check'
import { call, cut, fail, repeat, type Step, say, scriptedModel, stop, think, virtualClock } from 'tableread'
import { createRuntime, type Run, RuntimeError, tool } from 'tableread/runtime'
import { expect, test } from 'vitest'
import { anyObject, diskFull, eventsOf, storeWith, ticks } from './helpers.ts'

const aCall = fc
  .tuple(
    fc.constantFrom('quick', 'slow', 'gated', 'solo', 'broken', 'missing'),
    fc.constantFrom('{}', '{}', '{}', '{"a'),
  )
  .map(([name, args]) => call(name, args, { id: 'same' }))

const aStep: fc.Arbitrary<Step> = fc.oneof(
  { weight: 2, arbitrary: fc.array(aCall, { minLength: 1, maxLength: 3 }) },
  fc.constantFrom<Step>(
    'Done.',
    think('Hm'),
    [call('quick'), stop('length')],
    [say('Half'), cut('drop')],
    [call('quick'), cut('close')],
    cut('stall'),
    fail('auth'),
    fail('context_overflow'),
    fail('rate_limit', { retryAfterMs: 30 }),
  ),
)

const moves = ['send', 'cancel', 'approve', 'deny', 'compact', 'fork', 'restart', 'time', 'time', 'diskFull'] as const
const aMove = fc.record({ move: fc.constantFrom(...moves), delay: fc.nat(60), remote: fc.boolean() })
const expected = ['not_pending', 'closed', 'compaction_failed', 'store_full']

function tolerate(error: unknown): undefined {
  if (!(error instanceof RuntimeError && expected.includes(error.code))) throw error
}

test('whatever happens, requests are legal, no effect repeats, no input is lost, and the run goes on', async () => {
  const property = fc.asyncProperty(
    fc.array(aStep, { maxLength: 10, size: 'max' }),
    fc.array(aMove, { maxLength: 14, size: 'max' }),
    fc.nat(5),
    async (steps, plan, writeTicks) => {
      const lanes = { summary: { when: { noTools: true }, steps: [['Summary.', repeat('forever')]] } }
      const model = scriptedModel({ steps: [...steps, ['The end.', repeat('forever')]], lanes })
      const clock = virtualClock()
      const effects: string[] = []
      const approved = new Set<string>()
      const unapproved: string[] = []
      const make = (options: object, work: () => unknown = () => 'ok') =>
        tool({
          input: anyObject,
          ...options,
          execute(_, { runId, callId }) {
            const key = `${runId}:${callId}`
            effects.push(key)
            if ('needsApproval' in options && !approved.has(key)) unapproved.push(key)
            return work()
          },
        })
      const tools = {
        quick: make({}),
        slow: make({ graceMs: 5 }, () => clock.sleep(20)),
        solo: make({ alone: true }, () => clock.sleep(10)),
        gated: make({ needsApproval: true }),
        broken: make({}, () => Promise.reject(new Error('Broken'))),
      }
      let failures = 0
      const store = storeWith({
        before: () => (failures > 0 && failures-- ? Promise.reject(diskFull) : ticks(writeTicks)),
        after: () => ticks(writeTicks),
      })
      const boot = () => createRuntime({ model, clock, store, tools, silenceTimeoutMs: 40, retry: { baseDelayMs: 5 } })
      const desk = boot()
      let runtime = boot()
      let run: Run = await runtime.start('Go')
      const background: Promise<unknown>[] = []
      const answer = async (handle: Run, yes: boolean) => {
        const [pending] = (await handle.snapshot()).pending
        if (!pending) return
        const key = `${handle.id}:${pending.callId}`
        if (pending.kind === 'unknown_outcome')
          return handle.recordOutcome(pending.callId, { tookEffect: effects.includes(key) })
        if (yes) approved.add(key)
        await (yes ? handle.approve(pending.callId) : handle.deny(pending.callId))
      }
      let sent: string[] = []

      for (const [index, { move, delay, remote }] of plan.entries()) {
        await ticks(delay)
        const handle = remote ? await desk.open(run.id) : run
        const act = {
          send: () => handle.send(`Message ${index}.`).then(() => sent.push(`Message ${index}.`)),
          cancel: () => handle.cancel(),
          approve: () => answer(handle, true),
          deny: () => answer(handle, false),
          compact: () => background.push(handle.compact().catch(tolerate)),
          async fork() {
            run = await run.fork({ turn: Math.min(delay % 4, (await run.snapshot()).turns) })
            sent = []
          },
          async restart() {
            await runtime.close()
            runtime = boot()
            run = await runtime.resume(run.id)
          },
          time: () => clock.advance(delay),
          diskFull: () => failures++,
        }
        await Promise.resolve(act[move]()).catch(tolerate)
      }

      failures = 0
      await clock.advance(0)
      for (let round = 0; (await run.snapshot()).text !== 'The end.' || round === 0; round++) {
        expect(round).toBeLessThan(40)
        const { pending, status } = await run.snapshot()
        await (pending.length > 0 && status === 'waiting' ? answer(run, true) : run.send('Go on'))
        await clock.advance(2000)
        expect((await run.snapshot()).status).not.toBe('running')
      }
      expect((await run.settled()).status).toBe('succeeded')

      const events = await eventsOf(run)
      const returned = events.flatMap((event) => (event.type === 'cancel_requested' ? event.returned : []))
      const shown = JSON.stringify(model.requests.map(({ items }) => items))
      expect(sent.filter((text) => !shown.includes(text) && !returned.includes(text))).toEqual([])
      const inputs = (await run.history()).flatMap((item) => (item.type === 'input' ? String(item.content) : []))
      for (const text of sent) expect([...inputs, ...returned].filter((other) => other === text).length).toBeLessThan(2)
      expect(model.requests.filter(({ outcome }) => outcome === 'rejected' || outcome === 'unscripted')).toEqual([])
      expect(effects).toEqual([...new Set(effects)])
      expect(unapproved).toEqual([])
      await Promise.all([runtime.close(), desk.close(), ...background])
      await model.close()
    },
  )
  await fc.assert(property, { seed: 3, numRuns: 400 })
})
