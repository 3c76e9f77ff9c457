// Plays one lane of a happy path as a model would: it looks at the history, and makes the calls that it does not see
// there. So an agent that retries gets the same reply with fresh ids, and one that forgets a call is asked for it again.
//
// A survey is played in the script's order. In every later run, a request is due the step whose surveyed request
//
// 1. offered the same tools, which tells agents apart;
// 2. showed the same latest call;
// 3. where that leaves several, is most like it in its words, as for a pipeline or a history that is kept as text.

import type { CompiledLane, CompiledStep } from '../../bench/script/compile.ts'
import { ScriptError } from '../../bench/script/errors.ts'
import { planOf } from '../../bench/script/plan.ts'
import { blocksOf, type CallBlock, isFault, type Plan } from '../../bench/script/reply.ts'
import type { CapturedRequest } from '../../bench/script/request.ts'
import { anchorOf, type Calibration, type KnownStep } from './calibration.ts'
import type { Slot } from './calls.ts'
import type { RequestEntry, Shown } from './ledger.ts'
import { likeness, textOf, toolsOf, wordsAdded, wordsOf } from './prompts.ts'

/** The reply that a request is due. */
export interface Turn {
  plan: Plan
  /** The slot of each call in the plan. */
  slots: Slot[]
  /** It ends the exchange. */
  isFinal: boolean
}

/** Makes the slot of a call, or finds it again. */
export type SlotOf = (position: number, index: number, name: string) => Slot

/** An agent that is handed back its own handoff may hand off again, but not for ever. */
const maxHandoffs = 3

function impossible(problem: string): never {
  throw new Error(problem)
}

export function textTurn(text: string, isFinal = true): Turn {
  return { plan: planOf([text], impossible), slots: [], isFinal }
}

export function callsIn(plan: Plan): CallBlock[] {
  return plan.body.filter((block) => block.type === 'call')
}

export function nearestTo(request: CapturedRequest, steps: readonly KnownStep[]): KnownStep | undefined {
  if (steps.length < 2) return steps[0]
  const scores = steps.map((step) => likeness(wordsOf(step.request), wordsOf(request)))
  return steps[scores.indexOf(Math.max(...scores))]
}

/** The later request says all that the earlier one did, as the next turn of a conversation does. */
function continues(earlier: KnownStep, later: KnownStep): boolean {
  return wordsAdded(wordsOf(later.request), wordsOf(earlier.request)).length === 0
}

export class LaneResponder {
  /** The number of the first request that came when the lane had nothing left to say. */
  surplus: number | undefined
  readonly #lane: CompiledLane
  readonly #number: number
  readonly #known: readonly KnownStep[] | undefined
  readonly #byExchange: ReadonlyMap<number, readonly KnownStep[]>
  readonly #calibration: Calibration | undefined
  readonly #slotOf: SlotOf
  /** How often each position has been served whole. */
  readonly #servings = new Map<number, number>()
  /** Positions that hold a fault of the script's own, once they have been served. */
  readonly #spent = new Set<number>()
  /** The positions that requests are waiting for. */
  readonly #claimed: number[] = []
  #next = 0

  constructor(lane: CompiledLane, number: number, slotOf: SlotOf, calibration: Calibration | undefined) {
    this.#lane = lane
    this.#number = number
    this.#slotOf = slotOf
    this.#calibration = calibration
    this.#known = calibration?.steps.filter((step) => step.lane === number)
    this.#byExchange = Map.groupBy(this.#known ?? [], ({ exchange }) => exchange)
  }

  stepAt(position: number): CompiledStep | undefined {
    let left = position
    for (const step of this.#lane.steps) {
      if (left < step.times) return step
      left -= step.times
    }
    return undefined
  }

