// A history is faithful if each message, call and result is in it once, in order and unchanged, or a summary stands for
// it. The provider's rules catch a history that it cannot read. This catches one that it reads, and that is untrue.

import type { CallBlock } from '../../bench/script/reply.ts'
import type { CapturedRequest } from '../../bench/script/request.ts'
import { type CallItem, contentText, type Item, itemText } from '../../model/items.ts'
import { excerpt } from '../../text/words.ts'
import { textIn } from '../world/calibration.ts'
import type { Slot } from '../world/calls.ts'
import {
  between,
  entriesBefore,
  entriesOf,
  exchangeStart,
  has,
  isScripted,
  type Ledger,
  type LedgerEntry,
  type ReplyEntry,
  type RequestEntry,
} from '../world/ledger.ts'
import { callsIn } from '../world/responder.ts'
import { askedForSummary, mayHaveTrimmed, retriedAttempts } from './excuses.ts'
import { type CallKey, callKeys, holdsSummary, Messages, quotes, timesSaid } from './habits.ts'
import type { Breach, Evidence, LawDefinition } from './law.ts'
import { unpairedIn } from './pairing.ts'

type Placed = [RequestEntry, number]

/** One request, and all that came before it. */
interface Judged extends Evidence {
  entry: RequestEntry
  at: number
  replies: readonly ReplyEntry[]
  /** The calls in those replies. */
  sent: readonly CallBlock[]
  /** The calls in the request. */
  calls: readonly CallItem[]
  keyOf: CallKey
  messages: Messages
}

type Rule = (judged: Judged) => Generator<Omit<Breach, 'at'>>

function quoted(text: string): string {
  return `"${excerpt(text, 60)}"`
}

function callsOf({ items }: CapturedRequest): CallItem[] {
  return items.filter((item) => item.type === 'call')
}

function modelTexts({ items }: CapturedRequest): string[] {
  return items.filter((item) => item.type === 'text').map(({ text }) => text.trim())
}

function countsOf<Value>(values: readonly Value[], keyOf: (value: Value) => string): Map<string, number> {
  const counts = new Map<string, number>()
  for (const value of values) {
    const key = keyOf(value)
    counts.set(key, (counts.get(key) ?? 0) + 1)
  }
  return counts
}

const callsOnce: Rule = function* ({ sent, calls, keyOf }) {
  const sendings = countsOf(sent, keyOf)
  for (const [key, copies] of countsOf(calls, keyOf)) {
    const surplus = copies - (sendings.get(key) ?? Infinity)
    if (surplus <= 0) continue
    const tool = calls.find((call) => keyOf(call) === key)?.name as string
    // A call that was cut, or was no JSON, may be mended to the whole one.
    const broken = sent.filter(({ name, args, partial }) => name === tool && (partial || !args.startsWith('{')))
    if (surplus > broken.length)
      yield { tool, message: `The history has a call of ${excerpt(tool)} more often than the model made it.` }
  }
}

const resultsOnce: Rule = function* ({ entry: { request }, calls }) {
  const results = request.items.filter((item) => item.type === 'result')
  for (const [id, copies] of countsOf(results, ({ callId }) => callId)) {
    const own = copies > 1 ? calls.filter((call) => call.id === id) : []
    const tool = own[0]?.name
    if (tool && copies > own.length) yield { tool, message: `The history has a result of ${excerpt(tool)} twice.` }
  }
}

const callsUnchanged: Rule = function* ({ entry, sent, calls, keyOf, habits, ledger, at }) {
  const byId = Map.groupBy(calls, ({ id }) => id)
  for (const { slot, id, args, whole } of entry.shown.results.keys()) {
    const own = byId.get(id)?.find(({ name }) => name === slot.name)
    if (!own || !whole || keyOf(own) === keyOf({ name: slot.name, args })) continue
    // An id that the model has used twice does not tell its calls apart.
    if (!habits.keepsArguments.has(slot.key) || sent.filter((call) => call.id === id).length > 1) continue
    const message = `The history has ${slot.label} with ${excerpt(own.args)}, and the model sent ${excerpt(args)}.`
    yield { tool: slot.name, message, isAdvice: mayHaveTrimmed(ledger, at) }
  }
}

const callsInOrder: Rule = function* ({ entry, replies, habits }) {
  if (!habits.keepsOrder) return
  const order = [...entry.shown.calls.keys()].filter(({ position }) => position >= 0)
  const [firstSent, lastSent] = [new Map<Slot, number>(), new Map<Slot, number>()]
  for (const [index, { slots }] of replies.entries()) {
    for (const slot of slots) {
      if (!firstSent.has(slot)) firstSent.set(slot, index)
      lastSent.set(slot, index)
    }
  }
  const isLate = (slot: Slot, before: Slot | undefined): boolean =>
    before?.lane === slot.lane && (lastSent.get(slot) ?? -1) < (firstSent.get(before) ?? -1)
  const late = order.find((slot, index) => isLate(slot, order[index - 1]))
  if (late) yield { tool: late.name, message: `The history has ${late.label} after a call that the model made later.` }
}

