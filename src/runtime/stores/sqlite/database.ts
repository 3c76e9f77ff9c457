import { existsSync } from 'node:fs'
import type { DatabaseSync } from 'node:sqlite'
import { CommitInDoubt, Connection } from '../../../sqlite/connection.ts'
import { tooNew } from '../../errors.ts'
import { commitInDoubt, isBusy, noStore, notAStore } from './errors.ts'
import { applicationId, formatVersion, schema } from './format.ts'

type Value = string | number | null

// A short log keeps the store small. But before 3.51.3, SQLite could lose a commit that raced with a checkpoint
// (its WAL-reset bug), so there checkpoints stay as rare as it makes them by default.
const hasCheckpointRace = String(process.versions.sqlite).localeCompare('3.51.3', 'en', { numeric: true }) < 0

// Pages of 4 KiB would hold two turns with a 1 KB result and waste a quarter; these hold five.
const settings = `
PRAGMA page_size = 8192;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
PRAGMA wal_autocheckpoint = ${hasCheckpointRace ? 1000 : 16};
PRAGMA journal_size_limit = 262144;`

/** node:sqlite blocks the event loop, so it waits only briefly for a lock: the store does the long waiting. */
const blockingWaitMs = 25
/** Until a commit in doubt is settled, nothing may be done on its word or without it, so this wait blocks. */
const doubtWaitMs = 5000
/** A rebuild keeps other writers waiting, and must end long before they give up. */
const maxRebuiltBytes = 256 * 2 ** 20
const triesToErase = 40

function pause(): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5)
}

/** It shows that one commit is in the store: the checksum covers the fact's text and its place. */
interface Receipt {
  row: number
  run: number
  seq: number
  checksum: number
}

/** One open connection to a store whose format this release knows. */
export class Database {
  readonly path: string
  /** With symlinks resolved, so that it is the same for every process. */
  readonly realPath: string
  readonly #connection: Connection
  #hasDeleted = false

  constructor(path: string, create: boolean) {
    if (!create && !existsSync(path)) throw noStore(path)
    this.path = path
    this.#connection = new Connection(path, {
      busyTimeoutMs: blockingWaitMs,
      setUp: (sqlite) => this.#setUp(sqlite, create),
    })
    this.#connection.open()
    this.realPath = this.#connection.realPath
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.#connection.statement(sql).get(...values) as Row | undefined
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#connection.statement(sql).all(...values) as Row[]
  }

  /** Gives the key of the row, if one was inserted. */
  run(sql: string, ...values: Value[]): number {
    return Number(this.#connection.statement(sql).run(...values).lastInsertRowid)
  }

  pragma(name: 'application_id' | 'user_version' | 'data_version' | 'page_count' | 'page_size'): number {
    return this.get<Record<string, number>>(`PRAGMA ${name}`)?.[name] as number
  }

  /** It changes when another connection commits. */
  changeMark(): string {
    return this.reading(() => `${this.#connection.generation}:${this.pragma('data_version')}`)
  }

  /** All that `work` reads is from one moment. */
  reading<Result>(work: () => Result): Result {
    return this.#transaction('BEGIN', work)
  }

  /**
   * No other process writes while `work` runs, and what it wrote is on disk when this returns. After an error that
   * `isBusy`, no fact was added. Any other change may have been made, and must bear being made again.
   */
  writing<Result>(work: () => Result): Result {
    let result: Result | undefined
    let receipt: Receipt | undefined
    try {
      return this.#transaction('BEGIN IMMEDIATE', () => {
        const before = this.#lastFact()
        result = work()
        const last = this.#lastFact()
        if (last && last.row > (before?.row ?? 0)) receipt = last
        return result
      })
    } catch (error) {
      if (error instanceof CommitInDoubt && receipt && this.#holds(receipt)) return result as Result
      throw error
    }
  }

  /** Call it for a deletion, so that `close` erases what is left of the text. */
  eraseOnClose(): void {
    this.#hasDeleted = true
  }

  close(): void {
    if (this.#hasDeleted) this.#erase()
    this.#connection.close()
  }

  /**
   * `secure_delete` misses the copies that rows leave behind when they move between pages, which only a rebuild
   * removes. The log has the text too, and stays for as long as any process has the store open.
   */
  #erase(): void {
    for (let tries = 0; tries < triesToErase; tries++) {
      try {
        const bytes = this.reading(() => this.pragma('page_count') * this.pragma('page_size'))
        this.#connection.maintain(`${bytes <= maxRebuiltBytes ? 'VACUUM;' : ''} PRAGMA wal_checkpoint(TRUNCATE)`)
        return
      } catch (error) {
        // A disk with no room for the copy must not keep the store from closing.
        if (!isBusy(error)) return
      }
      pause()
    }
  }

  /** Changes nothing in a file until it is known to be ours, or empty. */
  #setUp(sqlite: DatabaseSync, create: boolean): void {
    const isEmpty = (): boolean => {
      const id = this.pragma('application_id')
      if (id === applicationId) return false
      if (id !== 0 || this.get('SELECT 1 FROM sqlite_schema')) throw notAStore(this.path)
      return true
    }
    const wasEmpty = this.reading(isEmpty)
    if (wasEmpty && !create) throw noStore(this.path)
    sqlite.exec(settings)
    if (wasEmpty) this.#transaction('BEGIN IMMEDIATE', () => isEmpty() && sqlite.exec(schema))
  }

  #transaction<Result>(begin: 'BEGIN' | 'BEGIN IMMEDIATE', work: () => Result): Result {
    return this.#connection.transaction(begin, () => {
      // Each time, because a newer release may migrate the file while this one has it open.
      const version = this.pragma('user_version')
      if (version > formatVersion && this.pragma('application_id') === applicationId) {
        throw tooNew(this.path, version, formatVersion)
      }
      return work()
    })
  }

  #lastFact(): Receipt | undefined {
    return this.get('SELECT rowid AS row, run, seq, checksum FROM facts ORDER BY rowid DESC LIMIT 1')
  }

  /** It takes the write lock, so that it answers after a writer that slipped in while we had no lock. */
  #holds({ run, seq, checksum }: Receipt): boolean {
    const giveUpAt = performance.now() + doubtWaitMs
    for (;;) {
      try {
        const find = (): unknown =>
          this.get('SELECT 1 FROM facts WHERE run = ? AND seq = ? AND checksum = ?', run, seq, checksum)
        return this.#transaction('BEGIN IMMEDIATE', find) !== undefined
      } catch (error) {
        if (!isBusy(error)) throw error
        if (performance.now() >= giveUpAt) throw commitInDoubt(this.path)
      }
      pause()
    }
  }
}
