// Reads what a run's files show. A process does not say which tool made a change, so that is inferred: a file is a
// tool's work if a call names it, or if the undisturbed run changes it only after calls. Any other is the program's own
// record, such as a log or a transcript, which rightly differs after a fault.

import { posix } from 'node:path'
import { excerpt } from '../../../text/words.ts'
import type { SentCall } from '../../world/calls.ts'
import type { FileDifference } from '../../world/host.ts'
import type { Baseline } from './baseline.ts'
import { type Changes, differingPaths, type FileState } from './changes.ts'

export interface FilesOfRun {
  changes: Changes
  calls: readonly SentCall[]
  hasSucceeded: boolean
  /** A cancel or a crash may have stopped a tool anywhere, so work that is lacking or half done is no fault. */
  wasInterrupted: boolean
  /** If the script has `expect.files`: those of its paths that are not as expected. Only they are judged. */
  unmet: readonly string[] | undefined
}

/** The paths that a search has left out of its comparisons. */
export interface LeftOut {
  noise: Set<string>
  logs: Set<string>
}

const shownWidth = 80
const word = /[\p{L}\p{N}_]+/gu
const wordsForNothing = ['undefined', 'null', 'None', 'nil', 'NaN']
/** The argument of the wrong type that `moves/bad-reply.ts` sends, as programs print it. */
const wrongValue = /\[object Object\]|\{ ?["']?unsure["']?: ?true ?\}/gi
const logName = /\.log(\.\d+)?$|(^|\/)logs?(\/|\.|$)/i

function timesOfEachLine(text = ''): Map<string, number> {
  const times = new Map<string, number>()
  for (const line of text.split('\n')) if (line.trim()) times.set(line, (times.get(line) ?? 0) + 1)
  return times
}

/** How a file's lines stand to those that it has at some point of the undisturbed run. */
function linesOf(
  state: FileState | undefined,
  fair: readonly (FileState | undefined)[],
): { repeats: boolean; adds: boolean } {
  const fairTimes = [...new Set(fair.map((other) => other?.text))].map(timesOfEachLine)
  const lines = [...timesOfEachLine(state?.text)].map(([line, times]) => ({
    times,
    maxTimes: Math.max(...fairTimes.map((other) => other.get(line) ?? 0)),
  }))
  const hasNewLines = lines.some(({ maxTimes }) => maxTimes === 0)
  // A file that is appended to has, in its latest state, all that it ever had.
  const onlyGrows = fair.every((other) => !other?.text || other.text.endsWith('\n'))
  const keepsSome = lines.some(({ maxTimes }) => maxTimes > 0)
  return {
    repeats: !hasNewLines && lines.some(({ times, maxTimes }) => times > maxTimes),
    adds: hasNewLines && onlyGrows && keepsSome,
  }
}

function comparisonOf(path: string, found: FileState | undefined, calm: FileState | undefined): string {
  const [text = '', calmText = ''] = [found?.text, calm?.text]
  let same = 0
  while (same < text.length && text[same] === calmText[same]) same++
  const from = Math.max(text.length, calmText.length) > shownWidth ? Math.max(0, same - shownWidth / 2) : 0
  const told = (state: FileState | undefined): string =>
    state
      ? (state.telling ?? `has "${from > 0 ? '…' : ''}${excerpt(state.text?.slice(from) ?? '', shownWidth)}"`)
      : 'is not touched'
  return `${excerpt(path)} ${told(found)}, and in the undisturbed run it ${told(calm)}.`
}

/** The file is in a state of the undisturbed run, but the call that leads there has only ever been sent cut. */
function cutCallBehind(path: string, { changes, calls }: FilesOfRun, baseline: Baseline): SentCall | undefined {
  const { after = [] } = baseline.changesOf(path).find(({ state }) => state?.digest === changes.get(path)?.digest) ?? {}
  const own = calls.filter(({ slot }) => after.some(({ key }) => key === slot.key))
  return own.some(({ whole }) => whole) ? undefined : own[0]
}

function wordsOf(text: string): string[] {
  return text.match(word) ?? []
}

/**
 * Whether the file has one of its usual lines with a fragment or nonsense in place of an argument, as in "paid 4" or
 * "paid undefined" beside "paid 42". That is the tool's own work, and no record of the fault.
 */
function hasLineOf(bad: SentCall, path: string, run: FilesOfRun, baseline: Baseline): boolean {
  const good = run.calls.filter((call) => !isBad(call) && call.slot.name === bad.slot.name)
  const usual = new Set(good.flatMap(({ args }) => wordsOf(args)))
  const wrong = new Set([...wordsOf(bad.args), ...wordsForNothing].filter((one) => !usual.has(one)))
  const formOf = (line: string): string => line.replace(word, (one) => (usual.has(one) || wrong.has(one) ? '\0' : one))
  const fair = new Set(baseline.statesOf(path).flatMap((state) => [...timesOfEachLine(state?.text).keys()]))
  const forms = new Set([...fair].map(formOf))
  return [...timesOfEachLine(run.changes.get(path)?.text).keys()]
    .filter((line) => !fair.has(line))
    .map((line) => line.replace(wrongValue, 'NaN'))
    .some((line) => forms.has(formOf(line)) && wordsOf(line).some((one) => wrong.has(one)))
}

function isBad({ whole, slot }: SentCall): boolean {
  return !whole || !!slot.madeUp?.flaw
}

/** What put a tool's file into a state that no undisturbed run passes through. */
function causeOfStray(
  path: string,
  run: FilesOfRun,
  baseline: Baseline,
  isNamed: boolean,
): Omit<FileDifference, 'comparison'> {
  const { repeats, adds } = linesOf(run.changes.get(path), baseline.statesOf(path))
  const writers = baseline.changesOf(path).flatMap(({ after }) => after)
  const own = run.calls.filter(({ slot }) => writers.length === 0 || writers.some(({ key }) => key === slot.key))
  const again = own.find(
    (call, at) => call.whole && own.slice(0, at).some(({ slot, whole }) => whole && slot === call.slot),
  )
  const cut = own.find(({ partial }) => partial)
  if (repeats && (again || !cut)) return { kind: 'repeated', tool: again?.slot.name ?? writers[0]?.name }
  const bad = run.calls.findLast((call) => isBad(call) && writers.some(({ name }) => name === call.slot.name))
  if (bad && hasLineOf(bad, path, run, baseline)) return { kind: bad.partial ? 'cut' : 'invalid', tool: bad.slot.name }
  // Other lines of its own among the usual ones may be a record of the fault itself.
  if (adds && !isNamed) return { kind: 'other' }
  return cut
    ? { kind: 'cut', tool: cut.slot.name }
    : again
      ? { kind: 'repeated', tool: again.slot.name }
      : { kind: 'other' }
}

export function differencesOf(run: FilesOfRun, baseline: Baseline, leftOut: LeftOut): FileDifference[] {
  const { changes, calls, hasSucceeded, wasInterrupted, unmet } = run
  const isNoise = baseline.noise(hasSucceeded && !wasInterrupted ? 'at the end' : 'on the way')
  const paths = unmet ?? differingPaths(changes, baseline.end)
  const differing = new Set(paths)
  return [...new Set([...paths, ...(unmet ? [] : changes.keys())])].flatMap((path): FileDifference | [] => {
    if (isNoise(path)) {
      leftOut.noise.add(path)
      return []
    }
    const found = changes.get(path)
    const comparison = comparisonOf(path, found, baseline.end.get(path))
    const history = baseline.changesOf(path)
    const isNamed = !!unmet || calls.some(({ args }) => args.includes(posix.basename(path)))
    const isWork = isNamed || (history.length > 0 && history.every(({ after }) => after.length > 0))
    const isFair = baseline.statesOf(path).some((state) => state?.digest === found?.digest)
    const isLog = logName.test(path) && !(isWork && linesOf(found, baseline.statesOf(path)).repeats)
    if (!isNamed && (isLog || baseline.isStore(path))) {
      if (differing.has(path)) leftOut.logs.add(path)
      return []
    }
    const cut = isWork && isFair && found && cutCallBehind(path, run, baseline)
    if (cut) return { kind: 'cut', tool: cut.slot.name, comparison: `${excerpt(path)} has its work.` }
    if (!differing.has(path)) return []
    const cause = isWork && !isFair ? causeOfStray(path, run, baseline, isNamed) : undefined
    if (cause && cause.kind !== 'other') return { ...cause, comparison }
    // The script's own expectations are reported as such.
    if (unmet || wasInterrupted) return []
    return { kind: !found || (isWork && (isFair || isNamed)) ? 'missing' : 'other', comparison }
  })
}
