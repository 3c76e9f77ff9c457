import { once } from 'node:events'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { Masker } from '../../secrets/masker.ts'
import { withoutKeys } from '../../secrets/request.ts'
import { tooLarge } from '../server/body.ts'
import { guardedOrigin } from '../server/control-guard.ts'
import { routeOf } from '../server/routes.ts'
import { headersOf, startWebServer } from '../server/web-server.ts'
import { definitions } from '../wire/protocols.ts'
import { type Outgoing, withModel } from './model-swap.ts'
import { type ProxiedRequest, ProxyLog } from './proxy-log.ts'
import type { Recording } from './recording.ts'
import { Copy, type Relayed, refuse, relay } from './relay.ts'
import type { RunSummary, Transcript } from './transcript.ts'
import { BadUpstream, Upstream } from './upstream.ts'

export { BadUpstream, type ProxiedRequest }

interface ProxyOptions {
  /** On 127.0.0.1. A free one if left out. */
  port?: number
  /** The provider's base URL, with or without its `/v1`. A URL that cannot be used throws a `BadUpstream`. */
  upstream: string
  /** The real key. It replaces whatever key the client sent. */
  key?: string
  /** Asked for in place of the model that a request names. The recording keeps the client's own name. */
  model?: string
  /** Called as each request for a reply gets its outcome. It must not throw. */
  onStep?(request: ProxiedRequest): void
  /** Called once, when a limit stops the recording. It must not throw. */
  onFull?(note: string): void
  /** Called for each request that only other options would let through. It must not throw. */
  onRefused?(note: string): void
}

export interface RecordingProxy {
  /** The origin, with no slash at the end. Use it as the mock's URL is used. */
  readonly url: string
  /** The requests for a reply, in the order of arrival, with keys masked. `lane` and `step` are final once closed. */
  readonly requests: readonly ProxiedRequest[]
  /** It knows the upstream's keys, and those that clients have sent. */
  readonly masker: Masker
  /** What has been answered so far, as a script that plays by position, with its notes. */
  recording(): Recording
  /** For `tableread timeline` and `tableread export`. Close the proxy first, so that no request is pending. */
  transcript(summary: RunSummary): Transcript
  /** Breaks the connections that are still open, and keeps what they had received. Their outcome is `aborted`. */
  close(): Promise<void>
}

const loopback = '127.0.0.1'

const signedRequestNote =
  "A request that is signed with AWS credentials cannot be recorded, because the signature is for the proxy's address. " +
  'Put a Bedrock API key in a variable, and name that with --key-env.'

/** A web page must not spend the key, or write steps into a script that will be run. */
function objectionTo(url: string, headers: Record<string, string>): [status: number, message: string] | undefined {
  try {
    guardedOrigin(headers, loopback)
  } catch {
    return [403, 'The recording proxy answers no web page, and no host name but its own. Use its IP address.']
  }
  if (headers.upgrade?.toLowerCase() === 'websocket') return [426, 'tableread cannot record a WebSocket. Use HTTP.']
  return url.startsWith('/') ? undefined : [400, "Give the recording proxy's URL as the base URL, not as HTTP_PROXY."]
}

/** Passes requests on to a real provider, and keeps what it answers. */
export async function startProxy({
  upstream: base,
  key,
  model,
  port = 0,
  onStep,
  onFull,
  onRefused,
}: ProxyOptions): Promise<RecordingProxy> {
  const upstream = new Upstream(base, key)
  const masker = new Masker(upstream.secrets)
  const log = new ProxyLog(masker, onFull)
  const open = new Set<ServerResponse>()

  const pass = (request: IncomingMessage, response: ServerResponse): void => {
    const { method = 'GET', url: target = '/' } = request
    const headers = headersOf(request)
    const objection = objectionTo(target, headers)
    if (objection) return void refuse(response, ...objection)
    if (!upstream.canPassOn(headers)) {
      onRefused?.(signedRequestNote)
      return void refuse(response, 400, signedRequestNote)
    }
    const route = routeOf(method, target, headers)
    const send = (outgoing: Outgoing, settle: (relayed: Relayed) => void): void => {
      const onward = {
        url: upstream.urlFor(outgoing.target),
        headers: upstream.headersFor(route.protocol, outgoing.headers),
        body: outgoing.body,
        streamText: definitions[route.protocol].recording.streamText,
        hide: (text: string) => withoutKeys(upstream.secrets, text),
      }
      relay(request, response, onward, settle)
    }
    open.add(response)
    response.on('close', () => open.delete(response))
    if (route.kind !== 'reply') {
      if (method === 'POST' && route.kind !== 'count' && route.kind !== 'own') log.noteUnrecorded(target)
      send({ target, headers }, () => {})
      return
    }
    // The whole request comes first, so that its lane is known even if the upstream fails at once.
    const copy = new Copy(request)
    request.on('end', () => {
      if (copy.isOverLimit) return void refuse(response, 413, tooLarge().message)
      const asked = { target, headers, body: copy.bytes() }
      const settle = log.begin({ ...route, ...asked, host: upstream.base.host })
      send(model ? withModel(asked, model, route) : asked, (relayed) => {
        const settled = settle?.(relayed)
        if (settled) onStep?.(settled)
      })
    })
  }

  const server = await startWebServer(pass, port, loopback)
  const { url } = server
  let closed: Promise<void> | undefined
  const close = async (): Promise<void> => {
    await Promise.all([...[...open].map((response) => once(response, 'close')), server.close()])
    log.recording()
  }
  if ([url, url.replace(loopback, 'localhost')].includes(upstream.base.origin)) {
    await close()
    throw new BadUpstream("The upstream is the proxy's own address. Give the proxy another port.")
  }
  return {
    url,
    masker,
    requests: log.requests,
    recording: () => log.recording(),
    transcript: (summary) => log.transcript(summary),
    close() {
      closed ??= close()
      return closed
    },
  }
}
