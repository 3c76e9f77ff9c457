import { inspect } from 'node:util'
import * as v from 'valibot'
import { type Content, contentText, type Item, isReply } from '../model/items.ts'
import { masker } from '../secrets/masker.ts'
import { refuseLossy } from '../text/exact-json.ts'
import { withinBytes } from '../text/utf8.ts'
import { excerpt, messageOf } from '../text/words.ts'
import type { DraftOf, Message } from './core/facts.ts'

// What callers and tools hand over, checked and copied so that the journal holds plain JSON that nobody can change.

const media = { mediaType: v.optional(v.string()), data: v.optional(v.string()), url: v.optional(v.string()) }

const piece = v.pipe(
  v.variant('type', [
    v.strictObject({ type: v.literal('text'), text: v.string() }),
    v.strictObject({ type: v.literal('image'), ...media }),
    v.strictObject({ type: v.literal('file'), name: v.optional(v.string()), ...media }),
  ]),
  v.check((given) => given.type === 'text' || Boolean(given.data ?? given.url), 'Media needs base64 "data" or a "url"'),
)

const pieces = v.pipe(v.array(piece), v.nonEmpty())
const content = v.lazy((given) => (Array.isArray(given) ? pieces : v.string()))

const history = v.array(
  v.variant('type', [
    v.object({ type: v.literal('input'), role: v.picklist(['user', 'system']), content }),
    v.object({ type: v.picklist(['text', 'reasoning']), text: v.string() }),
    v.object({ type: v.literal('call'), id: v.string(), name: v.string(), args: v.string() }),
    v.object({ type: v.literal('result'), callId: v.string(), content }),
  ]),
)

/** A tool has already run, so what it returned is told as well as it can be. */
function spellNumbers(key: string, part: unknown): unknown {
  return typeof part === 'number' && !Number.isFinite(part) ? String(part) : refuseLossy(key, part)
}

export function frozenJson<Value>(value: Value, subject: string): Value {
  if (value === undefined) return value
  try {
    return JSON.parse(JSON.stringify(value, refuseLossy), (_, part) => Object.freeze(part))
  } catch (cause) {
    throw new TypeError(`${subject} cannot be stored, because it is not JSON: ${messageOf(cause)}`, { cause })
  }
}

function demand(schema: v.GenericSchema, given: unknown, subject: string): void {
  const [issue] = v.safeParse(schema, given, { abortEarly: true }).issues ?? []
  if (!issue) return
  const path = v.getDotPath(issue)
  throw new TypeError(`${subject} is not valid${path ? ` at ${path}` : ''}. ${excerpt(issue.message, 200)}.`)
}

export function checkedRunId(id: string): string {
  if (typeof id === 'string' && /^\P{Cc}{1,512}$/u.test(id) && id.isWellFormed()) return id
  throw new TypeError(`A run's id is 1 to 512 printable characters, not "${excerpt(String(id))}".`)
}

export function checkedInput(given: Message): Message {
  demand(content, given, 'The input, which is text or a list of content,')
  const says = (part: Content): boolean => part.type !== 'text' || /\S/.test(part.text)
  const kept = typeof given === 'string' ? given : frozenJson(given.filter(says), 'The input')
  if (typeof kept === 'string' ? !/\S/.test(kept) : kept.length === 0) {
    throw new TypeError('The input is empty, and providers refuse an empty message.')
  }
  return kept
}

export function checkedHistory(given: readonly Item[]): readonly Item[] {
  demand(history, given, 'The history')
  const open = new Set<string>()
  const refuse = (index: number, problem: string): never => {
    throw new TypeError(`The history is not one that a provider accepts: at item ${index}, ${problem}.`)
  }
  for (const [index, item] of [...given, undefined].entries()) {
    const before = given[index - 1]
    if (item?.type === 'result') {
      if (!open.delete(item.callId)) refuse(index, `the result for "${excerpt(item.callId)}" follows no open call`)
    } else if (open.size > 0 && !(item && isReply(item) && before && isReply(before))) {
      refuse(index, `call "${excerpt([...open].join(', '))}" still has no result`)
    }
    if (item?.type !== 'call') continue
    if (open.has(item.id)) refuse(index, `a second call has the id "${excerpt(item.id)}"`)
    open.add(item.id)
  }
  return frozenJson(given, 'The history')
}

/** A tool's return value as a message. Throws for one that JSON would lose. */
export function messageOfValue(value: unknown): Message {
  if (typeof value === 'string') return value
  if (value === undefined) return 'Done.'
  if (Array.isArray(value) && v.is(pieces, value)) return frozenJson(value, 'It')
  const json = JSON.stringify(value, spellNumbers)
  if (json === undefined) throw new TypeError(`A ${typeof value} has no JSON form`)
  return json
}

/**
 * What the user's code threw, for the model and the journal. Clients quote their keys and URLs in errors. They throw
 * plain objects too, and "[object Object]" tells the model nothing.
 */
export function complaintOf(thrown: unknown): string {
  const said = (thrown as { message?: unknown } | null | undefined)?.message ?? thrown
  try {
    return masker().text(typeof said === 'string' ? said : inspect(said))
  } catch (error) {
    return `The error is not shown, because it cannot be masked. ${messageOf(error)}`
  }
}

/** The budget is for text. Over it, the texts are joined and cut, and media stays whole after them. */
export function withinBudget(message: Message, maxBytes: number): Pick<DraftOf<'result'>, 'content' | 'cutFromBytes'> {
  const whole = contentText(message)
  const text = withinBytes(whole, maxBytes)
  if (text === whole) return { content: message }
  const cutFromBytes = Buffer.byteLength(whole)
  if (typeof message === 'string') return { content: text, cutFromBytes }
  return {
    content: frozenJson([{ type: 'text', text }, ...message.filter(({ type }) => type !== 'text')], 'It'),
    cutFromBytes,
  }
}
