import { childRuntime } from './children/parent-call.ts'
import type { Driver } from './driver.ts'
import { RuntimeError } from './errors.ts'
import { LiveDeltas } from './live.ts'
import type { Setup } from './options.ts'
import { retain } from './stores/sharing.ts'
import { Stragglers } from './stragglers.ts'

/** What the runs of one runtime share, and its lifetime. */
export class Host {
  readonly setup: Setup
  readonly live = new LiveDeltas()
  readonly stragglers = new Stragglers()
  readonly drivers = new Set<Driver>()
  /** Each ownership, from its claim to its release. */
  readonly #tenures = new Set<Promise<unknown>>()
  /** Woken by `close`. */
  readonly waiters = new Set<() => void>()
  /** The open runtimes that have this one as a tool, or that it has as one. */
  readonly relatives = new Set<Host>()
  readonly #releaseStore: () => Promise<void>
  #closing: Promise<void> | undefined
  closed = false
  /** It has been asked to start or resume a run that is nobody's child. */
  drivesRoots = false

  constructor(setup: Setup) {
    this.setup = setup
    this.#releaseStore = retain(setup.store)
    for (const name of setup.tools.keys()) {
      const child = this.childHost(name)
      if (!child) continue
      this.relatives.add(child)
      child.relatives.add(this)
    }
  }

  /** The runtime behind a tool, if it is one and is open. */
  childHost(toolName: string): Host | undefined {
    const child = this.setup.tools.get(toolName)?.[childRuntime]
    return child instanceof Host && !child.closed ? child : undefined
  }

  /** `close` waits for it. It must not reject. */
  hold(tenure: Promise<unknown>): void {
    this.#tenures.add(tenure)
    void tenure.then(() => this.#tenures.delete(tenure))
  }

  assertOpen(): void {
    if (this.closed) throw new RuntimeError('closed', 'The runtime is closed. Resume the run in another.')
  }

  close(graceMs: number): Promise<void> {
    this.closed = true
    this.#closing ??= this.#shutDown(graceMs)
    return this.#closing
  }

  async #shutDown(graceMs: number): Promise<void> {
    for (const relative of this.relatives) relative.relatives.delete(this)
    for (const driver of this.drivers) driver.drain(graceMs)
    for (const wake of this.waiters) wake()
    await Promise.allSettled(this.#tenures)
    await this.#releaseStore()
  }
}