  /** In a survey: the script has steps for another exchange. */
  get hasMore(): boolean {
    const step = this.stepAt(this.#next)
    return !!step && !(step.times === Infinity && step === this.stepAt(this.#next - 1))
  }

  /** The steps that must answer more requests than they have. */
  unusedSteps(): CompiledStep[] {
    const uses = Map.groupBy(new Set([...this.#servings.keys(), ...this.#spent]), (position) => this.stepAt(position))
    return this.#lane.steps.filter(
      (step) => !step.optional && (uses.get(step)?.length ?? 0) < (step.times === Infinity ? 1 : step.times),
    )
  }

  /** Finds the request's step, and holds it for that request until `release`. */
  claim(entry: RequestEntry): number {
    const position = this.#known ? this.#dueTo(entry, this.#known) : this.#inOrder(entry.request)
    this.#claimed.push(position)
    return position
  }

  release(position: number): void {
    this.#claimed.splice(this.#claimed.indexOf(position), 1)
  }

  knownAt(position: number): KnownStep | undefined {
    return this.#known?.find((step) => step.position === position)
  }

  #inOrder({ number }: CapturedRequest): number {
    if (this.stepAt(this.#next)) return this.#next++
    this.surplus ??= number
    // The last answer stands, but the last calls are not made again.
    const last = this.stepAt(this.#next - 1)?.plan
    return last && (callsIn(last).length > 0 || isFault(last)) ? this.#next : Math.max(0, this.#next - 1)
  }

  #dueTo({ request, shown, exchange }: RequestEntry, known: readonly KnownStep[]): number {
    const own = this.#byExchange.get(exchange) ?? []
    const from = own[0]?.position ?? (known.findLast((step) => step.exchange < exchange)?.position ?? -1) + 1
    const anchor = anchorOf(shown, this.#number, from)
    const tools = toolsOf(request)
    const wayBack = this.#handoffTo(own, request, known)
    if (wayBack) return wayBack.position
    const unspent = this.#spent.size > 0 ? own.filter(({ position }) => !this.#spent.has(position)) : own
    const steps = own.some((step) => step.tools === tools) ? unspent.filter((step) => step.tools === tools) : unspent
    const anchored = steps.find(({ position }) => position === anchor)
    if (anchored && this.#lacksCalls(anchored, shown)) return anchor
    const ties = steps.filter((step) => step.anchor === anchor)
    const due = ties.length > 1 ? this.#among(ties, request) : (ties[0] ?? steps.find((step) => step.position > anchor))
    if (due) return due.position
    const last = steps.at(-1)
    if (last && (last.isAnswer || this.#handsOffAgain(last))) return last.position
    return own.find(({ isFinal }) => isFinal)?.position ?? this.#pastTheSurvey(Math.max(from, anchor + 1))
  }

  /** A crash may give the word back to an agent that had handed off in an earlier exchange. It hands off again. */
  #handoffTo(own: readonly KnownStep[], request: CapturedRequest, known: readonly KnownStep[]): KnownStep | undefined {
    const [first] = own
    const tools = toolsOf(request)
    if (!first || own.some((step) => step.tools === tools)) return undefined
    const last = known.findLast((step) => step.position < first.position && step.tools === tools)
    return last && last.reply.slots.length > 0 && this.#handsOffAgain(last) ? last : undefined
  }

  #lacksCalls({ reply }: KnownStep, { calls, summarised }: Shown): boolean {
    const isShown = (key: string): boolean => {
      for (const slots of [calls.keys(), summarised]) for (const slot of slots) if (slot.key === key) return true
      return false
    }
    return reply.slots.some(({ key }) => this.#calibration?.shownAsCalls.has(key) && !isShown(key))
  }

  #handsOffAgain({ reply, position }: KnownStep): boolean {
    const handsOff = reply.slots.every(({ name }) => this.#calibration?.delegates.has(name))
    return handsOff && (this.#servings.get(position) ?? 0) < maxHandoffs
  }

  /** Steps that no undisturbed run came to, such as those of a lane for summaries, are taken in order. */
  #pastTheSurvey(from: number): number {
    const isUsedUp = (position: number): boolean => {
      const plan = this.stepAt(position)?.plan
      const isText = !!plan && callsIn(plan).length === 0
      return this.#spent.has(position) || (isText && this.#servings.has(position) && !!this.stepAt(position + 1))
    }
    let position = from
    while (isUsedUp(position)) position++
    return position
  }

  /** Chooses by the words, among steps that the calls in a history do not tell apart. */
  #among(ties: readonly KnownStep[], request: CapturedRequest): KnownStep | undefined {
    let chain = ties.filter((step) => textOf(step.request) === textOf(request))
    if (chain.length === 0) {
      const nearest = ties.indexOf(nearestTo(request, ties) as KnownStep)
      const joins = (at: number): boolean =>
        !!ties[at - 1] && !!ties[at] && continues(ties[at - 1] as KnownStep, ties[at])
      let [first, last] = [nearest, nearest]
      while (joins(first)) first--
      while (joins(last + 1)) last++
      chain = ties.slice(first, last + 1)
    }
    return chain.find((step, at) => !this.#hasPassed(step, chain[at + 1], request))
  }

  /** The step has been served, and the request carries what that added to the undisturbed run's next request. */
  #hasPassed(step: KnownStep, next: KnownStep | undefined, request: CapturedRequest): boolean {
    if (!next) return false
    const before = wordsOf(step.request)
    const trace = wordsAdded(before, wordsOf(next.request))
    if (trace.length === 0 && this.#claimed.includes(step.position)) return true
    if (!this.#servings.has(step.position)) return false
    if (trace.length === 0) return this.#servings.has(next.position - 1)
    const carried = new Set(wordsAdded(before, wordsOf(request)))
    return trace.filter((word) => carried.has(word)).length >= Math.min(3, trace.length / 2)
  }

  /** The step's reply, without the calls that the history already has. */
  async turnAt(position: number, { request, shown }: RequestEntry): Promise<Turn> {
    const step = this.stepAt(position)
    if (!step) return textTurn('Done.', this.#number === 0)
    const plan = step.plan ?? (await step.planFor(request))
    if (plan.body.some(({ type }) => type === 'raw'))
      throw new ScriptError(`${step.label()}: "raw" events cannot be explored.`)
    const calls = callsIn(plan)
    const all = calls.map((call, index) => this.#slotOf(position, index, call.name))
    const missing = all.filter((slot) => !shown.calls.has(slot) && !shown.summarised.has(slot))
    const slots = missing.length > 0 ? missing : all
    // Gates are left out, because the explorer decides when things happen.
    const body = blocksOf(plan)
      .filter((block) => block.type !== 'call' || slots.includes(all[calls.indexOf(block)] as Slot))
      .map((block) =>
        block.type === 'call' ? block : { ...block, pieces: block.pieces.filter((piece) => typeof piece === 'string') },
      )
    return { plan: { ...plan, opening: [], body }, slots, isFinal: this.#isFinal(position, plan, request) }
  }

  #isFinal(position: number, plan: Plan, request: CapturedRequest): boolean {
    const known = this.knownAt(position)
    if (known) return known.isFinal
    if (callsIn(plan).length > 0 || isFault(plan)) return false
    // A lane that no undisturbed run used may be a fallback model, which answers in the agent's place.
    const standsIn = this.#calibration?.steps.some((step) => step.isFinal && step.tools === toolsOf(request))
    return this.#number === 0 || !!standsIn
  }

  /** The id of a call before any suffix. */
  scriptedId({ position, index }: Slot, given: string): string {
    if (given && this.stepAt(position - 1) !== this.stepAt(position)) return given
    return `${this.#number === 0 ? 'call' : `call_lane${this.#number}`}_${position + 1}_${index + 1}`
  }

  /** Notes what was really sent for a turn, which a move may have changed. */
  served(position: number, turn: Turn, sent: Plan): void {
    const isUnreadable = !isFault(sent) && !turn.slots.every((slot) => slot.sent)
    if (isFault(turn.plan) || isUnreadable) this.#spent.add(position)
    else if (!isFault(sent)) this.#servings.set(position, (this.#servings.get(position) ?? 0) + 1)
  }
}
