import type { Ability, Command, Instance, Machine } from './host.ts'
import type { EntryOf, Purpose } from './ledger.ts'
import type { WorldPort } from './port.ts'
import type { RunState, Settled, Timing } from './state.ts'

export const messages = {
  next: (number: number) => `Go on to part ${number}.`,
  steer: (number: number) => `One more thing (${number}): keep it short.`,
  fork: 'What if we try it another way?',
  followUp: 'Are you still there?',
}

/** A scripted message that the agent has been given. */
interface Exchange {
  text: string
  id: string
  status: 'open' | 'succeeded' | 'failed'
  isCancelled: boolean
}

interface Process {
  instance: Instance
  port: WorldPort
  isReady: boolean
}

/** What a user, or the machine under the agent, can do to it. It follows the agent through its crashes. */
export class User {
  /** The latest scripted message. */
  exchange: Exchange | undefined
  /** What the instance calls its forks. */
  forks: number[] = []
  /** Commands that have not settled. The building of an agent counts as one. */
  unsettled = 0
  /** Done as soon as the agent is next idle, before any other move. */
  nextAct: (() => void) | undefined
  /** Done when the agent is next idle with no operation waiting. */
  whenBlocked: (() => void) | undefined
  readonly #state: RunState
  readonly #machine: Machine
  readonly #timing: Timing
  readonly #newPort: () => WorldPort
  #process: Process
  readonly #rivals: Process[] = []
  #steers = 0
  #messages = 0

  constructor(state: RunState, machine: Machine, timing: Timing, newPort: () => WorldPort) {
    this.#state = state
    this.#machine = machine
    this.#timing = timing
    this.#newPort = newPort
    this.#process = this.#start()
  }

  get can(): ReadonlySet<Ability> {
    return this.#process.instance.can
  }

  /** The agent is handling a scripted message, which has not been cancelled. */
  get isUnderWay(): boolean {
    return this.#process.isReady && this.exchange?.status === 'open' && !this.exchange.isCancelled
  }

  #start(onReady?: (instance: Instance) => void): Process {
    const port = this.#newPort()
    const started = { instance: this.#machine.start(port), port, isReady: false }
    this.#follow(started.instance.ready, () => {
      started.isReady = true
      onReady?.(started.instance)
    })
    return started
  }

  /** Reports how something settled, unless the agent has crashed since. */
  #follow<Value>(work: Promise<Value>, settled: (value: Value) => void = () => {}): void {
    const { crashes } = this.#state
    this.unsettled++
    work.then(
      (value) => {
        if (this.#state.crashes !== crashes) return
        this.unsettled--
        settled(value)
        this.#state.announce()
      },
      (error) => {
        this.#state.mistake ??= { error }
        this.#state.announce()
      },
    )
  }

  #command(command: Command, settled?: (outcome: Settled) => void): void {
    this.#follow(this.#process.instance.command(command), settled)
  }

  send(purpose: Purpose, text: string, fork?: number): void {
    const state = this.#state
    const id = purpose === 'resume' ? (this.exchange?.id as string) : `message-${++this.#messages}`
    const exchange: Exchange = { text, id, status: 'open', isCancelled: false }
    if (purpose === 'script') state.exchange++
    if (purpose === 'script' || purpose === 'resume') this.exchange = exchange
    if (purpose !== 'resume') state.rules = []
    state.purpose = purpose
    state.record({ type: 'sent', purpose, text, isResent: purpose === 'resume' && this.#machine.hangsUp })
    this.#command(purpose === 'resume' ? { type: 'resume', text, id } : { type: 'send', text, id, fork }, (outcome) => {
      exchange.status = outcome.error ? 'failed' : 'succeeded'
      state.record({ type: 'settled', purpose, ...outcome, at: this.#machine.now() })
    })
  }

  /** Resumes an exchange that a crash has interrupted, once the new agent is built. False if there is none. */
  resume(): boolean {
    if (!this.#process.isReady || this.unsettled > 0 || this.exchange?.status !== 'open') return false
    this.send('resume', this.exchange.text)
    return true
  }

  /** Does nothing if the exchange has ended meanwhile. */
  cancel(where?: string, isInTick?: boolean): void {
    if (!this.exchange || !this.isUnderWay) return
    this.#state.record({
      type: 'cancel',
      where,
      at: this.#machine.now(),
      isInTick,
      isHangUp: this.#machine.hangsUp,
      timersDue: this.#machine.timersDue?.(),
    })
    this.#state.awaited.clear()
    this.exchange.isCancelled = true
    this.#command({ type: 'cancel' })
  }

  /**
   * The agent has begun to wait for something that will never come. If it has no deadline of its own, the user cancels
   * in the end, and `afterCancel` is called a while later. If the cancel is not heeded either, the run is over.
   */
  sitThrough(stall: Omit<EntryOf<'stall'>, 'type'>, isOver: () => boolean, afterCancel?: () => void): void {
    const { exchange } = this
    const state = this.#state
    const { giveUpMs, promptMs } = this.#timing
    const isStalled = (): boolean => this.exchange === exchange && exchange?.status === 'open' && !isOver()
    state.record({ type: 'stall', ...stall })
    this.#machine.after(giveUpMs, () => {
      if (!isStalled()) return
      if (this.isUnderWay) state.record({ type: 'gave_up' })
      this.cancel()
      if (afterCancel) this.#machine.after(2 * promptMs, afterCancel)
      this.#machine.after(afterCancel ? 4 * promptMs : 1.5 * promptMs, () => {
        if (exchange?.status !== 'open') return
        state.record({ type: 'unheeded' })
        state.end ??= ''
        state.announce()
      })
    })
  }

  /** The old agent is cut off and never told, because throwing into it would run its `catch` and `finally`. */
  crash(where: string): void {
    this.leave(true)
    this.#state.crash(where)
    this.forks = []
    this.nextAct = undefined
    this.whenBlocked = undefined
    this.unsettled = 0
    this.#process = this.#start()
  }

  leave(isCrash = false): void {
    for (const { port, instance } of [this.#process, ...this.#rivals.splice(0)]) {
      port.cutOff()
      instance.kill(isCrash)
    }
  }

  steer(): void {
    const text = messages.steer(++this.#steers)
    this.#state.record({ type: 'steer', text })
    this.#command({ type: 'steer', text }, ({ error }) => error ?? this.#state.record({ type: 'steer_accepted', text }))
  }

  compact(then?: () => void): void {
    this.#state.record({ type: 'compact' })
    this.#state.compactions++
    this.#command({ type: 'compact' }, () => {
      this.#state.compactions--
      then?.()
    })
  }

  /** An agent may refuse to fork at an awkward moment. */
  fork(): void {
    this.#state.record({ type: 'fork', isAtRest: this.unsettled === 0 })
    this.#command({ type: 'fork' }, ({ value, error }) => error ?? this.forks.push(value as number))
  }

  /** The agent may refuse the second copy, or answer it as it does the first. */
  sendAgain(): void {
    const { text = '', id = '' } = this.exchange ?? {}
    this.#state.record({ type: 'duplicate', what: 'message' })
    this.#command({ type: 'duplicate', text, id })
  }

  /** A second process takes the first for dead, and resumes its exchange. It may be refused. */
  startRival(): void {
    const { text = '', id = '' } = this.exchange ?? {}
    this.#state.record({ type: 'duplicate', what: 'owner' })
    this.#rivals.push(this.#start((instance) => this.#follow(instance.command({ type: 'resume', text, id }))))
  }
}
