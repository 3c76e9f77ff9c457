import { isUtf8 } from 'node:buffer'
import { type Tool, tool } from '../../tool.ts'
import { changeGraceMs, isBinary, maxFileBytes, replaceFile, utf8Of, withFile } from './files.ts'
import { type Folder, PathProblem, pathInput } from './folder.ts'

/**
 * Each index at which `wanted` begins, overlaps included, in linear time (Knuth, Morris and Pratt). `indexOf` can
 * block the process for minutes on a file that repeats itself.
 */
function* occurrences(text: Buffer, wanted: Buffer): Generator<number, undefined> {
  /** For each prefix of `wanted`, the length of the longest shorter prefix that it ends with. */
  const borders = new Uint32Array(wanted.length)
  const extended = (matched: number, byte: number | undefined): number => {
    while (matched > 0 && wanted[matched] !== byte) matched = borders[matched - 1] as number
    return wanted[matched] === byte ? matched + 1 : 0
  }
  for (let at = 1; at < wanted.length; at++) borders[at] = extended(borders[at - 1] as number, wanted[at])
  for (let at = 0, matched = 0; at < text.length; at++) {
    matched = extended(matched, text[at])
    if (matched === wanted.length) yield at + 1 - matched
  }
}

// A file is edited as bytes. As a string, one with millions of short lines takes many times its size to rewrite.

const [cr, lf] = [0x0d, 0x0a]
/** Saying how `oldText` nearly matches takes strings, so it is done only up to this size. */
const maxHintBytes = 2 ** 20

function withLf(bytes: Buffer): Buffer {
  const kept = Buffer.alloc(bytes.length)
  let length = 0
  for (let at = 0; at < bytes.length; at++) {
    if (bytes[at] !== cr || bytes[at + 1] !== lf) kept[length++] = bytes[at] as number
  }
  return kept.subarray(0, length)
}

/** Where an index into `withLf(bytes)` falls in `bytes`. */
function indexIn(bytes: Buffer, lfIndex: number): number {
  let index = lfIndex
  for (let at = 0; at < index; at++) if (bytes[at] === cr && bytes[at + 1] === lf) index++
  return index
}

function lineAt(bytes: Buffer, index: number): number {
  let line = 1
  for (let at = 0; at < index; at++) if (bytes[at] === lf) line++
  return line
}

/** Long runs of combining marks go first, because `normalize` takes quadratic time over them. */
function loosely(bytes: Buffer): Buffer {
  const text = bytes.toString().replace(/[\p{M}\p{Grapheme_Extend}]{30}/gu, '')
  return Buffer.from(text.normalize('NFKC').replace(/\s+/g, ''))
}

function nearlyOccurs(text: Buffer, wanted: Buffer): boolean {
  if (Math.max(text.length, wanted.length) > maxHintBytes) return false
  const loose = loosely(wanted)
  return loose.length > 0 && !occurrences(loosely(text), loose).next().done
}

function onlyMatch(text: Buffer, wanted: Buffer): number {
  const [first, second] = occurrences(text, wanted)
  if (first === undefined) {
    const near = nearlyOccurs(text, wanted)
    const how = near ? 'is there only with other white space or in another Unicode form' : 'is not in it'
    throw new PathProblem(`was not changed: oldText ${how}. Read the file, and copy the text exactly.`)
  }
  if (second === undefined) return first
  const lines = `first at line ${lineAt(text, first)} and again at line ${lineAt(text, second)}`
  throw new PathProblem(`was not changed: oldText occurs more than once, ${lines}. Include more of the text around it.`)
}

/** Line endings do not count in the match. New lines end as the first line of the match does. */
function edited(bytes: Buffer, from: Buffer, to: Buffer): { bytes: Buffer; line: number } {
  const lfStart = onlyMatch(withLf(bytes), from)
  const [start, end] = [indexIn(bytes, lfStart), indexIn(bytes, lfStart + from.length)]
  const nextBreak = bytes.indexOf(lf, start)
  const isCrlf = bytes[(nextBreak < 0 ? bytes.lastIndexOf(lf) : nextBreak) - 1] === cr
  const inserted = isCrlf ? Buffer.from(to.toString().replaceAll('\n', '\r\n')) : to
  return { bytes: Buffer.concat([bytes.subarray(0, start), inserted, bytes.subarray(end)]), line: lineAt(bytes, start) }
}

/** With its byte-order mark, if it has one. */
function wholeText(folder: Folder, place: string): Promise<Buffer> {
  return withFile(folder, place, async ({ file, size }) => {
    if (size > maxFileBytes) throw new PathProblem(`is over ${maxFileBytes / 2 ** 20} MiB, which is too large to edit.`)
    const bytes = await file.readFile()
    if (isUtf8(bytes) && !isBinary(bytes)) return bytes
    throw new PathProblem('was not changed: it is not UTF-8 text, and an edit would damage it. Convert it first.')
  })
}

export function editTool(folder: Folder): Tool<{ path: string; oldText: string; newText: string }, unknown> {
  return tool({
    namespace: 'workspace',
    description: 'Replace one piece of a text file. The line endings of the file are kept.',
    input: {
      type: 'object',
      properties: {
        path: pathInput,
        oldText: { type: 'string', minLength: 1, description: 'The exact text. It must occur exactly once.' },
        newText: { type: 'string', description: 'What to put in its place.' },
      },
      required: ['path', 'oldText', 'newText'],
      additionalProperties: false,
    },
    alone: true,
    graceMs: changeGraceMs,
    execute: ({ path, oldText, newText }, { signal }) =>
      folder.change(path, async (place) => {
        const [from, to] = [withLf(utf8Of(oldText)), withLf(utf8Of(newText))]
        if (from.equals(to)) throw new PathProblem('was not changed: oldText and newText are the same.')
        const { bytes, line } = edited(await wholeText(folder, place), from, to)
        await replaceFile(place, bytes, signal)
        return `Edited ${folder.nameOf(place)} at line ${line}.`
      }),
  })
}
