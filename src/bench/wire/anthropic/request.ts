import * as v from 'valibot'
import { type Content, contentText, type Item } from '../../../model/items.ts'
import type { ModelSettings } from '../../../model/model.ts'
import type { NeutralRequest } from '../../script/request.ts'
import type { Violation } from '../../script/rule-names.ts'
import { simplest } from '../content.ts'
import { flawsIn, unreadable } from '../field-types.ts'
import { amount, flag, jsonObject, needing, text, textOrList } from '../shapes.ts'
import { anthropicFields, violationOf } from './fields.ts'

const contentFields = { type: v.string(), text, title: text, source: v.optional(v.unknown()) }
const resultContent = textOrList(v.object(contentFields))
const mediaSource = v.object({ type: text, media_type: text, data: text, url: text })

const block = v.pipe(
  v.object({
    ...contentFields,
    id: text,
    name: text,
    input: v.nullish(jsonObject),
    tool_use_id: text,
    /** Server tools put objects of their own here. */
    content: v.optional(v.unknown()),
    is_error: flag,
    thinking: text,
    signature: text,
    data: text,
  }),
  needing('type', {
    text: ['text'],
    tool_use: ['id', 'name', 'input'],
    tool_result: ['tool_use_id'],
    thinking: ['thinking', 'signature'],
  }),
)

const message = v.pipe(
  v.object({ role: v.string(), content: v.optional(textOrList(block)) }),
  needing('role', { user: ['content'], assistant: ['content'] }),
)

const outputFormat = v.nullish(v.object({ schema: v.nullish(jsonObject) }))

const anthropicShape = v.object({
  /** Vertex names the model in the path instead. */
  model: text,
  max_tokens: amount,
  system: v.nullish(textOrList(v.object({ text }))),
  messages: v.array(message),
  tools: v.nullish(
    v.array(v.object({ type: text, name: text, description: text, input_schema: v.nullish(jsonObject), strict: flag })),
  ),
  tool_choice: v.nullish(v.object({ type: v.string(), name: text })),
  thinking: v.nullish(v.object({ type: v.string(), budget_tokens: amount })),
  output_config: v.nullish(v.object({ format: outputFormat })),
  output_format: outputFormat,
  temperature: amount,
  stream: flag,
  thread: v.nullish(v.object({ type: text, previous_message_id: text })),
})

/** The fields that the mock reads have their types. The others are there too, and may hold anything. */
export type AnthropicRequest = v.InferOutput<typeof anthropicShape> & Record<string, unknown>
export type WireMessage = v.InferOutput<typeof message>
export type WireBlock = v.InferOutput<typeof block> & { status?: unknown }

/** Gives the JSON itself, once it is known that the mock can read it. */
export function parseAnthropic(json: unknown): { body: AnthropicRequest } | Violation {
  const { issues } = v.safeParse(anthropicShape, json, { abortEarly: true })
  if (!issues) return { body: json as AnthropicRequest }
  return {
    ...violationOf(unreadable(issues[0], flawsIn(json, anthropicFields, 'null is a value'))),
    rule: 'request-shape',
  }
}

export function blocksIn({ content = [] }: WireMessage): WireBlock[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content
}

function pieceOf({ type, text, title, source }: Pick<WireBlock, keyof typeof contentFields>): Content | [] {
  if (type === 'text') return { type, text: text ?? '' }
  if ((type !== 'image' && type !== 'document') || !v.is(mediaSource, source)) return []
  const data = source.type === 'text' ? Buffer.from(source.data ?? '').toString('base64') : source.data
  const media = source.url
    ? { url: source.url }
    : { mediaType: source.media_type ?? undefined, data: data ?? undefined }
  return type === 'image' ? { type, ...media } : { type: 'file', ...(title && { name: title }), ...media }
}

/** Blocks of server tools have no neutral form. They stay in the raw body. */
function itemOf(block: WireBlock, role: string): Item | undefined {
  switch (block.type) {
    case 'tool_use':
      return { type: 'call', id: block.id as string, name: block.name as string, args: JSON.stringify(block.input) }
    case 'tool_result': {
      const given = typeof block.content === 'string' || v.is(resultContent, block.content) ? block.content : ''
      const isError = block.is_error ?? block.status === 'failed'
      const content = typeof given === 'string' ? given : simplest(given.flatMap(pieceOf))
      return { type: 'result', callId: block.tool_use_id as string, content, isError }
    }
    case 'thinking':
    case 'redacted_thinking': {
      const data = block.type === 'thinking' ? { signature: block.signature } : { redacted: block.data }
      return { type: 'reasoning', text: block.thinking ?? '', opaque: { issuer: 'anthropic', data } }
    }
    default:
      return role === 'assistant' && block.type === 'text' ? { type: 'text', text: block.text as string } : undefined
  }
}

function toolChoiceOf(choice: AnthropicRequest['tool_choice']): ModelSettings['toolChoice'] {
  if (choice?.name) return { name: choice.name }
  if (choice?.type === 'any') return 'required'
  return choice?.type === 'auto' || choice?.type === 'none' ? choice.type : undefined
}

function itemsOf(message: WireMessage): Item[] {
  const items: Item[] = []
  let pieces: Content[] = []
  const endInput = (): void => {
    if (pieces.length === 0) return
    items.push({ type: 'input', role: message.role === 'system' ? 'system' : 'user', content: simplest(pieces) })
    pieces = []
  }
  for (const block of blocksIn(message)) {
    const item = itemOf(block, message.role)
    if (item) {
      endInput()
      items.push(item)
    } else if (message.role !== 'assistant') {
      const piece = pieceOf(block)
      if (!Array.isArray(piece)) pieces.push(piece)
    }
  }
  endInput()
  return items
}

const heldItems = new WeakMap<WireMessage, Item[]>()

/** Every request of a thread shows what the server holds, so they share one neutral copy of it. */
function heldItemsOf(message: WireMessage): Item[] {
  if (!heldItems.has(message)) heldItems.set(message, itemsOf(message))
  return heldItems.get(message) as Item[]
}

export function decodeAnthropic(body: AnthropicRequest, modelInPath: string | undefined): NeutralRequest {
  const items: Item[] = []
  for (const message of body.messages)
    for (const item of (body.thread ? heldItemsOf : itemsOf)(message)) items.push(item)
  const { system } = body
  return {
    model: body.model ?? modelInPath,
    instructions: Array.isArray(system)
      ? contentText(system.map((part) => ({ type: 'text', text: part.text ?? '' })))
      : (system ?? undefined),
    items,
    tools: (body.tools ?? []).map((tool) => ({
      name: tool.name ?? tool.type ?? '',
      description: tool.description ?? undefined,
      inputSchema: tool.input_schema ?? undefined,
    })),
    outputSchema: (body.output_config?.format ?? body.output_format)?.schema ?? undefined,
    settings: {
      maxOutputTokens: body.max_tokens ?? undefined,
      temperature: body.temperature ?? undefined,
      toolChoice: toolChoiceOf(body.tool_choice),
    },
    stream: body.stream === true,
  }
}
