import { randomFrom } from '../../engine/turns.ts'

/** Far above the ids of real timers. */
let lastId = 2 ** 48

/** Stands in for a Node `Timeout`. */
export class VirtualTimer {
  readonly #time: VirtualTime
  readonly #delayMs: number
  readonly #repeats: boolean
  readonly #callback: () => void
  readonly owner: object
  setAt = 0
  dueAt = 0
  /** Given when the timer is first read as a number, by which it can then be cleared. */
  id: number | undefined
  #cleared = false

  constructor(time: VirtualTime, owner: object, callback: () => void, delayMs: unknown, repeats: boolean) {
    this.#time = time
    this.owner = owner
    this.#callback = callback
    const asked = Number(delayMs)
    // Node's own reading of a delay.
    this.#delayMs = asked >= 1 && asked < 2 ** 31 ? Math.ceil(asked) : 1
    this.#repeats = repeats
    this.refresh()
  }

  /** `setTimeout(fn, 0)` only yields, and is no wait. */
  get yields(): boolean {
    return this.#delayMs === 1 && !this.#repeats
  }

  fire(): void {
    if (this.#repeats) this.refresh()
    else this.#time.timers.delete(this)
    this.#callback()
  }

  refresh(): this {
    if (this.#cleared) return this
    this.setAt = this.#time.now
    this.dueAt = this.setAt + this.#delayMs
    this.#time.timers.delete(this)
    this.#time.timers.add(this)
    return this
  }

  close(): this {
    this.#cleared = true
    this.#time.timers.delete(this)
    return this
  }

  ref(): this {
    return this
  }

  unref(): this {
    return this
  }

  hasRef(): boolean {
    return true
  }

  [Symbol.toPrimitive](): number {
    this.id ??= ++lastId
    return this.id
  }

  [Symbol.dispose](): void {
    this.close()
  }
}

/** One run's clock. It stands still until the explorer moves it. */
export class VirtualTime {
  readonly timers = new Set<VirtualTimer>()
  /** The same in every run. */
  readonly chance = randomFrom(1)
  now: number

  constructor(startedAt: number) {
    this.now = startedAt
  }

  soonest(wanted: (timer: VirtualTimer) => boolean = () => true): VirtualTimer | undefined {
    let first: VirtualTimer | undefined
    for (const timer of this.timers) if (wanted(timer) && (!first || timer.dueAt < first.dueAt)) first = timer
    return first
  }

  fire(timer: VirtualTimer): void {
    this.now = Math.max(this.now, timer.dueAt)
    timer.fire()
  }

  dropTimersOf(owner: object): void {
    for (const timer of this.timers) if (timer.owner === owner) timer.close()
  }
}
