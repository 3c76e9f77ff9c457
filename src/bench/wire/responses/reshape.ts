// The ways in which other models and servers stream a response's calls.

import type { Rewrites } from '../codec.ts'
import { dataIn, type SseEvent } from '../sse.ts'

interface Data {
  sequence_number: number
  item?: { type: string }
  response?: { output: unknown[] }
}

type Events = SseEvent<Data>[]

function renumbered(events: Events): Events {
  for (const [index, data] of dataIn(events).entries()) data.sequence_number = index
  return events
}

function closesCall({ type, data }: SseEvent<Data>): boolean {
  if (type === 'response.output_item.done') return (data as Data).item?.type === 'function_call'
  return type === 'response.function_call_arguments.done'
}

/** No call is closed until the last has all its arguments. */
function interleavedCalls(events: Events): Events {
  const end = events.findLastIndex(closesCall) + 1
  const { false: open = [], true: closing = [] } = Object.groupBy(events.slice(0, end), (one) => `${closesCall(one)}`)
  return renumbered([...open, ...closing, ...events.slice(end)])
}

/** The ChatGPT backend does not repeat the items in the last event. */
function emptyOutput(events: Events): Events {
  for (const { response } of dataIn(events)) if (response) response.output = []
  return events
}

export const responsesRewrites: Rewrites<Data> = {
  'empty-output': { events: emptyOutput },
  'whole-calls': {
    events: (events) => renumbered(events.filter(({ type }) => type !== 'response.function_call_arguments.delta')),
  },
  'interleaved-calls': { events: interleavedCalls },
}
