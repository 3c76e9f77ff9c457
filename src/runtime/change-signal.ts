import type { Host } from './host.ts'

/** The death of another owner writes no fact, so a waiter also looks again this often. */
const defaultLookAgainMs = 250

/** Lets one reader of a run wait for news, and miss none that comes while it is busy. */
export class ChangeSignal {
  readonly #host: Host
  readonly #unwatch: () => void
  #missed = false
  #resume: (() => void) | undefined

  constructor(host: Host, runId: string) {
    this.#host = host
    this.#unwatch = host.setup.store.watch(runId, this.wake)
    host.waiters.add(this.wake)
  }

  readonly wake = (): void => {
    this.#missed = true
    this.#resume?.()
  }

  async next(): Promise<void> {
    if (!this.#missed) {
      // A real timer: it is about other processes, and it keeps this one alive while it waits.
      const timer = setTimeout(this.wake, this.#host.setup.store.lookAgainMs ?? defaultLookAgainMs)
      await new Promise<void>((resolve) => {
        this.#resume = resolve
      })
      clearTimeout(timer)
    }
    this.#missed = false
    this.#resume = undefined
  }

  close(): void {
    this.#unwatch()
    this.#host.waiters.delete(this.wake)
  }
}
