// Puts a reply on the wire in another legal way.
//
// The encoders know only the provider's usual way, and stay fast. A shape starts from the text that they made. Shapes of
// the framing and the bytes are the same on every protocol, and are here. A shape of the events is a rewrite in the
// protocol's own `reshape.ts`, which gets them parsed.

import { shapesOfAnyReply, type WireShape } from '../script/format.ts'
import { isRewritable, type Reply, type Wait } from '../script/reply.ts'
import type { Codec, Rewrite, StreamFormat } from './codec.ts'
import { eventOf, frameOf, framesIn } from './sse.ts'

/** What a stall goes on sending, each time that the timer fires. */
export interface KeepAlive {
  text: string
  timer: NonNullable<Reply['keepAliveTimer']>
}

/** Bytes that reach the client as a read of their own. */
interface Apart {
  type: 'apart'
  bytes: Uint8Array
}

export type Piece = string | Uint8Array | Apart | Wait

export function isWait(piece: Piece): piece is Wait {
  return typeof piece !== 'string' && 'type' in piece && piece.type !== 'apart'
}

/** These mean nothing to a stream that does not travel as server-sent events. */
const shapesOfFraming: readonly WireShape[] = ['other-framing', 'done-marker']

/** Of each kind. On a socket, every cut costs real time. */
const maxCuts = 10
/** JSON may begin with any amount of this. */
const padding = '\n         \n'

/** At most `maxCuts` of them, evenly apart, with the first and the last. */
function sampled(offsets: number[]): number[] {
  if (offsets.length <= maxCuts) return offsets
  const step = (offsets.length - 1) / (maxCuts - 1)
  return Array.from({ length: maxCuts }, (_, index) => offsets[Math.round(index * step)] as number)
}

/** Cuts inside characters, inside events, inside a field's name and inside the blank line that ends an event. */
function splitBytes(text: string, bytesOf = (frame: string): Uint8Array => Buffer.from(frame)): Apart[] {
  const frames = framesIn(text).map((frame) => bytesOf(frame))
  const bytes = new Uint8Array(Buffer.concat(frames))
  const inCharacters: number[] = []
  const inEvents: number[] = []
  let start = 0
  for (const frame of frames) {
    const end = start + frame.length
    // A protocol may repeat a text in several events, and clients differ in which they read.
    const inside = bytes.subarray(start, end).findIndex((byte) => byte >> 6 === 0b10)
    if (inside >= 0) inCharacters.push(start + inside)
    inEvents.push((start + end) >> 1)
    start = end
  }
  const firstEnd = frames[0]?.length ?? 0
  const cuts = new Set([
    2,
    firstEnd - 1,
    ...sampled(inCharacters),
    ...sampled(inEvents),
    bytes.length - 1,
    bytes.length,
  ])
  return [...cuts]
    .sort((a, b) => a - b)
    .map((end, index, all) => ({ type: 'apart', bytes: bytes.slice(all[index - 1] ?? 0, end) }))
}

function reshapedStream(text: string, shape: WireShape, { rewrites, keepAlive = '' }: Codec): string {
  const frames = framesIn(text)
  if (shape === 'other-framing') return text.replace(/(?<=^|\n)(data|event): /g, '$1:').replace(/\r?\n/g, '\r\n')
  if (shape === 'done-marker') return text + frameOf({ data: '[DONE]' })
  if (shape === 'keep-alives') {
    // Anthropic's stream always opens with its message.
    return frames.map((frame) => (frame.startsWith('event: message_start') ? frame : keepAlive + frame)).join('')
  }
  const rewritten = (rewrites?.[shape] as Rewrite<unknown> | undefined)?.events?.(frames.map(eventOf))
  const lineEnd = text.endsWith('\r\n') ? '\r\n' : '\n'
  return rewritten?.map(frameOf).join('').replaceAll('\n', lineEnd) ?? text
}

function reshapedWhole(text: string, shape: WireShape, { rewrites }: Codec): string {
  if (shape === 'keep-alives') return padding + text
  const { whole } = (rewrites?.[shape] ?? {}) as Rewrite<never, unknown>
  if (!whole) return text
  const body = JSON.parse(text)
  whole(body)
  return JSON.stringify(body)
}

/** A rewrite needs all the events at once. Each wait then comes after as many frames as it did before. */
function rewrittenStream(body: (string | Wait)[], shapes: WireShape[], codec: Codec): (string | Wait)[] {
  const whole = body.filter((piece) => typeof piece === 'string').join('')
  const frames = framesIn(shapes.reduce((text, shape) => reshapedStream(text, shape, codec), whole))
  let sent = 0
  return body.map((piece, index) => {
    if (typeof piece !== 'string') return piece
    const start = sent
    sent = index === body.length - 1 ? frames.length : Math.min(frames.length - 1, sent + framesIn(piece).length)
    return frames.slice(start, sent).join('')
  })
}

/** A reply that the explorer has held or broken keeps only the shapes that suit any reply. A whole one has no `format`. */
export function reshaped(
  given: (string | Wait)[],
  reply: Reply,
  codec: Codec,
  format: StreamFormat | undefined,
): { body: Piece[]; keepAlive?: KeepAlive } {
  const { shapes: asked = [], keepAliveTimer: timer } = reply
  const shapes = isRewritable(reply) ? asked : asked.filter((shape) => shapesOfAnyReply.includes(shape))
  const fitting =
    format?.isEvents === false
      ? []
      : shapes.filter((shape) => shape !== 'split-bytes' && !(format?.bytesOf && shapesOfFraming.includes(shape)))
  const ofEvents = format ? fitting.filter((shape) => !shapesOfAnyReply.includes(shape)) : []
  const others = fitting.filter((shape) => !ofEvents.includes(shape))
  const reshape = format ? reshapedStream : reshapedWhole
  const body = ofEvents.length > 0 ? rewrittenStream(given, ofEvents, codec) : given
  const pieces = body.flatMap((piece): Piece[] => {
    if (typeof piece !== 'string' || piece === '') return [piece]
    const text = others.reduce((text, shape) => reshape(text, shape, codec), piece)
    if (shapes.includes('split-bytes')) return [...splitBytes(text, format?.bytesOf), '']
    return [format?.bytesOf ? format.bytesOf(text) : text]
  })
  const text = format?.isEvents ? codec.keepAlive : padding
  return { body: pieces, keepAlive: shapes.includes('keep-alives') && timer && text ? { text, timer } : undefined }
}
