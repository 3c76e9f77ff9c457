// Keeps what was unusual in a stream, because a client's bug often depends on how a reply arrived.
//
// The reply is encoded as the mock would replay it, in the deltas that it came in, and the outlines of the two streams
// are compared. While they differ, the shape that brings them closest is added. If no shapes make them equal, or the
// stream held something that no part can say, the step keeps the events themselves.

import { parseObject } from '../../model/fields.ts'
import { inOrder, type RawPart, type WireShape, wireShapes } from '../script/format.ts'
import { planOf } from '../script/plan.ts'
import type { Plan } from '../script/reply.ts'
import type { Protocol } from '../script/request.ts'
import type { Recording } from '../wire/definition.ts'
import type { DraftBlock } from '../wire/draft.ts'
import { namesOf, outlineByFields } from '../wire/outline.ts'
import { definitions } from '../wire/protocols.ts'
import { sseFrame } from '../wire/sse.ts'
import { editable } from './editable.ts'
import { type Frames, framesOf } from './read/frames.ts'
import type { ParsedResponse, Stream } from './read/response.ts'
import { partsOf } from './step.ts'

/** The text of the stream that the mock would send for a plan. */
export type Replay = (plan: Plan) => string

/** The others show in the framing or in a call, and not in an outline. */
const shapesOfEvents = wireShapes.slice(wireShapes.indexOf('no-ids'), wireShapes.indexOf('keep-alives'))

/** A line that comes more often than this in a row counts as no more, so that a long stream can be compared with a short one. */
const maxRepeats = 3

/** The end of a delta that lies inside a character, an escape or what may be a tag. */
const insideText = /[\ud800-\udbff]$|<\/?[\w|:-]{0,30}$/
const insideJson = /[\ud800-\udbff]$|(?<!\\)(\\\\)*\\(u[\da-f]{0,3})?$/i

/** Whether a client that handles each delta by itself might see these differently from the mock's own. */
function boundariesMatter({ type, deltas = [] }: DraftBlock): boolean {
  const whole = deltas.join('')
  let end = 0
  return deltas.slice(0, -1).some((delta) => {
    end += delta.length
    const before = whole.slice(Math.max(0, end - 40), end)
    if (type !== 'call')
      return insideText.test(before) && (!before.includes('<') || whole.slice(end, end + 200).includes('>'))
    return insideJson.test(before) || isWholeAt(whole, end)
  })
}

/** The arguments are whole, and more follows. Only a brace that nothing but a second object or space follows can end them. */
function isWholeAt(args: string, end: number): boolean {
  const mayEnd = /\}\s*$/.test(args.slice(Math.max(0, end - 40), end)) && /^\s*($|\{)/.test(args.slice(end, end + 40))
  return mayEnd && parseObject(args.slice(0, end)) !== undefined
}

function eventsOf({ frames }: Frames): unknown[] {
  return frames.map(({ data }) => data).filter((data) => data !== '[DONE]')
}

function linesOf({ frames }: Frames, outline: (events: unknown[]) => string[], { streamText }: Recording): string[] {
  const events = frames.filter(({ data }) => data !== '[DONE]')
  const markers = Array<string>(frames.length - events.length).fill('the marker [DONE]')
  // A binary stream has been put into text, with no names.
  const names = namesOf({ 'events with names': !streamText && events.some(({ name }) => name) })
  const lines = [...outline(events.map(({ data }) => data)), ...markers, ...names].filter(Boolean)
  return lines.filter((line, at) => at < maxRepeats || lines.slice(at - maxRepeats, at).some((other) => other !== line))
}

/** The lines of the first outline that the second has fewer of. */
function surplus(lines: readonly string[], others: readonly string[]): string[] {
  const left = new Map<string, number>()
  for (const line of others) left.set(line, (left.get(line) ?? 0) + 1)
  return lines.filter((line) => (left.set(line, (left.get(line) ?? 0) - 1).get(line) as number) < 0)
}

/** 0 only for equal outlines. Other lines weigh more than another order. */
function distance(real: readonly string[], own: readonly string[]): number {
  const isMisplaced = real.some((line, at) => line !== own[at])
  return 2 * (surplus(real, own).length + surplus(own, real).length) + Number(isMisplaced)
}

