import type { Fact } from '../../core/facts.ts'
import { damagedRun } from '../../errors.ts'
import { type FactRow, factsIn } from '../fact-rows.ts'
import {
  type Append,
  defaultListLimit,
  type JournalSize,
  type ListOptions,
  type RunProgress,
  type RunSummary,
} from '../store.ts'
import type { Database } from './database.ts'
import { isCorrupt } from './errors.ts'
import { checksumOf, formatVersion, migrations } from './format.ts'

// Journals as rows. A run holds its own facts, from base + 1 to seq; those before are its parent's.
// Each function is called inside a transaction.

const rowsAtOnce = 200

interface RunRow {
  key: number
  id: string | null
  parent: number | null
  base: number
  seq: number
}

export function runById(db: Database, runId: string): RunRow | undefined {
  return db.get('SELECT key, id, parent, base, seq FROM runs WHERE id = ?', runId)
}

/** Left until the first write, so that reading a file never shuts out the release that wrote it. */
export function migrate(db: Database): void {
  const version = db.pragma('user_version')
  if (version === formatVersion) return
  for (const statement of migrations.slice(version - 1).flat()) db.run(statement)
  db.run(`PRAGMA user_version = ${formatVersion}`)
}

function isInstance(db: Database, { key }: RunRow, instance: string | undefined): boolean {
  if (instance === undefined || db.pragma('user_version') === 1) return true
  return db.get('SELECT 1 FROM runs WHERE key = ? AND instance = ?', key, instance) !== undefined
}

/** A parent is always older, so even in a damaged file a line of descent ends. */
function parentOf(db: Database, { key, parent }: RunRow): RunRow | undefined {
  return db.get('SELECT key, id, parent, base, seq FROM runs WHERE key = ? AND key < ?', parent, key)
}

function insertRun(db: Database, { runId, seq, facts, progress }: Append, parent: number | null): number {
  const columns = 'id, parent, base, seq, status, turns, created_at, updated_at, instance'
  const insert = `INSERT INTO runs (${columns}) VALUES (?, ?, ?, 0, '', 0, ?, 0, ?)`
  return db.run(insert, runId, parent, seq, facts[0]?.at ?? 0, progress.instance ?? '')
}

function insertFacts(db: Database, key: number, seq: number, facts: readonly Fact[], progress: RunProgress): void {
  for (const fact of facts) {
    const json = JSON.stringify(fact)
    seq++
    db.run('INSERT INTO facts VALUES (?, ?, ?, ?)', key, seq, checksumOf(key, seq, json), json)
  }
  const update = 'UPDATE runs SET seq = ?, turns = ?, updated_at = coalesce(?, updated_at) WHERE key = ?'
  db.run(update, seq, progress.turns, facts.at(-1)?.at ?? null, key)
  // Apart, so that most appends leave the page of its index alone.
  db.run('UPDATE runs SET status = ? WHERE key = ? AND status != ?', progress.status, key, progress.status)
}

export function append(db: Database, appends: readonly Append[]): boolean {
  const runs = appends.map(({ runId }) => runById(db, runId))
  const fits = ({ seq, progress }: Append, run: RunRow | undefined): boolean =>
    run ? run.seq === seq && isInstance(db, run, progress.instance) : seq === 0
  if (!appends.every((one, index) => fits(one, runs[index]))) return false
  for (const [index, one] of appends.entries()) {
    insertFacts(db, runs[index]?.key ?? insertRun(db, one, null), one.seq, one.facts, one.progress)
  }
  return true
}

export function fork(
  db: Database,
  runId: string,
  from: { runId: string; seq: number },
  facts: readonly Fact[],
  progress: RunProgress,
): boolean {
  let holder = runById(db, from.runId)
  if (!holder || holder.seq < from.seq || runById(db, runId)) return false
  // Pointing at the run that holds the fact lets the runs in between be deleted whole.
  while (holder && from.seq <= holder.base) holder = parentOf(db, holder)
  const key = insertRun(db, { runId, seq: from.seq, facts, progress }, holder?.key ?? null)
  insertFacts(db, key, from.seq, facts, progress)
  return true
}

