import { readTranscript, type SavedRequest, type Transcript } from '../../../bench/record/transcript.ts'
import { type Evidence, noEvidence, replyText, type SeenSpan, TimelineError } from '../evidence.ts'

const endOf = ({ startedAt, endedAt = 0 }: SavedRequest): number => Math.max(startedAt, endedAt)
const lengthOf = ({ history }: SavedRequest): number => history.keep + history.add.length

function attemptOf(request: SavedRequest): SeenSpan {
  const { number, lane, step, outcome, fault, problem, reply } = request
  return {
    kind: 'model',
    name: request.model ?? 'model',
    start: request.startedAt,
    end: endOf(request),
    open: request.endedAt === undefined || undefined,
    byMock: true,
    status: outcome === 'failed' ? fault : outcome === 'cut' && fault ? `cut: ${fault}` : outcome,
    failed: outcome !== 'answered' || undefined,
    text: problem?.message ?? replyText(reply?.blocks ?? []),
    details: {
      request: number,
      lane,
      step,
      rule: problem?.rule,
      stop: reply?.ending.type === 'stop' ? reply.ending.reason : undefined,
    },
  }
}

/** The mock sees only requests. What lies between two of them is inferred, and it cannot see in what order tools ran. */
function evidenceOf({ startedAt, endedAt, passed, items, requests, telemetryProblems }: Transcript): Evidence {
  const evidence: Evidence = { ...noEvidence(), times: [startedAt, endedAt], status: passed ? 'passed' : 'failed' }
  const { spans, callRecords, gaps } = evidence
  const between = (before: SavedRequest, { startedAt: end }: SavedRequest): Omit<SeenSpan, 'kind' | 'name'> => {
    return { start: Math.min(endOf(before), end), end, inferred: true, byMock: true }
  }
  const lastInLane = new Map<string | undefined, SavedRequest>()
  const askers = new Map<string, SavedRequest>()
  let recorded = 0
  for (const message of telemetryProblems) gaps.push({ message })
  for (const request of requests.toSorted((a, b) => a.number - b.number)) {
    const { startedAt: at, lane, history, number } = request
    const before = lastInLane.get(lane)
    lastInLane.set(lane, request)
    if (before && before.outcome !== 'answered' && lengthOf(before) === lengthOf(request)) {
      spans.push({ kind: 'retry', name: 'retry wait', ...between(before, request) })
    }
    spans.push(attemptOf(request))
    if (request.endedAt === undefined) gaps.push({ message: `Request ${number} has no end.`, at })
    const results = history.add.flatMap((index) => (items[index]?.type === 'result' ? items[index] : []))
    // Where an id is used twice, the later result is the new one.
    const latest = new Map(results.map((result) => [result.callId, result]))
    for (const result of results) {
      const { callId: id = '', content = '', isError } = result
      const asker = askers.get(id)
      if (!asker || latest.get(id) !== result) continue
      askers.delete(id)
      const text =
        typeof content === 'string' ? content : content.map(({ type, text }) => text ?? `(${type})`).join('\n')
      callRecords.push({
        id,
        at,
        record: 'history',
        spans: [{ kind: 'tool', name: '', ...between(asker, request) }],
        result: { outcome: isError ? 'error' : 'returned', at, text },
        marks: { recorded: ++recorded },
      })
    }
    for (const block of request.reply?.blocks ?? []) {
      if (block.type !== 'call') continue
      const { id, name, namespace, args } = block
      askers.set(id, request)
      callRecords.push({ id, name, namespace, args, record: 'ask', at, askedAt: endOf(request) })
    }
  }
  return evidence
}

/** With a scripted model, starting and stopping the program is often most of the time. */
function marginsOf({ startedAt, endedAt, requests }: Transcript): SeenSpan[] {
  const first = requests.reduce((earliest, request) => Math.min(earliest, request.startedAt), endedAt)
  const last = requests.reduce((latest, request) => Math.max(latest, endOf(request)), first)
  const margins: SeenSpan[] = [
    {
      kind: 'other',
      name: requests.length > 0 ? 'before the first request' : 'no request',
      start: startedAt,
      end: first,
    },
    { kind: 'other', name: 'after the last request', start: last, end: endedAt },
  ]
  return margins.filter(({ start, end }) => end > start)
}

/** What the mock saw, and the OTLP batches that came beside it. */
export function transcriptEvidence(document: unknown, name: string): { evidence: Evidence; otlp: unknown[] } {
  const read = readTranscript(document, (why) => new TimelineError(`${name} is a transcript${why}`))
  const evidence = evidenceOf(read)
  evidence.spans.push(...marginsOf(read))
  evidence.failedChecks = read.checks.flatMap(({ passed, text }) => (passed ? [] : text))
  return { evidence, otlp: read.otlp }
}