/** Later messages are left to `remembers-results`. */
const resultsTrue: Rule = function* ({ entry, ledger, at, habits }) {
  if (!isScripted(entry.purpose)) return
  const lastUses = new Map<Slot | undefined, number>()
  for (let index = 0; index < at; index++) {
    const other = ledger[index] as LedgerEntry
    if ('use' in other) lastUses.set(other.use.call?.slot, index)
  }
  for (const [slot, shown] of entry.shown.calls) {
    const usedAt = lastUses.get(slot) ?? -1
    const last = ledger[usedAt]
    if (!shown || last?.type !== 'finished' || !last.use.wrapped || !last.delivered) continue
    if (!habits.passesOn.has(slot.key) || last.isLengthened) continue
    if (!shown.isError && quotes(entry, slot, last.result)) continue
    // What came after a cancel may be too late, and what a crash or a failed write overtook may never have been stored.
    if (between(ledger, exchangeStart(ledger, usedAt), at, 'cancel')) continue
    if (between(ledger, usedAt, at, 'crash', 'write_failed')) continue
    const wasTold = entriesOf(ledger, 'request').some(
      ([other, index]) => index > usedAt && index < at && quotes(other, slot, last.result),
    )
    const told = shown.isError
      ? 'tells the model that it failed'
      : `has ${quoted(contentText(shown.content))} in place of its result`
    yield {
      tool: slot.name,
      message: `${slot.label} had finished, but the history ${told}.`,
      isAdvice: wasTold && !shown.isError && mayHaveTrimmed(ledger, at),
    }
  }
}

/** A message counts only in the form in which it first went to the model. To restate the task is no second message. */
const messagesOnce: Rule = function* ({ entry: { request }, ledger, at, habits, messages }) {
  const all = entriesBefore(ledger, at, 'sent').map(([sent]) => sent)
  const own = all.filter(({ text, purpose }) => text && purpose !== 'resume')
  // A server's client has no way to resume, but to send its message again.
  const resent = countsOf(
    all.filter(({ isResent }) => isResent),
    ({ text }) => text,
  )
  const last = own.at(-1)
  const newest = (last && messages.placesOf(last.text, request).at(-1)) ?? Infinity
  for (const [text, sendings] of countsOf(own, ({ text }) => text)) {
    const places = messages.placesOf(text, request)
    if (places.length > habits.echoes * (sendings + (resent.get(text) ?? 0)))
      yield { message: `The history has the message ${quoted(text)} more often than the user sent it.` }
    else if (habits.keepsOrder && places.some((place) => place > newest))
      yield {
        message: `The history has the old message ${quoted(text)} after the new one, as if it were still to be answered.`,
      }
  }
}

/** Input from mid-run that the model has answered stays before all that came of it. */
const inputStaysAnswered: Rule = function* ({ entry: { request, shown }, ledger, at, replies, habits, messages }) {
  for (const [{ text }] of habits.keepsOrder ? entriesBefore(ledger, at, 'steer') : []) {
    const answeredAt = replies.findIndex(
      ({ to, whole }) => whole && to.purpose !== 'summary' && !to.isAside && timesSaid(to.request, text) > 0,
    )
    const place = messages.placesOf(text, request).at(-1)
    // An answer that a crash or a failed write overtook may never have been stored.
    if (answeredAt < 0 || place === undefined || has(ledger, 'crash', 'write_failed')) continue
    const earlier = new Set(replies.slice(0, answeredAt).flatMap(({ slots }) => slots))
    const later = [...shown.results]
      .filter(([{ slot }]) => !earlier.has(slot))
      .map(([, result]) => request.items.indexOf(result))
    if (later.some((other) => other < place))
      yield { message: `The history has the old input ${quoted(text)} after its answer, as if it were new.` }
  }
}

const messagesKept: Rule = function* ({ entry: { request, purpose, lane }, ledger, at, habits }) {
  if (purpose !== 'follow-up' || lane > 0 || habits.followUpTools !== request.tools.length) return
  if (request.items.some(holdsSummary) || has(ledger, 'compact') || askedForSummary(ledger)) return
  for (const [{ text }, sentAt] of entriesBefore(ledger, at, 'sent')) {
    if (!habits.keepsMessages.has(text) || timesSaid(request, text) > 0) continue
    const ending = ledger.slice(sentAt, at).find(({ type }) => type === 'settled' || type === 'cancel')
    // A message that failed or was cancelled may be taken back.
    if (ending && (ending.type !== 'settled' || ending.error)) continue
    yield {
      message: `The history lacks the message ${quoted(text)}, which the user sent.`,
      isAdvice: ending && mayHaveTrimmed(ledger, at),
    }
  }
}

