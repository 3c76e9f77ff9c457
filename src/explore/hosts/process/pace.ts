// When a process is taken to be idle. Nothing tells us, so each wait here stands for one thing that may be on its way:
//
//   after a cancel    the program's reaction. What it sends meanwhile had set out before, and breaks no law
//   after a hang-up   all that a server still does, since its client can no longer tell when it has finished
//   after a reply     the calls of the script's tools, so that their orders can be tried
//                     or a sign that one of the program's own tools is at work, which makes a point
//   after any move    the program's reading of what it was given, before the next move overtakes that
//
// A wait ends as soon as what it stands for has come, so a slow machine finds what a fast one does.

import { setTimeout as delay } from 'node:timers/promises'
import { nextLoopTurn } from '../../../bench/script/real-timers.ts'
import { isScripted, type LedgerEntry, type ReplyEntry } from '../../world/ledger.ts'
import { type RunState, ranks } from '../../world/state.ts'
import { listed } from '../../world/story.ts'

/** What the runs so far have shown of the program's speed. */
export interface ObservedSpeed {
  /** It has had two of the script's tools waiting at once. */
  isParallel: boolean
  /** The longest time from a reply to the next request, undisturbed. */
  longestGapMs: number
}

export interface PaceSetup {
  speed: ObservedSpeed
  hangsUp: boolean
  /** The program exits when it has handled a message. */
  exits: boolean
  /** No move will be made, so no point needs to be timed. */
  isCalm: boolean
  /** Whether a message is being handled. */
  isBusy(): boolean
  /** Whether the files have changed or a process has appeared, since the last request. */
  hasActed(): Promise<boolean>
  signal: AbortSignal
}

const readingMs = 150
const heedingMs = 1500
/** For what a process had sent just before it ended. */
const drainMs = 50
const drainTurns = 10
const nextCallMs = { serial: 250, parallel: 2000 }
const toolStartMs = 1500
const lookEveryMs = 40
const minQuietMs = 400
/** Longer than the SDKs' waits before their retries. */
const backoffMs = 5000

export class Pace {
  readonly #state: RunState
  readonly #setup: PaceSetup
  /** The cancels and the replies that have had their wait. */
  readonly #seen = new WeakSet<LedgerEntry>()
  /** Those who wait for the point of a tool to pass. */
  #held: (() => void)[] = []
  #arrivalsAtMove = -1

  constructor(state: RunState, setup: PaceSetup) {
    this.#state = state
    this.#setup = setup
  }

  /** The reply whose calls of the program's own tools have not had their point. */
  get #dueReply(): ReplyEntry | undefined {
    const { ledger, wrapped } = this.#state
    const from = ledger.findLastIndex(({ type }) => type === 'cancel' || type === 'crash' || type === 'sent')
    const last = ledger.slice(from).findLast((entry) => entry.type === 'reply' && !entry.to.isAside)
    if (ledger[from]?.type !== 'sent' || last?.type !== 'reply') return undefined
    if (!last.whole || !isScripted(last.to.purpose) || this.#seen.has(last)) return undefined
    return last.slots.some(({ name, madeUp }) => !wrapped.has(name) && !madeUp) ? last : undefined
  }

  /** A quick tool would otherwise have its point in one run and not in the next. So what follows it is held here. */
  async afterToolPoint(): Promise<void> {
    if (!this.#dueReply) return
    const passed = new Promise<void>((resolve) => this.#held.push(resolve))
    this.#state.announce()
    return passed
  }

  moved(): void {
    this.#arrivalsAtMove = this.#state.arrivals
  }

  async idle(): Promise<void> {
    const state = this.#state
    const { speed, hangsUp } = this.#setup
    if (!this.#dueReply) for (const release of this.#held.splice(0)) release()
    await nextLoopTurn()
    const last = state.ledger.findLast(({ type }) => type === 'cancel' || type === 'sent' || type === 'crash')
    if (last?.type === 'cancel' && !this.#seen.has(last)) {
      this.#seen.add(last)
      await this.#until(heedingMs, () => !this.#setup.isBusy() && (!hangsUp || state.pending.length === 0))
      const isGone = this.#setup.exits && !this.#setup.isBusy()
      await delay(drainMs)
      // On a busy machine that timer may fire before any socket has been read.
      for (let turn = 0; turn < drainTurns; turn++) await nextLoopTurn()
      // A program that has exited by now sent all that it did in that time, however late it is read.
      last.heardAt = isGone ? Infinity : state.ledger.length
      return this.idle()
    }
    if (last?.type === 'cancel' && hangsUp) {
      const mayRetry = state.ledger.findLast((entry) => entry.type === 'reply')?.whole === false
      const quietMs = minQuietMs + 2 * speed.longestGapMs + (mayRetry ? backoffMs : 0)
      return this.#until(quietMs, () => state.pending.length > 0)
    }
    const isNews = (): boolean =>
      this.#held.length > 0 || (state.arrivals !== this.#arrivalsAtMove && state.pending[0]?.type !== 'stream')
    await this.#until(readingMs, () => isNews() || !this.#setup.isBusy())
    await this.#awaitCalls()
    const reply = this.#dueReply
    if (reply) await this.#awaitOwnTool(reply)
  }

  async #awaitCalls(): Promise<void> {
    const state = this.#state
    const { speed } = this.#setup
    const waiting = (): number => state.pending.filter(({ type }) => type === 'tool' || type === 'approval').length
    const isStreamHeld = state.pending.some(({ type }) => type === 'stream')
    for (let count = isStreamHeld ? -1 : 0; state.awaited.size > 0 && waiting() > count; ) {
      count = waiting()
      const limitMs = speed.isParallel && count > 0 ? nextCallMs.parallel : nextCallMs.serial
      await this.#until(limitMs, () => waiting() > count || !this.#setup.isBusy())
    }
    speed.isParallel ||= waiting() > 1
  }

  async #awaitOwnTool(reply: ReplyEntry): Promise<void> {
    const state = this.#state
    const { isCalm, hasActed, signal } = this.#setup
    const isOver = (): boolean => this.#held.length > 0 || state.pending.length > 0
    for (const until = performance.now() + toolStartMs; performance.now() < until && !signal.aborted; ) {
      await this.#until(lookEveryMs, isOver)
      if (isOver() || (!isCalm && (await hasActed()))) break
    }
    // An approval, or the rest of a stream, comes before the tool.
    if (state.pending.length > 0) return
    const labels = reply.slots.flatMap(({ name, label }) => (state.wrapped.has(name) ? [] : label))
    const operation = {
      type: 'unseen tool' as const,
      name: `tool ${labels[0]}`,
      moment: `between the call of ${listed(labels)} and ${labels.length > 1 ? 'their results' : 'its result'}`,
      rank: ranks.write,
      proceed: () => void this.#seen.add(reply),
    }
    state.add(operation)
  }

  async #until(limitMs: number, isOver: () => boolean): Promise<void> {
    if (isOver() || this.#setup.signal.aborted) return
    const { promise, resolve } = Promise.withResolvers<void>()
    // An operation that its client has given up leaves the queue unannounced.
    const look = (): unknown => (isOver() || this.#setup.signal.aborted) && resolve()
    const [limit, looking, stop] = [setTimeout(resolve, limitMs), setInterval(look, 20), this.#state.listen(look)]
    await promise
    clearTimeout(limit)
    clearInterval(looking)
    stop()
  }
}
