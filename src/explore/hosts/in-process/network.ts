// A request for a model never leaves the process. There are four nets, for four kinds of client:
//
// - The global `fetch` leads to the world.
// - So does Node's global dispatcher, which a `fetch` that was saved before the exploration still goes through.
// - So does an HTTP/2 session with Bedrock.
// - Any other HTTP client ends by writing to a socket. Such a request cannot be answered there, so it is stopped.

import { Socket } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { types } from 'node:util'
import { runInThisContext } from 'node:vm'
import { unservedMcpUrl } from '../../../bench/server/mock-provider.ts'
import { routeOf } from '../../../bench/server/routes.ts'
import { redirectHttp2 } from './http2.ts'
import { replace } from './replace.ts'
import { type Context, currentContext, within } from './scope.ts'

/** A host or a `User-Agent` that shows whose request it is. The address is the world's own. */
const modelsOwn = /openai|\bAgents\/|127\.0\.0\.1:9\b/i

/**
 * Other services also have a `/messages`, a `/responses` or an `/api/chat`, so for those the body must name a model.
 * They have a `/conversations` and an `/api/tags` too, whose bodies tell nothing. For those, `signs` gives the request's
 * host and `User-Agent`. Without it, such a request is `unsigned`.
 */
export function kindOf(
  method: string,
  path: string,
  signs?: () => string,
): 'model' | 'ambiguous' | 'unsigned' | 'other' {
  const [pathname = ''] = path.split('?')
  const { kind } = routeOf(method.toUpperCase(), pathname, {})
  if (kind === 'unknown') return 'other'
  if (/\/(messages|responses(\/compact)?|api\/(chat|embed|show))\/?$/.test(pathname)) return 'ambiguous'
  if (kind !== 'own') return 'model'
  return signs === undefined ? 'unsigned' : modelsOwn.test(signs()) ? 'model' : 'other'
}

export function agentIn(headers: RequestInit['headers']): string {
  return new Headers(headers).get('user-agent') ?? ''
}

function isForModel(input: string | URL | Request, init: RequestInit = {}): boolean {
  const { url = String(input), method = 'GET', headers } = input as Partial<Request>
  if (url.startsWith(unservedMcpUrl)) return true
  const { host, pathname = '' } = URL.parse(url) ?? {}
  const kind = kindOf(init.method ?? method, pathname, () => `${host} ${agentIn(init.headers ?? headers)}`)
  if (kind !== 'ambiguous') return kind === 'model'
  const { body } = init
  return typeof body === 'string'
    ? body.includes('"model"')
    : !(body instanceof FormData || body instanceof URLSearchParams)
}

/** The HTTP client's own timers are shared by the whole process, so they must be real. */
function onNetwork<Result>({ scope, isReal, network }: Context, send: () => Result): Result {
  return within({ scope, isReal: true, network: network ?? (isReal ? 'unwatched' : 'watched') }, send)
}

export function redirectFetch(): void {
  replace(globalThis, 'fetch', {
    apply(original, self, args) {
      const [input, init] = args
      const context = currentContext()
      if (!context) return Reflect.apply(original, self, args)
      if (context.scope.fetch && isForModel(input, init)) return context.scope.fetch(input, init)
      const response = onNetwork(context, () => Reflect.apply(original, self, args)) as Promise<Response>
      if (context.isReal) return response
      // A test's own stand-in for `fetch` makes no request that could be watched.
      let isBusy = true
      context.scope.activity.add({ what: 'a call of fetch', isBusy: () => isBusy })
      return Promise.resolve(response).finally(() => {
        isBusy = false
      })
    },
  })
}

interface Dispatch {
  origin: string | URL
  path: string
  method: string
  headers?: Record<string, string>
  body?: string | Uint8Array | AsyncIterable<Uint8Array> | null
}

/** Undici has two generations of these. */
type DispatchHandler = Record<string, ((...args: unknown[]) => unknown) | undefined>

