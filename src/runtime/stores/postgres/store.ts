import { randomUUID } from 'node:crypto'
import type { PgBoss } from 'pg-boss'
import type { Fact } from '../../core/facts.ts'
import type { Append, JournalSize, ListOptions, Release, RunProgress, RunSummary, StorePort } from '../store.ts'
import type { Address } from './address.ts'
import { Database, type Sql } from './database.ts'
import { Journals, type Write } from './journals.ts'
import { LastingConnection } from './lasting-connection.ts'
import { isLocked, lockKey } from './locks.ts'
import { migrate } from './migrate.ts'
import { sendWakeUp, startQueue } from './queue.ts'
import { Watchers } from './watchers.ts'

/** How long the sight of a live worker is trusted. A run that is left to one that has just gone keeps its job. */
const workersSeenForMs = 1000

const commands = new Set<Fact['type']>([
  'input',
  'decided',
  'had_no_effect',
  'child_answered',
  'compaction_requested',
  'stop_requested',
])

type Writes = readonly [Write, ...Write[]]

interface OpenStore {
  db: Database
  lasting: LastingConnection
  ready?: Promise<void>
  queue?: Promise<PgBoss>
}

export class PostgresStore implements StorePort {
  readonly lookAgainMs = 2000
  readonly address: Address
  readonly #options: { create: boolean; drive: boolean }
  readonly #journals: Journals
  readonly #watchers = new Watchers()
  #connection: OpenStore | undefined
  #workersSeenAt = -Infinity

  constructor(address: Address, options: { create: boolean; drive: boolean }) {
    this.address = address
    this.#options = options
    this.#journals = new Journals(address)
  }

  append(runId: string, seq: number, facts: readonly Fact[], progress: RunProgress): Promise<boolean> {
    const hasWork = progress.status === 'running'
    const surelyWakes = hasWork && (seq === 0 || facts.some(({ type }) => commands.has(type)))
    return this.#write([{ runId, seq, facts, progress }], async (connection, [write]) => {
      if (!surelyWakes && (await this.#journals.append(connection.db.sql, write, false))) return true
      return hasWork && connection.db.transaction((sql) => this.#appendAndWake(connection, sql, write))
    })
  }

  /** Callers give a child before its parent, so two commits take their locks in the same order. */
  appendAll(appends: readonly Append[]): Promise<boolean> {
    return this.#write(appends, (connection, writes) =>
      connection.db.transaction(async (sql) => {
        await sql('SAVEPOINT appends')
        for (const write of writes) {
          if (await this.#appendAndWake(connection, sql, write)) continue
          await sql('ROLLBACK TO SAVEPOINT appends')
          return false
        }
        return true
      }),
    )
  }

  fork(runId: string, parentId: string, seq: number, facts: readonly Fact[], progress: RunProgress): Promise<boolean> {
    return this.#write([{ runId, seq, facts, progress }], async ({ db }, [write]) =>
      Boolean(await this.#journals.fork(db.sql, write, parentId)),
    )
  }

  read(runId: string, afterSeq: number, instance?: string): Promise<readonly Fact[] | undefined> {
    return this.#use(({ db }) => this.#journals.read(db.sql, runId, afterSeq, instance))
  }

  list(options: ListOptions): Promise<RunSummary[]> {
    return this.#use(({ db }) => this.#journals.list(db.sql, options))
  }

  async delete(runId: string): Promise<boolean> {
    let existed = false
    await this.#use(({ db }) =>
      db.transaction(async (sql) => {
        // A try whose answer was lost may have deleted it.
        existed = (await this.#journals.remove(sql, runId)) || existed
      }),
    )
    if (existed) this.#watchers.tell(runId, -1)
    return existed
  }

  watch(runId: string, listener: (seq: number) => void): () => void {
    this.#connect().lasting.keepUp()
    return this.#watchers.watch(runId, listener)
  }

  claim(runId: string, assigned: boolean): Promise<Release | undefined> {
    return this.#hold(lockKey(this.address.schema, 'owner', runId), assigned)
  }

  /** Whether a live process owns the run. */
  sizeOf(runId: string): Promise<JournalSize> {
    return this.#use(({ db }) => this.#journals.sizeOf(db.sql, runId))
  }

  isDriven(runId: string): Promise<boolean> {
    return this.#use(({ db }) => isLocked(db.sql, lockKey(this.address.schema, 'owner', runId)))
  }

  async leavesToWorkers(): Promise<boolean> {
    if (!this.#options.drive || (await this.hasWorkers())) return true
    const { lasting } = this.#connect()
    if (!lasting.wasJustLost) return false
    await lasting.othersReturned()
    return this.hasWorkers()
  }

  async hasWorkers(): Promise<boolean> {
    if (performance.now() < this.#workersSeenAt + workersSeenForMs) return true
    const found = await this.#use(({ db }) => isLocked(db.sql, lockKey(this.address.schema, 'workers')))
    if (found) this.#workersSeenAt = performance.now()
    return found
  }

  /** Has every later wake-up sent to the queue, which must exist, and gives the runs that had work before. */
  async startQueueing(): Promise<string[]> {
    const { schema } = this.address
    return this.#use(async ({ db }) => {
      await db.transaction(async (sql) => {
        const changed = await sql(`UPDATE "${schema}".tableread_format SET queued = true WHERE NOT queued RETURNING 1`)
        // Waits for the appends that have seen no queue.
        if (changed.length > 0) await sql(`LOCK TABLE "${schema}".runs IN SHARE MODE`)
      })
      return this.#journals.withWork(db.sql)
    })
  }

  /** Counts this process as a live worker, until it calls what is returned. */
  announceWorker(): Promise<Release | undefined> {
    return this.#hold(lockKey(this.address.schema, 'workers'), true)
  }

  /** A wake-up that found this job waiting has sent none of its own, so its commit is waited for. */
  needsWorker(runId: string): Promise<boolean> {
    return this.#use(async ({ db }) => {
      await db.sql('SELECT pg_advisory_xact_lock($1)', [lockKey(this.address.schema, 'wake', runId)])
      return (await this.#journals.withWork(db.sql, runId)).length > 0
    })
  }

