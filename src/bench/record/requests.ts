import { field, isObject } from '../../model/fields.ts'
import type { Reply } from '../script/reply.ts'
import type { DialectName, NeutralRequest, Protocol } from '../script/request.ts'
import type { RuleName, Violation } from '../script/rule-names.ts'
import { BadBody, bodyText, parseBody } from '../server/body.ts'
import type { Codec, Envelope, Reading } from '../wire/codec.ts'
import { deliveryOf } from '../wire/delivery.ts'
import { idOf } from '../wire/ids.ts'
import { definitions } from '../wire/protocols.ts'
import type { Replay } from './unusual.ts'

/** Rules about what earlier replies held. In a replay those are the mock's own, so they will hold. */
const aboutReplies = new Set<RuleName>([
  'signature',
  'stored-state',
  'reasoning-kept',
  'reasoning-follower',
  'id-format',
  'id-length',
  'duplicate-id',
])

export interface ParsedRequest {
  request?: NeutralRequest
  dialect?: DialectName
  /** What the mock will object to in a replay. */
  violations: Violation[]
  /** Absent unless it asks for a stream. */
  replay?: Replay
  /** Notes the reply, so that a later request which refers to it can be read. */
  issue?(reply: Reply, responseId: string | undefined): void
}

/** A stream that travels as other bytes is left as the server-sent events that stand for them. */
function replayOf(codec: Codec, reading: Reading, envelope: Envelope): Replay {
  const asText = { ...reading, format: reading.format && { ...reading.format, bytesOf: undefined } }
  return (plan) =>
    deliveryOf({ ...plan, usage: { inputTokens: 1, outputTokens: 1 } }, codec, asText, envelope).body.join('')
}

/** Reads the requests of one recording with the mock's codecs. It refuses none. */
export class RequestReader {
  readonly #codecs: Partial<Record<Protocol, Codec>> = {}
  /** The provider's response ids, and those by which the codec knows the same responses. */
  readonly #responseIds = new Map<unknown, string>()
  #hasReplied = false

  /** About the memory that the codecs hold. Responses stores each input, as the real API does. */
  get storedBytes(): number {
    return Object.values(this.#codecs).reduce((sum, codec) => sum + (codec.storedBytes?.() ?? 0), 0)
  }

  codec(protocol: Protocol, dialect?: DialectName): Codec {
    this.#codecs[protocol] ??= definitions[protocol].codec()
    return this.#codecs[protocol].inDialect?.(dialect) ?? this.#codecs[protocol]
  }

  read(protocol: Protocol, bytes: Uint8Array, envelope: Omit<Envelope, 'text'>, host?: string): ParsedRequest {
    let text: string
    let body: unknown
    try {
      text = bodyText(bytes, envelope.headers['content-encoding'])
      body = parseBody(text)
    } catch (error) {
      if (!(error instanceof BadBody)) throw error
      return { violations: [{ rule: 'request-shape', message: error.message }] }
    }
    const previous = isObject(body) && this.#responseIds.get(body.previous_response_id)
    const json = previous ? { ...(body as object), previous_response_id: previous } : body
    const dialect = definitions[protocol].dialectOf?.({ host, model: field(body, 'model') })
    const codec = this.codec(protocol, dialect)
    const read = codec.read(json, { ...envelope, text, dialect })
    if ('rule' in read) return { violations: [read] }
    return {
      request: read.request,
      dialect,
      violations: [...read.violations()].filter(({ rule }) => !this.#hasReplied || !aboutReplies.has(rule)),
      replay: read.request.stream ? replayOf(codec, read, { ...envelope, text: '' }) : undefined,
      issue: (reply, responseId) => {
        this.#hasReplied ||= reply.body.length > 0
        if (responseId) this.#responseIds.set(responseId, idOf('resp_', envelope.serial))
        read.issue?.(reply)
        if (reply.ending.type === 'stop') read.store?.(reply, reply.ending.reason)
      },
    }
  }
}
