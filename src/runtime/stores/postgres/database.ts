import { setTimeout as sleep } from 'node:timers/promises'
import type { ClientConfig, Pool, QueryResultRow } from 'pg'
import type { Address } from './address.ts'
import { isConnectionLoss, isPassing, loadPg, storeError } from './errors.ts'

/** Long enough for a restart or a failover, because giving up may leave a finished call with an unknown outcome. */
const maxRetryMs = 60_000
const maxPauseMs = 500
const poolSize = 10

export type Sql = <Row extends QueryResultRow>(text: string, values?: unknown[]) => Promise<Row[]>

export function clientConfig({ connectionString }: Address): ClientConfig {
  return {
    connectionString,
    fallback_application_name: 'tableread',
    connectionTimeoutMillis: 10_000,
    query_timeout: 30_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  }
}

/** A pool of connections that outlasts the server's restarts. An idle one does not keep the process alive. */
export class Database {
  readonly address: Address
  readonly #closing = new AbortController()
  #pool: Promise<Pool> | undefined
  #hasConnected = false

  constructor(address: Address) {
    this.address = address
  }

  get closed(): boolean {
    return this.#closing.signal.aborted
  }

  /** One statement, which is a transaction of its own. */
  readonly sql: Sql = async (text, values) => (await (await this.#open()).query(text, values)).rows

  async transaction<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result> {
    const client = await (await this.#open()).connect()
    try {
      // A process that freezes here must not hold a run's row for ever.
      await client.query("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '8s'")
      const result = await work(async (text, values) => (await client.query(text, values)).rows)
      await client.query('COMMIT')
      client.release()
      return result
    } catch (error) {
      // Dropping the connection rolls back, whatever state it is in.
      client.release(true)
      throw error
    }
  }

  /** Repeats `work` through an outage. `again` tells it that an earlier try may have landed. */
  async persist<Result>(work: (again: boolean) => Promise<Result>): Promise<Result> {
    const giveUpAt = performance.now() + maxRetryMs
    for (let tries = 0; ; tries++) {
      try {
        return await work(tries > 0)
      } catch (error) {
        // A server that was never reached is more likely a wrong URL.
        const mayPass = isPassing(error) || (this.#hasConnected && isConnectionLoss(error))
        if (!mayPass || this.closed || performance.now() > giveUpAt) throw storeError(this.address, error)
      }
      const pauseMs = Math.random() * Math.min(10 * 2 ** tries, maxPauseMs)
      await sleep(pauseMs, undefined, { signal: this.#closing.signal }).catch(() => {})
    }
  }

  async close(): Promise<void> {
    this.#closing.abort()
    await this.#pool?.then((pool) => pool.end()).catch(() => {})
  }

  #open(): Promise<Pool> {
    this.#pool ??= loadPg().then(({ Pool }) => {
      const pool = new Pool({ ...clientConfig(this.address), max: poolSize, allowExitOnIdle: true })
      // A lost connection fails its query, if it has one. Unheard, the event would end the process.
      pool.on('error', () => {})
      pool.on('connect', (client) => {
        this.#hasConnected = true
        client.on('error', () => {})
      })
      return pool
    })
    return this.#pool
  }
}
