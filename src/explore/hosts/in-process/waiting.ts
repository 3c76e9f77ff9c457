// Decides when an agent in this process is idle, and when its time moves.
//
// It is idle when a turn of the event loop has started nothing new, and its tools, its stores and its real I/O have
// ended. Time moves only when nothing else can, so that a backoff costs nothing and a watchdog does not fire too soon.

import { nextLoopTurn, realTimers } from '../../../bench/script/real-timers.ts'
import { isDebugging, weekMs } from '../../world/debugger.ts'
import type { Wait } from '../../world/host.ts'
import { type Operation, type RunState, ranks } from '../../world/state.ts'
import { type Activity, realNow } from './activity.ts'
import type { VirtualTime } from './virtual-time.ts'

/** How long to wait for this agent. A search learns it from its runs. */
export interface Tolerances {
  /** Real milliseconds, for an agent that has nothing to wait for. */
  hangMs: number
  /** Before time moves, wait a little for work of any kind, and not only for kinds that hooks have shown. */
  isWary: boolean
  /** Virtual milliseconds after a reply in which a timer may be a sleep on the way to a tool. */
  sleepBeforeToolMs: number
  /** Real work that did not end in time, and that is not waited for again. */
  background: Set<string>
}

/** A tool's body or a store's call that is under way. */
export interface Task {
  name: string
  /** How many operations there had been when it began. */
  arrivals: number
}

const maxIdleMs = 3_600_000
/** An agent that polls would need too many timers to reach its deadline or the hour, so after these the clock leaps. */
const polling = { timers: 50_000, leapEvery: 10, leapMs: 1000 }
const maxLoopTurns = 100_000
/** In real time: for a task, for I/O that the agent waits for, and for I/O beside which it has gone on. */
const limitsMs = { task: 60_000, blocking: 20_000, beside: 3000 }
/** How long unseen work may take to show itself, in real time. */
const unseenWorkMs = 300
/** How long the user stays after a cancel and at the end: in virtual time, and in timers, since a heartbeat never ends. */
const stay = { ms: 60_000, timers: 50 }

export const setupCure =
  'Import "tableread/explore/setup" before the agent and its libraries. Under Jest, list it in "setupFiles".'

export class Waiting {
  readonly tasks = new Set<Task>()
  /** The agent did something while the explorer was doing nothing, and knew of no work. */
  wokeUnprompted = false
  /** The longest that a call has slept after its reply, while another call went ahead of it. */
  overtakenSleepMs = 0
  readonly #state: RunState
  readonly #time: VirtualTime
  readonly #activity: Activity
  readonly #tolerances: Tolerances
  #idle = { since: 0, timers: 0 }
  /** The commands that have not settled, each with its instance. */
  readonly #commands = new Map<Promise<unknown>, object>()
  #stay = { until: 0, timers: 0 }
  #overtakenAt = 0
  /** A timer has fired that was set before the latest call went ahead. */
  #sleeper: { awaited: number } | undefined

  constructor(state: RunState, time: VirtualTime, activity: Activity, tolerances: Tolerances) {
    this.#state = state
    this.#time = time
    this.#activity = activity
    this.#tolerances = tolerances
  }

