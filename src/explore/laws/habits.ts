import type { CapturedRequest } from '../../bench/script/request.ts'
import { isObject, parseObject } from '../../model/fields.ts'
import { contentText, type Item, itemText } from '../../model/items.ts'
import { type Calibration, textIn } from '../world/calibration.ts'
import type { Slot } from '../world/calls.ts'
import {
  type EntryOf,
  effectsOf,
  endingOf,
  entriesOf,
  isScripted,
  type Ledger,
  type LedgerEntry,
  type RequestEntry,
  type ToolUse,
  wasClosed,
} from '../world/ledger.ts'
import { textOf } from '../world/prompts.ts'
import { shownArgs } from '../world/story.ts'

/** What the undisturbed run showed of the agent. A law asks no more than the agent does when nothing goes wrong. */
export interface Habits {
  /** It goes on until the model has given its final answer. */
  reachesTheEnd: boolean
  /** The keys of the calls whose results it still shows the model in the next exchange. */
  remembers: ReadonlySet<string>
  /** Of those, the ones that it shows there only in its own words, with no call. */
  retells: ReadonlySet<string>
  /** Of the others, the ones that it passes on in a form that can be recognised. */
  quotes: ReadonlySet<string>
  /** The calls whose results it passes on in such a form within their own exchange. */
  passesOn: ReadonlySet<string>
  /** What the model is first told of each call that succeeds. */
  usualResults: ReadonlyMap<string, string>
  /** The calls after which the agent that made them goes on to hear from the model. */
  goesOnAfter: ReadonlySet<string>
  /** The calls that it shows with the very arguments that the model sent. */
  keepsArguments: ReadonlySet<string>
  /** The user's messages that it still shows in the next exchange, and how many tools it offers there. */
  keepsMessages: ReadonlySet<string>
  followUpTools: number | undefined
  /** Its histories have calls and messages in the order in which they came. */
  keepsOrder: boolean
  /** How often it puts a message into its first request, as when a prompt restates the task. */
  echoes: number
  /** How often each effect that no call names takes place. */
  uncalledEffects: ReadonlyMap<string, number>
  /** How it ends, if it succeeds. `text` is the final answer, if its value has that. */
  outcome?: { effects: ReadonlyMap<string, ToolUse>; replies: number; text?: string; isWholeValue: boolean }
  /** Tools whose work is that another agent speaks. */
  delegates: ReadonlySet<string>
}

/** A piece of a tool's result that survives being wrapped or turned into JSON. */
function markOf(result: unknown): string {
  try {
    const json = typeof result === 'string' ? result : (JSON.stringify(result) ?? '')
    const runs = json.slice(0, 200).match(/[\p{L}\p{N} ]+/gu)
    return runs?.sort((a, b) => b.length - a.length)[0] ?? ''
  } catch {
    return ''
  }
}

export function quotes({ shown }: RequestEntry, slot: Slot, result: unknown, mark = markOf(result)): boolean {
  return contentText(shown.calls.get(slot)?.content ?? '').includes(mark)
}

export function mentions({ request }: RequestEntry, result: unknown): boolean {
  return textOf(request).includes(markOf(result))
}

/** JSON with its keys in order and no spaces. Other text stays as it is. */
export function canonical(json: string): string {
  const sorted = (_: string, value: unknown): unknown =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value
  const parsed = parseObject(json.trim() || '{}')
  return parsed ? JSON.stringify(parsed, sorted) : json
}

export type CallKey = (call: { name: string; args: string }) => string

/** Makes a function that gives equal calls one key. It remembers, because every request has the calls of the last. */
export function callKeys(): CallKey {
  const known = new Map<string, Map<string, string>>()
  return ({ name, args }) => {
    if (!known.has(name)) known.set(name, new Map())
    const keys = known.get(name) as Map<string, string>
    if (!keys.has(args)) keys.set(args, `${name} ${canonical(args)}`)
    return keys.get(args) as string
  }
}

export function holdsSummary(item: Item): boolean {
  return /\[summary \d+\]/.test(itemText(item))
}

/** How many of a request's messages have this text, summaries aside. */
export function timesSaid({ items }: CapturedRequest, text: string): number {
  return items.filter((item) => item.type === 'input' && itemText(item).includes(text) && !holdsSummary(item)).length
}

