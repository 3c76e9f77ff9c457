import type { Plan } from '../../bench/script/reply.ts'
import type { CapturedRequest } from '../../bench/script/request.ts'
import type { ResultItem } from '../../model/items.ts'
import type { SentCall, Slot } from './calls.ts'

/** Why the explorer sent a message. `script` and `resume` are the exchanges that it disturbs. */
export type Purpose = 'script' | 'resume' | 'follow-up' | 'fork'

/** One use of a tool. */
export interface ToolUse {
  label: string
  name: string
  params: readonly unknown[]
  /** Absent if the model never asked for this tool. */
  call: SentCall | undefined
  readOnly: boolean
  key: unknown
  /** If not, it was seen only on the wire: its call went out, and a result came back. */
  wrapped: boolean
  /** Present for one of the script's tools, which the agent reaches over MCP. */
  transport?: 'http' | 'stdio'
}

/** What a history shows of the script. */
export interface Shown {
  /** The calls in it, each with its result if that is there. */
  calls: Map<Slot, ResultItem | undefined>
  /** The same, by the very call that was sent. */
  results: Map<SentCall, ResultItem>
  /** The calls that a summary in it stands for. */
  summarised: Set<Slot>
}

/** What a move did to a reply. */
export interface ReplyNote {
  /** For a story. It follows "but" if the reply is not whole, and a comma if it is. */
  telling: string
  /** Only the end of the stream is missing. */
  hasAllContent?: boolean
  /** Text that the move has put beside the calls. */
  added?: string
  /** How many times the same has happened before, in a row. */
  repeats?: number
  /** The model has left the script's plan, so a success need not have done its work. */
  leavesPlan?: boolean
  /** A document was asked for, and this is none. */
  isUnreadable?: boolean
  /** It makes the exchange take more turns. */
  addsTurns?: boolean
  /** The label of the move that gives the same error over HTTP. */
  overHttp?: string
}

export interface RequestEntry {
  type: 'request'
  request: CapturedRequest
  purpose: Purpose | 'summary'
  /** The scripted message that was being handled, from 1. */
  exchange: number
  /** 0 for the main steps. */
  lane: number
  /** Equal for the requests of one agent in one conversation. */
  thread: string
  /** Absent for the agent that the user speaks to first. */
  agent?: string
  /** It has no tools and comes from a lane or from inside a tool, as a request for a title does. */
  isAside: boolean
  /** The place in its lane of the step that it is due. */
  position?: number
  shown: Shown
  at: number
}

export interface ReplyEntry {
  type: 'reply'
  to: RequestEntry
  plan: Plan
  slots: readonly Slot[]
  whole: boolean
  /** Its step is the final answer of the exchange, whether or not it came whole. */
  isFinal: boolean
  at: number
  note?: ReplyNote
}

/** What the world saw. Laws and stories read this, and never the agent's own account. */
export type LedgerEntry =
  /** A program that brings its own first message has no `text`. `isResent` if a resume is the same message again. */
  | { type: 'sent'; purpose: Purpose; text: string; isResent?: boolean }
  | { type: 'settled'; purpose: Purpose; value?: unknown; error?: { thrown: unknown }; at: number }
  | RequestEntry
  /** `isExpected` if the script means to see it. */
  | { type: 'refused'; request: CapturedRequest; isExpected: boolean; tool?: string }
  /** A request in one of a preset's lanes, such as a router's, which the conversation can do without. */
  | { type: 'aside_refused'; request: CapturedRequest }
  | ReplyEntry
  /** `wasToldToStop` if it was handed a signal that was already aborted. */
  | { type: 'started'; use: ToolUse; wasToldToStop: boolean }
  /** `delivered` is false if the agent never saw the result, as after a crash. `isLengthened` if it saw a longer one. */
  | { type: 'finished'; use: ToolUse; result: unknown; delivered: boolean; isLengthened?: boolean }
  | { type: 'threw'; use: ToolUse; error: unknown; injected: boolean }
  | { type: 'answered'; label: string; name: string; call: SentCall | undefined; approved: boolean }
  | { type: 'asked'; label: string; name: string; call: SentCall | undefined }
  /** The code that asks for an approval has thrown. */
  | { type: 'ask_failed'; label: string }
  | { type: 'wrote'; name: string }
  | { type: 'write_failed'; name: string }
  /** Something that the agent waits for will never come. `what` is its subject, as in "refund". */
  | { type: 'stall'; of: 'tool' | 'approval' | 'stream' | 'backoff'; what: string; tool?: string }
  /** The user has waited through a stall for as long as anybody would. A cancel follows. */
  | { type: 'gave_up' }
  /** The run was ended, because the agent still had not settled long after a cancel. */
  | { type: 'unheeded' }
  | { type: 'duplicate'; what: 'message' | 'approval' | 'owner' }
  /**
   * `isInTick` if it came from inside the agent's own code, and not from the event loop. In real time, what comes before
   * the index `heardAt` may have set out before the cancel. `isHangUp` if it only closed the connection.
   */
  | {
      type: 'cancel'
      where?: string
      at: number
      isInTick?: boolean
      isHangUp?: boolean
      heardAt?: number
      timersDue?: readonly number[]
    }
  /** A process that the program had started was still running after the program, cancelled, had exited. */
  | { type: 'outlived'; command: string }
  | { type: 'crash'; where: string }
  | { type: 'steer'; text: string }
  | { type: 'steer_accepted'; text: string }
  | { type: 'stray'; error: unknown }
  | { type: 'compact' }
  | { type: 'fork'; isAtRest: boolean }
  | { type: 'stuck'; how: string }

