import { once } from 'node:events'
import { isObject, parseObject } from '../../model/fields.ts'
import { maskBody, maskHead, rememberResults, withoutKeys } from '../../secrets/request.ts'
import { excerpt, messageOf } from '../../text/words.ts'
import { type Runner, StandIn } from '../mcp/stand-in.ts'
import type { MutableRequest, Playback } from '../script/playback.ts'
import type { Reply } from '../script/reply.ts'
import type { EmbeddingRequest, Protocol, RawRequest } from '../script/request.ts'
import type { Violation } from '../script/rule-names.ts'
import { inputTokensOf } from '../script/tokens.ts'
import type { Codec, Envelope, OwnAnswer, Reading } from '../wire/codec.ts'
import { type Delivery, deliveryOf, failedDelivery, plainDelivery } from '../wire/delivery.ts'
import { definitions } from '../wire/protocols.ts'
import { isWait, type KeepAlive } from '../wire/reshape.ts'
import { BadBody, bodyText, parseBody, tooLarge } from './body.ts'
import type { Connection, Incoming } from './connection.ts'
import { isForMcp, serveMcp } from './mcp-front.ts'
import { Retention } from './retention.ts'
import { type Route, routeOf, unknownRouteMessage } from './routes.ts'

const noFields = Buffer.from('{}')
const textKeptOfBadBody = 10_000

type PostRoute = Extract<Route, { kind: 'reply' | 'count' }>

function ok(body: Record<string, unknown>): Delivery {
  return plainDelivery({ status: 200, headers: {}, body })
}

function tokensIn({ request, savedTokens = 0 }: Reading): number {
  return inputTokensOf(request) - savedTokens
}

function rawObjection(reply: Reply, protocol: Protocol, stream: boolean): string | undefined {
  const raw = reply.body.find((block) => block.type === 'raw' && (block.protocol !== protocol || !stream))
  return raw?.type === 'raw' ? `its "raw" events are for a streamed ${raw.protocol} request` : undefined
}

function keepOpen(connection: Connection, { text, timer }: KeepAlive): void {
  const send = (): void => {
    connection.write(text)
    callOff = timer(send)
  }
  let callOff = timer(send)
  connection.gone.addEventListener('abort', () => callOff())
}

interface Opened {
  raw: RawRequest
  envelope: Envelope
  body: { json: Record<string, unknown> } | Violation
  /** The body as it came, if that held a key. */
  sentText?: string
}

/** Masks a request's keys, and parses its body. */
function openRequest(route: Pick<Envelope, 'model' | 'framing'>, incoming: Incoming, serial: number): Opened {
  const { path, headers, keys } = maskHead(incoming.target, incoming.headers)
  const raw: RawRequest = { method: incoming.method, path, headers, body: undefined }
  const envelope: Envelope = { serial, path, headers, text: '', model: route.model, framing: route.framing }
  let sentText: string | undefined
  try {
    if (!incoming.body) throw tooLarge()
    const text = bodyText(incoming.body, headers['content-encoding'])
    const inBody = keys.filter((key) => text.includes(key))
    if (inBody.length > 0) sentText = text
    envelope.text = withoutKeys(inBody, text)
    raw.body = parseBody(envelope.text)
  } catch (error) {
    if (!(error instanceof BadBody)) throw error
    raw.body = envelope.text.slice(0, textKeptOfBadBody)
    return { raw, envelope, body: { rule: 'request-shape', status: error.status, message: error.message } }
  }
  if (!isObject(raw.body)) {
    return { raw, envelope, body: { rule: 'request-shape', message: 'The request body must be a JSON object.' } }
  }
  maskBody(raw.body)
  return { raw, envelope, body: { json: raw.body }, sentText }
}

/** Serves a playback over every protocol, on whatever connections it is given. */
export class RequestHandler {
  /** Called as each request for a reply gets its outcome. */
  onSettled: ((request: MutableRequest) => void) | undefined
  readonly standIn: StandIn
  onEmbedded: ((request: EmbeddingRequest) => void) | undefined
  readonly #playback: Playback
  readonly #codecs: Partial<Record<Protocol, Codec>> = {}
  readonly #open = new Set<Connection>()
  #retention: Retention | undefined
  #closed = false

  constructor(playback: Playback) {
    this.#playback = playback
    this.standIn = new StandIn(playback)
  }