/** Finds the user's messages in the requests of one run. */
export class Messages {
  readonly #ledger: Ledger
  readonly #forms = new Map<string, (string | undefined)[]>()
  readonly #inputs = new Map<CapturedRequest, Map<string, { said: string; place: number }[]>>()

  constructor(ledger: Ledger) {
    this.#ledger = ledger
  }

  /** Where a request has a message, in the form in which that first went to the model, a time in it aside. */
  placesOf(text: string, request: CapturedRequest): number[] {
    const inputs = this.#inputsOf(request)
    const places: number[] = []
    for (const form of this.#formsOf(text))
      for (const { said, place } of inputs.get(form as string) ?? []) if (said.includes(text)) places.push(place)
    return places.sort((a, b) => a - b)
  }

  #formsOf(text: string): (string | undefined)[] {
    const known = this.#forms.get(text)
    if (known) return known
    const holds = (item: Item): boolean => item.type === 'input' && itemText(item).includes(text) && !holdsSummary(item)
    const [first] =
      entriesOf(this.#ledger, 'request').find(([{ isAside, request }]) => !isAside && request.items.some(holds)) ?? []
    const forms = [...new Set([first && formOf(itemText(first.request.items.findLast(holds) as Item)), formOf(text)])]
    this.#forms.set(text, forms)
    return forms
  }

  /** By their form, and without summaries. */
  #inputsOf(request: CapturedRequest): Map<string, { said: string; place: number }[]> {
    const known = this.#inputs.get(request)
    if (known) return known
    const inputs = request.items.flatMap((item, place) =>
      item.type === 'input' && !holdsSummary(item) ? { said: itemText(item), place } : [],
    )
    const byForm = Map.groupBy(inputs, ({ said }) => formOf(said))
    this.#inputs.set(request, byForm)
    return byForm
  }
}

function formOf(text: string): string {
  return text.replace(/\d+/g, '0')
}

/** Each effect by its call and, where they are plain data, its arguments. */
export function effectKeys(ledger: Ledger, withArguments: (key: string) => boolean = () => true): Map<string, ToolUse> {
  const keyOf = ({ label, params: [first] }: ToolUse): string[] => {
    try {
      return [label, `${label} ${canonical(typeof first === 'string' ? first : (JSON.stringify(first) ?? ''))}`]
    } catch {
      return [label]
    }
  }
  const pairs = effectsOf(ledger).flatMap(([{ use }]) =>
    keyOf(use)
      .slice(0, use.wrapped ? 2 : 1)
      .map((key) => [key, use] as const),
  )
  return new Map(pairs.filter(([key, use]) => key === use.label || withArguments(key)))
}

/** The effects of the scripted messages that belong to no call, by tool and arguments. */
export function uncalledEffects(ledger: Ledger): Map<string, [EntryOf<'finished'>, number][]> {
  const end = ledger.findIndex((entry) => entry.type === 'sent' && !isScripted(entry.purpose))
  const uncalled = effectsOf(ledger).filter(([{ use }, at]) => !use.call && (end < 0 || at < end))
  return Map.groupBy(uncalled, ([{ use }]) => `${use.name} ${shownArgs(use.params)}`)
}

/** The agent that made this call had another whole reply after the entry at `at`. */
export function wentOnAfter(ledger: Ledger, slot: Slot, at: number): boolean {
  const replies = entriesOf(ledger, 'reply')
  const [asking] = replies.find(([{ slots }]) => slots.includes(slot)) ?? []
  const [, lastAt = -1] =
    replies.findLast(([{ whole, to }]) => whole && to.thread === asking?.to.thread && isScripted(to.purpose)) ?? []
  return lastAt > at
}

function outcomeOf(calm: Ledger, survey: Ledger): Habits['outcome'] {
  const ending = endingOf(calm)
  if (!ending || ending.error) return undefined
  const replies = entriesOf(calm, 'reply').filter(([{ to }]) => isScripted(to.purpose))
  const [final] = replies.findLast(([{ isFinal }]) => isFinal) ?? []
  const answer = final && textIn(final).trim()
  const value = typeof ending.value === 'string' ? ending.value.trim() : ''
  // Arguments to which the agent adds an id or the time differ between any two runs.
  const surveyed = effectKeys(survey)
  const effects = effectKeys(calm, (key) => surveyed.has(key))
  return {
    effects,
    replies: replies.length,
    text: answer && value.includes(answer) ? answer : undefined,
    isWholeValue: value === answer,
  }
}

