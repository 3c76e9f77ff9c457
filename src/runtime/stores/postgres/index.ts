import { checkOptions, is } from '../../../text/options.ts'
import { type Store, storeOf } from '../store.ts'
import { addressOf } from './address.ts'
import { PostgresStore } from './store.ts'

export { startWorker, type Worker, type WorkerOptions } from './worker.ts'

export interface PostgresOptions {
  /** `false` leaves every run to workers, even while there is none. By default this process then drives its own. */
  drive?: boolean
}

/**
 * Keeps journals in PostgreSQL, for any number of machines. It connects, and creates its tables if need be, on first use.
 * `?schema=NAME` in the URL keeps one agent's runs and workers apart from another's. The default is `tableread`.
 *
 * Commits are the first limit on scale. A turn makes two, each notifies, and PostgreSQL commits such transactions one
 * at a time, so a disk that flushes in 1 ms allows about 500 turns a second. A fork copies its parent's facts.
 */
export function postgresStore(url: string, options: PostgresOptions = {}): Store {
  checkOptions('postgresStore', options, { drive: is.boolean })
  return storeOf(new PostgresStore(addressOf(url), { create: true, drive: options.drive ?? true }))
}
