// Ways to compare requests, for agents whose history does not show their place in the script by its calls.

import type { CapturedRequest } from '../../bench/script/request.ts'
import { contentText, itemText } from '../../model/items.ts'

/** How often each word occurs. */
export type Words = ReadonlyMap<string, number>

export function toolsOf({ tools }: CapturedRequest): string {
  return tools.map(({ name }) => name).join()
}

const stamps = /\d\d?:\d\d(:\d\d(\.\d+)?)?|\b1\d{12}\b/g

/** Without the time of day, which an agent may put anew into each attempt. */
export function unstamped(text: string): string {
  return text.replace(stamps, '')
}

export function openingOf({ items }: CapturedRequest): string {
  const first = items.find((item) => item.type === 'input' && item.role === 'user')
  return first ? unstamped(itemText(first)) : ''
}

/** The last item, if it is a message to the model. */
export function lastInputOf({ items }: CapturedRequest): string | undefined {
  const last = items.at(-1)
  return last?.type === 'input' ? contentText(last.content) : undefined
}

const texts = new WeakMap<CapturedRequest, string>()
const words = new WeakMap<CapturedRequest, Words>()

/** All that the model is told, without the ids of calls. */
export function textOf(request: CapturedRequest): string {
  const text = texts.get(request) ?? [request.instructions ?? '', ...request.items.map(itemText)].join('\n')
  texts.set(request, text)
  return text
}

export function isSameRequest(one: CapturedRequest, other: CapturedRequest): boolean {
  const isSameModel = one.model === other.model && one.protocol === other.protocol
  return isSameModel && toolsOf(one) === toolsOf(other) && unstamped(textOf(one)) === unstamped(textOf(other))
}

export function wordsIn(text: string): Words {
  const counts = new Map<string, number>()
  for (const word of text.match(/[\p{L}\p{N}_]+/gu) ?? []) counts.set(word, (counts.get(word) ?? 0) + 1)
  return counts
}

export function wordsOf(request: CapturedRequest): Words {
  const found = words.get(request) ?? wordsIn(textOf(request))
  words.set(request, found)
  return found
}

/** From 0 for no word in common, to 1 for the same words. */
export function likeness(one: Words, other: Words): number {
  let [shared, all] = [0, 0]
  for (const word of new Set([...one.keys(), ...other.keys()])) {
    const counts = [one.get(word) ?? 0, other.get(word) ?? 0]
    shared += Math.min(...counts)
    all += Math.max(...counts)
  }
  return all === 0 ? 1 : shared / all
}

/** The words that `later` has more often than `earlier`. Those with digits are left out, as times and ids change. */
export function wordsAdded(earlier: Words, later: Words): string[] {
  return [...later].flatMap(([word, count]) => (count > (earlier.get(word) ?? 0) && !/\d/.test(word) ? word : []))
}
