// A run as steps in four lanes, and two runs side by side: steps that are alike share a row, and long stretches far from
// the disruption and the breach are left out.

import { diffArrays } from 'diff'
import type { CapturedRequest } from '../../../bench/script/request.ts'
import { excerpt, plural } from '../../../text/words.ts'
import type { TracedRun } from '../../engine/trace.ts'
import type { Ledger, LedgerEntry } from '../../world/ledger.ts'
import { linesOf } from '../../world/story.ts'

export const lanes = ['user', 'model', 'tools', 'store'] as const

export interface Step {
  /** `all` is for what befalls the whole process. */
  lane: (typeof lanes)[number] | 'all'
  /** Its entry's index in the ledger. */
  at: number
  entry: LedgerEntry
  text: string
  /** Equal for steps that are the same in two runs. */
  key: string
  isTrouble: boolean
  request?: CapturedRequest
  /** The request that the same agent sent before this one. */
  previous?: CapturedRequest
}

export type Row =
  | { type: 'steps'; calm?: Step; own?: Step; isBreach?: boolean }
  | { type: 'move'; label: string; isOrder: boolean }
  | { type: 'fold'; count: number; areAlike: boolean }

/** Two lists that differ by more than this are not compared any further. */
const maxEdits = 1500

function laneOf(entry: LedgerEntry): Step['lane'] {
  if ('use' in entry) return 'tools'
  if (entry.type === 'stall') return entry.of === 'tool' ? 'tools' : entry.of === 'approval' ? 'user' : 'model'
  if (['request', 'refused', 'aside_refused', 'reply'].includes(entry.type)) return 'model'
  if (['wrote', 'write_failed'].includes(entry.type)) return 'store'
  return ['crash', 'stray', 'stuck', 'unheeded'].includes(entry.type) ? 'all' : 'user'
}

function isTrouble(entry: LedgerEntry): boolean {
  if (entry.type === 'reply') return !entry.whole
  if (entry.type === 'settled') return !!entry.error
  return laneOf(entry) === 'all' || ['refused', 'threw', 'ask_failed', 'write_failed', 'stall'].includes(entry.type)
}

export function stepsOf(ledger: Ledger): Step[] {
  const latest = new Map<string | undefined, CapturedRequest>()
  return linesOf(ledger, ledger.length - 1, 'every step').map(({ at, text }) => {
    const entry = ledger[at] as LedgerEntry
    const step = { lane: laneOf(entry), at, entry, text, key: text, isTrouble: isTrouble(entry) }
    if (entry.type !== 'request' && entry.type !== 'refused') return step
    const { request } = entry
    const previous = latest.get(request.lane)
    latest.set(request.lane, request)
    if (entry.type === 'refused') return { ...step, request, previous }
    const { purpose, exchange, lane, position, agent } = entry
    const from = agent ? ` from ${excerpt(agent, 40)}` : ''
    const what = `Request ${request.number}${from}${purpose === 'summary' ? ', for a summary,' : ''}`
    const key = [purpose === 'resume' ? 'script' : purpose, position ?? exchange, lane].join(' ')
    return { ...step, request, previous, key, text: `${what} has ${plural(request.items.length, 'item')}.` }
  })
}

/** Each pair has what is in both lists, or in only one. */
export function aligned<Part extends { key: string }>(
  before: readonly Part[],
  after: readonly Part[],
): [Part | undefined, Part | undefined][] {
  const [old, fresh] = [before, after].map((parts) => parts.map(({ key }) => key)) as [string[], string[]]
  const shared = old.findIndex((key, at) => key !== fresh[at]) >>> 0
  const start = Math.min(shared, old.length)
  const changes = diffArrays(old.slice(start), fresh.slice(start), { maxEditLength: maxEdits }) ?? [
    { count: old.length - start, added: false, removed: true },
    { count: fresh.length - start, added: true, removed: false },
  ]
  const [left, right] = [before.values(), after.values()]
  return [{ count: start, added: false, removed: false }, ...changes].flatMap(({ count, added, removed }) =>
    Array.from({ length: count }, (): [Part | undefined, Part | undefined] => [
      added ? undefined : left.next().value,
      removed ? undefined : right.next().value,
    ]),
  )
}

/** Steps that only one run has go beside those that only the other has, from the top of each stretch. */
function sideBySide(calm: readonly Step[], own: readonly Step[]): Extract<Row, { type: 'steps' }>[] {
  const rows: Extract<Row, { type: 'steps' }>[] = []
  const free = { calm: 0, own: 0 }
  for (const [left, right] of aligned(calm, own)) {
    if (left && right) free.calm = free.own = rows.push({ type: 'steps', calm: left, own: right })
    else {
      const side = left ? 'calm' : 'own'
      const at = free[side]++
      rows[at] = { type: 'steps', ...rows[at], [side]: left ?? right }
    }
  }
  return rows
}

export function isAlike(row: Row): boolean {
  return row.type === 'steps' && row.calm?.key === row.own?.key
}

/** Keeps the rows that are nearest to a move, the breach or either end. Those that differ are kept from further away. */
function folded(rows: readonly Row[], maxRows: number): Row[] {
  if (rows.length <= maxRows) return [...rows]
  const marks = rows.flatMap((row, at) => (row.type === 'move' || (row.type === 'steps' && row.isBreach) ? at : []))
  const distance = (at: number): number =>
    Math.min(
      3 * at,
      3 * (rows.length - 1 - at),
      ...marks.map((mark) => Math.abs(mark - at) * (isAlike(rows[at] as Row) ? 3 : 1)),
    )
  const nearest = rows.map((_, at) => ({ at, by: distance(at) })).sort((a, b) => a.by - b.by)
  const kept = new Set(nearest.slice(0, maxRows).map(({ at }) => at))
  const shown: Row[] = []
  for (const [at, row] of rows.entries()) {
    const last = shown.at(-1)
    if (kept.has(at)) shown.push(row)
    else if (last?.type !== 'fold') shown.push({ type: 'fold', count: 1, areAlike: isAlike(row) })
    else Object.assign(last, { count: last.count + 1, areAlike: last.areAlike && isAlike(row) })
  }
  return shown
}

/** `breachAt` is an index in the run's ledger. With no steps of the undisturbed run, the run stands alone. */
export function rowsOf(calm: readonly Step[], run: TracedRun, breachAt: number | undefined, maxRows: number): Row[] {
  const own = stepsOf(run.ledger)
  const breach = breachAt === undefined ? undefined : own.findLast(({ at }) => at <= breachAt)
  const moves = [...run.moves]
  const dueBy = (at: number): Row[] =>
    moves
      .splice(0, moves.findLastIndex((move) => move.at <= at) + 1)
      .map(({ label, isOrder }) => ({ type: 'move', label, isOrder }))
  const rows = sideBySide(calm, own).flatMap((row): Row[] =>
    row.own ? [...dueBy(row.own.at), { ...row, isBreach: row.own === breach }] : [row],
  )
  return folded([...rows, ...dueBy(Infinity)], maxRows)
}