const textUnchanged: Rule = function* ({ entry: { request, shown }, replies }) {
  const broken = request.items.find(
    (item) => (item.type === 'text' || item.type === 'call') && itemText(item).includes('\ufffd'),
  )
  if (broken && !replies.some(({ plan }) => JSON.stringify(plan.body).includes('\ufffd')))
    return yield {
      message: `The history has ${quoted(itemText(broken))}, in which a character of the model's is broken.`,
    }
  const texts = modelTexts(request)
  const said = replies.map((reply) => textIn(reply).trim())
  const [copies, sayings] = [countsOf(texts, String), countsOf(said, String)]
  const isAnswered = ({ id }: CallBlock): boolean => shown.results.keys().some((call) => call.id === id)
  for (const [index, { whole, plan }] of replies.entries()) {
    const text = said[index]
    if (!text) continue
    if ((copies.get(text) ?? 0) > (sayings.get(text) ?? 0))
      yield { message: `The history has the answer ${quoted(text)} more often than the model gave it.` }
    const isKept = copies.has(text) || texts.some((other) => other.includes(text))
    if (whole && !isKept && callsIn(plan).some(isAnswered))
      yield {
        message: `The history has the model's calls without ${quoted(text)}, which it said beside them.`,
        isAdvice: true,
      }
  }
}

/** To keep what came before a cancel or a limit is sound. To keep it beside the retry that replaced it is not. */
function* noFailedAttempt(ledger: Ledger, requests: readonly Placed[]): Generator<Breach> {
  // A call that has run belongs in the history, whatever became of its reply.
  const hasRun = (id: string): boolean => entriesOf(ledger, 'finished').some(([{ use }]) => use.call?.id === id)
  for (const { failed, retry, retriedAt } of retriedAttempts(ledger)) {
    const [fragment, text] = [textIn(failed).trim(), textIn(retry).trim()]
    const isKept = (shown: string): boolean =>
      shown.startsWith(fragment) &&
      (shown.slice(fragment.length).includes(text) || (shown === fragment && shown !== text))
    for (const [{ request }, at] of requests.filter(([, index]) => index > retriedAt)) {
      const own = callsOf(request)
      // An agent that makes its own ids may hit on the failed attempt's, but then it has one call and not two.
      const call = callsIn(failed.plan).find(
        ({ id, name }) =>
          own.some((item) => item.id === id && item.name === name) &&
          !hasRun(id) &&
          callsIn(retry.plan).some(
            (again) => again.name === name && own.some((item) => item.id === again.id && item.id !== id),
          ),
      )
      if (call)
        yield {
          at,
          tool: call.name,
          message: `The history has the call of ${excerpt(call.name)} from an attempt that failed.`,
        }
      else if (fragment && text && modelTexts(request).some(isKept))
        yield { at, message: `The history has ${quoted(fragment)} from an attempt that failed, beside its retry.` }
    }
  }
}

/** A call that failed, and never took effect, must not be shown to the model just as one that succeeded is. */
function* failuresTold({ ledger, habits }: Evidence): Generator<Breach> {
  const finished = entriesOf(ledger, 'finished')
  for (const [{ use }, threwAt] of entriesOf(ledger, 'threw')) {
    const { name: tool, label, readOnly } = use
    const slot = use.call?.slot
    const [entry, at = 0] = entriesOf(ledger, 'request').find(([{ shown }]) => slot && shown.calls.get(slot)) ?? []
    if (!entry || !slot || !use.wrapped || finished.some(([other]) => other.use.call?.slot === slot)) continue
    const looksDone = [...entry.shown.calls].filter(
      ([{ name, key }, told]) =>
        name === slot.name && told && !told.isError && contentText(told.content) === habits.usualResults.get(key),
    )
    const [, told] = looksDone.find(([other]) => other === slot) ?? []
    // Uses of one tool may have been credited to each other's calls.
    if (!told || looksDone.length <= finished.filter(([other]) => other.use.name === tool).length) continue
    // Another tool may have done the work.
    if (finished.some(([other, index]) => !other.use.call && index > threwAt && index < at)) continue
    // A read may fall back on a cache, and work may be meant to go on in the background.
    const isAdvice = readOnly || threwAt > at
    const usual = `its usual result, ${quoted(contentText(told.content))}`
    const message =
      threwAt > at
        ? `${label} failed after the model had been given ${usual}.`
        : `${label} failed, but the history has ${usual}. Tell the model of the error.`
    yield { at: Math.max(at, threwAt), tool, message, isAdvice }
  }
}

