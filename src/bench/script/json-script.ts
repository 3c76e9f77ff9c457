import { findNodeAtLocation, type Node, parseTree, printParseErrorCode, visit } from 'jsonc-parser'
import { hasMoreValuesThan } from '../../text/json-size.ts'
import { excerpt } from '../../text/words.ts'
import { ScriptError } from './errors.ts'
import { isSetting, lossInNumber } from './numbers.ts'
import type { Locator, ScriptPath } from './source.ts'

const maxDepth = 100
const maxValues = 1_000_000

function explain(code: ReturnType<typeof printParseErrorCode>, found: string): string {
  if (code === 'InvalidCommentToken' || found.startsWith('#')) return 'JSON has no comments. YAML has, in a .yaml file.'
  if (found.startsWith('```')) return 'this line is a Markdown fence. Remove it, and the one at the end.'
  if (/^[^\S\t\n\r ]/.test(found)) return 'this line has a no-break or wide space where a plain space belongs.'
  if (code === 'InvalidSymbol') {
    return `${excerpt(found)} is not JSON, which has text in double quotes, numbers, true, false and null. If this is YAML, name the file .yaml.`
  }
  const words = code.replace(/\B[A-Z]/g, ' $&').toLowerCase()
  const cure = /^[\]}]/.test(found) && code !== 'CommaExpected' ? ' JSON allows no comma after the last value.' : ''
  return `this is not valid JSON: ${words}, at ${found ? excerpt(found, 60) : 'the end of the file'}.${cure}`
}

/** Finds what `JSON.parse` would refuse without a line, or would lose in silence. */
function check(text: string, name: string, anySpelling: boolean): void {
  const refuse = (line: number, problem: string): never => {
    throw new ScriptError(`${name}:${line + 1}: ${problem}`)
  }
  const keysSoFar: Set<string>[] = []
  const open = (_offset: number, _length: number, line: number): void => {
    if (keysSoFar.push(new Set()) > maxDepth) refuse(line, `a script may nest ${maxDepth} levels deep.`)
  }
  const close = (): void => void keysSoFar.pop()
  visit(
    text,
    {
      onObjectBegin: open,
      onArrayBegin: open,
      onObjectEnd: close,
      onArrayEnd: close,
      onObjectProperty(key, _offset, _length, line) {
        const keys = keysSoFar.at(-1) as Set<string>
        const cure = 'For two parts of one kind, make the step a list.'
        if (keys.has(key)) refuse(line, `the key "${excerpt(key)}" is given twice. ${cure}`)
        keys.add(key)
      },
      onLiteralValue(value, offset, length, line, _column, path) {
        if (typeof value !== 'number') return
        const loss = lossInNumber(text.slice(offset, offset + length), value, anySpelling || isSetting(path()))
        if (loss) refuse(line, loss)
      },
      onError: (code, offset, length, line) =>
        refuse(line, explain(printParseErrorCode(code), text.slice(offset, offset + length))),
    },
    { disallowComments: true, allowEmptyContent: true },
  )
}

/** The start of the nearest value that the path leads to, or of its key. */
function offsetOf(root: Node | undefined, path: ScriptPath): number {
  const node = root && findNodeAtLocation(root, [...path])
  if (!node) return path.length > 0 ? offsetOf(root, path.slice(0, -1)) : 0
  return node.parent?.type === 'property' ? node.parent.offset : node.offset
}

/**
 * Reads strict JSON as plain data, with a way to find each value's line. `anySpelling` is for JSON that a program
 * made of its own values, in which `1.0` is only that program's way to print 1.
 */
export function readJson(text: string, name: string, anySpelling = false): { data: unknown; locate: Locator } {
  if (hasMoreValuesThan(maxValues, text)) {
    const cure = 'Use "repeat", split the script, or build it in a module.'
    throw new ScriptError(`${name}: a JSON script may have 1,000,000 values, nested ${maxDepth} levels deep. ${cure}`)
  }
  check(text, name, anySpelling)
  let root: Node | undefined
  const locate: Locator = (path) => {
    root ??= parseTree(text)
    return `${name}:${text.slice(0, offsetOf(root, path)).split(/\r\n?|\n/).length}`
  }
  return { data: text.trim() === '' ? undefined : JSON.parse(text), locate }
}
