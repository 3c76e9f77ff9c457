// The schedules still to be run. Those of one label come first, so that a first failure is already short. When they are
// more than the runs allowed, each point and each move gets a turn, and the seed picks the rest. A shard takes its part
// of them as the whole search would choose it, and all that branches off that part.
//
// Longer schedules are far too many, and most are alike: a dozen errors that all lead to one retry, each followed by
// every move at every later point. So they are sorted into classes, which take turns (`turns.ts`), and a small class is
// tried as soon as a large one. Every other turn goes to the shortest schedules, and the rest to deeper ones. With runs
// enough, all are played.

import { createHash } from 'node:crypto'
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
  disruptions: number
  shard?: Shard
}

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
  readonly #calmPoints: ReadonlySet<string | undefined>
  readonly #deepest: number
  /** Of the first schedules, those whose branches have not come yet. */
  #awaited: number
  #runsLeft: number
  #hasDropped: boolean

  constructor(first: readonly Schedule[], { runs, seed, shard, disruptions }: Budget) {
    const random = randomFrom(seed)
    this.#hasDropped = first.length > runs
    const chosen = this.#hasDropped ? mostVaried(first, runs, random) : first
    const ranked = chosen.map((schedule, index) => ({ ...schedule, rank: [index] }))
    this.#first = (shard ? partOf(ranked, shard) : ranked).reverse()
    this.#awaited = this.#first.length
    this.#runsLeft = runs - chosen.length
    this.#longer = new Turns(random)
    this.#calmPoints = new Set(first.map(({ point }) => point))
    // Orders are no disruptions, so a schedule can be of any length.
    this.#deepest = disruptions + 2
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
  add({ rank, move = '' }: Ranked, branches: readonly Schedule[]): void {
    if (rank.length === 1) this.#awaited--
    // Runs that went on through the same points are alike, whatever was done to them.
    const course = [...new Set(branches.map(({ point }) => point))].join()
    branches.forEach((branch, index) => {
      const { labels, kinds, point = '' } = branch
      const length = Math.min(labels.length, this.#deepest)
      // A point that the undisturbed run lacks is in a retry, a resume or a summary: in the code that is least used.
      const isInRecovery = !this.#calmPoints.has(point)
      const classes = [length === 2, length, isInRecovery, kinds.at(-1), kinds.at(-2), course, point, move]
      this.#longer.add(classes, { ...branch, rank: [...rank, index] })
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
