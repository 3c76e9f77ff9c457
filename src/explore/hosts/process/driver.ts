// The seam between the machine that all programs share and one way of talking to a program. The machine has the copy of
// the workspace, the mock's port, real time, the output, the files and the ending of processes. A driver only launches
// the program at a `Site`, and turns the user's commands into its arguments, requests or messages.

import type { Gap } from '../../report.ts'
import type { Ability, Command, Need, Observable } from '../../world/host.ts'
import type { WorldPort } from '../../world/port.ts'
import type { RunState, Settled } from '../../world/state.ts'
import type { Site } from './site.ts'

/** A run, from its start or a crash to its end or the next crash. */
export interface ProgramInstance {
  site: Site
  /** For approvals. The site's listener already leads to it. */
  world: WorldPort
  /** The same object after a crash, so a driver can keep what its client would remember under it. */
  state: RunState
  /** This run's copy of the workspace. */
  cwd: string
  /** A UUID that is new for each run, and the same after a crash. */
  conversation: string
  /** How long the program may take to get ready. */
  timeoutMs: number
  /** Aborted when this instance ends. */
  signal: AbortSignal
}

export interface AgentConnection {
  readonly can: ReadonlySet<Ability>
  /** A message settles when the agent has answered it, and a cancel as soon as it has been passed on. */
  command(command: Command): Promise<Settled>
  /** The run is over, and its process may serve another. If this rejects, the process is killed. */
  leave?(): Promise<void>
}

export interface Driver {
  /** Besides the files. */
  readonly sees?: readonly Observable[]
  /** Its site, and what runs there, serves one run after another. A crash still kills all of that. */
  readonly isWarm?: boolean
  /** It tells the agent of the script's tools, so a preset must not. */
  readonly bringsTools?: boolean
  /** The program has its own first message. */
  readonly bringsInput?: boolean
  /** A cancel only closes the connection, which does not oblige the agent to stop. */
  readonly hangsUp?: boolean
  /** What a search with this driver leaves out. */
  readonly gaps?: readonly Gap[]
  /** Why the agent lacks something, where this driver knows better than the host. */
  lack?(need: Need): Omit<Gap, 'what'> | undefined
  /** Resolves when the agent can take a message. If it never can, this rejects with `site.failure(…)`. */
  connect(instance: ProgramInstance): Promise<AgentConnection>
}

/** For an agent that has no way to resume but a new message. */
export const afterCrash = 'Please go on.'

/** The options do not make sense together. */
export class OptionError extends TypeError {}
