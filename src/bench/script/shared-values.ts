// Every request repeats its conversation, so a copy of each takes memory by the square of the conversation's length.
// Here equal values are kept once, and lists share their pointers too.
//
// A value is first compared with the one that followed the same neighbour last time, which finds nearly all of a history
// at the cost of reading it. Only what is new gets hashed. A list is kept as a tree of chunks, and equal chunks are shared
// in turn, so a request adds what is new in it and one path of that tree, wherever in the history it differs.

import { hash } from 'node:crypto'

const chunkLength = 32
const bytesPerValue = 32

/** About the memory that parsed JSON takes. */
export function weightOf(value: unknown): number {
  if (typeof value === 'string') return bytesPerValue + (/[^\0-\xff]/.test(value) ? 2 : 1) * value.length
  if (typeof value !== 'object' || value === null) return bytesPerValue
  let weight = 2 * bytesPerValue
  if (Array.isArray(value)) for (const inner of value) weight += weightOf(inner)
  else for (const key in value) weight += key.length + weightOf(value[key as keyof object])
  return weight
}

const keyOf = (value: unknown): string => hash('sha1', JSON.stringify([value]), 'base64')

/** For JSON. The order of keys counts, because a test may compare what was sent as text. */
function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return false
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((one, at) => isSame(one, b[at]))
  const keys = Object.keys(b)
  let at = 0
  for (const key in a) if (key !== keys[at++] || !isSame(a[key as keyof object], b[key as keyof object])) return false
  return at === keys.length && !Array.isArray(b)
}

/** Gives a new array each time. The values in it are shared, and must not be changed. */
export type SharedList<Value> = () => Value[]

export class SharedValues {
  /** The weight of the distinct values that it has taken since it was last cleared. */
  bytes = 0
  readonly #byHash = new Map<string, unknown>()
  /** The value that came after each, the last time. */
  readonly #successors = new Map<unknown, unknown>()
  /** By their last element. */
  readonly #chunks = new Map<unknown, unknown[]>()

  /** The copy to keep of a value. `after` is whatever preceded it: a value that this gave, or the name of its field. */
  value<Value>(value: Value, after: unknown): Value {
    const expected = this.#successors.get(after)
    if (isSame(value, expected)) return expected as Value
    const key = keyOf(value)
    let kept = this.#byHash.get(key)
    if (!isSame(value, kept)) {
      kept = value
      this.#byHash.set(key, value)
      this.bytes += 4 * bytesPerValue + weightOf(value)
    }
    this.#successors.set(after, kept)
    return kept as Value
  }

  /** The copy that is kept already, if there is one. */
  find<Value>(value: Value): Value | undefined {
    return this.#byHash.get(keyOf(value)) as Value | undefined
  }

  /** `name` tells lists of different kinds apart. A value for which `isOwn` holds is not replaced by an equal one. */
  list<Value>(values: readonly Value[], name: string, isOwn?: (value: Value) => boolean): SharedList<Value> {
    let before: unknown = name
    let level: unknown[] = values.map((value) => {
      if (isOwn?.(value)) return value
      before = this.value(value, before)
      return before
    })
    let depth = 0
    for (; level.length > chunkLength; depth++) level = this.#chunked(level)
    return flattening(level, depth)
  }

  #chunked(values: readonly unknown[]): unknown[][] {
    const chunks: unknown[][] = []
    for (let start = 0; start < values.length; start += chunkLength) {
      const chunk = values.slice(start, start + chunkLength)
      const known = this.#chunks.get(chunk.at(-1))
      const isKnown = known?.length === chunk.length && known.every((value, at) => value === chunk[at])
      if (!isKnown) {
        this.#chunks.set(chunk.at(-1), chunk)
        this.bytes += 2 * bytesPerValue + 8 * chunk.length
      }
      chunks.push(isKnown ? known : chunk)
    }
    return chunks
  }

  /** What it has given out stays valid. */
  clear(): void {
    for (const map of [this.#byHash, this.#successors, this.#chunks]) map.clear()
    this.bytes = 0
  }

  /** For an owner that has dropped something. Starting afresh costs one more copy of each conversation, so it is rare. */
  trim(): void {
    if (this.bytes > 32 * 1024 * 1024) this.clear()
  }
}

/** Made here, so that the function holds the tree and nothing else of the request. */
function flattening<Value>(tree: unknown[], depth: number): SharedList<Value> {
  return () => tree.flat(depth) as Value[]
}
