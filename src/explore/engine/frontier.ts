// The schedules still to be run. Those of one label come first, so that a first failure is already short. When they are
// more than the runs allowed, each point and each move gets a turn, and the seed picks the rest. A shard takes its part
// of them as the whole search would choose it, and all that branches off that part.
//
// Longer schedules are far too many, and most are alike: a dozen errors that all lead to one retry, each followed by
// every move at every later point. So they are sorted into classes, which take turns (`turns.ts`), and a small class is
// tried as soon as a large one. Each number of disruptions is a class too, so deep runs are mixed in from the
// start. With runs enough, all are played.

import { createHash } from 'node:crypto'
import type { MoveKind } from '../report.ts'
import type { Schedule } from './chooser.ts'
import { randomFrom, Turns } from './turns.ts'

/** `index` counts from 1. */
export interface Shard {
  index: number
  count: number
}

/** `rank` is its place in the tree of schedules, by which the first of equal findings is told. */
export type Ranked = Schedule & { rank: readonly number[] }

export interface Budget {
  runs: number
  seed: number
  shard?: Shard
}

/** These meet each other in use, and leave the agent in another state than before. */
const everyday: readonly MoveKind[] = ['cancel', 'crash', 'fault', 'throw', 'deny', 'steer']

/** How many schedules are held for each run that is left. Past that, the large classes are thinned. */
const heldForEachRun = 8

/** By a hash of the label, so that machines agree even if they come to the points in different orders. */
function partOf(level: readonly Ranked[], { index, count }: Shard): Ranked[] {
  // The reversed run is also one of the runs that branch off its first move, and is played only once.
  const orders = level.filter(({ kinds, isReversed }) => kinds.length === 0 && !isReversed)
  const reversal = orders.findLast(({ point }) => point === orders[0]?.point)?.labels[0]
  const hashOf = (label = reversal ?? ''): number => createHash('sha256').update(label).digest().readUInt32BE()
  return level.filter(({ labels }) => hashOf(labels[0]) % count === index - 1)
}

/** In rounds. Each gives one more turn to every point and then to every move, to both at once where it can. */
function mostVaried(schedules: readonly Schedule[], count: number, random: () => number): Schedule[] {
  const shuffled = schedules.map((schedule) => ({ schedule, by: random() })).sort((a, b) => a.by - b.by)
  const picked = schedules.filter(({ isReversed }) => isReversed)
  const left = new Set(shuffled.flatMap(({ schedule }) => (schedule.isReversed ? [] : schedule)))
  while (picked.length < count) {
    const [points, moves] = [new Set<unknown>(), new Set<unknown>()]
    const pick = (isDue: (schedule: Schedule) => boolean): void => {
      for (const schedule of left) {
        if (!isDue(schedule)) continue
        left.delete(schedule)
        picked.push(schedule)
        points.add(schedule.point)
        moves.add(schedule.move)
      }
    }
    pick(({ point, move }) => !points.has(point) && !moves.has(move))
    pick(({ point }) => !points.has(point))
    pick(({ move }) => !moves.has(move))
  }
  return picked.slice(0, count)
}

export class Frontier {
  readonly #first: Ranked[]
  readonly #longer: Turns<Ranked>
  /** Of the first schedules, those whose branches have not come yet. */
  #awaited: number
  #runsLeft: number
  #hasDropped: boolean

  constructor(first: readonly Schedule[], { runs, seed, shard }: Budget) {
    const random = randomFrom(seed)
    this.#hasDropped = first.length > runs
    const chosen = this.#hasDropped ? mostVaried(first, runs, random) : first
    const ranked = chosen.map((schedule, index) => ({ ...schedule, rank: [index] }))
    this.#first = (shard ? partOf(ranked, shard) : ranked).reverse()
    this.#awaited = this.#first.length
    this.#runsLeft = runs - chosen.length
    this.#longer = new Turns(random)
  }

  /** Some schedule was left out. */
  get isSampled(): boolean {
    return this.#hasDropped || this.#longer.size > this.#runsLeft
  }

  /** How many more will be run, as far as is known. */
  get size(): number {
    return this.#first.length + Math.min(this.#longer.size, this.#runsLeft)
  }

  /** Nothing, if the search is over or if more must be added first. */
  next(): Ranked | undefined {
    if (this.#awaited > 0) return this.#first.pop()
    const schedule = this.#runsLeft > 0 ? this.#longer.take() : undefined
    if (schedule) this.#runsLeft--
    return schedule
  }

  /** To be called once for each schedule that was taken, with those that its run has offered. */
  add({ rank, move, type, isSoon: wasSoon }: Ranked, branches: readonly Schedule[]): void {
    if (rank.length === 1) this.#awaited--
    branches.forEach((branch, index) => {
      const { kinds } = branch
      // Most bugs of this depth need each disruption to come while the agent still deals with the one before.
      const isSoon = !!branch.isSoon && (rank.length === 1 || !!wasSoon)
      const isEveryday = kinds.every((kind) => everyday.includes(kind))
      const classes = [kinds.length, isEveryday, isSoon, kinds.join(), type, branch.move, move]
      this.#longer.add(classes, { ...branch, isSoon, rank: [...rank, index] })
    })
    if (this.#longer.size <= 2 * heldForEachRun * this.#runsLeft) return
    this.#hasDropped = true
    this.#longer.thinTo(heldForEachRun * this.#runsLeft)
  }

  /** The schedule that was just taken has turned out to be one that was already played. */
  giveBack(schedule: Ranked, branches: readonly Schedule[]): void {
    this.#runsLeft++
    this.add(schedule, branches)
  }
}
