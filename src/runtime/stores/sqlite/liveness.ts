/**
 * Whether the process that owns a run is alive.
 *
 * An owner holds the lock on an empty file of its own beside the store, and the system lets go of that lock when the
 * process dies. Node has no call that locks a file, so SQLite is asked to. A lock that is held proves life, also of a
 * process that is stopped or in another container.
 *
 * A free lock proves less: the owner's own code drops it by reading the file, as a backup of the folder does. The owner
 * takes it again within `renewEveryMs`, and meanwhile a second witness decides. Where the owner's pid means something to
 * the one who asks, that is whether the process has the file open. Elsewhere it is the time of the last renewal.
 */
import { randomBytes } from 'node:crypto'
import { existsSync, rmSync, statSync, utimesSync } from 'node:fs'
import { DatabaseSync } from 'node:sqlite'
import { clearInterval, setInterval } from 'node:timers'
import { createFile } from '../../../sqlite/connection.ts'
import { idOf, isOpenIn } from '../../../sqlite/open-files.ts'
import { hasEnded, pidOf, processTag } from '../../../sqlite/processes.ts'
import { isBusy } from './errors.ts'

const renewEveryMs = 250
const silenceOfTheDeadMs = 5000

/** It says where the owner runs, in 36 characters. A store of format 1 may hold a UUID, which says nothing. */
export function newOwnerName(): string {
  return `${processTag()}-${randomBytes(7).toString('hex')}`
}

/** It asks for a shared lock, so two that ask at once do not take each other for the owner. */
function isLocked(path: string): boolean {
  let probe: DatabaseSync | undefined
  try {
    probe = new DatabaseSync(path, { readOnly: true })
    probe.exec('PRAGMA schema_version')
    return false
  } catch (error) {
    if (isBusy(error)) return true
    // Not being able to tell is no proof of death.
    if (existsSync(path)) throw error
    return false
  } finally {
    probe?.close()
  }
}

export function isAlive(path: string): boolean {
  if (isLocked(path)) return true
  const [, tag] = /-([\da-f]{12}-[\da-f]{8})-[\da-f]{14}$/.exec(path) ?? []
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false })
  if (!stats || !tag || hasEnded(tag)) return false
  const pid = pidOf(tag)
  try {
    if (pid) return isOpenIn(pid, idOf(stats))
  } catch {
    // This system does not list a process's files, or not this one's.
  }
  return Math.abs(Date.now() - Number(stats.mtimeMs)) < silenceOfTheDeadMs
}

/** This process's proof of life, until `close`. */
export class OwnerLock {
  readonly #path: string
  readonly #sqlite: DatabaseSync
  readonly #timer: NodeJS.Timeout

  constructor(path: string, mode: number) {
    this.#path = path
    createFile(path, mode)
    this.#sqlite = new DatabaseSync(path)
    try {
      this.#sqlite.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE')
    } catch (error) {
      this.#sqlite.close()
      throw error
    }
    this.#timer = setInterval(() => this.#renew(), renewEveryMs).unref()
  }

  close(): void {
    clearInterval(this.#timer)
    this.#sqlite.close()
    rmSync(this.#path, { force: true })
  }

  /** Each step may fail by itself, as when somebody is asking for the lock just then. The next renewal makes up for it. */
  #renew(): void {
    const now = Date.now() / 1000
    const steps = [
      () => utimesSync(this.#path, now, now),
      () => this.#sqlite.exec('ROLLBACK'),
      () => this.#sqlite.exec('BEGIN EXCLUSIVE'),
    ]
    for (const step of steps) {
      try {
        step()
      } catch {}
    }
  }
}
