import { type CallRecord, type Evidence, latestTime, noEvidence, type SeenSpan } from '../evidence.ts'
import type { RunOf } from './genai.ts'
import { numberOf, type OtlpEvent, type OtlpRecords } from './otlp-records.ts'

// Codex's own events. Each is logged when something ends, and says how long that took.

const startOf = ({ at, attributes }: OtlpEvent): number =>
  Math.max(0, at - Math.max(0, numberOf(attributes.duration_ms) ?? 0))

/** `success` means only that the tool gave an answer: it is true for `exit 3`, and for a write that was blocked. */
function verdictOf({ attributes }: OtlpEvent, sandboxDenied: boolean): { outcome: string; notes: string[] } {
  if (attributes.success === 'false') return { outcome: 'error', notes: [] }
  const [header = ''] = (attributes.output ?? '').split(/^Output:/m, 1)
  const exitCode = /^(?:Process exited with code|Exit code:) (-?\d+)\r?$/m.exec(header)?.[1]
  if (exitCode === '0') return { outcome: 'ok', notes: sandboxDenied ? ['The sandbox denied a first try.'] : [] }
  const despite = 'though Codex logged success=true'
  if (sandboxDenied) return { outcome: 'blocked', notes: [`The sandbox denied it, ${despite}.`] }
  if (exitCode) return { outcome: 'error', notes: [`It exited with ${exitCode}, ${despite}.`] }
  return { outcome: 'returned', notes: [] }
}

function callsOf(events: OtlpEvent[], run: string | undefined): CallRecord[] {
  const denied = new Set<string>()
  const askedPerson = new Map<string, number>()
  return events.flatMap((event): CallRecord | [] => {
    const { name, at, attributes } = event
    const { call_id: id, tool_name, tool_namespace, source: by, decision } = attributes
    if (!id) return []
    const call = { id, run, at, name: tool_name, namespace: tool_namespace }
    if (name === 'codex.sandbox_outcome' && attributes.outcome === 'denied') denied.add(id)
    if (name === 'codex.tool_decision' && decision) {
      if (by?.toLowerCase() === 'user') askedPerson.set(id, at)
      return { ...call, record: 'decision', decision: { verdict: decision, by } }
    }
    if (name !== 'codex.tool_result') return []
    // A tool's duration includes the wait for its approval.
    const start = Math.min(at, Math.max(startOf(event), askedPerson.get(id) ?? 0))
    const spans: SeenSpan[] = [{ kind: 'tool', name: '', run, start, end: at }]
    if (askedPerson.delete(id) && start > startOf(event)) {
      spans.unshift({ kind: 'approval', name: 'approval wait', run, start: startOf(event), end: start, inferred: true })
    }
    const { outcome, notes } = verdictOf(event, denied.delete(id))
    if (attributes.output_truncated === 'true') notes.push('Codex cut the output in its log.')
    const result = { outcome, notes, at, text: attributes.output }
    const marks = { started: start, finished: at, recorded: numberOf(attributes.tool_result_seq) }
    return { ...call, record: 'result', args: attributes.arguments, spans, result, marks }
  })
}

/** The end of a stream is logged twice: once as it comes, and once with its usage or its error. */
function followStream(attempt: SeenSpan, { at, attributes }: OtlpEvent): void {
  const { 'event.kind': kind, 'error.message': error } = attributes
  if (attempt.open) {
    attempt.end = at
    if (error) Object.assign(attempt, { open: undefined, failed: true, status: 'stream failed', text: error })
    else if (kind === 'response.completed') Object.assign(attempt, { open: undefined, status: 'answered' })
  }
  if (attributes.input_token_count === undefined) return
  const [inputTokens, outputTokens] = [attributes.input_token_count, attributes.output_token_count].map(numberOf)
  attempt.details = { ...attempt.details, inputTokens, outputTokens }
}

function attemptsOf(events: OtlpEvent[], run: string | undefined): SeenSpan[] {
  const spans: SeenSpan[] = []
  let attempt: SeenSpan | undefined
  for (const event of events) {
    const { name, at, attributes } = event
    if (name === 'codex.user_prompt') attempt = undefined
    else if (name === 'codex.sse_event' && attempt) followStream(attempt, event)
    else if (name === 'codex.retry') {
      const end = at + Math.max(0, numberOf(attributes['retry.delay_ms']) ?? 0)
      spans.push({ kind: 'retry', name: 'retry wait', run, start: at, end: end < latestTime ? end : at })
    } else if (name === 'codex.api_request') {
      const start = startOf(event)
      if (attempt?.failed && attempt.end < start) {
        spans.push({ kind: 'retry', name: 'retry wait', run, start: attempt.end, end: start, inferred: true })
      }
      const code = numberOf(attributes['http.response.status_code'])
      const text = attributes['error.message']
      const failed = text !== undefined || (code ?? 0) >= 400
      // Codex's own count starts again after a broken stream.
      const details = { attempt: attempt?.failed ? Number(attempt.details?.attempt) + 1 : 1 }
      const ending = failed ? { failed, status: code ? `HTTP ${code}` : 'error', text } : { open: true }
      attempt = { kind: 'model', name: attributes.model ?? 'model', run, start, end: at, details, ...ending }
      spans.push(attempt)
    }
  }
  return spans
}

export function codexEvidence({ spans, logs }: OtlpRecords, runOf: RunOf): Evidence {
  const isCodex = ({ name }: OtlpEvent): boolean => name.startsWith('codex.')
  const logged = logs.filter(isCodex)
  const runsLogged = new Set(logged.map(runOf))
  // Spans repeat most of the logs, without the text. Only they have the retries.
  const traced = spans
    .flatMap(({ events }) => events.filter(isCodex))
    .filter((event) => event.name === 'codex.retry' || !runsLogged.has(runOf(event)))
  const all = [...logged, ...traced].sort((a, b) => a.at - b.at)
  const runs = [...Map.groupBy(all, runOf)]
  const attempts = runs.flatMap(([run, events]) => attemptsOf(events, run))
  const unended = attempts.filter(({ open }) => open)
  const gaps = unended.map(({ start }) => ({ message: 'A model response has no end.', at: start }))
  const tracesAlone = { message: "Only Codex's logs have the ends of responses and the outcomes of tools. Add them." }
  return {
    ...noEvidence(),
    spans: attempts,
    callRecords: runs.flatMap(([run, events]) => callsOf(events, run)),
    times: all.map(({ at }) => at),
    gaps: logged.length === 0 && all.length > 0 ? [tracesAlone] : gaps,
  }
}
