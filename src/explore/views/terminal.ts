// A report as text: each story once, the worst harm first, and then what the search did not look at.

import { plural, printable, shellQuoted } from '../../text/words.ts'
import { type Finding, type Gap, passes, type Report, type Told } from '../report.ts'
import { knownLines } from './known.ts'

const storiesShown = 3
const extents = { complete: 'a complete search', bounded: 'not a complete search', inconclusive: 'inconclusive' }

function listOf(replay: readonly string[]): string {
  return `[${replay.map((label) => `'${printable(label).replace(/['\\]/g, '\\$&')}'`).join(', ')}]`
}

export function storyLines({ story, replay }: Told): string[] {
  const width = String(story.length).length
  return [
    ...story.map((line, index) => `  ${String(index + 1).padStart(width)}. ${line}`),
    '',
    `  replay: ${listOf(replay)}`,
  ]
}

/**
 * Findings of one run have one cause, and share its story, which is told as far as the last of them needs. Another way
 * to the very same failure gets only its replay. Past the worst few causes, each has a line.
 */
function failureBlocks(failures: readonly Finding[]): string[] {
  const headOf = (run: Finding[]): string => run.map(({ law, message }) => `✗ ${law}: ${message}`).join('\n')
  const runs = Map.groupBy(failures, ({ replay }) => listOf(replay)).values()
  const causes = [...Map.groupBy(runs, headOf)]
  const told = causes.slice(0, storiesShown).map(([head, alike]) => {
    const [first, ...others] = alike.map((run) => run.reduce((a, b) => (b.story.length > a.story.length ? b : a)))
    return [
      head,
      '',
      ...storyLines(first as Finding),
      ...others.map(({ replay }) => `  also:   ${listOf(replay)}`),
    ].join('\n')
  })
  const rest = causes.slice(storiesShown).flatMap(([, alike]) => alike)
  const lines = rest.map(
    (run) => `✗ ${run.map(({ id }) => printable(id)).join(', ')}  replay: ${listOf(run[0]?.replay ?? [])}`,
  )
  return lines.length > 0 ? [...told, ['A replay tells the story of each of the rest:', ...lines].join('\n')] : told
}

function adviceLines(advice: readonly Finding[]): string[] {
  const alike = [...Map.groupBy(advice, ({ law, message }) => `${law}: ${message}`)]
  const lines = alike.map(([head, [first]]) => `  ! ${head}\n    replay: ${listOf(first?.replay ?? [])}`)
  return lines.length > 0 ? ['Advice, which fails no test:', ...lines] : []
}

function gapLines(unchecked: readonly Gap[]): string[] {
  const lines = unchecked.map(({ what, why, cure }) => `  - ${what}. ${why} ${cure}`)
  return lines.length > 0 ? ['Not checked:', ...lines] : []
}

function headOf({ status, runs, failures, doubt, known }: Report): string {
  const broken = new Set(failures.map(({ law }) => law)).size
  if (doubt && broken === 0) return `The search is inconclusive after ${plural(runs, 'run')}.`
  const verdict =
    broken > 0
      ? `The agent broke ${plural(broken, 'law')}`
      : known?.findings.length
        ? 'Nothing new was found'
        : 'No law was broken'
  return `${verdict} in ${plural(runs, 'run')} (${extents[status]}).`
}

/** Gaps matter most once nothing fails, so until then they are left to the report's data. */
export function describeReport(report: Report): string {
  const { failures, advice, doubt } = report
  const unchecked = passes(report) ? report.unchecked : []
  const isTold = failures.some(({ replay }) => replay.join() === doubt?.replay.join())
  const doubts = doubt ? [`? ${doubt.cause}`, `  ${doubt.cure}`, ...(isTold ? [] : ['', ...storyLines(doubt)])] : []
  const closing = [doubts, knownLines(report), adviceLines(advice), gapLines(unchecked)].map((lines) =>
    lines.join('\n'),
  )
  return [headOf(report), ...failureBlocks(failures), ...closing.filter(Boolean)].join('\n\n')
}

/** What a pass has to say, if anything. `place` is where the search was called. */
export function noteOn(report: Report, place: string | undefined): string | undefined {
  const lines = [...knownLines(report), ...adviceLines(report.advice), ...gapLines(report.unchecked)]
  const from = place ? ` (${printable(place.replace('script at ', ''))})` : ''
  return lines.length > 0 ? [`tableread${from}: ${headOf(report)}`, ...lines].join('\n') : undefined
}

/** For a command: how to play each reported run again, and what it has left to look at. */
export function describeRemains({ failures, advice, doubt }: Report): string[] {
  const told = [...failures, ...advice, ...(doubt ? [{ ...doubt, law: 'inconclusive' }] : [])]
  return [...Map.groupBy(told, ({ workspace = '' }) => workspace)].map(([workspace, group]) => {
    const flags = group[0]?.replay.map((label) => `--replay ${shellQuoted(printable(label))}`).join(' ')
    return [
      `${[...new Set(group.map(({ law }) => law))].join(', ')}:`,
      ...(flags ? [`  again   ${flags}`] : []),
      `  files   ${printable(workspace)}`,
      `  output  ${printable(workspace)}.log`,
    ].join('\n')
  })
}
