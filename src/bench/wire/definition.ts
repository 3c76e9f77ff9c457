// All that the rest of tableread knows of a wire protocol. Each folder here exports one definition, and protocols.ts
// lists them. The handler, the recorder, the environment and the explorer ask a definition, and never go by its name.

import type { CapturedRequest, DialectName } from '../script/request.ts'
import type { Violation } from '../script/rule-names.ts'
import type { Codec, Envelope, OwnRoute } from './codec.ts'
import type { Reader } from './draft.ts'
import type { Embedded } from './embeddings.ts'
import type { Outline } from './outline.ts'

/** What is known of a request before its body. */
export interface RequestHead {
  method: string
  /** With no query, and no slash at the end. */
  path: string
  query: string
  /** With lower-case names. */
  headers: Readonly<Record<string, string>>
}

export interface EmbedRoute {
  kind: 'embed'
  model?: string
  batch?: boolean
}

/** What a request asks for. Only a `reply` uses up a step. */
export type Endpoint =
  | ({ kind: 'reply' | 'count' } & Pick<Envelope, 'model' | 'framing'>)
  | { kind: 'models'; model?: string }
  | EmbedRoute
  | OwnRoute

/** What may tell which provider a request is meant for. */
export interface DialectClues {
  /** The script's option. */
  chosen?: DialectName
  host?: string
  model: unknown
}

export interface Counting {
  /** Where the request to count lies, if it is not the whole body. */
  requestIn?(json: Record<string, unknown>): unknown
  body(tokens: number): Record<string, unknown>
}

/** How `tableread record` passes a request on, and reads what comes back. */
export interface Recording {
  read: Reader
  /** Without one, a stream is unusual wherever it has the mock's own fields in other events than the mock does. */
  outline?: Outline
  /** For a binary stream, the server-sent events that say the same. Undefined for a body of another type. */
  streamText?(bytes: Buffer, contentType: string): string | undefined
  /** Where the real key goes, unless the client put its own in another header. */
  keyHeader: string
  /** The path that asks for another model, for a route that names its model there. */
  pathWith?(model: string, path: string): string
}

/** What the explorer may do to a reply. */
export interface Traits {
  /** Where a call's arguments travel as text, which can be cut or be no JSON. Elsewhere they are an object. */
  argumentsAsText: 'always' | 'in streams' | 'never'
  /** Its servers are known to hold a stream open with keep-alives. */
  hasKeepAlives: boolean
  /** False if a rate limit comes with no time to wait. */
  asksForWaits?: false
  /** Whether a stream is a row of events that a shape can rewrite. Every stream is, if this is left out. */
  streamsEvents?(request: CapturedRequest): boolean
  reasoning: {
    /** Follows "known to be sent by". */
    sentBy: string
    /** Whether a real server might open its reply to this request with reasoning. */
    mayCome(request: CapturedRequest): boolean
    /** Whether its text is shown. It is, if this is left out. */
    isShown?(request: CapturedRequest): boolean
  }
}

export interface ProtocolDefinition {
  /** For messages, as in "Chat Completions". */
  title: string
  /** How the path of a request for a reply ends, for the message about an unknown route. */
  pathEnd: string
  /** Only the end of the path should count, because clients disagree on how much of it belongs to the base URL. */
  route(head: RequestHead): Endpoint | undefined
  /** For a route that several providers share, or that none has: whether this one's client is asking. */
  isItsClient?(head: RequestHead): boolean
  /** For a protocol that several providers speak, each in its own way. */
  dialectOf?(clues: DialectClues): DialectName | undefined
  /** Each mock makes one, at its first request of this protocol. */
  codec(): Codec
  /** One model, or with no name the list. Any model that is asked for by name exists. */
  models?(name: string | undefined): Record<string, unknown>
  count?: Counting
  embeddings?(route: EmbedRoute, json: unknown): Embedded | Violation
  /** The variables that point its clients at a mock. `key` opens nothing. */
  variables(url: string, key: string): Record<string, string>
  recording: Recording
  traits: Traits
}

/** The one model in every list of models. */
export const listedModel = 'tableread'

/** For a POST, the endpoint of the first of these endings that its path has. */
export function postedTo({ method, path }: RequestHead, ends: Record<string, Endpoint>): Endpoint | undefined {
  if (method === 'POST') for (const end in ends) if (path.endsWith(end)) return ends[end]
  return undefined
}
