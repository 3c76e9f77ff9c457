import { type JSONPath, type JSONVisitor, visit } from 'jsonc-parser'
import { excerpt } from './words.ts'

// JSON.parse and JSON.stringify both change some values and say nothing. These find out when they would.

/** A number's significant digits and its power of ten, which are the same however it is spelt. */
function decimalOf(literal: string): { digits: string; exponent: number } {
  const [mantissa = '', power = '0'] = literal.replace('-', '').split(/e/i)
  const [whole = '', fraction = ''] = mantissa.split('.')
  const padded = (whole + fraction).replace(/^0+/, '')
  const digits = padded.replace(/(?<!0)0+$/, '')
  return { digits, exponent: digits ? Number(power) - fraction.length + padded.length : 0 }
}

/**
 * Whether a JSON number is still the same once it is parsed. Beyond 2^53 only a short one with an exponent counts,
 * because a long one may have been rounded before it got here, as by Gemini's client.
 */
export function isExactNumber(literal: string): boolean {
  const value = Number(literal)
  if (!Number.isFinite(value)) return false
  const [written, read] = [decimalOf(literal), decimalOf(String(value))]
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER && (written.digits.length > 15 || !/e/i.test(literal))) return false
  return written.digits === read.digits && written.exponent === read.exponent
}

// It quotes no number, since one that was rounded on its way would be copied.
const inexact =
  'This number has too many digits to be passed on exactly. Write an id as a string, with every digit as it is in ' +
  'its source, and never round it. Write a quantity with at most 15 significant digits, as in 1.5e20.'

/** What `JSON.parse` would lose of valid JSON, in words for the model that wrote it. Each begins with its path. */
export function lossesIn(json: string, maxLosses = 10): string[] {
  const losses: string[] = []
  const keys: Set<string>[] = []
  const note = (path: () => JSONPath, problem: string): void => {
    if (losses.length < maxLosses) losses.push(`${excerpt(path().join('.'), 60) || 'The value'}: ${problem}`)
  }
  const visitor: JSONVisitor = {
    onObjectBegin: () => void keys.push(new Set()),
    onObjectEnd: () => void keys.pop(),
    onObjectProperty(key, _offset, _length, _line, _column, path) {
      if (keys.at(-1)?.has(key)) note(() => [...path(), key], 'This key is given twice. Give it once.')
      keys.at(-1)?.add(key)
    },
    onLiteralValue(value, offset, length, _line, _column, path) {
      if (typeof value === 'number' && !isExactNumber(json.slice(offset, offset + length))) note(path, inexact)
    },
  }
  try {
    visit(json, visitor)
  } catch (error) {
    if (!(error instanceof RangeError)) throw error
    return ['It is nested thousands of levels deep.']
  }
  return losses
}

/** Parses JSON, and gives each number that would change to `keep`, as it is written. `revive` gets all other values. */
export function parseKeeping(
  json: string,
  keep: (literal: string) => unknown,
  revive: (value: unknown) => unknown = (value) => value,
): unknown {
  return JSON.parse(json, (_, value, { source = '' }: { source?: string } = {}) =>
    typeof value === 'number' && !isExactNumber(source) ? keep(source) : revive(value),
  )
}

/** A replacer for `JSON.stringify`, which would write these as `{}` or `null`. */
export function refuseLossy(_: string, part: unknown): unknown {
  if (part instanceof Map || part instanceof Set || part instanceof Promise) {
    throw new TypeError(`A ${part.constructor.name} has no JSON form`)
  }
  if (typeof part === 'number' && !Number.isFinite(part)) throw new TypeError(`${part} has no JSON form`)
  return part
}
