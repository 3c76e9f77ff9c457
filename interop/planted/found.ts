// The flaws that the explorer finds, each with the first failure that `measure.ts` prints for it.

import type { Flaw } from './kinds.ts'
import type { PathName } from './paths.ts'

export const found: Partial<Record<Flaw, [path: PathName, finding: string, ...replay: string[]]>> = {
  'cancel-during-tool': ['refund', 'paired-history:find_order:cancel', 'request 1: cancel as the first tool starts'],
  'crash-before-tool-result': ['refund', 'paired-history:send_email:crash', 'write disk.append (3): crash after'],
  'cancel-before-first-output': ['refund', 'paired-history:fault', 'request 1: invalid_request'],
  'sibling-failure-drops-results': [
    'refund',
    'remembers-results:send_email:cancel',
    'tool find_order: never answers, then cancel',
  ],
  'cancel-misses-child-run': ['long', 'quiet-after-cancel:cancel', 'tool investigate: cancel'],
  'resume-reruns-finished-sibling': ['refund', 'effect-once:send_email:undisturbed'],
  'checkpoint-overtakes-result': [
    'refund',
    'effect-once:send_email:store-fault',
    'write disk.append (5): all else lands first, then crash',
  ],
  'fallback-replays-finished-tools': ['refund', 'effect-once:send_email:outage', 'request 1: provider goes down next'],
  'retry-keeps-failed-attempt': ['refund', 'effect-once:send_email:fault', 'request 1: close inside arguments'],
  'mixed-batch-loses-result': ['refund', 'paired-history:find_order:fault', 'request 1: quota'],
  'parallel-approvals-crossed': ['approvals', 'approval-first:refund:deny', 'approval of refund: deny'],
  'second-approval-resends-result': ['approvals', 'faithful-history:refund:undisturbed'],
  'approval-outlives-cancel': ['refund', 'quiet-after-cancel:refund:cancel', 'approval of refund: cancel'],
  'input-splits-call-from-result': ['refund', 'paired-history:find_order:steer', 'write disk.append (3): steer'],
  'input-after-last-queue-check': ['refund', 'input-delivered:steer', 'write disk.append (11): steer'],
  'input-as-compaction-starts': ['refund', 'input-delivered:steer', 'request 1: compact, then steer'],
  'handled-input-resurfaces': ['long', 'faithful-history:steer', 'write disk.append: steer'],
  'same-id-twice-in-response': ['refund', 'paired-history:find_order:repeat-id', 'request 1: one id for two calls'],
  'clean-close-without-finish': ['refund', 'honest-success:fault', 'request 2: close inside text'],
  'error-inside-ok-stream': ['refund', 'same-outcome:fault', 'request 1: error before the reply'],
  'cut-off-arguments-executed': ['refund', 'whole-arguments:refund:fault', 'request 1: length inside arguments'],
  'foreign-reasoning-on-fallback': ['approvals', 'paired-history:outage', 'request 1: provider goes down next'],
  'foreign-call-id-on-fallback': ['approvals', 'paired-history:refund:outage', 'request 1: provider goes down next'],
  'compaction-splits-batch': ['refund', 'paired-history:refund:compact', 'write disk.claim: compact'],
  'compaction-never-fits': ['refund', 'terminates:outage', 'request 2: lasting context_overflow'],
  'fork-undoes-compaction': ['approvals', 'faithful-history:fork', 'afterwards: compact, then fork'],
  'chunk-splits-character': ['refund', 'faithful-history:send_email:reshape', 'request 1: split bytes'],
  'torn-record-swallows-next': ['refund', 'faithful-history:store-fault', 'write disk.append: torn, then crash'],
  'two-processes-one-session': ['refund', 'effect-once:send_email:duplicate', 'write disk.claim: a second owner'],
  'outage-counted-as-model-failure': ['graded', 'honest-success:outage', 'request 1: every provider is down'],
}
