// Tells a run's own breaches from those that it only repeats. An ordinary search folds a finding into any with fewer
// kinds of disruption, which is harmless while that one fails the test. A known finding passes, so it may stand only
// for its echoes: the very same breach, as often, in a run that has the same moves and more. That is settled by playing
// the run with one move left out, so it does not depend on what else a shard or a sample has played.

import type { Charge } from './judge.ts'

const keyOf = (labels: readonly string[]): string => labels.join('\n')

function marksOf(charges: readonly Charge[]): string[] {
  const counts = new Map<string, number>()
  return charges.map(({ law, tool, message, isAdvice = false }) => {
    const mark = JSON.stringify([law, tool, message, isAdvice])
    counts.set(mark, (counts.get(mark) ?? 0) + 1)
    return `${mark} ${counts.get(mark)}`
  })
}

/** Plays and judges a schedule, if the agent still comes to its points. */
type Judge = (labels: readonly string[]) => Promise<void>

export class Echoes {
  readonly #marks = new Map<string, ReadonlySet<string>>()
  readonly #controls = new Map<string, Promise<void>>()

  /** The charges that the undisturbed run does not have. */
  beyondCalm(charges: readonly Charge[]): Charge[] {
    const marks = marksOf(charges)
    return charges.filter((_, at) => !this.#marks.get('')?.has(marks[at] as string))
  }

  /** Notes the charges of the run with these labels, and gives those that are no echo. Advice is left as it is. */
  async own(charges: readonly Charge[], labels: readonly string[], judge: Judge): Promise<Charge[]> {
    const marks = marksOf(charges)
    this.#marks.set(keyOf(labels), new Set(marks))
    let own = charges.map((charge, at) => ({ charge, mark: marks[at] as string }))
    const shorter = labels.length === 0 ? [] : [[], ...labels.map((_, at) => labels.toSpliced(at, 1)).reverse()]
    for (const fewer of shorter) {
      if (own.every(({ charge }) => charge.isAdvice)) break
      const key = keyOf(fewer)
      if (!this.#marks.has(key) && !this.#controls.has(key)) this.#controls.set(key, judge(fewer))
      await this.#controls.get(key)
      own = own.filter(({ charge, mark }) => charge.isAdvice || !this.#marks.get(key)?.has(mark))
    }
    return own.map(({ charge }) => charge)
  }
}
