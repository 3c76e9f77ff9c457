import type { Item } from '../../model/items.ts'
import type { ToolSpec, Usage } from '../../model/model.ts'
import type { Masker } from '../../secrets/masker.ts'
import type { LaneCondition } from '../script/format.ts'
import type { CallBlock, Ending, RawBlock, Reply, TextBlock } from '../script/reply.ts'
import type { CapturedRequest } from '../script/request.ts'
import type { RuleName } from '../script/rule-names.ts'
import type { ToolCall } from '../script/tools.ts'

// The stored format, version 1. A field may be added, but never changed or removed.

/** In milliseconds since the epoch, as the agent's telemetry has it, and never going back. */
export const now = (): number => Math.round((performance.timeOrigin + performance.now()) * 1000) / 1000

export interface Times {
  startedAt: number
  endedAt?: number
}

/** What a script needs, besides the replies, to play the same way again. */
export interface Setup {
  /** In the order in which they are tried. */
  lanes: { name: string; when: LaneCondition }[]
  rulesOff: RuleName[]
}

/** The first `keep` items of the history of request number `base`, and then `add`, as indexes in `items`. */
interface History {
  base?: number
  keep: number
  add: number[]
}

export interface SavedReply {
  blocks: (Omit<TextBlock, 'pieces'> | Omit<CallBlock, 'pieces'> | RawBlock)[]
  ending: Ending
  usage: Usage
}

interface SavedRequest extends Omit<CapturedRequest, 'raw' | 'items' | 'tools' | 'instructions' | 'reply'>, Times {
  /** Indexes in the transcript's lists of the same names. */
  instructions?: number
  tools: number
  history: History
  reply?: SavedReply
}

/** What a mock or a proxy has kept of its requests. */
export interface Kept {
  requests: readonly CapturedRequest[]
  times: ReadonlyMap<CapturedRequest, Times>
  replies: ReadonlyMap<CapturedRequest, Reply>
  /** The calls of a script's tools, in order of arrival. */
  callTimes?: ReadonlyMap<ToolCall, Times>
  setup: Setup
  masker: Masker
}

export interface RunSummary {
  startedAt: number
  endedAt: number
  agent?: string
  exitCode?: number
  passed: boolean
  checks: { passed: boolean; text: string }[]
  telemetryProblems: string[]
}

export interface Transcript extends RunSummary {
  format: 'tableread-transcript'
  version: 1
  setup?: Setup
  requests: SavedRequest[]
  /** The calls of the script's tools over MCP. Absent if there were none. */
  toolCalls?: (ToolCall & Times)[]
  instructions: string[]
  tools: (readonly ToolSpec[])[]
  items: Item[]
  otlp: unknown[]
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

function savedReply({ body, ending, usage }: Reply): SavedReply {
  const blocks = body.flatMap((block): SavedReply['blocks'] => {
    if (block.type === 'gate') return []
    if (block.type === 'raw') return [block]
    const { pieces: _deltas, ...whole } = block
    return [whole]
  })
  return { blocks, ending, usage }
}

/** Headers, the command line and the environment are left out, because that is where keys are. */
export function transcriptOf(recorder: Kept, summary: RunSummary, otlp: unknown[]): Transcript {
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
  const transcript: Transcript = {
    format: 'tableread-transcript',
    version: 1,
    ...summary,
    setup: recorder.setup,
    requests,
    ...(toolCalls.length > 0 && { toolCalls }),
    instructions: pools.instructions.values,
    tools: pools.tools.values,
    items: pools.items.values,
    otlp,
  }
  return recorder.masker.data(transcript)
}
