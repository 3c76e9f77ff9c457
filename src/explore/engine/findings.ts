// Keeps one finding for each law, tool and kind of disruption: the one with the shortest replay. It also orders them, which
// matters because a terminal tells only the first few in full.

import { laws } from '../laws/index.ts'
import { type Finding, harms, type MoveKind, type RunStory } from '../report.ts'
import { storyOf } from '../world/story.ts'
import { exhibitsOf } from './exhibits.ts'
import type { Charge } from './judge.ts'
import type { PlayedRun } from './run.ts'

/** How seldom each is met in use, by judgement. A reshaped reply is no fault at all. */
const rarities: Record<MoveKind, number> = {
  reshape: 1,
  cancel: 2,
  ...{ fault: 3, throw: 3, deny: 3, steer: 3 },
  ...{ 'bad-reply': 4, crash: 4, compact: 4, fork: 4 },
  ...{ 'tool-fault': 5, 'store-fault': 5 },
  ...{ outage: 6, 'repeat-id': 6, duplicate: 6 },
}

/** To break these costs only time. */
const ofTiming: readonly Finding['law'][] = ['prompt-cancel', 'retry-after']

/** The lower, the sooner, part by part: the harm, then anything before mere timing, then the everyday cause. */
export function placeOf({ law, harm }: Pick<Finding, 'law' | 'harm'>, kinds: readonly MoveKind[]): number[] {
  const rarity = kinds.reduce((sum, kind) => sum + rarities[kind], 0)
  return [harms.indexOf(harm), Number(ofTiming.includes(law)), rarity, laws.findIndex(({ name }) => name === law) >>> 0]
}

/** What led to a run. */
export interface Cause {
  /** Each once, sorted. */
  kinds: MoveKind[]
  reorders: boolean
  /** Its labels, and one more for each that also lets an operation go first. */
  length: number
  /** The labels that name a write. Such a one means less to a reader, and changes with each release of the store. */
  writes: number
}

/** What the findings need of a judged run. */
interface Judged {
  cause: Cause
  kinds: readonly MoveKind[]
  taken: readonly string[]
  charges: readonly Charge[]
  run?: PlayedRun
  findings?: readonly Finding[]
}

/** What led to one breach. */
interface Blame extends Pick<Cause, 'kinds' | 'reorders'> {
  /** The fewer, the better it reads. */
  cost: number[]
}

export interface Kept extends Blame {
  id: string
  charge: Charge
  result: Judged
}

const checkCure = 'This is your own check or assertion, or an expectation of the script. Compare the effects with it.'

export function toldOf({ state, chooser, remains }: PlayedRun, end?: number): RunStory {
  const { workspace } = remains
  return { story: storyOf(state.ledger, end), replay: [...chooser.taken], ...(workspace && { workspace }) }
}

export function causeOf({ chooser, state }: PlayedRun): Cause {
  const { kinds, taken, takenAt, visits, overtakes } = chooser
  // An outage that no retry met was one fault.
  const hasLasted = state.ledger.some(
    (entry) => entry.type === 'stall' || (entry.type === 'reply' && entry.note?.repeats),
  )
  return {
    kinds: [...new Set(kinds.map((kind) => (kind === 'outage' && !hasLasted ? 'fault' : kind)))].sort(),
    reorders: taken.length > kinds.length,
    length: taken.length + overtakes,
    writes: visits.filter(({ point, type }) => type === 'write' && takenAt.includes(point)).length,
  }
}

function blameOf({ law }: Charge, { kinds, reorders, length, writes }: Cause, rank: readonly number[] = []): Blame {
  // Whatever brought the wait about, it is the cancel that went unheeded.
  const isUnheeded = law === 'prompt-cancel'
  const isUnnamed = isUnheeded && !kinds.includes('cancel')
  return {
    kinds: isUnheeded ? ['cancel'] : kinds,
    reorders,
    cost: [length, Number(isUnnamed), writes, rank.length, ...rank],
  }
}

/** By the first part in which they differ. */
function compare(one: readonly number[], other: readonly number[]): number {
  return one.map((part, at) => part - (other[at] as number)).find(Boolean) ?? 0
}

/** All that led to the one is among what led to the other, so the other may well be the same bug. */
function isPartOf(one: Blame, other: Blame): boolean {
  // An outage begins with a fault.
  const kinds = other.kinds.includes('outage') ? [...other.kinds, 'fault'] : other.kinds
  const isOrderAlone = one.kinds.length === 0 && one.reorders
  return one.kinds.every((kind) => kinds.includes(kind)) && (!isOrderAlone || other.reorders)
}

export function idOf(charge: Charge, cause: Cause): string {
  const { kinds, reorders } = blameOf(charge, cause)
  return [charge.law, charge.tool, kinds.join('+') || (reorders ? 'order' : 'undisturbed')].filter(Boolean).join(':')
}

export function findingOf(charge: Charge, run: PlayedRun): Finding {
  const { law, harm, tool, message, at } = charge
  const cure = laws.find(({ name }) => name === law)?.cure ?? checkCure
  const shown = { ...toldOf(run, at), ...exhibitsOf(run.state.ledger, at) }
  return { id: idOf(charge, causeOf(run)), law, harm, ...(tool && { tool }), message, cure, ...shown }
}

export class Findings {
  readonly #keepsEachId: boolean
  #kept: Kept[] = []

  /** With `keepsEachId`, no failure is folded into one that has fewer kinds of disruption. */
  constructor(keepsEachId = false) {
    this.#keepsEachId = keepsEachId
  }

  get hasFailures(): boolean {
    return this.#kept.some(({ charge }) => !charge.isAdvice)
  }

  #rivalsOf(charge: Charge, cause: Cause): Kept[] {
    const rivals = this.#kept.filter((kept) => kept.charge.law === charge.law && kept.charge.tool === charge.tool)
    const id = this.#keepsEachId && !charge.isAdvice && idOf(charge, cause)
    return id ? rivals.filter((kept) => kept.id === id) : rivals
  }

  /** `rank` is the run's place in the tree of schedules, so that the report does not depend on which is played first. */
  isNew(charge: Charge, cause: Cause, rank: readonly number[]): boolean {
    const blame = blameOf(charge, cause, rank)
    return !this.#rivalsOf(charge, cause).some((kept) => {
      if ((kept.charge.isAdvice && !charge.isAdvice) || !isPartOf(kept, blame)) return false
      return !kept.charge.isAdvice !== !charge.isAdvice || !isPartOf(blame, kept) || compare(blame.cost, kept.cost) >= 0
    })
  }

  add(charge: Charge, result: Judged, rank: readonly number[]): boolean {
    const { cause } = result
    if (!this.isNew(charge, cause, rank)) return false
    const blame = blameOf(charge, cause, rank)
    const outdone = this.#rivalsOf(charge, cause).filter(
      (kept) => (kept.charge.isAdvice || !charge.isAdvice) && isPartOf(blame, kept),
    )
    const own = { ...blame, id: idOf(charge, cause), charge, result }
    this.#kept = [...this.#kept.filter((kept) => !outdone.includes(kept)), own]
    return true
  }

  /** The worst first. */
  list(isAdvice: boolean): Kept[] {
    const place = ({ charge, result }: Kept): number[] => placeOf(charge, result.kinds)
    return this.#kept
      .filter(({ charge }) => !!charge.isAdvice === isAdvice)
      .sort((a, b) => compare(place(a), place(b)) || compare(a.cost, b.cost))
  }
}
