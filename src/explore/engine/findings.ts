// Keeps one finding for each law, tool and kind of disruption: the one with the shortest replay.

import { laws } from '../laws/index.ts'
import type { Finding, MoveKind, Told } from '../report.ts'
import { storyOf } from '../world/story.ts'
import { exhibitsOf } from './exhibits.ts'
import type { Charge } from './judge.ts'
import type { PlayedRun } from './run.ts'
import { placeOf } from './severity.ts'

/** What led to a run. */
interface Cause {
  /** Each once, sorted. */
  kinds: MoveKind[]
  reorders: boolean
  /** The fewer, the better it reads: labels, a cancel that no label names, labels that name a write, and last the run's place in the search. */
  cost: number[]
}

interface Kept extends Cause {
  finding: Finding
  isAdvice: boolean
  /** In the report. */
  place: number[]
}

const checkCure = 'This is your own check, or an expectation of the script. Compare the effects with what it demands.'

export function toldOf({ state, chooser, remains }: PlayedRun, end?: number): Told {
  const { workspace } = remains
  return { story: storyOf(state.ledger, end), replay: [...chooser.taken], ...(workspace && { workspace }) }
}

function causeOf({ law }: Charge, { chooser, state }: PlayedRun, order: number): Cause {
  const { kinds, taken, takenAt, visits, overtakes } = chooser
  // An outage that no retry met was one fault.
  const hasLasted = state.ledger.some(
    (entry) => entry.type === 'stall' || (entry.type === 'reply' && entry.note?.repeats),
  )
  const own = new Set(kinds.map((kind) => (kind === 'outage' && !hasLasted ? 'fault' : kind)))
  // Whatever brought the wait about, it is the cancel that went unheeded.
  const isUnheeded = law === 'prompt-cancel'
  // A write's label means less to a reader, and changes with each release of the store.
  const writes = visits.filter(({ point, isWrite }) => isWrite && takenAt.includes(point)).length
  return {
    kinds: isUnheeded ? ['cancel'] : [...own].sort(),
    reorders: taken.length > kinds.length,
    cost: [taken.length + overtakes, Number(isUnheeded && !own.has('cancel')), writes, order],
  }
}

/** By the first part in which they differ. */
function compare(one: readonly number[], other: readonly number[]): number {
  return one.map((part, at) => part - (other[at] as number)).find(Boolean) ?? 0
}

function isCheaper(one: Cause, other: Cause): boolean {
  return compare(one.cost, other.cost) < 0
}

/** All that led to the one is among what led to the other, so the other may well be the same bug. */
function isPartOf(one: Cause, other: Cause): boolean {
  // An outage begins with a fault.
  const kinds = other.kinds.includes('outage') ? [...other.kinds, 'fault'] : other.kinds
  const isOrderAlone = one.kinds.length === 0 && one.reorders
  return one.kinds.every((kind) => kinds.includes(kind)) && (!isOrderAlone || other.reorders)
}

export function idOf(charge: Charge, run: PlayedRun): string {
  const { kinds, reorders } = causeOf(charge, run, 0)
  return [charge.law, charge.tool, kinds.join('+') || (reorders ? 'order' : 'undisturbed')].filter(Boolean).join(':')
}

export class Findings {
  readonly #keepsEachId: boolean
  #kept: Kept[] = []

  /** With `keepsEachId`, no failure is folded into one that has fewer kinds of disruption. */
  constructor(keepsEachId = false) {
    this.#keepsEachId = keepsEachId
  }

  get hasFailures(): boolean {
    return this.#kept.some(({ isAdvice }) => !isAdvice)
  }

  #rivalsOf(charge: Charge, run: PlayedRun): Kept[] {
    const rivals = this.#kept.filter(({ finding }) => finding.law === charge.law && finding.tool === charge.tool)
    const id = this.#keepsEachId && !charge.isAdvice && idOf(charge, run)
    return id ? rivals.filter(({ finding }) => finding.id === id) : rivals
  }

  isNew(charge: Charge, run: PlayedRun, order: number): boolean {
    const cause = causeOf(charge, run, order)
    return !this.#rivalsOf(charge, run).some((kept) => {
      if ((kept.isAdvice && !charge.isAdvice) || !isPartOf(kept, cause)) return false
      return kept.isAdvice !== !!charge.isAdvice || !isPartOf(cause, kept) || !isCheaper(cause, kept)
    })
  }

  /** `order` is the run's place in the search, so that the report does not depend on which run ends first. */
  add(charge: Charge, run: PlayedRun, order: number): boolean {
    if (!this.isNew(charge, run, order)) return false
    const { law, harm, tool, message, at, isAdvice = false } = charge
    const cause = causeOf(charge, run, order)
    const outdone = this.#rivalsOf(charge, run).filter((kept) => (kept.isAdvice || !isAdvice) && isPartOf(cause, kept))
    const id = idOf(charge, run)
    const cure = laws.find(({ name }) => name === law)?.cure ?? checkCure
    const shown = { ...toldOf(run, at), ...exhibitsOf(run.state.ledger, at) }
    const finding = { id, law, harm, ...(tool && { tool }), message, cure, ...shown }
    const place = placeOf(charge, run.chooser.kinds)
    this.#kept = [...this.#kept.filter((kept) => !outdone.includes(kept)), { ...cause, finding, isAdvice, place }]
    return true
  }

  /** The worst first. */
  list(isAdvice: boolean): Finding[] {
    return this.#kept
      .filter((kept) => kept.isAdvice === isAdvice)
      .sort((a, b) => compare(a.place, b.place) || compare(a.cost, b.cost))
      .map(({ finding }) => finding)
  }
}
