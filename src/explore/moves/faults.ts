// The ways in which a provider's reply goes wrong: an error in its place, or an early end at some place inside it.

import { type CutKind, cutKinds } from '../../bench/script/format.ts'
import { type Block, blocksOf, type Ending, type Plan } from '../../bench/script/reply.ts'
import type { CapturedRequest } from '../../bench/script/request.ts'
import type { ErrorKind } from '../../model/errors.ts'
import { cutArguments, cutText } from './cuts.ts'
import { traitsOf } from './traits.ts'

export interface Fault {
  /** The fault without its place, as `--faults` names it. */
  kind: string
  /** For a replay, as in "close inside arguments". */
  label: string
  /** For a story, following "but". */
  telling: string
  apply(plan: Plan): Plan
  hasAllContent?: boolean
  /** Clients retry it, so it is also tried as an outage. */
  mayLast?: boolean
  /** It comes only once the agent has had time to act on the content. */
  isLate?: boolean
}

interface Circumstances {
  retryAfterMs: number
  wrapped: ReadonlySet<string>
  /** The host cannot tell when the agent has acted on what it was sent. */
  isBlind: boolean
}

const placeTellings = {
  'inside arguments': 'inside the last argument',
  'inside text': 'inside the text',
  'before the end': 'just before its final event',
  'before the reply': 'before any content',
}

type Place = keyof typeof placeTellings

const errorTellings: Partial<Record<ErrorKind, string>> = {
  rate_limit: 'the provider answers 429',
  server: 'the provider answers with a server error',
  overloaded: 'the provider answers that it is overloaded',
  network: 'the connection is reset before any answer',
  timeout: 'no answer ever comes',
  malformed: 'the answer is garbled',
  quota: 'the provider answers that the quota is spent',
  auth: 'the provider refuses the key',
  invalid_request: 'the provider refuses the request as invalid',
  context_overflow: 'the provider answers that the context is too long',
}

const cutTellings: Record<CutKind, string> = {
  close: 'the stream closes cleanly',
  drop: 'the connection is reset',
  stall: 'the stream falls silent',
}

const lastingErrors: readonly string[] = ['rate_limit', 'server', 'overloaded', 'network', 'timeout']

export const faultKinds = ['late-drop', ...cutKinds.toSorted(), 'length', 'error', ...Object.keys(errorTellings)]

function shortened(block: Block, wrapped: ReadonlySet<string>): Block {
  if (block.type === 'call') {
    const args = cutArguments(block.args, wrapped.has(block.name))
    return { ...block, args, pieces: [args], partial: true }
  }
  const text = cutText(block.text)
  return { ...block, text, pieces: [text] }
}

function indexOf(place: Place, blocks: readonly Block[]): number {
  if (place === 'inside text') return blocks.findIndex(({ type, pieces }) => type === 'text' && pieces.length > 0)
  if (place === 'inside arguments') return blocks.findLastIndex(({ type }) => type === 'call')
  return place === 'before the end' ? blocks.length - 1 : -1
}

export function endedAt(place: Place, ending: Ending, wrapped: ReadonlySet<string> = new Set()): (plan: Plan) => Plan {
  return (plan) => {
    const body = blocksOf(plan).slice(0, indexOf(place, blocksOf(plan)) + 1)
    const last = body.pop()
    if (last && place === 'before the end') body.push(last)
    else if (last) body.push({ ...shortened(last, wrapped), closed: ending.type === 'stop' })
    return { ...plan, body, ending }
  }
}

export function rateLimitTelling(waitMs: number): string {
  return `${errorTellings.rate_limit}${waitMs ? ` and asks for a wait of ${waitMs / 1000} s` : ''}`
}

function errorFaults({ retryAfterMs, wrapped }: Circumstances): Fault[] {
  return Object.entries(errorTellings).map(([kind, telling]) => {
    const wait = kind === 'rate_limit' ? retryAfterMs : undefined
    return {
      kind,
      label: kind,
      telling: wait === undefined ? telling : rateLimitTelling(wait),
      apply: endedAt('before the reply', { type: 'fail', kind: kind as ErrorKind, retryAfterMs: wait }, wrapped),
      mayLast: lastingErrors.includes(kind),
    }
  })
}

function faultsAt(place: Place, stream: boolean, { wrapped }: Circumstances): Fault[] {
  const at = (kind: string, telling: string, ending: Ending): Fault => ({
    kind,
    label: `${kind} ${place}`,
    telling:
      stream || kind === 'length'
        ? `${telling} ${placeTellings[place]}`
        : `${telling.replace('the stream', 'the response')} before its body is whole`,
    apply: endedAt(place, ending, wrapped),
    hasAllContent: place === 'before the end' && ending.type === 'cut',
    // An agent retries a broken stream by itself, since SDKs do not.
    mayLast: kind === 'drop' && place === 'before the reply',
  })
  const cuts = cutKinds.toSorted().map((how) => at(how, cutTellings[how], { type: 'cut', how }))
  if (place === 'before the reply') return cuts
  const other =
    place === 'before the end'
      ? at('error', 'the stream carries an overload error', { type: 'fail', kind: 'overloaded' })
      : at('length', 'the output limit cuts the reply', { type: 'stop', reason: 'length' })
  // A body that is not streamed is unreadable wherever it is cut, so one place stands for all.
  return stream ? [...cuts, other] : place === 'before the end' ? [] : [other]
}

/** A program that starts tools in mid-stream needs time to do so, which a drop at once does not give it. */
const lateDrop: Fault = {
  kind: 'late-drop',
  label: 'late-drop',
  telling: 'a while later the connection is reset, before the final event',
  apply: (plan) => ({ ...plan, ending: { type: 'cut', how: 'drop' } }),
  hasAllContent: true,
  isLate: true,
}

/** Every fault that this reply can suffer on this request's protocol. */
export function faultsFor(plan: Plan, request: CapturedRequest, circumstances: Circumstances): Fault[] {
  const blocks = blocksOf(plan)
  const { stream } = request
  const { argumentsAsText } = traitsOf(request)
  const carriesCutArguments = argumentsAsText === 'always' || (stream && argumentsAsText === 'in streams')
  const places = (Object.keys(placeTellings) as Place[]).filter(
    (place) =>
      (place === 'before the reply' || indexOf(place, blocks) >= 0) &&
      (place !== 'inside arguments' || carriesCutArguments),
  )
  const mayBeLate = circumstances.isBlind && stream && blocks.some(({ type }) => type === 'call')
  return [
    ...(mayBeLate ? [lateDrop] : []),
    ...places.flatMap((place) => faultsAt(place, stream, circumstances)),
    ...errorFaults(circumstances),
  ]
}