  /** Counts a command as open until it settles. */
  counting<Value>(command: Promise<Value>, instance: object): Promise<Value> {
    this.#commands.set(command, instance)
    return command.finally(() => {
      if (this.#commands.delete(command)) this.#stay = { until: this.#time.now + stay.ms, timers: stay.timers }
    })
  }

  /** A crashed instance's commands never settle. */
  forget(instance: object): void {
    for (const [command, owner] of this.#commands) if (owner === instance) this.#commands.delete(command)
  }

  /** As `untilIdle`, but work that has outlived its exchange goes on too: it may only be asleep on its way to a tool. */
  async untilAtRest(): Promise<void> {
    let cause = await this.untilIdle()
    while (!cause && this.#wakeLeftover()) cause = await this.untilIdle()
    if (cause) this.#state.doubt ??= { cause, cure: 'Make it end, or give the test a quicker stand-in for it.' }
  }

  #wakeLeftover(): boolean {
    if (this.#commands.size > 0 || this.#state.pending.length > 0) return false
    const timer = this.#time.soonest()
    if (!timer || timer.dueAt > this.#stay.until) return false
    // At any other moment the user goes on at once, so that a crash still finds what has not yet been saved.
    const last = this.#state.ledger.findLast(({ type }) => type === 'sent' || type === 'cancel')
    if ((last?.type === 'sent' && last.purpose !== 'follow-up') || this.#stay.timers-- <= 0) return false
    this.#time.fire(timer)
    return true
  }

  /** Real time. True if the agent asked for something, or ended something, within it. */
  newsWithin(ms: number): Promise<boolean> {
    return new Promise((resolve) => {
      const end = (news: boolean): void => {
        realTimers.clearTimeout(timer)
        stopListening()
        resolve(news)
      }
      const timer = realTimers.setTimeout(end, ms, false)
      const stopListening = this.#state.listen(() => end(true))
    })
  }

  /** Lets the agent do all that it can do at once. */
  protected turn(): Promise<unknown> {
    return nextLoopTurn()
  }

  /** Waits until the agent can do nothing more without the explorer. If that never comes, it says why. */
  async untilIdle(): Promise<string | undefined> {
    const activity = this.#activity
    for (let turns = 0; turns < maxLoopTurns; turns++) {
      const { started } = activity
      await this.turn()
      if (activity.fileRequests > 0) await this.newsWithin(1)
      if (activity.fileRequests > 0 || activity.started !== started) continue
      const task = this.#unfinishedTask()
      if (task && !(await this.newsWithin(isDebugging() ? weekMs : limitsMs.task)))
        return `${task.name} did not finish within ${limitsMs.task / 1000} s.`
      if (task || (await this.#forJobs())) continue
      const yielding = this.#time.soonest((timer) => timer.yields)
      if (yielding) this.#time.fire(yielding)
      else if (!(await this.#forLateCalls())) return undefined
    }
    return 'The agent keeps the event loop busy, and never comes to rest.'
  }

  /** A task that has itself asked the world for something waits for the explorer, and not the other way round. */
  #unfinishedTask(): Task | undefined {
    const { arrivals, pending } = this.#state
    return this.tasks.values().find((task) => task.arrivals === arrivals || pending.length === 0)
  }

  /** False if there was none. Virtual time stands still meanwhile. */
  async #forJobs(): Promise<boolean> {
    const { jobs } = this.#activity
    const { background } = this.#tolerances
    let hadOne = false
    for (const [job, since] of jobs) {
      if (background.has(job.what) && job.isBusy()) continue
      hadOne = true
      for (let polls = 0; job.isBusy() && jobs.has(job) && !background.has(job.what); polls++) {
        const isBlocking = this.#commands.size > 0 && this.#state.pending.length === 0
        const isLate = Number(realNow() - since) / 1e6 > (isBlocking ? limitsMs.blocking : limitsMs.beside)
        // Under a debugger, the time that has passed may have been a pause. A poll takes a millisecond.
        if (isLate && (!isDebugging() || (!isBlocking && polls > limitsMs.beside))) background.add(job.what)
        else await this.newsWithin(1)
      }
      if (!job.isBusy()) jobs.delete(job)
    }
    return hadOne
  }

  /** A choice made before all of a reply's calls have reached their tools would hide orders, and nobody would know. */
  async #forLateCalls(): Promise<boolean> {
    const { awaited, pending } = this.#state
    if (awaited.size === 0 || (pending[0]?.rank ?? 0) < ranks.call) return false
    const timer = this.#time.soonest()
    if (timer && timer.dueAt <= this.#repliedAt() + this.#tolerances.sleepBeforeToolMs) {
      this.#time.fire(timer)
      return true
    }
    return this.#suspectsUnseenWork && this.#wakesWithin(unseenWorkMs)
  }

  get #suspectsUnseenWork(): boolean {
    return this.#tolerances.isWary || !!this.#activity.unseen
  }

  beforeMove({ rank }: Operation): void {
    const time = this.#time
    this.#idle = { since: 0, timers: 0 }
    // Time always moves a little, so that ids and stamps made from the clock stay in order.
    time.now++
    if (rank === ranks.write) return
    if (this.#sleeper && this.#state.awaited.size < this.#sleeper.awaited)
      this.overtakenSleepMs = Math.max(this.overtakenSleepMs, time.now - this.#repliedAt())
    this.#sleeper = undefined
    this.#overtakenAt = time.now
  }

  /** For an idle agent that has asked nothing of the world. */
  async wait(): Promise<Wait> {
    const time = this.#time
    const timer = time.soonest()
    const isFirst = this.#idle.timers === 0
    const graceMs = !timer ? this.#hangMs : isFirst && this.#suspectsUnseenWork ? unseenWorkMs : 0
    if (graceMs > 0 && (await this.#wakesWithin(graceMs))) return { type: 'over' }
    if (!timer) return this.#hang()
    if (isFirst) this.#idle.since = time.now
    const { since } = this.#idle
    const count = ++this.#idle.timers
    if (count > polling.timers && count % polling.leapEvery === 0) time.now += polling.leapMs
    if (time.now - since > maxIdleMs || timer.dueAt - since > 24 * maxIdleMs)
      return { type: 'stuck', how: 'The agent waits for over an hour, and asks nothing of the model or a tool.' }
    const { size: awaited } = this.#state.awaited
    if (awaited > 0 && timer.setAt < this.#overtakenAt && timer.setAt >= this.#repliedAt())
      this.#sleeper ??= { awaited }
    return { type: 'timer', isFirst, fire: () => time.fire(timer) }
  }

  /** Work that is known to be under way gets longer to end. */
  get #hangMs(): number {
    return this.#tolerances.hangMs * (this.#activity.unseen || this.#activity.jobs.size > 0 ? 5 : 1)
  }

  #hang(): Wait {
    const { unseen, jobs, hasRealTimer } = this.#activity
    const [job] = jobs.keys()
    const suspect =
      job?.what ?? (hasRealTimer ? 'a timer function that was saved before the exploration began' : unseen)
    const doubt = {
      cause: `The agent hangs, or waits for something that does not end${suspect ? `, such as ${suspect}` : ''}.`,
      cure: hasRealTimer && !job ? setupCure : 'See that each promise it waits for is settled on this path.',
    }
    return { type: 'stuck', how: 'The agent hangs: it waits for nothing that will ever come.', doubt }
  }

  #repliedAt(): number {
    return this.#state.ledger.findLast((entry) => entry.type === 'reply')?.at ?? 0
  }

  async #wakesWithin(ms: number): Promise<boolean> {
    const { started } = this.#activity
    const waitMs = Math.min(ms, this.#hangMs)
    const wakes = async (): Promise<boolean> => (await this.newsWithin(waitMs)) || this.#activity.started !== started
    // A pause may have used up the first wait.
    const woke = (await wakes()) || (isDebugging() && (await wakes()))
    this.wokeUnprompted ||= woke
    return woke
  }
}
