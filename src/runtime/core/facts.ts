import type { ErrorKind } from '../../model/errors.ts'
import type { Content, Item, ReplyItem } from '../../model/items.ts'
import type { StopReason, Usage } from '../../model/model.ts'

// The journal's format, version 2. Facts are stored as JSON, so a field may be added but never changed or removed.

/** What a person or a tool says: text, or a list of text, images and files. */
export type Message = string | readonly Content[]

/**
 * How a call ended. The tool never ran for `rejected`, `denied` and `skipped`.
 * It ran, and may have taken effect, for `cancelled`, `timeout` and `unknown`. The union is open.
 */
export type CallOutcome = 'ok' | 'error' | 'rejected' | 'denied' | 'skipped' | 'cancelled' | 'timeout' | 'unknown'

/** Why an exchange did not succeed. The codes are open: later releases may add some. */
export interface Reason {
  code:
    | ErrorKind
    | 'cancelled'
    | 'deadline'
    | 'crash_loop'
    | 'max_turns'
    | 'length'
    | 'content_filter'
    | 'refusal'
    | 'unexpected_stop'
    | 'invalid_output'
  message: string
}

export interface AttemptError {
  kind: ErrorKind
  message: string
  retryAfterMs?: number
}

/**
 * A fact before it has its time. `parent` is the run whose tool this one is, and `trace` belongs to telemetry.
 * `instance` tells a run from all others that have had its id. Format 1 has no `instance` and no `keepsSystem`.
 */
export type Draft =
  // From any process.
  | {
      type: 'created'
      instance?: string
      context?: unknown
      history?: readonly Item[]
      parent?: string
      trace?: string
    }
  | { type: 'forked'; instance?: string; from: string; context?: unknown }
  | { type: 'input'; content: Message }
  | { type: 'decided'; callId: string; approved: boolean }
  | { type: 'had_no_effect'; callId: string }
  | { type: 'child_answered'; callId: string }
  | { type: 'compaction_requested' }
  | { type: 'stop_requested'; cause: 'cancelled' | 'deadline' | 'crash_loop' }
  // From the owner, or from anyone while nothing is in flight.
  | { type: 'result'; callId: string; outcome: CallOutcome; content: Message; cutFromBytes?: number }
  | { type: 'ended'; status: 'succeeded' | 'failed' | 'cancelled'; reason?: Reason }
  // From the owner alone.
  | { type: 'claimed'; trace?: string }
  | { type: 'handed_over' }
  | { type: 'attempt_started'; model: number; name?: string; summarises?: number }
  | { type: 'attempt_failed'; error: AttemptError; firstEventAt?: number }
  | { type: 'retry_planned'; model: number; notBefore: number }
  | {
      type: 'replied'
      items: readonly ReplyItem[]
      stop: StopReason
      usage: Usage
      firstEventAt?: number
      badOutput?: string
    }
  | { type: 'approval_requested'; callId: string }
  | { type: 'call_started'; callId: string }
  | { type: 'child_started'; callId: string; child: string }
  | { type: 'call_suspended'; callId: string }
  | { type: 'outcome_unknown'; callId: string }
  | { type: 'paused' }
  | { type: 'overflowed' }
  | { type: 'compacted'; summary: string; keepsSystem?: true; usage: Usage; firstEventAt?: number }
  | { type: 'compaction_skipped' }
  | { type: 'compaction_failed'; reason: Reason }

/** `at` is in milliseconds since the epoch. A fact's `seq` is its place in the journal, from 1. */
export type Fact = Draft & { at: number }

export type DraftOf<Type extends Draft['type']> = Extract<Draft, { type: Type }>
