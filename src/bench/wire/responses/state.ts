// What the Responses API keeps between requests: responses, conversations, items and compactions.
//
// A history is a chain of links, newest first, so a response that continues another adds only its own items. A response
// is stored once it has been delivered, and only then does its conversation grow. The mock may be given an id from before
// it started: such a conversation is taken to exist, with items that the mock cannot see.

import type { Violation } from '../../script/rule-names.ts'
import { type SharedList, SharedValues } from '../../script/shared-values.ts'
import { idOf } from '../ids.ts'
import { sign } from '../signatures.ts'
import { inputOf, type ResponsesRequest, type WireItem } from './request.ts'

interface Link {
  previous?: Link
  input: SharedList<WireItem>
  output: readonly WireItem[]
}

export interface StoredResponse extends Link {
  /** The response object, as it was sent. */
  body: Record<string, unknown>
}

export interface Conversation {
  id: string
  metadata: unknown
  last?: Link
  /** False if it may end in a call that the mock never saw. */
  isKnown: boolean
  isDeleted?: boolean
}

/** A request's place in what the server holds. */
export interface Thread {
  /** What came before this request's input. A compaction item is replaced by the history that it stands for. */
  held: WireItem[]
  /** This request's input, with references replaced by their items. */
  input: WireItem[]
  /** False if the request leans on state that this mock never saw, where a call might be. */
  whole: boolean
  /** `previous_response_id` names no stored response. */
  lost: boolean
  /** The tokens in `held` that a compaction has saved. */
  savedTokens: number
}

export function conversationIdOf({ conversation }: ResponsesRequest): string | undefined {
  return typeof conversation === 'string' ? conversation : conversation?.id
}

export function isReference({ type, role, id }: WireItem): boolean {
  return type === 'item_reference' || (!type && !role && Boolean(id))
}

const instructs = ({ role }: WireItem): boolean => role === 'system' || role === 'developer'

export function historyOf(last: Link | undefined): WireItem[] {
  const chain: (readonly WireItem[])[] = []
  for (let link = last; link; link = link.previous) chain.push(link.output, link.input())
  return chain.reverse().flat()
}

export function conversationNotFound(id: string): Violation {
  return { rule: 'stored-state', status: 404, message: `Conversation with id '${id}' not found.` }
}

const noItems: SharedList<WireItem> = () => []

export class ServerState {
  readonly responses = new Map<string, StoredResponse>()
  readonly #conversations = new Map<string, Conversation>()
  readonly #items = new Map<string, WireItem>()
  readonly #reasoningBefore = new Map<string, string>()
  readonly #issued = new Map<string, { output: WireItem[]; conversation?: string }>()
  /** By their encrypted content. */
  readonly #compactions = new Map<unknown, { covered: SharedList<WireItem>; savedTokens: number }>()
  /** A client that sends its whole history each time has all of it stored each time. */
  readonly #values = new SharedValues()
  #idsMade = 0

  get bytes(): number {
    return this.#values.bytes
  }

