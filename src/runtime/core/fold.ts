import type { InputItem, ResultItem } from '../../model/items.ts'
import type { Usage } from '../../model/model.ts'
import type { DraftOf, Fact, Message } from './facts.ts'
import { extended, isSystem, itemsOf, noHistory, worthKeeping } from './history.ts'
import { notices, summaryMessage } from './notices.ts'
import { type Call, callOf, inExchange, noTries, type State } from './state.ts'

// What each fact means. The rules:
//
// 1. The history is always one that a provider accepts, except that the latest turn may still lack its results.
// 2. A turn's results enter the history together, in call order, when the last one is in.
// 3. Input that begins an exchange enters the history at once. Other input is queued until the next attempt starts,
//    or begins the next exchange. A cancel hands back what is queued; nothing else drops input.
// 4. An attempt leaves no trace in the history unless it was `replied` or `compacted`.
// 5. When an owner is replaced, whatever it had in flight is interrupted.
// 6. A call is suspended only if its child has not been answered since the call started. An answer ends the suspension.

/** A copy that one fact is being written into. What it points to is shared, so is replaced and never changed. */
type Next = State

function inputOf(content: Message): InputItem {
  return { type: 'input', role: 'user', content }
}

function added(total: Usage, more: Usage): Usage {
  const sum: Usage = { ...total }
  for (const key in more) {
    const count = more[key as keyof Usage]
    if (count !== undefined) sum[key as keyof Usage] = (sum[key as keyof Usage] ?? 0) + count
  }
  return sum
}

function deliverQueued(next: Next): void {
  if (next.queued.length === 0) return
  next.history = extended(next.history, next.queued.map(inputOf))
  next.queued = []
}

function beginExchange(next: Next): void {
  next.status = 'running'
  next.reason = next.final = next.stopping = undefined
  next.exchangeTurns = next.spentMs = next.overflows = 0
  next.text = ''
  const taskAt = next.history.length
  deliverQueued(next)
  next.task = next.history.log[taskAt] as InputItem
}

function dropRequests(next: Next): void {
  next.attempt = next.tries = next.compaction = undefined
}

function changeCall(next: Next, callId: string, change: (call: Call) => Partial<Call>): void {
  next.calls = next.calls.map((call) => (call.item.id === callId ? { ...call, ...change(call) } : call))
  if (next.status === 'waiting') next.status = 'running'
}

function recordResult(next: Next, result: DraftOf<'result'>): void {
  changeCall(next, result.callId, () => ({ phase: 'done', result }))
  if (next.calls.some(({ phase }) => phase !== 'done')) return
  const results = next.calls.map(({ result }): ResultItem => {
    const { callId, content, outcome } = result as DraftOf<'result'>
    return { type: 'result', callId, content, isError: outcome !== 'ok' }
  })
  next.history = extended(next.history, results)
  next.calls = []
}

function recordReply(next: Next, reply: DraftOf<'replied'>): void {
  const calls: Call[] = []
  next.text = ''
  for (const item of reply.items) {
    if (item.type === 'text') next.text += item.text
    if (item.type === 'call') calls.push({ item, phase: 'ready', approved: false, starts: 0, result: undefined })
  }
  next.history = extended(next.history, worthKeeping(reply.items))
  next.calls = calls
  next.final = calls.length === 0 ? reply : undefined
  next.usage = added(next.usage, reply.usage)
  next.turns++
  next.exchangeTurns++
  next.overflows = 0
  next.attempt = next.tries = undefined
}

function recordFailure(next: Next, { error, at }: DraftOf<'attempt_failed'> & Fact): void {
  const tries = next.tries ?? noTries
  next.attempt = undefined
  next.tries = { ...tries, failures: tries.failures + 1, error }
  if (error.retryAfterMs) next.restsUntil = { ...next.restsUntil, [tries.model]: at + error.retryAfterMs }
}

/** The summary stands in for a prefix. System messages and the exchange's task stay word for word, before it. */
function recordSummary(next: Next, { summary, keepsSystem, usage }: DraftOf<'compacted'>): void {
  const upTo = next.attempt?.summarises ?? 0
  const spared = itemsOf(next.history, 0, upTo).filter((item) => item === next.task || (keepsSystem && isSystem(item)))
  const kept = itemsOf(next.history, upTo)
  next.history = extended(noHistory, [...spared, inputOf(summaryMessage(summary)), ...kept])
  next.usage = added(next.usage, usage)
  dropRequests(next)
}

/** A fork has its parent's history and none of its work: it never runs a call that the parent made. */
function recordFork(next: Next, { context, instance = '' }: DraftOf<'forked'>): void {
  for (const { item, phase, starts } of next.calls) {
    if (phase === 'done') continue
    const [outcome, content] =
      starts > 0
        ? (['unknown', notices.forkedWhileRunning] as const)
        : (['skipped', notices.forkedBeforeStart] as const)
    recordResult(next, { type: 'result', callId: item.id, outcome, content })
  }
  dropRequests(next)
  next.status = 'succeeded'
  next.reason = next.final = next.stopping = undefined
  next.queued = next.returned = []
  next.context = context ?? next.context
  next.instance = instance
  next.parent = undefined
}

