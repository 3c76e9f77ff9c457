// The ways in which Ollama's versions and parsers differ in how they send the same reply.

import type { Rewrites } from '../codec.ts'
import { dataIn, type SseEvent } from '../sse.ts'

interface Chunk {
  message: { tool_calls?: { id?: string }[] }
}

function dropIds({ message }: Chunk): void {
  for (const call of message.tool_calls ?? []) call.id = undefined
}

/** All calls go in the line that is `done`. */
function wholeCalls(events: SseEvent<Chunk>[]): SseEvent<Chunk>[] {
  const chunks = dataIn(events)
  const calls = chunks.flatMap(({ message }) => message.tool_calls ?? [])
  const others = chunks.filter(({ message }) => !message.tool_calls)
  const last = others.at(-1)
  if (last && calls.length > 0) last.message.tool_calls = calls
  return others.map((data) => ({ data }))
}

export const ollamaRewrites: Rewrites<Chunk, Chunk> = {
  'whole-calls': { events: wholeCalls },
  'no-ids': {
    whole: dropIds,
    events(events) {
      dataIn(events).forEach(dropIds)
      return events
    },
  },
}
