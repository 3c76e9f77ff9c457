import type { CutKind } from '../script/format.ts'
import {
  type Block,
  blocksOf,
  type Ending,
  gatesOf,
  outcomeOf,
  pauseBefore,
  type Reply,
  type Wait,
} from '../script/reply.ts'
import type { Outcome } from '../script/request.ts'
import type { Codec, Envelope, HttpError, Reading, ReportedFailure, StreamEncoder, StreamFormat } from './codec.ts'
import { bytesOfRun, minRunLength } from './delta-run.ts'
import { type KeepAlive, type Piece, reshaped } from './reshape.ts'

/** All that happens on a connection in answer to one request. */
export interface Delivery {
  /** What comes before the status line. */
  opening: Wait[]
  /** Absent if no status line is ever sent. */
  head?: { status: number; headers: Record<string, string> }
  /** The text or the bytes between waits are one write. */
  body: Piece[]
  end: CutKind
  keepAlive?: KeepAlive
  /** To be called once the last wait is over, if the client is still there. */
  store?(): void
  outcome: Extract<Outcome, 'answered' | 'failed' | 'cut'>
}

const json = 'application/json'
const serverSentEvents: StreamFormat = { contentType: 'text/event-stream; charset=utf-8', isEvents: true }
/** JSON never holds this character unescaped. */
const runGoesHere = '\0'
const garbage = '{"garbled": <\ufffd'
const connectionFailures: Partial<Record<string, CutKind>> = {
  network: 'drop',
  timeout: 'stall',
  incomplete: 'close',
  malformed: 'close',
}

function reported(ending: Ending): ReportedFailure | undefined {
  return ending.type === 'fail' && !connectionFailures[ending.kind] ? (ending as ReportedFailure) : undefined
}

function endOf(ending: Ending): CutKind {
  if (ending.type === 'cut') return ending.how
  return (ending.type === 'fail' && connectionFailures[ending.kind]) || 'close'
}

export function plainDelivery({ status, headers, body }: HttpError): Delivery {
  const head = { status, headers: { 'content-type': json, ...headers } }
  return {
    opening: [],
    head,
    body: [JSON.stringify(body)],
    end: 'close',
    outcome: status < 400 ? 'answered' : 'failed',
  }
}

function streamBody(reply: Reply, encoder: StreamEncoder): (string | Wait)[] {
  const { ending, pace } = reply
  const isRaw = reply.body.some(({ type }) => type === 'raw')
  const body: (string | Wait)[] = []
  let text = isRaw ? '' : encoder.start()
  let deltas = 0
  const wait = (at: Wait | undefined): void => {
    if (!at) return
    body.push(text, at)
    text = ''
  }
  for (const block of reply.body) {
    if (block.type === 'gate') wait(block)
    else if (block.type === 'raw') {
      for (const event of block.events) {
        if (pace) wait(pauseBefore(deltas++, pace))
        text +=
          typeof event === 'string' ? event : encoder.frame(JSON.stringify(event), event.type as string | undefined)
      }
    } else {
      const last = block === reply.body.at(-1) && ending.type === 'stop'
      text += encoder.open(block)
      block.pieces.forEach((piece, index, { length }) => {
        if (pace && typeof piece === 'string') wait(pauseBefore(deltas++, pace))
        if (typeof piece === 'string') text += encoder.delta(block, piece, last && index === length - 1)
        else wait(piece)
      })
      if (block.closed) text += encoder.close(block, last)
    }
  }
  const failure = reported(ending)
  if (failure) text += encoder.fail(failure)
  else if (ending.type === 'fail' && ending.kind === 'malformed') text += encoder.frame(garbage, encoder.deltaType)
  else if (ending.type === 'stop' && !isRaw) text += encoder.finish(ending.reason)
  return [...body, text]
}

