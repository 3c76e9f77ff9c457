import { isObject } from '../../model/fields.ts'
import { excerpt } from '../../text/words.ts'
import { BadBody, bodyBytes, bodyText, parseBody, tooLarge } from '../server/body.ts'
import type { Incoming } from '../server/connection.ts'
import { listenOn } from '../server/http-front.ts'
import type { Listener } from '../server/web-server.ts'

/** Half of what `tableread timeline` reads from one file. */
const maxMiB = 128
const problemsKept = 5

export interface OtlpReceiver extends Listener {
  /** The body of each export of traces or logs, as JSON. */
  batches: unknown[]
  /** For the user, because exporters tend to swallow what they are told. */
  problems(): string[]
}

const isProtobuf = (headers: Incoming['headers']): boolean => /protobuf/i.test(headers['content-type'] ?? '')

/** Takes OTLP over HTTP, as JSON or protobuf, on a loopback port of its own. Metrics are accepted and dropped. */
export async function receiveOtlp(onRequest: (incoming: Incoming) => void): Promise<OtlpReceiver> {
  const batches: unknown[] = []
  const problems = new Set<string>()
  let size = 0

  const take = async ({ method, target, headers, body }: Incoming): Promise<void> => {
    const [path = ''] = target.split('?')
    const signal = method === 'POST' && /\/v1\/(traces|logs|metrics)\/?$/.exec(path)?.[1]
    if (!signal) throw new BadBody(404, `There is no ${method} ${excerpt(path)}. Post to /v1/traces or /v1/logs.`)
    if (signal === 'metrics') return
    if (!body) throw tooLarge()
    const encoding = headers['content-encoding']
    const text = isProtobuf(headers)
      ? (await import('./otlp-protobuf.ts')).otlpJsonOf(signal, bodyBytes(body, encoding))
      : bodyText(body, encoding)
    size += text.length
    if (size > maxMiB * 2 ** 20) throw new BadBody(413, `A run's telemetry is limited to ${maxMiB} MiB.`)
    const batch = parseBody(text)
    if (!isObject(batch)) throw new BadBody(400, 'The body must be a JSON object.')
    batches.push(batch)
  }

  const listener = await listenOn(async (incoming, connection) => {
    onRequest(incoming)
    try {
      await take(incoming)
      // An empty message in the request's own encoding says that all was accepted.
      const [type, empty] = isProtobuf(incoming.headers) ? ['x-protobuf', ''] : ['json', '{}']
      connection.head(200, { 'content-type': `application/${type}` })
      connection.end(empty)
    } catch (error) {
      if (!(error instanceof BadBody)) throw error
      if (problems.size < problemsKept) problems.add(`An export of telemetry was refused. ${error.message}`)
      connection.head(error.status, { 'content-type': 'application/json' })
      connection.end(JSON.stringify({ message: error.message }))
    }
  })
  const silence =
    'No telemetry came. The command must export OTLP over HTTP, not gRPC, to OTEL_EXPORTER_OTLP_ENDPOINT, and flush before it exits.'
  return { ...listener, batches, problems: () => (batches.length + problems.size > 0 ? [...problems] : [silence]) }
}
