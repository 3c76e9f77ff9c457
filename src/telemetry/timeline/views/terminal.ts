import { columnsOf, cut, padded, widest } from '../../../text/columns.ts'
import { didYouMean, duration, excerpt, plural, printable } from '../../../text/words.ts'
import { TimelineError } from '../evidence.ts'
import { type Exploration, orderNames, type Share, type SpanKind, type Story, type Timeline } from '../timeline.ts'
import { countsOf, headlineOf, offset, replayText, shareNames, sharesOf, verdictOf } from './figures.ts'
import { type Row, rowCountOf, rowsOf } from './rows.ts'

interface TextOptions {
  /** In columns. */
  width?: number
  /** Every row, however many there are. */
  all?: boolean
  /** Gives text a colour of `util.styleText`. */
  paint?: (colour: Colour, text: string) => string
}

/** What the waterfall shows of a row. */
type Line = Omit<Row, 'facts' | 'moments' | 'texts'>

type Colour = 'blue' | 'yellow' | 'magenta' | 'green' | 'gray' | 'red' | 'bold'

const looks: Record<SpanKind | Share['kind'], [glyph: string, Colour]> = {
  model: ['█', 'blue'],
  retry: ['░', 'yellow'],
  approval: ['▒', 'magenta'],
  tool: ['▓', 'green'],
  other: ['─', 'gray'],
  unaccounted: ['─', 'gray'],
}
const rowsShown = 200
const listed = 12
const shareBarWidth = 24
const narrowestTrack = 16

const firstOf = (items: string[], count: number): string[] =>
  items.length > count ? [...items.slice(0, count), `… ${(items.length - count).toLocaleString('en')} more`] : items

/** The name and the tag are cut apart, so that a long one cannot hide the other. */
function labelOf({ name, tag, callId, depth }: Line, width: number): string {
  const indent = '  '.repeat(depth)
  if (!tag) return indent + cut(name, width - indent.length)
  const room = width - indent.length - 3
  const head = cut(name, Math.max(room >> 1, room - columnsOf(cut(tag, room))))
  const tail = cut(tag, room - columnsOf(head))
  return `${indent}${head} ${callId ? `[${tail}]` : `(${tail})`}`
}

function track({ bars, start }: Line, axisMs: number, width: number, { paint }: Required<TextOptions>): string {
  const cells = new Array<string>(width).fill(' ')
  const columnOf = (ms: number): number => Math.min(width - 1, Math.floor((ms / (axisMs || 1)) * width))
  if (bars.length === 0) cells[columnOf(start)] = '·'
  for (const bar of bars) {
    const [glyph, colour] = looks[bar.kind]
    cells.fill(paint(bar.failed ? 'red' : colour, glyph), columnOf(bar.start), columnOf(bar.end) + 1)
  }
  return cells.join('')
}

function waterfall(timeline: Timeline, options: Required<TextOptions>): string[] {
  const rows = rowsOf(timeline)
    .take(options.all ? Infinity : rowsShown)
    .map(({ facts: _facts, moments: _moments, texts: _texts, ...line }): Line => line)
    .toArray()
  const left = rowCountOf(timeline) - rows.length
  if (rows.length === 0) return []
  const ends = rows.flatMap(({ kind, start, end }) => (kind === 'other' ? start : end))
  const axisMs = left > 0 ? Math.max(...ends) : timeline.wallMs
  const statuses = rows.map(({ status }) => cut(status, 18))
  const starts = rows.map(({ start }) => offset(start))
  const startWidth = widest(['Start', ...starts])
  const tookWidth = widest(['Took', ...rows.map(({ took }) => took)])
  const room = options.width - startWidth - tookWidth - widest(statuses) - 11
  const labels = rows.map((row) => labelOf(row, Math.min(48, Math.max(20, room - narrowestTrack))))
  const labelWidth = widest(labels)
  const trackWidth = Math.min(60, Math.max(narrowestTrack, room - labelWidth))
  const line = (start: string, label: string, bars: string, took: string, status: string): string =>
    `${start.padStart(startWidth)}  ${padded(label, labelWidth)}  ${bars}  ${took.padStart(tookWidth)}  ${status}`.trimEnd()
  const lines = rows.map((row, index) => {
    const status = statuses[index] ?? ''
    const bars = `│${track(row, axisMs, trackWidth, options)}│`
    return line(
      starts[index] ?? '',
      labels[index] ?? '',
      bars,
      row.took,
      row.tone === 'bad' ? options.paint('red', status) : status,
    )
  })
  const marked = (mark: string): boolean => rows.some(({ took }) => took.startsWith(mark))
  return [
    line('Start', '', `0${duration(axisMs).padStart(trackWidth + 1)}`, 'Took', ''),
    ...lines,
    ...(left > 0 ? [`… ${plural(left, 'more row')}. Add --all, or use --html.`] : []),
    ...(marked('~') ? ['~ is inferred from what came before and after. Nothing timed it.'] : []),
    ...(marked('≥') ? ['≥ has no end in the source.'] : []),
  ]
}

