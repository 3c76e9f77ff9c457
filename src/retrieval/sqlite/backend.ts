import { existsSync } from 'node:fs'
import type { DatabaseSync } from 'node:sqlite'
import { setTimeout } from 'node:timers/promises'
import { Connection, FileMoved, TryAgain } from '../../sqlite/connection.ts'
import { excerpt, messageOf, printable } from '../../text/words.ts'
import type { Backend, IndexedPassage, Lookup } from '../indexing/backend.ts'
import { candidatesFor, type Fusion, fuse } from '../indexing/fusion.ts'
import { checkFormat, type Manifest, notOurs } from '../indexing/manifest.ts'
import { type Hit, RetrievalError } from '../port.ts'
import { applicationId, schema } from './format.ts'
import { type Scored, Vectors } from './vectors.ts'

const lockWaitMs = 5000
// https://sqlite.org/rescode.html
const codes = { error: 1, busy: 5, corrupt: 11, notADatabase: 26 }

/** A passage without its body, which is read only if it becomes a hit. */
interface Candidate extends Scored {
  id: string
}

function codeOf(error: unknown): number {
  return ((error as { errcode?: number }).errcode ?? 0) & 0xff
}

export class SqliteBackend implements Backend {
  readonly subject: string
  readonly hasGraph = false
  readonly #path: string
  #connection: Connection | undefined
  #closed = false
  #loaded: { vectors: Vectors; dataVersion: string } | undefined

  constructor(path: string) {
    this.#path = path
    this.subject = `The index ${printable(path)}`
  }

  async manifest(): Promise<Manifest | undefined> {
    if (!this.#connection && !this.#closed && !existsSync(this.#path)) return undefined
    return this.#transaction('BEGIN', () => {
      if (this.#isEmpty()) return undefined
      const format = this.#number('PRAGMA user_version')
      checkFormat(this.subject, format)
      return { format, embedding: this.#rows<Manifest['embedding']>('SELECT model, size FROM embedding')[0] }
    })
  }

  async create({ format, embedding }: Manifest): Promise<void> {
    await this.#startLog()
    await this.#transaction('BEGIN IMMEDIATE', () => {
      if (!this.#isEmpty()) return
      this.#db.exec(`${schema} PRAGMA user_version = ${format}`)
      if (embedding) this.#db.prepare('INSERT INTO embedding VALUES (?, ?)').run(embedding.model, embedding.size)
    })
  }