  /** `runner` takes the calls of the script's tools. */
  readonly handle = async (incoming: Incoming, connection: Connection, runner?: Runner): Promise<void> => {
    if (this.#closed) return connection.hangUp()
    if (isForMcp(incoming.target)) {
      this.#open.add(connection)
      return serveMcp(this.standIn, incoming, connection, runner).finally(() => this.#open.delete(connection))
    }
    const route = routeOf(incoming.method, incoming.target, incoming.headers)
    if (route.kind !== 'reply') {
      this.#open.add(connection)
      await this.#deliver(this.#sideAnswer(route, incoming), connection).finally(() => this.#open.delete(connection))
      return
    }
    const { protocol } = route
    const entry = this.#enter(protocol)
    this.#open.add(connection)
    const delivery = await this.#answer(entry, route, incoming, connection).catch((error) =>
      this.#unscripted(
        entry,
        protocol,
        this.#playback.cannotAnswer(entry, `This is a bug in tableread: ${messageOf(error)}`),
      ),
    )
    const delivered = await this.#deliver(delivery, connection)
    if (entry.outcome === 'pending') entry.outcome = delivered ? delivery.outcome : this.#closed ? 'cut' : 'aborted'
    this.#open.delete(connection)
    this.#settle(entry, incoming)
  }

