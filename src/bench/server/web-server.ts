// One port that speaks HTTP/1.1, and HTTP/2 without TLS, which AWS's JavaScript SDK starts with no upgrade. The first
// bytes of a connection tell which it is.

import { once } from 'node:events'
import type { IncomingMessage, ServerResponse } from 'node:http'
import type { AddressInfo, Socket } from 'node:net'

/** On HTTP/2, Node's stand-ins for a request and a response are given. `socket` is the real one on both. */
export type Serve = (request: IncomingMessage, response: ServerResponse, socket: Socket) => void

export interface Listener {
  /** The origin, with no slash at the end. */
  url: string
  close(): Promise<void>
}

/** How the preface of HTTP/2 begins, and no method of HTTP/1.1 does. */
const preface = 'PRI'

/** With lower-case names, each value as one text, and HTTP/2's own fields as HTTP/1.1 has them. */
export function headersOf({ headers, httpVersionMajor }: IncomingMessage): Record<string, string> {
  // Node gives only this header as a list.
  if (httpVersionMajor < 2 && !headers['set-cookie']) return headers as Record<string, string>
  const fields = Object.entries({ host: headers[':authority'], ...headers })
  return Object.fromEntries(
    fields.flatMap(([name, value]) => (name.startsWith(':') || !value ? [] : [[name, `${value}`]])),
  )
}

function serveHttp2(socket: Socket, serve: Serve): void {
  const server = process.getBuiltinModule('node:http2').createServer({ maxSessionMemory: 256 }, (request, response) => {
    serve(request as unknown as IncomingMessage, response as unknown as ServerResponse, socket)
  })
  // A client that has closed its side has left.
  socket.allowHalfOpen = false
  server.emit('connection', socket)
}

export async function startWebServer(serve: Serve, port: number, host: string): Promise<Listener> {
  // Loaded here, because a test that uses only `fetch` should not pay for it.
  const { createServer } = process.getBuiltinModule('node:http')
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => serve(request, response, request.socket))
  const [serveHttp1] = server.listeners('connection')
  const sockets = new Set<Socket>()
  server.removeAllListeners('connection').on('connection', (socket: Socket) => {
    const choose = (): void => {
      const first: Buffer | null = socket.read(preface.length)
      if (!first) return
      socket.off('readable', choose).off('end', leave).unshift(first)
      if (first.toString() === preface) serveHttp2(socket, serve)
      else serveHttp1?.call(server, socket)
    }
    const leave = (): void => void socket.destroy()
    sockets.add(socket)
    socket.on('close', () => sockets.delete(socket))
    socket.on('error', leave).on('end', leave).on('readable', choose)
  })
  await once(server.listen(port, host), 'listening')
  const { address, family, port: bound } = server.address() as AddressInfo
  return {
    url: `http://${family === 'IPv6' ? `[${address}]` : address}:${bound}`,
    async close() {
      const closed = once(server.close(), 'close')
      for (const socket of sockets) socket.destroy()
      await closed
    },
  }
}
