// The search's idea, free of any agent. A run takes the natural course at every point, except where its schedule has a
// label. While it runs, each move that is on offer after its last label becomes a schedule with one label more. So the
// schedules form a tree, every run is played from the start, and a list of labels replays it.

import type { Move } from '../moves/move.ts'
import type { MoveKind } from '../report.ts'

/** A run, named by where it leaves the natural course. */
export interface Schedule {
  labels: readonly string[]
  kinds: readonly MoveKind[]
  /** The point and the move of the last label. */
  point?: string
  move?: string
  /** The type of the operation at that point. */
  type?: string
  /** The last label's point is the first of its type since the label before, as a retry is after a fault. */
  isSoon?: boolean
  /** A hash of all that was on offer up to the last label, if an earlier run has shown that. */
  expected?: number
  /** In place of labels: at every point, the last of the waiting operations goes first. */
  isReversed?: boolean
}

export const calmSchedule: Schedule = { labels: [], kinds: [] }

/** A point as a run came to it. */
export interface Visit {
  /** With a number from its second visit on. */
  point: string
  /** What else was waiting there. */
  waiting: readonly string[]
  /** The type of its operation, if it has one. */
  type?: string
}

function mixed(hash: number, text: string): number {
  let next = hash
  for (let at = 0; at < text.length; at++) next = Math.imul(next ^ text.charCodeAt(at), 16_777_619)
  return next
}

/** A label that a person has typed may be in another letter case. */
function moveNamed(typed: string, moves: readonly Move[]): Move | undefined {
  const lower = typed.toLowerCase()
  return moves.find(({ label }) => label === typed) ?? moves.find(({ label }) => label.toLowerCase() === lower)
}

/** Follows a schedule through one run, and notes the schedules that branch off it. */
export class Chooser {
  readonly visits: Visit[] = []
  readonly kinds: MoveKind[] = []
  readonly taken: string[] = []
  /** The points at which they were taken. */
  readonly takenAt: string[] = []
  /** And the length that the ledger had then. */
  readonly takenWhen: number[] = []
  /** Whether each only changed an order. */
  readonly takenAsOrder: boolean[] = []
  /** How many of them were disruptions of an operation that went first. */
  overtakes = 0
  branches: Schedule[] = []
  /** The agent offered other choices than it did when this schedule was made. */
  diverged = false
  /** The labels on offer at a point that was wanted, but lacked the move. */
  nearMisses: string[] = []
  readonly #schedule: Schedule
  readonly #ledger: { readonly length: number }
  readonly #counts = new Map<string, number>()
  /** Since the last move. */
  readonly #typesMet = new Set<string>()
  #hash = 0

  constructor(schedule: Schedule, ledger: { readonly length: number }) {
    this.#ledger = ledger
    this.#schedule = schedule
  }

  /** The first label that found no point. */
  get unplayed(): string | undefined {
    return this.#schedule.labels[this.taken.length]
  }

  /** Makes a move in place of the natural one, or gives false. `offer` is called only if the answer is needed. */
  choose({ point: name, waiting, type }: Visit, offer: () => Move[]): boolean {
    const count = (this.#counts.get(name) ?? 0) + 1
    this.#counts.set(name, count)
    const point = count === 1 ? name : `${name} (${count})`
    this.visits.push({ point, waiting, type })
    this.#hash = mixed(this.#hash, `${point}: ${waiting}`)
    const wanted = this.unplayed
    if (wanted !== undefined && !wanted.startsWith(`${point}: `)) return false
    const moves = offer()
    const labelOf = (move: Move): string => `${point}: ${move.label}`
    const reversal = this.#schedule.isReversed ? moves.findLast(({ kind }) => !kind) : undefined
    const move = wanted === undefined ? reversal : moveNamed(wanted.slice(`${point}: `.length), moves)
    if (move) this.#take(point, move, moves)
    else if (wanted !== undefined) this.nearMisses = moves.map(labelOf)
    else {
      const isDirect = ({ escalates }: Move): boolean => !escalates || !moves.some(({ label }) => label === escalates)
      const isSoon = !this.#typesMet.has(type ?? name)
      this.#typesMet.add(type ?? name)
      for (const each of moves.filter(isDirect)) this.branches.push({ ...this.#branch(point, each), type, isSoon })
    }
    return !!move
  }

  #branch(point: string, { label, kind }: Move): Schedule {
    const kinds = kind ? [...this.kinds, kind] : [...this.kinds]
    return { labels: [...this.taken, `${point}: ${label}`], kinds, point, move: label, expected: this.#hash }
  }

  #take(point: string, move: Move, moves: readonly Move[]): void {
    const escalations = moves
      .filter(({ escalates }) => escalates === move.label)
      .map((each) => this.#branch(point, each))
    this.taken.push(`${point}: ${move.label}`)
    this.takenAt.push(point)
    this.takenWhen.push(this.#ledger.length)
    this.takenAsOrder.push(!move.kind)
    if (move.overtakes) this.overtakes++
    if (move.kind) this.kinds.push(move.kind)
    const isLast = this.unplayed === undefined
    const { expected = this.#hash } = this.#schedule
    if (isLast && expected !== this.#hash) this.diverged = true
    this.branches = []
    this.#typesMet.clear()
    move.make(() => isLast && this.branches.push(...escalations.splice(0)))
  }
}
