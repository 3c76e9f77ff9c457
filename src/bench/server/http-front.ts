import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Socket } from 'node:net'
import { realTimers } from '../script/real-timers.ts'
import { maxBodyBytes } from './body.ts'
import { type Chunk, Connection, type Handler } from './connection.ts'
import { headersOf, type Listener, startWebServer } from './web-server.ts'

/** A client that sees a socket break throws away what it has not read yet, and nothing tells us when it has. */
export const readingTimeMs = 50
/** A client joins the writes that it has not read yet, so it gets this long to read each. */
const writeGapMs = 8
/** This much fits in a client's receive buffer. More may still be on our side, where a reset would discard it. */
const maxBytesBeforeReset = 32 * 1024

class HttpConnection extends Connection {
  readonly #response: ServerResponse
  readonly #socket: Socket
  #headers: Record<string, string> = {}
  #bytesWritten = 0

  constructor(response: ServerResponse, socket: Socket) {
    super()
    this.#socket = socket
    this.#response = response
    response.sendDate = false
    response.on('close', () => response.writableEnded || this.leave())
  }

  override forbidReuse(): void {
    // HTTP/2 has no such header.
    if (this.#response.req.httpVersionMajor < 2) this.#response.setHeader('connection', 'close')
  }

  head(status: number, headers: Record<string, string>): void {
    this.#response.statusCode = status
    this.#headers = headers
  }

  write(chunk: Chunk): void {
    const response = this.#response
    if (!response.headersSent) response.writeHead(response.statusCode, this.#headers)
    this.#bytesWritten += Buffer.byteLength(chunk)
    if (chunk.length > 0) response.write(chunk)
    else response.flushHeaders()
  }

  writeApart(bytes: Uint8Array): Promise<void> {
    // A client takes longer over the head, before it reads any of the body.
    const gapMs = this.#response.headersSent ? writeGapMs : readingTimeMs
    this.write(bytes)
    return new Promise((resolve) => realTimers.setTimeout(resolve, gapMs))
  }

  end(chunk: Chunk): void {
    const response = this.#response
    const size = Buffer.byteLength(chunk)
    if (!response.headersSent) {
      response.writeHead(response.statusCode, size > 0 ? { 'content-length': size, ...this.#headers } : this.#headers)
    }
    // ASCII is the same bytes in Latin-1, which Node copies without encoding.
    response.end(chunk, size === chunk.length ? 'latin1' : 'utf8')
  }

  drop(): void {
    const [socket, { headersSent }] = [this.#socket, this.#response]
    // Only Linux lets a client read what arrived before a reset. Elsewhere the socket closes in mid-response.
    const canReset = process.platform === 'linux' && this.#bytesWritten <= maxBytesBeforeReset
    const reset = (): unknown => (canReset && !socket.destroyed ? socket.resetAndDestroy() : socket.destroy())
    const isHttp2 = this.#response.req.httpVersionMajor === 2
    // In mid-response, Node's HTTP/2 client takes a reset socket for a clean end. So only the stream is reset.
    const cut = isHttp2 ? (): void => this.hangUp() : reset
    if (headersSent) this.#response.write('', () => realTimers.setTimeout(cut, readingTimeMs))
    // It also misses a reset that comes in the same read as the settings that open the connection.
    else if (isHttp2) realTimers.setTimeout(reset, readingTimeMs)
    else reset()
  }

  hangUp(): void {
    // On HTTP/2, a client would take a response that is merely destroyed for one that has ended.
    this.#response.destroy(new Error('The mock hung up.'))
    this.leave()
  }
}

function accept(handle: Handler, request: IncomingMessage, response: ServerResponse, socket: Socket): void {
  const connection = new HttpConnection(response, socket)
  let chunks: Buffer[] | undefined = []
  let size = 0
  const pass = (body: Uint8Array | undefined): void => {
    chunks = undefined
    const headers = headersOf(request)
    handle({ method: request.method ?? 'GET', target: request.url ?? '/', headers, body }, connection).catch(() =>
      connection.hangUp(),
    )
  }
  // An oversized body is refused at once, and the rest is read and thrown away so that the client gets to see why.
  if (Number(request.headers['content-length']) > maxBodyBytes) pass(undefined)
  request.on('data', (chunk: Buffer) => {
    size += chunk.length
    if (chunks?.push(chunk) && size > maxBodyBytes) pass(undefined)
  })
  request.on('end', () => chunks && pass(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)))
}

/** Also in place of an empty host, which Node takes to mean every address. */
const loopback = '127.0.0.1'

export interface ListenOptions {
  /** A free one if left out. */
  port?: number
  /** Loopback if left out. */
  host?: string
}

export function listenOn(handle: Handler, { port = 0, host }: ListenOptions = {}): Promise<Listener> {
  return startWebServer(
    (request, response, socket) => accept(handle, request, response, socket),
    port,
    host || loopback,
  )
}
