// One run of an agent in the client's process. The clock is kept here: the client lists its timers whenever it is idle,
// each gets a twin on this side, and the same `Waiting` as for an agent in this process decides when one fires.

import type { FinalState, Instance, Machine, Wait } from '../../world/host.ts'
import type { WorldPort } from '../../world/port.ts'
import type { Operation, RunState, Settled } from '../../world/state.ts'
import { Activity } from '../in-process/activity.ts'
import type { MachineSetup } from '../in-process/machine.ts'
import { VirtualTime, VirtualTimer } from '../in-process/virtual-time.ts'
import { Waiting } from '../in-process/waiting.ts'
import { RemoteInstance, type StockSetup } from './instance.ts'
import type { Link, Listener } from './link.ts'
import { errorOf, type IdleMessage, type RunMessage } from './protocol.ts'

export interface RemoteSetup extends MachineSetup {
  link: Link
  hangCure: string
  stock?: StockSetup
}

/** The longest delay that a timer takes at its word. */
const maxDelayMs = 2 ** 31 - 1

/** The client knows when it is idle, and does the waiting in real time. */
class RemoteWaiting extends Waiting {
  link!: Link
  woke = false

  protected override turn(): Promise<void> {
    return this.link.untilIdle()
  }

  override async newsWithin(ms: number): Promise<boolean> {
    this.woke = false
    this.link.send({ type: 'listen', ms })
    await this.link.untilIdle()
    return this.woke
  }
}

export class RemoteMachine implements Machine, Listener {
  readonly activity = new Activity()
  readonly waiting: RemoteWaiting
  /** A task can be cancelled wherever it waits, so no pause hides a moment from the other cancels. */
  readonly pausesAfter = new Set<string>()
  hung = false
  readonly #state: RunState
  readonly #setup: RemoteSetup
  readonly #time: VirtualTime
  /** With how many crashes there had been at the start of each. */
  readonly #instances = new Map<number, { instance: RemoteInstance; crashes: number }>()
  #twins = new Map<number, VirtualTimer>()
  #latest: RemoteInstance | undefined

  constructor(state: RunState, setup: RemoteSetup) {
    const { link } = setup
    this.#state = state
    this.#setup = setup
    this.#time = new VirtualTime(setup.startedAt)
    this.waiting = new RemoteWaiting(state, this.#time, this.activity, setup.calibrated)
    this.waiting.link = link
    link.listener = this
    link.send({ type: 'open' })
  }

  now(): number {
    return this.#time.now
  }

  after(delayMs: number, callback: () => void): () => void {
    const timer = new VirtualTimer(this.#time, this.#latest ?? this, callback, delayMs, false)
    return () => timer.close()
  }

  hear(message: RunMessage | IdleMessage): unknown {
    if (message.type === 'idle') this.#noteIdle(message)
    else if (message.type === 'doubt') this.#state.doubt ??= { cause: message.cause, cure: message.cure }
    else if (message.type === 'mistake') this.#state.mistake ??= { error: errorOf(message.error) }
    else return this.#instances.get(message.instance)?.instance.hear(message)
    return undefined
  }

  #noteIdle({ timers, unseen, background, didRealIo, woke }: IdleMessage): void {
    const { link, calibrated } = this.#setup
    const twinOf = (timer: number, delayMs: number): VirtualTimer =>
      this.#twins.get(timer) ??
      new VirtualTimer(this.#time, this, () => link.send({ type: 'fire', timer }), Math.min(delayMs, maxDelayMs), false)
    const twins = new Map(timers.map(([id, delayMs]) => [id, twinOf(id, delayMs)]))
    for (const [id, twin] of this.#twins) if (!twins.has(id)) twin.close()
    this.#twins = twins
    this.activity.unseen = unseen ?? undefined
    this.activity.usedJobs ||= didRealIo
    this.waiting.woke ||= woke
    for (const what of background) calibrated.background.add(what)
  }

  start(world: WorldPort): Instance {
    const instance = new RemoteInstance(this.#setup.link, world, this.#state, this.#setup.stock)
    this.#instances.set(instance.id, { instance, crashes: this.#state.crashes })
    this.#latest = instance
    return {
      ready: instance.ready,
      can: instance.can,
      command: (command): Promise<Settled> => this.waiting.counting(instance.command(command), instance),
      kill: (): void => {
        instance.kill()
        this.waiting.forget(instance)
        this.#time.dropTimersOf(instance)
      },
    }
  }

  idle(): Promise<void> {
    return this.waiting.untilAtRest()
  }

  async wait(): Promise<Wait> {
    const wait = await this.waiting.wait()
    if (wait.type !== 'stuck' || !wait.doubt) return wait
    this.hung = true
    return { ...wait, doubt: { ...wait.doubt, cure: this.#setup.hangCure } }
  }

  timersDue(): number[] {
    return [...this.#time.timers].map(({ dueAt }) => dueAt)
  }

  beforeMove(operation: Operation): void {
    this.waiting.beforeMove(operation)
  }

  async close(): Promise<FinalState> {
    const { link, onClose } = this.#setup
    const survivors = [...this.#instances].flatMap(([id, { crashes }]) => (crashes === this.#state.crashes ? id : []))
    link.send({ type: 'close', survivors })
    await link.untilIdle()
    link.listener = undefined
    return onClose(this)
  }
}
