// A transcript is what a mock or a proxy saw of one run. Instructions, tools and items are each stored once, and a
// request names them by index, so the file grows with the conversation and not with its square.
//
// The schema below is the stored format, version 1, for the writer and for every reader. A field may be added, as an
// optional one, but never changed or removed. The file also has fields that nothing here reads, such as a request's
// protocol and settings, and the `toolCalls` over MCP.

import * as v from 'valibot'
import { errorKinds } from '../../model/errors.ts'
import { isObject } from '../../model/fields.ts'
import type { Item } from '../../model/items.ts'
import { stopReasons, type ToolSpec } from '../../model/model.ts'
import type { Masker } from '../../secrets/masker.ts'
import { checkedJson } from '../../text/checked-json.ts'
import { cutKinds, wireShapes } from '../script/format.ts'
import type { Reply } from '../script/reply.ts'
import { type CapturedRequest, dialectNames, protocols } from '../script/request.ts'
import type { RuleName } from '../script/rule-names.ts'
import type { ToolCall } from '../script/tools.ts'

const format = 'tableread-transcript'
const version = 1

/** Up to the end of the year 9999. */
const time = v.pipe(v.number(), v.minValue(0), v.maxValue(253_402_300_799_000))
const words = v.optional(v.string())
const count = v.optional(v.number())
const flag = v.optional(v.boolean())

function list<Value>(item: v.GenericSchema<unknown, Value>): v.GenericSchema<unknown, readonly Value[]> {
  return v.array(item)
}

/** A script that is made from the transcript checks these names. A timeline has no need to. */
const ruleName = v.string() as v.GenericSchema<unknown, RuleName>

/** Only where a client might depend on their boundaries. */
const deltas = v.optional(list(v.string()))

const block = v.variant('type', [
  v.object({ type: v.picklist(['text', 'reasoning', 'refusal']), text: v.string(), deltas, closed: v.boolean() }),
  v.object({
    type: v.literal('call'),
    id: v.string(),
    name: v.string(),
    namespace: words,
    args: v.string(),
    deltas,
    partial: v.boolean(),
    closed: v.boolean(),
  }),
  v.object({
    type: v.literal('raw'),
    protocol: v.picklist(protocols),
    events: list(v.union([v.string(), v.record(v.string(), v.unknown())])),
  }),
])

const ending = v.variant('type', [
  v.object({ type: v.literal('stop'), reason: v.picklist(stopReasons) }),
  v.object({ type: v.literal('cut'), how: v.picklist(cutKinds) }),
  v.object({
    type: v.literal('fail'),
    kind: v.picklist(errorKinds),
    status: count,
    message: words,
    retryAfterMs: count,
    inStream: flag,
  }),
])

const usage = v.object({
  inputTokens: v.number(),
  outputTokens: v.number(),
  cachedInputTokens: count,
  reasoningTokens: count,
})
const reply = v.object({ blocks: v.array(block), ending, usage, shapes: v.optional(list(v.picklist(wireShapes))) })

/** The first `keep` items of the history of request number `base`, and then `add`, as indexes in `items`. */
const history = v.object({ base: count, keep: v.number(), add: v.array(v.number()) })

const request = v.object({
  number: v.number(),
  startedAt: time,
  endedAt: v.optional(time),
  model: words,
  dialect: v.optional(v.picklist(dialectNames)),
  lane: words,
  step: count,
  /** Indexes in the transcript's lists of the same names. */
  instructions: count,
  tools: v.number(),
  history,
  outcome: v.picklist(['pending', 'answered', 'failed', 'cut', 'aborted', 'rejected', 'unscripted']),
  fault: words,
  problem: v.optional(v.object({ rule: words, message: v.string() })),
  reply: v.optional(reply),
  // Only a proxy has these. See `ProxiedRequest`.
  status: count,
  reported: v.optional(v.object({ kind: v.picklist(errorKinds), status: count })),
  leftOut: v.optional(list(v.string())),
  breaks: v.optional(list(ruleName)),
})

const condition = v.object({
  model: words,
  header: v.optional(v.record(v.string(), v.string())),
  noTools: flag,
  contains: words,
})

/** What a script needs, besides the replies, to play the same way again. Lanes are in the order in which they are tried. */
const setup = v.object({ lanes: v.array(v.object({ name: v.string(), when: condition })), rulesOff: v.array(ruleName) })

/** Any `Item`. Only results are read. */
const item = v.object({
  type: v.string(),
  callId: words,
  content: v.optional(v.union([v.string(), list(v.object({ type: v.string(), text: words }))])),
  isError: flag,
})

const summary = v.object({
  startedAt: time,
  endedAt: time,
  agent: words,
  exitCode: count,
  passed: v.boolean(),
  checks: v.optional(v.array(v.object({ passed: v.boolean(), text: v.string() })), []),
  telemetryProblems: v.optional(v.array(v.string()), []),
})

