import type { ReplyItem } from '../model/items.ts'
import type { StopReason, Usage } from '../model/model.ts'
import type { Delta } from './attempt.ts'
import type { CallOutcome, Fact, Message, Reason } from './core/facts.ts'
import { callOf, type State } from './core/state.ts'

interface AboutCall {
  callId: string
  name: string
}

type EventBody =
  | { type: 'input'; content: Message }
  /** `attempt` counts from 1 within a turn or a summary. */
  | { type: 'attempt_started'; turn: number; attempt: number; model: string | undefined; purpose: 'turn' | 'summary' }
  /** Forget the deltas since the last `attempt_started`. `cause` is an error kind, `cancelled`, `deadline` or `interrupted`. */
  | { type: 'attempt_discarded'; cause: string; message: string; firstEventAt?: number }
  | { type: 'retry_planned'; notBefore: number }
  | { type: 'reply'; turn: number; items: readonly ReplyItem[]; stop: StopReason; usage: Usage; firstEventAt?: number }
  | ({ type: 'approval_requested'; args: string } & AboutCall)
  | ({ type: 'approval_decided'; approved: boolean } & AboutCall)
  | ({ type: 'call_started'; args: string } & AboutCall)
  /** The call's child run waits for a person. The call starts again once that has been answered. */
  | ({ type: 'call_suspended' } & AboutCall)
  /** The call's owner died while it ran. */
  | ({ type: 'call_interrupted' } & AboutCall)
  | ({ type: 'outcome_unknown' } & AboutCall)
  /** A person has said what became of an interrupted call. Its result, or its next start, follows. */
  | ({ type: 'outcome_recorded'; tookEffect: boolean } & AboutCall)
  /** `cutFromBytes` is the size of text that was over `maxToolOutputBytes`. */
  | ({ type: 'call_finished'; outcome: CallOutcome; content: Message; cutFromBytes?: number } & AboutCall)
  | { type: 'compacted'; summary: string; usage: Usage; firstEventAt?: number }
  | { type: 'forked'; from: string }
  /** `returned` is queued input that the model will not see. */
  | { type: 'cancel_requested'; returned: readonly Message[] }
  | { type: 'waiting' }
  | { type: 'ended'; status: 'succeeded' | 'failed' | 'cancelled'; reason?: Reason }

/** Something that the journal holds. Give its `cursor` to `events({ after })` to go on from there. */
export type RecordedEvent = EventBody & { cursor: number; at: number }

/** Deltas are not journalled, so they have no cursor. The union is open: later releases may add types. */
export type RunEvent = RecordedEvent | (Delta & { cursor?: undefined })

function happeningsOf(fact: Fact, before: State): EventBody[] {
  const call = 'callId' in fact ? callOf(before, fact.callId)?.item : undefined
  const about = { callId: call?.id ?? '', name: call?.name ?? '' }
  const discarded = (cause: string, message: string): EventBody[] =>
    before.attempt ? [{ type: 'attempt_discarded', cause, message }] : []
  switch (fact.type) {
    case 'input':
      return [{ type: 'input', content: fact.content }]
    case 'attempt_started': {
      const attempt = (before.tries?.failures ?? 0) + 1
      const purpose = fact.summarises === undefined ? 'turn' : 'summary'
      return [{ type: 'attempt_started', turn: before.turns + 1, attempt, model: fact.name, purpose }]
    }
    case 'attempt_failed':
      return [
        {
          type: 'attempt_discarded',
          cause: fact.error.kind,
          message: fact.error.message,
          firstEventAt: fact.firstEventAt,
        },
      ]
    case 'retry_planned':
      return [{ type: 'retry_planned', notBefore: fact.notBefore }]
    case 'replied': {
      const { items, stop, usage, firstEventAt } = fact
      return [{ type: 'reply', turn: before.turns + 1, items, stop, usage, firstEventAt }]
    }
    case 'approval_requested':
    case 'call_started':
      return [{ type: fact.type, ...about, args: call?.args ?? '' }]
    case 'decided':
      return [{ type: 'approval_decided', ...about, approved: fact.approved }]
    case 'call_suspended':
    case 'outcome_unknown':
      return [{ type: fact.type, ...about }]
    case 'had_no_effect':
      return [{ type: 'outcome_recorded', ...about, tookEffect: false }]
    case 'result': {
      const { outcome, content, cutFromBytes } = fact
      const finished: EventBody = { type: 'call_finished', ...about, outcome, content, cutFromBytes }
      const recorded = outcome === 'ok' && callOf(before, fact.callId)?.phase === 'unknown'
      return recorded ? [{ type: 'outcome_recorded', ...about, tookEffect: true }, finished] : [finished]
    }
    case 'compacted':
      return [{ type: 'compacted', summary: fact.summary, usage: fact.usage, firstEventAt: fact.firstEventAt }]
    case 'claimed': {
      const running = before.calls.filter(({ phase }) => phase === 'running')
      const lost = running.map(
        ({ item }): EventBody => ({ type: 'call_interrupted', callId: item.id, name: item.name }),
      )
      return [...discarded('interrupted', 'The process stopped during the attempt.'), ...lost]
    }
    case 'stop_requested': {
      const requested: EventBody[] =
        fact.cause === 'cancelled' ? [{ type: 'cancel_requested', returned: before.queued }] : []
      return [...requested, ...discarded(fact.cause, 'The run was stopped during the attempt.')]
    }
    case 'forked':
      return [
        ...discarded('interrupted', 'The run was forked during the attempt.'),
        { type: 'forked', from: fact.from },
      ]
    case 'paused':
      return [{ type: 'waiting' }]
    case 'ended':
      return [{ type: 'ended', status: fact.status, reason: fact.reason }]
    default:
      return []
  }
}

/** A fact's events. They are numbered on from `cursor`, which is the same for every reader of the journal. */
export function eventsOf(fact: Fact, before: State, cursor: number): RecordedEvent[] {
  return happeningsOf(fact, before).map((happening, index) => ({
    ...happening,
    cursor: cursor + index + 1,
    at: fact.at,
  }))
}
