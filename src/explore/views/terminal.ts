// A report as text. The worst few findings are told in full: the harm, the story, the agent's error, the usual cure and
// the replay. Each of the rest has a line. Then comes what the search did not look at.

import { plural, printable } from '../../text/words.ts'
import { type Finding, type Gap, passes, type Report, type RunStory } from '../report.ts'
import { knownLines } from './known.ts'
import { type ReplayWriter, replayIn } from './replay.ts'

const storiesShown = 3
const extents = { complete: 'a complete search', bounded: 'not a complete search', inconclusive: 'inconclusive' }
/** Under the text that follows a label. */
const indent = ' '.repeat(10)

export function sectionOf(law: Finding['law']): string {
  return `tableread's docs/${law === 'check' ? 'exploring.md#your-own-law' : `laws.md#${law}`}`
}

function numbered(story: readonly string[]): string[] {
  const width = String(story.length).length
  return story.map((line, index) => `  ${String(index + 1).padStart(width)}. ${line}`)
}

/** A line for a test's options names itself. */
function replayLine(written: string): string {
  return written.startsWith('replay') ? written : `replay: ${written}`
}

export function storyLines({ story, replay }: RunStory, write: ReplayWriter = replayIn.typescript): string[] {
  return [...numbered(story), '', `  ${replayLine(write(replay))}`]
}

function remainsLines({ workspace }: RunStory): string[] {
  return workspace ? [`  files:  ${printable(workspace)}`, `  output: ${printable(workspace)}.log`] : []
}

const headOfRun = (run: readonly Finding[]): string => run.map(({ law, message }) => `✗ ${law}: ${message}`).join('\n')

/** Findings of one run share its story, which is told as far as the last of them needs. */
function inFull([run = [], ...others]: readonly Finding[][], write: ReplayWriter, cured: Set<string>): string {
  const longest = run.reduce((a, b) => (b.story.length > a.story.length ? b : a))
  const { error } = longest
  const cures = run.filter(({ law }) => !cured.has(law) && cured.add(law))
  return [
    headOfRun(run),
    '',
    ...numbered(longest.story),
    '',
    ...(error ? [`  error:  ${error.message}`, ...error.frames.map((frame) => `${indent}  ${frame}`)] : []),
    ...cures.flatMap(({ law, cure }) => [`  cure:   ${cure}`, `${indent}See ${sectionOf(law)}.`]),
    `  ${replayLine(write(longest.replay))}`,
    ...others.map(([other]) => `  also:   ${write(other?.replay ?? []).replace(/^replay: /, '')}`),
    ...remainsLines(longest),
  ].join('\n')
}

/** Another way to the very same failure gets only its replay. Each law gets a story before any gets a second. */
function failureBlocks(failures: readonly Finding[], write: ReplayWriter): string[] {
  const runs = Map.groupBy(failures, ({ replay }) => replay.join('\n')).values()
  const causes = [...Map.groupBy(runs, headOfRun).values()]
  const lawOf = (alike: Finding[][]): unknown => alike[0]?.[0]?.law
  const firsts = causes.filter((alike) => alike === causes.find((other) => lawOf(other) === lawOf(alike)))
  const chosen = [...new Set([...firsts, ...causes])].slice(0, storiesShown)
  const cured = new Set<string>()
  const told = causes.filter((alike) => chosen.includes(alike)).map((alike) => inFull(alike, write, cured))
  const lines = causes
    .filter((alike) => !chosen.includes(alike))
    .flat()
    .map((run) => `✗ ${run.map(({ id }) => printable(id)).join(', ')}  ${replayLine(write(run[0]?.replay ?? []))}`)
  return lines.length > 0 ? [...told, ['A replay tells the story of each of the rest:', ...lines].join('\n')] : told
}

function adviceLines(advice: readonly Finding[], write: ReplayWriter): string[] {
  const alike = [...Map.groupBy(advice, ({ law, message }) => `${law}: ${message}`)]
  const lines = alike.map(([head, [first]]) => `  ! ${head}\n    ${replayLine(write(first?.replay ?? []))}`)
  return lines.length > 0 ? ['Advice, which fails no test:', ...lines] : []
}

function gapLines(unchecked: readonly Gap[]): string[] {
  const lines = unchecked.map(({ what, why, cure }) => `  - ${what}. ${why} ${cure}`)
  return lines.length > 0 ? ['Not checked:', ...lines] : []
}

export function headOf({ status, runs, failures, doubt, known }: Report): string {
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
export function describeReport(report: Report, write: ReplayWriter = replayIn.typescript): string {
  const { failures, advice, doubt } = report
  const unchecked = passes(report) ? report.unchecked : []
  const isTold = failures.some(({ replay }) => replay.join() === doubt?.replay.join())
  const story = doubt && !isTold ? ['', ...storyLines(doubt, write), ...remainsLines(doubt)] : []
  const doubts = doubt ? [`? ${doubt.cause}`, `  ${doubt.cure}`, ...story] : []
  const closing = [doubts, knownLines(report), adviceLines(advice, write), gapLines(unchecked)].map((lines) =>
    lines.join('\n'),
  )
  return [headOf(report), ...failureBlocks(failures, write), ...closing.filter(Boolean)].join('\n\n')
}

/** What a pass has to say, if anything. `place` is where the search was called. */
export function noteOn(
  report: Report,
  place: string | undefined,
  write: ReplayWriter = replayIn.typescript,
): string | undefined {
  const lines = [...knownLines(report), ...adviceLines(report.advice, write), ...gapLines(report.unchecked)]
  const from = place ? ` (${printable(place.replace('script at ', ''))})` : ''
  return lines.length > 0 ? [`tableread${from}: ${headOf(report)}`, ...lines].join('\n') : undefined
}
