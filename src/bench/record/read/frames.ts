import { createParser } from 'eventsource-parser'
import { parseBody } from '../../server/body.ts'

export interface Frame {
  /** The name on an SSE `event:` line. */
  name?: string
  text: string
  /** The parsed text. Absent if it is not JSON. */
  data?: unknown
}

export interface Frames {
  framing: 'sse' | 'lines' | 'array' | 'whole'
  /** Those that arrived whole. */
  frames: Frame[]
}

function frameOf(text: string, name?: string): Frame {
  try {
    return { name, text, data: text.trim() === '[DONE]' ? '[DONE]' : parseBody(text) }
  } catch {
    return { name, text }
  }
}

function sseFrames(body: string): Frame[] {
  const frames: Frame[] = []
  const parser = createParser({ onEvent: ({ data, event }) => data.trim() && frames.push(frameOf(data, event)) })
  parser.feed(body)
  // A last event with no blank line after it counts if its data is whole.
  const ended = frames.length
  parser.feed('\n\n')
  return frames.filter(({ data }, index) => index < ended || data !== undefined)
}

/** The objects at the top of some JSON, which may break off anywhere. */
function objectFrames(body: string): Frame[] {
  const frames: Frame[] = []
  let [depth, start, inString] = [0, 0, false]
  for (let at = 0; at < body.length; at++) {
    const mark = body[at]
    if (mark === '"') inString = !inString
    else if (inString) at += mark === '\\' ? 1 : 0
    else if (mark === '{' && depth++ === 0) start = at
    else if (mark === '}' && --depth === 0) frames.push(frameOf(body.slice(start, at + 1)))
  }
  return frames
}

/** A last line with no line end counts if it is whole. */
function lineFrames(body: string): Frame[] {
  const frames = body.split('\n').map((line) => frameOf(line))
  return frames.filter(({ text, data }, index) => data !== undefined || (text.trim() && index < frames.length - 1))
}

/** Goes by the body, because servers mislabel theirs. Only a stream of lines cannot be told from a whole reply so. */
export function framesOf(body: string, contentType?: unknown): Frames {
  if (`${contentType}`.includes('ndjson')) return { framing: 'lines', frames: lineFrames(body) }
  const opening = body.trimStart()[0]
  if (opening !== '{' && opening !== '[') return { framing: 'sse', frames: sseFrames(body) }
  return { framing: opening === '[' ? 'array' : 'whole', frames: objectFrames(body) }
}
