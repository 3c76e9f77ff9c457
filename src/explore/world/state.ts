import type { Plan } from '../../bench/script/reply.ts'
import type { Doubt } from '../report.ts'
import { type SentCall, SentCalls } from './calls.ts'
import type { LedgerEntry, Purpose, ReplyNote, RequestEntry, ToolUse } from './ledger.ts'
import type { Turn } from './responder.ts'

/** How some work ended: a command, a tool's call or a write. */
export interface Settled {
  value?: unknown
  error?: { thrown: unknown }
}

/** A run's clock, which may be virtual. */
export interface Timers {
  /** In milliseconds. */
  now(): number
  /** Gives the function that calls it off. */
  after(delayMs: number, callback: () => void): () => void
}

/** How long faults last. Where time is real, they must be short. */
export interface Timing {
  /** The wait that a 429 asks for. */
  retryAfterMs: number
  /** How long a silent connection stays open. */
  silenceMs: number
  /** The longest outage. */
  outageMs: number
  /** How long a user waits through a stall before cancelling. */
  giveUpMs: number
  /** A cancelled exchange settles within this. */
  promptMs: number
}

/** A change to the reply that a request is due. */
export interface ReplyChange {
  /** What the model decides in place of the turn that is due. The step still counts as served, unless it `strays`. */
  revise?(turn: Turn): Turn
  strays?: boolean
  /** What happens to the reply on its way out, once its calls have their ids. */
  apply?(plan: Plan): Plan
  note: ReplyNote
  /** Holds the stream after this many blocks, until a move lets the rest go or `until` resolves. */
  hold?: { blocks: number; until?: Promise<void> }
}

/** Set by a move whose effect outlasts one reply. It is asked about each later request of the same message. */
export type ReplyRule = (entry: RequestEntry, turn: Turn) => ReplyChange | undefined

/** What becomes of a tool's call or a store's write. */
export type Disposition =
  /** `change` gives what the agent gets in place of the result. */
  | { type: 'run'; change?(result: unknown): unknown }
  /** It fails, and has no effect. */
  | { type: 'fail'; error: Error }
  /** It has its effect, and the agent hears only of an error. */
  | { type: 'run, then fail'; error: Error }
  /** It has its effect, and then `act` is called in place of telling the agent. */
  | { type: 'run, then'; act(): void }
  /** It has no effect, and ends only if a signal that it was handed is aborted. */
  | { type: 'hang' }

interface Waiting {
  /** The name of its point, as in "request 2" or "tool refund". */
  name: string
  /** The moment just before it, for a story. */
  moment: string
  /** The natural order: writes, then the model, then calls in the script's order. */
  rank: number
  /** Lets it happen as scripted. */
  proceed(): void
}

/** Something that the agent has asked of the world, and that waits for the explorer. */
export type Operation = Waiting &
  /** `isChanged` if a rule has already changed what it is due. */
  (
    | ({ type: 'request'; entry: RequestEntry; isChanged: boolean; answer(change: ReplyChange): void } & Turn)
    /** The rest of a stream that a move has held. */
    | { type: 'stream' }
    /** The time between a call and its result, for a tool that runs out of sight in another process. */
    | { type: 'unseen tool' }
    | { type: 'tool'; use: ToolUse; decide(disposition: Disposition): void }
    /** `repeat` delivers the answer a second time, if the agent has said where. */
    | { type: 'approval'; label: string; wasDenied: boolean; deny(): void; fail(error: Error): void; repeat?(): void }
    /** `hasLanded` if the write was seen only once it had been made. `tear` halves the line that it is to append. */
    | { type: 'write'; method: string; hasLanded: boolean; tear?(): void; decide(disposition: Disposition): void }
  )

/** Nothing overtakes what is ranked below `request`, so those have no orders. */
export const ranks = { write: 0, laneRequest: 1, stream: 2, request: 3, call: 4 }

/** A new one each time, since a shared promise would keep every crashed agent in memory. */
export const never = (): Promise<never> => new Promise(() => {})

/** What lasts for a whole run, through crashes: the ledger, and all that waits for the explorer. */
export class RunState {
  readonly ledger: LedgerEntry[] = []
  readonly calls = new SentCalls()
  /** The names of the tools that the host sees start and end. */
  readonly wrapped = new Set<string>()
  /** Those of them that are the script's own, and are reached over MCP. */
  readonly served = new Set<string>()
  /** And those that the agent has wrapped itself. */
  readonly wrappedByAgent = new Set<string>()
  /** Calls of wrapped tools that came whole, and have been neither started nor asked about. */
  readonly awaited = new Set<SentCall>()
  /** In their natural order. */
  pending: readonly Operation[] = []
  /** How many operations there have been. */
  arrivals = 0
  crashes = 0
  purpose: Purpose = 'script'
  /** The scripted message that is being handled, from 1. */
  exchange = 0
  /** Compactions that the user has asked for, and that are under way. */
  compactions = 0
  /** They end with the message that is being handled. */
  rules: ReplyRule[] = []
  /** Called in the very tick in which the next tool starts. */
  onToolStart: (() => void) | undefined
  /** A move has made the rest of this run no place for other orders, or for any other move. */
  frozen: 'orders' | 'all' | undefined
  /** Ends the run. Unless it is empty, it says how the agent is stuck. */
  end: string | undefined
  /** An outage was lifted while the agent was still trying. */
  liftedOutage = false
  doubt: Doubt | undefined
  /** Makes the search throw, because the test itself is wrong. */
  mistake: { error: unknown } | undefined
  #isSealed = false
  readonly #listeners = new Set<() => void>()

  record(entry: LedgerEntry): void {
    if (!this.#isSealed) this.ledger.push(entry)
  }

  /** The run is over, and whatever its agent still does is no part of it. */
  seal(): void {
    this.#isSealed = true
  }

  add(operation: Operation): void {
    const place = this.pending.findLastIndex(({ rank }) => rank <= operation.rank) + 1
    this.pending = this.pending.toSpliced(place, 0, operation)
    this.arrivals++
    this.announce()
  }

  remove(operation: Operation): void {
    this.pending = this.pending.filter((other) => other !== operation)
  }

  /** What the dead agent was waiting for is never answered. */
  crash(where: string): void {
    this.record({ type: 'crash', where })
    this.crashes++
    this.pending = []
    this.awaited.clear()
    this.compactions = 0
  }

  /** The agent has asked for something, or ended something. */
  announce(): void {
    for (const listener of this.#listeners) listener()
  }

  /** Gives the function that stops listening. */
  listen(listener: () => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }
}
