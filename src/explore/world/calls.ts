import { isObject, parseObject } from '../../model/fields.ts'
import type { CallItem, Item } from '../../model/items.ts'

/** One call of the script, however often and under whatever ids the model sends it. */
export interface Slot {
  /** The tool's name, with a number from the script's second call of that tool on. */
  label: string
  /** The same in every run. */
  key: string
  name: string
  /** 0 for the main steps. */
  lane: number
  /** The step's place in its lane, from 0, and the call's place in the step. */
  position: number
  index: number
  /** It was sent whole at least once. */
  sent: boolean
  /** Its tool has finished at least once. */
  landed?: boolean
  /** For a call that a move has made up, and that no real tool is given. */
  madeUp?: {
    /** The key of the scripted call that it is like. */
    like: string
    /** What is wrong with its arguments, and whether a tool's parameters still have that fault. */
    flaw?: {
      telling: string
      isIn(params: readonly unknown[]): boolean
      /** The real tool is given it after all, because that may be where arguments are checked. */
      isForTool?: boolean
      /** Another move shows whether the real tool checks its arguments. */
      isAdvice?: boolean
    }
  }
}

type Claim = 'tool' | 'ask' | 'outcome'

/** A call as it went to the agent. */
export interface SentCall {
  slot: Slot
  id: string
  args: string
  /** False if its arguments were cut, or were no JSON object. */
  whole: boolean
  /** Its arguments were cut. */
  partial: boolean
  /** How many times the agent has started it, or asked about it. */
  claims: Record<Claim, number>
}

function leavesOf(value: unknown, depth = 0): unknown[] {
  if (typeof value !== 'object' || value === null) return [value]
  const isData = Array.isArray(value) || Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value) === null
  return isData && depth < 8 ? Object.values(value).flatMap((inner) => leavesOf(inner, depth + 1)) : []
}

function holds(given: unknown, sent: unknown): boolean {
  if (Array.isArray(sent))
    return Array.isArray(given) && given.length === sent.length && sent.every((inner, at) => holds(given[at], inner))
  if (!isObject(sent)) return given === sent
  return isObject(given) && Object.entries(sent).every(([key, inner]) => holds(given[key], inner))
}

/** A schema may have added defaults, and the agent may pass the values one by one. */
function carries(params: readonly unknown[], sentArgs: string): boolean {
  const sent = parseObject(sentArgs.trim() || '{}')
  const [first] = params
  const given = (typeof first === 'string' && parseObject(first)) || first
  if (isObject(given)) return holds(given, sent)
  const leaves = params.flatMap((param) => leavesOf(param))
  return leavesOf(sent).every((leaf) => leaves.includes(leaf))
}

/** The calls that the model has sent in one run, and the way from what the agent does back to them. */
export class SentCalls {
  readonly all: SentCall[] = []
  /** The id under which a history last had each call. */
  readonly #shownAs = new Map<Slot, string>()

  add(slot: Slot, id: string, args: string, partial: boolean): SentCall {
    const whole = !partial && parseObject(args.trim() || '{}') !== undefined
    const call = { slot, id, args, whole, partial, claims: { tool: 0, ask: 0, outcome: 0 } }
    slot.sent ||= whole
    this.all.push(call)
    return call
  }