  async write(entries: IndexedPassage[]): Promise<void> {
    await this.#transaction('BEGIN IMMEDIATE', () => {
      this.#delete(entries.map(({ id }) => id))
      const addPassage = this.#db.prepare('INSERT INTO passages (id, body) VALUES (?, ?)')
      const addWords = this.#db.prepare('INSERT INTO words (rowid, terms) VALUES (?, ?)')
      const addVector = this.#db.prepare('INSERT INTO vectors VALUES (?, ?)')
      for (const { id, text, metadata, terms, vector } of entries) {
        const key = BigInt(addPassage.run(JSON.stringify(id), JSON.stringify({ text, metadata })).lastInsertRowid)
        addWords.run(key, terms.join(' '))
        if (vector) addVector.run(key, new Uint8Array(Float32Array.from(vector).buffer))
      }
    })
  }

  async remove(ids: readonly string[]): Promise<void> {
    await this.#transaction('BEGIN IMMEDIATE', () => this.#delete(ids))
  }

  async search({ mode, terms, vector = [], limit }: Lookup): Promise<Hit[]> {
    return this.#transaction('BEGIN', () => {
      if (mode === 'sparse') return this.#hits(this.#sparse(terms, limit))
      if (mode === 'dense') return this.#hits(this.#dense(vector, limit))
      const candidates = candidatesFor(limit)
      const lists = [this.#dense(vector, candidates), this.#sparse(terms, candidates)]
      return this.#hits(fuse(mode as Fusion, lists, limit))
    })
  }

  explain(error: unknown): RetrievalError {
    const code = codeOf(error)
    const said = excerpt(messageOf(error), 200)
    const unavailable = (problem: string): RetrievalError =>
      new RetrievalError('unavailable', `${this.subject} ${problem}.`)
    if (code === codes.notADatabase) return notOurs(this.subject)
    if (error instanceof FileMoved) return unavailable('was deleted or replaced while it was open. Open it again')
    if (code === codes.busy) return unavailable('stays locked by another process. Try again when that has finished')
    if (said.includes('no such module'))
      return unavailable('needs FTS5, which this Node lacks. Use Node 22.16 or newer')
    // The statements are fixed, so one that fails to compile has met a changed schema.
    if (code === codes.corrupt || code === codes.error || error instanceof SyntaxError || error instanceof RangeError) {
      return new RetrievalError('index_damaged', `${this.subject} is damaged (${said}). Delete it and build it again.`)
    }
    return unavailable(`cannot be used (${said}). Check that its folder exists, has room and may be written to`)
  }

  close(): void {
    this.#connection?.close()
    this.#connection = undefined
    this.#loaded = undefined
    this.#closed = true
  }

  get #opened(): Connection {
    if (this.#closed) throw new RetrievalError('unavailable', `${this.subject} is closed.`)
    this.#connection ??= new Connection(this.#path, { busyTimeoutMs: lockWaitMs })
    return this.#connection
  }

  get #db(): DatabaseSync {
    return this.#opened.open()
  }

  /** This is the one lock that SQLite does not wait for by itself. */
  async #startLog(): Promise<void> {
    for (const deadline = performance.now() + lockWaitMs; ; await setTimeout(10)) {
      try {
        // An index can be built again, so a power cut may cost it the last batches. It stays sound.
        return this.#db.exec('PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL')
      } catch (error) {
        if (codeOf(error) !== codes.busy || performance.now() > deadline) throw error
      }
    }
  }

  #rows<Row>(sql: string, ...values: (string | number)[]): Row[] {
    return this.#db.prepare(sql).all(...values) as Row[]
  }

  #number(sql: string): number {
    return Object.values(this.#db.prepare(sql).get() ?? {})[0] as number
  }

  #isEmpty(): boolean {
    const id = this.#number('PRAGMA application_id')
    if (id === applicationId) return false
    if (id !== 0 || this.#number('SELECT count(*) FROM sqlite_schema') > 0) throw notOurs(this.subject)
    return true
  }

  /** Any of the index's transactions bears being made again. */
  async #transaction<Result>(begin: 'BEGIN' | 'BEGIN IMMEDIATE', work: () => Result): Promise<Result> {
    for (const deadline = performance.now() + lockWaitMs; ; await setTimeout(10)) {
      try {
        return this.#opened.transaction(begin, work)
      } catch (error) {
        if (!(error instanceof TryAgain) || performance.now() > deadline) throw error
      }
    }
  }

  #delete(ids: readonly string[]): void {
    this.#loaded = undefined
    const dropPassage = this.#db.prepare('DELETE FROM passages WHERE id = ? RETURNING key')
    const dropRest = ['words', 'vectors'].map((table) => this.#db.prepare(`DELETE FROM ${table} WHERE rowid = ?`))
    for (const id of ids) {
      const dropped = dropPassage.get(JSON.stringify(id)) as { key: number } | undefined
      if (dropped) for (const drop of dropRest) drop.run(BigInt(dropped.key))
    }
  }

  #sparse(terms: string[], limit: number): Candidate[] {
    if (terms.length === 0) return []
    // bm25() is lower for a better match.
    const sql = 'SELECT rowid AS key, -bm25(words) AS score FROM words WHERE words MATCH ? ORDER BY 2 DESC, 1 LIMIT ?'
    return this.#named(this.#rows<Scored>(sql, terms.map((term) => `"${term}"`).join(' OR '), limit))
  }

  #dense(vector: number[], limit: number): Candidate[] {
    // It changes when another connection commits.
    const dataVersion = `${this.#opened.generation}:${this.#number('PRAGMA data_version')}`
    if (this.#loaded?.dataVersion !== dataVersion) {
      this.#loaded = undefined
      const count = this.#number('SELECT count(*) FROM passages')
      this.#loaded = { vectors: new Vectors(this.#vectorRows(), count, vector.length), dataVersion }
    }
    return this.#named(this.#loaded.vectors.nearest(vector, limit))
  }

  /** A page at a time, so that the vectors are never in memory twice. */
  *#vectorRows(): Generator<{ key: number; vector: Uint8Array }> {
    const page = this.#db.prepare('SELECT key, vector FROM vectors WHERE key > ? ORDER BY key LIMIT 500')
    for (let after: number | undefined = 0; after !== undefined; ) {
      const rows = page.all(after) as { key: number; vector: Uint8Array }[]
      yield* rows
      after = rows.at(-1)?.key
    }
  }

  #named(scored: Scored[]): Candidate[] {
    const idAt = this.#db.prepare('SELECT id FROM passages WHERE key = ?')
    return scored.map(({ key, score }) => {
      const row = idAt.get(key) as { id: string } | undefined
      if (!row) throw new RangeError(`passage ${key} is missing`)
      return { key, id: JSON.parse(row.id), score }
    })
  }

  #hits(candidates: Candidate[]): Hit[] {
    const bodyAt = this.#db.prepare('SELECT body FROM passages WHERE key = ?')
    return candidates.map(({ key, id, score }) => ({ id, ...JSON.parse(bodyAt.get(key)?.body as string), score }))
  }
}