  #enter(protocol: Protocol): MutableRequest {
    const { requests } = this.#playback
    const number = requests.length + 1
    const entry: MutableRequest = {
      number,
      protocol,
      items: [],
      tools: [],
      stream: false,
      reply: [],
      outcome: 'pending',
    }
    requests.push(entry)
    return entry
  }

  #settle(entry: MutableRequest, { body, headers }: Incoming): void {
    this.onSettled?.(entry)
    this.#playback.settle(entry, headers['content-encoding'] ? Infinity : (body?.length ?? 0))
  }

  /** For a server that runs for days: give it each request that has settled, and it forgets the oldest. */
  retain(entry: MutableRequest): void {
    this.#retention ??= new Retention(this.#playback, ({ number }) => {
      for (const codec of Object.values(this.#codecs)) codec.forget?.(number)
      this.#playback.archive.values.trim()
    })
    this.#retention.keep(entry)
  }

  /** Breaks the connections that are held or stalled, and any that come later. */
  close(): void {
    this.#closed = true
    for (const connection of this.#open) connection.hangUp()
  }

  #codec(protocol: Protocol): Codec {
    this.#codecs[protocol] ??= definitions[protocol].codec()
    return this.#codecs[protocol]
  }

  #read(route: PostRoute, incoming: Incoming, serial: number): Omit<Opened, 'body'> & { read: Reading | Violation } {
    const { raw, body, envelope, sentText } = openRequest(route, incoming, serial)
    if ('rule' in body) return { raw, envelope, read: body }
    const requestIn = route.kind === 'count' ? definitions[route.protocol].count?.requestIn : undefined
    const json = requestIn ? requestIn(body.json) : body.json
    envelope.dialect = definitions[route.protocol].dialectOf?.({
      chosen: this.#playback.script.dialect,
      host: incoming.headers['x-forwarded-host'] ?? incoming.host ?? incoming.headers.host,
      model: body.json.model,
    })
    const codec = this.#codec(route.protocol)
    const read = codec.read(json, envelope)
    const sent = sentText && codec.read(parseObject(sentText), { ...envelope, text: sentText })
    if (sent && 'request' in sent && 'request' in read) rememberResults(read.request.items, sent.request.items)
    return { raw, envelope, read }
  }

  #sideAnswer(route: Route, incoming: Incoming): Delivery {
    const refuse = (violation: Violation): Delivery => plainDelivery(this.#codec(route.protocol).refusal(violation, 0))
    if (incoming.headers.upgrade?.toLowerCase() === 'websocket') {
      return refuse({ rule: 'request-shape', status: 426, message: 'tableread has no WebSocket transport. Use HTTP.' })
    }
    const { models, count, embeddings } = definitions[route.protocol]
    if (route.kind === 'models' && models) return ok(models(route.model))
    if (route.kind === 'count' && count) {
      const { read } = this.#read(route, incoming, 0)
      return 'rule' in read ? refuse(read) : ok(count.body(tokensIn(read)))
    }
    const own = route.kind === 'own' && this.#ownAnswer(route, incoming)
    if (own) return 'rule' in own ? refuse(own) : ok(own.body)
    if (route.kind === 'embed' && embeddings) {
      const { body } = openRequest(route, incoming, 0)
      const answer = 'rule' in body ? body : embeddings(route, body.json)
      if ('rule' in answer) return refuse(answer)
      const failure = this.#playback.embed(answer.asked)
      this.onEmbedded?.(this.#playback.embeddings.at(-1) as EmbeddingRequest)
      return failure
        ? failedDelivery(failure, this.#codec(route.protocol), answer.asked.model, answer.body)
        : ok(answer.body)
    }
    const asked = `${incoming.method} ${incoming.target.split('?')[0]}`
    this.#playback.noteUnknownRoute(asked)
    return refuse({ rule: 'request-shape', status: 404, message: unknownRouteMessage(excerpt(asked)) })
  }

  #ownAnswer(route: Extract<Route, { kind: 'own' }>, incoming: Incoming): OwnAnswer | undefined {
    const playback = this.#playback
    const filled = incoming.body?.length === 0 ? { ...incoming, body: noFields } : incoming
    const { raw, body, envelope } = openRequest({}, filled, 0)
    const query = new URLSearchParams(incoming.target.split('?')[1])
    const isBroken = (violation: Violation): boolean => playback.firstBroken([violation]) !== undefined
    const answer: OwnAnswer | undefined =
      'rule' in body ? body : this.#codec(route.protocol).serve?.({ ...route, ...body, query, envelope, isBroken })
    if (answer && 'rule' in answer && answer.status !== 404) {
      const entry = Object.assign(this.#enter(route.protocol), answer.request, { raw })
      playback.reject(entry, answer)
      this.#settle(entry, incoming)
    }
    return answer
  }

  /** A 400 that no SDK retries. */
  #unscripted(entry: MutableRequest, protocol: Protocol, message: string): Delivery {
    const error = this.#codec(protocol).refusal(
      { rule: 'request-shape', code: 'tableread_unscripted', message },
      entry.number,
    )
    return plainDelivery({ ...error, headers: { ...error.headers, 'x-should-retry': 'false' } })
  }

  async #answer(
    entry: MutableRequest,
    route: PostRoute,
    incoming: Incoming,
    connection: Connection,
  ): Promise<Delivery> {
    const playback = this.#playback
    const { raw, envelope, read } = this.#read(route, incoming, entry.number)
    const codec = this.#codec(route.protocol).inDialect?.(envelope.dialect) ?? this.#codec(route.protocol)
    const refuse = (violation: Violation): Delivery => {
      playback.reject(entry, violation)
      const error = codec.refusal(violation, entry.number)
      return plainDelivery({ ...error, headers: { ...error.headers, 'x-tableread-rule': violation.rule } })
    }
    entry.raw = raw
    if (envelope.dialect) entry.dialect = envelope.dialect
    if ('rule' in read) return refuse(read)
    Object.assign(entry, read.request)
    const broken = playback.firstBroken(read.violations())
    if (broken) return refuse(broken)
    const tokens = tokensIn(read)
    if (playback.overflows(tokens)) return refuse(codec.overflow(tokens, playback.script.contextWindow, entry.model))
    const reply = await playback.answer(entry, tokens, connection)
    if (typeof reply === 'string') return this.#unscripted(entry, route.protocol, reply)
    const objection = rawObjection(reply, route.protocol, entry.stream) ?? read.cannotCarry(reply)
    if (objection) {
      const reason = `${definitions[route.protocol].title} cannot carry step ${entry.step}: ${objection}.`
      return this.#unscripted(entry, route.protocol, playback.cannotAnswer(entry, reason))
    }
    read.issue?.(reply)
    return deliveryOf(reply, codec, read, envelope)
  }

  /** False if the client left first. A stall lasts until it does. */
  async #deliver({ opening, head, body, end, keepAlive, store }: Delivery, connection: Connection): Promise<boolean> {
    for (const wait of opening) await this.#playback.wait(wait, connection.gone)
    if (connection.isGone) return false
    if (head) connection.head(head.status, head.headers)
    // A client may act on the last event before the response has ended, so the reply is stored first.
    const storeAt = store ? body.findLastIndex(isWait) + 1 : -1
    for (const [index, piece] of body.entries()) {
      if (index === storeAt) store?.()
      if (typeof piece !== 'string' && 'type' in piece) {
        if (piece.type === 'apart') await connection.writeApart(piece.bytes)
        else await this.#playback.wait(piece, connection.gone)
      } else if (end === 'close' && index === body.length - 1) {
        connection.end(piece)
        return true
      } else connection.write(piece)
      if (connection.isGone) return false
    }
    if (end === 'stall' && keepAlive) keepOpen(connection, keepAlive)
    if (end === 'drop') connection.drop()
    else await once(connection.gone, 'abort')
    return end === 'drop'
  }
}
