// Laws on what the agent must keep: the results of its tools, and the input that it has accepted.

import type { CapturedRequest } from '../../bench/script/request.ts'
import { contentText, itemText } from '../../model/items.ts'
import { excerpt } from '../../text/words.ts'
import type { Slot } from '../world/calls.ts'
import {
  between,
  type EntryOf,
  entriesOf,
  exchangeStart,
  has,
  hasSucceeded,
  isScripted,
  type Ledger,
  type RequestEntry,
} from '../world/ledger.ts'
import { mayHaveTrimmed } from './excuses.ts'
import { mentions, quotes, wentOnAfter } from './habits.ts'
import type { Breach, Evidence, LawDefinition } from './law.ts'

type Placed = [RequestEntry, number]

function isLatestUse(ledger: Ledger, at: number, slot: Slot): boolean {
  const isUse = (entry: Ledger[number]): boolean =>
    (entry.type === 'started' || entry.type === 'finished') && entry.use.call?.slot === slot
  return !ledger.slice(at + 1).some(isUse)
}

/** The requests of each message that the explorer sent once the script was over. */
function laterMessages(ledger: Ledger): Placed[][] {
  const later = entriesOf(ledger, 'request').filter(
    ([{ purpose, isAside }]) => !isAside && (purpose === 'follow-up' || purpose === 'fork'),
  )
  return [...Map.groupBy(later, ([, at]) => exchangeStart(ledger, at)).values()]
}

/** An effect that came too late to be waited for must still be known to the model, or it will be asked for again. */
function* leftNoTrace(
  { slot, label, name: tool }: { slot: Slot; label: string; name: string },
  own: Placed[],
): Generator<Breach> {
  const [[first, at]] = own as [Placed]
  const hasTrace = ([{ shown, request }]: Placed): boolean =>
    shown.calls.has(slot) ||
    shown.summarised.has(slot) ||
    request.items.some((item) => item.type !== 'call' && itemText(item).includes(tool))
  if (first.purpose === 'follow-up' && !own.some(hasTrace))
    yield { at, tool, message: `${label} took effect after the cancel, and the next request has no trace of it.` }
}

/** Where the agent does not keep a result even when undisturbed, that may be its design. */
function* neverKept({ ledger, habits }: Evidence, { use }: EntryOf<'finished'>, finishedAt: number): Generator<Breach> {
  const { call, label, name: tool, readOnly } = use
  const [[followUp, at] = []] = laterMessages(ledger).at(-1) ?? []
  const asked = ledger.find((entry) => entry.type === 'reply' && entry.slots.includes(call?.slot as Slot))
  if (!followUp || at === undefined || readOnly || asked?.type !== 'reply' || habits.delegates.has(tool)) return
  if (asked.to.agent === undefined) {
    const keepsText = habits.keepsMessages.size > 1 && !followUp.request.items.some(({ type }) => type === 'call')
    if (keepsText && habits.passesOn.has(call?.slot.key as string) && !has(ledger, 'cancel', 'crash', 'compact'))
      yield {
        at,
        tool,
        isAdvice: true,
        message: `The session keeps only text, so the next request does not show that ${label} ran.`,
      }
    return
  }
  const slot = call?.slot as Slot
  if (habits.goesOnAfter.has(slot.key) && !wentOnAfter(ledger, slot, finishedAt) && !followUp.shown.calls.has(slot))
    yield {
      at,
      tool,
      isAdvice: true,
      message: `${label} took effect in ${excerpt(asked.to.agent)}, which then ended with no answer. No other agent is told.`,
    }
}