const transcript = v.object({
  format: v.literal(format),
  version: v.number(),
  ...summary.entries,
  setup: v.optional(setup),
  requests: v.array(request),
  instructions: v.array(v.string()),
  tools: v.array(list(v.object({ name: v.string(), namespace: words }))),
  items: v.array(item),
  /** The body of each OTLP export, as JSON. */
  otlp: v.optional(v.array(v.unknown()), []),
})

export type Transcript = v.InferOutput<typeof transcript>
export type SavedRequest = v.InferOutput<typeof request>
export type SavedReply = v.InferOutput<typeof reply>
export type RunSummary = v.InferOutput<typeof summary>
export type Setup = v.InferOutput<typeof setup>
export type Times = Pick<SavedRequest, 'startedAt' | 'endedAt'>
type History = v.InferOutput<typeof history>

export function isTranscript(document: unknown): boolean {
  return isObject(document) && document.format === format
}

/** `refuse` gets the rest of a sentence such as "run.json is a transcript". */
export function readTranscript(document: unknown, refuse: (why: string) => Error): Transcript {
  const found = checkedJson(v.object({ version: v.number() }), document, refuse).version
  if (found > version) throw refuse(` of version ${found}, and this release reads up to ${version}. Upgrade tableread.`)
  return checkedJson(transcript, document, refuse)
}

/** In milliseconds since the epoch, as the agent's telemetry has it, and never going back. */
export const now = (): number => Math.round((performance.timeOrigin + performance.now()) * 1000) / 1000

/** What a mock or a proxy has kept of its requests. */
export interface RequestLog {
  requests: readonly CapturedRequest[]
  times: ReadonlyMap<CapturedRequest, Times>
  replies: ReadonlyMap<CapturedRequest, Reply>
  /** The calls of a script's tools, in order of arrival. */
  callTimes?: ReadonlyMap<ToolCall, Times>
  setup: Setup
  masker: Masker
}

/** Keeps each distinct value once. */
class Pool<Value> {
  readonly values: Value[] = []
  readonly #indexes = new Map<string, number>()

  indexOf(value: Value): number {
    const key = JSON.stringify(value)
    const index = this.#indexes.get(key) ?? this.values.push(value) - 1
    this.#indexes.set(key, index)
    return index
  }
}

/** A beginning that histories share, and the first request that had it. */
interface Prefix {
  request?: number
  longer: Map<number, Prefix>
}

/** Builds on the earlier request that shares the most, so that conversations which take turns stay small too. */
function historyOf(root: Prefix, request: number, indexes: number[]): History {
  let [prefix, shared, keep] = [root, root, 0]
  for (const index of indexes) {
    const known = prefix.longer.get(index)
    if (known) [shared, keep] = [known, keep + 1]
    const next = known ?? { request, longer: new Map() }
    prefix.longer.set(index, next)
    prefix = next
  }
  return { base: shared.request, keep, add: indexes.slice(keep) }
}

function savedReply({ body, ending, usage, shapes }: Reply): SavedReply {
  const blocks = body.flatMap((block): SavedReply['blocks'] => {
    if (block.type === 'gate') return []
    if (block.type === 'raw') return [block]
    const { pieces: _pieces, ...whole } = block
    return [whole]
  })
  return { blocks, ending, usage, ...(shapes && { shapes }) }
}

/** Headers, the command line and the environment are left out, because that is where keys are. */
export function transcriptOf(recorder: RequestLog, summary: RunSummary, otlp: unknown[]): Transcript {
  const pools = { instructions: new Pool<string>(), tools: new Pool<readonly ToolSpec[]>(), items: new Pool<Item>() }
  const root: Prefix = { longer: new Map() }
  const requests = recorder.requests.map((entry): SavedRequest => {
    const { raw: _raw, reply: _items, items, tools, instructions, ...plain } = entry
    const reply = entry.outcome === 'unscripted' ? undefined : recorder.replies.get(entry)
    const indexes = items.map((item) => pools.items.indexOf(item))
    return {
      ...plain,
      ...(recorder.times.get(entry) as Times),
      instructions: instructions === undefined ? undefined : pools.instructions.indexOf(instructions),
      tools: pools.tools.indexOf(tools),
      history: historyOf(root, entry.number, indexes),
      reply: reply && savedReply(reply),
    }
  })
  const toolCalls = [...(recorder.callTimes ?? [])].map(([call, times]) => ({ ...call, ...times }))
  const whole: Transcript = {
    format,
    version,
    ...summary,
    setup: recorder.setup,
    requests,
    ...(toolCalls.length > 0 && { toolCalls }),
    instructions: pools.instructions.values,
    tools: pools.tools.values,
    items: pools.items.values,
    otlp,
  }
  return recorder.masker.data(whole)
}
