/** Real work that the agent's own code has started, and whose end can be seen. */
export interface Job {
  /** As in "an HTTP request to localhost:3000". Equal for the same work in another run. */
  what: string
  isBusy(): boolean
}

/** What the agent's code has set going in one run. */
export class Activity {
  /** Goes up whenever something is started that will run in a later turn of the event loop. */
  started = 0
  fileRequests = 0
  usedFiles = false
  usedJobs = false
  /** With the real time at which each began. */
  readonly jobs = new Map<Job, bigint>()
  /** The child processes that it has started. */
  readonly children: { what(): string; isAlive(): boolean; kill(): void }[] = []
  /** A kind of work whose end cannot be seen. */
  unseen: string | undefined
  /** It has set a long timer with a function that is not virtual. */
  hasRealTimer = false
  /** Since the latest move, the agent has let the event loop turn, as for a file or a timer of no length. */
  paused = false
  onPause: (() => void) | undefined

  notePause(): void {
    const { onPause } = this
    this.paused = true
    this.onPause = undefined
    onPause?.()
  }

  add(job: Job): void {
    this.jobs.set(job, realNow())
    this.usedJobs = true
    this.started++
    this.notePause()
  }
}

/** In nanoseconds. Taken at import, because fake timers may replace it. */
export const realNow = process.hrtime.bigint
