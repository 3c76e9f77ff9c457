// The part of `faithful-history` that most providers do for it. Ollama takes a call with no result, and a result with
// no call, so there nothing is refused, and the model is simply not told.

import { HistoryCheck } from '../../bench/script/history-check.ts'
import { checksPairing } from '../../bench/script/request.ts'
import { between, exchangeStart, isScripted, lastIndexBefore, type RequestEntry } from '../world/ledger.ts'
import type { Breach, Evidence } from './law.ts'

const elsewhere = 'This provider takes that, and most others refuse it.'

export function* unpairedIn({ ledger, habits }: Evidence, entry: RequestEntry, at: number): Generator<Breach> {
  const { protocol, items } = entry.request
  if (checksPairing(protocol)) return
  for (const [slot, result] of entry.shown.calls) {
    // An agent may give every result as a message of its own.
    if (result || !habits.passesOn.has(slot.key)) continue
    const usedAt = lastIndexBefore(ledger, at, (other) => 'use' in other && other.use.call?.slot === slot)
    const last = ledger[usedAt]
    const isKnown =
      (last?.type === 'threw' || (last?.type === 'finished' && last.delivered)) &&
      isScripted(entry.purpose) &&
      !between(ledger, exchangeStart(ledger, usedAt), at, 'cancel', 'crash', 'write_failed')
    const message = isKnown
      ? `${slot.label} had ${last.type === 'threw' ? 'failed' : 'finished'}, but the history has its call with no result.`
      : `The history has ${slot.label} with no result. ${elsewhere}`
    yield { at, tool: slot.name, message, isAdvice: !isKnown }
  }
  const check = new HistoryCheck()
  check.readUpTo({ log: items, length: items.length })
  if (check.violations().some(({ rule }) => rule === 'orphan-result'))
    yield { at, message: `The history has a result that follows no call. ${elsewhere}`, isAdvice: true }
}
