import type { Model, ModelResponse } from '../model/model.ts'
import { Attempt } from './attempt.ts'
import { type ParentCall, parentCall } from './children/parent-call.ts'
import { decide, giveUpOn, isCrashLooping, wakeAt } from './core/decide.ts'
import type { Draft, DraftOf, Fact } from './core/facts.ts'
import { itemsOf } from './core/history.ts'
import { type Call, callOf, hasWork, type State } from './core/state.ts'
import { Execution } from './execution.ts'
import type { Batch, Journal } from './journal.ts'
import type { LiveDeltas } from './live.ts'
import type { ReadyTool, Setup } from './options.ts'
import { Requests } from './requests.ts'
import { Screener } from './screener.ts'
import { toolContext } from './screening.ts'
import type { Stragglers } from './stragglers.ts'

/** What something in flight wants recorded, given the state at the time of writing. It may have become stale. */
type Proposal = (state: State) => Draft | false

type AttemptFact = DraftOf<'replied' | 'compacted' | 'attempt_failed'>

function summaryFact({ text, stop, usage }: ModelResponse): AttemptFact {
  if (stop === 'end' && /\S/.test(text)) return { type: 'compacted', summary: text, keepsSystem: true, usage }
  const message = `The model gave no whole summary (stop reason: ${stop}).`
  return { type: 'attempt_failed', error: { kind: 'malformed', message } }
}

/** What the drivers of one runtime share. */
interface Shared {
  setup: Setup
  live: LiveDeltas
  stragglers: Stragglers
}

/** How many workers may die on one step before the run is failed. */
export const maxFruitlessClaims = 5

/**
 * Drives one run while this process owns it, until it has ended or waits for a person.
 * It asks the core what comes next, commits that, and only then acts on it.
 */
export class Driver {
  /** Another owner has taken the run from this one. */
  superseded = false
  /** Its claim is in the journal. */
  claimed = false
  readonly #setup: Setup
  readonly #journal: Journal
  readonly #live: LiveDeltas
  readonly #stragglers: Stragglers
  readonly #isHeld: () => boolean
  readonly #requests: Requests
  readonly #screener: Screener
  readonly #end = Promise.withResolvers<void>()
  readonly #executions = new Map<string, { execution: Execution; link: ParentCall }>()
  /** Running calls whose child runs have stopped here, so that there is nothing to wait for. */
  readonly #handedOver = new Set<string>()
  #attempt: { seq: number; running: Attempt } | undefined
  #alarm: { at: number; stop(): void } | undefined
  /** Set while the calls of an earlier owner are screened, which may wait on a tool's `needsApproval`. */
  #screening: AbortController | undefined
  #unwatch = (): void => {}
  #phase: 'claiming' | 'driving' | 'draining' | 'over' = 'claiming'

  /** Nothing starts while `isHeld`. A cancel makes it true at once, before its fact can be written. */
  constructor({ setup, live, stragglers }: Shared, journal: Journal, isHeld: () => boolean) {
    this.#setup = setup
    this.#journal = journal
    this.#live = live
    this.#stragglers = stragglers
    this.#isHeld = isHeld
    this.#requests = new Requests(setup)
    this.#screener = new Screener(setup, journal)
  }

  /** Resolves when there is no more to do here, and rejects if the store fails. */
  drive(claimLimit = Infinity): Promise<void> {
    this.#takeOver(claimLimit).catch(this.stop)
    return this.#end.promise
  }

