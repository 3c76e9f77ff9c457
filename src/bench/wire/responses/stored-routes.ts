// The routes that read and change what the server holds: conversations and their items, stored responses, and
// compaction. They use no step. Their bodies follow the types of OpenAI's SDK.

import type { Violation } from '../../script/rule-names.ts'
import { inputTokensOf } from '../../script/tokens.ts'
import type { OwnAnswer, OwnRequest, OwnRoute, Reading } from '../codec.ts'
import type { RequestHead } from '../definition.ts'
import { createdAt } from '../ids.ts'
import { usageOf } from './output.ts'
import { decodeResponses, type ResponsesRequest, type WireItem } from './request.ts'
import { type Conversation, conversationNotFound, historyOf, type ServerState, type StoredResponse } from './state.ts'

const maxItemsAdded = 20
const pageSize = { usual: 20, max: 100 }
/** What a compaction item counts as. */
const compactionTokens = 50

interface Call extends OwnRequest {
  state: ServerState
  /** Reads a body as a request for a reply. */
  read(json: unknown): Reading | Violation
  ids: readonly string[]
}

type Action = (call: Call) => OwnAnswer

function notFound(kind: string, id: string | undefined): OwnAnswer {
  return { rule: 'stored-state', status: 404, message: `${kind} with id '${id}' not found.` }
}

/** An item in its full form, however briefly the client wrote it. */
function listed(item: WireItem): Record<string, unknown> {
  const { type, role, content } = item
  if (type === 'reasoning' || type === 'compaction') return item
  if (!role || (type && type !== 'message')) return { status: 'completed', ...item }
  const part = role === 'assistant' ? { type: 'output_text', annotations: [], logprobs: [] } : { type: 'input_text' }
  const parts = typeof content === 'string' ? [{ ...part, text: content }] : content
  return { status: 'completed', ...item, type: 'message', content: parts }
}

function listOf(items: readonly WireItem[], hasMore = false): OwnAnswer {
  const ends = { first_id: items[0]?.id ?? null, last_id: items.at(-1)?.id ?? null }
  return { body: { object: 'list', data: items.map(listed), ...ends, has_more: hasMore } }
}

function pageOf(items: readonly WireItem[], query: URLSearchParams): OwnAnswer {
  const [after, order, limit] = [query.get('after'), query.get('order'), Number(query.get('limit') ?? pageSize.usual)]
  if (!Number.isInteger(limit) || limit < 1 || limit > pageSize.max) {
    const message = `Invalid 'limit': expected an integer from 1 to ${pageSize.max}, but got ${query.get('limit')} instead.`
    return { rule: 'parameters', param: 'limit', message }
  }
  const ordered = order === 'asc' ? items : items.toReversed()
  const start = after ? ordered.findIndex(({ id }) => id === after) + 1 : 0
  if (after && start === 0) return notFound('Item', after)
  return listOf(ordered.slice(start, start + limit), start + limit < ordered.length)
}

/** Items have the shape of a response's input. They need not pair, because a result may be added later. */
function itemsRefusal(items: unknown, read: Call['read']): Violation | undefined {
  if (!Array.isArray(items)) {
    return { rule: 'request-shape', param: 'items', message: "Invalid type for 'items': expected an array." }
  }
  const reading = read({ input: items })
  if ('rule' in reading) {
    return { ...reading, param: 'items', message: reading.message.replaceAll("'input", "'items") }
  }
  if (items.length <= maxItemsAdded) return undefined
  const message = `Invalid 'items': array too long. Expected an array with maximum length ${maxItemsAdded}, but got an array with length ${items.length} instead.`
  return { rule: 'parameters', param: 'items', code: 'array_above_max_length', message }
}

function withItems(items: unknown, { read, isBroken }: Call, act: (items: WireItem[]) => OwnAnswer): OwnAnswer {
  const refusal = itemsRefusal(items, read)
  return refusal && isBroken(refusal) ? refusal : act(items as WireItem[])
}

function shown({ id, metadata }: Conversation): OwnAnswer {
  return { body: { id, object: 'conversation', created_at: createdAt, metadata: metadata ?? {} } }
}

function onConversation(act: (conversation: Conversation, call: Call) => OwnAnswer): Action {
  return (call) => {
    const conversation = call.state.conversation(call.ids[0] as string)
    return conversation.isDeleted ? conversationNotFound(conversation.id) : act(conversation, call)
  }
}

