// Keeps writers apart when SQLite's write lock is dropped in the middle of a commit, as by an `fs.cp` that runs on
// another thread. Whoever has that lock writes in a small file, `NAME-writer`, that it is at work, and afterwards that
// it is done. The next to get the lock believes the file over the lock. The file has no lock of its own to lose.
import { randomBytes } from 'node:crypto'
import {
  closeSync,
  constants,
  existsSync,
  fchmodSync,
  fchownSync,
  fstatSync,
  openSync,
  readFileSync,
  readSync,
  rmSync,
  statSync,
  writeSync,
} from 'node:fs'
import { type FileId, idAt, idOf } from './open-files.ts'
import { hasEnded, processTag } from './processes.ts'

/** After this, a writer that is not known to have died is taken for dead. */
const maxCommitMs = 5000
const markBytes = 80

const markPath = (database: string): string => `${database}-writer`

export function isAtWork(mark: string): boolean {
  const [state, tag = '', since] = mark.split(' ')
  return state === 'busy' && Math.abs(Date.now() - Number(since)) < maxCommitMs && !hasEnded(tag)
}

/** Call it after closing. With no log left, this was the last connection. */
export function removeMark(database: string): void {
  try {
    if (existsSync(`${database}-wal`) || isAtWork(readFileSync(markPath(database), 'latin1'))) return
    rmSync(markPath(database))
  } catch {
    // There is none, or it is another user's. It does no harm.
  }
}

export class WriteMark {
  readonly #path: string
  readonly #fd: number
  readonly #file: FileId
  /** With the count, it makes each mark unlike any other. */
  readonly #name = randomBytes(6).toString('hex')
  #count = 0

  constructor(database: string) {
    const { mode, uid, gid } = statSync(database)
    this.#path = markPath(database)
    this.#fd = openSync(this.#path, constants.O_RDWR | constants.O_CREAT | constants.O_NOFOLLOW, 0o600)
    this.#file = idOf(fstatSync(this.#fd, { bigint: true }))
    try {
      fchmodSync(this.#fd, mode & 0o666)
      fchownSync(this.#fd, process.geteuid?.() === 0 ? uid : -1, gid)
    } catch {
      // Only its owner may, and has done so.
    }
  }

  isAtItsPath(): boolean {
    return idAt(this.#path) === this.#file
  }

  read(): string {
    const bytes = Buffer.alloc(markBytes)
    return bytes.toString('latin1', 0, readSync(this.#fd, bytes, 0, markBytes, 0))
  }

  /** Gives the function that says that the work is done. */
  set(): () => void {
    const mark = `busy ${processTag()} ${Date.now()} ${this.#name}-${this.#count++}`.padEnd(markBytes)
    writeSync(this.#fd, mark, 0)
    return () => {
      try {
        if (this.read() === mark) writeSync(this.#fd, 'done', 0)
      } catch {
        // The commit stands all the same, and the mark runs out.
      }
    }
  }

  close(): void {
    closeSync(this.#fd)
  }
}
