import type { StopReason } from '../../model/model.ts'
import type { AttemptError, Draft, DraftOf, Reason } from './facts.ts'
import { isSystem, itemsOf, lastTurnFrom, unansweredFrom } from './history.ts'
import { notices } from './notices.ts'
import type { Moment, Policy } from './policy.ts'
import { firstTry, nextTry } from './retry.ts'
import type { Call, State } from './state.ts'

// What the owner does next. Its actions are facts: `attempt_started` and `call_started` are committed first, and
// carried out after. The rules, in order of precedence:
//
// 1. After a stop nothing starts. Each open call gets a result that says whether it may have taken effect.
// 2. One request is in flight at a time, and no call starts until it has ended.
// 3. An interrupted call starts again only if its tool is idempotent, and at most `maxStarts` times in all.
//    One that only `resumes` a child run repeats nothing, so has no such limit.
// 4. Calls start in call order, up to the limit. One that must run alone waits for all before it, and holds back
//    all after it. Otherwise a call that waits for a person, or whose child does, holds back nothing.
// 5. A reply with no calls ends the exchange. Only a proper end is a success.
// 6. A request that is too large is compacted, keeping the latest turn; then again, keeping none; then given up.

const maxStarts = 3
const maxOverflows = 2
const maxHalvings = 6

function failed(reason: Reason): Draft {
  return { type: 'ended', status: 'failed', reason }
}

/** Needs no policy, so whoever cancels a run that has nothing in flight can finish the job. */
export function windDown({ calls, stopping = 'cancelled' }: State): Draft[] {
  if (calls.length === 0) {
    return [{ type: 'ended', status: stopping === 'cancelled' ? 'cancelled' : 'failed', reason: notices[stopping] }]
  }
  return calls
    .filter(({ phase }) => phase !== 'running' && phase !== 'done')
    .map(({ item: { id: callId }, phase, starts }) => {
      if (phase === 'suspended') return { type: 'result', callId, outcome: 'cancelled', content: notices.cutShort }
      return starts > 0
        ? { type: 'result', callId, outcome: 'unknown', content: notices.interrupted }
        : { type: 'result', callId, outcome: 'skipped', content: notices.skipped }
    })
}

/** A run that was only waiting on its children is not to blame for its owner's death. They keep counts of their own. */
export function isCrashLooping({ calls, fruitlessClaims }: State, policy: Policy, claimLimit: number): boolean {
  const inFlight = calls.filter(({ phase }) => phase === 'interrupted')
  const onlyChildren = inFlight.length > 0 && inFlight.every(({ item }) => policy.tools.get(item.name)?.resumes)
  return fruitlessClaims > claimLimit && !onlyChildren
}

export function giveUpOn({ item: { id: callId } }: Call, policy: Policy): Draft {
  if (policy.onUnknownOutcome === 'wait') return { type: 'outcome_unknown', callId }
  return { type: 'result', callId, outcome: 'unknown', content: notices.interrupted }
}

function advanceCalls(calls: readonly Call[], policy: Policy): Draft[] {
  const repeatable = ({ item, starts }: Call): boolean => {
    const tool = policy.tools.get(item.name)
    return Boolean(tool?.resumes || (tool?.idempotent && starts < maxStarts))
  }
  const lost = calls.filter((call) => call.phase === 'interrupted' && !repeatable(call))
  if (lost.length > 0) return lost.map((call) => giveUpOn(call, policy))
  const drafts: Draft[] = []
  let running = calls.filter(({ phase }) => phase === 'running').length
  let earlierOpen = false
  for (const { item, phase } of calls) {
    if (phase === 'done') continue
    const alone = policy.tools.get(item.name)?.alone
    const hasRoom = alone ? running === 0 && !earlierOpen : running < policy.concurrency
    if (hasRoom && (phase === 'ready' || phase === 'interrupted')) {
      drafts.push({ type: 'call_started', callId: item.id })
      running++
    }
    if (alone) break
    earlierOpen = true
  }
  return drafts
}

const badEnds: Partial<Record<StopReason, Reason>> = {
  length: { code: 'length', message: 'The reply was cut off by the output limit (settings.maxOutputTokens).' },
  content_filter: { code: 'content_filter', message: "The provider's content filter stopped the reply." },
  refusal: { code: 'refusal', message: 'The model refused.' },
}

