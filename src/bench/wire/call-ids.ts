// Finds the id that the mock sent with a call, for the protocols whose clients drop ids or make up their own: Gemini's
// and Ollama's. A script's place, its assertions and the explorer's laws all go by that id.
//
// A call is known by its name and arguments. Equal calls, as when a tool is polled or a reply is retried, are told apart
// by how many of them the history held when each was sent. A result goes to a call of the latest turn: the one with its
// id, or else the first open one of its name, which is how the model reads it too.

import { hash } from 'node:crypto'
import { isObject, parseObject } from '../../model/fields.ts'
import type { Item } from '../../model/items.ts'
import { blocksOf, type Reply } from '../script/reply.ts'

interface Named {
  id?: string | null
  name?: string | null
  args?: unknown
  response?: unknown
}

/** A piece of a history, which may be neither a call nor a result. */
export interface Mention {
  functionCall?: Named | null
  functionResponse?: Named | null
  /** Input, after which a call opens a new turn even though earlier ones have no result. */
  isInput?: boolean
  text?: string | null
}

interface Sent {
  id: string
  key: string
  /** The number of equal calls in a history that ends with this one. */
  count: number
  /** The equal call before it in that history. */
  before: Sent | undefined
  /** What stood before it, and its result, when it first came back. */
  setting?: string
}

/** The same for equal arguments, in whatever order a client wrote their keys. */
function keyOf({ name, args }: Named): string {
  const sorted = (_: string, value: unknown): unknown =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value
  return `${name} ${JSON.stringify(args ?? {}, sorted)}`
}

/** Each result's call. A result too many goes to the last call that it fits, which then has two. */
function callsOfResults(mentions: readonly Mention[]): Map<Mention, Mention | undefined> {
  const pairs = new Map<Mention, Mention | undefined>()
  const waiting = new Map<string, { calls: Mention[]; next: number }>()
  const answered = new Set<Mention | undefined>()
  const keysOf = ({ id, name }: Named): string[] => [...(id ? [`id ${id}`] : []), name ? `name ${name}` : 'any']
  const firstOpen = (key: string): Mention | undefined => {
    const queue = waiting.get(key)
    while (queue && queue.next < queue.calls.length && answered.has(queue.calls[queue.next])) queue.next++
    return queue?.calls[queue.next]
  }
  let turnIsOver = false
  for (const mention of mentions) {
    const { functionCall: call, functionResponse: result } = mention
    if (call) {
      if (turnIsOver) for (const earlier of [waiting, answered]) earlier.clear()
      for (const key of new Set([...keysOf(call), 'any'])) {
        if (!waiting.get(key)?.calls.push(mention)) waiting.set(key, { calls: [mention], next: 0 })
      }
    } else if (result) {
      const keys = keysOf(result)
      const own = keys.map(firstOpen).find(Boolean) ?? keys.map((key) => waiting.get(key)?.calls.at(-1)).find(Boolean)
      answered.add(own)
      pairs.set(mention, own)
    }
    if (call || result || mention.isInput) turnIsOver = !call
  }
  return pairs
}

export class CallIds {
  readonly #byKey = new Map<string, Sent[]>()
  readonly #byId = new Map<string, Sent>()

  /** Notes the calls of a reply to this history. */
  remember(reply: Reply, history: readonly Item[]): void {
    const calls = blocksOf(reply).filter((block) => block.type === 'call')
    const names = new Set(calls.map(({ name }) => name))
    const seen = new Map<string, { count: number; before?: Sent }>()
    const keyIn = ({ name, args }: { name: string; args: string }): string => keyOf({ name, args: parseObject(args) })
    const note = (key: string, before: Sent | undefined): void =>
      void seen.set(key, { count: (seen.get(key)?.count ?? 0) + 1, before })
    for (const item of history) {
      if (item.type !== 'call' || !names.has(item.name)) continue
      const sent = this.#byId.get(item.id)
      note(sent?.key ?? keyIn(item), sent)
    }
    for (const call of calls) {
      const key = keyIn(call)
      const { count = 0, before } = seen.get(key) ?? {}
      const sent = { id: call.id, key, count: count + 1, before }
      note(key, sent)
      this.#byId.set(sent.id, sent)
      if (!this.#byKey.get(key)?.push(sent)) this.#byKey.set(key, [sent])
    }
  }

  /** An id for each call and each result of a history. */
  assign(mentions: readonly Mention[]): Map<Mention, string> {
    const ids = new Map<Mention, string>()
    const pairs = callsOfResults(mentions)
    const results = new Map([...pairs].map(([result, call]) => [call, result]))
    const calls = mentions.flatMap((mention, at) => {
      const call = mention.functionCall
      return call ? { mention, at, call, known: this.#byId.get(call.id ?? '') } : []
    })
    const settingOf = ({ mention, at }: (typeof calls)[number]): string =>
      hash('sha1', JSON.stringify([mentions[at - 1], results.get(mention)]))
    for (const [key, copies] of Map.groupBy(calls, ({ call, known }) => known?.key ?? keyOf(call))) {
      const all = this.#byKey.get(key) ?? []
      const fit = all.findLast(({ count }) => count === copies.length)
      // If a later one was sent, either that was lost or the history was shortened. Then the last copy has moved.
      const isLast =
        fit === all.at(-1) || !fit?.setting || fit.setting === settingOf(copies.at(-1) as (typeof calls)[0])
      let next = isLast ? fit : undefined
      for (const [fromEnd, copy] of copies.toReversed().entries()) {
        const sent = copy.known ?? (fit && isLast ? next : all.at(-1 - fromEnd))
        next = sent?.before
        if (sent && !copy.known && results.has(copy.mention)) sent.setting ??= settingOf(copy)
        ids.set(copy.mention, sent?.id ?? (copy.call.id || `${copy.call.name}#${copy.at + 1}`))
      }
    }
    for (const [result, call] of pairs) {
      const { id, name } = result.functionResponse as Named
      ids.set(result, (call && ids.get(call)) ?? (id || name || 'unknown'))
    }
    return ids
  }
}