/** A fork of a conversation at rest, and that conversation itself, are each sent one more message. */
function* forkHasParent(ledger: Ledger, requests: readonly Placed[]): Generator<Breach> {
  const [[fork, forkedAt] = [], second] = entriesOf(ledger, 'fork')
  const since = ledger.slice(forkedAt)
  if (second || !fork?.isAtRest || has(since, 'compact', 'crash', 'duplicate') || has(ledger, 'write_failed')) return
  const [child, at = 0] = requests.find(([{ purpose }]) => purpose === 'fork') ?? []
  const [parent] = requests.find(([{ purpose }]) => purpose === 'follow-up') ?? []
  const hasMovedOn = has(since, 'steer') || entriesOf(since, 'sent').some(([{ purpose }]) => purpose === 'script')
  if (!child || !parent || hasMovedOn || askedForSummary(since)) return
  const texts = entriesBefore(ledger, forkedAt ?? 0, 'sent').flatMap(([{ text }]) => text || [])
  // Any other input is the agent's own, such as the time or the conversation's name.
  const isHistory = (item: Item): boolean =>
    item.type === 'input'
      ? holdsSummary(item) || texts.some((text) => itemText(item).includes(text))
      : item.type !== 'reasoning'
  const lineOf = (item: Item): string => `${item.type} ${item.type === 'call' ? item.name : ''}${itemText(item)}`
  const onlyIn = (one: RequestEntry, other: RequestEntry): Item[] => {
    // A message may have been joined to the next.
    const isIn = (item: Item): boolean =>
      other.request.items.some((twin) =>
        item.type === 'input' ? itemText(twin).includes(itemText(item)) : lineOf(twin) === lineOf(item),
      )
    return one.request.items.slice(0, -1).filter((item) => isHistory(item) && !isIn(item))
  }
  const [lost] = onlyIn(parent, child)
  const extraItem = onlyIn(child, parent).find(({ type }) => type !== 'input')
  // A message is looked for by its text, because it may have been joined to the summary that replaced it.
  const says = ({ request }: RequestEntry, text: string): boolean =>
    request.items.some((item) => itemText(item).includes(text))
  const summarised = parent.request.items.some(holdsSummary) ? texts.filter((text) => !says(parent, text)) : []
  const extra = extraItem ? itemText(extraItem) : summarised.find((text) => says(child, text))
  if (extra !== undefined)
    yield { at, message: `The fork's history has ${quoted(extra)}, which its parent no longer has.` }
  else if (lost) yield { at, message: `The fork's history lacks ${quoted(itemText(lost))}, which its parent has.` }
}

const rules = [
  callsOnce,
  resultsOnce,
  callsUnchanged,
  callsInOrder,
  resultsTrue,
  messagesOnce,
  inputStaysAnswered,
  messagesKept,
  textUnchanged,
]

/** Past this many requests, only the last two of each conversation are judged: a history keeps what is wrong with it. */
const requestsJudged = 24

function requestsToJudge(ledger: Ledger): Placed[] {
  const all = entriesOf(ledger, 'request').filter(([{ purpose, isAside }]) => purpose !== 'summary' && !isAside)
  if (all.length <= requestsJudged) return all
  const conversations = Map.groupBy(all, ([{ thread, purpose, exchange }]) => `${purpose} ${exchange} ${thread}`)
  return [...conversations.values()].flatMap((own) => own.slice(-2)).sort((a, b) => a[1] - b[1])
}

export const faithfulHistory: LawDefinition = {
  name: 'faithful-history',
  harm: 'lost',
  cure: 'Add each message, call and result to the history once and unchanged, and drop what a failed attempt left.',
  needs: [],
  applies: ({ ledger }) => ledger.some((entry) => entry.type === 'request' && entry.request.items.length > 1),
  *check(evidence) {
    const { ledger } = evidence
    const requests = requestsToJudge(ledger)
    const shared = { ...evidence, keyOf: callKeys(), messages: new Messages(ledger) }
    const replies: ReplyEntry[] = []
    const sent: CallBlock[] = []
    for (const [entry, at] of requests) {
      for (const [reply] of entriesBefore(ledger, at, 'reply').slice(replies.length)) {
        replies.push(reply)
        sent.push(...callsIn(reply.plan))
      }
      const judged = { ...shared, entry, at, replies, sent, calls: callsOf(entry.request) }
      for (const rule of rules) for (const breach of rule(judged)) yield { ...breach, at }
    }
    for (const [entry, at] of requests) yield* unpairedIn(evidence, entry, at)
    yield* noFailedAttempt(ledger, requests)
    yield* failuresTold(evidence)
    yield* forkHasParent(ledger, requests)
  },
}
