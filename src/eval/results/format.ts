import * as v from 'valibot'

// The stored format of eval results. Version 2 added `control`, and scores tests that the agent's work
// hung or broke as a fail. A trial of version 1 is read as it was stored.

export const formatName = 'tableread-eval'
export const formatVersion = 2

const count = v.pipe(v.number(), v.integer(), v.minValue(0))
const fileName = v.pipe(v.string(), v.regex(/^(?!\.\.?$)[^/]+$/))

export const manifestSchema = v.object({
  format: v.literal(formatName),
  version: v.picklist([1, formatVersion]),
  startedAt: v.string(),
  /** For people. */
  agent: v.string(),
  confined: v.boolean(),
  /** What must be the same for an eval to resume, by the words that name it. */
  conditions: v.record(v.string(), v.string()),
  tasks: v.array(v.object({ name: fileName, digest: v.string(), trials: count })),
})

export const trialSchema = v.object({
  task: fileName,
  /** From 1. */
  number: count,
  /** Whether the task was achieved. An `error` is neither a pass nor a fail. */
  outcome: v.picklist(['pass', 'fail', 'error']),
  /** The causes are `model`, `tests`, `tests_timeout`, `judge`, `sandbox` and `agent`. Later releases may add some. */
  error: v.optional(v.object({ cause: v.string(), message: v.string() })),
  /** `ended` is `normally`, `abnormally`, `timeout`, `flood` or `not_started`. */
  agent: v.object({ ended: v.string(), detail: v.string(), durationMs: v.number() }),
  /** `unknown` counts the calls whose result does not say how it went. Absent if nothing saw the agent's calls. */
  tools: v.optional(v.object({ succeeded: count, failed: count, unknown: count })),
  /** The agent ended normally, and the task was not achieved. */
  falseSuccess: v.boolean(),
  /** `kind` is `tests`, `unchanged`, `ran` or `rubric`. */
  checks: v.array(v.object({ kind: v.string(), passed: v.boolean(), text: v.string() })),
  reward: v.optional(v.number()),
  /**
   * The second run of the tests, if the trial needed one. `on` is `solution` or `start`. `ended` is `passed`, `failed`,
   * `stopped`, `broke` or `unequipped`.
   */
  control: v.optional(v.object({ on: v.string(), ended: v.string(), text: v.string() })),
  /** Absent if nothing saw the agent's requests. `models` are the names that they asked for. */
  usage: v.optional(
    v.object({ requests: count, inputTokens: v.number(), outputTokens: v.number(), models: v.array(v.string()) }),
  ),
  startedAt: v.string(),
  durationMs: v.number(),
  /** The files beside `result.json`. */
  evidence: v.array(fileName),
})

export type Manifest = v.InferOutput<typeof manifestSchema>
export type Trial = v.InferOutput<typeof trialSchema>
export type Check = Trial['checks'][number]
export type Control = NonNullable<Trial['control']>

export const evidenceNames = {
  diff: 'changes.diff',
  tests: 'tests.log',
  control: 'control.log',
  agent: 'agent.log',
  transcript: 'transcript.json',
  timeline: 'timeline.html',
} as const

export type Evidence = Partial<Record<keyof typeof evidenceNames, string>>

/** From the results folder. */
export function pathOf({ task, number }: Pick<Trial, 'task' | 'number'>): string {
  return `trials/${task}/${number}`
}

/** An error gets another try, except where the agent's own code may be what hung: that would be a second chance. */
export function isFinished({ error }: Trial): boolean {
  return !error || error.cause === 'tests_timeout'
}

/** The tasks whose tests have been seen to pass, in a trial or in a control run. */
export function provenTasks(trials: readonly Trial[]): Set<string> {
  const isProof = ({ checks, control }: Trial): boolean =>
    control?.ended === 'passed' || checks.some(({ kind, passed }) => kind === 'tests' && passed)
  return new Set(trials.filter(isProof).map(({ task }) => task))
}
