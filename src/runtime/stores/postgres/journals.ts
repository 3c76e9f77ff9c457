import type { Fact } from '../../core/facts.ts'
import { damagedRun } from '../../errors.ts'
import { type FactRow, factsIn } from '../fact-rows.ts'
import { type Append, defaultListLimit, type JournalSize, type ListOptions, type RunSummary } from '../store.ts'
import type { Address } from './address.ts'
import type { Sql } from './database.ts'
import { checksumOf, formatVersion } from './format.ts'

// Journals as rows. Each change is one statement, so a process that freezes or dies in it holds nothing.

/** `id` is the same for every try. */
export type Write = Append & { id: string }

/** If a write landed: whether its run is one for the queue. */
type Landed = { queued: boolean } | undefined

export class Journals {
  readonly #address: Address
  readonly #runs: string
  readonly #facts: string

  constructor(address: Address) {
    this.#address = address
    this.#runs = `"${address.schema}".runs`
    this.#facts = `"${address.schema}".facts`
  }

  /** Unless `mayWake`, it does not land if it would give a resting run work. */
  append(sql: Sql, write: Write, mayWake: boolean): Promise<Landed> {
    if (write.seq === 0) return this.#create(sql, write)
    const update = `run AS (
      UPDATE ${this.#runs} SET seq = $2 + cardinality($3), status = $6, turns = $7, updated_at = $8
      WHERE id = $1 AND seq = $2 AND instance = coalesce($9, instance)
      AND ($10 OR status = 'running' OR $6 <> 'running') RETURNING key, child, seq)`
    return this.#write(sql, write, update, [mayWake])
  }

  /** The inherited facts are copied, so a fork is read and deleted like any run. */
  fork(sql: Sql, write: Write, parentId: string): Promise<Landed> {
    const insert = `parent AS (SELECT key FROM ${this.#runs} WHERE id = $10 AND seq >= $2),
      run AS (${this.#insertRun('false, $8 FROM parent')}),
      inherited AS (
        INSERT INTO ${this.#facts} SELECT run.key, fact.seq, checksum, NULL, json, ${formatVersion}
        FROM run, parent, ${this.#facts} fact WHERE fact.run = parent.key AND fact.seq <= $2)`
    return this.#write(sql, write, insert, [parentId])
  }

  async hasLanded(sql: Sql, { id, runId, seq }: Write): Promise<boolean> {
    const select = `SELECT 1 FROM ${this.#runs} JOIN ${this.#facts} fact ON run = key
      WHERE id = $1 AND fact.seq = $2 AND write = $3`
    return (await sql(select, [runId, seq + 1, id])).length > 0
  }

  async read(sql: Sql, runId: string, afterSeq: number, instance?: string): Promise<Fact[] | undefined> {
    const rows = await sql<FactRow & { length: number }>(
      `SELECT runs.seq AS length, fact.seq, checksum, json FROM ${this.#runs}
       LEFT JOIN ${this.#facts} fact ON run = key AND fact.seq > $2
       WHERE id = $1 AND instance = coalesce($3, instance) ORDER BY fact.seq`,
      [runId, afterSeq, instance],
    )
    if (!rows[0]) return undefined
    const { length } = rows[0]
    const damaged = (problem: string): Error => damagedRun(this.#address.label, runId, problem)
    if ((rows.at(-1)?.seq ?? 0) > length) throw damaged(`it should end at fact ${length}, and has more`)
    return factsIn(rows, { after: afterSeq, upTo: length }, checksumOf, damaged)
  }

  async sizeOf(sql: Sql, runId: string): Promise<JournalSize> {
    const select = `SELECT count(*)::float8 AS facts, coalesce(sum(octet_length(json)), 0)::float8 AS bytes
      FROM ${this.#runs} JOIN ${this.#facts} ON run = key WHERE id = $1`
    return (await sql<JournalSize>(select, [runId]))[0] as JournalSize
  }

  list(sql: Sql, { status, limit = defaultListLimit, offset = 0 }: ListOptions): Promise<RunSummary[]> {
    return sql<RunSummary>(
      `SELECT id, status, turns, created_at AS "createdAt", updated_at AS "updatedAt" FROM ${this.#runs}
       WHERE $1::text IS NULL OR status = $1 ORDER BY key DESC LIMIT $2 OFFSET $3`,
      [status, limit, offset],
    )
  }

  async lengths(sql: Sql, runIds: readonly string[]): Promise<Map<string, number>> {
    const select = `SELECT id, seq FROM ${this.#runs} WHERE id = ANY ($1)`
    return new Map((await sql<{ id: string; seq: number }>(select, [runIds])).map(({ id, seq }) => [id, seq]))
  }

  /** The runs that need a worker, or which of `runId` does. */
  async withWork(sql: Sql, runId?: string): Promise<string[]> {
    const select = `SELECT id FROM ${this.#runs} WHERE status = 'running' AND NOT child AND ($1::text IS NULL OR id = $1)`
    return (await sql<{ id: string }>(select, [runId])).map(({ id }) => id)
  }

  /** Two statements of one transaction, so that the second sees an append which the first had to wait for. */
  async remove(sql: Sql, runId: string): Promise<boolean> {
    const remove = `DELETE FROM ${this.#runs} WHERE id = $1 RETURNING key, pg_notify($2, '-1 ' || id)`
    const [run] = await sql<{ key: string }>(remove, [runId, this.#address.schema])
    if (run) await sql(`DELETE FROM ${this.#facts} WHERE run = $1`, [run.key])
    return run !== undefined
  }

  /** A run that is copied from another store comes whole, and may be a fork. */
  #create(sql: Sql, write: Write): Promise<Landed> {
    const origin = write.facts.findLast(({ type }) => type === 'forked') ?? write.facts[0]
    const child = origin?.type === 'created' && origin.parent !== undefined
    return this.#write(sql, write, `run AS (${this.#insertRun('$10, $11')})`, [child, origin?.at ?? 0])
  }

  #insertRun(childAndCreatedAt: string): string {
    return `INSERT INTO ${this.#runs} (id, seq, status, turns, updated_at, instance, child, created_at)
      SELECT $1, $2 + cardinality($3), $6, $7, $8, coalesce($9, ''), ${childAndCreatedAt}
      ON CONFLICT (id) DO NOTHING RETURNING key, child, seq`
  }

  /** `run` defines the row that takes the facts, or none. Its own values start at $10. */
  async #write(sql: Sql, { id, runId, seq, facts, progress }: Write, run: string, more: unknown[]): Promise<Landed> {
    const { schema } = this.#address
    const texts = facts.map((fact) => JSON.stringify(fact))
    const checksums = texts.map((json, index) => checksumOf(seq + index + 1, json))
    const [landed] = await sql<{ queued: boolean }>(
      `WITH given AS (SELECT $1::text, $2::integer, $3::text[], $6::text, $7::integer, $8::float8, $9::text), ${run},
       added AS (
         INSERT INTO ${this.#facts} SELECT key, $2 + place, checksum, CASE WHEN place = 1 THEN $5::uuid END, json,
           ${formatVersion}
         FROM run, unnest($3, $4::integer[]) WITH ORDINALITY AS fact (json, checksum, place))
       SELECT queued AND NOT child AS queued, pg_notify('${schema}', seq || ' ' || $1)
       FROM run, "${schema}".tableread_format`,
      [
        runId,
        seq,
        texts,
        checksums,
        id,
        progress.status,
        progress.turns,
        facts.at(-1)?.at ?? 0,
        progress.instance,
        ...more,
      ],
    )
    return landed
  }
}
