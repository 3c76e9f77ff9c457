import { request as httpRequest, type IncomingMessage, type ServerResponse } from 'node:http'
import { request as httpsRequest } from 'node:https'
import type { Readable } from 'node:stream'
import * as zlib from 'node:zlib'
import { messageOf } from '../../text/words.ts'
import { realTimers } from '../script/real-timers.ts'
import { maxBodyBytes } from '../server/body.ts'
import { readingTimeMs } from '../server/http-front.ts'
import type { Recording } from '../wire/definition.ts'
import type { Received } from './read/response.ts'
import { endToEnd } from './upstream.ts'

export interface Relayed extends Received {
  /** Why the upstream could not be reached, or its body not be read. */
  trouble?: string
  /** `body` is only the start of the response, or none of it. */
  isOverLimit?: boolean
}

interface UpstreamRequest extends Pick<Recording, 'streamText'> {
  url: URL
  headers: Record<string, string>
  /** The request's body, if it has been read already. */
  body?: Uint8Array
  /** Masks the proxy's own keys in an error that quotes them. */
  hide(text: string): string
}

/** A copy of what passes through a stream, up to the size limit. */
export class Copy {
  readonly #chunks: Buffer[] = []
  isOverLimit = false

  constructor(stream: Readable) {
    let size = 0
    stream.on('data', (chunk: Buffer) => {
      size += chunk.length
      this.isOverLimit = size > maxBodyBytes
      if (!this.isOverLimit) this.#chunks.push(chunk)
    })
  }

  bytes(): Buffer {
    return Buffer.concat(this.#chunks)
  }
}

/** Reads as much as there is of a body that may have been cut. */
function inflated(bytes: Buffer, encoding = 'identity'): Buffer {
  const { Z_SYNC_FLUSH, BROTLI_OPERATION_FLUSH, ZSTD_e_flush } = zlib.constants
  const upTo = (finishFlush: number): Pick<zlib.ZlibOptions, 'finishFlush' | 'maxOutputLength'> => ({
    finishFlush,
    maxOutputLength: maxBodyBytes,
  })
  if (/gzip|deflate/i.test(encoding)) return zlib.unzipSync(bytes, upTo(Z_SYNC_FLUSH))
  if (/br/i.test(encoding)) return zlib.brotliDecompressSync(bytes, upTo(BROTLI_OPERATION_FLUSH))
  return /zstd/i.test(encoding) ? zlib.zstdDecompressSync(bytes, upTo(ZSTD_e_flush)) : bytes
}

function textOf(
  copy: Copy,
  { headers }: IncomingMessage,
  streamText: UpstreamRequest['streamText'],
): Pick<Relayed, 'body' | 'trouble' | 'isOverLimit'> {
  const overLimit = { isOverLimit: true, trouble: 'The response is over the limit of 64 MiB.' }
  try {
    const bytes = inflated(copy.bytes(), headers['content-encoding'])
    const body = streamText?.(bytes, headers['content-type'] ?? '') ?? new TextDecoder().decode(bytes)
    return { body, ...(copy.isOverLimit && overLimit) }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') return { body: '', ...overLimit }
    return { body: '', trouble: `The response could not be decompressed: ${messageOf(error)}.` }
  }
}

/** The proxy's own answer, in an envelope that every SDK reads. */
export function refuse(response: ServerResponse, status: number, message: string): Relayed {
  const headers = { 'content-type': 'application/json', 'x-should-retry': 'false' }
  const body = JSON.stringify({ type: 'error', message, error: { type: 'tableread_proxy', code: status, message } })
  response.writeHead(status, headers).end(body)
  return { status, headers, body, end: 'close' }
}

function drop(response: ServerResponse): void {
  // On HTTP/2, a client would take a response that is merely destroyed for one that has ended.
  const destroy = (): unknown => response.destroy(new Error('The upstream broke the connection.'))
  if (!response.headersSent) destroy()
  else response.write('', () => realTimers.setTimeout(destroy, readingTimeMs))
}

/** The client would follow a redirect past the proxy, and the proxy would take the key to a host that nobody named. */
function redirectMessage({ statusCode, headers }: IncomingMessage, from: URL): string {
  const { origin, pathname } = URL.parse(headers.location ?? '', from.href) ?? from
  const cure = 'Redirects are not followed. If you trust that address, give its base URL as the upstream.'
  return `The upstream answered ${statusCode} and pointed to ${origin}${pathname}. ${cure}`
}

/** Passes one request on and its response back. `settle` is called once, before the response is ended. */
export function relay(
  request: IncomingMessage,
  response: ServerResponse,
  { url, headers, body, hide, streamText }: UpstreamRequest,
  settle: (relayed: Relayed) => void,
): void {
  const onward = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, { method: request.method, headers })
  let soFar: (() => Omit<Relayed, 'end'>) | undefined
  let isOver = false
  const finish = (relayed: () => Relayed, then?: (relayed: Relayed) => void): void => {
    if (isOver) return
    isOver = true
    const all = relayed()
    settle(all)
    then?.(all)
    onward.destroy()
    request.unpipe(onward).resume()
  }
  const nothing = { headers: {}, body: '' }
  response.on('close', () => finish(() => ({ ...(soFar?.() ?? nothing), end: 'abort' })))
  onward.on('error', (error: NodeJS.ErrnoException) => {
    const trouble = `${url.origin} did not answer: ${error.message || error.code}.`
    // Once there is a response, its own end tells what happened.
    if (!soFar)
      finish(
        () => ({ ...nothing, end: 'drop', trouble }),
        () => drop(response),
      )
  })
  onward.on('response', (answer) => {
    const status = answer.statusCode as number
    const copy = new Copy(answer)
    soFar = () => ({ status, headers: answer.headers, ...textOf(copy, answer, streamText) })
    const whole = (): Relayed => ({ ...(soFar?.() ?? nothing), end: answer.complete ? 'close' : 'drop' })
    answer.on('error', () => {})
    if (status < 200 || status > 599 || (status >= 300 && status < 400 && status !== 304)) {
      finish(() => refuse(response, 502, hide(redirectMessage(answer, url))))
    } else if (status >= 400) {
      const { 'content-length': _length, 'content-encoding': _encoding, ...plain } = endToEnd(answer.headers)
      answer.on('close', () => finish(whole, (error) => response.writeHead(status, plain).end(hide(error.body))))
    } else {
      response.writeHead(status, endToEnd(answer.headers)).flushHeaders()
      // Up to the limit the chunks are held anyway, and a paused stream would lose its last ones to a reset.
      answer.on('data', (chunk) => response.write(chunk) || (copy.isOverLimit && answer.pause()))
      response.on('drain', () => answer.resume())
      answer.on('close', () => finish(whole, ({ end }) => (end === 'close' ? response.end() : drop(response))))
    }
  })
  if (body) onward.end(body)
  else request.pipe(onward)
}
