// AWS's JavaScript SDK sends its requests over HTTP/2, which passes no `fetch` and shows no text on its socket. A session
// with Bedrock is answered in process, by a stand-in that has as much of Node's session and stream as that SDK uses.

import { EventEmitter } from 'node:events'
import type { ClientHttp2Session, OutgoingHttpHeaders } from 'node:http2'
import { Duplex } from 'node:stream'
import { replace } from './replace.ts'
import { currentContext, type Scope } from './scope.ts'

/** Bedrock's hosts, private ones too, and the address that the world gives out as its base URL. */
const modelHost = /(^|\.)bedrock-runtime[.-]|^127\.0\.0\.1:9$/

class ModelStream extends Duplex {
  readonly #sent: Buffer[] = []
  readonly #aborter = new AbortController()
  readonly #send: (body: Buffer, signal: AbortSignal) => Promise<Response>
  readonly #scope: Scope
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined
  #idle: ReturnType<Scope['setTimer']> | undefined
  #restartIdle = (): void => {}

  constructor(scope: Scope, send: (body: Buffer, signal: AbortSignal) => Promise<Response>) {
    super()
    this.#scope = scope
    this.#send = send
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    this.#sent.push(chunk)
    done()
  }

  override _final(done: () => void): void {
    done()
    this.#send(Buffer.concat(this.#sent), this.#aborter.signal).then(({ status, headers, body }) => {
      this.#reader = body?.getReader()
      this.emit('response', { ':status': status, ...Object.fromEntries(headers) })
    }, this.#fail)
  }

  override _read(): void {
    this.#restartIdle()
    if (this.#reader) this.#reader.read().then(({ value }) => this.push(value ?? null), this.#fail)
    else this.once('response', () => this._read())
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#idle?.close()
    this.#aborter.abort()
    done(error)
  }

  /** `fetch` wraps the socket's own error, by whose code the SDK decides on a retry. */
  readonly #fail = (error: Error): void => void this.destroy((error.cause as Error | undefined) ?? error)

  setTimeout(limitMs: number, onIdle: () => void): void {
    this.#restartIdle = () => {
      this.#idle?.close()
      this.#idle = this.#scope.setTimer(onIdle, limitMs)
    }
    this.#restartIdle()
  }

  close(): void {
    this.destroy()
  }
}

class ModelSession extends EventEmitter {
  closed = false
  destroyed = false
  readonly #origin: string
  readonly #scope: Scope
  readonly #streams = new Set<ModelStream>()
  #idle: [limitMs: number, onIdle: () => void] | undefined

  constructor(origin: string, scope: Scope) {
    super()
    this.#origin = origin
    this.#scope = scope
  }

  request({ ':path': path, ':method': method = 'GET', ...fields }: OutgoingHttpHeaders): ModelStream {
    // A client that is shared between runs may keep its session.
    const scope = currentContext()?.scope ?? this.#scope
    const headers = Object.entries(fields).flatMap(([name, value]): [string, string][] =>
      name.startsWith(':') ? [] : [[name, `${value}`]],
    )
    const stream = new ModelStream(scope, (body, signal) =>
      (scope.fetch as typeof fetch)(this.#origin + path, {
        method: `${method}`,
        headers,
        body: body.length > 0 ? new Uint8Array(body) : undefined,
        signal,
      }),
    )
    if (this.#idle) stream.setTimeout(...this.#idle)
    this.#streams.add(stream)
    return stream.on('close', () => this.#streams.delete(stream))
  }

  setTimeout(limitMs: number, onIdle: () => void): void {
    this.#idle = [limitMs, onIdle]
  }

  close(): void {
    this.closed = true
  }

  destroy(): void {
    this.destroyed = true
    for (const stream of this.#streams) stream.destroy()
  }

  settings(): void {}
  ref(): void {}
  unref(): void {}
}

/** A request for a model on a session with any other host cannot be answered, so it is stopped. */
function guarded(session: ClientHttp2Session, scope: Scope, isForModel: (path: string) => boolean): ClientHttp2Session {
  const request = session.request.bind(session)
  session.request = (headers, options) => {
    if (!isForModel(`${(headers as OutgoingHttpHeaders | undefined)?.[':path']}`)) return request(headers, options)
    scope.onEscape()
    session.destroy()
    throw new Error('tableread stopped a request to a real provider.')
  }
  return session
}

export function redirectHttp2(isForModel: (path: string) => boolean): void {
  replace(process.getBuiltinModule('node:http2'), 'connect', {
    apply(original, self, args) {
      const context = currentContext()
      if (!context?.scope.fetch || context.network) return Reflect.apply(original, self, args)
      const { host = '', origin = '' } = URL.parse(args[0]) ?? {}
      if (modelHost.test(host)) return new ModelSession(origin, context.scope)
      return guarded(Reflect.apply(original, self, args) as ClientHttp2Session, context.scope, isForModel)
    },
  })
}
