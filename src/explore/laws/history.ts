// A history is faithful if each message, call and result is in it once, in order and unchanged, or a summary stands for
// it. The provider's rules catch a history that it cannot read. This catches one that it reads, and that is untrue.

import type { CapturedRequest } from '../../bench/script/request.ts'
import { contentText, type Item, itemText } from '../../model/items.ts'
import { excerpt } from '../../text/words.ts'
import { textIn } from '../world/calibration.ts'
import { between, entriesOf, exchangeStart, has, isScripted, type Ledger, type RequestEntry } from '../world/ledger.ts'
import { isSameRequest } from '../world/prompts.ts'
import { canonical, holdsSummary, quotes, timesSaid } from './habits.ts'
import type { Breach, Evidence, LawDefinition } from './law.ts'

type Placed = [RequestEntry, number]

function quoted(text: string): string {
  return `"${excerpt(text, 60)}"`
}

function* callsOnce(ledger: Ledger, [{ request, shown }, at]: Placed, { habits }: Evidence): Generator<Breach> {
  const sent = entriesOf(ledger.slice(0, at), 'reply').flatMap(([{ plan }]) =>
    plan.body.filter((block) => block.type === 'call'),
  )
  const inHistory = request.items.filter((item) => item.type === 'call')
  const keyOf = ({ name, args }: { name: string; args: string }): string => `${name} ${canonical(args)}`
  const sendings = Map.groupBy(sent, keyOf)
  for (const [key, [first, ...others]] of Map.groupBy(inHistory, keyOf)) {
    // A cut call may be mended to the whole one.
    const cut = sent.filter(({ name, partial }) => partial && name === first?.name).length
    if (first && sendings.has(key) && others.length >= (sendings.get(key)?.length ?? 0) + cut)
      yield {
        at,
        tool: first.name,
        message: `The history has a call of ${excerpt(first.name)} more often than the model made it.`,
      }
  }
  for (const { slot, id, args, whole } of shown.results.keys()) {
    const own = inHistory.filter((item) => item.id === id && item.name === slot.name)
    if (
      whole &&
      habits.keepsArguments.has(slot.key) &&
      own.length > 0 &&
      !own.some((item) => canonical(item.args) === canonical(args))
    )
      yield {
        at,
        tool: slot.name,
        message: `The history has ${slot.label} with ${excerpt(own[0]?.args ?? '')}, and the model sent ${excerpt(args)}.`,
      }
  }
  const order = [...shown.calls.keys()].filter(({ position }) => position >= 0)
  const sentAt = (slot: (typeof order)[number]): number[] =>
    entriesOf(ledger.slice(0, at), 'reply').flatMap(([{ slots }, index]) => (slots.includes(slot) ? index : []))
  const late =
    habits.keepsOrder &&
    order.find(
      (slot, index) => index > 0 && Math.max(...sentAt(slot)) < Math.min(...sentAt(order[index - 1] as typeof slot)),
    )
  if (late)
    yield { at, tool: late.name, message: `The history has ${late.label} after a call that the model made later.` }
}

/** Later messages are left to `remembers-results`. */
function* resultsTrue(ledger: Ledger, [entry, at]: Placed, { habits }: Evidence): Generator<Breach> {
  if (!isScripted(entry.purpose)) return
  const uses = ledger
    .slice(0, at)
    .flatMap((other, index) => ('use' in other && other.use.wrapped ? { other, index } : []))
  for (const [slot, shown] of entry.shown.calls) {
    const { other, index = 0 } = uses.findLast((each) => each.other.use.call?.slot === slot) ?? {}
    if (!shown || other?.type !== 'finished' || !other.delivered || !habits.passesOn.has(slot.key)) continue
    // What came after a cancel may be too late, and what a crash or a failed write overtook may never have been stored.
    if (
      between(ledger, exchangeStart(ledger, index), at, 'cancel') ||
      between(ledger, index, at, 'crash', 'write_failed')
    )
      continue
    if (quotes(entry, slot, other.result) && !shown.isError) continue
    const told = shown.isError
      ? 'tells the model that it failed'
      : `has ${quoted(contentText(shown.content))} in place of its result`
    yield { at, tool: slot.name, message: `${slot.label} had finished, but the history ${told}.` }
  }
}

