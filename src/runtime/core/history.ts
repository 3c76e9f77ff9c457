import { type Item, isReply, type ReplyItem } from '../../model/items.ts'
import type { HistoryView } from '../../model/shared-history.ts'

/** An immutable list of items. Its versions share one log, so adding to it costs nothing for what is there. */
export type History = HistoryView

export function extended({ log, length }: History, items: readonly Item[]): History {
  // If another version has already grown the log, this one branches off.
  const own = length > 0 && log.length === length ? (log as Item[]) : log.slice(0, length)
  for (const item of items) own.push(Object.freeze(item))
  return { log: own, length: own.length }
}

export const noHistory: History = { log: [], length: 0 }

export function itemsOf({ log, length }: History, from = 0, to = length): Item[] {
  return log.slice(from, to)
}

export function isSystem(item: Item): boolean {
  return item.type === 'input' && item.role === 'system'
}

function says(item: ReplyItem): boolean {
  return item.type === 'call' || (item.type === 'text' && /\S/.test(item.text))
}

/** Providers refuse an empty turn, and reasoning that leads to nothing. */
export function worthKeeping(reply: readonly ReplyItem[]): readonly ReplyItem[] {
  return reply.slice(0, reply.findLastIndex(says) + 1)
}

/** Where the inputs that end the history begin: the messages that the model has yet to answer. */
export function unansweredFrom({ log, length }: History): number {
  let from = length
  while (from > 0 && log[from - 1]?.type === 'input') from--
  return from
}

/** Where the latest turn begins, or 0 if there is none. */
export function lastTurnFrom({ log, length }: History): number {
  let from = length
  while (from > 0 && !isReply(log[from - 1] as Item)) from--
  while (from > 0 && isReply(log[from - 1] as Item)) from--
  return from
}