/** The same as `streamBody`, for a stream that goes out as it is encoded. Its longest block is written as a run. */
function quickStreamBody(reply: Reply, encoder: StreamEncoder): Piece[] {
  const [long] = blocksOf(reply).sort((a, b) => b.pieces.length - a.pieces.length)
  const hasWaits = reply.pace || gatesOf(reply).length > reply.opening.length
  if (!encoder.aroundDelta || !long || long.pieces.length < minRunLength || hasWaits) return streamBody(reply, encoder)
  const emptied = { ...long, pieces: [] }
  let around: readonly string[] = []
  const open = (block: Block): string => {
    const opening = encoder.open(block)
    if (block !== emptied) return opening
    around = encoder.aroundDelta?.() ?? []
    return opening + runGoesHere
  }
  const [text] = streamBody(
    { ...reply, body: reply.body.with(reply.body.indexOf(long), emptied) },
    { ...encoder, open },
  )
  const [head = '', tail = ''] = (text as string).split(runGoesHere)
  const [texts, [before = '', after = '']] = [long.pieces as string[], around]
  if (around.length === 2) return [bytesOfRun(head, { before, after, texts }, tail)]
  return [head + texts.map((delta) => around.join(JSON.stringify(delta))).join('') + tail]
}

/** With no stream to cut, the JSON is cut: all of the content arrives, and the last brace does not. */
function unfinished(body: object, ending: Ending): string {
  const text = JSON.stringify(body).slice(0, -1)
  return ending.type === 'fail' && ending.kind === 'malformed' ? text + garbage : text
}

/** A reply that is not streamed comes when its stream would have ended. */
function waitsBeforeWhole(reply: Reply): Wait[] {
  if (!reply.pace) return gatesOf(reply)
  const deltas = blocksOf(reply).flatMap(({ pieces }) => pieces.filter((piece) => typeof piece === 'string'))
  const ms = deltas.reduce((sum, _, delta) => sum + (pauseBefore(delta, reply.pace)?.ms ?? 0), 0)
  return [...gatesOf(reply), ...(ms > 0 ? [{ type: 'pause', ms } as const] : [])]
}

function wholeBody(reply: Reply, reading: Reading): string {
  const { ending } = reply
  if (ending.type === 'stop') return JSON.stringify(reading.whole(reply, ending.reason))
  return unfinished(reading.whole(reply, 'end'), ending)
}

/** The failure of a request that is no request for a reply. `body` is what it would have got. */
export function failedDelivery(ending: Ending, codec: Codec, model: string, body: object): Delivery {
  const failure = reported(ending)
  if (failure) return plainDelivery(codec.failure(failure, 0, model))
  const failed = { opening: [], end: endOf(ending), outcome: outcomeOf(ending) }
  if (failed.end !== 'close') return { ...failed, body: [] }
  return { ...failed, head: { status: 200, headers: { 'content-type': json } }, body: [unfinished(body, ending)] }
}

export function deliveryOf(reply: Reply, codec: Codec, reading: Reading, { serial }: Envelope): Delivery {
  const { ending } = reply
  const { stream, model = '' } = reading.request
  const opening = stream ? reply.opening : waitsBeforeWhole(reply)
  const [end, outcome] = [endOf(ending), outcomeOf(ending)]
  if (ending.type === 'fail' && (!stream || (reply.body.length === 0 && !ending.inStream))) {
    const failure = reported(ending)
    if (failure) return { ...plainDelivery(codec.failure(failure, serial, model)), opening }
    if (end !== 'close' && reply.body.length === 0) return { opening, body: [], end, outcome }
  }
  const format = stream ? (reading.format ?? serverSentEvents) : undefined
  const head = { status: 200, headers: { 'content-type': format?.contentType ?? json, ...codec.headers(serial) } }
  const store = reading.store && ending.type === 'stop' ? () => reading.store?.(reply, ending.reason) : undefined
  if (reply.shapes || format?.bytesOf) {
    const text = stream ? streamBody(reply, reading.encoder(reply)) : [wholeBody(reply, reading)]
    return { opening, head, end, outcome, store, ...reshaped(text, reply, codec, format) }
  }
  const body = stream ? quickStreamBody(reply, reading.encoder(reply)) : [wholeBody(reply, reading)]
  return { opening, head, body, end, outcome, store }
}
