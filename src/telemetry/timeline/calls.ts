import type { CallRecord, SeenSpan } from './evidence.ts'
import { type Call, type Order, orderNames, type Result } from './timeline.ts'

/** Logs and spans take their times from different clocks, which may disagree by this much. */
export const skewMs = 50

export interface JoinedCall {
  call: Call
  callRecords: CallRecord[]
  spans: SeenSpan[]
}

function beginsAnother({ call, callRecords }: JoinedCall, { record, at }: CallRecord, lastResultAt = 0): boolean {
  if (!call.result && record !== 'ask') return false
  if (callRecords.some((seen) => seen.record === record)) return true
  // With no later result to belong to, it is this call's decision, out of order.
  if (record === 'decision' && lastResultAt < at) return false
  return call.result !== undefined && record !== 'result' && record !== 'history' && at > call.result.at + skewMs
}

/** A failure outweighs a success, and both outweigh a result that shows neither. */
const weightOf = (outcome: string): number => (outcome === 'returned' ? 0 : outcome === 'ok' ? 1 : 2)

function mergedResult(known: Result | undefined, seen: NonNullable<CallRecord['result']>): Result {
  return {
    outcome: known && weightOf(known.outcome) >= weightOf(seen.outcome) ? known.outcome : seen.outcome,
    at: known?.at ?? seen.at,
    text: seen.text ?? known?.text,
    notes: [...new Set([...(known?.notes ?? []), ...(seen.notes ?? [])])],
  }
}

function absorb({ call, callRecords, spans }: JoinedCall, seen: CallRecord): void {
  callRecords.push(seen)
  spans.push(...(seen.spans ?? []))
  call.name ||= seen.name ?? ''
  call.namespace ??= seen.namespace
  call.run ??= seen.run
  call.args ??= seen.args
  call.askedAt ??= seen.askedAt
  if (seen.decision) {
    const { verdict, by = call.decision?.by, at = seen.at } = seen.decision
    call.decision = { verdict, by, at }
  }
  if (seen.result) call.result = mergedResult(call.result, seen.result)
}

function rank(calls: JoinedCall[], name: keyof Order): void {
  // A place in the model's history and a sequence number are not on one scale, so one ranking never mixes them.
  const ownRecord = (seen: CallRecord): boolean => seen.record !== 'history' && seen.marks?.[name] !== undefined
  const counts = calls.some(({ callRecords }) => callRecords.some(ownRecord)) ? ownRecord : () => true
  const marked = calls.flatMap(({ call, callRecords }) => {
    const marks = callRecords.flatMap((seen) => (counts(seen) ? (seen.marks?.[name] ?? []) : []))
    const mark = name === 'started' ? marks[0] : marks.at(-1)
    return mark === undefined ? [] : { call, mark }
  })
  marked.sort((a, b) => a.mark - b.mark)
  let place = 0
  marked.forEach(({ call, mark }, index) => {
    if (mark !== marked[index - 1]?.mark) place = index + 1
    call.order[name] = place
  })
}

/** Joins by run and call id. A record that names no run, as the mock's do not, joins the latest call with its id. */
export function joinCalls(callRecords: readonly CallRecord[]): JoinedCall[] {
  const joined: JoinedCall[] = []
  const latest = new Map<string, JoinedCall>()
  const latestInRun = new Map<string, JoinedCall>()
  const inOrder = callRecords.toSorted((a, b) => a.at - b.at)
  const lastResults = new Map(inOrder.flatMap(({ id, result }) => (result ? [[id, result.at] as const] : [])))
  for (const seen of inOrder) {
    const key = JSON.stringify([seen.run, seen.id])
    const last = latest.get(seen.id)
    let entry = seen.run === undefined || last?.call.run === undefined ? last : latestInRun.get(key)
    if (!entry || beginsAnother(entry, seen, lastResults.get(seen.id))) {
      entry = { call: { id: seen.id, name: '', order: {} }, callRecords: [], spans: [] }
      joined.push(entry)
      latest.set(seen.id, entry)
    }
    latestInRun.set(key, entry)
    absorb(entry, seen)
  }
  const runs = Map.groupBy(joined, ({ call }) => call.run)
  const groups = runs.size - Number(runs.has(undefined)) > 1 ? runs.values() : [joined]
  for (const calls of groups) for (const name of orderNames) rank(calls, name)
  return joined
}
