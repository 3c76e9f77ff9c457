// A queue of tasks, and the slots that perform them one at a time each. Slots may be added while it runs, as a process
// gets ready, and need not be alike, which is what the usual pools lack.

export type Perform<Task, Result> = (task: Task) => Promise<Result>

/** The most that a user may ask to have run at once. */
export const maxJobs = 64

export class Slots<Task, Result> {
  readonly #free: Perform<Task, Result>[] = []
  readonly #waiting: ((perform: Perform<Task, Result>) => void)[] = []
  readonly #unsettled = new Set<Promise<unknown>>()

  add(perform: Perform<Task, Result>, count = 1): void {
    for (let added = 0; added < count; added++) {
      const next = this.#waiting.shift()
      if (next) next(perform)
      else this.#free.push(perform)
    }
  }

  /** Tasks begin in the order in which they came. A rejection may be looked at later, or never. */
  run(task: Task, place: 'first' | 'last' = 'last'): Promise<Result> {
    const slot = new Promise<Perform<Task, Result>>((take) => {
      const free = this.#free.shift()
      if (free) take(free)
      else this.#waiting[place === 'first' ? 'unshift' : 'push'](take)
    })
    const result = slot.then((perform) => perform(task).finally(() => this.add(perform)))
    const forget = (): boolean => this.#unsettled.delete(settled)
    const settled: Promise<boolean> = result.then(forget, forget)
    this.#unsettled.add(settled)
    return result
  }

  /** Resolves when every task that was given so far has settled. */
  async idle(): Promise<void> {
    await Promise.all(this.#unsettled)
  }
}
