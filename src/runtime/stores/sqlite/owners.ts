import { readdirSync, rmSync, statSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import type { Database } from './database.ts'
import { isAlive, newOwnerName, OwnerLock } from './liveness.ts'

const ownerName = /^[\da-f-]{36}$/

function lockPath(db: Database, owner: string): string {
  return `${db.realPath}-owner-${owner}`
}

function ownerOf(db: Database, runId: string): string | undefined {
  return db.get<{ owner: string }>('SELECT owner FROM claims WHERE run_id = ?', runId)?.owner
}

export function hasLiveOwner(db: Database, runId: string): boolean {
  const owner = ownerOf(db, runId)
  return owner !== undefined && isAlive(lockPath(db, owner))
}

/** Needs the write lock, under which no owner is between creating its file and locking it. */
function buryTheDead(db: Database): void {
  const prefix = basename(lockPath(db, ''))
  const files = readdirSync(dirname(db.realPath)).filter((name) => name.startsWith(prefix))
  const claimants = db.all<{ owner: string }>('SELECT DISTINCT owner FROM claims').map(({ owner }) => owner)
  for (const owner of new Set([...files.map((name) => name.slice(prefix.length)), ...claimants])) {
    try {
      if (!ownerName.test(owner) || isAlive(lockPath(db, owner))) continue
      rmSync(lockPath(db, owner), { force: true })
    } catch {
      // Another user's file. Tidying it is no reason to fail a claim.
      continue
    }
    db.run('DELETE FROM claims WHERE owner = ?', owner)
  }
}

/** One connection's claims, and the lock that vouches for them. */
export class Owner {
  readonly #db: Database
  readonly #name = newOwnerName()
  readonly #runIds = new Set<string>()
  #lock: OwnerLock | undefined

  constructor(db: Database) {
    this.#db = db
  }

  claim(runId: string): boolean {
    const db = this.#db
    // A row with our own name may be left from a release that could not be written.
    const isTaken = (): boolean => ownerOf(db, runId) !== this.#name && hasLiveOwner(db, runId)
    // Those who wait for a run ask again and again, so they are turned away without the write lock.
    if (this.#runIds.has(runId) || db.reading(isTaken)) return false
    const won = db.writing(() => {
      if (isTaken()) return false
      if (!this.#lock || ownerOf(db, runId)) buryTheDead(db)
      this.#lock ??= new OwnerLock(lockPath(db, this.#name), statSync(db.realPath).mode & 0o666)
      db.run('INSERT OR REPLACE INTO claims VALUES (?, ?)', runId, this.#name)
      return true
    })
    if (won) this.#runIds.add(runId)
    return won
  }

  /** From here on this owner may claim the run again. Others may once `publishRelease` has succeeded. */
  release(runId: string): void {
    this.#runIds.delete(runId)
  }

  publishRelease(runId: string): void {
    if (!this.#lock || this.#runIds.has(runId)) return
    this.#db.writing(() => this.#db.run('DELETE FROM claims WHERE run_id = ? AND owner = ?', runId, this.#name))
  }

  /** Ends every claim, with no write to the store. */
  close(): void {
    this.#lock?.close()
    this.#lock = undefined
  }
}