function apply(next: Next, fact: Fact): void {
  switch (fact.type) {
    case 'created':
      next.context = fact.context
      next.instance = fact.instance ?? ''
      next.parent = fact.parent
      next.history = extended(noHistory, fact.history ?? [])
      break
    case 'forked':
      recordFork(next, fact)
      break
    case 'input':
      next.queued = [...next.queued, fact.content]
      if (inExchange(next)) break
      next.returned = []
      beginExchange(next)
      break
    case 'claimed':
      next.fruitlessClaims++
      next.attempt = undefined
      next.calls = next.calls.map((call) => (call.phase === 'running' ? { ...call, phase: 'interrupted' } : call))
      break
    case 'handed_over':
      next.fruitlessClaims = Math.max(0, next.fruitlessClaims - 1)
      break
    case 'attempt_started':
      if (fact.summarises === undefined) deliverQueued(next)
      next.attempt = { seq: next.seq, summarises: fact.summarises }
      next.tries = { ...(next.tries ?? noTries), model: fact.model, summary: fact.summarises !== undefined }
      break
    case 'attempt_failed':
      recordFailure(next, fact)
      break
    case 'retry_planned': {
      const { model, notBefore, at } = fact
      const tries = next.tries ?? noTries
      next.tries = { ...tries, model, notBefore, waitedMs: tries.waitedMs + notBefore - at, error: undefined }
      break
    }
    case 'replied':
      recordReply(next, fact)
      break
    case 'approval_requested':
      changeCall(next, fact.callId, () => ({ phase: 'needs_approval' }))
      break
    case 'decided':
      // A denial is recorded together with its result.
      if (fact.approved) changeCall(next, fact.callId, () => ({ phase: 'ready', approved: true }))
      break
    case 'call_started':
      changeCall(next, fact.callId, ({ starts }) => ({ phase: 'running', starts: starts + 1, childAnswered: false }))
      break
    case 'child_started':
      changeCall(next, fact.callId, () => ({ child: fact.child }))
      break
    case 'call_suspended':
      changeCall(next, fact.callId, ({ childAnswered }) => ({ phase: childAnswered ? 'interrupted' : 'suspended' }))
      break
    case 'child_answered':
      changeCall(next, fact.callId, ({ phase }) => ({
        phase: phase === 'suspended' ? 'interrupted' : phase,
        childAnswered: true,
      }))
      break
    case 'outcome_unknown':
      changeCall(next, fact.callId, () => ({ phase: 'unknown' }))
      break
    case 'had_no_effect':
      changeCall(next, fact.callId, () => ({ phase: 'ready', starts: 0, child: undefined }))
      break
    case 'result':
      recordResult(next, fact)
      break
    case 'paused':
      next.status = 'waiting'
      break
    case 'compaction_requested':
      next.compaction ??= { forOverflow: false, halvings: 0 }
      next.compactionFailure = undefined
      break
    case 'overflowed':
      if (next.tries?.summary) next.compaction &&= { ...next.compaction, halvings: next.compaction.halvings + 1 }
      else {
        next.overflows++
        next.compaction = { forOverflow: true, halvings: 0 }
      }
      next.tries = undefined
      break
    case 'compacted':
      recordSummary(next, fact)
      break
    case 'compaction_skipped':
      next.compaction = undefined
      break
    case 'compaction_failed':
      next.compactionFailure = fact.reason
      dropRequests(next)
      break
    case 'stop_requested':
      if (next.compaction) next.compactionFailure = notices[fact.cause]
      dropRequests(next)
      if (!inExchange(next)) break
      next.status = 'running'
      next.stopping ??= fact.cause
      if (fact.cause === 'cancelled') [next.returned, next.queued] = [[...next.returned, ...next.queued], []]
      break
    case 'ended':
      next.status = fact.status
      next.reason = fact.reason
      next.tries = next.final = next.stopping = undefined
      if (next.queued.length > 0) beginExchange(next)
      break
    default:
      throw new UnknownFact((fact satisfies never as Fact).type)
  }
}

const requests = new Set<Fact['type']>(['input', 'decided', 'had_no_effect', 'child_answered', 'compaction_requested'])

/** Only an owner's fact shows that the run had an owner until then. */
function showsOwner(state: State, fact: Fact): boolean {
  if (fact.type === 'result') return callOf(state, fact.callId)?.phase === 'running'
  return !requests.has(fact.type)
}

function countTime(next: Next, fact: Fact): void {
  if (next.status === 'running' && fact.type !== 'claimed') {
    if (!showsOwner(next, fact)) return
    next.spentMs += Math.max(0, fact.at - next.countedTo)
  }
  next.countedTo = fact.at
}

const finishedSteps = new Set<Fact['type']>([
  'replied',
  'attempt_failed',
  'compacted',
  'result',
  'call_suspended',
  'paused',
  'ended',
])

export class UnknownFact extends Error {}

/** The state after one more fact. The state given is left as it was. */
export function fold(state: State, fact: Fact): State {
  const next = { ...state }
  next.seq++
  countTime(next, fact)
  if (next.fruitlessClaims > 0 && finishedSteps.has(fact.type)) next.fruitlessClaims = 0
  apply(next, fact)
  return next
}
