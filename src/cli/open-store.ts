import { existsSync } from 'node:fs'
import { RuntimeError } from '../runtime/errors.ts'
import { addressOf } from '../runtime/stores/postgres/address.ts'
import { PostgresStore } from '../runtime/stores/postgres/store.ts'
import type { StorePort } from '../runtime/stores/store.ts'
import { messageOf } from '../text/words.ts'
import { UsageError } from './exit.ts'

export type SharedStore = StorePort & {
  isDriven(runId: string): Promise<boolean>
  hasWorkers?(): Promise<boolean>
}

/** Also true of a URL that has lost its scheme and of `password=…`, which a message about a missing file would repeat. */
export function isUrl(where: string): boolean {
  return /^\s*[\w+]+:\/\//.test(where) || (/..:.*@|password\s*=/i.test(where) && !existsSync(where))
}

export function postgresAt(url: string, create: boolean): PostgresStore {
  try {
    return new PostgresStore(addressOf(url), { create, drive: false })
  } catch (error) {
    throw new UsageError(messageOf(error))
  }
}

/** Lends the store at a path or a URL, which must exist. Its failures become messages for the person. */
export async function withStore<Result>(
  where: string | undefined,
  work: (store: SharedStore) => Promise<Result>,
): Promise<Result> {
  if (!where?.trim()) throw new UsageError('Say which store: add --store PATH_OR_URL, or set TABLEREAD_STORE.')
  const store = isUrl(where)
    ? postgresAt(where, false)
    : new (await import('../runtime/stores/sqlite/store.ts')).SqliteStore(where, { create: false })
  try {
    return await work(store)
  } catch (error) {
    throw error instanceof RuntimeError ? new UsageError(error.message) : error
  } finally {
    await store.close()
  }
}
