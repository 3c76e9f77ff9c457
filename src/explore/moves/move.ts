import { isFault } from '../../bench/script/reply.ts'
import type { MoveKind } from '../report.ts'
import type { Calibration } from '../world/calibration.ts'
import type { Slot } from '../world/calls.ts'
import type { Host, Machine, Need } from '../world/host.ts'
import type { Operation, RunState } from '../world/state.ts'
import type { User } from '../world/user.ts'

/** One thing that the explorer can do at a point. */
export interface Move {
  /** Users paste labels into tests, so a label keeps its meaning for good. */
  label: string
  /** Absent for a mere change of order. */
  kind?: MoveKind
  /** It lets another operation go first. */
  overtakes?: boolean
  /** The label of a move here that does the same until the agent tries again. This one is tried only if it does. */
  escalates?: string
  /** `onRetry` is to be called if the agent sends the same request again. */
  make(onRetry: () => void): void
}

/** The run, as a move may act on it. */
export interface Controls {
  host: Host
  state: RunState
  machine: Machine
  user: User
  calibration: Calibration | undefined
  /** This run's slot for one of the calibration's. */
  slotOf(known: Slot): Slot
  /** The script sets a limit on the size of a request. */
  hasContextWindow: boolean
  /** The kinds of fault that may be tried. All, if absent. */
  faults?: readonly string[]
}

export type Offer = Omit<Move, 'kind'>

/** A kind of disruption. Several definitions may share a kind. */
export interface MoveDefinition {
  kind: MoveKind
  needs: readonly Need[]
  /** What it can do to an operation that is waiting. The operation has left the queue when the move is made. */
  on?(operation: Operation, run: Controls): Offer[]
  /** What it can do at any moment, which `moment` tells for a story. `next` stays in the queue. */
  at?(moment: string, run: Controls, next?: Operation): Offer[]
}

export type Request = Extract<Operation, { type: 'request' }>

/** Offers moves at a request. One whose reply is already a fault, or is changed by an earlier move, gets no other. */
export function onRequest(offer: (request: Request, run: Controls) => Offer[]): MoveDefinition['on'] {
  return (operation, run) =>
    operation.type === 'request' && !operation.isChanged && !isFault(operation.plan) ? offer(operation, run) : []
}
