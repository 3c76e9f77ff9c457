import { keyOf } from '../../runtime/screening.ts'
import { masker } from '../../secrets/masker.ts'
import { excerpt } from '../../text/words.ts'
import { breakdownOf } from './breakdown.ts'
import { type JoinedCall, joinCalls, skewMs } from './calls.ts'
import { type Evidence, neverRan, type SeenSpan } from './evidence.ts'
import { withoutDoubles } from './overlap.ts'
import { type Call, type Gap, isOpenWait, type Span, type Timeline } from './timeline.ts'

/** The room between two requests says nothing more once the call was timed, or is known not to have run. */
function spansOf({ call, spans }: JoinedCall): SeenSpan[] {
  const known = neverRan.has(call.result?.outcome ?? '') || spans.some((span) => span.kind === 'tool' && !span.byMock)
  return spans.filter((span) => !(known && span.byMock)).map((span) => ({ ...span, name: span.name || call.name }))
}

function gapsOf({ call, callRecords, spans }: JoinedCall): Gap[] {
  const named = `Call ${excerpt(call.id)} (${excerpt(call.name)})`
  const { result, decision } = call
  if (!result) {
    const lack = spans.some(isOpenWait) ? 'is still waiting for a person' : 'has no result'
    return [{ message: `${named} ${lack}.`, at: callRecords.at(-1)?.at }]
  }
  if (!decision || decision.at <= result.at + skewMs) return []
  return [{ message: `${named} has its decision after its result.`, at: decision.at }]
}

/** Joins what the sources show into one timeline, with secrets masked for every view. */
export function assemble(title: string, sources: readonly Evidence[]): Timeline {
  const joined = joinCalls(sources.flatMap(({ callRecords }) => callRecords))
  const callOf = new Map(joined.flatMap(({ callRecords }, index) => callRecords.map((seen) => [seen, index] as const)))
  const seen = [
    ...withoutDoubles(sources.flatMap(({ spans }) => spans)).map((span) => ({
      ...span,
      call: span.within && callOf.get(span.within),
    })),
    ...joined.flatMap((entry, call) => spansOf(entry).map((span) => ({ ...span, call }))),
  ]
  const times = [
    ...sources.flatMap(({ times, callRecords }) => [...times, ...callRecords.map(({ at }) => at)]),
    ...seen.flatMap(({ start, end }) => [start, end]),
  ]
  const origin = times.reduce((first, at) => Math.min(first, at), Infinity)
  const since = (at: number): number => Math.round((at - origin) * 1000) / 1000
  const maybeSince = (at: number | undefined): number | undefined => (at === undefined ? undefined : since(at))
  const wallMs = times.reduce((longest, at) => Math.max(longest, since(at)), 0)

  const spans = seen
    .map(({ byMock: _side, within: _execution, ...span }): Span => {
      return { ...span, start: since(span.start), end: since(span.end), firstToken: maybeSince(span.firstToken) }
    })
    .sort((a, b) => a.start - b.start)
  const runs = new Set([...spans, ...joined.map(({ call }) => call)].map(({ run }) => run))
  // A child has a suffix if another run had its id.
  const suffixed = new Map([...runs].map((run) => [run?.match(/^(.+):[\da-f]{16}$/s)?.[1], run]))
  // A run is the child of one call, even where an id is used twice.
  const childOf = ({ run, id }: Call): string | undefined =>
    run && [keyOf(run, id), suffixed.get(keyOf(run, id))].find((child) => child && runs.delete(child))
  const calls = joined.map(
    ({ call }): Call => ({
      ...call,
      childRun: childOf(call),
      askedAt: maybeSince(call.askedAt),
      decision: call.decision && { ...call.decision, at: since(call.decision.at) },
      result: call.result && { ...call.result, at: since(call.result.at) },
    }),
  )
  const gaps = [...sources.flatMap(({ gaps }) => gaps), ...joined.flatMap(gapsOf)]
    .map(({ message, at }) => ({ message, at: maybeSince(at) }))
    .sort((a, b) => (a.at ?? -1) - (b.at ?? -1))
  const breakdown = breakdownOf(spans, calls, wallMs)
  const startedAt = times.length > 0 ? new Date(origin).toISOString() : undefined
  const timeline = masker().data<Timeline>({
    version: 1,
    title,
    status: sources.find(({ status }) => status)?.status,
    startedAt,
    wallMs,
    breakdown,
    largest: wallMs > 0 ? breakdown.reduce((most, share) => (share.ms > most.ms ? share : most)).kind : undefined,
    spans,
    calls,
    gaps,
    failedChecks: sources.flatMap(({ failedChecks = [] }) => failedChecks),
    explorations: sources.flatMap(({ explorations }) => explorations),
  })
  // A user's pattern for numbers may match the time.
  return { ...timeline, startedAt }
}
