// What several laws must know of a run before they blame the agent.

import {
  between,
  entriesBefore,
  entriesOf,
  hasSucceeded,
  type Ledger,
  type LedgerEntry,
  lastIndexBefore,
  type ReplyEntry,
} from '../world/ledger.ts'
import { isSameRequest } from '../world/prompts.ts'

export function wasDenied(ledger: Ledger): boolean {
  return ledger.some((entry) => (entry.type === 'answered' && !entry.approved) || entry.type === 'ask_failed')
}

export function askedForSummary(ledger: Ledger): boolean {
  return ledger.some((entry) => entry.type === 'request' && entry.purpose === 'summary')
}

/** It makes the history longer than it is when nothing goes wrong. */
function lengthens(entry: LedgerEntry): boolean {
  if (entry.type === 'finished') return !!entry.isLengthened
  if (entry.type !== 'reply') return entry.type === 'steer'
  const { note, slots, plan, whole } = entry
  const isCutByLimit = !whole && plan.ending.type === 'stop'
  const hasMore =
    note?.addsTurns || note?.added || note?.leavesPlan || plan.body.some(({ type }) => type === 'reasoning')
  return isCutByLimit || (!!note && !!hasMore) || slots.some(({ madeUp }) => madeUp)
}

/**
 * By the request at `at`, the agent has had cause to drop or blank the oldest part of its history, as a sliding window
 * does. One that has asked for a summary meant to keep it, and one whose history shrank as it failed lost it by mistake.
 */
export function mayHaveTrimmed(ledger: Ledger, at: number): boolean {
  const requests = entriesBefore(ledger, at + 1, 'request')
  if (requests.some(([{ purpose }, index]) => purpose === 'summary' && index < at)) return false
  const replies = entriesBefore(ledger, at, 'reply')
  const endings = replies.map(([{ plan }]) => plan.ending)
  const hasOverflowed = endings.some((ending) => ending.type === 'fail' && ending.kind === 'context_overflow')
  const isEndless = replies.some(([{ whole, note }]) => whole && note?.repeats)
  if (between(ledger, -1, at, 'compact') || hasOverflowed || isEndless) return true
  if (lastIndexBefore(ledger, at, lengthens) < 0) return false
  if (hasSucceeded(ledger)) return true
  const sizes = requests.map(([{ request }]) => request.items.length)
  return sizes.at(-1) === Math.max(...sizes)
}

/** Each broken reply whose very request was sent again and answered whole. To go on from a fragment is no retry. */
export function retriedAttempts(ledger: Ledger): { failed: ReplyEntry; retry: ReplyEntry; retriedAt: number }[] {
  const replies = entriesOf(ledger, 'reply')
  return replies.flatMap(([failed], index) => {
    if (failed.whole || failed.plan.body.length === 0) return []
    const { thread, purpose, request } = failed.to
    const [retry, retriedAt = 0] =
      replies.slice(index + 1).find(([{ to, whole }]) => whole && to.thread === thread) ?? []
    return retry?.to.purpose === purpose && isSameRequest(retry.to.request, request) ? { failed, retry, retriedAt } : []
  })
}
