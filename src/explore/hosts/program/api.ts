// What a user of `explore` writes for an agent that runs in another process.

import type { AgentName } from '../../../bench/command/agents.ts'
import type { Protocol } from '../../../bench/script/request.ts'
import type { ExploreOptions } from '../in-process/api.ts'

/** A program and its arguments. A string is split at spaces outside quotes. No shell ever sees it. */
export type CommandLine = string | readonly string[]

export interface ProgramOptions extends Omit<ExploreOptions, 'agent' | 'input' | 'maxRuns'> {
  /** Started anew for each run. It may hold `{message}` and `{conversation}`, and a server's `{port}`. With `acp`, an `agent` has its own. */
  command?: CommandLine
  /** The command speaks the Agent Client Protocol. One process then serves many runs, each in a new session. */
  acp?: boolean
  /** The command that continues the conversation with `{message}`. It unlocks `crash` and the laws of memory. */
  resume?: CommandLine
  /** What a cancel sends to the command's process group. SIGINT if left out, as Ctrl-C does. */
  cancelSignal?: 'SIGINT' | 'SIGTERM' | 'SIGHUP'
  /** The command is a server, and messages are posted to this loopback URL. `{port}` stands for a free port. */
  url?: string
  /** The JSON to post, with `{message}` and `{conversation}` in its strings. If left out, what `useChat` posts. */
  body?: string | object
  /** A coding agent, which gets a scratch configuration and is resumed in its own way. */
  agent?: AgentName
  /** What that agent speaks to the mock. */
  protocol?: Protocol
  /** The first message, unless the command has its own. */
  input?: string
  /**
   * What each run gets a copy of. The working directory if left out.
   *
   * Links that lead outside it are kept. A worktree's `.git` file is left out, because git would write to the real
   * repository. A relative path in the command is looked up here first, and then from the working directory.
   */
  workspace?: string
  /** Globs of the paths that are not compared. */
  ignore?: readonly string[]
  /** Variables that the program gets as they are, even secrets: by name from this process, or with their values. */
  env?: readonly string[] | Readonly<Record<string, string>>
  /** The kinds of fault to try. Without `inject`, no other move is made. */
  faults?: readonly string[]
  /** 500 if left out. */
  maxRuns?: number
  /** Runs at once. 1 if left out, and for a coding agent one for each core, up to 4 (over ACP, three, up to 8). */
  jobs?: number
  /** For getting ready, and for each message. 60 if left out. */
  timeoutSeconds?: number
  /** How long a silent connection is held open. 3 if left out. */
  stallSeconds?: number
}