/** Answers a dispatched request through a `fetch`. */
async function answer(request: Dispatch, handler: DispatchHandler, send: typeof fetch): Promise<void> {
  const aborter = new AbortController()
  const abort = (reason: unknown): void => aborter.abort(reason)
  const controller = { abort, pause(): void {}, resume(): void {}, rawHeaders: [] as Buffer[] }
  const tell = (newer: string, args: unknown[], older: string, olderArgs = args): unknown =>
    handler.onRequestStart ? handler[newer]?.(controller, ...args) : handler[older]?.(...olderArgs)
  try {
    tell('onRequestStart', [{}], 'onConnect', [abort])
    const { origin, path, method, headers, body } = request
    const response = await send(new URL(origin).origin + path, {
      method,
      headers,
      body: body as string,
      signal: aborter.signal,
    })
    const { status, statusText } = response
    controller.rawHeaders = [...response.headers].flat().map((text) => Buffer.from(text))
    const fields = Object.fromEntries(response.headers)
    tell('onResponseStart', [status, fields, statusText], 'onHeaders', [
      status,
      controller.rawHeaders,
      controller.resume,
      statusText,
    ])
    for await (const chunk of response.body ?? []) tell('onResponseData', [Buffer.from(chunk)], 'onData')
    tell('onResponseEnd', [{}], 'onComplete', [[]])
  } catch (error) {
    tell('onResponseError', [(error as Error).cause ?? error], 'onError')
  }
}

function redirectDispatcher(dispatcher: object): void {
  replace(dispatcher, 'dispatch', {
    apply(original, self, args) {
      const [request, handler] = args as [Dispatch, DispatchHandler]
      const context = currentContext()
      if (!context || context.network) return Reflect.apply(original, self, args)
      const forward = (whole: Dispatch): unknown =>
        onNetwork(context, () => Reflect.apply(original, self, [whole, handler]))
      const kind = kindOf(
        request.method,
        request.path,
        () => `${request.origin} ${JSON.stringify(request.headers)?.match(/"user-agent"."[^"]*/i)}`,
      )
      const { fetch: send } = context.scope
      if (kind === 'other' || !send) return forward(request)
      const { body: given } = request
      const isWhole = !given || typeof given === 'string' || given instanceof Uint8Array
      void Promise.resolve(isWhole ? given && Buffer.from(given) : buffer(given)).then(
        (body) => {
          const whole = { ...request, body: body || undefined }
          return kind === 'model' || body?.includes('"model"') ? answer(whole, handler, send) : forward(whole)
        },
        (error) => answer(request, handler, () => Promise.reject(error)),
      )
      return true
    },
  })
}

/** Sockets whose latest request has an ambiguous path. Its body may come in a later write. */
const undecided = new WeakSet<Socket>()

function isWriteForModel(socket: Socket, chunk: unknown): boolean {
  if (typeof chunk !== 'string' && !types.isUint8Array(chunk)) return false
  const data = typeof chunk === 'string' ? chunk : Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length)
  const head = data.slice(0, 8192).toString()
  const [, method, path = ''] = /^([A-Z]+) (\S+) HTTP\/1/.exec(head) ?? []
  const kind = method === 'POST' ? kindOf(method, path, () => `${head.match(/^(host|user-agent):.*/gim)}`) : 'other'
  if (kind === 'ambiguous') undecided.add(socket)
  else if (method) undecided.delete(socket)
  if (!undecided.has(socket)) return kind === 'model'
  return /^anthropic-version:|^POST \S*\/v1\/responses/im.test(head) || data.includes('"model"')
}

/** Call it once for as long as the globals are held. */
export function guardNetwork(): void {
  // Under Jest, `globalThis` is a sandbox's. Node makes its dispatcher when one of its classes is first used.
  const realGlobal = runInThisContext('void Headers, globalThis') as Record<symbol, object | undefined>
  for (const version of [1, 2]) redirectDispatcher(realGlobal[Symbol.for(`undici.globalDispatcher.${version}`)] ?? {})
  redirectHttp2((path) => kindOf('POST', path) === 'model')
  const stop: ProxyHandler<(...args: unknown[]) => unknown> = {
    apply(original, socket: Socket, args) {
      const context = currentContext()
      if (!context || context.network || !isWriteForModel(socket, args[0])) return Reflect.apply(original, socket, args)
      context.scope.onEscape()
      socket.destroy(new Error('tableread stopped a request to a real provider.'))
      return false
    },
  }
  replace(Socket.prototype, 'write', stop, true)
}
