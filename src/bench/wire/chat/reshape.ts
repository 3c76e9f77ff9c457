// The ways in which compatible servers send a Chat completion.

import type { Rewrites } from '../codec.ts'
import { dataIn, type SseEvent } from '../sse.ts'

interface Call {
  index: number
  id?: string | null
  type?: string
  function: { name?: string | null; arguments: string }
}

interface Delta {
  role?: string
  content?: string | null
  reasoning_content?: string | null
  reasoning?: string | null
  tool_calls?: Call[] | null
}

interface Choice {
  delta: Delta
  finish_reason: string | null
}

interface Chunk {
  choices: Choice[]
  usage?: object | null
}

type Events = SseEvent<Chunk>[]

function choicesIn(events: Events): Choice[] {
  return dataIn(events).flatMap(({ choices }) => choices)
}

function choiceOf({ data }: SseEvent<Chunk>): Choice | undefined {
  return data === '[DONE]' ? undefined : data.choices[0]
}

/** The encoder puts one piece of one call in a chunk. */
function callOf(event: SseEvent<Chunk>): Call | undefined {
  return choiceOf(event)?.delta.tool_calls?.[0]
}

function finishAt(events: Events): number {
  return events.findIndex((event) => choiceOf(event)?.finish_reason)
}

/** The pieces of each call, of which the first has the id and the name. */
function piecesByCall(events: Events): [Call, ...Call[]][] {
  const pieces = events.flatMap((event) => callOf(event) ?? [])
  return [...Map.groupBy(pieces, ({ index }) => index).values()] as [Call, ...Call[]][]
}

function fillLaterPieces(events: Events, fill: (first: Call) => [id: Call['id'], name: Call['id']]): Events {
  for (const [first, ...later] of piecesByCall(events)) {
    const [id, name] = fill(first)
    for (const piece of later) Object.assign(piece, { id, type: 'function', function: { name, ...piece.function } })
  }
  return events
}

function wholeCalls(events: Events): Events {
  const calls = piecesByCall(events).map((pieces) => ({
    ...pieces[0],
    function: { ...pieces[0].function, arguments: pieces.map((piece) => piece.function.arguments).join('') },
  }))
  if (calls.length === 0) return events
  const finish = choicesIn(events).at(-1) as Choice
  finish.delta = { content: '', tool_calls: calls }
  return events.filter((event) => choiceOf(event) === finish || !callOf(event))
}

/** Each call comes in the one chunk that opens it. */
function unsplitCalls(events: Events): Events {
  const opening = new Set<Call | undefined>([undefined])
  for (const pieces of piecesByCall(events)) {
    pieces[0].function.arguments = pieces.map((piece) => piece.function.arguments).join('')
    opening.add(pieces[0])
  }
  return events.filter((event) => opening.has(callOf(event)))
}

/** Ollama's Chat route names it `reasoning`. */
function reasoningField(events: Events): Events {
  for (const { delta } of choicesIn(events)) {
    delta.reasoning ??= delta.reasoning_content
    delta.reasoning_content = undefined
  }
  return events
}

/** Gives every delta the fields that it lacks. */
function filledWith(fields: Delta): (events: Events) => Events {
  return (events) => {
    for (const choice of choicesIn(events)) choice.delta = { ...fields, ...choice.delta }
    return events
  }
}

/** Every call is opened, and then they take turns. */
function interleavedCalls(events: Events): Events {
  const turns = new Map(piecesByCall(events).flatMap((pieces) => pieces.map((piece, turn) => [piece, turn] as const)))
  const turnOf = (event: SseEvent<Chunk>): number => turns.get(callOf(event) as Call) ?? 0
  const inTurns = events.filter(callOf).sort((a, b) => turnOf(a) - turnOf(b))
  return events.map((event) => (callOf(event) ? (inTurns.shift() as SseEvent<Chunk>) : event))
}

function earlyFinish(events: Events): Events {
  const [last, finish] = choicesIn(events).slice(-2) as [Choice, Choice]
  last.finish_reason = finish.finish_reason
  // Some dialects have the usage in that chunk too.
  const [before, ending] = dataIn(events)
    .filter(({ choices }) => choices.length > 0)
    .slice(-2) as [Chunk, Chunk]
  before.usage = ending.usage
  return events.filter((event) => choiceOf(event) !== finish)
}

/** Every delta has the role, and the usage comes with the finish reason once more. */
function secondFinish(events: Events): Events {
  filledWith({ role: 'assistant', content: '' })(events)
  const at = finishAt(events)
  const again = { ...(events[at]?.data as Chunk), usage: dataIn(events).at(-1)?.usage }
  return [...events.slice(0, at + 1), { data: again }, { data: '[DONE]' }]
}

/** Azure's content filter reports on the prompt in a chunk of its own. */
function emptyChoices(events: Events): SseEvent<unknown>[] {
  const report = { prompt_index: 0, content_filter_results: { hate: { filtered: false, severity: 'safe' } } }
  return [
    { data: { id: '', object: '', created: 0, model: '', choices: [], prompt_filter_results: [report] } },
    ...events,
  ]
}

export const chatRewrites: Rewrites<Chunk, { choices: [{ message: Delta }] }> = {
  'whole-calls': { events: wholeCalls },
  'interleaved-calls': { events: interleavedCalls },
  'unsplit-calls': { events: unsplitCalls },
  'reasoning-field': { events: reasoningField },
  'repeated-role': { events: filledWith({ role: 'assistant' }) },
  'empty-content': { events: filledWith({ content: '' }) },
  'null-content': { events: filledWith({ content: null, reasoning_content: null }) },
  'early-finish': { events: earlyFinish },
  'second-finish': { events: secondFinish },
  'empty-choices': { events: emptyChoices },
  'repeated-ids': { events: (events) => fillLaterPieces(events, (first) => [first.id, first.function.name]) },
  'empty-fields': {
    events(events) {
      for (const { delta } of choicesIn(events)) delta.content ??= ''
      return fillLaterPieces(events, () => ['', ''])
    },
    whole({ choices: [{ message }] }) {
      message.content ??= ''
      message.tool_calls ??= []
    },
  },
  'null-fields': {
    events(events) {
      filledWith({ content: null, reasoning_content: null, tool_calls: null })(events)
      return fillLaterPieces(events, () => [null, null])
    },
    whole({ choices: [{ message }] }) {
      message.tool_calls ??= null
    },
  },
}