function onItem(act: (item: WireItem, conversation: Conversation, call: Call) => OwnAnswer): Action {
  return onConversation((conversation, call) => {
    const item = historyOf(conversation.last).find(({ id }) => id === call.ids[1])
    return item ? act(item, conversation, call) : notFound('Item', call.ids[1])
  })
}

function onResponse(act: (response: StoredResponse, id: string, call: Call) => OwnAnswer): Action {
  return (call) => {
    const [id = ''] = call.ids
    const response = call.state.responses.get(id)
    return response ? act(response, id, call) : notFound('Response', id)
  }
}

/** As the real API does, it gives the user's messages and one opaque item for all the rest. */
function compact({ json, state, read, isBroken }: Call): OwnAnswer {
  const reading = read(json)
  if ('rule' in reading) return reading
  const refusal = [...reading.violations()].find(isBroken)
  if (refusal) return { ...refusal, request: reading.request }
  const body = json as ResponsesRequest
  const thread = state.threadOf(body)
  const tokensIn = (input: WireItem[]): number =>
    inputTokensOf(decodeResponses({} as ResponsesRequest, { held: [], input }, []))
  const all = [...thread.held, ...thread.input]
  const replaced = all.filter(({ role }) => !role || role === 'assistant')
  const item = state.compact(thread, Math.max(0, tokensIn(replaced) - compactionTokens))
  const messages = all
    .filter(({ role }) => role === 'user')
    .map((own) => listed({ ...own, id: own.id ?? state.newId('msg_') }))
  const usage = usageOf({ inputTokens: tokensIn(all) - thread.savedTokens, outputTokens: compactionTokens })
  const id = state.newId('resp_')
  return { body: { id, object: 'response.compaction', created_at: createdAt, output: [...messages, item], usage } }
}

const actions: Record<string, Action> = {
  'POST /conversations': (call) =>
    withItems(call.json.items ?? [], call, (items) => {
      const conversation = call.state.createConversation(call.json.metadata)
      call.state.append(conversation, items)
      return shown(conversation)
    }),
  'GET /conversations/ID': onConversation(shown),
  'POST /conversations/ID': onConversation((conversation, { json }) =>
    shown(Object.assign(conversation, { metadata: json.metadata })),
  ),
  'DELETE /conversations/ID': onConversation((conversation) => {
    Object.assign(conversation, { isDeleted: true, last: undefined })
    return { body: { id: conversation.id, object: 'conversation.deleted', deleted: true } }
  }),
  'POST /conversations/ID/items': onConversation((conversation, call) =>
    withItems(call.json.items, call, (items) => listOf(call.state.append(conversation, items))),
  ),
  'GET /conversations/ID/items': onConversation(({ last }, { query }) => pageOf(historyOf(last), query)),
  'GET /conversations/ID/items/ID': onItem((item) => ({ body: listed(item) })),
  'DELETE /conversations/ID/items/ID': onItem((item, conversation, { state }) => {
    const others = historyOf(conversation.last).filter((other) => other !== item)
    state.replaceItems(conversation, others)
    return shown(conversation)
  }),
  'POST /responses/compact': compact,
  'GET /responses/ID': onResponse(({ body }) => ({ body })),
  'DELETE /responses/ID': onResponse((_, id, { state }) => {
    state.forget(id)
    return { body: { id, object: 'response', deleted: true } }
  }),
  'GET /responses/ID/input_items': onResponse(({ previous, input }, id, { query }) => {
    const named = (item: WireItem, at: number): WireItem =>
      item.id ? item : { ...item, id: `msg_${id.slice(5)}i${at}` }
    return pageOf([...historyOf(previous), ...input()].map(named), query)
  }),
}

const routes = Object.keys(actions).map((action) => {
  const [method, path = ''] = action.split(' ')
  return { action, method, pattern: new RegExp(`${path.replaceAll('ID', '([^/]+)')}$`) }
})

/** The stream of a stored response is not kept, so a request for it has no route. */
export function storedRoute({ method, path, query }: RequestHead): OwnRoute | undefined {
  const found = routes.find((route) => route.method === method && route.pattern.test(path))
  if (!found || new URLSearchParams(query).get('stream') === 'true') return undefined
  return { kind: 'own', action: found.action, ids: found.pattern.exec(path)?.slice(1) }
}

export function serveStored(request: OwnRequest, state: ServerState, read: Call['read']): OwnAnswer {
  return (actions[request.action] as Action)({ ...request, state, read, ids: request.ids ?? [] })
}
