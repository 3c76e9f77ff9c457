import type { Database } from './database.ts'
import { runById } from './journals.ts'

const pollMs = 50

interface Watched {
  listeners: Set<(seq: number) => void>
  /** Unset at first, so a listener may once be told a length that has not changed. */
  toldSeq?: number
}

/** Tells listeners of this connection's writes at once, and looks for others' only while someone listens. */
export class Watchers {
  readonly #connect: () => Database
  readonly #runs = new Map<string, Watched>()
  #timer: NodeJS.Timeout | undefined
  #changeMark: string | undefined

  constructor(connect: () => Database) {
    this.#connect = connect
  }

  watch(runId: string, listener: (seq: number) => void): () => void {
    const watched = this.#runs.get(runId) ?? { listeners: new Set() }
    this.#runs.set(runId, watched)
    watched.listeners.add(listener)
    this.#timer ??= setInterval(() => this.#look(), pollMs).unref()
    return () => {
      if (watched.listeners.delete(listener) && watched.listeners.size === 0) this.#runs.delete(runId)
      if (this.#runs.size === 0) this.stop()
    }
  }

  tell(runId: string, seq: number): void {
    const watched = this.#runs.get(runId)
    if (!watched || watched.toldSeq === seq) return
    watched.toldSeq = seq
    for (const listener of watched.listeners) listener(seq)
  }

  /** Until the next `watch`. */
  stop(): void {
    clearInterval(this.#timer)
    this.#timer = this.#changeMark = undefined
  }

  #look(): void {
    let lengths: [string, number][]
    try {
      const db = this.#connect()
      const changeMark = db.changeMark()
      if (changeMark === this.#changeMark) return
      lengths = db.reading(() => [...this.#runs.keys()].map((runId) => [runId, runById(db, runId)?.seq ?? -1]))
      this.#changeMark = changeMark
    } catch {
      // The next look tries again. A failure that lasts is met by a read or a write, which has a caller to tell.
      return
    }
    for (const [runId, seq] of lengths) this.tell(runId, seq)
  }
}
