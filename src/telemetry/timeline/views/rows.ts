import { duration } from '../../../text/words.ts'
import { type Call, isOpenWait, type Order, orderNames, type Span, type SpanKind, type Timeline } from '../timeline.ts'
import { offset, runCountOf } from './figures.ts'

type Bar = Pick<Span, 'kind' | 'start' | 'end' | 'inferred' | 'open' | 'failed' | 'firstToken'>

/** A line of the waterfall: a call with all its spans, or a span that is no call's own. */
export interface Row {
  kind: SpanKind
  name: string
  /** What tells it from others of its name. */
  tag: string
  callId?: string
  /** How far it is indented: a call under its attempt, and under a call its own spans or its child run. */
  depth: number
  start: number
  end: number
  took: string
  status: string
  tone: 'good' | 'bad' | 'plain'
  bars: Bar[]
  order: Order
  facts: [name: string, value: string][]
  /** What happened to it, and when. */
  moments: [at: string, what: string][]
  texts: [name: string, text: string][]
}

/** What a row and those of its tool's own spans are made from. */
interface Group {
  start: number
  /** Within one millisecond a reply comes before the calls that it asks for, and they before the next attempt. */
  tieBreak: number
  call?: Call
  spans: Span[]
}

/** More indentation would leave no room for a name. */
const deepest = 6
/** The waterfall has all of a tool's own spans, and its call's life has this many. */
const innerTold = 20

const barOf = ({ kind, start, end, inferred, open, failed, firstToken }: Span): Bar => {
  return { kind, start, end, inferred, open, failed, firstToken }
}

function tookOf(spans: readonly Span[]): string {
  if (spans.length === 0) return ''
  const mark = spans.some(({ open }) => open) ? '≥' : spans.some(({ inferred }) => inferred) ? '~' : ''
  return mark + duration(spans.reduce((sum, { start, end }) => sum + end - start, 0))
}

function present(pairs: [string, string | number | undefined][]): [string, string][] {
  return pairs.flatMap(([name, value]): [string, string][] => (value === undefined ? [] : [[name, String(value)]]))
}

function momentsOf(moments: [at: number | undefined, what: string][]): Row['moments'] {
  return moments
    .filter((moment): moment is [number, string] => moment[0] !== undefined)
    .sort((a, b) => a[0] - b[0])
    .map(([at, what]) => [`+${offset(at)}`, what])
}

function momentOf({ kind, name, start, end, inferred, open }: Span, decidedAt = 0): [number, string] {
  const length = duration(end - start)
  if (kind === 'tool' && inferred) return [start, `The next ${length} passed before its result came back (inferred).`]
  // Codex times a call from before its own checks, which is not to say that the tool ran unapproved.
  if (kind === 'tool' && start < decidedAt && decidedAt < end) return [start, `The agent takes it up, for ${length}.`]
  const doing = kind === 'tool' ? 'The tool runs' : `The ${name} lasts`
  if (open) return [start, `${doing}${end > start ? ` at least ${length}` : ''}, and the source shows no end.`]
  return [start, `${doing} ${length}${inferred ? ' (inferred)' : ''}.`]
}

function innerMomentOf({ name, start, end, failed }: Span): [number, string] {
  return [start, `Its own span "${name}" ${failed ? 'fails after' : 'lasts'} ${duration(end - start)}.`]
}

function extentOf({ askedAt, decision, result }: Call, spans: Span[]): { start: number; end: number } {
  const times = [...spans.flatMap(({ start, end }) => [start, end]), result?.at, decision?.at].flatMap((at) => at ?? [])
  const [start = askedAt ?? 0, ...later] = times.sort((a, b) => a - b)
  return { start, end: later.at(-1) ?? start }
}

