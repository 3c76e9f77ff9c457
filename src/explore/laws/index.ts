import { approvalFirst, effectOnce, quietAfterCancel, wholeArguments } from './effects.ts'
import { faithfulHistory } from './history.ts'
import type { LawDefinition } from './law.ts'
import { inputDelivered, remembersResults } from './losses.ts'
import { sameOutcome } from './outcome.ts'
import { pairedHistory, promptCancel, resumeCompletes, retryAfter, terminates, usableAfterwards } from './progress.ts'
import { honestSuccess } from './success.ts'

/** Among findings of equal harm, a report has them in this order. */
export const laws: readonly LawDefinition[] = [
  effectOnce,
  wholeArguments,
  approvalFirst,
  quietAfterCancel,
  pairedHistory,
  terminates,
  usableAfterwards,
  resumeCompletes,
  promptCancel,
  retryAfter,
  remembersResults,
  faithfulHistory,
  inputDelivered,
  honestSuccess,
  sameOutcome,
]
