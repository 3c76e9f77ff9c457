import type { CallItem, InputItem } from '../../model/items.ts'
import type { Usage } from '../../model/model.ts'
import type { AttemptError, DraftOf, Message, Reason } from './facts.ts'
import { type History, noHistory } from './history.ts'

export const statuses = ['running', 'waiting', 'succeeded', 'failed', 'cancelled'] as const
export type Status = (typeof statuses)[number]

/** A call of the latest turn. */
export interface Call {
  item: CallItem
  /**
   * `suspended` has a child run that waits for a person. `interrupted` has started and is not running: its owner died,
   * or its child has been answered. `unknown` waits for a person to say what happened.
   */
  phase: 'ready' | 'needs_approval' | 'running' | 'suspended' | 'interrupted' | 'unknown' | 'done'
  approved: boolean
  starts: number
  /** The id of its child run. */
  child?: string
  /** Its child has been answered since its latest start, so what that start saw of the child may be out of date. */
  childAnswered?: boolean
  result?: DraftOf<'result'>
}

/** The attempts at one reply or one summary. They share one budget. */
export interface Tries {
  /** The index of the model that is being tried: 0, or a fallback. */
  model: number
  failures: number
  waitedMs: number
  /** The latest failure, until something has been decided about it. */
  error?: AttemptError
  notBefore: number
  /** The latest attempt was at a summary. */
  summary: boolean
}

export const noTries: Tries = { model: 0, failures: 0, waitedMs: 0, error: undefined, notBefore: 0, summary: false }

export interface State {
  /** How many facts are folded in. */
  seq: number
  context: unknown
  /** What its keys derive from. Empty for a run of format 1. */
  instance: string
  /** The run whose call started it. */
  parent?: string
  history: History
  turns: number
  usage: Usage
  /** For each model, the end of the last wait that it asked for. */
  restsUntil: Readonly<Record<number, number>>
  /** How many owners in a row have claimed the run, and then neither finished a step nor handed it over. */
  fruitlessClaims: number

  // The latest exchange.
  status: Status
  reason?: Reason
  /** The input that began it: the very item that is in the history. */
  task?: InputItem
  exchangeTurns: number
  /** Its running time, without waits for a person and time with no owner. */
  spentMs: number
  /** The time up to which `spentMs` is counted. */
  countedTo: number
  text: string
  /** Its last reply, if that had no calls. */
  final?: DraftOf<'replied'>
  stopping?: DraftOf<'stop_requested'>['cause']
  /** Input that waits for a legal place in the history. */
  queued: readonly Message[]
  /** Input that a cancel overtook. */
  returned: readonly Message[]

  // The latest turn.
  calls: readonly Call[]
  /** The request in flight. `seq` is that of its start, and `summarises` counts the items that it will replace. */
  attempt?: { seq: number; summarises?: number }
  tries?: Tries
  /** How often the request for this turn has been too large. */
  overflows: number
  /** A summary that is due. Each of its own overflows halves the text to be summarised. */
  compaction?: { forOverflow: boolean; halvings: number }
  /** Why the latest compaction was given up, if it was. */
  compactionFailure?: Reason
}

export const initialState: State = {
  seq: 0,
  context: undefined,
  instance: '',
  parent: undefined,
  history: noHistory,
  turns: 0,
  usage: { inputTokens: 0, outputTokens: 0 },
  restsUntil: {},
  fruitlessClaims: 0,
  status: 'succeeded',
  reason: undefined,
  task: undefined,
  exchangeTurns: 0,
  spentMs: 0,
  countedTo: 0,
  text: '',
  final: undefined,
  stopping: undefined,
  queued: [],
  returned: [],
  calls: [],
  attempt: undefined,
  tries: undefined,
  overflows: 0,
  compaction: undefined,
  compactionFailure: undefined,
}

export function inExchange({ status }: State): boolean {
  return status === 'running' || status === 'waiting'
}

/** True while the run needs an owner. */
export function hasWork(state: State): boolean {
  return state.status === 'running' || state.compaction !== undefined
}

/** Format 1 records no child, and a crash can come before the record. But every child is given a `task`. */
export function mayHaveChild({ item, starts, child }: Pick<Call, 'item' | 'starts' | 'child'>): boolean {
  return child !== undefined || (starts > 0 && item.args.includes('"task"'))
}

export function callOf(state: State, callId: string): Call | undefined {
  return state.calls.find(({ item }) => item.id === callId)
}
