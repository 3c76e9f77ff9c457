import {
  type Document,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  parseDocument,
  type Scalar,
  visit,
  type YAMLError,
} from 'yaml'
import { excerpt, messageOf, printable } from '../../text/words.ts'
import { ScriptError } from './errors.ts'
import { isSetting, lossInNumber } from './numbers.ts'
import type { Locator, ScriptPath } from './source.ts'

const maxDepth = 100
/** In characters and values, once every alias is written out. */
const maxExpandedSize = 16 * 1024 * 1024
/** The parser needs about 400 bytes for each word, mark or space, and a whole text counts as one. */
const maxTokens = 1_000_000
const maxAliases = 10_000
const tooDeep = `a script may nest ${maxDepth} levels deep, and no alias may stand inside its own anchor.`

type Refuse = (offset: number, problem: string) => never

const quoteIt = 'If this is text, put it in quotes.'
const cures: Record<string, string> = {
  BLOCK_AS_IMPLICIT_KEY: 'Put text that contains ": " in quotes.',
  TAB_AS_INDENT: 'Indent with spaces.',
  TAG_RESOLVE_FAILED: quoteIt,
  BAD_SCALAR_START: quoteIt,
  MULTILINE_IMPLICIT_KEY: 'Is a "- ", or the ": " after a key, missing?',
  UNEXPECTED_TOKEN: `Check the indentation and the brackets. ${quoteIt}`,
}
const rewordings: Record<string, string> = {
  MULTIPLE_DOCS: 'a file holds one script, and "---" starts a second.',
  RESOURCE_EXHAUSTION: tooDeep,
}

