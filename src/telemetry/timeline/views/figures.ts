import { duration, plural } from '../../../text/words.ts'
import { type Exploration, isOpenWait, type Share, type Timeline } from '../timeline.ts'

// The words and numbers that the terminal and the page have in common.

/** A time since the start. Past a minute, `duration` would round neighbours to the same. */
export function offset(ms: number): string {
  if (ms < 59_995) return duration(ms)
  const hours = Math.floor(Math.round(ms) / 3_600_000)
  const rest = new Date(Math.round(ms) % 3_600_000).toISOString().slice(14, 23)
  return hours > 0 ? `${hours}:${rest}` : rest.replace(/^0/, '')
}

export const shareNames: Record<Share['kind'], string> = {
  model: 'Model',
  retry: 'Retry wait',
  approval: 'Approval wait',
  tool: 'Tools',
  unaccounted: 'Unaccounted',
}

/** Whole percentages that add up to 100: those that rounding down cost the most get the rest. */
export function sharesOf({ breakdown, wallMs }: Timeline): (Share & { percent: number })[] {
  if (wallMs === 0) return breakdown.map((share) => ({ ...share, percent: 0 }))
  const exact = ({ ms }: Share): number => (ms / wallMs) * 100
  const shares = breakdown.map((share) => ({ ...share, percent: Math.floor(exact(share)) }))
  const left = shares.reduce((rest, { percent }) => rest - percent, 100)
  for (const share of shares.toSorted((a, b) => (exact(b) % 1) - (exact(a) % 1)).slice(0, left)) share.percent++
  return shares
}

/** With a scripted model, a program's start is often what takes longest. */
function causeOfUnaccounted({ spans }: Timeline, unaccountedMs: number): string {
  const first = spans.find(({ kind }) => kind !== 'other')?.start ?? 0
  return first > unaccountedMs / 2 ? ` Of that, ${duration(first)} passed before the first attempt or call.` : ''
}

function largestShareOf(timeline: Timeline): string {
  const largest = sharesOf(timeline).find(({ kind }) => kind === timeline.largest)
  if (!largest) return 'No time passed between the first record and the last.'
  const { kind, ms, inferredMs, percent } = largest
  const name =
    kind === 'unaccounted' ? 'unaccounted time' : kind === 'model' ? 'the model' : shareNames[kind].toLowerCase()
  const inferred = inferredMs === 0 ? '' : inferredMs === ms ? ', inferred' : ', partly inferred'
  const cause = kind === 'unaccounted' ? causeOfUnaccounted(timeline, ms) : ''
  return `The largest share is ${name}: ${duration(ms)} of ${duration(timeline.wallMs)} (${percent}%${inferred}).${cause}`
}

export function headlineOf(timeline: Timeline): string {
  const waits = timeline.spans.some(isOpenWait)
    ? ' A wait for a person goes on, and counts only up to the last record.'
    : ''
  return largestShareOf(timeline) + waits
}

export function runCountOf({ spans, calls }: Timeline): number {
  return new Set([...spans, ...calls].flatMap(({ run }) => run ?? [])).size
}

export function countsOf(timeline: Timeline): string[] {
  const { status, startedAt, spans, calls } = timeline
  const runs = runCountOf(timeline)
  return [
    status ?? [],
    runs > 1 ? plural(runs, 'run') : [],
    plural(spans.filter(({ kind }) => kind === 'model').length, 'model attempt'),
    plural(calls.length, 'call'),
    startedAt ? `${startedAt.slice(0, 10)} ${startedAt.slice(11, 19)} UTC` : [],
  ].flat()
}

export function verdictOf({ failures, runs, status }: Exploration): string {
  const found = failures.length > 0 ? plural(failures.length, 'failure') : 'no failure'
  return `The explorer found ${found} in ${plural(runs, 'run')}. The search was ${status}.`
}

export function replayText(replay: readonly string[]): string {
  return `replay: ${JSON.stringify(replay)}`
}
