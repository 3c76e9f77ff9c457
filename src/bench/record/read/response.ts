import { kindOf, reportOf } from '../../../model/error-report.ts'
import { field } from '../../../model/fields.ts'
import type { Usage } from '../../../model/model.ts'
import type { RawPart, WireShape } from '../../script/format.ts'
import type { Ending } from '../../script/reply.ts'
import type { Protocol } from '../../script/request.ts'
import { Draft, type DraftBlock } from '../../wire/draft.ts'
import { definitions } from '../../wire/protocols.ts'
import { type Frame, type Frames, framesOf } from './frames.ts'

/** All that came back for one request. */
export interface Received {
  /** Absent if no status line came. */
  status?: number
  headers: Readonly<Record<string, unknown>>
  body: string
  /** `abort` means that the client left first. */
  end: 'close' | 'drop' | 'abort'
}

export interface Stream extends Frames {
  text: string
  /** How many frames came before any that is an error, or no JSON. */
  soundFrames: number
}

export interface ParsedResponse {
  blocks: DraftBlock[]
  ending: Ending
  usage: Partial<Usage>
  /** What the response held that the blocks and the ending do not. */
  leftOut: string[]
  /** Absent if the reply came whole. `withUnusual` turns it into `shapes` and `raw`. */
  stream?: Stream
  shapes?: WireShape[]
  raw?: RawPart
  responseId?: string
}

function isError({ name, data }: Frame): boolean {
  const inner = field(data, 'error') ?? field(data, 'response', 'error')
  const marks = [name, field(data, 'type'), field(data, 'object')]
  return Boolean(inner) || marks.includes('error') || marks.includes('response.failed')
}

function failureOf(said: unknown, { status = 200, headers }: Received): Ending {
  const sent = status >= 400 && status < 600 ? status : undefined
  const report = reportOf(said, sent, headers)
  const found = kindOf(report)
  // In a script these two happen to the connection, and here the provider answered in words.
  const kind = found === 'timeout' ? 'server' : found === 'malformed' ? 'invalid_request' : found
  return {
    type: 'fail',
    kind,
    status: sent,
    // A provider that refuses a key may quote it, in any form.
    message: kind === 'auth' ? undefined : report.message,
    // Without the 0 the mock would ask for a wait, and some agents retry only when asked to.
    retryAfterMs: report.retryAfterMs ?? (kind === 'rate_limit' ? 0 : undefined),
  }
}

function endingOf(draft: Draft, { framing, frames }: Frames, { end, body, headers }: Received): Ending {
  const has = (type: string): boolean => draft.blocks.some((block) => block.type === type)
  if (end === 'drop' && !draft.final) return { type: 'cut', how: 'drop' }
  if (draft.stop === 'natural') {
    return { type: 'stop', reason: has('refusal') ? 'refusal' : has('call') ? 'tool_calls' : 'end' }
  }
  if (draft.stop) return { type: 'stop', reason: draft.stop }
  if (end === 'abort') return { type: 'cut', how: 'stall' }
  const isPage = framing === 'sse' && frames.length === 0 && !`${headers['content-type']}`.includes('event-stream')
  const isForeign = (isPage && body.trim() !== '') || (framing === 'whole' && frames.length > 0)
  return isForeign ? { type: 'fail', kind: 'malformed' } : { type: 'cut', how: 'close' }
}

/** Drops what a script cannot hold, and lets only the last call be unfinished. */
function scriptable(draft: Draft): DraftBlock[] {
  if (draft.stop && draft.blocks.some((block) => block.type === 'call' && !block.name)) {
    draft.leaveOut('a call with no name')
  }
  return draft.blocks
    .filter((block) => (block.type === 'call' ? block.name : block.text || block.type === 'reasoning'))
    .map((block, index, { length }) =>
      block.type === 'call' && index < length - 1 ? { ...block, partial: false } : block,
    )
}

/** Reads whatever a provider sent, however broken, in the terms of a script. */
export function readResponse(protocol: Protocol, received: Received): ParsedResponse {
  const { status, body, end } = received
  const bare = (ending: Ending): ParsedResponse => ({ blocks: [], ending, usage: {}, leftOut: [] })
  if (status === undefined) return bare({ type: 'fail', kind: end === 'abort' ? 'timeout' : 'network' })
  const framed = framesOf(body, received.headers['content-type'])
  const { framing, frames } = framed
  if (status >= 400) return bare(failureOf(frames[0]?.data ?? body.trim().slice(0, 500), received))

  const fault = frames.find((frame) => frame.data === undefined || isError(frame))
  const events = (fault ? frames.slice(0, frames.indexOf(fault)) : frames).map(({ data }) => data)
  const streamed = framing !== 'whole'
  const draft = new Draft()
  definitions[protocol].recording.read(events, streamed, draft)
  const blocks = scriptable(draft)
  let ending = endingOf(draft, framed, received)
  if (fault && !draft.final) {
    const inStream = streamed && blocks.length === 0 ? { inStream: true } : {}
    ending =
      fault.data === undefined
        ? { type: 'fail', kind: 'malformed' }
        : { ...failureOf(fault.data, received), ...inStream }
  }
  const stream = streamed ? { ...framed, text: body, soundFrames: events.length } : undefined
  return { blocks, ending, usage: draft.usage, leftOut: [...draft.leftOut], stream, responseId: draft.responseId }
}