function* messagesOnce(
  ledger: Ledger,
  [{ request, purpose, lane }, at]: Placed,
  { habits }: Evidence,
): Generator<Breach> {
  const said = entriesOf(ledger.slice(0, at), 'sent').filter(([entry]) => entry.text && entry.purpose !== 'resume')
  const texts = said.map(([{ text }]) => text)
  for (const text of new Set(texts)) {
    if (timesSaid(request, text) > habits.echoes * texts.filter((other) => other === text).length)
      yield { at, message: `The history has the message ${quoted(text)} more often than the user sent it.` }
  }
  const current = texts.at(-1)
  const placeOf = (text: string): number =>
    request.items.findLastIndex((item) => item.type === 'input' && itemText(item).includes(text))
  const old =
    current &&
    habits.keepsOrder &&
    placeOf(current) >= 0 &&
    texts.find((text) => placeOf(text) > placeOf(current) && !holdsSummary(request.items[placeOf(text)] as Item))
  if (old)
    yield {
      at,
      message: `The history has the old message ${quoted(old)} after the new one, as if it were still to be answered.`,
    }
  if (purpose !== 'follow-up' || lane > 0 || request.items.some(holdsSummary) || has(ledger, 'compact')) return
  for (const [{ text }, sentAt] of said.filter(([entry]) => habits.keepsMessages.has(entry.text))) {
    const ending = ledger.slice(sentAt).find((entry) => entry.type === 'settled' || entry.type === 'cancel')
    const wasAnswered = ending?.type === 'settled' && !ending.error
    const wasShortened = ledger.some((entry) => entry.type === 'request' && entry.purpose === 'summary')
    if (
      (wasAnswered || text === current) &&
      !wasShortened &&
      placeOf(text) < 0 &&
      habits.followUpTools === request.tools.length
    )
      yield { at, message: `The history lacks the message ${quoted(text)}.` }
  }
}

function modelTexts({ items }: CapturedRequest): string[] {
  return items.flatMap((item) => (item.type === 'text' ? item.text.trim() : []))
}

/** To keep what came before a cancel or a limit is sound. To keep it beside the retry that replaced it is not. */
function* noFailedAttempt(ledger: Ledger, requests: readonly Placed[]): Generator<Breach> {
  const replies = entriesOf(ledger, 'reply')
  for (const [index, [failed]] of replies.entries()) {
    if (failed.whole || failed.plan.ending.type === 'stop') continue
    const [retry, retriedAt = 0] = replies.slice(index + 1).find(([{ to }]) => to.thread === failed.to.thread) ?? []
    if (!retry?.whole || retry.to.purpose !== failed.to.purpose || !isSameRequest(retry.to.request, failed.to.request))
      continue
    const [fragment, text] = [textIn(failed).trim(), textIn(retry).trim()]
    const isDoubled = (shown: string): boolean =>
      fragment !== '' && shown.startsWith(fragment) && shown.slice(fragment.length).includes(text)
    const ids = new Set(failed.plan.body.flatMap((block) => (block.type === 'call' ? block.id : [])))
    for (const [{ request }, at] of requests.filter(([, index]) => index > retriedAt)) {
      const texts = modelTexts(request)
      const call = request.items.find((item) => item.type === 'call' && ids.has(item.id))
      const isKept = texts.some(isDoubled) || (fragment !== text && fragment !== '' && texts.includes(fragment))
      if (call?.type === 'call')
        yield {
          at,
          tool: call.name,
          message: `The history has the call of ${excerpt(call.name)} from an attempt that failed.`,
        }
      else if (isKept)
        yield { at, message: `The history has ${quoted(fragment)} from an attempt that failed, beside its retry.` }
    }
  }
}

