/** A tool that is still running although its call has been given up on. */
export interface Straggler {
  callId: string
  alone: boolean
  /** It does not reject. */
  ended: Promise<unknown>
}

/** Nothing can stop a tool that ignores its signal. So that `alone` still holds, later calls of its run wait for it. */
export class Stragglers {
  readonly #byRun = new Map<string, Set<Straggler>>()

  add(run: string, straggler: Straggler): void {
    const all = this.#byRun.get(run) ?? new Set()
    this.#byRun.set(run, all.add(straggler))
    void straggler.ended.then(() => {
      all.delete(straggler)
      if (all.size === 0) this.#byRun.delete(run)
    })
  }

  /** One that a new call may not overlap. */
  blocking(run: string, alone: boolean): Straggler | undefined {
    return this.#byRun
      .get(run)
      ?.values()
      .find((straggler) => alone || straggler.alone)
  }
}
