/**
 * A connection to a SQLite file in WAL mode that outlives the loss of its locks.
 *
 * On Linux and macOS, closing any descriptor of a file drops all of the process's locks on it, so a `readFile` or an
 * `fs.cp` in the user's code unlocks the database, and SQLite does not notice. The next process to close the file takes
 * itself for the last: it moves the log into the database and removes it. That loses nothing yet, but every later
 * commit of ours would go to a log that has no name.
 *
 * So each transaction starts by checking the connection's `Hold`, and counts only if that is still intact at its end.
 * A `WriteMark` keeps other writers out of a commit during which the locks go.
 * A connection that has lost its hold is discarded, and a new one takes new locks. SQLite shares its idea of the locks among
 * the connections of a process, so all of those must close first: this thread's at once, and another's on its timer.
 *
 * Three gaps remain. If the locks go in the middle of a commit and another process opens the file just then, the system
 * may end the writer with SIGBUS, which is a crash like any other. macOS does not show a process its locks, so there the
 * loss is noticed only once another process has removed the log, and a commit in that moment can be lost. And on macOS or
 * from another container, a run's owner that reads its lock file and then blocks for five seconds is taken for dead.
 */
import { closeSync, existsSync, openSync, realpathSync } from 'node:fs'
import { DatabaseSync, type StatementSync } from 'node:sqlite'
import { clearInterval, setInterval } from 'node:timers'
import { Hold } from './hold.ts'
import { isAtWork, removeMark } from './write-mark.ts'

const checkEveryMs = 500
const triesForTheLock = 5

/** The work did not count, and may be tried again. It has the code of SQLITE_BUSY, which means the same. */
export class TryAgain extends Error {
  readonly errcode = 5
}

export class LocksLost extends TryAgain {}

/** The locks were lost during a commit, which may or may not be there. */
export class CommitInDoubt extends LocksLost {}

/** The file is no longer at its path, so what is written to it would be lost. */
export class FileMoved extends Error {}

/** Makes an empty file, unless one is there. SQLite gives its side files the same mode. */
export function createFile(path: string, mode = 0o600): void {
  try {
    // Not "wx", which would leave the target of a dangling link for SQLite to make.
    if (!existsSync(path)) closeSync(openSync(path, 'a', mode))
  } catch {
    // SQLite's own attempt reports the cause.
  }
}

export interface ConnectionOptions {
  /** How long SQLite blocks, to wait for another connection's lock. */
  busyTimeoutMs: number
  /** Called on each opening. */
  setUp?(sqlite: DatabaseSync): void
}

/** This thread's connections that have a hold. One that nobody closes is left to the garbage collector. */
const holds = new Map<WeakRef<Connection>, Hold>()
let timer: NodeJS.Timeout | undefined

function release(reference: WeakRef<Connection>): void {
  holds.get(reference)?.release()
  holds.delete(reference)
  if (holds.size === 0) clearInterval(timer)
}

export class Connection {
  /** Rises with each opening. SQLite's `data_version` can be compared only within one. */
  generation = 0
  /** With symbolic links resolved, once it has been open. */
  realPath = ''
  readonly #path: string
  readonly #options: ConnectionOptions
  readonly #statements = new Map<string, StatementSync>()
  readonly #reference = new WeakRef(this)
  #sqlite: DatabaseSync | undefined
  #hold: Hold | undefined
  #isMoved = false
  #isOpening = false

  /** It opens on first use, and makes the file, for its owner alone, if there is none. */
  constructor(path: string, options: ConnectionOptions) {
    this.#path = path
    this.#options = options
  }

