import type { MutableRequest, Playback } from '../script/playback.ts'
import type { EmbeddingRequest } from '../script/request.ts'
import { weightOf } from '../script/shared-values.ts'
import type { CallEntry } from '../script/tools.ts'
import { isProblem, problemsShown } from '../script/verify.ts'

/** Some hundreds of the largest requests that coding agents send. */
const maxBytesKept = 256 * 1024 * 1024

const bytesPerItem = 128
const nothing: readonly never[] = Object.freeze([])
const forgottenReason = 'The server no longer holds this request.'

/** Lets go of all that the client sent. How the request was answered stays, so the verdict does not change. */
function forget(entry: MutableRequest): void {
  const { problem } = entry
  for (const key of ['raw', 'model', 'instructions', 'outputSchema', 'settings'] as const) entry[key] &&= undefined
  entry.items = entry.tools = nothing
  if (problem) entry.problem = { rule: problem.rule, message: forgottenReason }
  entry.forgotten = true
}

/** Takes each call of a tool, or for embeddings, and forgets what the oldest held. Their count stays right. */
export function callRetention(): (call: CallEntry | EmbeddingRequest) => void {
  const kept = new Map<CallEntry | EmbeddingRequest, number>()
  let bytes = 0
  return (call) => {
    const weight = weightOf(call)
    kept.set(call, weight)
    bytes += weight
    for (const [oldest, freed] of kept) {
      if (bytes <= maxBytesKept / 4 || oldest === call) break
      kept.delete(oldest)
      bytes -= freed
      Object.assign(oldest, 'inputs' in oldest ? { inputs: nothing } : { args: {}, result: undefined }, {
        forgotten: true,
      })
    }
  }
}

/** Bounds the memory of a playback that is served for days, by forgetting its oldest requests. */
export class Retention {
  readonly #playback: Playback
  readonly #onForgotten: (entry: MutableRequest) => void
  /** A queue, from `#oldest` on. */
  #kept: { entry: MutableRequest; bytes: number }[] = []
  #oldest = 0
  #bytes = 0
  #problems = 0

  constructor(playback: Playback, onForgotten: (entry: MutableRequest) => void) {
    this.#playback = playback
    this.#onForgotten = onForgotten
  }

  /** Takes a request that has its outcome. The newest is always kept, and so are those that `verify` shows. */
  keep(entry: MutableRequest): void {
    if (isProblem(this.#playback, entry) && this.#problems++ < problemsShown) return
    const bytes = weightOf(entry.raw) + bytesPerItem * (entry.items.length + entry.tools.length)
    this.#kept.push({ entry, bytes })
    this.#bytes += bytes
    while (this.#bytes > maxBytesKept && this.#oldest < this.#kept.length - 1) {
      const oldest = this.#kept[this.#oldest++] as { entry: MutableRequest; bytes: number }
      this.#bytes -= oldest.bytes
      forget(oldest.entry)
      this.#onForgotten(oldest.entry)
    }
    if (this.#oldest > this.#kept.length / 2) [this.#kept, this.#oldest] = [this.#kept.slice(this.#oldest), 0]
  }
}
