// What the page needs of a search besides its report: the ledgers of the runs that the report tells of, and what came of
// each move at each point. It holds the runs as they were, so whoever shows any of it must mask it.

import type { Finding, MoveKind } from '../report.ts'
import type { Ledger } from '../world/ledger.ts'
import type { Charge } from './judge.ts'
import type { PlayedRun } from './run.ts'
import type { RunResult } from './runner.ts'

export interface TracedRun {
  ledger: Ledger
  /** Each label, with the length that the ledger had when its move was made. */
  moves: { label: string; at: number; isOrder: boolean }[]
  charges: readonly Charge[]
}

/** One move at one point, over all the runs that ended with it. */
export interface Trial {
  kind: MoveKind | 'order'
  runs: number
  /** What those runs broke, and did not break without this move. */
  blamed: Pick<Charge, 'law' | 'tool' | 'isAdvice'>[]
  /** One of them broke nothing at all. */
  hasHeld: boolean
}

const keyOf = (labels: readonly string[]): string => labels.join('\n')
const nameOf = ({ law, tool, isAdvice }: Trial['blamed'][number]): string => `${law} ${tool} ${!isAdvice}`

function traced({ state, chooser }: PlayedRun, charges: readonly Charge[]): TracedRun {
  const moves = chooser.taken.map((label, index) => ({
    label,
    at: chooser.takenWhen[index] ?? 0,
    isOrder: !!chooser.takenAsOrder[index],
  }))
  return { ledger: state.ledger, moves, charges }
}

export class Trace {
  /** By point, in the order in which they were met, and then by move. */
  readonly trials = new Map<string, Map<string, Trial>>()
  readonly #runs = new Map<string, TracedRun>()
  /** What each run broke, if anything. */
  readonly #broken = new Map<string, string[]>()

  /** Keeps a run that the report may tell of. */
  keep(run: PlayedRun, charges: readonly Charge[] = []): void {
    const key = keyOf(run.chooser.taken)
    if (charges.length > 0 || !this.#runs.has(key)) this.#runs.set(key, traced(run, charges))
  }

  runOf({ replay }: Pick<Finding, 'replay'>): TracedRun | undefined {
    return this.#runs.get(keyOf(replay))
  }

  /** Notes how a judged run's last move went, and the moves that were on offer after it. */
  add({ taken, takenAt, kinds, branches, charges }: RunResult): void {
    for (const { point = '', move = '', labels, kinds: theirs } of branches) {
      const isOrder = labels.length > taken.length && theirs.length === kinds.length
      this.#trial(point, move, isOrder ? undefined : theirs.at(-1))
    }
    if (charges.length > 0) this.#broken.set(keyOf(taken), charges.map(nameOf))
    const [point, label] = [takenAt.at(-1), taken.at(-1)]
    if (point === undefined || label === undefined) return
    const trial = this.#trial(point, label.slice(point.length + 2), kinds.at(-1))
    const before = this.#broken.get(keyOf(taken.slice(0, -1))) ?? []
    trial.runs++
    trial.hasHeld ||= charges.every(({ isAdvice }) => isAdvice)
    for (const { law, tool, isAdvice } of charges) {
      const name = nameOf({ law, tool, isAdvice })
      if (!before.includes(name) && !trial.blamed.some((other) => nameOf(other) === name))
        trial.blamed.push({ law, tool, isAdvice })
    }
  }

  #trial(point: string, move: string, kind: MoveKind | undefined): Trial {
    const moves = this.trials.get(point) ?? new Map<string, Trial>()
    const trial = moves.get(move) ?? { kind: kind ?? 'order', runs: 0, blamed: [], hasHeld: false }
    this.trials.set(point, moves.set(move, trial))
    return trial
  }
}
