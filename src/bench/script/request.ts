import type { Content, Item, ReplyItem } from '../../model/items.ts'
import type { JsonSchema, ModelSettings, ToolSpec } from '../../model/model.ts'

/** The name of each protocol in wire/protocols.ts, with what scripts and laws must know of it. */
const facts = {
  chat: { flagsErrors: false, checksPairing: true },
  responses: { flagsErrors: false, checksPairing: true },
  anthropic: { flagsErrors: true, checksPairing: true },
  gemini: { flagsErrors: true, checksPairing: true },
  ollama: { flagsErrors: false, checksPairing: false },
  bedrock: { flagsErrors: true, checksPairing: true },
  'bedrock-anthropic': { flagsErrors: true, checksPairing: true },
}

export type Protocol = keyof typeof facts
export const protocols = Object.keys(facts) as readonly Protocol[]

/** Whether it can mark a tool's result as an error. */
export function hasErrorFlag(protocol: Protocol | 'model'): boolean {
  return protocol === 'model' || facts[protocol].flagsErrors
}

/** Whether it refuses a history in which calls and results do not pair up. */
export function checksPairing(protocol: Protocol | 'model'): boolean {
  return protocol === 'model' || facts[protocol].checksPairing
}

/** `openai` is no dialect. `mistral-strict` adds two rules that only some of Mistral's models enforce. */
export const dialectNames = [
  'openai',
  'deepseek',
  'mistral',
  'mistral-strict',
  'openrouter',
  'groq',
  'cerebras',
] as const
export type DialectName = (typeof dialectNames)[number]

/** A request as it came over HTTP, with keys masked. */
export interface RawRequest {
  method: string
  /** With its query. */
  path: string
  headers: Readonly<Record<string, string>>
  /** The parsed JSON, or the text if it was not JSON. */
  body: unknown
}

/**
 * How a request ended. `pending` is still being served; `failed` and `cut` are the script's own faults;
 * `aborted` means that the client left first; `unscripted` that the script had no answer it could give.
 */
export type Outcome = 'pending' | 'answered' | 'failed' | 'cut' | 'aborted' | 'rejected' | 'unscripted'

/** What a request says, in the same terms on every protocol. */
export interface NeutralRequest {
  readonly model?: string
  /** System and developer messages that come before the conversation, joined. */
  readonly instructions?: string
  readonly items: readonly Item[]
  readonly tools: readonly ToolSpec[]
  readonly outputSchema?: JsonSchema
  readonly settings?: ModelSettings
  readonly stream: boolean
}

/** It forbids a reply of text, so its agent takes its answer from a call. */
export function demandsCall({ settings }: NeutralRequest): boolean {
  return settings?.toolChoice === 'required' || typeof settings?.toolChoice === 'object'
}

export interface CapturedRequest extends NeutralRequest {
  /** The order of arrival, from 1. */
  readonly number: number
  /** `model` for a request to `scriptedModel`, which has no `raw`. */
  readonly protocol: Protocol | 'model'
  readonly raw?: RawRequest
  /** The dialect in which it was answered, if the script, the host or the model's name chose one. */
  readonly dialect?: DialectName
  /** The lane that took it, if not the main steps. */
  readonly lane?: string
  /** The step that answered it, from 1. */
  readonly step?: number
  /** What that step holds. After a fault or an abort, the client may have seen only part of it. */
  readonly reply: readonly ReplyItem[]
  /** The step's `fail` kind or `cut` kind. */
  readonly fault?: string
  readonly outcome: Outcome
  /** Why it was `rejected` or `unscripted`. */
  readonly problem?: { readonly rule?: string; readonly message: string; readonly callId?: string }
  /** Only under `tableread serve`: what the client sent has made way for newer requests. */
  readonly forgotten?: true
}

/** A tool's result, as the agent sent it back. */
export interface CapturedResult {
  callId: string
  text: string
  content: string | readonly Content[]
  /** Undefined where the protocol has no error flag. */
  isError: boolean | undefined
  /** The number of the request that carried it. */
  request: number
}

/** A request for embeddings that the real API would accept. */
export interface EmbeddingRequest {
  /** From 1, among such requests. */
  readonly number: number
  readonly model: string
  /** Each text, or its tokens if the client sent those. */
  readonly inputs: readonly (string | readonly number[])[]
  /** The size that it asked for, if any. */
  readonly dimensions?: number
  /** The kind of failure that the script gave it. */
  readonly fault?: string
  /** Only under `tableread serve`: its inputs have made way for newer ones. */
  readonly forgotten?: true
}
