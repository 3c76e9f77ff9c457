// One run of an agent in this process: its virtual clock, its stores, and the teardown of its instances.

import type { FinalState, Instance, Machine, RunRole, Wait } from '../../world/host.ts'
import type { WorldPort } from '../../world/port.ts'
import type { Operation, RunState, Settled } from '../../world/state.ts'
import { Activity } from './activity.ts'
import type { ExploreOptions } from './api.ts'
import { durablesOf } from './durable.ts'
import { InProcessInstance, settledOf } from './instance.ts'
import { Scope, within } from './scope.ts'
import { Transactions } from './transactions.ts'
import { VirtualTime } from './virtual-time.ts'
import { type Tolerances, Waiting } from './waiting.ts'

/** What the runs of a search have shown of its agent. */
export interface AgentCalibration extends Tolerances {
  /** The points after which the agent lets the event loop turn on its way to a tool. */
  pausesAfter: ReadonlySet<string>
  /** Methods of stores that return a promise and are not declared `async`. Only a survey adds to it. */
  promising: Set<string>
  synchronous: Set<string>
  askingTools: Set<string>
}

export interface MachineSetup {
  build: ExploreOptions['agent']
  role: RunRole
  signal: AbortSignal
  startedAt: number
  calibrated: AgentCalibration
  /** Given the machine when its run is over. */
  onClose(machine: Observed): FinalState
}

/** What a host learns from. */
export type Observed = Pick<InProcessMachine, 'activity' | 'waiting' | 'pausesAfter' | 'hung'>

const escaped = {
  cause:
    'The agent sent a model request with an HTTP client that cannot be led to the world. It was stopped before it left.',
  cure: 'Give that client world.fetch.',
}

/** How many timers a teardown may wait for, and how long in real time for anything unseen and for a child's exit. */
const teardown = { timers: 100, graceMs: 50, childMs: 1000 }
// Taken at import, because fake timers may replace it.
const { nextTick } = process

export class InProcessMachine implements Machine {
  readonly activity = new Activity()
  readonly waiting: Waiting
  /** This run's own `Knowledge.pausesAfter`. */
  readonly pausesAfter = new Set<string>()
  hung = false
  readonly #state: RunState
  readonly #setup: MachineSetup
  readonly #time: VirtualTime
  readonly #stores = new Map<string, object>()
  readonly #instances: InProcessInstance[] = []
  #scope: Scope | undefined
  #point = ''
  #isClosing = false

  constructor(state: RunState, setup: MachineSetup) {
    this.#state = state
    this.#setup = setup
    this.#time = new VirtualTime(setup.startedAt)
    this.waiting = new Waiting(state, this.#time, this.activity, setup.calibrated)
    setup.signal.addEventListener('abort', this.#stopWaiting)
    state.listen(() => {
      if (this.activity.paused && state.ledger.at(-1)?.type === 'started') this.pausesAfter.add(this.#point)
    })
  }

  readonly #stopWaiting = (): void => {
    this.activity.jobs.clear()
    this.waiting.tasks.clear()
    this.#state.announce()
  }

  now(): number {
    return this.#time.now
  }

  after(delayMs: number, callback: () => void): () => void {
    const timer = this.#scope?.setTimer(callback, delayMs)
    return () => timer?.close()
  }

  #beginTask(name: string): () => void {
    const task = { name, arrivals: this.#state.arrivals }
    this.waiting.tasks.add(task)
    return () => this.waiting.tasks.delete(task) && this.#state.announce()
  }

  start(world: WorldPort): Instance {
    const { build, calibrated, role } = this.#setup
    const { waiting } = this
    const state = this.#state
    const scope = new Scope(this.#time, this.activity)
    this.#scope = scope
    // What the crashed instance was waiting for is no longer anybody's concern.
    waiting.tasks.clear()
    this.activity.jobs.clear()
    scope.onStray = (error) => state.record({ type: 'stray', error })
    scope.onEscape = () => {
      state.doubt ??= escaped
    }
    const beginTask = (name: string): (() => void) => this.#beginTask(name)
    const transactions = new Transactions()
    const durable = durablesOf({
      world,
      transactions,
      stores: this.#stores,
      promising: new Set(calibrated.promising),
      phase: () => (this.#isClosing ? 'closing' : scope.dead ? 'dead' : 'live'),
      inStore: (work) => within({ scope, isReal: true }, work),
      beginTask,
      noteCall(method, how) {
        if (how === 'synchronous') calibrated.synchronous.add(method)
        else if (role === 'survey') calibrated.promising.add(method)
      },
    })
    const instance = new InProcessInstance(build, world, {
      scope,
      durable,
      askingTools: calibrated.askingTools,
      beginTask,
    })
    this.#instances.push(instance)
    return {
      ready: waiting.counting(instance.ready, instance),
      can: instance.can,
      command: (command): Promise<Settled> => waiting.counting(instance.command(command), instance),
      kill(): void {
        instance.kill()
        void transactions.rollBack()
        waiting.forget(instance)
      },
    }
  }

  idle(): Promise<void> {
    return this.waiting.untilAtRest()
  }

  async wait(): Promise<Wait> {
    const wait = await this.waiting.wait()
    this.hung ||= wait.type === 'stuck' && !!wait.doubt
    return wait
  }

  timersDue(): number[] {
    return [...this.#time.timers].map(({ dueAt }) => dueAt)
  }

  beforeMove(operation: Operation): void {
    this.waiting.beforeMove(operation)
    this.activity.onPause = undefined
  }

  taken({ name }: Operation): void {
    this.#point = name
    this.activity.paused = false
  }

  /** A real cancel comes from the event loop, so the soonest is when the agent's promises have all run. */
  pauseAfter({ name }: Operation): ((act: () => void) => void) | undefined {
    if (!this.#setup.calibrated.pausesAfter.has(name)) return undefined
    return (act) => {
      this.activity.onPause = () => void Promise.resolve().then(() => nextTick(act))
    }
  }

  async close(): Promise<FinalState> {
    this.#isClosing = true
    this.#setup.signal.removeEventListener('abort', this.#stopWaiting)
    this.#stopWaiting()
    for (const instance of this.#instances) await this.#tearDown(instance)
    return this.#setup.onClose(this)
  }

  /** An agent may wait in vain for work that the end of the run has cut off, so its teardown need not finish. */
  async #tearDown(instance: InProcessInstance): Promise<void> {
    const { agent } = instance
    if (!agent?.close) return
    const scope = new Scope(this.#time, this.activity)
    let outcome: Settled | undefined
    void scope
      .enter(() => settledOf(() => agent.close?.()))
      .then((settled) => {
        outcome = settled
        this.#state.announce()
      })
    for (let timers = 0; timers < teardown.timers && !(await this.waiting.untilIdle()) && !outcome; timers++) {
      const timer = this.#time.soonest()
      // A client that gives its server time to exit would kill it at once in virtual time.
      const hasChild = this.activity.children.some(({ isAlive }) => isAlive())
      if (hasChild && (await this.waiting.newsWithin(teardown.childMs))) continue
      if (timer) this.#time.fire(timer)
      else if (!(await this.waiting.newsWithin(teardown.graceMs))) break
    }
    scope.end()
    // An instance that has crashed may be in no state to close.
    if (outcome?.error && instance === this.#instances.at(-1)) this.#state.mistake ??= { error: outcome.error.thrown }
  }
}