  /**
   * The call that a tool is being run, or asked about, for. A wrapped tool is told no id, so its arguments decide:
   * the newest whole call that has them, or else a call that was cut, or else any of that name.
   */
  find(name: string, params: readonly unknown[], claim: Claim, callId?: string): SentCall | undefined {
    const named = this.all.filter(({ slot }) => slot.name === name)
    const withId = named.filter(({ id }) => id === callId)
    const candidates = withId.length > 0 ? withId : named
    const matching = candidates.filter(({ whole, args }) => whole && carries(params, args))
    const newest = candidates.at(-1)
    // A cut call may mend to the arguments of an earlier one, which has had its effect.
    const isCut = newest && !newest.whole && matching.every(({ slot }) => slot.landed && slot !== newest.slot)
    const pool = isCut ? [newest] : matching.length > 0 ? matching : candidates.filter(({ whole }) => whole)
    // Agents that work side by side may make equal calls.
    const lastOf = (lane: number): number | undefined => pool.findLast(({ slot }) => slot.lane === lane)?.slot.position
    const latestStep = pool.filter(({ slot }) => slot.position === lastOf(slot.lane))
    const uses = (call: SentCall): number =>
      named.reduce((sum, other) => sum + (other.slot === call.slot && other.whole ? other.claims[claim] : 0), 0)
    // Equal calls in one reply are taken in turn, and a start is for one that has not yet had its effect.
    const isSpent = ({ slot }: SentCall): number => Number(claim === 'tool' && !!slot.landed)
    const [found] = latestStep
      .toReversed()
      .sort((a, b) => isSpent(a) - isSpent(b) || uses(a) - uses(b) || a.slot.index - b.slot.index)
    if (found) found.claims[claim]++
    return found
  }

  /**
   * The whole call that a history's item stands for. `seen` are the slots that earlier items stood for.
   * Of equal calls, one that a summary stands for is the least likely. `later` are the history's items after it.
   */
  recognise(
    { id, name, args }: CallItem,
    seen: ReadonlySet<Slot>,
    summarised: ReadonlySet<Slot>,
    later: readonly Item[],
  ): SentCall | undefined {
    const named = this.all.filter(({ slot }) => slot.name === name)
    // Some agents replace ids.
    const exact = named.filter((call) => call.id === id)
    const pool = exact.length > 0 ? exact : named.filter((call) => call.whole && carries([args], call.args))
    const candidates = pool.filter(({ slot, whole }) => whole && !seen.has(slot))
    // With too few items for them all, an equal call that was known under another id has been dropped from the history.
    const own = candidates.filter(({ slot }) => (this.#shownAs.get(slot) ?? id) === id)
    const itemsLeft = (): number =>
      later.filter((item) => item.type === 'call' && item.name === name && item.args === args).length + 1
    const slotsOf = (calls: readonly SentCall[]): Slot[] => [...new Set(calls.map(({ slot }) => slot))]
    const isShort = own.length > 0 && own.length < candidates.length && itemsLeft() < slotsOf(candidates).length
    const unseen = isShort ? own : candidates
    const slots = slotsOf(unseen)
    const [covered, rest] = [
      slots.filter((slot) => summarised.has(slot)),
      slots.filter((slot) => !summarised.has(slot)),
    ]
    // Items beyond the calls that no summary stands for are the last of those that one does, kept beside it.
    const isEqualAndOpen = (call: SentCall): boolean =>
      call.whole && !seen.has(call.slot) && !summarised.has(call.slot) && carries([args], call.args)
    const surplus = covered.length > 0 ? itemsLeft() - slotsOf(named.filter(isEqualAndOpen)).length : 0
    const position = surplus > 0 ? (covered.at(-surplus) ?? covered[0])?.position : undefined
    const chosen = covered.find((slot) => slot.position === position) ?? rest[0] ?? covered.at(-1)
    const found = unseen.find(({ slot }) => slot === chosen)
    if (found) this.#shownAs.set(found.slot, id)
    // With no id to go by, it is the latest sending of that call.
    return found && unseen.findLast(({ slot }) => slot === found.slot)
  }

  /** Another sending of a call that the history has `earlier`. It is known only by an id of its own. */
  retried({ id, name }: CallItem, earlier: readonly SentCall[]): SentCall | undefined {
    if (earlier.some((call) => call.id === id)) return undefined
    return this.all.find((call) => call.id === id && call.slot.name === name && call.whole)
  }

  /** The call with this id that was cut, if there is one. */
  cut(id: string): SentCall | undefined {
    return this.all.findLast((call) => call.id === id && call.partial)
  }
}
