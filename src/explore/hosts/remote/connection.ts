// A client's HTTP requests: which of them are for the world, and the way back for a reply's bytes.

import { maxBodyBytes } from '../../../bench/server/body.ts'
import { type Chunk, Connection, type Incoming } from '../../../bench/server/connection.ts'
import { agentIn, kindOf } from '../in-process/network.ts'
import type { InstanceMessage, RemoteEvent } from './protocol.ts'

/** Nothing listens on the discard port, so a client that escapes the world reaches nothing. */
export const baseOrigin = 'http://127.0.0.1:9'

/** These serve nothing but models, so no request goes there, whatever its path. */
const providerHost = /^(api\.(openai|anthropic)\.com|generativelanguage\.googleapis\.com|bedrock-runtime[.-].*)$/

/** A client first asks by the URL alone, and gives `headers` with the request itself. */
export function routeKind(method: string, url: string, headers?: Record<string, string>): ReturnType<typeof kindOf> {
  const { origin, hostname = '', pathname = '' } = URL.parse(url) ?? {}
  const signs = headers && ((): string => `${origin} ${agentIn(headers)}`)
  return origin === baseOrigin || providerHost.test(hostname) ? 'model' : kindOf(method, pathname, signs)
}

/** Undefined if the request is no model's. */
export function incomingOf(message: Extract<InstanceMessage, { type: 'request' }>): Incoming | undefined {
  const { method, url, headers } = message
  const body = Buffer.from(message.body, 'base64')
  const kind = routeKind(method, url, headers)
  if (kind === 'other' || (kind === 'ambiguous' && !body.includes('"model"'))) return undefined
  const { host, pathname, search } = new URL(url)
  return {
    method: method.toUpperCase(),
    host,
    target: pathname + search,
    headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])),
    body: body.length > maxBodyBytes ? undefined : body,
  }
}

/** The client reads the events of a connection in order, each as a read of its own. */
export class RemoteConnection extends Connection {
  readonly #id: number
  readonly #send: (event: RemoteEvent) => void
  #isOver = false

  constructor(id: number, send: (event: RemoteEvent) => void) {
    super()
    this.#id = id
    this.#send = (event) => void (this.#isOver || this.isGone || send(event))
  }

  /** The client has given up. */
  abort(): void {
    if (!this.#isOver) this.leave()
  }

  head(status: number, headers: Record<string, string>): void {
    this.#send({ type: 'head', id: this.#id, status, headers })
  }

  write(chunk: Chunk): void {
    if (chunk.length > 0) this.writeApart(Buffer.from(chunk))
  }

  writeApart(bytes: Uint8Array): void {
    this.#send({ type: 'data', id: this.#id, bytes: Buffer.from(bytes).toString('base64') })
  }

  end(chunk: Chunk): void {
    this.write(chunk)
    this.#send({ type: 'finish', id: this.#id })
    this.#isOver = true
  }

  drop(): void {
    this.hangUp()
  }

  hangUp(): void {
    this.#send({ type: 'reset', id: this.#id })
    this.leave()
  }
}