  /** Connects and migrates now. */
  async open(): Promise<void> {
    await this.#use(async () => {})
  }

  async close(): Promise<void> {
    const connection = this.#connection
    this.#connection = undefined
    await connection?.db.close()
    await connection?.lasting.close()
    await connection?.queue?.then((boss) => boss.stop({ graceful: false })).catch(() => {})
  }

  /** `sql` is a transaction's. */
  async #appendAndWake(connection: OpenStore, sql: Sql, write: Write): Promise<boolean> {
    await sql('SELECT pg_advisory_xact_lock($1)', [lockKey(this.address.schema, 'wake', write.runId)])
    const landed = await this.#journals.append(sql, write, true)
    if (landed?.queued) await sendWakeUp(await this.#queueOf(connection), write.runId, { sql })
    return landed !== undefined
  }

  async #write(
    appends: readonly Append[],
    attempt: (connection: OpenStore, writes: Writes) => Promise<boolean>,
  ): Promise<boolean> {
    const id = randomUUID()
    const writes = appends.map((append) => ({ ...append, id })) as [Write, ...Write[]]
    // In this order: the new try waits for the old one's row, so the question is not asked too early.
    const landed = await this.#use(
      async (connection, again) =>
        (await attempt(connection, writes)) || (again && this.#journals.hasLanded(connection.db.sql, writes[0])),
    )
    if (landed) for (const { runId, seq, facts } of writes) this.#watchers.tell(runId, seq + facts.length)
    return landed
  }

  async #hold(key: string, shared: boolean): Promise<Release | undefined> {
    const lasting = await this.#use(async ({ lasting }) => lasting)
    return lasting.lock({ key, shared })
  }

  #queueOf(connection: OpenStore): Promise<PgBoss> {
    connection.queue ??= startQueue(this.address, 'sender', () => {}).catch((error) => {
      connection.queue = undefined
      throw error
    })
    return connection.queue
  }

  #connect(): OpenStore {
    if (!this.#connection) {
      const db = new Database(this.address)
      const lasting = new LastingConnection(db, {
        heard: (payload) => this.#watchers.heard(payload),
        connected: (sql) => this.#watchers.catchUp((runIds) => this.#journals.lengths(sql, runIds)),
      })
      this.#connection = { db, lasting }
    }
    return this.#connection
  }

  #use<Result>(work: (connection: OpenStore, again: boolean) => Promise<Result>): Promise<Result> {
    const connection = this.#connect()
    return connection.db.persist(async (again) => {
      connection.ready ??= migrate(connection.db, this.#options.create).catch((error) => {
        connection.ready = undefined
        throw error
      })
      await connection.ready
      return work(connection, again)
    })
  }
}