/** A few at a time, so that a long journal is never held twice. `iterate` would keep one run's error for the next. */
function* rowsOf(db: Database, key: number, after: number, upTo: number): Generator<FactRow> {
  const select = 'SELECT seq, checksum, json FROM facts WHERE run = ? AND seq > ? AND seq <= ? ORDER BY seq'
  for (let from = after; from < upTo; from += rowsAtOnce) {
    const to = Math.min(from + rowsAtOnce, upTo)
    const rows = db.all<FactRow>(select, key, from, to)
    yield* rows
    if (rows.length < to - from) return
  }
}

function checkedFacts(db: Database, runId: string, key: number, after: number, upTo: number): Fact[] {
  const damaged = (problem: string, options?: ErrorOptions): Error => damagedRun(db.path, runId, problem, options)
  try {
    const rows = rowsOf(db, key, after, upTo)
    return factsIn(rows, { after, upTo }, (seq, json) => checksumOf(key, seq, json), damaged)
  } catch (cause) {
    if (!isCorrupt(cause)) throw cause
    throw damaged(`a page that holds some of facts ${after + 1} to ${upTo} is unreadable`, { cause })
  }
}

export function read(db: Database, runId: string, afterSeq: number, instance?: string): Fact[] | undefined {
  let holder = runById(db, runId)
  if (!holder || !isInstance(db, holder, instance)) return undefined
  if (db.get('SELECT 1 FROM facts WHERE run = ? AND seq > ?', holder.key, holder.seq)) {
    throw damagedRun(db.path, runId, `it should end at fact ${holder.seq}, and has more`)
  }
  const stretches: Fact[][] = []
  for (let upTo = holder.seq; upTo > afterSeq; holder = parentOf(db, holder)) {
    if (!holder) throw damagedRun(db.path, runId, `facts 1 to ${upTo}, which it was forked from, are missing`)
    stretches.push(checkedFacts(db, runId, holder.key, Math.max(afterSeq, holder.base), upTo))
    upTo = holder.base
  }
  return stretches.reverse().flat()
}

export function sizeOf(db: Database, runId: string): JournalSize {
  const select = 'SELECT count(*) AS facts, total(octet_length(json)) AS bytes FROM facts WHERE run = ? AND seq <= ?'
  let holder = runById(db, runId)
  const size = { facts: 0, bytes: 0 }
  for (let upTo = holder?.seq ?? 0; holder; holder = parentOf(db, holder)) {
    const own = db.get<JournalSize>(select, holder.key, upTo) as JournalSize
    size.facts += own.facts
    size.bytes += own.bytes
    upTo = holder.base
  }
  return size
}

export function list(db: Database, { status, limit = defaultListLimit, offset = 0 }: ListOptions): RunSummary[] {
  const filter = status === undefined ? [] : [status]
  const select = `
    SELECT id, status, turns, created_at AS createdAt, updated_at AS updatedAt FROM runs
    WHERE id IS NOT NULL ${filter.length > 0 ? 'AND status = ?' : ''} ORDER BY key DESC LIMIT ? OFFSET ?`
  // The rows have no prototype.
  return db.all<RunSummary>(select, ...filter, limit, offset).map((row) => ({ ...row }))
}

/** Drops what no fork stands on: of this run, and then of the deleted runs that only it stood on. */
export function remove(db: Database, runId: string): boolean {
  let run = runById(db, runId)
  if (!run) return false
  db.run('UPDATE runs SET id = NULL WHERE key = ?', run.key)
  do {
    const needed = db.get<{ seq: number | null }>('SELECT max(base) AS seq FROM runs WHERE parent = ?', run.key)?.seq
    db.run('DELETE FROM facts WHERE run = ? AND seq > ?', run.key, needed ?? 0)
    if (needed) break
    db.run('DELETE FROM runs WHERE key = ?', run.key)
    run = parentOf(db, run)
  } while (run?.id === null)
  return true
}
