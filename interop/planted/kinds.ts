// Kinds of bug that users of agent frameworks have reported in public. Each flaw is a branch in `agent/`, found by
// searching for its name.

/** What each flaw makes the agent do. */
export const flaws = {
  'cancel-during-tool': 'A call that was running at a cancel never gets a result',
  'crash-before-tool-result': 'Recovery leaves an interrupted call open',
  'cancel-before-first-output': 'A turn that ended before any output is stored as an empty message',
  'sibling-failure-drops-results': "One tool's error replaces the results of its whole batch",
  'cancel-misses-child-run': 'A subagent works on after its parent was cancelled',
  'resume-reruns-finished-sibling': 'After a pause for approval, the whole batch runs again',
  'checkpoint-overtakes-result': 'A result and the checkpoint after it are written at once',
  'fallback-replays-finished-tools': 'The fallback provider starts from the bare prompt',
  'retry-keeps-failed-attempt': 'A retry adds to what the failed attempt had streamed',
  'mixed-batch-loses-result': 'A result from before a pause counts as already sent',
  'parallel-approvals-crossed': "Decisions are looked up by the tool's name",
  'second-approval-resends-result': 'The result of an earlier approved call is sent again with a later one',
  'approval-lost-on-restore': 'A restored conversation has forgotten its approvals',
  'approval-outlives-cancel': 'An approval that comes after a cancel still runs the tool',
  'input-splits-call-from-result': 'Input is stored at once, even between a call and its result',
  'input-after-last-queue-check': 'Input is accepted while the exchange is being closed, and then waits',
  'input-as-compaction-starts': 'Input that comes during a compaction is lost with the old history',
  'cancel-strands-queued-input': 'A cancel moves queued input into the history, where nothing answers it',
  'handled-input-resurfaces': 'A compaction repeats the last mid-run instruction as if it were new',
  'same-id-twice-in-response': 'Two calls with one id are taken as they come',
  'clean-close-without-finish': 'A stream that closes early counts as a whole reply',
  'stream-stalls': "Keep-alives put off a stream's deadline",
  'error-inside-ok-stream': 'An error inside a stream is never retried',
  'cut-off-arguments-executed': 'Arguments that were cut off are patched up and run',
  'unbounded-retry-wait': 'Any wait that the provider asks for is obeyed, even one of days',
  'foreign-reasoning-on-fallback': "One provider's signed reasoning goes to the other",
  'foreign-call-id-on-fallback': "One provider's call ids go to the other as they are",
  'compaction-splits-batch': 'A compaction may cut between a call and its results',
  'compaction-never-fits': 'An overflow is answered with compactions without end',
  'fork-undoes-compaction': "A fork's summary points at the parent's ids, so the old turns return",
  'chunk-splits-character': 'Each network chunk is decoded by itself',
  'torn-record-swallows-next': 'The next record is appended to a half-written one',
  'two-processes-one-session': 'A second process drives a conversation that has an owner',
  'unreadable-verdict-scored-wrong': 'A verdict that cannot be read scores zero',
  'judge-failure-scored-pass': 'A check whose judge failed is left out of the score',
  'outage-counted-as-model-failure': "A provider's outage scores as a wrong answer",
  'retrieval-never-satisfied': 'The budget of searches is only told to the model, and never enforced',
} as const

export type Flaw = keyof typeof flaws

/** Kinds that are not planted, since their harm lies where no explorer looks. They count as misses. */
export const outOfSight = {
  'timeout-leaves-descendants': "The harm is in a real process tree, inside a tool's own code",
  'exited-command-pipe-held': "The harm is in a real process tree, inside a tool's own code",
  'secret-in-error-span': 'The harm is in exported telemetry',
  'redacted-value-reappears': 'The harm is in exported telemetry',
  'spans-unbalanced-on-failure': 'The harm is in exported telemetry',
} as const
