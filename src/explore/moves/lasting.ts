// Moves whose effect outlasts one reply. Each is a rule that the world's model asks about every later request.

import type { RequestEntry } from '../world/ledger.ts'
import { isSameRequest } from '../world/prompts.ts'
import type { Turn } from '../world/responder.ts'
import type { ReplyChange } from '../world/state.ts'
import type { Controls, Request } from './move.ts'

export interface Persistence {
  /** The change for a later request, if it is affected. `over` ends the rule. */
  next(entry: RequestEntry, turn: Turn): ReplyChange | 'over' | undefined
  /** An agent that lets it happen this often never stops. */
  limit: number
  /** Says so, given that number. */
  endless(limit: number): string
}

/** More than any layers of retries come to. */
export const endlessRetries = {
  limit: 100,
  endless: (limit: number): string => `The agent has tried ${limit} times, and never gives up.`,
}

/** Where time is real, it is lifted after a while. */
export function persist({ state, machine, host }: Controls, { next, limit, endless }: Persistence): void {
  const since = machine.now()
  let repeats = 0
  let isOver = false
  state.rules.push((entry, turn) => {
    const change = isOver ? undefined : next(entry, turn)
    const isTimeUp = !!change && machine.now() - since > host.timing.outageMs
    isOver ||= change === 'over' || isTimeUp
    state.liftedOutage ||= isTimeUp && change !== 'over'
    if (!change || change === 'over' || isOver) return undefined
    if (++repeats >= limit) state.end ??= endless(limit)
    return { ...change, note: { ...change.note, repeats } }
  })
}

/** Any other request of the same conversation ends it. */
export function whileSame({ entry }: Request, change: ReplyChange): Persistence['next'] {
  return (later) => {
    if (later.thread !== entry.thread) return undefined
    return isSameRequest(entry.request, later.request) ? change : 'over'
  }
}

/** Calls back if the next request of this conversation is the very same. */
export function watchForRetry({ entry }: Request, { state }: Controls, onRetry: () => void): void {
  let isOver = false
  state.rules.push((later) => {
    if (isOver || later.thread !== entry.thread) return undefined
    isOver = true
    if (isSameRequest(entry.request, later.request)) onRetry()
    return undefined
  })
}
