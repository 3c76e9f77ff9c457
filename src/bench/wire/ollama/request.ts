import * as v from 'valibot'
import { field, isObject } from '../../../model/fields.ts'
import type { Content, Item } from '../../../model/items.ts'
import type { NeutralRequest } from '../../script/request.ts'
import type { Violation } from '../../script/rule-names.ts'
import type { CallIds, Mention } from '../call-ids.ts'
import { splitInstructions } from '../content.ts'
import { unreadable } from '../field-types.ts'
import { flag, jsonObject, text } from '../shapes.ts'
import { flawsOf, violationOf } from './fields.ts'

const toolCall = v.object({ id: text, function: v.nullish(v.object({ name: text, arguments: v.nullish(jsonObject) })) })

const message = v.object({
  role: text,
  content: text,
  thinking: text,
  images: v.nullish(v.array(text)),
  tool_calls: v.nullish(v.array(toolCall)),
  tool_name: text,
  tool_call_id: text,
})

const declared = v.object({ name: text, description: text, parameters: v.nullish(jsonObject) })

const ollamaShape = v.object({
  model: text,
  messages: v.nullish(v.array(message)),
  tools: v.nullish(v.array(v.object({ function: v.nullish(declared) }))),
  stream: flag,
})

/** The fields that the mock reads have their types. The others are there too, and may hold anything. */
export type OllamaRequest = v.InferOutput<typeof ollamaShape> & Record<string, unknown>
type Message = v.InferOutput<typeof message>

export function parseOllama(json: unknown): { body: OllamaRequest } | Violation {
  const { issues } = v.safeParse(ollamaShape, json, { abortEarly: true })
  if (!issues) return { body: json as OllamaRequest }
  return { ...violationOf(unreadable(issues[0], flawsOf(json))), rule: 'request-shape' }
}

function contentOf({ content, images }: Message): string | Content[] {
  if (!images?.length) return content ?? ''
  const pictures = images.map((data): Content => ({ type: 'image', data: data ?? undefined }))
  return content ? [{ type: 'text', text: content }, ...pictures] : pictures
}

/** A message's items, each with what `CallIds` needs to know of it. The ids are still to be found. */
function* piecesOf(message: Message): Generator<[Item, Mention]> {
  const role = message.role?.toLowerCase()
  if (role === 'tool') {
    const functionResponse = { id: message.tool_call_id, name: message.tool_name, response: message.content }
    yield [{ type: 'result', callId: '', content: contentOf(message) }, { functionResponse }]
  } else if (role !== 'assistant') {
    const input: Item = { type: 'input', role: role === 'system' ? role : 'user', content: contentOf(message) }
    yield [input, { isInput: true, text: message.content }]
  } else {
    if (message.thinking) yield [{ type: 'reasoning', text: message.thinking }, { text: message.thinking }]
    if (message.content) yield [{ type: 'text', text: message.content }, { text: message.content }]
    for (const { id, function: called } of message.tool_calls ?? []) {
      const [name, args] = [called?.name ?? '', called?.arguments ?? {}]
      yield [{ type: 'call', id: '', name, args: JSON.stringify(args) }, { functionCall: { id, name, args } }]
    }
  }
}

function itemsOf(messages: readonly Message[], callIds: CallIds): Item[] {
  const pieces = messages.flatMap((message) => [...piecesOf(message)])
  const ids = callIds.assign(pieces.map(([, mention]) => mention))
  return pieces.map(([item, mention]) => {
    const id = ids.get(mention) as string
    return item.type === 'call' ? { ...item, id } : item.type === 'result' ? { ...item, callId: id } : item
  })
}

export function decodeOllama(body: OllamaRequest, callIds: CallIds): NeutralRequest {
  const option = (name: string): number | undefined => {
    const value = field(body.options, name)
    // A negative `num_predict` means no limit.
    return typeof value === 'number' && value >= 0 ? value : undefined
  }
  return {
    model: body.model ?? undefined,
    ...splitInstructions(itemsOf(body.messages ?? [], callIds)),
    tools: (body.tools ?? []).map(({ function: declared }) => ({
      name: declared?.name ?? '',
      description: declared?.description ?? undefined,
      inputSchema: declared?.parameters ?? undefined,
    })),
    outputSchema: isObject(body.format) ? body.format : undefined,
    settings: { maxOutputTokens: option('num_predict'), temperature: option('temperature') },
    stream: body.stream !== false,
  }
}
