import { isTranscript } from '../../../bench/record/transcript.ts'
import { isObject } from '../../../model/fields.ts'
import { masker } from '../../../secrets/masker.ts'
import { excerpt, messageOf, plural } from '../../../text/words.ts'
import { TimelineError } from '../evidence.ts'
import type { Gap } from '../timeline.ts'
import { isOtlp } from './otlp-records.ts'
import { isReport } from './report.ts'

const expected =
  'Expected a transcript from "tableread run --transcript", OTLP JSON with traces or logs, or an explorer\'s report.'

const maxLinesListed = 1000

const isKnown = (document: unknown): boolean => isOtlp(document) || isTranscript(document) || isReport(document)
/** A collector's file holds all three signals. */
const isMetrics = (document: unknown): boolean => isObject(document) && 'resourceMetrics' in document

function kindOfJson(document: unknown): string {
  if (isMetrics(document)) return 'OTLP metrics, which hold no calls'
  if (!isObject(document)) return 'JSON of another kind'
  if ('steps' in document) return 'a script'
  if ('breakdown' in document) return 'what "tableread timeline --json" prints. Give the file that it was made from'
  if ('resource_spans' in document || 'resource_logs' in document)
    return 'OTLP with snake_case names, not lowerCamelCase'
  const keys = Object.keys(document).slice(0, 5)
  return keys.length > 0 ? `JSON of another kind (it has ${excerpt(keys.join(', '))})` : 'an empty JSON object'
}

function kindOfText(text: string, error: unknown): string {
  if (text.trim() === '') return 'empty'
  if (text.startsWith('SQLite format 3')) return 'a SQLite file. For a stored run, use --store PATH RUN'
  if (/[\0\ufffd]/.test(text.slice(0, 1000))) {
    return 'not UTF-8 text. It may be UTF-16, compressed, or OTLP in protobuf, which only "tableread run --otlp" reads'
  }
  if (/^\s*[[{]/.test(text)) return `JSON that is broken or cut short (${excerpt(messageOf(error))})`
  return `not JSON: it begins "${excerpt(masker().text(text.trimStart().slice(0, 1000)).slice(0, 40))}"`
}

function parsed(text: string): { value?: unknown; error?: unknown } {
  try {
    return { value: JSON.parse(text) }
  } catch (error) {
    return { error }
  }
}

/** A line that cannot be read is a gap. Undefined if no line can be. */
function readLines(name: string, text: string, take: (document: unknown) => void): Gap[] | undefined {
  const gaps: Gap[] = []
  let [number, taken, unread] = [0, 0, 0]
  for (const [piece] of text.trimEnd().matchAll(/[^\r\n]*(?:\r\n?|\n|$)/g)) {
    number++
    const line = piece.trim()
    if (line === '') continue
    // Only an object can be a document, and a parse that throws is slow.
    const value = line.startsWith('{') && line.endsWith('}') ? parsed(line).value : undefined
    if (isKnown(value)) {
      taken++
      take(value)
    } else if (!isMetrics(value) && ++unread <= maxLinesListed) {
      const isLast = !/[\r\n]/.test(piece.slice(-1))
      gaps.push({ message: `${name}:${number} ${isLast ? 'is cut short or' : 'is'} not OTLP JSON, and is left out.` })
    }
  }
  if (unread > gaps.length) gaps.push({ message: `Left out ${plural(unread - gaps.length, 'more line')} of ${name}.` })
  return taken > 0 ? gaps : undefined
}

/** Hands each document of JSON or JSON Lines to `take` as soon as it is parsed, and says what was left out. */
export function readDocuments(name: string, text: string, take: (document: unknown) => void): Gap[] {
  const refuse = (kind: string): TimelineError => new TimelineError(`${name} is ${kind}.\n${expected}`)
  const whole = parsed(text)
  if (whole.error) {
    const gaps = readLines(name, text, take)
    if (gaps) return gaps
    const first = parsed(/^[^\r\n]*/.exec(text)?.[0] ?? '')
    throw refuse(isObject(first.value) ? kindOfJson(first.value) : kindOfText(text, whole.error))
  }
  const values: unknown[] = Array.isArray(whole.value) ? whole.value : [whole.value]
  if (!values.some(isKnown)) throw refuse(kindOfJson(values[0]))
  let left = 0
  for (const value of values) {
    if (isKnown(value)) take(value)
    else if (!isMetrics(value)) left++
  }
  return left > 0 ? [{ message: `Left out ${left} of the entries in ${name}: they are of another kind.` }] : []
}