  /** Acts on facts that this driver did not write. */
  notice(): void {
    if (this.#screening && this.#journal.state.calls.length === 0) this.stop()
    this.#abortStale(this.#journal.state)
    this.#step()
  }

  /** Starts nothing more, and stops once the running calls have their results or `graceMs` has passed. */
  drain(graceMs: number): void {
    if (this.#phase !== 'driving') {
      this.stop()
      return
    }
    this.#phase = 'draining'
    this.#alarm?.stop()
    // Results that are already on their way to the store get there first.
    const giveUp = (): void => void this.#journal.commit(() => this.stop())
    if (graceMs > 0) this.#alarm = { at: Infinity, stop: this.#setup.clock.after(graceMs, giveUp) }
    else giveUp()
    this.#handOverChildren(graceMs)
    this.#step()
  }

  /** Leaves the journal as it is, for the next owner. */
  readonly stop = (error?: unknown): void => {
    if (this.#phase === 'over') return
    this.#phase = 'over'
    this.#unwatch()
    this.#journal.onForeign = undefined
    this.#alarm?.stop()
    this.#screening?.abort()
    this.#attempt?.running.abort()
    for (const { execution } of this.#executions.values()) execution.abandon()
    this.#live.forget(this.#journal.runId)
    this.#journal.observer?.released(error)
    if (error) this.#end.reject(error)
    else this.#end.resolve()
  }

  #handOverChildren(graceMs: number): void {
    for (const [callId, { link }] of this.#executions) {
      void link.handOver?.(graceMs).then(() => {
        this.#handedOver.add(callId)
        this.#step()
      })
    }
  }

  async #takeOver(claimLimit: number): Promise<void> {
    const journal = this.#journal
    this.#unwatch = this.#setup.store.watch(journal.runId, (seq) => {
      if (journal.isBehind(seq)) journal.refresh().catch(this.stop)
    })
    await journal.commit(
      (batch) => {
        if (this.#phase !== 'claiming' || !hasWork(batch.state)) return
        batch.add([{ type: 'claimed', trace: journal.observer?.traceFor('claimed') }])
        if (isCrashLooping(batch.state, this.#setup, claimLimit))
          batch.add([{ type: 'stop_requested', cause: 'crash_loop' }])
      },
      ({ facts }) => {
        this.claimed = facts.length > 0
        if (!this.claimed) this.stop()
        else if (this.#phase === 'claiming') journal.onForeign = this.#onForeign
        // It was stopped while the claim was on its way.
        else journal.observer?.released()
      },
    )
    if (this.#phase === 'claiming' && journal.state.calls.length > 0) {
      this.#screening = new AbortController()
      await this.#screener.screenInherited(this.#screening)
      this.#screening = undefined
    }
    if (this.#phase === 'claiming') this.#phase = 'driving'
    this.#step()
  }

  /** Another's claim means that this process was taken for dead. Its next write would be fenced out anyway. */
  readonly #onForeign = (facts: readonly Fact[]): void => {
    this.superseded = facts.some(({ type }) => type === 'claimed')
    if (this.superseded) this.stop()
    else this.notice()
  }

  /** Commits a proposal together with all that follows from it. */
  #step(proposal?: Proposal): void {
    const propose = (batch: Batch): void => {
      if (this.#phase === 'claiming' || this.#phase === 'over') return
      const draft = proposal?.(batch.state)
      if (draft) batch.add([draft])
      batch.add(this.#screener.objections(batch.state))
      if (!this.#mayStart()) return
      const moment = { now: batch.now, jitter: Math.random() }
      for (;;) {
        const drafts = decide(batch.state, this.#setup, moment)
        if (drafts.length === 0) return
        batch.add(drafts)
      }
    }
    this.#journal.commit(propose, this.#act).catch(this.stop)
  }

  readonly #act = ({ facts, state, now }: Batch): void => {
    if (this.#phase === 'claiming' || this.#phase === 'over') return
    this.#abortStale(state)
    // Calls start a moment apart, so that a cancel which one of them sets off is in time for the next.
    let turn: Promise<unknown> | undefined
    for (const fact of facts) {
      if (fact.type === 'call_started') {
        this.#within(fact.callId, () => this.#execute(callOf(state, fact.callId) as Call, state, turn))
        turn = (turn ?? Promise.resolve()).then().then().then()
        // Its start was on its way to the store when the drain began.
        if (this.#phase === 'draining') this.#handOverChildren(0)
      } else if (fact.type === 'attempt_started' && this.#mayStart()) {
        this.#within(undefined, () => void this.#request(fact, state).catch(this.stop))
      }
    }
    const drained =
      this.#phase === 'draining' &&
      !state.calls.some(({ item, phase }) => phase === 'running' && !this.#handedOver.has(item.id))
    if (drained || !hasWork(state)) this.stop()
    else if (this.#phase === 'driving') this.#setAlarm(wakeAt(state, this.#setup, now))
  }

  #within(callId: string | undefined, start: () => void): void {
    const { observer } = this.#journal
    if (observer) observer.within(callId, start)
    else start()
  }

  #mayStart(): boolean {
    return this.#phase === 'driving' && !this.#isHeld()
  }

  #abortStale({ attempt, stopping }: State): void {
    if (this.#attempt && this.#attempt.seq !== attempt?.seq) {
      this.#attempt.running.abort()
      this.#attempt = undefined
    }
    if (stopping) for (const { execution } of this.#executions.values()) execution.cancel()
  }

  #setAlarm(at: number): void {
    if (at === (this.#alarm?.at ?? Infinity)) return
    this.#alarm?.stop()
    const ring = (): void => {
      this.#alarm = undefined
      this.#step()
    }
    const { clock } = this.#setup
    this.#alarm = at < Infinity ? { at, stop: clock.after(at - clock.now(), ring) } : undefined
  }

  async #request({ model: index, summarises }: DraftOf<'attempt_started'>, state: State): Promise<void> {
    const { ports, clock, silenceTimeoutMs } = this.#setup
    const model = ports[index] as Model
    const seq = state.attempt?.seq as number
    const forTurn = summarises === undefined
    const request = forTurn ? this.#requests.forTurn(model, state) : this.#requests.forSummary(state, summarises)
    const onDelta = forTurn ? this.#live.open(this.#journal.runId, seq) : () => {}
    const running = new Attempt(model, request, { clock, silenceTimeoutMs, onDelta })
    this.#attempt = { seq, running }
    const end = await running.ended
    if (this.#attempt?.running !== running) return
    let draft: AttemptFact
    if ('error' in end) draft = { type: 'attempt_failed', error: end.error }
    else draft = forTurn ? await this.#screener.screenReply(end.response, running.aborter) : summaryFact(end.response)
    draft.firstEventAt = end.firstEventAt
    if (this.#attempt?.running === running) this.#attempt = undefined
    this.#step(({ attempt }) => attempt?.seq === seq && draft)
  }

  #execute(call: Call, { instance, context, history }: State, turn: Promise<unknown> | undefined): void {
    const { item, starts, child } = call
    const callId = item.id
    const isRunning = (state: State): boolean => callOf(state, callId)?.phase === 'running'
    const report = (ending: Draft): void => {
      this.#executions.delete(callId)
      this.#step((state) => isRunning(state) && ending)
    }
    const aborter = new AbortController()
    const tool = this.#setup.tools.get(item.name) as ReadyTool
    const execution = new Execution(this.#setup, tool, callId, aborter, report)
    const leave = (ending: Draft): void => {
      if (this.#executions.get(callId)?.execution !== execution) return
      execution.abandon()
      report(ending)
    }
    const link: ParentCall = {
      instance,
      child,
      stores: new Set(),
      started: (child) =>
        this.#journal.commit((batch) => {
          if (this.#phase !== 'over' && isRunning(batch.state)) batch.add([{ type: 'child_started', callId, child }])
        }),
      suspend: tool.resumes ? () => leave({ type: 'call_suspended', callId }) : undefined,
      lose: () => leave(giveUpOn(call, this.#setup)),
      fail: this.stop,
      park: () => execution.park(),
    }
    this.#executions.set(callId, { execution, link })
    const run = { runId: this.#journal.runId, instance, context, history: () => itemsOf(history) }
    const given = Object.assign(toolContext(run, callId, aborter), { [parentCall]: link })
    void execution.run(this.#screener.argsOf(callId), given, this.#stragglers, {
      isFirst: starts === 1,
      turn,
      isHeld: this.#isHeld,
    })
  }
}
