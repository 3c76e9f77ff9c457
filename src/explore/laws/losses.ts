// Laws on what the agent must keep: the results of its tools, and the input that it has accepted.

import type { CapturedRequest } from '../../bench/script/request.ts'
import { contentText, itemText } from '../../model/items.ts'
import { excerpt } from '../../text/words.ts'
import type { Slot } from '../world/calls.ts'
import { between, entriesOf, exchangeStart, has, isScripted, type Ledger, type RequestEntry } from '../world/ledger.ts'
import { quotes } from './habits.ts'
import type { LawDefinition } from './law.ts'

function isLatestUse(ledger: Ledger, at: number, slot: Slot): boolean {
  const isUse = (entry: Ledger[number]): boolean =>
    (entry.type === 'started' || entry.type === 'finished') && entry.use.call?.slot === slot
  return !ledger.slice(at + 1).some(isUse)
}

/** The requests of each message that the explorer sent once the script was over. */
function laterMessages(ledger: Ledger): [RequestEntry, number][][] {
  const later = entriesOf(ledger, 'request').filter(
    ([{ purpose, isAside }]) => !isAside && (purpose === 'follow-up' || purpose === 'fork'),
  )
  return [...Map.groupBy(later, ([, at]) => exchangeStart(ledger, at)).values()]
}

export const remembersResults: LawDefinition = {
  name: 'remembers-results',
  harm: 'lost',
  needs: ['send'],
  applies: ({ habits }) => habits.remembers.size > 0,
  *check({ ledger, habits }) {
    const requests = entriesOf(ledger, 'request')
    const messages = laterMessages(ledger)
    const forkedAt = ledger.findIndex(({ type }) => type === 'fork')
    for (const [{ use, result, delivered }, finishedAt] of entriesOf(ledger, 'finished')) {
      const slot = use.call?.whole ? use.call.slot : undefined
      if (!slot || !delivered || !habits.remembers.has(slot.key)) continue
      // A result that comes after a cancel may be too late, and one that a crash overtook may never have been stored.
      if (between(ledger, exchangeStart(ledger, finishedAt), finishedAt, 'cancel')) continue
      const [, passedOnAt = ledger.length] =
        requests.find(([{ shown }, at]) => at > finishedAt && shown.calls.get(slot)) ?? []
      if (between(ledger, finishedAt, passedOnAt, 'crash')) continue
      const { label, name: tool } = use
      for (const own of messages) {
        const [[first, firstAt]] = own as [[RequestEntry, number]]
        if (
          (first.purpose === 'fork' && passedOnAt >= forkedAt) ||
          own.some(([{ shown }]) => shown.summarised.has(slot))
        )
          continue
        const [showing, at = firstAt] = own.find(([{ shown }]) => shown.calls.get(slot)) ?? []
        if (!showing)
          yield { at, tool, message: `${label} had finished, but the next request does not tell the model so.` }
        else if (
          habits.quotes.has(slot.key) &&
          isLatestUse(ledger, finishedAt, slot) &&
          !quotes(showing, slot, result)
        ) {
          const shown = excerpt(contentText(showing.shown.calls.get(slot)?.content ?? ''))
          yield { at, tool, message: `${label} had finished, but the history has "${shown}" in place of its result.` }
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
      // A cancel may hand queued input back, which cannot be seen from here.
      if (between(ledger, start, ledger.length, 'cancel', 'stuck', 'refused')) continue
      const [first, firstAt = ledger.length - 1] = requests.find(([{ request }]) => timesIn(request, text) > 0) ?? []
      const failed = ledger.slice(start).some((entry) => entry.type === 'settled' && entry.error)
      const summarised = entriesOf(ledger, 'request').some(([{ request }]) => timesIn(request, text) > 0)
      if (!first && !(failed && summarised))
        yield { at: firstAt, message: 'Input was accepted mid-run, and never reached the model.' }
      else if (first && !isScripted(first.purpose) && !failed && !diedUnresumed(ledger, acceptedAt))
        yield { at: firstAt, message: 'Input was accepted mid-run, and then lay unanswered until the next message.' }
    }
  },
}
