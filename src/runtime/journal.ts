import type { Clock } from '../model/clock.ts'
import { excerpt } from '../text/words.ts'
import type { Draft, Fact } from './core/facts.ts'
import { fold, UnknownFact } from './core/fold.ts'
import { hasWork, initialState, type State } from './core/state.ts'
import { RuntimeError } from './errors.ts'
import { guardedObserver, type RunObserver } from './observer.ts'
import type { Setup } from './options.ts'
import type { Append, RunProgress, StorePort } from './stores/store.ts'

/** Facts that will be committed together, and the state that they lead to. */
export class Batch {
  readonly facts: Fact[] = []
  /** The state before each fact. */
  readonly befores: State[] = []
  readonly now: number
  state: State

  constructor(state: State, now: number) {
    this.state = state
    this.now = now
  }

  add(drafts: readonly Draft[]): void {
    for (const draft of drafts) {
      const fact = Object.assign({ at: this.now }, draft)
      this.facts.push(fact)
      this.befores.push(this.state)
      this.state = fold(this.state, fact)
    }
  }
}

export function progressOf(state: State): RunProgress {
  return { status: hasWork(state) ? 'running' : state.status, turns: state.turns, instance: state.instance }
}

export function unknownRun(runId: string): RuntimeError {
  return new RuntimeError('unknown_run', `There is no run "${excerpt(runId)}" in this store. It may have been deleted.`)
}

/** `fold`, for a fact that was read from a store. */
export function foldStored(runId: string, state: State, fact: Fact): State {
  try {
    return fold(state, fact)
  } catch (cause) {
    const where = `Fact ${state.seq + 1} of run "${excerpt(runId)}"`
    if (!(cause instanceof UnknownFact)) throw new RuntimeError('store_damaged', `${where} makes no sense.`, { cause })
    const message = `${where} is a "${excerpt(cause.message)}", which a newer release wrote. Upgrade tableread.`
    throw new RuntimeError('store_too_new', message)
  }
}

export function foldAll(runId: string, facts: readonly Fact[]): State {
  return facts.reduce((state, fact) => foldStored(runId, state, fact), initialState)
}

/** Called before each try at a commit. It may give appends to other runs of the store, which land with it or not at all. */
export type BeforeCommit = (batch: Batch) => Promise<readonly Append[]> | undefined

/** One run's journal, folded. Reads and writes take turns, so each sees all that came before it. */
export class Journal {
  readonly runId: string
  /** Only ever what the store has acknowledged. */
  state = initialState
  /** Every call id in the run, including those that a compaction took out of the history. */
  readonly callIds = new Set<string>()
  /** Told of facts that others appended. */
  onForeign: ((facts: readonly Fact[]) => void) | undefined
  beforeCommit: BeforeCommit | undefined
  readonly observer: RunObserver | undefined
  readonly #store: StorePort
  readonly #clock: Clock
  #queue: Promise<unknown> = Promise.resolve()
  #writingUpTo = 0

  constructor(runId: string, { store, clock, telemetry, tools }: Setup) {
    this.runId = runId
    this.observer =
      telemetry && guardedObserver(telemetry, { runId, namespaceOf: (name) => tools.get(name)?.namespace })
    this.#store = store
    this.#clock = clock
  }

  /** True if a journal of this length holds facts that are not ours and not yet read. */
  isBehind(seq: number): boolean {
    return seq < 0 || seq > Math.max(this.state.seq, this.#writingUpTo)
  }

  refresh(): Promise<void> {
    return this.#inTurn(() => this.#catchUp())
  }

  /**
   * Appends what `propose` adds to a batch. If another process wrote first, it is asked again with their facts.
   * `committed` is called before any other read or write.
   */
  commit(propose: (batch: Batch) => void, committed?: (batch: Batch) => void): Promise<void> {
    return this.#inTurn(() => this.#write(propose, committed))
  }

  /** As `commit`, for a proposal that may refuse or add nothing, and so must see the latest facts. */
  refreshAndCommit(propose: (batch: Batch) => void): Promise<void> {
    return this.#inTurn(async () => {
      await this.#catchUp()
      await this.#write(propose)
    })
  }

  async #write(propose: (batch: Batch) => void, committed?: (batch: Batch) => void): Promise<void> {
    for (;;) {
      const batch = new Batch(this.state, this.#clock.now())
      propose(batch)
      const { facts, state } = batch
      const preparing = facts.length > 0 ? this.beforeCommit?.(batch) : undefined
      const others = preparing ? await preparing : []
      this.#writingUpTo = state.seq
      if (facts.length === 0 || (await this.#append(batch, others))) {
        this.state = state
        this.#noteCallIds(facts)
        this.#report(facts, batch.befores, true)
        committed?.(batch)
        return
      }
      this.#writingUpTo = 0
      const { seq } = this.state
      await this.#catchUp()
      if (this.state.seq === seq && others.length === 0) throw unknownRun(this.runId)
    }
  }

  #append({ facts, state }: Batch, others: readonly Append[]): Promise<boolean> {
    const [runId, seq, progress] = [this.runId, this.state.seq, progressOf(state)]
    if (others.length === 0) return this.#store.append(runId, seq, facts, progress)
    return this.#store.appendAll([{ runId, seq, facts, progress }, ...others])
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#queue.then(work, work)
    this.#queue = done
    return done
  }

  async #catchUp(): Promise<void> {
    const { seq, instance } = this.state
    const facts = await this.#store.read(this.runId, seq, seq > 0 ? instance : undefined)
    if (!facts) throw unknownRun(this.runId)
    if (facts.length === 0) return
    const befores: State[] = []
    this.state = facts.reduce((state, fact) => {
      if (this.observer) befores.push(state)
      return foldStored(this.runId, state, fact)
    }, this.state)
    this.#noteCallIds(facts)
    this.#report(facts, befores, false)
    this.onForeign?.(facts)
  }

  #report(facts: readonly Fact[], befores: readonly State[], ours: boolean): void {
    const { observer } = this
    if (observer) for (const [index, fact] of facts.entries()) observer.saw(fact, befores[index] as State, ours)
  }

  #noteCallIds(facts: readonly Fact[]): void {
    for (const fact of facts) {
      const items = fact.type === 'replied' ? fact.items : fact.type === 'created' ? fact.history : undefined
      if (items) for (const item of items) if (item.type === 'call') this.callIds.add(item.id)
    }
  }
}
