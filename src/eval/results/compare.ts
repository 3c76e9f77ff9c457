import { EvalSetupError } from '../errors.ts'
import { type Estimate, pairedTest, type Range, rangeOf, scoreOf, sum, type Tally, withAll } from './statistics.ts'
import type { Counts, Results } from './summary.ts'

interface Side {
  folder: string
  agent: string
  /** pass@1 on the tasks that were compared, with its 95% Wilson score interval. */
  score: Estimate
  /** Trials that ended in an error, in the tasks that both sides have. */
  errors: number
  /** Trials of those tasks that were planned, and have not run. */
  missing: number
  /** Of pass@1 on those tasks. Absent if there is no error. */
  range?: Range
}

export interface Comparison {
  /**
   * `noise` means that the trials cannot tell the two apart, and not that they are equal. `inconclusive` means that the
   * trials with no score could hide a loss: the second is worse in `worstCase`.
   */
  verdict: 'better' | 'worse' | 'noise' | 'inconclusive'
  /** The second score less the first. */
  difference: number
  pValue: number
  /** If every trial with no score were a pass in the first and a fail in the second. Absent if there is none. */
  worstCase?: { difference: number; pValue: number }
  method: string
  before: Side
  after: Side
  tasks: { name: string; before: Tally; after: Tally }[]
  leftOut: { name: string; reason: string }[]
}

const significance = 0.05

type Pair<Each> = readonly [before: Each, after: Each]

function tested(pairs: readonly Pair<Tally>[]): Pick<Comparison, 'verdict' | 'difference' | 'pValue'> {
  const rate = ({ passed, scored }: Tally): number => passed / scored
  const difference = sum(pairs.map(([was, is]) => rate(is) - rate(was))) / pairs.length
  const { p, direction } = pairedTest(pairs)
  // The test weighs trials and the scores weigh tasks, so with uneven counts they can point different ways.
  const isReal = p < significance && direction === Math.sign(difference)
  return { verdict: !isReal ? 'noise' : difference > 0 ? 'better' : 'worse', difference, pValue: p }
}

const unscored = ({ errors, missing }: Counts): number => errors + missing

/** Pairs two evals by task, and says whether the second differs from the first by more than chance. */
export function compareResults(before: Results, after: Results): Comparison {
  const [first, second] = [before, after].map(({ tasks }) => new Map(tasks.map((task) => [task.name, task])))
  const shared: Pair<Counts>[] = []
  const tasks: Comparison['tasks'] = []
  const leftOut: Comparison['leftOut'] = []
  for (const name of new Set([...before.tasks, ...after.tasks].map((task) => task.name))) {
    const [was, is] = [first?.get(name), second?.get(name)]
    if (!was || !is) leftOut.push({ name, reason: `it is only in the ${was ? 'first' : 'second'}` })
    else if (was.digest !== is.digest) leftOut.push({ name, reason: 'the task itself changed' })
    else {
      shared.push([was, is])
      const tally = ({ passed, scored }: Tally): Tally => ({ passed, scored })
      if (was.scored && is.scored) tasks.push({ name, before: tally(was), after: tally(is) })
      else leftOut.push({ name, reason: `it has no scored trial in the ${was.scored ? 'second' : 'first'}` })
    }
  }
  const sideOf = (side: 'before' | 'after', { folder, agent }: Results): Side => {
    const tallies = tasks.map((task) => task[side])
    const score = scoreOf(tallies, 1)?.anyPass
    if (!score) {
      throw new EvalSetupError(
        'These results cannot be compared: no task has the same content and a scored trial in both.',
      )
    }
    const own = shared.map((pair) => pair[side === 'before' ? 0 : 1])
    const total = (kind: 'errors' | 'missing'): number => sum(own.map((counts) => counts[kind]))
    return { folder, agent, score, errors: total('errors'), missing: total('missing'), range: rangeOf(own, 1)?.anyPass }
  }
  const sides = { before: sideOf('before', before), after: sideOf('after', after) }
  const seen = tested(tasks.map((task) => [task.before, task.after]))
  const { verdict: atWorst, ...worstCase } = tested(
    shared.map(([was, is]) => [withAll(was, unscored(was), 'pass'), withAll(is, unscored(is), 'fail')]),
  )
  // A gain must hold in the worst case too.
  const verdict =
    seen.verdict === 'worse'
      ? 'worse'
      : atWorst === 'worse'
        ? 'inconclusive'
        : atWorst === seen.verdict
          ? atWorst
          : 'noise'
  const method = 'two-sided exact permutation test, paired by task'
  return { ...seen, verdict, ...(shared.flat().some(unscored) && { worstCase }), method, ...sides, tasks, leftOut }
}
