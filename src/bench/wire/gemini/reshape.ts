// The ways in which Gemini's models differ in how they send the same reply.

import type { Rewrite, Rewrites } from '../codec.ts'
import { dataIn, type SseEvent } from '../sse.ts'

interface Call {
  id?: string
  args?: object
}

interface Chunk {
  candidates: [{ content: { parts?: { text?: string; functionCall?: Call }[] }; finishReason?: string }]
}

type Events = SseEvent<Chunk>[]

function onCalls(change: (call: Call) => void): Rewrite<Chunk, Chunk> {
  const whole = ({ candidates: [{ content }] }: Chunk): void => {
    for (const { functionCall } of content.parts ?? []) if (functionCall) change(functionCall)
  }
  return {
    whole,
    events(events) {
      dataIn(events).forEach(whole)
      return events
    },
  }
}

/** All calls go in the chunk of the last. */
function wholeCalls(events: Events): Events {
  const chunks = dataIn(events)
  const calling = chunks.filter(({ candidates }) => candidates[0].content.parts?.[0]?.functionCall)
  const parts = calling.flatMap(({ candidates }) => candidates[0].content.parts ?? [])
  const last = calling.pop()
  if (last) last.candidates[0].content.parts = parts
  return chunks.filter((chunk) => !calling.includes(chunk)).map((data) => ({ data }))
}

function lateFinish(events: Events): Events {
  const last = dataIn(events).at(-1) as Chunk
  const finish = structuredClone(last)
  finish.candidates[0].content.parts = [{ text: '' }]
  last.candidates[0].finishReason = undefined
  return [...events, { data: finish }]
}

export const geminiRewrites: Rewrites<Chunk, Chunk> = {
  'whole-calls': { events: wholeCalls },
  'late-finish': { events: lateFinish },
  'no-ids': onCalls((call) => {
    call.id = undefined
  }),
  'no-arguments': onCalls((call) => {
    if (Object.keys(call.args ?? {}).length === 0) call.args = undefined
  }),
}
