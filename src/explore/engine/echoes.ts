// Tells a run's own breaches from those that it only repeats. An ordinary search folds a finding into any with fewer
// kinds of disruption, which is harmless while that one fails the test. A known finding passes, so it may stand only
// for its echoes: the very same breach, as often, in a run that has the same moves and more. The search settles that by
// playing the run with one move left out, so it does not depend on what else a shard or a sample has played.

import type { Charge } from './judge.ts'

function marksOf(charges: readonly Charge[]): string[] {
  const counts = new Map<string, number>()
  return charges.map(({ law, tool, message, isAdvice = false }) => {
    const mark = JSON.stringify([law, tool, message, isAdvice])
    counts.set(mark, (counts.get(mark) ?? 0) + 1)
    return `${mark} ${counts.get(mark)}`
  })
}

/** The charges that are no echoes of a simpler run's. */
export function beyond(simpler: readonly Charge[], charges: readonly Charge[]): Charge[] {
  const [echoed, marks] = [new Set(marksOf(simpler)), marksOf(charges)]
  return charges.filter((_, at) => !echoed.has(marks[at] as string))
}