export type Ledger = readonly LedgerEntry[]

export type EntryOf<Type extends LedgerEntry['type']> = Extract<LedgerEntry, { type: Type }>

const indexes = new WeakMap<Ledger, { length: number; byType: Map<string, [LedgerEntry, number][]> }>()

/** The entries of one type, each with its index. A ledger only grows, so each entry is filed once. */
export function entriesOf<Type extends LedgerEntry['type']>(
  ledger: Ledger,
  type: Type,
): readonly [EntryOf<Type>, number][] {
  const index = indexes.get(ledger) ?? { length: 0, byType: new Map() }
  if (index.length === 0) indexes.set(ledger, index)
  for (; index.length < ledger.length; index.length++) {
    const entry = ledger[index.length] as LedgerEntry
    if (!index.byType.has(entry.type)) index.byType.set(entry.type, [])
    index.byType.get(entry.type).push([entry, index.length])
  }
  return index.byType.get(type) ?? []
}

/** Those before the index `end`. */
export function entriesBefore<Type extends LedgerEntry['type']>(
  ledger: Ledger,
  end: number,
  type: Type,
): [EntryOf<Type>, number][] {
  return entriesOf(ledger, type).filter(([, at]) => at < end)
}

/**
 * The first assertion that failed inside a wrapped tool, which most frameworks would hand to the model as a result. A tool
 * may assert that its arguments are sound, so a call that the explorer has made up does not count.
 */
export function failedAssertion(ledger: Ledger): [EntryOf<'threw'>, number] | undefined {
  return entriesOf(ledger, 'threw').find(([{ use, error }]) => {
    // pytest.fail raises Failed, and Jest's errors have no name of their own.
    const { name, matcherResult } = Object(error)
    return !use.call?.slot.madeUp && (name === 'AssertionError' || name === 'Failed' || !!matcherResult)
  })
}

export function has(ledger: Ledger, ...types: LedgerEntry['type'][]): boolean {
  return ledger.some(({ type }) => types.includes(type))
}

/** The finished uses that changed the world: no read-only tools, and no repeats of a key. */
export function effectsOf(ledger: Ledger): [EntryOf<'finished'>, number][] {
  const keys = new Set<string>()
  return entriesOf(ledger, 'finished').filter(([{ use }]) => {
    if (use.readOnly) return false
    if (use.key === undefined) return true
    const key = JSON.stringify([use.name, use.key])
    return !keys.has(key) && keys.add(key)
  })
}

export function lastIndexBefore(ledger: Ledger, end: number, wanted: (entry: LedgerEntry) => boolean): number {
  for (let at = Math.min(end, ledger.length) - 1; at >= 0; at--) if (wanted(ledger[at] as LedgerEntry)) return at
  return -1
}

export function between(ledger: Ledger, from: number, to: number, ...types: LedgerEntry['type'][]): boolean {
  return types.some((type) => entriesOf(ledger, type).some(([, at]) => at > from && at < to))
}

export function exchangeStart(ledger: Ledger, at: number): number {
  return entriesOf(ledger, 'sent').findLast(([{ purpose }, sentAt]) => sentAt < at && purpose !== 'resume')?.[1] ?? -1
}

/** The model has given its final answer in the exchange that holds this entry. */
export function wasClosed(ledger: Ledger, at: number): boolean {
  return ledger
    .slice(exchangeStart(ledger, at), at)
    .some((entry) => entry.type === 'reply' && entry.isFinal && entry.whole)
}

export function isScripted(purpose: Purpose | 'summary'): boolean {
  return purpose === 'script' || purpose === 'resume'
}

/** How the last scripted message ended, if it did. */
export function endingOf(ledger: Ledger): EntryOf<'settled'> | undefined {
  const last = ledger.findLast(
    (entry) => (entry.type === 'sent' || entry.type === 'settled') && isScripted(entry.purpose),
  )
  return last?.type === 'settled' ? last : undefined
}

export function hasSucceeded(ledger: Ledger): boolean {
  const ending = endingOf(ledger)
  return !!ending && !ending.error
}