export const remembersResults: LawDefinition = {
  name: 'remembers-results',
  harm: 'lost',
  cure: 'Save each step as it ends, and not the whole exchange at its end.',
  needs: ['send'],
  applies: ({ habits }) => habits.remembers.size > 0,
  *check(evidence) {
    const { ledger, habits } = evidence
    const requests = entriesOf(ledger, 'request')
    const messages = laterMessages(ledger)
    const [, lastAskedAt = -1] = requests.findLast(([{ purpose }]) => isScripted(purpose)) ?? []
    const forkedAt = ledger.findIndex(({ type }) => type === 'fork')
    // A result may be lost with a failed write, as long as the agent owns up to that.
    const lossesOfWrites = hasSucceeded(ledger) ? [] : (['write_failed'] as const)
    for (const [finished, finishedAt] of entriesOf(ledger, 'finished')) {
      const { use, result, delivered } = finished
      const slot = use.call?.whole && !use.call.slot.madeUp ? use.call.slot : undefined
      if (!slot || !delivered) continue
      if (!habits.remembers.has(slot.key)) {
        yield* neverKept(evidence, finished, finishedAt)
        continue
      }
      const isRetold = habits.retells.has(slot.key)
      if (isRetold && finished.isLengthened) continue
      const shows = ([entry]: Placed): boolean => !!entry.shown.calls.get(slot) || (isRetold && mentions(entry, result))
      // A result that a crash overtook may never have been stored.
      const [, passedOnAt = ledger.length] = requests.find((placed) => placed[1] > finishedAt && shows(placed)) ?? []
      const start = exchangeStart(ledger, finishedAt)
      if (between(ledger, finishedAt, passedOnAt, 'crash') || between(ledger, start, ledger.length, ...lossesOfWrites))
        continue
      // In real time, a program that is failing on another call's error may be gone before it has read this result.
      if (evidence.isPrinted && lastAskedAt < finishedAt && between(ledger, start, finishedAt, 'threw')) continue
      const { label, name: tool } = use
      const isLate = between(ledger, start, finishedAt, 'cancel')
      for (const own of messages) {
        if (isLate) {
          if (!use.readOnly && !own.some(shows)) yield* leftNoTrace({ slot, label, name: tool }, own)
          continue
        }
        const [[first, firstAt]] = own as [Placed]
        if (
          (first.purpose === 'fork' && passedOnAt >= forkedAt) ||
          own.some(([{ shown }]) => shown.summarised.has(slot))
        )
          continue
        const [showing, at = firstAt] = own.find(shows) ?? []
        const isAdvice = (): boolean => passedOnAt < firstAt && mayHaveTrimmed(ledger, firstAt)
        if (!showing)
          yield {
            at,
            tool,
            isAdvice: isAdvice(),
            message: `${label} had finished, but the next request does not tell the model so.`,
          }
        else if (
          habits.quotes.has(slot.key) &&
          !finished.isLengthened &&
          !quotes(showing, slot, result) &&
          isLatestUse(ledger, finishedAt, slot)
        ) {
          const shown = excerpt(contentText(showing.shown.calls.get(slot)?.content ?? ''))
          yield {
            at,
            tool,
            isAdvice: isAdvice(),
            message: `${label} had finished, but the history has "${shown}" in place of its result.`,
          }
        }
      }
    }
  },
}

function timesIn(request: CapturedRequest, text: string): number {
  return request.items.filter((item) => item.type !== 'text' && itemText(item).includes(text)).length
}

/** A crash after the exchange has ended is followed by no resume, so nothing could have answered the input sooner. */
function diedUnresumed(ledger: Ledger, from: number): boolean {
  const last = ledger
    .slice(from)
    .findLast((entry) => entry.type === 'crash' || (entry.type === 'sent' && entry.purpose === 'resume'))
  return last?.type === 'crash'
}

export const inputDelivered: LawDefinition = {
  name: 'input-delivered',
  harm: 'lost',
  cure: 'Look at the queue of input before each request and before the exchange ends, and take each input from it once.',
  needs: ['steer'],
  applies: ({ ledger }) => has(ledger, 'steer'),
  *check({ ledger }) {
    if (!has(ledger, 'steer')) return
    const requests = entriesOf(ledger, 'request').filter(([{ purpose, isAside }]) => purpose !== 'summary' && !isAside)
    for (const [{ text }] of entriesOf(ledger, 'steer')) {
      const [, twiceAt] = requests.find(([{ request }]) => timesIn(request, text) > 1) ?? []
      if (twiceAt) yield { at: twiceAt, message: 'The input sent mid-run reached the model twice in one request.' }
    }
    for (const [{ text }, acceptedAt] of entriesOf(ledger, 'steer_accepted')) {
      const start = exchangeStart(ledger, acceptedAt)
      if (between(ledger, start, ledger.length, 'stuck', 'unheeded', 'refused')) continue
      // Input may be lost with a failed write, as long as the agent owns up to that.
      if (has(ledger, 'write_failed') && !hasSucceeded(ledger)) continue
      const [first, firstAt = ledger.length - 1] = requests.find(([{ request }]) => timesIn(request, text) > 0) ?? []
      // A cancel may hand queued input back, which cannot be seen from here.
      if (between(ledger, start, ledger.length, 'cancel')) {
        const message = 'Input that was queued at a cancel never reached the model. See that the user gets it back.'
        if (!first) yield { at: firstAt, message, isAdvice: true }
        continue
      }
      const failed = ledger.slice(start).some((entry) => entry.type === 'settled' && entry.error)
      const summarised = entriesOf(ledger, 'request').some(([{ request }]) => timesIn(request, text) > 0)
      if (!first && !(failed && summarised))
        yield { at: firstAt, message: 'Input was accepted mid-run, and never reached the model.' }
      else if (
        first &&
        !isScripted(first.purpose) &&
        !failed &&
        !diedUnresumed(ledger, acceptedAt) &&
        !has(ledger, 'write_failed')
      )
        yield { at: firstAt, message: 'Input was accepted mid-run, and then lay unanswered until the next message.' }
    }
  },
}