  /** For what belongs to no response. */
  newId(prefix: string): string {
    return idOf(prefix, 0, ++this.#idsMade)
  }

  createConversation(metadata: unknown): Conversation {
    let id: string
    do id = this.newId('conv_')
    while (this.#conversations.has(id))
    return Object.assign(this.conversation(id), { metadata, isKnown: true })
  }

  conversation(id: string): Conversation {
    const conversation = this.#conversations.get(id) ?? { id, metadata: {}, isKnown: false }
    this.#conversations.set(id, conversation)
    return conversation
  }

  /** Gives the items as they were added, each with an id. */
  append(conversation: Conversation, items: readonly WireItem[]): WireItem[] {
    const output = items.map((given) => {
      const item = this.#resolved(given)
      return item.id ? item : { ...item, id: this.newId(item.role ? 'msg_' : 'fc_') }
    })
    conversation.last = { previous: conversation.last, input: noItems, output }
    return output
  }

  replaceItems(conversation: Conversation, output: WireItem[]): void {
    conversation.last = { input: noItems, output }
  }

  /** Gives the item that stands for the thread from now on. */
  compact({ held, input }: Thread, savedTokens: number): WireItem {
    const id = this.newId('cmp_')
    const sealed = sign('responses', this.#idsMade)
    const history = [...held, ...input].filter((item) => !instructs(item))
    this.#compactions.set(sealed, { covered: this.#values.list(history, 'input'), savedTokens })
    return { id, type: 'compaction', encrypted_content: sealed }
  }

  #resolved(item: WireItem): WireItem {
    return (isReference(item) && this.#items.get(item.id ?? '')) || item
  }

  #previous(body: ResponsesRequest): Link | undefined {
    const conversation = this.#conversations.get(conversationIdOf(body) ?? '')
    return this.responses.get(body.previous_response_id ?? '') ?? conversation?.last
  }

  threadOf(body: ResponsesRequest): Thread {
    const held = historyOf(this.#previous(body))
    const input = inputOf(body).map((item) => this.#resolved(item))
    const lost = Boolean(body.previous_response_id) && !this.responses.has(body.previous_response_id ?? '')
    const conversationId = conversationIdOf(body)
    const isKnown = conversationId === undefined || Boolean(this.#conversations.get(conversationId)?.isKnown)
    const whole = !lost && isKnown && !input.some(isReference)
    return { whole, lost, ...this.#uncompacted(held, input) }
  }

  /** The latest compaction carries all that came before it, so only instructions are taken from there. */
  #uncompacted(held: WireItem[], input: WireItem[]): Pick<Thread, 'held' | 'input' | 'savedTokens'> {
    const all = this.#compactions.size > 0 ? [...held, ...input] : []
    const at = all.findLastIndex((item) => item.type === 'compaction' && this.#compactions.has(item.encrypted_content))
    const compaction = this.#compactions.get(all[at]?.encrypted_content)
    if (!compaction) return { held, input, savedTokens: 0 }
    return {
      held: [...all.slice(0, at).filter(instructs), ...compaction.covered(), ...held.slice(at + 1)],
      input: input.slice(Math.max(0, at + 1 - held.length)),
      savedTokens: compaction.savedTokens,
    }
  }

  /** The rules on a request's conversation. */
  *violations(body: ResponsesRequest, { held, input }: Thread): Generator<Violation> {
    const id = conversationIdOf(body)
    if (id === undefined) return
    if (this.#conversations.get(id)?.isDeleted) yield conversationNotFound(id)
    // https://github.com/openai/openai-agents-python/issues/1789
    const heldIds = new Set(held.map((item) => item.id))
    for (const item of input.filter((each) => each.id && heldIds.has(each.id))) {
      const message = `Duplicate item found with id ${item.id}. Remove duplicate items from your input and try again.`
      yield { rule: 'duplicate-id', callId: item.call_id ?? undefined, param: 'input', message }
    }
  }

  holds(itemId: string): boolean {
    return this.#items.has(itemId)
  }

  /** The id of the reasoning item that this mock issued straight before an item. */
  reasoningBefore(itemId: string): string | undefined {
    return this.#reasoningBefore.get(itemId)
  }

  /** A reply begins. It cannot be continued yet, but its items can be referred to. */
  issue(body: ResponsesRequest, output: WireItem[], responseId: string): void {
    if (body.store === false) return
    const conversation = conversationIdOf(body)
    // The request was accepted, so whatever the conversation held before has no open call.
    if (conversation !== undefined) this.conversation(conversation).isKnown = true
    this.#issued.set(responseId, { output, conversation })
    output.forEach((item, index) => {
      const before = output[index - 1]
      this.#items.set(item.id as string, item)
      if (before?.type === 'reasoning') this.#reasoningBefore.set(item.id as string, before.id as string)
    })
  }

  /** The reply has been delivered to its end. */
  store(body: ResponsesRequest, responseId: string, responseOf: () => object): void {
    const { output, conversation } = this.#issued.get(responseId) ?? {}
    if (!output) return
    const response: Record<string, unknown> = { ...responseOf() }
    for (const key of ['instructions', 'tools', 'text']) response[key] = this.#values.value(response[key], key)
    const input = this.#values.list(
      inputOf(body).map((item) => this.#resolved(item)),
      'input',
    )
    this.responses.set(responseId, { previous: this.#previous(body), input, output, body: response })
    if (conversation !== undefined) this.append(this.conversation(conversation), [...input(), ...output])
  }

  /** As when a response is deleted or expires. A later response that continued it still has its history. */
  forget(responseId: string): void {
    for (const { id } of this.#issued.get(responseId)?.output ?? [])
      for (const byId of [this.#items, this.#reasoningBefore]) byId.delete(id as string)
    this.responses.delete(responseId)
    this.#issued.delete(responseId)
  }

  /** For a server that runs for days. A conversation goes with its latest response. */
  expire(responseId: string): void {
    const { output = [], conversation = '' } = this.#issued.get(responseId) ?? {}
    const last = this.#conversations.get(conversation)?.last
    if (!last || last.output.at(-1) === output.at(-1)) this.#conversations.delete(conversation)
    this.forget(responseId)
    this.#values.trim()
  }
}
