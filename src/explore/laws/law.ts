import type { Harm, Law, MoveKind } from '../report.ts'
import type { FileDifference, Need } from '../world/host.ts'
import type { Ledger } from '../world/ledger.ts'
import type { Timing } from '../world/state.ts'
import type { Habits } from './habits.ts'

/** All that a law may read. */
export interface Evidence {
  ledger: Ledger
  habits: Habits
  /** The kinds of this run's disruptions. */
  kinds: readonly MoveKind[]
  timing: Timing
  /** The agent's value is all that it has printed. */
  isPrinted: boolean
  /** Empty unless the host sees files. */
  files: readonly FileDifference[]
  needsApproval: readonly string[]
}

export interface Breach {
  /** The index of the last entry that its story needs. */
  at: number
  message: string
  /** The name of the tool that it concerns. */
  tool?: string
  /** Sound designs differ here, so it fails no test. */
  isAdvice?: boolean
  /** It rests on a comparison with the undisturbed run's files. */
  isByFiles?: boolean
  /** It stands only if the agent succeeds with the move of this label in place of the run's last. */
  control?: string
}

export interface LawDefinition {
  name: Law
  harm: Harm
  /** What usually mends it, in one sentence. The law's section of docs/laws.md says more. */
  cure: string
  /** Without these it can judge nothing. */
  needs: readonly Need[]
  /** Whether the run gave it anything to judge. */
  applies(evidence: Evidence): boolean
  check(evidence: Evidence): Iterable<Breach>
}
