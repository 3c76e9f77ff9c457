// Bedrock streams in AWS's binary frames, each with headers that name its event and a checksum.
//
// The rest of tableread handles a stream as text. So the encoders write server-sent events, which become frames on their
// way out, and the recorder turns frames back into such text. In that text a Converse event is `{ NAME: payload }`, as
// AWS's SDKs show it, an InvokeModel event is Anthropic's own, and an exception is `{ error: { type, message } }`.

import type { EventStreamCodec, Message } from '@smithy/eventstream-codec'
import { field, parseObject, textField } from '../../../model/fields.ts'
import type { ReportedFailure, StreamFormat } from '../codec.ts'
import { framesIn, sseFrame } from '../sse.ts'
import { exceptionOf, statusOfException } from './errors.ts'
import loadCodec from './load-codec.cjs'

const contentType = 'application/vnd.amazon.eventstream'

let loaded: EventStreamCodec | undefined

function codec(): EventStreamCodec {
  loaded ??= new (loadCodec().EventStreamCodec)(
    (bytes) => Buffer.from(bytes).toString(),
    (text) => Buffer.from(text),
  )
  return loaded
}

function frame(kind: 'event' | 'exception', name: string, payload: string): Uint8Array {
  const header = (value: string) => ({ type: 'string', value }) as const
  return codec().encode({
    headers: {
      [`:${kind}-type`]: header(name),
      ':content-type': header('application/json'),
      ':message-type': header(kind),
    },
    body: Buffer.from(payload),
  })
}

/** `json` is absent if the data is garbled. */
type ToFrames = (data: string, json: Record<string, unknown> | undefined) => Uint8Array[]

function formatOf(toFrames: ToFrames): StreamFormat {
  const framesOf = (event: string): Uint8Array[] => {
    const data = event.replace(/^(event:[^\n]*\n)?data: ?/, '').trimEnd()
    const json = parseObject(data)
    const exception = textField(json, 'error', 'type')
    if (!exception?.endsWith('Exception')) return toFrames(data, json)
    return [frame('exception', exception, JSON.stringify({ message: field(json, 'error', 'message') }))]
  }
  return { contentType, isEvents: false, bytesOf: (text) => Buffer.concat(framesIn(text).flatMap(framesOf)) }
}

export const converseStream = formatOf((data, json) => {
  if (!json) return [frame('event', 'contentBlockDelta', data)]
  return Object.entries(json).map(([name, payload]) => frame('event', name, JSON.stringify(payload)))
})

/** Bedrock passes on none of Anthropic's pings. */
export const invokeStream = formatOf((data, json) =>
  json?.type === 'ping' ? [] : [frame('event', 'chunk', `{"bytes":"${Buffer.from(data).toString('base64')}"}`)],
)

/** Inside a stream, an exception's name starts with a small letter. */
export function exceptionEvent(failure: ReportedFailure, model: string): string {
  const { name, message } = exceptionOf(failure, model)
  return sseFrame(JSON.stringify({ error: { type: name.charAt(0).toLowerCase() + name.slice(1), message } }))
}

/** The frames that arrived whole. One that fails its checksum is given as `undefined`, and is the last. */
function* messagesIn(bytes: Buffer): Generator<Message | undefined> {
  for (let start = 0; start + 4 <= bytes.length; ) {
    const end = start + bytes.readUInt32BE(start)
    if (end > bytes.length) return
    try {
      yield codec().decode(bytes.subarray(start, end))
    } catch {
      return yield undefined
    }
    start = end
  }
}

/** `dataOf` gets an event's name and its payload, and gives the data that stands for it. */
function textOf(dataOf: (name: string, payload: Record<string, unknown>) => string) {
  const eventOf = (message: Message | undefined): string => {
    const text = Buffer.from(message?.body ?? []).toString()
    const header = (name: string): string | undefined => textField(message?.headers, name, 'value')
    const payload = parseObject(text)
    const type = header(':exception-type') ?? header(':error-code')
    if (!type) return payload ? dataOf(header(':event-type') ?? '', payload) : 'garbled'
    const words = textField(payload, 'message') ?? header(':error-message')
    return JSON.stringify({ error: { type, message: words, code: statusOfException(type) } })
  }
  return (bytes: Buffer, type: string): string | undefined =>
    type.startsWith(contentType) ? Array.from(messagesIn(bytes), (each) => sseFrame(eventOf(each))).join('') : undefined
}

/** `p` is padding. */
export const eventsAsText = textOf((name, { p: _, ...payload }) => JSON.stringify({ [name]: payload }))

export const chunksAsText = textOf(
  (_, payload) =>
    Buffer.from(textField(payload, 'bytes') ?? '', 'base64')
      .toString()
      .replace(/[\r\n]/g, ' ') || 'garbled',
)
