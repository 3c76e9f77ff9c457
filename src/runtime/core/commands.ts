import { didYouMean, excerpt } from '../../text/words.ts'
import { windDown } from './decide.ts'
import type { Draft, Fact, Message } from './facts.ts'
import { fold } from './fold.ts'
import { notices } from './notices.ts'
import { type Call, callOf, hasWork, inExchange, initialState, mayHaveChild, type State } from './state.ts'

// What any process may ask of a run. Each gives the facts to append, or the reason why it cannot be done.

export interface Refusal {
  refused: string
}

const waitsFor = { needs_approval: 'an approval', unknown: 'its outcome to be recorded' }

function refuseUnless(phase: keyof typeof waitsFor, state: State, callId: string): Refusal | undefined {
  const call = callOf(state, callId)
  if (call?.phase === phase && !state.stopping) return undefined
  const ids = state.calls.filter((other) => other.phase === phase && !state.stopping).map(({ item }) => item.id)
  const none = state.calls.some(({ child }) => child) ? "None of the run's own calls" : 'No call'
  const others =
    ids.length > 0
      ? `Waiting for that: ${excerpt(ids.join(', '), 300)}.`
      : `${none} is waiting for that, and the run's status is ${state.status}.`
  return {
    refused: `Call "${excerpt(callId)}" is not waiting for ${waitsFor[phase]}: ${progressOf(state, call, callId, ids)} ${others}`,
  }
}

function progressOf({ history, stopping }: State, call: Call | undefined, callId: string, waiting: string[]): string {
  if (call && stopping) return 'the run is being cancelled.'
  if (call?.phase === 'needs_approval' || call?.phase === 'unknown') return `it waits for ${waitsFor[call.phase]}.`
  if (call && call.phase !== 'done') return call.approved ? 'it was approved already.' : 'it needs none.'
  const settled = call || history.log.some((item) => item.type === 'result' && item.callId === callId)
  return settled ? 'it already has its result.' : `the run has no such call.${didYouMean(callId, waiting)}`
}

export function approve(state: State, callId: string): Draft[] | Refusal {
  return refuseUnless('needs_approval', state, callId) ?? [{ type: 'decided', callId, approved: true }]
}

export function deny(state: State, callId: string, why: string | undefined): Draft[] | Refusal {
  return (
    refuseUnless('needs_approval', state, callId) ?? [
      { type: 'decided', callId, approved: false },
      { type: 'result', callId, outcome: 'denied', content: notices.denied(why) },
    ]
  )
}

export function recordOutcome(
  state: State,
  callId: string,
  tookEffect: boolean,
  content: Message | undefined,
): Draft[] | Refusal {
  const outcome: Draft = tookEffect
    ? { type: 'result', callId, outcome: 'ok', content: content ?? notices.tookEffect }
    : { type: 'had_no_effect', callId }
  return refuseUnless('unknown', state, callId) ?? [outcome]
}

function after(state: State, drafts: readonly Draft[]): State {
  return drafts.reduce((folded, draft) => fold(folded, { ...draft, at: folded.countedTo }), state)
}

/** All that can be done for a run that is stopping, short of stopping a running tool. */
export function finishStopping(state: State): Draft[] {
  const drafts = state.stopping ? windDown(state) : []
  return drafts.length > 0 ? [...drafts, ...finishStopping(after(state, drafts))] : []
}

/**
 * Unless a tool is running, the exchange ends here and now, with no owner needed.
 * Children are cancelled only once this is durable, so a run that has some needs `finishStopping` next.
 */
export function cancel(state: State): Draft[] {
  if (!inExchange(state) && !hasWork(state)) return []
  const stop: Draft[] = [{ type: 'stop_requested', cause: 'cancelled' }]
  return state.calls.some(mayHaveChild) ? stop : [...stop, ...finishStopping(after(state, stop))]
}

/**
 * The state in which `turn` is complete: with its results and any compaction that followed, and
 * without later input or an attempt at the next turn. Turn 0 has the first input only.
 */
export function endOfTurn(facts: readonly Fact[], turn: number): State {
  let state = initialState
  let end = state
  let attempting = false
  for (const fact of facts) {
    const next = fold(state, fact)
    const tookInput =
      next.history.length > state.history.length && next.history.log[next.history.length - 1]?.type === 'input'
    if (next.turns > turn || (state.turns === turn && state.task && tookInput && fact.type !== 'compacted')) break
    state = next
    if (state.turns === turn && fact.type === 'attempt_started') attempting = true
    if (fact.type === 'compacted') attempting = false
    if (!attempting) end = state
  }
  return end
}
