// What a search gives back, on every host, and the names that it is given in.

import type { ScriptObject } from '../bench/script/format.ts'
import type { Outcome } from '../bench/script/request.ts'

export const lawNames = [
  'whole-arguments',
  'paired-history',
  'honest-success',
  'remembers-results',
  'effect-once',
  'approval-first',
  'quiet-after-cancel',
  'input-delivered',
  'retry-after',
  'usable-afterwards',
  'resume-completes',
  'terminates',
  'faithful-history',
  'same-outcome',
  'prompt-cancel',
] as const

export type Law = (typeof lawNames)[number]

export const moveKinds = [
  'cancel',
  'fault',
  'outage',
  'throw',
  'deny',
  'crash',
  'steer',
  'compact',
  'fork',
  'repeat-id',
  'reshape',
  'bad-reply',
  'tool-fault',
  'store-fault',
  'duplicate',
] as const

/** A kind of disruption. Orders are always tried, and count as none. */
export type MoveKind = (typeof moveKinds)[number]

/** Worst first. */
export const harms = ['effect', 'stuck', 'lost', 'misreported'] as const

/**
 * What a finding costs a user. `effect`: something happened twice, on wrong arguments, unapproved or after a cancel.
 * `stuck`: a hang, or a conversation that is refused. `lost`: a result or an input. `misreported`: a false success.
 */
export type Harm = (typeof harms)[number]

/** One run, for a reader. */
export interface RunStory {
  /** The steps that led there. */
  story: string[]
  /** The labels that play this run again. */
  replay: string[]
  /** For a command: the copy that the run left behind. What it printed is in the same path with `.log` added. */
  workspace?: string
}

export interface Finding extends RunStory {
  /** The law, the tool and the kind of disruption, as in `effect-once:refund:crash`. Other edits do not change it. */
  id: string
  law: Law | 'check'
  harm: Harm
  tool?: string
  /** What went wrong, in one sentence. */
  message: string
  /** What usually mends this law. */
  cure: string
  /** What the agent failed with in this run, if it did. */
  error?: AgentError
  /** At most 12, which include the last before the breach. */
  requests: ShownRequest[]
  /** At most 100, in order. Arguments or a result of over 4,000 bytes are text, with the middle cut. */
  effects: { name: string; args: unknown; result: unknown }[]
}

export interface AgentError {
  message: string
  /** Lines of its stack or traceback that are not tableread's, or the last lines of a program that printed none. */
  frames: string[]
}

/** An item of a history. A text of over 1,000 bytes has its middle cut. */
export interface ShownItem {
  type: 'input' | 'text' | 'reasoning' | 'call' | 'result'
  /** For a call, its arguments. */
  text: string
  role?: 'user' | 'system'
  /** Of a call, or of the call that a result answers. */
  id?: string
  name?: string
  isError?: true
}

/** A request, in the same terms on every protocol. */
export interface ShownRequest {
  number: number
  lane?: string
  instructions?: string
  tools: string[]
  /** The first 4 and the last 36. */
  items: ShownItem[]
  /** How many were left out between those. */
  omitted?: number
  outcome: Outcome
  /** Why the provider refused it. */
  problem?: string
}

/** What the search tried. */
export interface Coverage {
  /** The places at which a move was made, such as `request 2` or `tool refund`. */
  points: string[]
  moves: MoveKind[]
  /** The tools that ran. */
  tools: string[]
  /** The methods of stores that were called, such as `db.message.create`. */
  writes: string[]
  /** `main`, and each agent in a lane, behind a handoff or inside a tool. */
  agents: string[]
  /** The laws that had something to judge. */
  laws: (Law | 'check')[]
}

/** Something that the search could not try or see. */
export interface Gap {
  what: string
  why: string
  cure: string
}

/** A reason not to trust a run. */
export interface Doubt {
  cause: string
  cure: string
}

/** A finding as the file of known findings lists it. */
export interface KnownEntry {
  id: string
  message: string
  /** Why it is accepted, in its owners' words. It may be empty. */
  reason: string
}

/** How a search compares with its file of known findings. */
export interface Known {
  file: string
  /** The name that this search has in the file. */
  search: string
  /** Those that occurred, and passed. */
  findings: (Finding & KnownEntry)[]
  /** Entries whose finding this search looked for, and did not see. An update drops them. */
  stale: KnownEntry[]
  /** Entries that this search cannot judge, as under a cap or in a shard. They stay. */
  unreached: KnownEntry[]
  /** After an update: the ids that it added. */
  added?: string[]
  /** This search has no entries, and its failures are all listed under this other name, as after a rename. */
  listedUnder?: string
}

/** The options for CI, which are the same on every host. */
export interface GateOptions {
  /** A YAML or JSON file of findings that pass. It need not exist yet. */
  known?: string
  /** Writes this search's findings to `known`. The variable `TABLEREAD_UPDATE_KNOWN=1` does that for every search. */
  updateKnown?: boolean
  /** What this search is called in `known` and in reports. By default, its test's file and title. */
  name?: string
  /** A file for the report as JUnit XML. */
  junit?: string
  /** A file for the report as one HTML page. */
  html?: string
  /** Plays only one part of the search, such as `'1/4'`. */
  shard?: string
}

/** Of the report as `--json` prints it. It rises when a field is removed or changes its meaning. */
export const reportVersion = 1

export interface Report {
  /** `complete` tried every run within the limits, `bounded` left some out, and `inconclusive` could not trust its runs. */
  status: 'complete' | 'bounded' | 'inconclusive'
  runs: number
  /** One for each law, tool and kind of disruption, the worst first. */
  failures: Finding[]
  /** Findings on which sound designs differ. They fail no test. */
  advice: Finding[]
  coverage: Coverage
  unchecked: Gap[]
  /** With a file of known findings, which are then not among the `failures`. */
  known?: Known
  /** The script, if it was made up. */
  script?: ScriptObject
  /** Why the search is inconclusive. */
  doubt?: Doubt & RunStory
}

export function passes({ failures, status }: Report): boolean {
  return failures.length === 0 && status !== 'inconclusive'
}
