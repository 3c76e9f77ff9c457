import { resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Fact } from '../../core/facts.ts'
import type { Append, JournalSize, ListOptions, RunProgress, RunSummary, StorePort } from '../store.ts'
import { Database } from './database.ts'
import { isBusy, storeError } from './errors.ts'
import * as journals from './journals.ts'
import { hasLiveOwner, Owner } from './owners.ts'
import { Watchers } from './watchers.ts'

/** Long, because giving up on a write may leave a call that has finished with an unknown outcome. */
const busyTimeoutMs = 30_000
const maxPauseMs = 20
const releaseRetryMs = 1000

/** How long a journal is after a change, or -1 if it is deleted. */
type Length = [runId: string, seq: number]

interface OpenStore {
  db: Database
  owner: Owner
}

export class SqliteStore implements StorePort {
  readonly #path: string
  readonly #create: boolean
  readonly #watchers = new Watchers(() => this.#connect().db)
  readonly #underWay = new Set<Promise<unknown>>()
  #connection: OpenStore | undefined

  constructor(path: string, { create }: { create: boolean }) {
    this.#path = resolve(path)
    this.#create = create
  }

  append(runId: string, seq: number, facts: readonly Fact[], progress: RunProgress): Promise<boolean> {
    return this.appendAll([{ runId, seq, facts, progress }])
  }

  appendAll(appends: readonly Append[]): Promise<boolean> {
    const lengths = appends.map(({ runId, seq, facts }): Length => [runId, seq + facts.length])
    return this.#change(lengths, (db) => journals.append(db, appends))
  }

  fork(runId: string, parentId: string, seq: number, facts: readonly Fact[], progress: RunProgress): Promise<boolean> {
    return this.#change([[runId, seq + facts.length]], (db) =>
      journals.fork(db, runId, { runId: parentId, seq }, facts, progress),
    )
  }

  delete(runId: string): Promise<boolean> {
    return this.#change([[runId, -1]], (db) => {
      db.eraseOnClose()
      return journals.remove(db, runId)
    })
  }

  read(runId: string, afterSeq: number, instance?: string): Promise<readonly Fact[] | undefined> {
    return this.#use(({ db }) => db.reading(() => journals.read(db, runId, afterSeq, instance)))
  }

  sizeOf(runId: string): Promise<JournalSize> {
    return this.#use(({ db }) => db.reading(() => journals.sizeOf(db, runId)))
  }

  list(options: ListOptions): Promise<RunSummary[]> {
    return this.#use(({ db }) => db.reading(() => journals.list(db, options)))
  }

  watch(runId: string, listener: (seq: number) => void): () => void {
    return this.#watchers.watch(runId, listener)
  }

  async claim(runId: string): Promise<(() => Promise<void>) | undefined> {
    const owner = await this.#use(({ owner }) => (owner.claim(runId) ? owner : undefined))
    if (!owner) return undefined
    return () => {
      owner.release(runId)
      return this.#publishRelease(owner, runId)
    }
  }

  /** Whether a live process owns the run. Asking takes nothing from anyone. */
  isDriven(runId: string): Promise<boolean> {
    return this.#use(({ db }) => db.reading(() => hasLiveOwner(db, runId)))
  }

  async close(): Promise<void> {
    while (this.#underWay.size > 0) await Promise.allSettled(this.#underWay)
    const connection = this.#connection
    this.#connection = undefined
    this.#watchers.stop()
    connection?.db.close()
    connection?.owner.close()
  }

  /** Never fails: on a full disk that would hide why the driver stopped. It tries again until it is written. */
  async #publishRelease(owner: Owner, runId: string): Promise<void> {
    if (owner !== this.#connection?.owner) return
    await this.#use(() => owner.publishRelease(runId)).catch(() => {
      setTimeout(() => void this.#publishRelease(owner, runId), releaseRetryMs).unref()
    })
  }

  #change(lengths: readonly Length[], change: (db: Database) => boolean): Promise<boolean> {
    return this.#use(({ db }) => {
      const changed = db.writing(() => {
        journals.migrate(db)
        return change(db)
      })
      if (changed) for (const length of lengths) this.#watchers.tell(...length)
      return changed
    })
  }

  #connect(): OpenStore {
    if (!this.#connection) {
      const db = new Database(this.#path, this.#create)
      this.#connection = { db, owner: new Owner(db) }
    }
    return this.#connection
  }

  #use<Result>(work: (connection: OpenStore) => Result): Promise<Result> {
    const done = this.#whenFree(work).finally(() => this.#underWay.delete(done))
    this.#underWay.add(done)
    return done
  }

  /** SQLite's own busy timeout would block the event loop, and does not cover two processes creating one file. */
  async #whenFree<Result>(work: (connection: OpenStore) => Result): Promise<Result> {
    const giveUpAt = performance.now() + busyTimeoutMs
    for (;;) {
      try {
        return work(this.#connect())
      } catch (error) {
        if (!isBusy(error) || performance.now() >= giveUpAt) throw storeError(this.#path, error)
      }
      await sleep(Math.random() * maxPauseMs)
    }
  }
}
