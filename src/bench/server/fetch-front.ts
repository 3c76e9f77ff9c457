import { nextLoopTurn } from '../script/real-timers.ts'
import { maxBodyBytes } from './body.ts'
import { type Chunk, Connection, type Handler, type Incoming } from './connection.ts'

const utf8 = new TextEncoder()

/** The errors that Node's own `fetch` gives for a reset socket, before and after the status line. */
function resetError(message: 'fetch failed' | 'terminated'): TypeError {
  const cause = Object.assign(new Error('read ECONNRESET'), { code: 'ECONNRESET', syscall: 'read' })
  return new TypeError(message, { cause })
}

class FetchConnection extends Connection {
  readonly response = Promise.withResolvers<Response>()
  readonly #signal: AbortSignal | null | undefined
  #body: ReadableStreamDefaultController<Uint8Array> | undefined
  /** What happens once the reader has taken all that was written. */
  #last: (() => void) | undefined

  constructor(signal: AbortSignal | null | undefined) {
    super()
    this.#signal = signal
    signal?.addEventListener('abort', this.#abort)
  }

  readonly #abort = (): void => this.#break(this.#signal?.reason)

  #release(): void {
    this.#signal?.removeEventListener('abort', this.#abort)
  }

  #break(error: unknown): void {
    this.#release()
    this.response.reject(error)
    this.#body?.error(error)
    this.leave()
  }

  #whenDrained(last: () => void): void {
    if ((this.#body?.desiredSize ?? 1) > 0) last()
    else this.#last = last
  }

  head(status: number, headers: Record<string, string>): void {
    const body = new ReadableStream<Uint8Array>({
      start: (controller) => {
        this.#body = controller
      },
      pull: () => this.#last?.(),
      cancel: () => {
        this.#release()
        this.leave()
      },
    })
    this.response.resolve(new Response(body, { status, headers }))
  }

  write(chunk: Chunk): void {
    if (chunk.length > 0) this.#body?.enqueue(typeof chunk === 'string' ? utf8.encode(chunk) : chunk)
  }

  writeApart(bytes: Uint8Array): void {
    this.#body?.enqueue(bytes)
  }

  /** Until the body has been read, an abort still fails it, as with Node's own `fetch`. */
  end(chunk: Chunk): void {
    this.write(chunk)
    this.#whenDrained(() => {
      this.#body?.close()
      this.#release()
    })
  }

  /** An error discards whatever a stream has queued, so it waits until the reader has taken all and passed it on. */
  drop(): void {
    this.#whenDrained(() => void nextLoopTurn().then(() => this.hangUp()))
  }

  hangUp(): void {
    this.#break(resetError(this.#body ? 'terminated' : 'fetch failed'))
  }
}

async function incomingOf(input: string | URL | Request, init: RequestInit = {}): Promise<Incoming> {
  const { body: text } = init
  // SDKs pass a URL and a string. That needs no Request, which costs more than all the rest of a reply.
  const request =
    input instanceof Request || typeof text !== 'string' ? new Request(input, { ...init, signal: null }) : undefined
  const { host, pathname, search } = new URL(request?.url ?? (input as string | URL))
  const body = request ? new Uint8Array(await request.arrayBuffer()) : utf8.encode(text as string)
  return {
    method: (request?.method ?? init.method ?? 'GET').toUpperCase(),
    host,
    target: pathname + search,
    headers: Object.fromEntries(request?.headers ?? new Headers(init.headers)),
    body: body.length > maxBodyBytes ? undefined : body,
  }
}

/** A `fetch` that never leaves the process, whatever host it is given. */
export function fetchOver(handle: Handler): typeof fetch {
  return async (input, init) => {
    const signal = init?.signal ?? (input instanceof Request ? input.signal : undefined)
    const incoming = await incomingOf(input, init)
    signal?.throwIfAborted()
    const connection = new FetchConnection(signal)
    handle(incoming, connection).catch(connection.response.reject)
    return connection.response.promise
  }
}
