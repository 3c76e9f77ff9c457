// What a user of `explore` writes: the agent, the world that it is built with, and the options.

import type { Script } from '../../../bench/script/format.ts'
import type { Model } from '../../../model/model.ts'
import type { ExploredRun } from '../../engine/judge.ts'
import type { GateOptions, Law, MoveKind } from '../../report.ts'
import type { CallOutcome, CallReference } from '../../world/port.ts'

/**
 * Gives the agent one message. Resolving claims success, and rejecting admits failure or a cancel.
 * `messageId` is the same when the message is resumed, or arrives twice.
 */
export type Send = (input: string, options: { signal: AbortSignal; messageId?: string }) => PromiseLike<unknown>

/** One conversation. Each optional member unlocks a move. */
export interface AgentMembers {
  send: Send
  /** Called on a new instance after a crash, with the message that was being handled. */
  resume?: Send
  /** Input while a `send` is under way. Resolving accepts it, and rejecting hands it back. */
  steer?(input: string): unknown
  compact?(): unknown
  /** Gives a second conversation that starts from this one's present. */
  fork?(): Agent | PromiseLike<Agent>
  /** It handles a message or an approval that arrives twice, and a second process that resumes beside the first. */
  handlesDuplicates?: boolean
  /** Called when the run is over, also on an agent that has crashed. Free its connections and processes here. */
  close?(): unknown
}

export type Agent = Send | AgentMembers

export interface DurableOptions {
  /**
   * Methods that write nothing, and so are no places to crash: a name such as `get`, or a path such as `user.findMany`.
   * A name matches the end of a call's path, or any step of an awaited builder that has no `insert`, `update`, `upsert`
   * or `delete`.
   */
  reads?: readonly string[]
}

/** Everything outside the agent. A crash cuts the agent off from its world, and its successor gets a new one. */
export interface World {
  /** Answers every protocol that `mockProvider` does, for any host. */
  readonly fetch: typeof fetch
  /** For clients that need one. Nothing listens there. */
  readonly baseURL: string
  /** Where the script's `tools` are served over MCP. `world.fetch` and the global `fetch` reach it. */
  readonly mcpURL: string
  readonly model: Model
  /**
   * Wraps a tool, so that the explorer can order it, fail it and count its effects. `name` is the model's name for it.
   *
   * If the agent starts it on arguments that are cut, missing or no JSON, `fn` does not run, and the agent gets the usual
   * result. A call that is made to hang ends when the `AbortSignal` among its parameters is aborted, or at the cancel if
   * the source of `fn` names a signal from elsewhere.
   */
  tool<Params extends unknown[], Result>(
    name: string,
    fn: (...params: Params) => Result,
    options?: {
      /** It has no effect, so running it twice is no fault. */
      readOnly?: boolean
      /** Effects with equal keys count once. */
      idempotencyKey?: (...params: Params) => unknown
    },
  ): (...params: Params) => Promise<Awaited<Result>>
  /**
   * A value that is created once a run and survives a crash. Each asynchronous call, at any depth, is a place to crash.
   * A method whose name begins with `append` or `write` is also torn half way, if it is given a line of JSON.
   */
  durable<Value extends object>(key: string, create: () => Value, options?: DurableOptions): Value
  /** Asks a person to approve a call. `onRepeat` is where the answer goes if it arrives a second time. */
  ask(call: CallReference, onRepeat?: (approved: boolean) => unknown): Promise<boolean>
  /** Asks an operator, who knows the truth, whether an interrupted call took effect. */
  outcomeOf(call: CallReference): Promise<CallOutcome>
}

export interface ExploreOptions extends GateOptions {
  /**
   * The happy path. If it has steps left when the agent has answered, the explorer sends another message.
   * If it is left out, one is made up from the agent's first request.
   */
  script?: Script
  /** With no `script`: tools that made-up calls may run, besides those that are wrapped. */
  tools?: readonly string[]
  /** With no `script`: a new YAML or JSON file for the one that is made up. */
  saveScript?: string
  /** Builds the agent anew, for each run and after each crash. */
  agent(world: World): Agent | PromiseLike<Agent>
  /** The first message. */
  input?: string
  /** The kinds of disruption to try. By default, all that the agent's shape allows. */
  inject?: readonly MoveKind[]
  /** The most disruptions in one run. 1 if left out. */
  disruptions?: number
  /** 5,000 if left out. */
  maxRuns?: number
  /** No run is begun after this long, in real time. The search is then `bounded`. */
  maxSeconds?: number
  /** Ends the search, which rejects with what it has found, or else with the signal's reason. */
  signal?: AbortSignal
  /** Picks the sample when there are more runs than `maxRuns`. */
  seed?: number
  /** Tools that must never start before `world.ask` has said yes. */
  needsApproval?: readonly string[]
  /** Tools that may run twice, wrapped or not. */
  readOnly?: readonly string[]
  waive?: readonly Law[]
  /** Your own law. It is broken by throwing, or by returning false. */
  check?(run: ExploredRun): unknown
  /** Plays only this run. */
  replay?: readonly string[]
}

/** A search whose agent is in a module, and can therefore be run on every core. */
export interface ModuleOptions extends Omit<ExploreOptions, 'agent' | 'check'> {
  /**
   * A file that Node can import by itself. Its default export is the `agent`, or options that include it. Any option
   * that holds a function, such as `check`, belongs there. A relative path starts at the working directory.
   */
  module: string | URL
  /** How many processes play the runs. One for each core, if left out. */
  jobs?: number
}
