import type { Call, Decision, Exploration, Gap, Order, Result, Span } from './timeline.ts'

// What a source shows, before it is joined with the others. Times are milliseconds since the epoch.

/** A source cannot be read. The message is for the user. */
export class TimelineError extends Error {
  override readonly name = 'TimelineError'
}

/** The last time that `Date` can print with a four-digit year. */
export const latestTime = 253_402_300_799_000

export interface SeenSpan extends Omit<Span, 'call'> {
  /** The mock timed it, from its own side of the connection. */
  byMock?: boolean
  /** The execution that it is a part of. */
  within?: CallRecord
}

/** One record about a call. */
export interface CallRecord extends Partial<Pick<Call, 'name' | 'namespace' | 'run' | 'args' | 'askedAt'>> {
  id: string
  at: number
  /** The kind of record. A second of one kind, once the call has a result, belongs to a new call with the same id. */
  record: 'ask' | 'wait' | 'decision' | 'execution' | 'result' | 'history'
  spans?: SeenSpan[]
  decision?: Omit<Decision, 'at'> & { at?: number }
  result?: Omit<Result, 'notes'> & { notes?: string[] }
  /** Numbers that sort as the calls did. */
  marks?: Order
}

export interface Evidence {
  /** Those that belong to no record of a call. */
  spans: SeenSpan[]
  callRecords: CallRecord[]
  gaps: Gap[]
  /** Times that lie within the run, though no span may reach them. */
  times: number[]
  explorations: Exploration[]
  status?: string
  failedChecks?: string[]
}

export function noEvidence(): Evidence {
  return { spans: [], callRecords: [], gaps: [], times: [], explorations: [] }
}

/** The outcomes of calls whose tool was never started. */
export const neverRan = new Set(['denied', 'rejected', 'skipped'])

interface Piece {
  type: string
  text?: string
  id?: string
  name?: string
}

/** A reply as a person reads it. A call's arguments are left to the call. */
export function replyText(pieces: readonly Piece[]): string | undefined {
  const lines = pieces.map(({ type, text, id, name }) => {
    if (type === 'call') return `→ ${name} [${id}]`
    return type === 'text' || !text ? text : `(${type}) ${text}`
  })
  return lines.filter(Boolean).join('\n') || undefined
}
