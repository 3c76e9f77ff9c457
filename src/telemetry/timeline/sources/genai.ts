import { excerpt, plural } from '../../../text/words.ts'
import { skewMs } from '../calls.ts'
import { type CallRecord, type Evidence, neverRan, noEvidence, type SeenSpan } from '../evidence.ts'
import { type Attributes, numberOf, type OtlpEvent, type OtlpRecords, type OtlpSpan } from './otlp-records.ts'

// Spans that follow the GenAI conventions, and what `tableread/otel` adds to them.

export type RunOf = (record: { traceId?: string; attributes: Attributes }) => string | undefined

const modelOperations = new Set(['chat', 'text_completion', 'generate_content', 'embeddings'])
const maxNesting = 100

function roleOf({ attributes }: OtlpSpan): 'model' | 'tool' | 'wait' | 'other' | undefined {
  const operation = attributes['gen_ai.operation.name']
  if (attributes['tableread.wait']) return 'wait'
  if (operation === 'execute_tool') return 'tool'
  if (operation) return modelOperations.has(operation) ? 'model' : 'other'
  // Instrumentations older than `gen_ai.operation.name`.
  return attributes['gen_ai.request.model'] ? 'model' : undefined
}

function plainSpan(span: OtlpSpan, run: string | undefined): SeenSpan {
  const { name, start, end = -1, attributes } = span
  const status = attributes['error.type'] ?? span.status
  const failed = (status !== undefined && status !== 'ok') || undefined
  const open = end < start || undefined
  return { kind: 'other', name, run, start, end: Math.max(start, end), open, status, failed, text: span.message }
}

