// The schedules still to be run. Those with the fewest labels come first, so that a first failure is already short.
// When a level has more than the runs that are left, each point and each move gets a turn, and the seed picks the rest.
// A shard takes its part of the first level as the whole search would choose it, and all that branches off that part.

import { createHash } from 'node:crypto'
import type { Schedule } from './chooser.ts'

/** `index` counts from 1. */
export interface Shard {
  index: number
  count: number
}

/** By a hash of the label, so that machines agree even if they come to the points in different orders. */
function partOf(level: readonly Schedule[], { index, count }: Shard): Schedule[] {
  // The reversed run is also one of the runs that branch off its first move, and is played only once.
  const orders = level.filter(({ kinds, isReversed }) => kinds.length === 0 && !isReversed)
  const reversal = orders.findLast(({ point }) => point === orders[0]?.point)?.labels[0]
  const hashOf = (label = reversal ?? ''): number => createHash('sha256').update(label).digest().readUInt32BE()
  return level.filter(({ labels }) => hashOf(labels[0]) % count === index - 1)
}

/** Mulberry32. */
export function randomFrom(seed: number): () => number {
  let state = seed >>> 0
  return () => {
    state = (state + 0x6d2b79f5) >>> 0
    const stirred = Math.imul(state ^ (state >>> 15), state | 1)
    const mixed = stirred ^ (stirred + Math.imul(stirred ^ (stirred >>> 7), stirred | 61))
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32
  }
}

interface Level {
  schedules: Schedule[]
  offered: number
}

export class Frontier {
  /** Some schedule was left out. */
  isSampled = false
  readonly #random: () => number
  readonly #levels: (Level | undefined)[] = []
  #runsLeft: number
  /** Until the first level is taken. */
  #shard: Shard | undefined

  constructor(runsLeft: number, seed: number, shard?: Shard) {
    this.#shard = shard
    this.#runsLeft = runsLeft
    this.#random = randomFrom(seed)
  }

  /** The first level is kept whole, to choose from. Deeper ones can be vast, so they are sampled as they come. */
  add(schedule: Schedule): void {
    const depth = Math.max(1, schedule.labels.length)
    const level = this.#levels[depth] ?? { schedules: [], offered: 0 }
    this.#levels[depth] = level
    const room = depth === 1 ? Infinity : this.#runsLeft
    const place =
      level.schedules.length < room ? level.schedules.length : Math.floor(this.#random() * (level.offered + 1))
    if (place < room) level.schedules[place] = schedule
    this.isSampled ||= ++level.offered > room
  }

  /**
   * Takes the branches of a level's runs, each under its run's index. They are added in that order, whichever run ends
   * first, and as soon as that allows, since all of them together may not fit in memory.
   */
  inOrder(): (index: number, branches: readonly Schedule[]) => void {
    const early = new Map<number, readonly Schedule[]>()
    let next = 0
    return (index, branches) => {
      early.set(index, branches)
      for (; early.has(next); early.delete(next++)) for (const branch of early.get(next) ?? []) this.add(branch)
    }
  }

  /** The next schedules, which may be run in any order. None, when the search is over. */
  take(): Schedule[] {
    const depth = this.#levels.findIndex(Boolean)
    let { schedules = [] } = this.#levels[depth] ?? {}
    this.#levels[depth] = undefined
    if (schedules.length > this.#runsLeft) {
      this.isSampled = true
      schedules = this.#mostVaried(schedules).slice(0, this.#runsLeft)
    }
    this.#runsLeft -= schedules.length
    const shard = this.#shard
    this.#shard = undefined
    return shard ? partOf(schedules, shard) : schedules
  }

  /** A run that was taken has turned out to be one that was already played. */
  giveBack(): void {
    this.#runsLeft++
  }

  /** In rounds. Each gives one more turn to every point and then to every move, to both at once where it can. */
  #mostVaried(schedules: readonly Schedule[]): Schedule[] {
    const shuffled = schedules.map((schedule) => ({ schedule, by: this.#random() })).sort((a, b) => a.by - b.by)
    const picked = schedules.filter(({ isReversed }) => isReversed)
    const left = new Set(shuffled.flatMap(({ schedule }) => (schedule.isReversed ? [] : schedule)))
    while (picked.length < this.#runsLeft) {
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
    return picked
  }
}