  open(): DatabaseSync {
    if (this.#sqlite) return this.#sqlite
    if (this.#isMoved) throw new FileMoved()
    const isFile = this.#path !== ':memory:'
    if (this.realPath && !existsSync(this.realPath)) throw new FileMoved()
    if (!this.realPath && isFile) createFile(this.#path)
    const sqlite = new DatabaseSync(this.realPath || this.#path)
    this.#sqlite = sqlite
    this.generation++
    this.#isOpening = true
    try {
      sqlite.exec(`PRAGMA busy_timeout = ${this.#options.busyTimeoutMs}`)
      if (isFile) this.realPath ||= realpathSync(this.#path)
      this.#takeHold()
      this.#options.setUp?.(sqlite)
      if (!this.#hold) this.#takeHold()
      return sqlite
    } catch (error) {
      this.close()
      throw error
    } finally {
      this.#isOpening = false
    }
  }

  statement(sql: string): StatementSync {
    const statement = this.#statements.get(sql) ?? this.open().prepare(sql)
    this.#statements.set(sql, statement)
    return statement
  }

  /** Throws `TryAgain` in place of a result that cannot be trusted. */
  transaction<Result>(begin: 'BEGIN' | 'BEGIN IMMEDIATE', work: () => Result): Result {
    return this.#transaction(begin === 'BEGIN IMMEDIATE', work, 'COMMIT')
  }

  /** Runs statements that no transaction may hold, such as `VACUUM`, as the one writer. */
  maintain(statements: string): void {
    this.#transaction(true, () => {}, `COMMIT; ${statements}`)
  }

  close(): void {
    this.#check()
    const wasHeld = this.#hold !== undefined
    this.#forget()?.close()
    if (wasHeld) removeMark(this.realPath)
  }

  #transaction<Result>(writes: boolean, work: () => Result, commit: string): Result {
    // While it is being set up, the connection must stay the same.
    if (!this.#isOpening) this.#check()
    const sqlite = this.open()
    const hasLasted = (): boolean => this.#hold?.hasLasted() ?? true
    let done: (() => void) | undefined
    try {
      if (writes) done = this.#beginWriting()
      else this.statement('BEGIN').run()
      const result = work()
      // It also proves that the mark was set under the lock, so that every later writer sees it.
      if (writes && !hasLasted()) throw new LocksLost()
      sqlite.exec(commit)
      if (!hasLasted()) throw writes ? new CommitInDoubt() : new LocksLost()
      // The file may have changed to WAL mode since it was opened.
      if (!this.#hold && !writes) this.#takeHold()
      return result
    } catch (error) {
      try {
        sqlite.exec('ROLLBACK')
      } catch {
        // After some errors, such as a full disk, SQLite has rolled back by itself.
      }
      // With no locks, a sound file can look damaged.
      if (error instanceof TryAgain || hasLasted()) throw error
      throw new CommitInDoubt()
    } finally {
      done?.()
    }
  }

  /** The mark must not change while the lock is being taken, or a writer with no lock may have outdated our view. */
  #beginWriting(): (() => void) | undefined {
    if (!this.#hold) this.#takeHold()
    const mark = this.#hold?.writeMark()
    for (let tries = 0; tries < triesForTheLock; tries++) {
      const before = mark?.read() ?? ''
      this.statement('BEGIN IMMEDIATE').run()
      if (!mark || (mark.read() === before && !isAtWork(before))) return mark?.set()
      this.statement('ROLLBACK').run()
    }
    throw new TryAgain()
  }

  #takeHold(): void {
    this.statement('PRAGMA schema_version').get()
    if (this.statement('PRAGMA journal_mode').get()?.journal_mode !== 'wal') return
    this.#hold = new Hold(this.realPath)
    if (holds.size === 0) timer = setInterval(() => Connection.#checkAll(), checkEveryMs).unref()
    holds.set(this.#reference, this.#hold)
    if (this.#isLost()) throw new LocksLost()
  }

  #isLost(): boolean {
    return this.#hold?.isIntact() === false
  }

  #check(): void {
    if (!this.#isLost()) return
    const file = this.#hold?.file
    for (const [reference, hold] of holds) {
      const connection = reference.deref()
      if (connection && hold.file === file) connection.#discard()
    }
  }

  static #checkAll(): void {
    for (const reference of holds.keys()) {
      try {
        const connection = reference.deref()
        if (connection) connection.#check()
        else release(reference)
      } catch {
        // A failure that lasts is met by a transaction, which has a caller to tell.
      }
    }
  }

  /**
   * A plain close might take itself for the last, and remove a log that is by now another process's. It cannot while a
   * second connection is open, and one that is read-only never does.
   */
  #discard(): void {
    const hold = this.#hold as Hold
    this.#isMoved = hold.isMoved()
    if (hold.hasOnlyLog()) this.#saveLog()
    let reader: DatabaseSync | undefined
    try {
      if (!this.#isMoved) reader = new DatabaseSync(this.realPath, { readOnly: true })
      reader?.exec('PRAGMA schema_version')
    } catch {
      // It may well fail to read, with the old index of a new log. It has its lock by then.
    }
    this.#forget()?.close()
    reader?.close()
  }

  /** If it cannot, it throws, and the connection stays open with the only copy of those commits. */
  #saveLog(): void {
    if (this.statement('PRAGMA wal_checkpoint(TRUNCATE)').get()?.busy) throw new LocksLost()
  }

  #forget(): DatabaseSync | undefined {
    const sqlite = this.#sqlite
    this.#sqlite = this.#hold = undefined
    this.#statements.clear()
    release(this.#reference)
    return sqlite
  }
}
