// A thread is a conversation that the server holds, so that a request sends only its new messages. The SDK's
// `toolRunner` uses one unasked. `thread: { type: "create" }` starts it, and each reply's id names it as it then stood.

import { isDeepStrictEqual } from 'node:util'
import type { Violation } from '../../script/rule-names.ts'
import type { AnthropicRequest, WireMessage } from './request.ts'

/** What is fixed when a thread is created. */
const fixedFields = ['system', 'tools'] as const

interface StoredTurn extends Pick<AnthropicRequest, (typeof fixedFields)[number]> {
  previous?: StoredTurn
  messages: WireMessage[]
}

export type StoredReply = WireMessage & { id: string }

/** A request's place in what the server holds. */
export interface Thread {
  /** The request with all that the server holds put back in. It is the request itself unless that continues a thread. */
  whole: AnthropicRequest
  violation?: Violation
  previous?: StoredTurn
}

/**
 * The API lets a reply be continued only once, and the SDK then starts a new thread by itself. Here a second
 * continuation passes: refusing it would fail the test of an agent that only retried.
 */
export class Threads {
  readonly #turns = new Map<string, StoredTurn>()

  threadOf(sent: AnthropicRequest): Thread {
    if (sent.thread?.type !== 'continue') return { whole: sent }
    const id = sent.thread.previous_message_id ?? ''
    const previous = this.#turns.get(id)
    if (!previous) {
      const message = `No thread was found for \`previous_message_id\` ${id}. Send the full conversation with \`thread: {"type": "create"}\`.`
      return { whole: { ...sent }, violation: { rule: 'stored-state', status: 404, code: 'thread_not_found', message } }
    }
    const chain = [sent.messages]
    for (let turn: StoredTurn | undefined = previous; turn; turn = turn.previous) chain.push(turn.messages)
    const whole = { ...sent, system: previous.system, tools: previous.tools, messages: chain.reverse().flat() }
    const changed = fixedFields.filter((key) => sent[key] != null && !isDeepStrictEqual(sent[key], previous[key]))
    if (changed.length === 0) return { whole, previous }
    const message = `${changed.join(', ')}: differs from the value stored with the thread`
    return { whole, previous, violation: { rule: 'stored-state', code: 'thread_fingerprint_mismatch', message } }
  }

  store(sent: AnthropicRequest, { whole, previous }: Thread, reply: StoredReply): void {
    const messages = [...sent.messages, { role: reply.role, content: reply.content }]
    this.#turns.set(reply.id, { previous, system: whole.system, tools: whole.tools, messages })
  }

  /** As when the API lets a thread expire. A later reply that continued it still has its history. */
  forget(messageId: string): void {
    this.#turns.delete(messageId)
  }
}