function conclude({ stop, badOutput }: DraftOf<'replied'>): Draft {
  if (stop !== 'end' && stop !== 'tool_calls') {
    return failed(badEnds[stop] ?? { code: 'unexpected_stop', message: 'The model stopped for a reason of its own.' })
  }
  return badOutput ? failed({ code: 'invalid_output', message: badOutput }) : { type: 'ended', status: 'succeeded' }
}

/** How many items a summary would replace. A turn and its results stay together, and unanswered input stays. */
function summaryReach({ history, calls, task }: State, overflows: number): number {
  const lastTurn = lastTurnFrom(history)
  // A summary of one message and nothing more would gain nothing.
  const keepingLastTurn = itemsOf(history, 0, lastTurn).filter((item) => !isSystem(item)).length > 1 ? lastTurn : 0
  if (calls.length > 0 || (keepingLastTurn > 0 && overflows < maxOverflows)) return keepingLastTurn
  // What an earlier exchange left unanswered can go too, or one huge message would fail every later one.
  return Math.max(unansweredFrom(history), overflows > 0 && task ? history.log.indexOf(task) : 0)
}

function reasonOf({ kind, message }: AttemptError, failures: number): Reason {
  if (kind !== 'context_overflow') {
    return { code: kind, message: failures > 1 ? `${message} (after ${failures} attempts)` : message }
  }
  const cause = 'Compaction cannot make it fit: the instructions, the tools or the latest input are too large.'
  return { code: kind, message: `${message} ${cause}` }
}

function afterFailure(state: State, error: AttemptError, policy: Policy, moment: Moment): Draft[] {
  const { tries, compaction, overflows } = state
  if (error.kind === 'context_overflow') {
    const canShrink = tries?.summary
      ? (compaction?.halvings ?? 0) < maxHalvings
      : overflows < maxOverflows && summaryReach(state, overflows + 1) > 0
    if (canShrink) return [{ type: 'overflowed' }]
  }
  const retry = nextTry(state, policy, moment)
  if (retry) return [retry]
  const reason = reasonOf(error, tries?.failures ?? 1)
  if (!tries?.summary) return [failed(reason)]
  return [{ type: 'compaction_failed', reason }, ...(compaction?.forOverflow ? [failed(reason)] : [])]
}

function request(state: State, summarises: number | undefined, policy: Policy, now: number): Draft[] {
  if (state.tries && state.tries.notBefore > now) return []
  const choice = state.tries?.model ?? firstTry(state, policy, now)
  if (typeof choice !== 'number') return [choice]
  // A deploy may have taken a fallback away.
  const model = choice < policy.models.length ? choice : 0
  return [{ type: 'attempt_started', model, name: policy.models[model], summarises }]
}

function deadlineOf({ status, stopping, countedTo, spentMs }: State, policy: Policy): number {
  return status === 'running' && !stopping ? countedTo + policy.deadlineMs - spentMs : Infinity
}

/** The next facts, or none if the run must wait. Fold them in and ask again. */
export function decide(state: State, policy: Policy, moment: Moment): Draft[] {
  const { status, calls, tries } = state
  if (state.stopping) return windDown(state)
  if (state.final) return [conclude(state.final)]
  if (deadlineOf(state, policy) <= moment.now) return [{ type: 'stop_requested', cause: 'deadline' }]
  if (state.attempt) return []
  if (tries?.error) return afterFailure(state, tries.error, policy, moment)
  if (calls.length > 0) {
    const drafts = advanceCalls(calls, policy)
    if (drafts.length > 0 || calls.some(({ phase }) => phase === 'running')) return drafts
    if (status === 'running') return [{ type: 'paused' }]
  }
  if (state.compaction) {
    const reach = summaryReach(state, state.overflows)
    return reach > 0 ? request(state, reach, policy, moment.now) : [{ type: 'compaction_skipped' }]
  }
  if (status !== 'running') return []
  if (state.exchangeTurns < policy.maxTurns) return request(state, undefined, policy, moment.now)
  return [
    failed({
      code: 'max_turns',
      message: `The model was still calling tools after ${policy.maxTurns} turns (maxTurns).`,
    }),
  ]
}

/** When `decide` must be asked again although nothing has happened. */
export function wakeAt(state: State, policy: Policy, decidedAt: number): number {
  const retryAt = state.tries && state.tries.notBefore > decidedAt ? state.tries.notBefore : Infinity
  return Math.min(retryAt, deadlineOf(state, policy))
}
