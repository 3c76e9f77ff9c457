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
  /** A crash came while its tool was running, and it has not been started since. */
  isInterrupted?: boolean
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
  /** Its arguments, if it is whole. */
  fields: Record<string, unknown> | undefined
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
  if (typeof sent !== 'object' || sent === null) return given === sent
  if (Array.isArray(sent))
    return Array.isArray(given) && given.length === sent.length && sent.every((inner, at) => holds(given[at], inner))
  if (!isObject(given)) return false
  for (const key in sent) if (!holds(given[key], (sent as typeof given)[key])) return false
  return true
}

/** Whether these are a whole call's arguments. A schema may have added defaults, and they may be passed one by one. */
function carriedBy(params: readonly unknown[]): (call: SentCall) => boolean {
  const [first] = params
  const given = (typeof first === 'string' && parseObject(first)) || first
  if (isObject(given)) return ({ fields }) => !!fields && holds(given, fields)
  const leaves = params.flatMap((param) => leavesOf(param))
  return ({ fields }) => !!fields && leavesOf(fields).every((leaf) => leaves.includes(leaf))
}

/**
 * The wanted calls of the latest step that has one, the newest first. Each lane has its own, because agents that work
 * side by side may make equal calls.
 */
function latestSteps(calls: readonly SentCall[], isWanted: (call: SentCall) => boolean): SentCall[] {
  const positions: number[] = []
  return calls.toReversed().filter((call) => {
    const { lane, position } = call.slot
    if ((positions[lane] ?? position) !== position || !isWanted(call)) return false
    positions[lane] = position
    return true
  })
}

/** The calls of one tool, by what a history may know them by. */
class ToolCalls {
  readonly all: SentCall[] = []
  readonly byId = new Map<string, SentCall[]>()
  /** Each has looked at the first `seen` of `all`, so that a long history is not matched anew in every request. */
  readonly #byArgs = new Map<string, { calls: SentCall[]; seen: number; isCarried(call: SentCall): boolean }>()

  add(call: SentCall): void {
    this.all.push(call)
    this.byId.set(call.id, [...(this.byId.get(call.id) ?? []), call])
  }

  /** The whole calls that a history's item with these arguments may stand for. */
  carrying(args: string): readonly SentCall[] {
    const match = this.#byArgs.get(args) ?? { calls: [], seen: 0, isCarried: carriedBy([args]) }
    if (match.seen === 0) this.#byArgs.set(args, match)
    for (; match.seen < this.all.length; match.seen++) {
      const call = this.all[match.seen] as SentCall
      if (match.isCarried(call)) match.calls.push(call)
    }
    return match.calls
  }
}

/** The calls that the model has sent in one run, and the way from what the agent does back to them. */
export class SentCalls {
  readonly all: SentCall[] = []
  readonly #byTool = new Map<string, ToolCalls>()
  /** The id under which a history last had each call. */
  readonly #shownAs = new Map<Slot, string>()

  add(slot: Slot, id: string, args: string, partial: boolean): SentCall {
    const fields = partial ? undefined : parseObject(args.trim() || '{}')
    const call = { slot, id, args, fields, whole: !!fields, partial, claims: { tool: 0, ask: 0, outcome: 0 } }
    slot.sent ||= call.whole
    this.all.push(call)
    this.#of(slot.name).add(call)
    return call
  }

  #of(name: string): ToolCalls {
    if (!this.#byTool.has(name)) this.#byTool.set(name, new ToolCalls())
    return this.#byTool.get(name) as ToolCalls
  }

  /**
   * The call that a tool is being run, or asked about, for. A wrapped tool is told no id, so its arguments decide:
   * the newest whole call that has them, or else a call that was cut, or else any of that name.
   */
  find(name: string, params: readonly unknown[], claim: Claim, callId?: string): SentCall | undefined {
    const { all: named, byId } = this.#of(name)
    const candidates = (callId !== undefined && byId.get(callId)) || named
    const isCarried = carriedBy(params)
    const newest = candidates.at(-1)
    // A cut call may mend to the arguments of an earlier one, which has had its effect.
    const isCut =
      newest && !newest.whole && candidates.filter(isCarried).every(({ slot }) => slot.landed && slot !== newest.slot)
    const matching = isCut ? [newest] : latestSteps(candidates, isCarried)
    const latestStep = matching.length > 0 ? matching : latestSteps(candidates, ({ whole }) => whole)
    const uses = (call: SentCall): number =>
      named.reduce((sum, other) => sum + (other.slot === call.slot && other.whole ? other.claims[claim] : 0), 0)
    // Equal calls in one reply are taken in turn, and a start is for one that has not yet had its effect.
    const isSpent = ({ slot }: SentCall): number => Number(claim === 'tool' && !!slot.landed)
    const isOwed = ({ slot }: SentCall): number => Number(!!slot.isInterrupted)
    const [found] = latestStep.sort(
      (a, b) => isSpent(a) - isSpent(b) || uses(a) - uses(b) || isOwed(b) - isOwed(a) || a.slot.index - b.slot.index,
    )
    if (found) found.claims[claim]++
    return found
  }

  /**
   * The whole call that a history's item stands for. `seen` are the slots that earlier items stood for.
   * `later` gives the history's items after it.
   */
  recognise(
    item: CallItem,
    seen: Pick<ReadonlySet<Slot>, 'has'>,
    summarised: ReadonlySet<Slot>,
    later: () => readonly Item[],
  ): SentCall | undefined {
    const tool = this.#of(item.name)
    const isOpen = ({ slot, whole }: SentCall): boolean => whole && !seen.has(slot)
    // Some agents replace ids.
    const pool = tool.byId.get(item.id) ?? tool.carrying(item.args)
    const found =
      pool.length > 1
        ? this.#likeliest(item, pool.filter(isOpen), tool.carrying(item.args).filter(isOpen), summarised, later())
        : pool.find(isOpen)
    if (found) this.#shownAs.set(found.slot, item.id)
    return found
  }

  /** Of several candidates, one that a summary stands for is the least likely. `equal` have the item's arguments. */
  #likeliest(
    { id, name, args }: CallItem,
    candidates: readonly SentCall[],
    equal: readonly SentCall[],
    summarised: ReadonlySet<Slot>,
    later: readonly Item[],
  ): SentCall | undefined {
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
    const uncovered = (): Slot[] => slotsOf(equal).filter((slot) => !summarised.has(slot))
    const surplus = covered.length > 0 ? itemsLeft() - uncovered().length : 0
    const position = surplus > 0 ? (covered.at(-surplus) ?? covered[0])?.position : undefined
    const chosen = covered.find((slot) => slot.position === position) ?? rest[0] ?? covered.at(-1)
    // With no id to go by, it is the latest sending of that call.
    return unseen.findLast(({ slot }) => slot === chosen)
  }

  /** Another sending of a call that the history has `earlier`. It is known only by an id of its own. */
  retried({ id, name }: CallItem, earlier: readonly SentCall[]): SentCall | undefined {
    if (earlier.some((call) => call.id === id)) return undefined
    return this.#of(name)
      .byId.get(id)
      ?.find(({ whole }) => whole)
  }

  /** The call with this id that was cut, if there is one. */
  cut(id: string): SentCall | undefined {
    return this.all.findLast((call) => call.id === id && call.partial)
  }
}
