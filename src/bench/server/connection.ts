/** A request, read whole. */
export interface Incoming {
  method: string
  /** The host of its URL, if it came with one and not over a socket. */
  host?: string
  /** The path and the query. */
  target: string
  /** With lower-case names. */
  headers: Readonly<Record<string, string>>
  /** Absent if it was over the size limit. */
  body: Uint8Array | undefined
}

export type Chunk = string | Uint8Array

/** The way back to one client, over a socket or a `fetch`. */
export abstract class Connection {
  /** The client left before the end, or the mock hung up. */
  isGone = false
  #gone: AbortController | undefined

  /** `isGone` as a signal. It is made on demand, because most replies never wait. */
  get gone(): AbortSignal {
    this.#gone ??= new AbortController()
    if (this.isGone) this.#gone.abort()
    return this.#gone.signal
  }

  protected leave(): void {
    this.isGone = true
    this.#gone?.abort()
  }

  /** Tells the client not to keep this connection for another request. Call it before `head`. */
  forbidReuse(): void {}

  abstract head(status: number, headers: Record<string, string>): void
  abstract write(chunk: Chunk): void
  /** Resolves once the next write can no longer reach the client in the same read. */
  abstract writeApart(bytes: Uint8Array): Promise<void> | void
  /** Ends the response properly, after this last chunk. */
  abstract end(chunk: Chunk): void
  /** Breaks the connection, once what was written has been delivered. */
  abstract drop(): void
  /** Breaks the connection now. */
  abstract hangUp(): void
}

export type Handler = (incoming: Incoming, connection: Connection) => Promise<void>
