// The lines that pass between the engine and a client in another language. docs/remote-protocol.md explains them.

import type { ScriptFormat } from '../../../bench/script/load.ts'
import type { Origin } from '../../known/names.ts'
import type { Doubt, Report } from '../../report.ts'
import type { Ability, Command } from '../../world/host.ts'
import type { CallReference } from '../../world/port.ts'
import type { Settled } from '../../world/state.ts'

export const protocolVersion = 1

/** `AbortError` names a cancel. `ref` is the client's own, and comes back if the error ends the search. */
export interface RemoteError {
  name: string
  message: string
  /** The client's own traceback, for a finding to show. */
  stack?: string
  code?: string
  ref?: number
}

export interface Outcome {
  value?: unknown
  error?: RemoteError
}

/** How a client's users spell things, and what they can do about a gap. */
export interface Wording {
  /** Options whose names differ from TypeScript's. */
  options: Record<string, string>
  cures: { model: string; connect: string; repeat: string; hang: string }
  lacks: Record<string, { why: string; cure: string }>
}

export interface RemoteScript {
  name: string
  /** By the name, if absent. */
  format?: ScriptFormat
  /** Base64. */
  bytes: string
}

export interface SearchMessage {
  type: 'search'
  wording: Wording
  options: Record<string, unknown>
  script?: RemoteScript
  hasCheck: boolean
  /** Where the search was asked for, as `file:line`. */
  place: string
  cwd: string
  origin: Origin
  /** The client's environment, which may have changed since the engine started. Its secrets are masked. */
  variables: Record<string, string>
}

export interface IdleMessage {
  type: 'idle'
  /** The live timers, oldest first, each as its id and the delay that it was set with. */
  timers: [id: number, delayMs: number][]
  /** Real work of this run whose end cannot be seen. */
  unseen?: string
  /** Real work that did not end in time. */
  background: string[]
  didRealIo: boolean
  /** It did something while it was told to `listen`. */
  woke: boolean
}

export type RemoteWork =
  /** `isBlocking` if a cancel cannot interrupt it. */
  | { type: 'tool'; name: string; params: unknown[]; readOnly: boolean; key?: unknown; isBlocking: boolean }
  | { type: 'write'; method: string }

/** What one instance of the agent does. The client gives the ids of requests and work, and the engine those of commands. */
export type InstanceMessage = { instance: number } & (
  | { type: 'ready'; can: Ability[]; error?: RemoteError }
  | ({ type: 'settled'; id: number } & Outcome)
  | { type: 'wrap'; name: string }
  | {
      type: 'request'
      id: number
      method: string
      url: string
      headers: Record<string, string>
      /** Base64. */
      body: string
      isInsideTool: boolean
    }
  | { type: 'begin'; id: number; work: RemoteWork }
  | ({ type: 'end'; id: number } & Outcome)
  | { type: 'abort'; id: number }
  | { type: 'ask'; id: number; call: CallReference; takesRepeats: boolean }
  | { type: 'outcomeOf'; id: number; call: CallReference }
)

export type RunMessage = InstanceMessage | ({ type: 'doubt' } & Doubt) | { type: 'mistake'; error: RemoteError }

export type Message =
  | { type: 'hello'; version: number }
  | SearchMessage
  | { type: 'subject'; wording: Wording; error?: RemoteError }
  | { type: 'route'; method: string; url: string }
  | ({ type: 'returned'; id: number } & Outcome)
  | IdleMessage
  | RunMessage

/** What an agent of `tableread contracts` is built with. */
export interface SubjectSetup {
  tools: object[]
  maxTurns: number
}

export type RemoteEvent =
  | { type: 'open' }
  | { type: 'start'; instance: number; setup?: SubjectSetup }
  | { type: 'command'; instance: number; id: number; command: Command }
  | { type: 'kill'; instance: number }
  | { type: 'fire'; timer: number }
  | { type: 'listen'; ms: number }
  | { type: 'head'; id: number; status: number; headers: Record<string, string> }
  | { type: 'data'; id: number; bytes: string }
  | { type: 'finish' | 'reset' | 'permit' | 'proceed'; id: number }
  | ({ type: 'outcome'; id: number } & Outcome)
  | { type: 'repeat'; id: number; approved: boolean }
  | { type: 'call'; id: number; function: string; argument: unknown }
  /** `survivors` are the instances that ended with the run, and not by a crash. */
  | { type: 'close'; survivors: number[] }
  | { type: 'report'; report: Report; passed: boolean; text: string; note?: string }
  | { type: 'error'; error: RemoteError }

/** The engine's one line for each of the client's. */
export interface Reply {
  /** The run's clock, in milliseconds since 1970. */
  now: number
  events: RemoteEvent[]
  answer?: unknown
}

export function errorOf({ message, ...rest }: RemoteError): Error {
  return Object.assign(new Error(message), rest)
}

export function remoteErrorOf(thrown: unknown): RemoteError {
  const { name = 'Error', message = String(thrown), code, ref } = Object(thrown) as Partial<RemoteError>
  return { name, message, code: typeof code === 'string' ? code : undefined, ref }
}

export function settledFrom({ value, error }: Outcome): Settled {
  return error ? { error: { thrown: errorOf(error) } } : { value: value ?? undefined }
}
