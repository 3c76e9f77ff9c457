// What a finding carries of its run: the requests, the effects and the agent's own error, as plain JSON. Each text is
// masked before it is cut, and each list has a limit, so that a report of a long run stays small.

import { fileURLToPath } from 'node:url'
import { inspect, stripVTControlCharacters } from 'node:util'
import type { CapturedRequest } from '../../bench/script/request.ts'
import { shortPath } from '../../bench/script/source.ts'
import { type Item, itemText } from '../../model/items.ts'
import { masker } from '../../secrets/masker.ts'
import { withinBytes } from '../../text/utf8.ts'
import { excerpt, messageOf } from '../../text/words.ts'
import type { AgentError, Finding, ShownItem, ShownRequest } from '../report.ts'
import { effectsOf, type Ledger } from '../world/ledger.ts'
import { errorLine } from '../world/story.ts'

type Masker = ReturnType<typeof masker>

const max = {
  requests: 12,
  items: 40,
  effects: 100,
  textBytes: 1000,
  jsonBytes: 4000,
  frames: 5,
  libraryFrames: 2,
  lines: 8,
}
/** The items at the start of a history, which stay when its middle is left out. */
const openingItems = 4

/** The folder of our own code, built or not. Jest has no `import.meta`, so a stack tells it. */
const ourFolder = /(?:\(|at )(?:file:\/\/)?([^(\n]+[\\/](?:dist|src)[\\/])(?:chunks|explore)[\\/]/.exec(
  new Error().stack ?? '',
)?.[1]

/** Masks and cuts. A history repeats its texts in every request, so each is done once. */
export function textShower(maxBytes: number, mask: Masker = masker()): (text: string) => string {
  const done = new Map<string, string>()
  return (text) => {
    const shown = done.get(text) ?? withinBytes(mask.text(text), maxBytes)
    done.set(text, shown)
    return shown
  }
}

export function shownItem(item: Item, show: (text: string) => string): ShownItem {
  const text = show(itemText(item))
  if (item.type === 'input') return { type: 'input', role: item.role, text }
  if (item.type === 'call') return { type: 'call', id: show(item.id), name: show(item.name), text }
  if (item.type !== 'result') return { type: item.type, text }
  return { type: 'result', id: show(item.callId), text, ...(item.isError && { isError: true }) }
}

function shownRequest(request: CapturedRequest, show: (text: string) => string): ShownRequest {
  const { number, lane, instructions, tools, items, outcome, problem } = request
  const omitted = Math.max(0, items.length - max.items)
  return {
    number,
    ...(lane && { lane }),
    ...(instructions && { instructions: show(instructions) }),
    tools: tools.map(({ name }) => show(name)),
    items: items.toSpliced(openingItems, omitted).map((item) => shownItem(item, show)),
    ...(omitted > 0 && { omitted }),
    outcome,
    ...(problem && { problem: show(problem.message) }),
  }
}

/** A masked copy. What is too large, or is no JSON, becomes text. */
export function plainValue(value: unknown, mask: Masker): unknown {
  try {
    const copy = mask.data(JSON.parse(JSON.stringify(value) ?? 'null'))
    const text = typeof copy === 'string' ? copy : JSON.stringify(copy)
    return Buffer.byteLength(text) <= max.jsonBytes ? copy : withinBytes(text, max.jsonBytes)
  } catch {
    return withinBytes(mask.text(inspect(value, { depth: 3, maxStringLength: null })), max.jsonBytes)
  }
}

/** As many as are kept, and no later ones while that would leave out the breach. */
function around<Entry>(entries: [Entry, number][], breachAt: number, count: number): Entry[] {
  const end = Math.max(count, entries.findLastIndex(([, at]) => at <= breachAt) + 1)
  return entries.slice(end - count, end).map(([entry]) => entry)
}

function withShortPath(frame: string): string {
  return frame.replace(/(?<=\(|at (?:async )?)(?:file:\/\/)?\/.+?(?=:\d+:\d+\)?$)/, (file) =>
    shortPath(file.startsWith('file:') ? fileURLToPath(file) : file),
  )
}

/** `frames` begin where it was thrown. Those of libraries make way for the agent's own. */
function firstOf<Frame>(frames: readonly Frame[], isOwn: (frame: Frame) => boolean): Frame[] {
  return frames.filter((frame, at) => at < max.libraryFrames || isOwn(frame)).slice(0, max.frames)
}

function scriptFrames(stack: string): string[] {
  // What comes after the run's own frame is the test that began the search.
  const frames = stack
    .replace(/^\s+at (?:async )?playRun .*/ms, '')
    .split('\n')
    .filter((line) => /^\s+at .*:\d+:\d+\)?$/.test(line) && !/[( ]node:/.test(line))
    .filter((line) => !ourFolder || !line.includes(ourFolder))
  return firstOf([...new Set(frames)], (frame) => !frame.includes('node_modules')).map((frame) =>
    withShortPath(frame.trim()),
  )
}

/** Python prints the innermost frame last, and each with its line of code. */
function pythonFrames(traceback: string): string[] {
  const frames = [...traceback.matchAll(/^[ |]*File "(.+)", line (\d+)(.*)(?:\n[ |]{4,}(?!File ")(\S.*))?/gm)].filter(
    ([, file = '']) => !/[\\/]tableread[\\/]_|[\\/](?:asyncio|concurrent)[\\/]/.test(file),
  )
  return firstOf(frames.reverse(), ([, file = '']) => !/(?:site|dist)-packages/.test(file))
    .reverse()
    .flatMap(([, file = '', line, rest, code]) => [
      `File "${shortPath(file)}", line ${line}${rest}`,
      ...(code ? [`  ${code}`] : []),
    ])
}

const traceback = /^[ +]*(?:Exception Group )?Traceback \(most recent call last\)/m

/** The last stack that a program has printed, or else its last lines. Node follows a stack with the error's fields. */
function printedFrames(stderr: string): string[] {
  const stack =
    stderr
      .match(/(?:^ +at .*\n?)+/gm)
      ?.at(-1)
      ?.replace(/ \{$/m, '') ?? ''
  const frames = traceback.test(stderr) ? pythonFrames(stderr.split(traceback).at(-1) ?? '') : scriptFrames(stack)
  if (frames.length > 0) return frames
  return stderr
    .split('\n')
    .filter((line) => line.trim())
    .slice(-max.lines)
}

function agentError(thrown: unknown, mask: Masker): AgentError {
  const { name, message, stack, stderr, cause } = Object(thrown) as Record<string, unknown>
  const said = typeof message === 'string' ? message : messageOf(thrown)
  const isNamed = typeof name === 'string' && !['Error', 'Exception'].includes(name) && !said.startsWith(name)
  const text = mask.text(stripVTControlCharacters(String(stderr ?? stack ?? '')).replaceAll('\r\n', '\n'))
  const frames =
    stderr !== undefined ? printedFrames(text) : traceback.test(text) ? pythonFrames(text) : scriptFrames(text)
  const line = (words: string, width: number): string => errorLine(mask.text(words), width)
  const reason = cause instanceof Error && !said.includes(cause.message) && `caused by ${line(String(cause), 120)}`
  return {
    message: line(isNamed ? `${name}: ${said}` : said, 400),
    frames: [...frames.map((frame) => excerpt(frame.replaceAll('\t', '  '), 300)), ...(reason ? [reason] : [])],
  }
}

/** The last error before the breach, or else the first after it. To stop at a cancel is no error. */
export function errorIn(ledger: Ledger, breachAt: number): AgentError | undefined {
  const errors = ledger.flatMap((entry, at) => {
    const error = entry.type === 'stray' ? { thrown: entry.error } : entry.type === 'settled' ? entry.error : undefined
    const isStop = entry.type === 'settled' && (error?.thrown as Error | undefined)?.name === 'AbortError'
    return error && !isStop ? { ...error, at } : []
  })
  const found = errors.findLast(({ at }) => at <= breachAt) ?? errors[0]
  return found && agentError(found.thrown, masker())
}

export function exhibitsOf(ledger: Ledger, breachAt: number): Pick<Finding, 'requests' | 'effects' | 'error'> {
  const mask = masker()
  const show = textShower(max.textBytes, mask)
  const requests = ledger.flatMap((entry, at): [CapturedRequest, number][] =>
    entry.type === 'request' || entry.type === 'refused' ? [[entry.request, at]] : [],
  )
  const error = errorIn(ledger, breachAt)
  return {
    ...(error && { error }),
    requests: around(requests, breachAt, max.requests).map((request) => shownRequest(request, show)),
    effects: around(effectsOf(ledger), breachAt, max.effects).map(({ use, result }) => ({
      name: use.name,
      args: plainValue(use.params[0], mask),
      result: plainValue(result, mask),
    })),
  }
}
