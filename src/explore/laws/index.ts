import { approvalFirst, effectOnce, quietAfterCancel, wholeArguments } from './effects.ts'
import type { LawDefinition } from './law.ts'
import { inputDelivered, remembersResults } from './losses.ts'
import { pairedHistory, resumeCompletes, retryAfter, terminates, usableAfterwards } from './progress.ts'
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
  retryAfter,
  remembersResults,
  inputDelivered,
  honestSuccess,
]
