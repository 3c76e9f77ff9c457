import type { Ability, Command, Instance, Machine } from './host.ts'
import type { Purpose } from './ledger.ts'
import type { WorldPort } from './port.ts'
import type { RunState, Settled } from './state.ts'

export const messages = {
  next: (number: number) => `Go on to part ${number}.`,
  steer: (number: number) => `One more thing (${number}): keep it short.`,
  fork: 'What if we try it another way?',
  followUp: 'Are you still there?',
}

/** A scripted message that the agent has been given. */
interface Exchange {
  text: string
  status: 'open' | 'succeeded' | 'failed'
  isCancelled: boolean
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
  readonly #state: RunState
  readonly #machine: Machine
  readonly #newPort: () => WorldPort
  #process: { instance: Instance; port: WorldPort; isReady: boolean }
  #steers = 0

  constructor(state: RunState, machine: Machine, newPort: () => WorldPort) {
    this.#state = state
    this.#machine = machine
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

  #start(): { instance: Instance; port: WorldPort; isReady: boolean } {
    const port = this.#newPort()
    const started = { instance: this.#machine.start(port), port, isReady: false }
    this.unsettled = 0
    this.#follow(started.instance.ready, () => {
      started.isReady = true
    })
    return started
  }

  /** Reports how something settled, unless the agent has crashed since. */
  #follow<Value>(work: Promise<Value>, settled: (value: Value) => void): void {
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

  #command(command: Command, settled: (outcome: Settled) => void = () => {}): void {
    this.#follow(this.#process.instance.command(command), settled)
  }

  send(purpose: Purpose, text: string, fork?: number): void {
    const state = this.#state
    const exchange: Exchange = { text, status: 'open', isCancelled: false }
    if (purpose === 'script') state.exchange++
    if (purpose === 'script' || purpose === 'resume') this.exchange = exchange
    state.purpose = purpose
    state.record({ type: 'sent', purpose, text })
    this.#command(purpose === 'resume' ? { type: 'resume', text } : { type: 'send', text, fork }, (outcome) => {
      exchange.status = outcome.error ? 'failed' : 'succeeded'
      state.record({ type: 'settled', purpose, ...outcome })
    })
  }

  /** Resumes an exchange that a crash has interrupted, once the new agent is built. False if there is none. */
  resume(): boolean {
    if (!this.#process.isReady || this.unsettled > 0 || this.exchange?.status !== 'open') return false
    this.send('resume', this.exchange.text)
    return true
  }

  cancel(where?: string): void {
    this.#state.record({ type: 'cancel', where })
    this.#state.awaited.clear()
    if (this.exchange) this.exchange.isCancelled = true
    this.#command({ type: 'cancel' })
  }

  /** The old agent is cut off and never told, because throwing into it would run its `catch` and `finally`. */
  crash(where: string): void {
    this.leave()
    this.#state.crash(where)
    this.forks = []
    this.#process = this.#start()
  }

  leave(): void {
    this.#process.port.cutOff()
    this.#process.instance.kill()
  }

  steer(): void {
    const text = messages.steer(++this.#steers)
    this.#state.record({ type: 'steer', text })
    this.#command({ type: 'steer', text }, ({ error }) => error ?? this.#state.record({ type: 'steer_accepted', text }))
  }

  compact(): void {
    this.#state.record({ type: 'compact' })
    this.#state.compactions++
    this.#command({ type: 'compact' }, () => this.#state.compactions--)
  }

  /** An agent may refuse to fork at an awkward moment. */
  fork(): void {
    this.#state.record({ type: 'fork' })
    this.#command({ type: 'fork' }, ({ value, error }) => error ?? this.forks.push(value as number))
  }
}