function attemptOf(span: SeenSpan, attributes: Attributes, logged: Attributes = {}): SeenSpan {
  const number = (name: string): number | undefined => numberOf(attributes[name])
  const firstToken = span.start + (number('gen_ai.response.time_to_first_chunk') ?? Number.NaN) * 1000
  return {
    ...span,
    kind: 'model',
    name: attributes['gen_ai.request.model'] ?? span.name,
    status: span.status ?? (span.open ? undefined : 'answered'),
    firstToken: firstToken >= span.start && firstToken <= span.end + skewMs ? firstToken : undefined,
    text:
      span.text ??
      attributes['gen_ai.output.messages'] ??
      logged['tableread.reply'] ??
      logged['tableread.error.message'],
    details: {
      turn: number('tableread.turn'),
      attempt: number('tableread.attempt'),
      purpose: attributes['tableread.purpose'] === 'summary' ? 'summary' : undefined,
      stop: attributes['gen_ai.response.finish_reasons']?.replace(/["[\]]/g, ''),
      inputTokens: number('gen_ai.usage.input_tokens') ?? number('gen_ai.usage.prompt_tokens'),
      outputTokens: number('gen_ai.usage.output_tokens') ?? number('gen_ai.usage.completion_tokens'),
    },
  }
}

function about(attributes: Attributes): Pick<CallRecord, 'name' | 'namespace' | 'args'> {
  return {
    name: attributes['gen_ai.tool.name'],
    namespace: attributes['tableread.tool.namespace'],
    args: attributes['tableread.tool.arguments'] ?? attributes['gen_ai.tool.call.arguments'],
  }
}

function outcomeOf(attributes: Attributes): string | undefined {
  const success = attributes['tableread.tool.success']
  return attributes['tableread.tool.outcome'] ?? (success && (success === 'true' ? 'ok' : 'error'))
}

/** A result that a person recorded, or that closed an interrupted call, times no tool. */
function wasExecuted(attributes: Attributes, outcome: string): boolean {
  return attributes['tableread.tool.executed'] !== 'false' && !neverRan.has(outcome)
}

function cutOutput(attributes: Attributes): string[] {
  const wasCut = attributes['tableread.tool.output_truncated'] === 'true'
  return wasCut ? ["The tool's output was cut before the model saw it."] : []
}

function executionOf(span: SeenSpan, { attributes, id }: OtlpSpan): CallRecord {
  const { start, end, run, failed, status } = span
  const outcome = outcomeOf(attributes) ?? (failed ? 'error' : (status ?? 'returned'))
  const interrupted = outcome === 'interrupted'
  const ran = wasExecuted(attributes, outcome)
  const open = span.open || interrupted || undefined
  const text = attributes['gen_ai.tool.call.result'] ?? span.text
  const notes = [...(failed && status !== outcome ? [`The error's type is ${status}.`] : []), ...cutOutput(attributes)]
  return {
    ...about(attributes),
    id: attributes['gen_ai.tool.call.id'] ?? `span ${id.split('/').at(-1)}`,
    name: attributes['gen_ai.tool.name'] ?? span.name,
    record: 'execution',
    at: start,
    run,
    spans: ran ? [{ kind: 'tool', name: '', run, start, end, open }] : [],
    result: open ? undefined : { outcome, at: end, text, notes },
    marks: {
      started: ran ? start : undefined,
      finished: ran && !open ? end : undefined,
      recorded: numberOf(attributes['tableread.tool.result_seq']),
    },
  }
}

function addWait(evidence: Evidence, span: SeenSpan, attributes: Attributes): void {
  const { start, end, open, run } = span
  const [what, id] = [attributes['tableread.wait'], attributes['gen_ai.tool.call.id']]
  const kind = what === 'retry' ? 'retry' : what === 'approval' || what === 'outcome' ? 'approval' : 'other'
  const wait: SeenSpan = { kind, name: `${what} wait`, start, end, open, run }
  const verdict = attributes['tableread.approval.decision']
  const decision = verdict ? { verdict, at: end } : undefined
  if (id)
    evidence.callRecords.push({ ...about(attributes), id, run, at: start, record: 'wait', spans: [wait], decision })
  else evidence.spans.push(wait)
}

/** A result's span and its log have these in common. */
const resultKey = ({ run, id, marks }: CallRecord): string => JSON.stringify([run, id, marks?.recorded])

function loggedCall({ name, at, attributes }: OtlpEvent, run: string | undefined): CallRecord | [] {
  const id = attributes['gen_ai.tool.call.id']
  if (!id) return []
  const call = { ...about(attributes), id, at, run }
  const verdict = attributes['tableread.approval.decision']
  if (name === 'tableread.tool_decision')
    return { ...call, record: 'decision', decision: verdict ? { verdict } : undefined }
  if (name !== 'tableread.tool_result') return []
  const text = attributes['tableread.tool.output_preview']
  const marks = { recorded: numberOf(attributes['tableread.tool.result_seq']) }
  const result = { outcome: outcomeOf(attributes) ?? 'returned', at, text, notes: cutOutput(attributes) }
  return { ...call, record: 'result', result, marks }
}

/** A wait has a span only once it is over. One that nothing has followed is shown from its log. */
function addOpenWaits(evidence: Evidence, logs: OtlpEvent[], runOf: RunOf): void {
  const lastSigns = new Map<string, number>()
  for (const { run, id, at } of evidence.callRecords) {
    const key = JSON.stringify([run, id])
    lastSigns.set(key, Math.max(at, lastSigns.get(key) ?? at))
  }
  for (const log of logs.filter(({ name }) => name === 'tableread.tool_waiting')) {
    const { at, attributes } = log
    const run = runOf(log)
    if ((lastSigns.get(JSON.stringify([run, attributes['gen_ai.tool.call.id']])) ?? 0) >= at) continue
    addWait(evidence, { kind: 'approval', name: '', start: at, end: at, open: true, run }, attributes)
  }
}

/** Logs may come without traces, or outlive a sampler. A result's log then times its tool. */
function addLogs(evidence: Evidence, logs: OtlpEvent[], runOf: RunOf): void {
  const traced = new Set(evidence.callRecords.map(resultKey))
  const runsTraced = new Set([...evidence.spans, ...evidence.callRecords].map(({ run }) => run))
  const ours = logs.filter(({ name }) => name.startsWith('tableread.'))
  for (const log of ours) {
    evidence.times.push(log.at)
    for (const seen of [loggedCall(log, runOf(log))].flat()) {
      const { at: end, run, result, marks } = seen
      const start = end - (numberOf(log.attributes['tableread.tool.duration_ms']) ?? Number.NaN)
      const ran = result && wasExecuted(log.attributes, result.outcome)
      if (ran && start >= 0 && start <= end && !traced.has(resultKey(seen))) {
        seen.spans = [{ kind: 'tool', name: '', run, start, end }]
        seen.marks = { ...marks, started: start, finished: end }
      }
      evidence.callRecords.push(seen)
    }
  }
  const untraced = new Set(ours.map(runOf).filter((run) => !runsTraced.has(run))).size
  const message = `There are logs and no spans for ${plural(untraced, 'run')}. Add the traces, which time attempts and waits.`
  if (untraced > 0) evidence.gaps.push({ message })
}

/** Other agents do not report their waits. Ours does, so nothing is guessed for it. */
function retryBetween(before: SeenSpan | undefined, after: SeenSpan): SeenSpan[] {
  if (!before?.failed || before.details?.attempt !== undefined || after.start <= before.end) return []
  return [{ kind: 'retry', name: 'retry wait', start: before.end, end: after.start, inferred: true, run: after.run }]
}

/** How the run stood when it was last driven. Several runs have no one status, unless the others are its children. */
function statusOf(spans: OtlpSpan[], runOf: RunOf): string | undefined {
  const stretches = spans.filter(({ attributes }) => attributes['tableread.run.status'])
  const calls = new Set(spans.filter((span) => roleOf(span) === 'tool').map(({ id }) => id))
  const children = new Set(stretches.filter(({ parent }) => calls.has(parent ?? '')).map(runOf))
  const own = stretches.filter((span) => !children.has(runOf(span)))
  return new Set(own.map(runOf)).size === 1 ? own.at(-1)?.attributes['tableread.run.status'] : undefined
}

export function genaiEvidence({ spans, logs }: OtlpRecords, runOf: RunOf): Evidence {
  const evidence: Evidence = { ...noEvidence(), status: statusOf(spans, runOf) }
  const models = new Set(spans.filter((span) => roleOf(span) === 'model').map(({ id }) => id))
  const logged = new Map(logs.map(({ span, attributes }) => [span, attributes]))
  const parents = new Map(spans.map(({ id, parent }) => [id, parent]))
  const lostParents = new Set<string>()
  const lastAttempts = new Map<string | undefined, SeenSpan>()
  const executions = new Map<string, CallRecord>()
  for (const record of spans) {
    const role = roleOf(record)
    if (!role) continue
    const { attributes, parent, id } = record
    const span = plainSpan(record, runOf(record))
    const gap = (what: string): unknown =>
      evidence.gaps.push({ message: `The span "${excerpt(span.name)}" ${what}.`, at: span.start })
    if (span.open) gap(record.end === undefined ? 'has no end' : 'ends before it starts')
    // An agent's own parent is often in another process.
    if (role !== 'other' && parent && !parents.has(parent) && !lostParents.has(parent)) {
      lostParents.add(parent)
      gap('has a parent that is missing, as when a process dies before it has exported')
    }
    if (role === 'tool') executions.set(id, executionOf(span, record))
    else if (role === 'wait') addWait(evidence, span, attributes)
    // An instrumented client reports again the attempt that its caller has reported.
    else if (role === 'other' || models.has(parent ?? '')) evidence.spans.push(span)
    else {
      const attempt = attemptOf(span, attributes, logged.get(id))
      evidence.spans.push(...retryBetween(parent ? lastAttempts.get(parent) : undefined, attempt), attempt)
      lastAttempts.set(parent, attempt)
    }
  }
  for (const record of spans.filter((span) => !roleOf(span))) {
    let above = record.parent
    for (let depth = 0; above && !executions.has(above) && depth < maxNesting; depth++) above = parents.get(above)
    const within = executions.get(above ?? '')
    if (within) evidence.spans.push({ ...plainSpan(record, within.run), within })
  }
  evidence.callRecords = [...evidence.callRecords, ...executions.values()]
  addLogs(evidence, logs, runOf)
  addOpenWaits(evidence, logs, runOf)
  return evidence
}