function* textUnchanged(ledger: Ledger, [{ request, shown }, at]: Placed): Generator<Breach> {
  const texts = modelTexts(request)
  const broken = request.items.find(
    (item) => (item.type === 'text' || item.type === 'call') && itemText(item).includes('\ufffd'),
  )
  const said = entriesOf(ledger.slice(0, at), 'reply').map(([reply]) => textIn(reply).trim())
  if (broken && !ledger.some((entry) => entry.type === 'reply' && JSON.stringify(entry.plan.body).includes('\ufffd')))
    yield { at, message: `The history has ${quoted(itemText(broken))}, in which a character of the model's is broken.` }
  for (const [reply] of entriesOf(ledger.slice(0, at), 'reply')) {
    const isShown =
      reply.whole &&
      textIn(reply) !== '' &&
      reply.plan.body.some(
        (block) => block.type === 'call' && [...shown.results.keys()].some(({ id }) => id === block.id),
      )
    const text = isShown && textIn(reply).trim()
    if (text && !broken && !texts.some((other) => other.includes(text)))
      yield {
        at,
        isAdvice: true,
        message: `The history has the model's calls without ${quoted(text)}, which it said beside them.`,
      }
  }
  for (const text of new Set(said.filter(Boolean))) {
    if (texts.filter((shown) => shown === text).length > said.filter((other) => other === text).length)
      yield { at, message: `The history has the answer ${quoted(text)} more often than the model gave it.` }
  }
}

/** A fork of a conversation at rest, and that conversation itself, are each sent one more message. */
function* forkHasParent(ledger: Ledger, requests: readonly Placed[]): Generator<Breach> {
  const forks = entriesOf(ledger, 'fork')
  const [[fork, forkedAt] = []] = forks
  if (
    forks.length !== 1 ||
    !fork?.isAtRest ||
    has(ledger.slice(forkedAt), 'compact', 'crash', 'duplicate', 'write_failed')
  )
    return
  const [[child, at] = [], [parent] = []] = (['fork', 'follow-up'] as const).map((purpose) =>
    requests.find(([entry]) => entry.purpose === purpose),
  )
  if (
    !child ||
    !parent ||
    at === undefined ||
    ledger.slice(forkedAt).some((entry) => entry.type === 'request' && entry.purpose === 'summary')
  )
    return
  const lineOf = (item: Item): string => `${item.type} ${item.type === 'call' ? item.name : ''}${itemText(item)}`
  const [own = [], parents = []] = [child, parent].map(({ request }) =>
    request.items
      .slice(0, -1)
      .filter((item) => item.type !== 'reasoning' && !(item.type === 'input' && item.role === 'system')),
  )
  const lost = parents.find((item) => !own.some((other) => lineOf(other) === lineOf(item)))
  const extra = own.find((item) => item.type !== 'input' && !parents.some((other) => lineOf(other) === lineOf(item)))
  if (lost) yield { at, message: `The fork's history lacks ${quoted(itemText(lost))}, which its parent has.` }
  else if (extra)
    yield { at, message: `The fork's history has ${quoted(itemText(extra))}, which its parent no longer has.` }
}

/** Past this many requests, only the last two of each conversation are judged: a history keeps what is wrong with it. */
const requestsJudged = 24

export const faithfulHistory: LawDefinition = {
  name: 'faithful-history',
  harm: 'lost',
  needs: [],
  applies: ({ ledger }) => ledger.some((entry) => entry.type === 'request' && entry.request.items.length > 1),
  *check(evidence) {
    const { ledger } = evidence
    const all = entriesOf(ledger, 'request').filter(([{ purpose, isAside }]) => purpose !== 'summary' && !isAside)
    const lasts = [
      ...Map.groupBy(all, ([{ thread, purpose, exchange }]) => `${purpose} ${exchange} ${thread}`).values(),
    ]
    const requests =
      all.length <= requestsJudged ? all : lasts.flatMap((own) => own.slice(-2)).sort((a, b) => a[1] - b[1])
    for (const placed of requests)
      for (const rule of [callsOnce, resultsTrue, messagesOnce, textUnchanged]) yield* rule(ledger, placed, evidence)
    yield* noFailedAttempt(ledger, requests)
    yield* forkHasParent(ledger, requests)
  },
}
