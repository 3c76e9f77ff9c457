import { excerpt } from '../../../text/words.ts'
import { type Store, storeOf } from '../store.ts'
import { SqliteStore } from './store.ts'

/**
 * Keeps journals in a SQLite file, which the processes of one machine may share.
 * The file is opened, and created if need be, on first use. Its folder must exist.
 */
export function sqliteStore(path: string): Store {
  if (typeof path !== 'string' || path.trim() === '' || path === ':memory:') {
    const given = excerpt(String(path))
    throw new TypeError(`sqliteStore needs the path of a file, not "${given}". To keep no file, use memoryStore().`)
  }
  return storeOf(new SqliteStore(path, { create: true }))
}
