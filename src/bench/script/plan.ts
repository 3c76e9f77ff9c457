import { excerpt, messageOf } from '../../text/words.ts'
import { type CallPart, type Deltas, inOrder, type Part, type PartObject, shapesOfAnyReply } from './format.ts'
import { blocksOf, type CallBlock, type Ending, type Hold, isRewritable, type Plan, type TextBlock } from './reply.ts'

/** Reports a mistake in the step. It does not return. */
export type Complain = (problem: string) => never

type PartEntry = { [Key in keyof PartObject]-?: [Key, NonNullable<PartObject[Key]>] }[keyof PartObject]

const textTypes = { say: 'text', think: 'reasoning', refuse: 'refusal' } as const
const besideRaw = new Set(['raw', 'gate', 'cut', 'repeat', 'optional', 'pace', 'shape'])
const settings = new Set(['stop', 'usage', 'repeat', 'optional', 'pace', 'shape'])

/** A word at a time, as a model streams; long words and unspaced scripts go in runs of 16 characters. */
function split(text: Deltas): string[] {
  return typeof text === 'string' ? (text.match(/\s*\S{1,16}|\s+/gu) ?? []) : [...text]
}

/** JSON cut inside its last value, where a lenient parser reads a wrong value and no error: 100 becomes 10. */
export function cutInsideLastValue(json: string): string {
  const open = json.replace(/[}\]]+$/, '')
  if (open.endsWith('{') || open.endsWith('[')) return open
  const value = open.endsWith('"') ? open.slice(0, -1) : open
  return /[:"[,]$/.test(value.slice(0, -1)) ? value : [...value].slice(0, -1).join('')
}

/** JSON with a space after each colon and comma. It works on the text, because parsing would round a long number. */
export function spaced(json: string): string {
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|[:,](?!\s)/g, (found) => (found.length === 1 ? `${found} ` : found))
}

function callBlock(call: CallPart, isSpaced: boolean, complain: Complain): CallBlock {
  const { name, args = {}, id = '', namespace, partial = false } = call
  const block = { type: 'call', id, name, namespace, partial, closed: true } as const
  if (Array.isArray(args)) return { ...block, args: args.join(''), pieces: [...args] }
  let text: string
  try {
    text = typeof args === 'string' ? args : JSON.stringify(args)
  } catch (error) {
    complain(`the args of ${excerpt(name)} are not JSON: ${excerpt(messageOf(error), 200)}`)
  }
  if (partial && typeof args !== 'string') text = cutInsideLastValue(text)
  if (isSpaced && typeof args !== 'string') text = spaced(text)
  return { ...block, args: text, pieces: text.match(/[\s\S]{1,24}/gu) ?? [] }
}

export function entriesOf(parts: readonly Part[]): PartEntry[] {
  return parts.flatMap((part): PartEntry[] => {
    if (typeof part === 'string') return [['say', part]]
    return Object.entries(part).filter(([, value]) => value !== undefined) as PartEntry[]
  })
}

/** Neighbouring parts of one kind are one block, even with gates between them. */
function addText(body: Plan['body'], type: TextBlock['type'], pieces: string[]): void {
  const lastAt = body.findLastIndex((entry) => entry.type !== 'gate')
  const last = body[lastAt]
  if (last?.type !== type) {
    body.push({ type, text: pieces.join(''), pieces: [...pieces], closed: true })
    return
  }
  for (const piece of [...(body.splice(lastAt + 1) as Hold[]), ...pieces]) last.pieces.push(piece)
  last.text += pieces.join('')
}

function naturalStop(plan: Plan): Ending {
  const blocks = blocksOf(plan)
  if (blocks.some((block) => block.type === 'call' && block.partial)) return { type: 'stop', reason: 'length' }
  if (blocks.some((block) => block.type === 'refusal')) return { type: 'stop', reason: 'refusal' }
  return { type: 'stop', reason: blocks.some((block) => block.type === 'call') ? 'tool_calls' : 'end' }
}

function checkOrder(entries: readonly PartEntry[], complain: Complain): void {
  let ender: string | undefined
  let partial = false
  for (const [key, value] of entries) {
    if (settings.has(key)) continue
    if (ender) complain(`"${key}" comes after "${ender}", which ends the reply. Give it a step of its own.`)
    if (key === 'fail' || key === 'cut') ender = key
    else if (partial && key !== 'gate') complain(`"${key}" comes after a partial call, which must be the last content.`)
    if (key === 'call') partial = value.partial === true
  }
  const keys = entries.map(([key]) => key)
  const twice = [...settings].find((key) => keys.indexOf(key as PartEntry[0]) !== keys.lastIndexOf(key as PartEntry[0]))
  if (twice) complain(`"${twice}" is given twice.`)
  if (ender && keys.includes('stop')) complain(`"${ender}" ends the reply before its "stop". Keep one of the two.`)
  const clash = keys.includes('raw') && keys.find((key) => !besideRaw.has(key))
  if (clash) complain(`"raw" gives the whole stream, so the step cannot also have "${clash}".`)
}

export function planOf(parts: readonly Part[], complain: Complain): Plan {
  const entries = entriesOf(parts)
  checkOrder(entries, complain)
  const plan: Plan = { opening: [], body: [], ending: { type: 'stop', reason: 'end' } }
  const named = entries.flatMap(([key, value]) => (key === 'shape' ? value : []))
  if (named.length > 0) plan.shapes = inOrder(named)
  let ending: Ending | undefined
  for (const [key, value] of entries) {
    if (key === 'say' || key === 'think' || key === 'refuse') addText(plan.body, textTypes[key], split(value))
    else if (key === 'call') plan.body.push(callBlock(value, named.includes('spaced-arguments'), complain))
    else if (key === 'raw') plan.body.push({ type: 'raw', ...value })
    else if (key === 'gate') (plan.body.length ? plan.body : plan.opening).push({ type: 'gate', name: value })
    else if (key === 'usage') plan.usage = value
    else if (key === 'pace') plan.pace = value
    else if (key === 'stop') ending = { type: 'stop', reason: value }
    else if (key === 'cut') ending = { type: 'cut', how: value }
    else if (key === 'fail') ending = { type: 'fail', ...(typeof value === 'string' ? { kind: value } : value) }
  }
  plan.ending = ending ?? naturalStop(plan)
  const rewrite = plan.shapes?.find((shape) => !shapesOfAnyReply.includes(shape))
  if (rewrite && !isRewritable(plan)) {
    complain(`the shape "${rewrite}" needs a whole reply, with no gate inside it, no fault and no "raw".`)
  }
  const last = blocksOf(plan).at(-1)
  // A fault lands inside the last text or partial call, and after a whole call.
  if (last && plan.ending.type !== 'stop') last.closed = last.type === 'call' && !last.partial
  return plan
}
