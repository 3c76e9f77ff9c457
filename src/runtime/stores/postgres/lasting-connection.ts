import { setTimeout as sleep } from 'node:timers/promises'
import type { Client } from 'pg'
import type { Release } from '../store.ts'
import { clientConfig, type Database, type Sql } from './database.ts'
import { loadPg } from './errors.ts'

const reconnectMs = 200
/** How long after its own return this process expects that of the others. */
const othersReturnMs = 3000

/** Without these, the locks of a machine that has vanished would last for two hours. */
const sessionSettings = `SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5;
  SET idle_session_timeout = 0`

/** `@types/pg` leaves these out. */
type Connection = Client & { ref(): void; unref(): void }

export interface LineListener {
  heard(payload: string): void
  /** It is listening, and may have missed something before. */
  connected(sql: Sql): Promise<void>
}

interface Lock {
  key: string
  shared: boolean
}

function sqlOver(client: Client): Sql {
  return async (text, values) => (await client.query(text, values)).rows
}

async function tryLock(sql: Sql, { key, shared }: Lock): Promise<boolean> {
  const [row] = await sql<{ got: boolean }>(`SELECT pg_try_advisory_lock${shared ? '_shared' : ''}($1) AS got`, [key])
  return row?.got === true
}

/** The process's one lasting connection. It listens and holds locks, and takes both up again after it is lost. */
export class LastingConnection {
  readonly #db: Database
  readonly #listener: LineListener
  /** One key may be here several times: the server counts each taking, and wants as many releases. */
  readonly #locks = new Set<Lock>()
  #client: Connection | undefined
  #queue: Promise<unknown> = Promise.resolve()
  #reconnecting = false
  #wasLost = false
  #connectedAt = 0

  constructor(db: Database, listener: LineListener) {
    this.#db = db
    this.#listener = listener
  }

  /** Connects in the background, and goes on trying. */
  keepUp(afterMs = 0): void {
    if (this.#client || this.#reconnecting || this.#db.closed) return
    this.#reconnecting = true
    const connect = async (): Promise<void> => {
      await this.#use(async () => {}).catch(() => {})
      this.#reconnecting = false
      this.keepUp(reconnectMs)
    }
    setTimeout(connect, afterMs).unref()
  }

  /** What cut this connection may have cut all, so for a while a free lock does not show that its holder is dead. */
  get wasJustLost(): boolean {
    return this.#wasLost && (!this.#client || performance.now() < this.#connectedAt + othersReturnMs)
  }

  /** Waits until the other processes have had the time to take their locks again. */
  async othersReturned(): Promise<void> {
    await this.#db.persist(() => this.#use(async () => {}))
    await sleep(Math.max(0, this.#connectedAt + othersReturnMs - performance.now()))
  }

  lock(lock: Lock): Promise<Release | undefined> {
    return this.#db.persist(() =>
      this.#use(async (sql) => {
        if (!(await tryLock(sql, lock))) return undefined
        this.#locks.add(lock)
        return () => this.#unlock(lock)
      }),
    )
  }

  /** Call it after the database is closed. */
  async close(): Promise<void> {
    await this.#queue
    this.#client?.ref()
    await this.#client?.end()
  }

  /** Never fails: if the server cannot be told, the connection is dropped, and the lock with it. */
  async #unlock(lock: Lock): Promise<void> {
    this.#locks.delete(lock)
    const unlock = `SELECT pg_advisory_unlock${lock.shared ? '_shared' : ''}($1)`
    await this.#use((sql) => sql(unlock, [lock.key])).catch(() => {})
  }

  #use<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result> {
    const done = this.#queue.then(async () => {
      const client = this.#client ?? (await this.#connect())
      client.ref()
      try {
        return await work(sqlOver(client))
      } catch (error) {
        this.#drop(client)
        throw error
      } finally {
        client.unref()
      }
    })
    this.#queue = done.catch(() => {})
    return done
  }

  async #connect(): Promise<Connection> {
    if (this.#db.closed) throw new Error('the store is closed')
    const { address } = this.#db
    const client = new (await loadPg()).Client(clientConfig(address)) as Connection
    client.on('error', () => this.#drop(client))
    client.on('notification', ({ payload }) => this.#listener.heard(payload ?? ''))
    try {
      await client.connect()
      const sql = sqlOver(client)
      await sql(`${sessionSettings}; LISTEN "${address.schema}"`)
      // Whoever has taken one meanwhile also writes a claim, which stops the owner here.
      for (const lock of this.#locks) await tryLock(sql, lock)
      await this.#listener.connected(sql)
    } catch (error) {
      this.#drop(client)
      throw error
    }
    this.#client = client
    this.#connectedAt = performance.now()
    return client
  }

  #drop(client: Connection): void {
    client.end().catch(() => {})
    if (this.#client !== client) return
    this.#client = undefined
    this.#wasLost = true
    this.keepUp(reconnectMs)
  }
}
