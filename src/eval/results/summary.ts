import type { Manifest, Trial } from './format.ts'
import { type Range, rangeOf, type Score, scoreOf, sum, type Tally } from './statistics.ts'

/** `scored` is `passed` and `failed` together. `missing` trials were planned, and have not finished. */
export interface Counts extends Tally {
  failed: number
  errors: number
  missing: number
  falseSuccesses: number
}

export interface Results extends Omit<Manifest, 'tasks' | 'conditions'> {
  folder: string
  /** Every planned trial has finished and passed. */
  passed: boolean
  totals: Counts
  /** For k of 1, 2, 3, 5, 10, 20, 50 and 100, as far as the trials go, and for their own number. */
  scores: Score[]
  /** Of pass@1, also where no trial was scored. Absent if no trial ended in an error. */
  range?: Range
  /** How the scores' intervals were made. */
  intervalMethod: string
  tasks: (Counts & { name: string; digest: string })[]
  trials: Trial[]
}

const usualKs = [1, 2, 3, 5, 10, 20, 50, 100]

function countsOf(trials: readonly Trial[], planned: number): Counts {
  const having = (outcome: Trial['outcome']): number => trials.filter((trial) => trial.outcome === outcome).length
  const [passed, failed, errors] = [having('pass'), having('fail'), having('error')]
  const falseSuccesses = trials.filter((trial) => trial.falseSuccess).length
  return { scored: passed + failed, passed, failed, errors, missing: planned - trials.length, falseSuccesses }
}

export function resultsOf(folder: string, manifest: Manifest, trials: Trial[]): Results {
  const { conditions: _conditions, tasks: planned, ...about } = manifest
  const byTask = Map.groupBy(trials, ({ task }) => task)
  const tasks = planned.map(({ name, digest, trials }) => ({
    name,
    digest,
    ...countsOf(byTask.get(name) ?? [], trials),
  }))
  const maxK = tasks.reduce((largest, { scored }) => Math.max(largest, scored), 1)
  const ks = [...usualKs.filter((k) => k < maxK), maxK]
  const totals = countsOf(trials, sum(planned.map(({ trials }) => trials)))
  return {
    ...about,
    folder,
    passed: totals.passed > 0 && totals.failed + totals.errors + totals.missing === 0,
    totals,
    scores: ks.flatMap((k) => scoreOf(tasks, k) ?? []).map((score) => ({ ...score, range: rangeOf(tasks, score.k) })),
    range: rangeOf(tasks, 1)?.anyPass,
    intervalMethod: '95% Wilson score interval',
    tasks,
    trials,
  }
}
