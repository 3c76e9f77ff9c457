// A database undoes the open transaction of a process that dies. A store here outlives the crash with its connection
// still open, so the next instance would read rows that were never committed. Drivers share no way to ask whether a
// transaction is open, but they all take the same statements.

const sqlMethod = /\.(query|exec|execute|run|unsafe)$/
const opening =
  /^\s*(BEGIN|START)(\s+(TRANSACTION|WORK|DEFERRED|IMMEDIATE|EXCLUSIVE|ISOLATION LEVEL[A-Z, ]+))*\s*;?\s*$/i
const closing = /(^|;)\s*(COMMIT|END|ROLLBACK)(\s+(TRANSACTION|WORK))?\s*;?\s*$/i

/** The transactions of one instance. */
export class Transactions {
  readonly #open = new Map<unknown, () => unknown>()

  /** To be called as a store's method runs. `send` calls that method with another statement. */
  note(connection: unknown, method: string, statement: unknown, send: (sql: string) => unknown): void {
    if (typeof statement !== 'string' || !sqlMethod.test(method)) return
    if (opening.test(statement)) this.#open.set(connection, () => send('ROLLBACK'))
    else if (this.#open.has(connection) && closing.test(statement)) this.#open.delete(connection)
  }

  /** One that has ended in some other way refuses, which does no harm. */
  async rollBack(): Promise<void> {
    const rollbacks = [...this.#open.values()].map(async (send) => send())
    this.#open.clear()
    await Promise.allSettled(rollbacks)
  }
}
