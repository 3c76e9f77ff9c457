import type { Failure, WireShape } from '../script/format.ts'
import type { Block, Ending, Reply } from '../script/reply.ts'
import type { DialectName, NeutralRequest } from '../script/request.ts'
import type { Violation } from '../script/rule-names.ts'
import type { SseEvent } from './sse.ts'

/** What is known of a request besides its JSON. */
export interface Envelope {
  /** The request's number, from which its reply's ids are made. */
  serial: number
  /** With its query. */
  path: string
  headers: Readonly<Record<string, string>>
  /** The body before parsing. */
  text: string
  /** For protocols that put these in the path. */
  model?: string
  framing?: 'sse' | 'array' | 'event-stream'
  dialect?: DialectName
}

export interface HttpError {
  status: number
  headers: Record<string, string>
  body: Record<string, unknown>
}

/** The failures that a provider reports in words. The others happen to the connection. */
export interface ReportedFailure extends Failure {
  kind: Exclude<Failure['kind'], 'network' | 'timeout' | 'malformed' | 'incomplete'>
}

export type Stop = Extract<Ending, { type: 'stop' }>['reason']

/** Turns one reply into stream frames. Each method gives the text to send, which may be none. */
export interface StreamEncoder {
  start(): string
  open(block: Block): string
  /** `last` means that nothing but a normal end follows. */
  delta(block: Block, text: string, last: boolean): string
  /** For speed: what stands around the JSON string of each delta of the open block, where that never varies. */
  aroundDelta?(): readonly string[]
  close(block: Block, last: boolean): string
  finish(stop: Stop): string
  fail(failure: ReportedFailure): string
  /** One event with this data, which need not be JSON. */
  frame(data: string, type: string | undefined): string
  /** The type of the event that a `malformed` failure garbles. */
  readonly deltaType?: string
}

/** How a stream travels, where that is not as server-sent events. */
export interface StreamFormat {
  contentType: string
  /** Shapes may rewrite the encoder's text as server-sent events. */
  isEvents: boolean
  /** For a binary stream: the bytes that stand for whole frames of the encoder's text. */
  bytesOf?(text: string): Uint8Array
}

/** One request of a known shape, and the ways to answer it. */
export interface Reading {
  request: NeutralRequest
  /** Tokens of its history that do not count, because the provider has compacted them. */
  savedTokens?: number
  violations(): Iterable<Violation>
  /** Why the protocol cannot carry this reply, if so. */
  cannotCarry(reply: Reply): string | undefined
  /** Notes what the provider would remember of a reply. */
  issue?(reply: Reply): void
  /** The reply ends well, and its client has stayed through every wait. It is called before the last bytes are sent. */
  store?(reply: Reply, stop: Stop): void
  whole(reply: Reply, stop: Stop): object
  encoder(reply: Reply): StreamEncoder
  format?: StreamFormat
}

/** One shape on one protocol. It rewrites what the encoder made, and may do so in place. */
export interface Rewrite<Event = never, Whole = never> {
  events?(events: SseEvent<Event>[]): SseEvent<unknown>[]
  whole?(body: Whole): void
}

export type Rewrites<Event = never, Whole = never> = Partial<Record<WireShape, Rewrite<Event, Whole>>>

/** A route that a codec answers from its own state, with no step. The fields are for the protocol's own use. */
export interface OwnRoute {
  kind: 'own'
  action: string
  /** What the path names. */
  ids?: readonly string[]
}

export interface OwnRequest extends OwnRoute {
  query: URLSearchParams
  /** Empty if the request has no body. */
  json: Record<string, unknown>
  envelope: Envelope
  /** False if the script has switched the rule off. */
  isBroken(violation: Violation): boolean
}

/**
 * A 404 is an ordinary answer to a look-up. Any other violation counts as a rejected request, and fails `verify`, which
 * shows `request`.
 */
export type OwnAnswer = { body: Record<string, unknown> } | (Violation & { request?: NeutralRequest })

/** One protocol, with its memory of what one mock has issued. It does no I/O. */
export interface Codec {
  /** A violation means that the JSON is no request of this protocol. */
  read(json: unknown, envelope: Envelope): Reading | Violation
  /** Answers the `own` routes of its protocol, with a 200 and this JSON. */
  serve?(request: OwnRequest): OwnAnswer
  overflow(tokens: number, limit: number, model?: string): Violation
  refusal(violation: Violation, serial: number): HttpError
  failure(failure: ReportedFailure, serial: number, model: string): HttpError
  headers(serial: number): Record<string, string>
  readonly rewrites?: Rewrites
  /** The frame that only keeps a stream open, if its servers are known to send one. */
  readonly keepAlive?: string
  /** About the memory that it holds of the requests so far. */
  storedBytes?(): number
  /** The codec whose errors are that provider's. */
  inDialect?(dialect: DialectName | undefined): Codec
  /** Lets go of whatever it stored of a request. */
  forget?(serial: number): void
}