function breakdown(timeline: Timeline, { paint }: Required<TextOptions>): string[] {
  const line = (name: string, ms: number, percent: number): string =>
    `${name.padEnd(13)} ${duration(ms).padStart(12)} ${`${percent}%`.padStart(5)}`
  const lines = sharesOf(timeline).map(({ kind, ms, inferredMs, percent }) => {
    const [glyph, colour] = looks[kind]
    const bar = paint(colour, glyph.repeat(Math.ceil((ms / timeline.wallMs) * shareBarWidth)))
    return `${line(shareNames[kind], ms, percent)}  ${bar}${inferredMs ? `  ${duration(inferredMs)} inferred` : ''}`.trimEnd()
  })
  return [...lines, line('Wall time', timeline.wallMs, 100)]
}

function orders({ calls }: Timeline, { all }: Required<TextOptions>): string[] {
  if (calls.length < 2) return []
  const runs = [...Map.groupBy(calls, ({ run }) => run)]
  const isOneRun = runs.filter(([run]) => run !== undefined).length < 2
  const shown = isOneRun ? [[undefined, calls] as const] : runs.slice(0, all ? undefined : 3)
  const lines = shown.flatMap(([run, ofRun]) => [
    `Order of calls${run ? ` in run ${excerpt(run)}` : ''}`,
    ...orderNames.map((name) => {
      const placed = ofRun
        .filter(({ order }) => order[name])
        .sort((a, b) => (a.order[name] ?? 0) - (b.order[name] ?? 0))
      const places = [...Map.groupBy(placed, ({ order }) => order[name]).values()]
      const ids = places.map((tied) =>
        firstOf(
          tied.map(({ id }) => cut(id, 40)),
          all ? Infinity : listed,
        ).join(' = '),
      )
      return `  ${name.padEnd(9)} ${firstOf(ids, all ? Infinity : listed).join(', ') || 'the source does not show it'}`
    }),
  ])
  const left = isOneRun ? 0 : runs.length - shown.length
  return left > 0 ? [...lines, `… ${plural(left, 'more run')}. Add --all.`] : lines
}

function gaps(timeline: Timeline, { all }: Required<TextOptions>): string[] {
  const lines = timeline.gaps.map(
    ({ message, at }) => `${at === undefined ? '' : `At ${duration(at)}: `}${printable(message)}`,
  )
  return lines.length > 0 ? ['Gaps', ...firstOf(lines, all ? Infinity : listed).map((line) => `  ! ${line}`)] : []
}

function exploration(explored: Exploration): string[][] {
  const told = (head: string, { story, replay }: Story): string[] =>
    [head, ...story.map((step, index) => `${`${index + 1}`.padStart(4)}. ${step}`), `  ${replayText(replay)}`].map(
      printable,
    )
  const { failures, doubt } = explored
  return [
    [printable(verdictOf(explored))],
    ...failures.map((failure) => told(`✗ ${failure.law}: ${failure.message}`, failure)),
    doubt ? told(`? ${doubt.cause} ${doubt.cure}`, doubt) : [],
  ]
}

export function timelineText(timeline: Timeline, given: TextOptions = {}): string {
  const { width = 110, all = false, paint = (_colour: Colour, text: string): string => text } = given
  const options = { width, all, paint }
  const timed = timeline.startedAt !== undefined
  const sections = [
    [paint('bold', printable(timeline.title)), ...(timed ? [printable(countsOf(timeline).join(' · '))] : [])],
    ...timeline.explorations.flatMap(exploration),
    timeline.failedChecks.flatMap((text) =>
      `✗ ${text}`.split('\n').map((line, n) => (n ? '  ' : '') + printable(line)),
    ),
    waterfall(timeline, options),
    orders(timeline, options),
    gaps(timeline, options),
    timeline.wallMs > 0 ? breakdown(timeline, options) : [],
    timed ? [paint('bold', headlineOf(timeline))] : [],
  ]
  return sections.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n')
}

export function assertHasCall({ calls }: Timeline, id: string): void {
  const ids = calls.map((call) => call.id)
  if (ids.includes(id)) return
  const known =
    ids.length > 0
      ? `Its calls: ${firstOf(
          ids.map((id) => excerpt(id)),
          listed,
        ).join(', ')}.`
      : 'It has no calls.'
  throw new TimelineError(`The timeline has no call "${excerpt(id)}".${didYouMean(id, ids)} ${known}`)
}

function momentLines(moments: Row['moments']): string[] {
  const width = widest(moments.map(([at]) => at))
  return moments.map(([at, what]) => `  ${at.padStart(width)}  ${what}`)
}

/** The whole life of each call with this id. */
export function callText(timeline: Timeline, id: string): string {
  const told = ({ name, status, facts, moments, texts }: Row): string[][] => [
    [`${name}: ${status}`, ...facts.map(([name, value]) => `  ${name.padEnd(10)} ${value}`)],
    momentLines(moments),
    ...texts.map(([name, text]) => [
      name,
      ...(text.trimEnd() || '(empty)').split(/\r?\n/).map((line) => `  ${line.replaceAll('\t', '    ')}`),
    ]),
  ]
  return rowsOf(timeline)
    .filter(({ callId }) => callId === id)
    .flatMap(told)
    .map((lines) => lines.map(printable).join('\n'))
    .toArray()
    .join('\n\n')
}
