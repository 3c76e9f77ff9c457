/**
 * Judges a script's `expect.results` and `expect.files`, for every way of playing it. Files come through a `Files`
 * function, because whoever judges may not be the one who can read them: under pytest, the test sends them.
 */
import { lstatSync, readFileSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { masker } from '../../secrets/masker.ts'
import { excerpt, messageOf, plural, printable } from '../../text/words.ts'
import { VerifyError } from './errors.ts'
import type { Expectations, TextExpectation } from './format.ts'
import type { PlaybackView } from './playback-view.ts'
import { resultOf } from './results.ts'

export interface Check {
  passed: boolean
  /** What held, or what went wrong. It may have several lines. */
  text: string
}

/** What is at a path: a file's text, `false` for nothing, or why it has no text, as in "is a folder". */
export type Found = string | false | { unreadable: string }

/** With `wantsText` off, it matters only whether something is there. */
export type Files = (path: string, wantsText: boolean) => Found

const shownWidth = 300
/** How much is shown of the text before a difference, when the line is long. */
const leadIn = 40

function quoted(text: string): string {
  return `"${excerpt(text, shownWidth).replaceAll('\ufeff', '\\ufeff')}"`
}

function difference(realExpected: string, realActual: string): string {
  const [expected, actual] = [masker().text(realExpected), masker().text(realActual)]
  if (expected === actual) return 'differs in a secret, which is not shown.'
  let at = 0
  while (expected[at] === actual[at]) at++
  const lines = expected.slice(0, at).split('\n')
  const from = at - Math.min((lines.at(-1) as string).length, leadIn)
  return [
    `differs at line ${lines.length}.`,
    `  expected  ${quoted(expected.slice(from))}`,
    `  found     ${quoted(actual.slice(from))}`,
  ].join('\n')
}

function checkText(subject: string, actual: string, expected: TextExpectation): Check {
  if (typeof expected === 'string') {
    const passed = actual === expected
    return { passed, text: `${subject} ${passed ? 'has the expected text' : difference(expected, actual)}` }
  }
  const passed = actual.includes(expected.contains)
  const wanted = quoted(masker().text(expected.contains))
  const verdict = passed
    ? `contains ${wanted}`
    : `does not contain ${wanted}.\n  found  ${quoted(masker().text(actual))}`
  return { passed, text: `${subject} ${verdict}` }
}

function filesIn(folder: string): Files {
  return (path, wantsText) => {
    const file = resolve(folder, path)
    try {
      const stats = (wantsText ? statSync : lstatSync)(file)
      if (!wantsText) return ''
      // Reading a named pipe would wait forever.
      return stats.isFile() ? readFileSync(file, 'utf8') : { unreadable: 'is not a regular file' }
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException
      return code === 'ENOENT' || code === 'ENOTDIR' ? false : { unreadable: `cannot be read: ${messageOf(error)}` }
    }
  }
}

function checkFile(path: string, found: Found, expected: TextExpectation | false): Check {
  const subject = `File ${printable(path)}`
  const failed = (what: string): Check => ({ passed: false, text: `${subject} ${what}.` })
  if (found === false)
    return expected === false ? { passed: true, text: `${subject} is absent` } : failed('does not exist')
  if (typeof found === 'object') return failed(excerpt(found.unreadable, 220))
  return expected === false
    ? failed('exists, and the script expects it to be absent')
    : checkText(subject, found, expected)
}

/** One check for each of `expect.files`, in its order. `from` is the folder that the paths start at, or the files. */
export function checkFiles({ files = {} }: Expectations, from: string | Files): Check[] {
  const find = typeof from === 'string' ? filesIn(from) : from
  return Object.entries(files).map(([path, expected]) => checkFile(path, find(path, expected !== false), expected))
}

function checkToolCalls({ script, toolCalls }: PlaybackView): Check[] {
  return Object.entries(script.expect.toolCalls ?? {}).map(([name, expected]) => {
    const own = toolCalls.filter((call) => call.name === name)
    const rejected = own.filter(({ outcome }) => outcome === 'rejected')
    const count = own.length - rejected.length
    const ran = `Tool ${name} ran ${plural(count, 'time')}`
    if (count === expected) return { passed: true, text: ran }
    const unreached = toolCalls.length === 0 ? ' No call came over MCP. Is the agent pointed at TABLEREAD_MCP_URL?' : ''
    const why = rejected[0]?.result ? ` A call was rejected: ${quoted(masker().text(rejected[0].result))}` : unreached
    return { passed: false, text: `${ran}, and the script expects ${expected}.${why}` }
  })
}

/** One check for each of `expect.results`, in its order, and then for each of `expect.toolCalls`. */
export function checkResults(playback: PlaybackView): Check[] {
  const results = Object.entries(playback.script.expect.results ?? {}).map(([callId, expected]) => {
    try {
      return checkText(`Result [${excerpt(callId)}]`, resultOf(playback, callId).text, expected)
    } catch (error) {
      if (!(error instanceof VerifyError)) throw error
      return { passed: false, text: error.message }
    }
  })
  return [...results, ...checkToolCalls(playback)]
}
