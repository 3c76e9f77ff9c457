/** Of one task: the trials that have a verdict, and those of them that passed. */
export interface Tally {
  scored: number
  passed: number
}

export interface Estimate {
  value: number
  /** A 95% interval. */
  low: number
  high: number
}

/** What a score would be if every error were a fail, and if every error were a pass. */
export interface Range {
  low: number
  high: number
}

export interface Score {
  k: number
  /** The denominator: how many tasks have at least `k` scored trials. */
  tasks: number
  /** pass@k: the chance that at least one of k trials passes. */
  anyPass: Estimate
  /** pass^k: the chance that all of k trials pass. */
  allPass: Estimate
  /** Absent if no trial ended in an error. */
  range?: { anyPass: Range; allPass: Range }
}

const z = 1.959963984540054

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0)

/** C(some, k) / C(all, k): the chance that k draws without replacement are all from `some`. */
function allDrawnFrom(some: number, all: number, k: number): number {
  let chance = some < k ? 0 : 1
  for (let drawn = 0; drawn < k && chance > 0; drawn++) chance *= (some - drawn) / (all - drawn)
  return chance
}

function wilson(value: number, size: number): Estimate {
  const pull = (z * z) / size
  const centre = (value + pull / 2) / (1 + pull)
  const reach = Math.sqrt(pull * value * (1 - value) + (pull * pull) / 4) / (1 + pull)
  return { value, low: value === 0 ? 0 : centre - reach, high: value === 1 ? 1 : centre + reach }
}

/**
 * Each task weighs the same. Its estimate varies no more than the mean of its floor(n / k) separate groups of k trials,
 * so the Wilson interval takes those groups as its sample.
 */
export function scoreOf(tallies: readonly Tally[], k: number): Score | undefined {
  const usable = tallies.filter(({ scored }) => scored >= k)
  const tasks = usable.length
  if (tasks === 0) return undefined
  const size = tasks ** 2 / sum(usable.map(({ scored }) => 1 / Math.floor(scored / k)))
  const estimate = (chance: (tally: Tally) => number): Estimate => wilson(sum(usable.map(chance)) / tasks, size)
  return {
    k,
    tasks,
    anyPass: estimate(({ scored, passed }) => 1 - allDrawnFrom(scored - passed, scored, k)),
    allPass: estimate(({ scored, passed }) => allDrawnFrom(passed, scored, k)),
  }
}

/** The tally if `unknown` more trials had all ended this way. */
export function withAll({ scored, passed }: Tally, unknown: number, outcome: 'pass' | 'fail'): Tally {
  return { scored: scored + unknown, passed: passed + (outcome === 'pass' ? unknown : 0) }
}

/** It is over the tasks that have k trials with their errors counted, so it may take in more than the score does. */
export function rangeOf(tasks: readonly (Tally & { errors: number })[], k: number): Score['range'] {
  const scoreIf = (outcome: 'pass' | 'fail'): Score | undefined =>
    scoreOf(
      tasks.map((task) => withAll(task, task.errors, outcome)),
      k,
    )
  const [low, high] = tasks.some(({ errors }) => errors > 0) ? [scoreIf('fail'), scoreIf('pass')] : []
  if (!low || !high) return undefined
  return {
    anyPass: { low: low.anyPass.value, high: high.anyPass.value },
    allPass: { low: low.allPass.value, high: high.allPass.value },
  }
}

/** If the agents are alike, the second one's share of a task's passes is hypergeometric. It starts at `minPasses`. */
function chancesOf(before: Tally, after: Tally): { minPasses: number; chances: number[] } {
  const passes = before.passed + after.passed
  const minPasses = Math.max(0, passes - before.scored)
  const logs = [0]
  for (let own = minPasses; own < Math.min(passes, after.scored); own++) {
    const ratio = ((passes - own) * (after.scored - own)) / ((own + 1) * (before.scored - passes + own + 1))
    logs.push((logs.at(-1) as number) + Math.log(ratio))
  }
  const peak = Math.max(...logs)
  const weights = logs.map((log) => Math.exp(log - peak))
  const total = sum(weights)
  return { minPasses, chances: weights.map((weight) => weight / total) }
}

/**
 * An exact permutation test that exchanges trials only within their task. With one trial a side it is McNemar's exact
 * test, and with one task Fisher's. `p` is twice the smaller tail, and `direction` is 1 if the second did better.
 */
export function pairedTest(pairs: readonly (readonly [Tally, Tally])[]): { p: number; direction: number } {
  let totals = [1]
  let seen = 0
  for (const [before, after] of pairs) {
    const { minPasses, chances } = chancesOf(before, after)
    const next = new Array<number>(totals.length + chances.length - 1).fill(0)
    for (const [total, chance] of totals.entries()) {
      for (const [own, ownChance] of chances.entries())
        next[total + own] = (next[total + own] ?? 0) + chance * ownChance
    }
    totals = next
    seen += after.passed - minPasses
  }
  const [below, above] = [sum(totals.slice(0, seen + 1)), sum(totals.slice(seen))]
  return { p: Math.min(1, 2 * Math.min(below, above)), direction: Math.sign(below - above) }
}
