import { randomUUID } from 'node:crypto'
import { closeSync, rmSync } from 'node:fs'
import { DatabaseSync } from 'node:sqlite'
import { descriptorsOf, type FileId, idAt, openInfoOf, showsLock } from './open-files.ts'
import { WriteMark } from './write-mark.ts'

// The bytes that a connection in WAL mode keeps locked for as long as it is open: https://sqlite.org/walformat.html
const sharedByte = 0x4000_0002
const indexInUseByte = 128

/** One lock of this process. Any of its descriptors of the file may be the one that holds it. */
class Lock {
  readonly #file: FileId | undefined
  readonly #byte: number
  /** Kept open, so that a commit does not fail when the process runs out of descriptors. */
  #info: number | undefined

  constructor(path: string, byte: number) {
    this.#file = idAt(path)
    this.#byte = byte
  }

  isShown(): boolean {
    if (this.#info !== undefined && showsLock(this.#info, this.#byte)) return true
    this.stopWatching()
    for (const fd of descriptorsOf(this.#file)) {
      this.#info = openInfoOf(fd)
      if (this.#info !== undefined && showsLock(this.#info, this.#byte)) return true
      this.stopWatching()
    }
    return false
  }

  stopWatching(): void {
    if (this.#info !== undefined) closeSync(this.#info)
    this.#info = undefined
  }
}

/** Whether a lock beside this file would be shown. It depends on the kernel and on the file system. */
function areLocksShown(path: string): boolean {
  if (process.platform !== 'linux') return false
  const trialPath = `${path}-trial-${randomUUID()}`
  let trial: DatabaseSync | undefined
  try {
    trial = new DatabaseSync(trialPath)
    trial.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE')
    const lock = new Lock(trialPath, sharedByte)
    const isShown = lock.isShown()
    lock.stopWatching()
    return isShown
  } catch {
    // Nobody can write in this folder, so there is no commit to lose.
    return false
  } finally {
    trial?.close()
    if (trial) rmSync(trialPath, { force: true })
  }
}

/** What an open connection in WAL mode relies on: that its files are the ones at their paths, and its two locks. */
export class Hold {
  readonly file: FileId | undefined
  readonly #path: string
  readonly #log: FileId | undefined
  readonly #index: FileId | undefined
  readonly #locks: Lock[]
  #mark: WriteMark | undefined

  /** `path` has no link in it, and a connection has just read from it. */
  constructor(path: string) {
    this.#path = path
    this.file = idAt(path)
    this.#log = idAt(`${path}-wal`)
    this.#index = idAt(`${path}-shm`)
    const locks = [new Lock(path, sharedByte), new Lock(`${path}-shm`, indexInUseByte)]
    this.#locks = locks.some((lock) => lock.isShown()) || areLocksShown(path) ? locks : []
  }

  /** Opened by the first write, and anew if a process that took itself for the last has removed it. */
  writeMark(): WriteMark {
    if (this.#mark?.isAtItsPath()) return this.#mark
    this.#mark?.close()
    this.#mark = undefined
    this.#mark = new WriteMark(this.#path)
    return this.#mark
  }

  release(): void {
    for (const lock of this.#locks) lock.stopWatching()
    this.#mark?.close()
  }

  isMoved(): boolean {
    return idAt(this.#path) !== this.file
  }

  /** Where locks are not shown, their loss is noticed only once another process has removed the log. */
  isIntact(): boolean {
    if (!this.#log || idAt(`${this.#path}-wal`) !== this.#log || idAt(`${this.#path}-shm`) !== this.#index) return false
    return this.#locks.every((lock) => lock.isShown()) && !this.isMoved()
  }

  /** The quicker check, for one that was intact when its transaction began. */
  hasLasted(): boolean {
    return this.#locks.length > 0 ? this.#locks.every((lock) => lock.isShown()) : this.isIntact()
  }

  /** SQLite removes no log under these locks. So somebody else has, and its commits are only in our open copy. */
  hasOnlyLog(): boolean {
    const isLocked = this.#locks.length > 0 && this.#locks.every((lock) => lock.isShown())
    return isLocked && idAt(`${this.#path}-wal`) !== this.#log
  }
}
