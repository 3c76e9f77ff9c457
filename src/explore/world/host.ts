// The seam between the engine and an agent. A host knows how to start one kind of agent, how to tell it things, and
// when it has come to rest. It decides nothing: laws, moves and the search are the same for all hosts.
//
//   Host      one search    what it can see, and what it has learnt of the agent
//   Machine   one run       what outlives a crash: the clock, the stores, the files
//   Instance  one process   the agent itself, started again after a crash

import type { Check } from '../../bench/script/expectations.ts'
import type { Doubt, Gap } from '../report.ts'
import type { WorldPort } from './port.ts'
import type { Operation, RunState, Settled, Timers, Timing } from './state.ts'

/**
 * `idle` is knowing when the agent has come to rest, without which orders cannot be told apart. With `ticks`, a cancel
 * is known to all of the agent in the very tick in which it is made.
 */
export type Observable = 'tools' | 'approvals' | 'writes' | 'files' | 'idle' | 'ticks'

export type Command =
  /** `id` names the message. `fork` is the value of an earlier `fork` command. */
  | { type: 'send'; text: string; id: string; fork?: number }
  /** `duplicate` is a message that arrives a second time. A cancel concerns both. */
  | { type: 'resume' | 'duplicate'; text: string; id: string }
  | { type: 'steer'; text: string }
  | { type: 'cancel' | 'compact' | 'fork' }

/** Every agent takes a first message. `send` is the ability to take another. */
export type Ability = Command['type']

/** What a move or a law cannot do without. */
export type Need = Observable | Ability

export interface Instance {
  /** Resolves once the agent is built. */
  readonly ready: Promise<void>
  /** Known once it is ready. */
  readonly can: ReadonlySet<Ability>
  command(command: Command): Promise<Settled>
  /** Cuts the agent off without telling it. Nothing that it was asked settles afterwards. If it is no crash, the run is over. */
  kill(isCrash: boolean): void
}

/** What an agent waits for when it has asked nothing of the world. */
export type Wait =
  | { type: 'over' }
  /** `isFirst` means that no other timer has fired since the last move. */
  | { type: 'timer'; isFirst: boolean; fire(): void }
  /** With a `doubt`, it may only be waiting for something that the host cannot see. */
  | { type: 'stuck'; how: string; doubt?: Doubt }

/** A file that does not end as it does in the undisturbed run. */
export interface FileDifference {
  /**
   * `missing`: it lacks work. `repeated`: it has work twice. `cut`: it has the work of a call that never came whole.
   * `invalid`: it has the work of a call whose arguments were wrong. `other`: it differs in a way that shows none of these.
   */
  kind: 'missing' | 'repeated' | 'cut' | 'invalid' | 'other'
  /** The tool whose work it is, where that can be told. */
  tool?: string
  /** Both states, as a sentence. */
  comparison: string
}

/** What a run leaves behind. */
export interface FinalState {
  /** The run met something for the first time, and is to be played again. */
  isSpoilt?: boolean
  /** It did real I/O, which may end in another order the next time. */
  mayRace?: boolean
  /** A directory to look at. */
  workspace?: string
  /** Compared with the undisturbed runs so far. */
  files?(): FileDifference[]
  /** One for each of the script's `expect.files`. */
  fileChecks?: Check[]
  discard?(): Promise<void>
}

export interface Machine extends Timers {
  /** The user is a server's client. Its cancel only closes the connection, and it resumes by sending its message again. */
  readonly hangsUp?: boolean
  /** Again after a crash, and for a second owner beside the first. */
  start(world: WorldPort): Instance
  /** Resolves when the agent can do no more by itself, as far as the host can tell. */
  idle(): Promise<void>
  /** Called when the agent is idle and has not settled, and no operation is pending. */
  wait(): Promise<Wait>
  /** Called at each point, with its first operation. */
  beforeMove?(operation: Operation): void
  /** Called when a move takes an operation from the queue. */
  taken?(operation: Operation): void
  /** If the agent pauses after this operation on its way to a tool: a way to act inside that pause. */
  pauseAfter?(operation: Operation): ((act: () => void) => void) | undefined
  /** For a host that does not see `idle`: resolves when the agent has had time to act on what it was sent. */
  timeToAct?(): Promise<void>
  /** When each of the agent's timers is due, for a host that keeps its time. */
  timersDue?(): number[]
  /** Ends all that the run has started. */
  close(): Promise<FinalState>
}

/** `survey` runs teach the host and the engine what the agent is like. `calm` ones are undisturbed too. */
export type RunRole = 'survey' | 'calm' | 'one-call-at-a-time' | 'disturbed'

export interface Host {
  readonly sees: ReadonlySet<Observable>
  readonly timing: Timing
  /** The definitions of moves that are unsound or too slow here. `gaps` names them. */
  readonly skips?: ReadonlySet<object>
  /** How a user of this host spells an option, such as `maxRuns`. */
  option(name: string): string
  /** Why this host or its agent lacks something, and what gives it. */
  lack(need: Need): Omit<Gap, 'what'>
  /** What its users call the model, how to make their agent reach that, and how to make it repeat itself. */
  readonly cures: { model: string; connect: string; repeat: string }
  /** `labels` is how many the run's schedule has, and `signal` ends the search. */
  open(state: RunState, run: { role: RunRole; labels: number; signal: AbortSignal }): Promise<Machine>
  /** Asked after each survey: that run taught it something which changes how the next one goes. */
  hasLearnt?(): boolean
  /** Throws if the options do not fit the agent that was surveyed. */
  checkAgent?(can: ReadonlySet<Ability>, calm: RunState): void
  /** What this host could not see in the search so far. With `hidesOrders`, the search was not complete. */
  gaps(): (Gap & { hidesOrders?: boolean })[]
}