function differenceOf(real: readonly string[], own: readonly string[]): string {
  const [[extra], [missing]] = [surplus(real, own), surplus(own, real)]
  return extra ? `it has ${extra}` : missing ? `it lacks ${missing}` : 'its events are in another order'
}

/** The shapes that give the stream's outline, or how the closest replay still differs. */
function shapesFor(protocol: Protocol, plan: Plan, stream: Stream, replay: Replay): WireShape[] | string {
  const framesWith = (shapes: WireShape[]): Frames => framesOf(replay({ ...plan, shapes }))
  const plain = framesWith([])
  const { recording } = definitions[protocol]
  const sound = { ...stream, frames: stream.frames.slice(0, stream.soundFrames) }
  const outlineOf = recording.outline ?? outlineByFields(eventsOf(plain))
  const outline = (events: unknown[]): string[] => outlineOf(events, eventsOf(sound))
  const real = linesOf(sound, outline, recording)
  let best = { shapes: [] as WireShape[], lines: linesOf(plain, outline, recording) }
  // A stream that broke off may lack events that its replay has, such as the end of a block.
  if (plan.ending.type !== 'stop') return surplus(real, best.lines).length > 0 ? differenceOf(real, best.lines) : []
  for (let gap = distance(real, best.lines); gap > 0; ) {
    const { shapes: taken, lines: before } = best
    for (const shape of shapesOfEvents.filter((other) => !taken.includes(other))) {
      const shapes = inOrder([...taken, shape])
      const lines = linesOf(framesWith(shapes), outline, recording)
      if (distance(real, lines) < gap) [best, gap] = [{ shapes, lines }, distance(real, lines)]
    }
    if (best.shapes === taken) return differenceOf(real, before)
  }
  return best.shapes
}

function framingShapes({ framing, text }: Stream, own: string): WireShape[] {
  if (framing !== 'sse') return []
  const isOther = /^data:\S/m.test(text) || (text.includes('\r\n') && !own.includes('\r\n'))
  // Anthropic's usual stream has one ping.
  const isKeptAlive = /^:/m.test(text) || text.split(/^event: ?ping/m).length > 2
  return namesOf({ 'keep-alives': isKeptAlive, 'other-framing': isOther }) as WireShape[]
}

/** A map is framed with its `type` as the event's name, so any other event stays text. */
function rawOf(protocol: Protocol, { framing, frames }: Frames): RawPart {
  if (framing === 'array') return { protocol, events: [`[${frames.map(({ text }) => text).join(',\n')}]`] }
  const events = frames.map(({ text, name }) => {
    const map = editable(text)
    return map && map.type === name ? map : sseFrame(text, name)
  })
  return { protocol, events }
}

/** With few enough deltas that trying each shape is quick. A call gets an id, as it does in a replay. */
function abridged(block: DraftBlock, at: number): DraftBlock {
  const deltas = block.deltas?.slice(0, maxRepeats + 2)
  return block.type === 'call' ? { ...block, deltas, id: `call_${at}` } : { ...block, deltas }
}

function cannotPlan(problem: string): never {
  throw new Error(`A recorded reply is no step: ${problem}`)
}

/** Gives a response its shapes or its raw events, and keeps only the deltas that matter. */
export function withUnusual(protocol: Protocol, parsed: ParsedResponse, replay: Replay | undefined): ParsedResponse {
  const { stream, ...response } = parsed
  const blocks = parsed.blocks.map((block) => (boundariesMatter(block) ? block : { ...block, deltas: undefined }))
  if (!stream || stream.soundFrames === 0 || !replay) return { ...response, blocks }
  const plan = planOf(partsOf({ ...parsed, blocks: parsed.blocks.map(abridged) }), cannotPlan)
  const framing = framingShapes(stream, replay({ ...plan, body: [] }))
  const found = parsed.leftOut.length > 0 ? '' : shapesFor(protocol, plan, stream, replay)
  if (typeof found !== 'string') return { ...response, blocks, shapes: [...found, ...framing] }
  const leftOut = found ? [`how the stream came (${found})`] : parsed.leftOut
  return { ...response, blocks, leftOut, shapes: framing, raw: rawOf(protocol, stream) }
}