/** The next exchange has the words of a result, and they cannot have come from the user, the model or the prompt. */
function isRetold(calm: Ledger, followUps: readonly RequestEntry[], result: unknown, at: number): boolean {
  const isElsewhere = (entry: LedgerEntry, index: number): boolean =>
    entry.type === 'request'
      ? index < at && mentions(entry, result)
      : (entry.type === 'sent'
          ? entry.text
          : entry.type === 'reply'
            ? JSON.stringify(entry.plan.body)
            : undefined
        )?.includes(markOf(result)) === true
  return followUps.some((entry) => mentions(entry, result)) && !calm.some(isElsewhere)
}

export function habitsOf(calm: Ledger, survey: Ledger, { delegates }: Calibration): Habits {
  const requests = entriesOf(calm, 'request').flatMap(([entry]) => (entry.isAside ? [] : entry))
  const followUps = requests.filter(({ purpose }) => purpose === 'follow-up')
  const remembers = new Set<string>()
  const retells = new Set<string>()
  const quoted = new Set<string>()
  const usualResults = new Map<string, string>()
  const passesOn = new Set<string>()
  const goesOnAfter = new Set<string>()
  const keepsArguments = new Set<string>()
  const keyOf = callKeys()
  const keysIn = new Map(
    requests.map((entry) => [entry, new Set(entry.request.items.filter((item) => item.type === 'call').map(keyOf))]),
  )
  for (const [{ use, result }, at] of entriesOf(calm, 'finished')) {
    if (!use.call) continue
    const { slot, args } = use.call
    const showing = requests.filter(({ shown }) => shown.calls.get(slot))
    const own = showing.filter(({ purpose }) => isScripted(purpose))
    const later = showing.find(({ purpose }) => purpose === 'follow-up')
    const [key, mark] = [keyOf({ name: slot.name, args }), markOf(result)]
    if (wentOnAfter(calm, slot, at)) goesOnAfter.add(slot.key)
    const told = own[0]?.shown.calls.get(slot)
    if (told && !told.isError) usualResults.set(slot.key, contentText(told.content))
    if (!later && use.wrapped && isRetold(calm, followUps, result, at)) retells.add(slot.key)
    if (later || retells.has(slot.key)) remembers.add(slot.key)
    if (later && quotes(later, slot, result)) quoted.add(slot.key)
    if (
      own.length > 0 &&
      own.every((entry) => quotes(entry, slot, result, mark) && !entry.shown.calls.get(slot)?.isError)
    )
      passesOn.add(slot.key)
    if (showing.length > 0 && showing.every((entry) => keysIn.get(entry)?.has(key))) keepsArguments.add(slot.key)
  }
  const texts = entriesOf(calm, 'sent').flatMap(([{ text }]) => text || [])
  const [followUp] = followUps.filter(({ lane }) => lane === 0)
  const shownIn = (text: string): boolean =>
    followUps.every(({ request, lane }) => lane > 0 || timesSaid(request, text) > 0)
  const places = texts.map(
    (text) =>
      followUp?.request.items.findLastIndex((item) => item.type === 'input' && itemText(item).includes(text)) ?? -1,
  )
  const ends = entriesOf(calm, 'settled').filter(([{ purpose }]) => purpose === 'script')
  return {
    reachesTheEnd: ends.every(([, at]) => wasClosed(calm, at)),
    ...{ remembers, retells, quotes: quoted, passesOn, usualResults, goesOnAfter, keepsArguments, delegates },
    keepsMessages: new Set(followUp ? texts.filter(shownIn) : []),
    followUpTools: followUp?.request.tools.length,
    keepsOrder: places.every((place) => place <= (places.at(-1) ?? 0)),
    echoes: Math.max(
      1,
      ...requests.slice(0, 1).map(({ request }) => new Messages(calm).placesOf(texts[0] ?? '\0', request).length),
    ),
    uncalledEffects: new Map([...uncalledEffects(calm)].map(([key, { length }]) => [key, length])),
    outcome: outcomeOf(calm, survey),
  }
}
