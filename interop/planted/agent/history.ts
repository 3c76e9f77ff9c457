// A conversation is a list of records that only grows. What the model sees is worked out from it.

import type { Flaw } from '../kinds.ts'

export interface Call {
  id: string
  name: string
  /** As the model wrote them. */
  args: string
}

export interface Reply {
  type: 'reply'
  provider: string
  text: string
  calls: Call[]
  reasoning: { text: string; signature: string }[]
  /** The output limit ended it. */
  isCut?: boolean
  /** Set while the provider holds the history up to and including this reply. */
  responseId?: string
}

export interface Result {
  type: 'result'
  callId: string
  text: string
  isError: boolean
  /** Where it stands to a pause for approval in its batch. */
  pause?: 'before' | 'after'
}

/** `key` is the sender's id for a message. Input that came mid-run has none. */
export type Message = { type: 'input'; text: string; key?: string } | Reply | Result

export type Fact =
  | Message
  | { type: 'decision'; callId: string; name: string; isApproved: boolean }
  | { type: 'started'; callId: string }
  /** A batch is over, and nothing before this is in flight. */
  | { type: 'checkpoint' }
  | { type: 'summary'; text: string; through: string }
  | { type: 'end'; answer?: string; error?: string }

export type Entry = Fact & { id: string }

function isMessage(entry: Entry): entry is Message & Entry {
  return entry.type === 'input' || entry.type === 'reply' || entry.type === 'result'
}

/** The entries after the last one of a type, or all of them. */
export function since(entries: Entry[], type: Entry['type']): Entry[] {
  return entries.slice(entries.findLastIndex((entry) => entry.type === type) + 1)
}

/** The calls of the last reply that have no result. */
export function openCalls(entries: Entry[]): Call[] {
  const answered = since(entries, 'reply').flatMap((entry) => (entry.type === 'result' ? entry.callId : []))
  const calls = entries.findLast((entry) => entry.type === 'reply')?.calls ?? []
  return calls.filter(({ id }) => !answered.includes(id))
}

export function isInFlight(entries: Entry[], call: Call): boolean {
  return since(entries, 'checkpoint').some((entry) => entry.type === 'started' && entry.callId === call.id)
}

/** The latest summary, and the messages that it does not cover. */
export function contextOf(entries: Entry[], flaw?: Flaw): (Message & Entry)[] {
  const summary = entries.findLast((entry) => entry.type === 'summary')
  if (!summary) return entries.filter(isMessage)
  const [cut, at] = [entries.findIndex(({ id }) => id === summary.through) + 1, entries.indexOf(summary)]
  const kept = entries.slice(cut, at).filter(isMessage)
  const steered = entries.slice(0, at).findLast((entry) => entry.type === 'input' && !entry.key)
  if (flaw === 'handled-input-resurfaces' && steered?.type === 'input' && !kept.includes(steered)) kept.push(steered)
  return [
    { type: 'input', id: summary.through, text: `Summary of the conversation so far:\n${summary.text}` },
    // What the provider holds for these replies is the history from before the summary.
    ...kept.map((message) => (message.type === 'reply' ? { ...message, responseId: undefined } : message)),
    ...entries.slice(at).filter(isMessage),
  ]
}

const keptMessages = 2

/** The messages that a compaction replaces: all but the last few, with a batch kept whole. */
export function oldPartOf<Item extends Message>(context: Item[], flaw?: Flaw): Item[] {
  let cut = Math.max(0, context.length - keptMessages)
  while (flaw !== 'compaction-splits-batch' && context[cut]?.type === 'result') cut--
  return context.slice(0, cut)
}

/** Gives each call an id that the conversation has not had. */
export function withDistinctIds(reply: Reply, entries: Entry[], flaw?: Flaw): Reply {
  const taken = new Set(entries.flatMap((entry) => (entry.type === 'reply' ? entry.calls.map(({ id }) => id) : [])))
  const calls = reply.calls.map((call) => {
    let id = call.id
    for (let n = taken.size; !id || taken.has(id); n++) id = `local_${n}`
    if (flaw !== 'same-id-twice-in-response') taken.add(id)
    return { ...call, id }
  })
  const isRenamed = calls.some(({ id }, index) => id !== reply.calls[index]?.id)
  return { ...reply, calls, responseId: isRenamed ? undefined : reply.responseId }
}

/** The arguments, if they are a JSON object. No text at all stands for none. */
export function argsOf({ args }: Call): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(args.trim() || '{}')
    return value?.constructor === Object ? value : undefined
  } catch {
    return undefined
  }
}