function callRow(call: Call, spans: Span[], inner: Span[], withRun: boolean): Row {
  const { id, name, namespace, run, childRun, args, askedAt, decision, result, order } = call
  const status = result?.outcome ?? (spans.some(isOpenWait) ? 'waiting' : 'no result')
  const decided = decision && `${decision.verdict}${decision.by ? ` by ${decision.by}` : ''}`
  const unsure = status === 'returned' ? ['The source does not show whether the tool succeeded.'] : []
  const tone = status === 'ok' ? 'good' : status === 'returned' || status === 'waiting' ? 'plain' : 'bad'
  const failed = (result && tone === 'bad') || undefined
  const moments = (kind: SpanKind): [number, string][] =>
    spans.filter((span) => span.kind === kind).map((span) => momentOf(span, decision?.at))
  return {
    kind: 'tool',
    name: name || 'unnamed tool',
    tag: id,
    callId: id,
    depth: 1,
    ...extentOf(call, spans),
    took: tookOf(spans),
    status,
    tone,
    bars: spans.map((span) => barOf(span.kind === 'tool' ? { ...span, failed } : span)),
    order,
    facts: present([
      ['Call id', id],
      ['Namespace', namespace],
      ['Run', withRun ? run : undefined],
      ['Child run', childRun],
      ['Decision', decided ?? 'none recorded'],
      ['Order', orderNames.map((which) => `${which} ${order[which] ? `#${order[which]}` : 'not shown'}`).join(', ')],
      ['Content', (args ?? result?.text) === undefined ? 'the source holds no arguments and no output' : undefined],
    ]),
    moments: momentsOf([
      [askedAt, 'The model has asked for it.'],
      ...moments('approval'),
      [decision?.at, `Decision: ${decided}.`],
      ...moments('tool'),
      ...inner.slice(0, innerTold).map(innerMomentOf),
      [result?.at, [`Result: ${status}.`, ...(result?.notes ?? []), ...unsure].join(' ')],
    ]),
    texts: present([
      ['Arguments', args],
      ['Result', result?.text],
    ]),
  }
}

function spanRow(span: Span, withRun: boolean): Row {
  const { kind, name, start, end, firstToken, failed, inferred, open, details = {} } = span
  const { turn, attempt, request, lane, purpose } = details
  const tags = present([
    ['request', request],
    ['turn', turn],
    ['attempt', attempt === 1 ? undefined : attempt],
    ['lane', lane],
    ['for a', purpose],
  ])
  const spelled = (key: string): string =>
    key.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`).replace(/^./, (first) => first.toUpperCase())
  const began = inferred ? 'It begins. Nothing timed it: it is inferred from what came before and after.' : 'It begins.'
  return {
    kind,
    name,
    tag: tags.map((tag) => tag.join(' ')).join(', '),
    depth: span.call === undefined ? 0 : 2,
    start,
    end,
    took: tookOf([span]),
    status: span.status ?? (open ? 'no end' : ''),
    tone: failed ? 'bad' : 'plain',
    bars: [barOf(span)],
    order: {},
    facts: present([
      ['Run', withRun ? span.run : undefined],
      ...Object.entries(details).map(([key, value]): [string, typeof value] => [spelled(key), value]),
    ]),
    moments: momentsOf([
      [start, began],
      [firstToken, `The first token comes, after ${duration((firstToken ?? 0) - start)}.`],
      [end, open ? 'The last sign of it. The source shows no end.' : 'It ends.'],
    ]),
    texts: present([[failed ? 'What happened' : 'Reply', span.text]]),
  }
}

/** A span that is a part of its call's row, and has none of its own. */
const isCallsOwn = ({ call, kind }: Span): boolean => call !== undefined && kind !== 'other'

export function rowCountOf({ calls, spans }: Timeline): number {
  return spans.reduce((count, span) => count + Number(!isCallsOwn(span)), calls.length)
}

function groupsOf(timeline: Timeline): Group[] {
  const byCall = Map.groupBy(timeline.spans, ({ call }) => call)
  const loose = (byCall.get(undefined) ?? []).map(
    (span): Group => ({ start: span.start, tieBreak: span.end > span.start ? 2 : 0, spans: [span] }),
  )
  const calls = timeline.calls.map((call, index): Group => {
    // A copy has no room to grow, which in so many short lists is most of their size.
    const spans = byCall.get(index)?.slice() ?? []
    return { start: extentOf(call, spans.filter(isCallsOwn)).start, tieBreak: 1, call, spans }
  })
  return [...loose, ...calls].sort((a, b) => a.start - b.start || a.tieBreak - b.tieBreak)
}

/** By start, but a call is followed by its tool's own spans and by its child run. Each is made when it is asked for. */
export function rowsOf(timeline: Timeline): Generator<Row> {
  const withRun = runCountOf(timeline) > 1
  const children = new Set(timeline.calls.map(({ childRun }) => childRun))
  const byParent = Map.groupBy(groupsOf(timeline), ({ call, spans }) => {
    const run = (call ?? spans[0])?.run
    return children.has(run) ? run : undefined
  })
  function* under(parent: string | undefined, indent: number): Generator<Row> {
    const indented = (row: Row): Row => ({ ...row, depth: Math.min(deepest, row.depth + indent) })
    for (const { call, spans } of byParent.get(parent) ?? []) {
      const others = spans.filter((span) => !isCallsOwn(span))
      if (call) yield indented(callRow(call, spans.filter(isCallsOwn), others, withRun))
      for (const span of others) yield indented(spanRow(span, withRun))
      if (call?.childRun !== undefined) yield* under(call.childRun, indent + 2)
    }
  }
  return under(undefined, 0)
}
