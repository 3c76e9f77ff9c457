// Whose code is running. An agent's code is marked by an async context, which follows it through promises, timers and
// callbacks. The replaced globals look at that mark, so that other code in the process is not affected.

import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks'
import type { Activity } from './activity.ts'
import { type VirtualTime, VirtualTimer } from './virtual-time.ts'

/** One instance of an agent. Code that runs inside it gets virtual time, and no real network to a provider. */
export class Scope {
  readonly time: VirtualTime
  readonly activity: Activity
  /** Where its requests for a model go, whichever `fetch` it calls. */
  fetch: typeof fetch | undefined
  /** Takes an error that nothing in the agent has handled. */
  onStray: (error: unknown) => void = () => {}
  /** A request for a model could not be led to the world, and was stopped. */
  onEscape: () => void = () => {}
  dead = false

  constructor(time: VirtualTime, activity: Activity) {
    this.time = time
    this.activity = activity
  }

  enter<Result>(work: () => Result): Result {
    return within({ scope: this, isReal: false }, work)
  }

  setTimer(callback: () => void, delayMs: unknown, repeats = false): VirtualTimer {
    // The callback keeps every context that a real timer would, a framework's own among them.
    const resource = new AsyncResource('VirtualTimer')
    const fire = (): void => {
      try {
        resource.runInAsyncScope(callback)
      } catch (error) {
        this.onStray(error)
      }
    }
    const timer = new VirtualTimer(this.time, this, fire, delayMs, repeats)
    if (this.dead) return timer.close()
    if (timer.yields) this.activity.notePause()
    return timer
  }

  end(): void {
    this.dead = true
    this.time.dropTimersOf(this)
  }
}

export interface Context {
  scope: Scope
  /** A tool, a store or the network has real time. The explorer waits for its end as a whole. */
  isReal: boolean
  /** In a tool: called when it asks the model, which makes it an agent. */
  onAsk?(): void
  /** In a request that is no model's, on its way to the real network. `watched` if the agent's own code sent it. */
  network?: 'watched' | 'unwatched'
}

const contexts = new AsyncLocalStorage<Context | undefined>()

export function currentContext(): Context | undefined {
  return contexts.getStore()
}

/** The scope of the agent's own code. */
export function currentScope(): Scope | undefined {
  const context = contexts.getStore()
  return context?.isReal ? undefined : context?.scope
}

export function within<Result>(context: Context | undefined, work: () => Result): Result {
  return contexts.run(context, work)
}

/** The explorer itself runs here. */
export function outside<Result>(work: () => Result): Result {
  return within(undefined, work)
}
