// A database undoes the open transaction of a process that dies. A store here outlives the crash with its connection
// still open, so the next instance would read rows that were never committed. SQLite's drivers say whether a transaction
// is open, so their connections are looked for among a store's members. Of the others, the agent's statements tell.

import { types } from 'node:util'

const sqlMethod = /\.(query|exec|execute|run|unsafe)$/
const opening = /^\s*(BEGIN|START\s+TRANSACTION)(\s|;|$)/i
const closing = /(^|;)\s*(COMMIT|END|ROLLBACK)(\s+(TRANSACTION|WORK))?\s*;?\s*$/i
const maxDepth = 3
const maxWidth = 50

interface Sqlite {
  exec(sql: string): unknown
  isOpen?: boolean
  isTransaction?: boolean
  inTransaction?: boolean
}

/** The SQLite connections that are in a transaction. */
function openIn(value: unknown, depth = 0): Sqlite[] {
  if (typeof value !== 'object' || !value || types.isProxy(value) || ArrayBuffer.isView(value)) return []
  if ('exec' in value && ('isTransaction' in value || 'inTransaction' in value)) {
    const db = value as Sqlite
    return db.isOpen !== false && (db.isTransaction ?? db.inTransaction) === true ? [db] : []
  }
  const keys = depth < maxDepth && !Array.isArray(value) ? Object.keys(value).slice(0, maxWidth) : []
  return keys.flatMap((key) => openIn(Object.getOwnPropertyDescriptor(value, key)?.value, depth + 1))
}

/** The transactions of one instance. */
export class Transactions {
  readonly #open = new Map<unknown, () => unknown>()
  /** Each store, with what was open before this instance had it, as when a test runs inside a transaction. */
  readonly #stores = new Map<object, Sqlite[]>()

  watch(store: object): void {
    if (!this.#stores.has(store)) this.#stores.set(store, openIn(store))
  }

  /** To be called as a store's method runs. `send` calls that method with another statement. */
  note(connection: unknown, method: string, query: unknown, send: (sql: string) => unknown): void {
    if (method.endsWith('.beginTransaction') && 'rollback' in Object(connection))
      this.#open.set(connection, () => (connection as { rollback(): unknown }).rollback())
    if (/\.(commit|rollback)$/.test(method)) this.#open.delete(connection)
    if (!sqlMethod.test(method)) return
    const statement: unknown = typeof query === 'string' ? query : (Object(query).text ?? Object(query).sql)
    if (typeof statement !== 'string') return
    if (opening.test(statement)) this.#open.set(connection, () => send('ROLLBACK'))
    if (this.#open.has(connection) && closing.test(statement)) this.#open.delete(connection)
  }

  /** One that has ended in some other way refuses, which does no harm. */
  async rollBack(): Promise<void> {
    for (const [store, before] of this.#stores)
      for (const db of openIn(store)) if (!before.includes(db)) this.#open.set(db, () => db.exec('ROLLBACK'))
    const rollbacks = [...this.#open.values()].map(async (send) => send())
    this.#open.clear()
    await Promise.allSettled(rollbacks)
  }
}
