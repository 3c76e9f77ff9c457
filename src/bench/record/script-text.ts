import { Document, isMap, visit, type YAMLSeq } from 'yaml'
import { isObject } from '../../model/fields.ts'
import { hasMoreValuesThan } from '../../text/json-size.ts'
import { printable, unicodeEscape } from '../../text/words.ts'
import type { Step } from '../script/format.ts'
import { maxScriptBytes } from '../script/load.ts'
import type { Recording } from './recording.ts'

/** Marks that an editor hides, changes or obeys, and that only double quotes can spell out. */
const unsafe = /[^\P{Cc}\n\t]|[\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]/gu
const style = { lineWidth: 0, blockQuote: 'literal', doubleQuotedAsJSON: true } as const
/** Laid out, a value takes about eight of the 1,000,000 YAML tokens that a script may have. */
const maxValuesLaidOut = 100_000

type Format = 'yaml' | 'json'

const commentOf = (lines: readonly string[]): string => lines.map((line) => ` ${printable(line)}`).join('\n')

function spelledOut(text: string): string {
  return text.replace(unsafe, unicodeEscape)
}

function documentOf({ script, places, notes }: Recording, source: string): Document {
  const document = new Document(script, { aliasDuplicateObjects: false })
  document.commentBefore = commentOf([source, ...notes])
  for (const { lane, step, notes: above } of places) {
    const steps = document.getIn(lane === undefined ? ['steps'] : ['lanes', lane, 'steps']) as YAMLSeq<YAMLSeq>
    if (above.length > 0) (steps.items[step - 1] as YAMLSeq).commentBefore = commentOf(above)
  }
  visit(document, {
    Pair(_, { key, value }) {
      if (String(key) === 'usage' && isMap(value) && value.has('outputTokens')) value.flow = true
    },
    Scalar(_, node) {
      // A block would lose or misplace the white space at the ends of such text.
      if (
        typeof node.value === 'string' &&
        (node.value.search(unsafe) >= 0 || /^\s|\n\s*\n$|[ \t]\n?$/.test(node.value))
      )
        node.type = 'QUOTE_DOUBLE'
    },
  })
  return document
}

/** A step as JSON, with its calls' arguments as text, which is one token however many values it spells. */
function denseStep(step: Step): string {
  const dense = (part: unknown): unknown =>
    isObject(part) && isObject(part.call) && isObject(part.call.args)
      ? { ...part, call: { ...part.call, args: JSON.stringify(part.call.args) } }
      : part
  return JSON.stringify(Array.isArray(step) ? step.map(dense) : dense(step))
}

/** JSON with one step a line. As YAML it keeps its comments. */
function denseText({ script, places, notes }: Recording, source: string, format: Format): string {
  const comment = (lines: readonly string[] = []): string =>
    format === 'yaml' ? lines.map((line) => `# ${printable(line)}\n`).join('') : ''
  const above = new Map(places.map((place) => [JSON.stringify([place.lane, place.step]), place.notes]))
  const withSteps = ({ steps, ...rest }: { steps: readonly Step[] }, lane?: string): string => {
    const lines = steps.map((step, index) => comment(above.get(JSON.stringify([lane, index + 1]))) + denseStep(step))
    return `${JSON.stringify({ ...rest, steps: [] }).slice(0, -2)}\n${lines.join(',\n')}\n]`
  }
  const { lanes = {}, ...main } = script
  const sides = Object.entries(lanes).map(([name, lane]) => `${JSON.stringify(name)}:${withSteps(lane, name)}}`)
  return `${comment([source, ...notes])}${withSteps(main)}${sides.length > 0 ? `,"lanes":{${sides.join()}}` : ''}}\n`
}

/**
 * `source` opens the comment at the top. JSON has no comments, so it loses the notes. A script that would be too large
 * to load, once laid out for reading, is written densely.
 */
export function scriptTextOf(recording: Recording, source: string, format: Format): string {
  if (!hasMoreValuesThan(maxValuesLaidOut, JSON.stringify(recording.script))) {
    const json = format === 'json' ? `${JSON.stringify(recording.script, undefined, 2)}\n` : undefined
    const text = spelledOut(json ?? documentOf(recording, source).toString(style))
    if (Buffer.byteLength(text) <= maxScriptBytes) return text
  }
  return spelledOut(denseText(recording, source, format))
}
