import type { ErrorKind } from '../../model/errors.ts'
import type { stopReasons, Usage } from '../../model/model.ts'
import type { Schema } from '../../schema/schema.ts'
import type { CapturedRequest, DialectName, Protocol } from './request.ts'
import type { RuleName } from './rule-names.ts'

/** Text, or a list of strings that fixes its deltas. */
export type Deltas = string | readonly string[]

export interface CallPart {
  name: string
  /** A string is sent as it is, so bad JSON can be scripted. A list of strings fixes the deltas. */
  args?: Readonly<Record<string, unknown>> | Deltas
  id?: string
  /** Needed only when the request does not offer the tool in exactly one namespace. */
  namespace?: string
  /** Leaves the call unfinished. Object `args` are then cut inside their last value. */
  partial?: boolean
}

export interface Failure {
  kind: ErrorKind
  retryAfterMs?: number
  /** Replaces the provider's own wording. */
  message?: string
  /** Replaces the provider's own HTTP status. */
  status?: number
  /** Sends the error inside a 200 stream although nothing came before it. */
  inStream?: boolean
}

export const cutKinds = ['drop', 'close', 'stall'] as const
export type CutKind = (typeof cutKinds)[number]

/**
 * Other ways to put the same reply on the wire. A protocol ignores a shape that it does not have. Several are applied in
 * this order: the spelling, then the events, then the framing, then the bytes.
 */
export const wireShapes = [
  'spaced-arguments',
  'long-ids',
  'no-ids',
  'no-arguments',
  'reasoning-field',
  'empty-output',
  'interleaved-calls',
  'unsplit-calls',
  'whole-calls',
  'early-finish',
  'late-finish',
  'repeated-ids',
  'empty-fields',
  'empty-content',
  'null-fields',
  'null-content',
  'repeated-role',
  'second-finish',
  'empty-choices',
  'done-marker',
  'keep-alives',
  'other-framing',
  'split-bytes',
] as const
export type WireShape = (typeof wireShapes)[number]

export function inOrder(shapes: readonly WireShape[]): WireShape[] {
  return wireShapes.filter((shape) => shapes.includes(shape))
}

/** These leave the events as they are, so they also suit a reply that waits at a gate or breaks off. */
export const shapesOfAnyReply: readonly WireShape[] = [
  'spaced-arguments',
  'long-ids',
  'keep-alives',
  'other-framing',
  'split-bytes',
]

export interface RawPart {
  protocol: Protocol
  /** An object is framed as one event of the protocol. A string is sent byte for byte. */
  events: readonly (Readonly<Record<string, unknown>> | string)[]
}

/** Milliseconds before each delta. `firstMs` is the wait before the first, if that differs. */
export type Pace = number | { deltaMs?: number; firstMs?: number }

/** Several keys in one object are that many parts, in the order written. */
export interface PartObject {
  say?: Deltas
  think?: Deltas
  refuse?: Deltas
  call?: CallPart
  fail?: ErrorKind | Failure
  cut?: CutKind
  stop?: (typeof stopReasons)[number]
  gate?: string
  repeat?: number | 'forever'
  optional?: boolean
  usage?: Partial<Usage>
  raw?: RawPart
  pace?: Pace
  shape?: WireShape | readonly WireShape[]
}

/** A bare string is `say`. */
export type Part = string | PartObject

export type StepFunction = (request: CapturedRequest) => Part | readonly Part[] | Promise<Part | readonly Part[]>

/** The answer to one request. A function may stand in a list beside `repeat` and `optional`. */
export type Step = Part | StepFunction | readonly (Part | StepFunction)[]

type EmbeddingPart = 'vectors' | Pick<PartObject, 'fail' | 'repeat' | 'optional'>

/** The answer to one request for embeddings. */
export type EmbeddingStep = EmbeddingPart | readonly EmbeddingPart[]

export type Follow = 'order' | 'history'

/** Every condition given must hold. */
export interface LaneCondition {
  /** The model's name, in which `*` matches anything. */
  model?: string
  /** Header names, and text that each value contains. */
  header?: Readonly<Record<string, string>>
  /** `true` for requests that offer no tools. */
  noTools?: boolean
  /** Text in the instructions or in an input. */
  contains?: string
}

export interface Lane {
  when: LaneCondition
  steps: readonly Step[]
  follow?: Follow
}

/** A tool that tableread serves over MCP. */
export interface ScriptTool {
  description?: string
  /** The schema of its arguments. A call that does not fit gets an error result, and does not run. */
  input?: Schema
  /** Text, a value that is sent as JSON, MCP's own `{ content, isError }`, or a function that gives one of them. */
  result?: ((args: Record<string, unknown>) => unknown) | string | number | boolean | object | null
  /** It has no effect, so running it twice is no fault. */
  readOnly?: boolean
}

export type TextExpectation = string | { contains: string }

export interface Expectations {
  /** Rules that the test means to see broken. */
  rejected?: readonly RuleName[]
  /** Paths from the working directory. `false` means absent. */
  files?: Readonly<Record<string, TextExpectation | false>>
  /** Results by call id. */
  results?: Readonly<Record<string, TextExpectation>>
  /** How many times each of the script's `tools` runs. */
  toolCalls?: Readonly<Record<string, number>>
  /** For `tableread run`: 0 if left out. */
  exitCode?: number
}

export interface ScriptObject {
  $schema?: string
  /** The file format. */
  version?: 1
  steps: readonly Step[]
  follow?: Follow
  lanes?: Readonly<Record<string, Lane>>
  /** The answers to the first requests for embeddings. Later ones get their vectors. */
  embeddings?: readonly EmbeddingStep[]
  /** Served over MCP, by name. */
  tools?: Readonly<Record<string, ScriptTool>>
  /** Rules to switch off, as `{ name: false }`, or `false` for all. */
  rules?: false | Readonly<Partial<Record<RuleName, boolean>>>
  /** A limit in tokens, at four characters a token. */
  contextWindow?: number
  /** Whose Chat Completions to speak. If left out, the request's host or model tells, where it is certain. */
  dialect?: DialectName
  /** The pace of every step that has none of its own. */
  pace?: Pace
  /** Requests that may get a 404 without failing the test, as in `POST /v1/moderations`. `*` matches anything. */
  allowRoutes?: readonly string[]
  expect?: Expectations
}

export type Script = readonly Step[] | ScriptObject