/** What pasting leaves in a line, which the parser's own words do not name. */
const pastedMarks: [RegExp, string][] = [
  [/^\s*```/, 'this line is a Markdown fence. Remove it, and the one at the end.'],
  [/^\s*\/[/*]/, 'a comment starts with "#" in YAML, and JSON has none.'],
  [/(^ *|[:-])[\u00a0\u3000]/, 'this line has a no-break or wide space where a plain space belongs.'],
]

function explain(error: YAMLError, line: string): string {
  const named = pastedMarks.find(([mark]) => mark.test(line))?.[1] ?? rewordings[error.code]
  return named ?? `${excerpt(error.message, 200)}. ${cures[error.code] ?? ''}`.trim()
}

function holdsAKeyword(pair: unknown): boolean {
  return isPair(pair) && ['fail', 'cut', 'stop', 'repeat', 'follow'].includes(String(pair.key))
}

/** With no plain space after its colon, a part is one word of text, which the model would say. */
function isGluedPart({ type, value }: Scalar, ancestors: readonly unknown[]): boolean {
  const glued = /^(say|think|refuse|call|fail|cut|stop|gate|repeat|optional|usage|raw):/
  const isData = (holder: unknown): boolean =>
    isPair(holder) && ['args', 'say', 'think', 'refuse', 'events'].includes(String(holder.key))
  return type === 'PLAIN' && glued.test(String(value)) && isSeq(ancestors.at(-1)) && !ancestors.some(isData)
}

/** How a value differs from what its author most likely typed it for. */
function lossIn(
  { type, value, source: written = '', range }: Scalar,
  ancestors: readonly unknown[],
  source: string,
): string | undefined {
  const parent = ancestors.at(-1)
  if (typeof value === 'number') {
    const keys = ancestors.filter(isPair).map(({ key }) => String(key))
    // Stored recordings have it, where a raw event had a log probability of -0.0.
    const isRecordedZero = written === '-0' && keys.includes('events')
    return lossInNumber(written, value, isRecordedZero || isSetting(keys))
  }
  if (type !== 'PLAIN' || !range || typeof value === 'boolean' || holdsAKeyword(parent)) return undefined
  // "Issue #4" is text, and "Done. # the end" has a comment.
  const tail = source.slice(range[1], range[1] + 60).match(/^ ?#[^\s#].*/)?.[0]
  return tail && `"${excerpt(tail.trim())}" would be lost as a comment. Put the text in quotes, or a space after "#".`
}

/** Finds what the parser would lose in silence, or would find in quadratic time. */
function checkNodes(document: Document, source: string, refuse: Refuse): void {
  const anchors = new Set<string>()
  let aliases = 0
  visit(document, (_, node, ancestors) => {
    if (!isNode(node)) return
    const offset = node.range?.[0] ?? 0
    // A map takes two levels: itself and its pair.
    if (ancestors.length > 2 * maxDepth) refuse(offset, tooDeep)
    if (node.anchor) anchors.add(node.anchor)
    if (isScalar(node)) {
      const loss = lossIn(node, ancestors, source)
      if (loss) refuse(offset, loss)
      if (isGluedPart(node, ancestors)) {
        refuse(
          offset,
          `"${excerpt(String(node.value))}" needs a plain space after its colon, not a no-break or wide one. ${quoteIt}`,
        )
      }
    } else if (isMap(node)) {
      const keys = new Set<string>()
      for (const { key, value } of node.items) {
        if (!isScalar(key)) refuse(offset, `a key must be plain text. ${quoteIt}`)
        if (typeof key.value === 'symbol') continue
        const name = String(key.value)
        if (key.value === null || (typeof key.value === 'boolean' && name !== key.source)) {
          refuse(key.range?.[0] ?? offset, `the key "${key.source}" would not be sent as written. Put it in quotes.`)
        }
        if (value === null) {
          refuse(
            key.range?.[0] ?? offset,
            `"${excerpt(name)}" is a key with no value. Inside { }, put text with a comma in quotes.`,
          )
        }
        const cure = 'For two parts of one kind, make the step a list.'
        if (keys.has(name)) refuse(key.range?.[0] ?? offset, `the key "${excerpt(name)}" is given twice. ${cure}`)
        keys.add(name)
      }
    } else if (!isSeq(node)) {
      if (!anchors.has(node.source)) refuse(offset, `"*${excerpt(node.source)}" is an alias with no anchor. ${quoteIt}`)
      if (++aliases > maxAliases) refuse(offset, 'a script may have 10,000 aliases. Use "repeat" for many equal steps.')
    }
  })
}

/** Aliases share their values, so a small file can stand for a huge script or an endless one. */
function checkExpansion(script: unknown, complain: (path: ScriptPath, problem: string) => never): void {
  const path: (string | number)[] = []
  let size = 0
  const measure = (value: unknown): void => {
    size += typeof value === 'string' ? value.length + 1 : 1
    if (size > maxExpandedSize) complain(path, 'with its aliases written out, the script is over 16 MiB.')
    if (path.length > maxDepth) complain(path, tooDeep)
    if (typeof value !== 'object' || value === null) return
    for (const [key, inner] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      if (typeof key === 'string') size += key.length
      path.push(key)
      measure(inner)
      path.pop()
    }
  }
  measure(script)
}

/** Comes before parsing, which is what would exhaust the memory. */
export function checkTokens(source: string, name: string): void {
  let [tokens, depth, line] = [0, 0, 1]
  for (const token of new Lexer().lex(source)) {
    if (token === '[' || token === '{') depth++
    else if (token === ']' || token === '}') depth = Math.max(0, depth - 1)
    else if (token.includes('\n')) line += token.split('\n').length - 1
    if (depth > maxDepth) throw new ScriptError(`${name}:${line}: ${tooDeep}`)
    if (++tokens > maxTokens) {
      const cure = 'Use "repeat", split the script, or build it in a module.'
      throw new ScriptError(`${name}:${line}: a file may have 1,000,000 YAML tokens, about 30,000 steps. ${cure}`)
    }
  }
}

function offsetOf(document: Document, path: ScriptPath): number {
  let node: unknown = document.contents
  let offset = document.contents?.range?.[0] ?? 0
  for (const key of path) {
    const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && String(item.key.value) === key) : null
    node = isSeq(node) ? node.items[key as number] : pair?.value
    const marker = pair?.key ?? node
    if (isNode(marker)) offset = marker.range?.[0] ?? offset
  }
  return offset
}

/** Reads YAML as plain data, with a way to find each value's line. */
export function readYaml(text: string, name: string): { data: unknown; locate: Locator } {
  const lineCounter = new LineCounter()
  const options = { lineCounter, prettyErrors: false, merge: true, uniqueKeys: false, resolveKnownTags: false }
  // YAML counts a lone CR as a line break, and the parser does not.
  const source = text.replace(/\r\n?/g, '\n')
  checkTokens(source, name)
  // The parser makes an Error of every stray mark, and their stacks would cost more than all the rest.
  const { stackTraceLimit } = Error
  let document: Document
  try {
    Error.stackTraceLimit = 0
    document = parseDocument(source, options)
  } finally {
    Error.stackTraceLimit = stackTraceLimit
  }
  const lineAt = (offset: number): string => `${name}:${lineCounter.linePos(offset).line}`
  const refuse: Refuse = (offset, problem) => {
    throw new ScriptError(`${lineAt(offset)}: ${problem}`)
  }
  const error = document.errors[0] ?? document.warnings[0]
  if (error) {
    const [offset] = error.pos
    refuse(offset, explain(error, source.split('\n', lineCounter.linePos(offset).line).at(-1) ?? ''))
  }
  checkNodes(document, source, refuse)
  let data: unknown
  try {
    data = document.toJS({ maxAliasCount: maxAliases + 1 })
  } catch (cause) {
    // The parser's own guards: a ReferenceError for an alias bomb, a RangeError for a merge of itself.
    if (cause instanceof ReferenceError) refuse(0, 'its aliases would expand to more than 10,000 copies.')
    refuse(0, cause instanceof RangeError ? tooDeep : printable(messageOf(cause)))
  }
  checkExpansion(data, (path, problem) => refuse(offsetOf(document, path), problem))
  return { data, locate: (path) => lineAt(offsetOf(document, path)) }
}
