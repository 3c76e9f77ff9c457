import type { ErrorKind } from '../../model/errors.ts'
import type { Usage } from '../../model/model.ts'
import { checkOptions } from '../../text/options.ts'
import type { CallPart, CutKind, Deltas, Failure, Pace, PartObject, RawPart, WireShape } from './format.ts'
import type { Protocol } from './request.ts'
import { rememberCallSite } from './source.ts'

/** A key with no value is no part, so `cut()` would quietly cut nothing. */
function built<Built extends PartObject>(part: Built, builder: (...args: never[]) => unknown): Built {
  const [key, value] = Object.entries(part)[0] as [string, unknown]
  if (value === undefined) throw new TypeError(`${key}() needs an argument, and got undefined.`)
  return rememberCallSite(part, builder)
}

/** Only text is refused, because `map` passes an index too. */
function oneText(key: string, text: Deltas, more: readonly unknown[]): Deltas {
  if (typeof more[0] === 'string')
    throw new TypeError(`${key}() takes one text, or a list of deltas: ${key}(['a', 'b']).`)
  return text
}

/** Text. A list of strings fixes the deltas. */
export function say(text: Deltas): { say: Deltas }
export function say(text: Deltas, ...more: unknown[]): { say: Deltas } {
  return built({ say: oneText('say', text, more) }, say)
}

/** Reasoning, signed where the protocol signs. */
export function think(text: Deltas): { think: Deltas }
export function think(text: Deltas, ...more: unknown[]): { think: Deltas } {
  return built({ think: oneText('think', text, more) }, think)
}

/** A refusal. */
export function refuse(text: Deltas): { refuse: Deltas }
export function refuse(text: Deltas, ...more: unknown[]): { refuse: Deltas } {
  return built({ refuse: oneText('refuse', text, more) }, refuse)
}

/** A tool call. String `args` are sent as they are. */
export function call(
  name: string,
  args: CallPart['args'] = {},
  options: Omit<CallPart, 'name' | 'args'> = {},
): { call: CallPart } {
  checkOptions('The third argument of call()', options, ['id', 'namespace', 'partial'])
  return built({ call: { name, args, ...options } }, call)
}

/** An HTTP error if first in its step; after content, an error inside the stream. */
export function fail(kind: ErrorKind | Failure, options?: Omit<Failure, 'kind'>): { fail: ErrorKind | Failure } {
  const failure = options ? { ...(typeof kind === 'string' ? { kind } : kind), ...options } : kind
  return built({ fail: failure }, fail)
}

/** Ends the reply early: `drop` resets the socket, `close` ends it with no final event, `stall` falls silent. */
export function cut(how: CutKind): { cut: CutKind } {
  return built({ cut: how }, cut)
}

/** The stop reason, in place of `end` or `tool_calls`. */
export function stop(reason: NonNullable<PartObject['stop']>): { stop: NonNullable<PartObject['stop']> } {
  return built({ stop: reason }, stop)
}

/** Holds the reply here until the test releases the gate. */
export function gate(name: string): { gate: string } {
  return built({ gate: name }, gate)
}

/** Lets the step answer this many requests. */
export function repeat(times: number | 'forever'): { repeat: number | 'forever' } {
  return built({ repeat: times }, repeat)
}

/** Lets the step go unused. */
export function optional(mayGoUnused = true): { optional: boolean } {
  return built({ optional: mayGoUnused }, optional)
}

/** Token counts to report, in place of the estimates. */
export function usage(counts: Partial<Usage>): { usage: Partial<Usage> } {
  return built({ usage: counts }, usage)
}

/** Milliseconds before each delta, as in `pace(30)` or `pace({ firstMs: 800, deltaMs: 30 })`. */
export function pace(ms: Pace): { pace: Pace } {
  return built({ pace: ms }, pace)
}

/** Sends the reply in another way that real servers have, as in `shape('whole-calls')`. */
export function shape(...names: WireShape[]): { shape: WireShape[] } {
  return built({ shape: names }, shape)
}

/** The whole stream, as exact events of one protocol. */
export function raw(protocol: Protocol, events: RawPart['events']): { raw: RawPart } {
  return built({ raw: { protocol, events } }, raw)
}
