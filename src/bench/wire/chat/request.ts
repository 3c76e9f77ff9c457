import * as v from 'valibot'
import type { Content, Item } from '../../../model/items.ts'
import { contentText } from '../../../model/items.ts'
import type { ToolSpec } from '../../../model/model.ts'
import type { NeutralRequest } from '../../script/request.ts'
import type { Violation } from '../../script/rule-names.ts'
import { mediaAt, simplest, splitInstructions } from '../content.ts'
import { flawsIn, unreadable } from '../field-types.ts'
import { toolChoiceOf } from '../openai.ts'
import { violationOf } from '../openai-rules.ts'
import { amount, flag, jsonObject, needing, text, textOrList } from '../shapes.ts'
import { chatFields } from './fields.ts'
import { reasoningOf } from './reasoning.ts'

const contentPart = v.object({
  type: v.string(),
  text,
  refusal: text,
  image_url: v.nullish(v.union([v.string(), v.object({ url: v.string() })])),
  input_audio: v.nullish(v.union([v.string(), v.object({ data: text, format: text })])),
  document_url: v.optional(v.unknown()),
  file: v.nullish(v.object({ filename: text, file_data: text, file_id: text })),
})

const toolCall = v.pipe(
  v.object({
    id: v.string(),
    type: v.nullish(v.string(), 'function'),
    function: v.nullish(v.object({ name: v.string(), arguments: v.string() })),
    custom: v.nullish(v.object({ name: v.string(), input: v.string() })),
  }),
  needing('type', { function: ['function'], custom: ['custom'] }),
)

const message = v.pipe(
  v.object({
    role: v.string(),
    content: v.nullish(textOrList(contentPart)),
    refusal: text,
    reasoning_content: text,
    tool_calls: v.nullish(v.array(toolCall)),
    tool_call_id: text,
  }),
  needing('role', { tool: ['tool_call_id'] }),
)

const declared = v.object({ name: v.string(), description: text, parameters: v.nullish(jsonObject), strict: flag })

const chatShape = v.object({
  /** Azure names the deployment in the path instead. */
  model: text,
  messages: v.array(message),
  tools: v.nullish(
    v.array(
      v.pipe(
        // Mistral takes a tool with no type.
        v.object({
          type: v.nullish(v.string(), 'function'),
          function: v.nullish(declared),
          custom: v.nullish(declared),
        }),
        needing('type', { function: ['function'], custom: ['custom'] }),
      ),
    ),
  ),
  response_format: v.nullish(
    v.object({ json_schema: v.nullish(v.object({ name: text, schema: v.nullish(jsonObject), strict: flag })) }),
  ),
  stream: flag,
  stream_options: v.nullish(v.object({ include_usage: flag, include_obfuscation: flag })),
  temperature: amount,
  max_tokens: amount,
  max_completion_tokens: amount,
})

/** The fields that the mock reads have their types. The others are there too, and may hold anything. */
export type ChatRequest = v.InferOutput<typeof chatShape> & Record<string, unknown>
export type ChatMessage = ChatRequest['messages'][number] & Record<string, unknown>

/** Gives the JSON itself, once it is known that the mock can read it. */
export function parseChat(json: unknown): { body: ChatRequest } | Violation {
  const { issues } = v.safeParse(chatShape, json, { abortEarly: true })
  if (!issues) return { body: json as ChatRequest }
  return { ...violationOf(unreadable(issues[0], flawsIn(json, chatFields, 'null is absent'))), rule: 'request-shape' }
}

function pieceOf(part: v.InferOutput<typeof contentPart>): Content {
  const { image_url: image, file, input_audio: audio } = part
  if (image) return { type: 'image', ...mediaAt(typeof image === 'string' ? image : image.url) }
  if (typeof audio === 'string') return { type: 'file', data: audio }
  if (typeof part.document_url === 'string') return { type: 'file', ...mediaAt(part.document_url) }
  if (audio) return { type: 'file', mediaType: `audio/${audio.format}`, data: audio.data ?? undefined }
  if (file) return { type: 'file', name: file.filename ?? file.file_id ?? undefined, ...mediaAt(file.file_data) }
  return { type: 'text', text: part.text ?? part.refusal ?? '' }
}

function addItems(items: Item[], message: ChatMessage): void {
  const content = Array.isArray(message.content)
    ? simplest(message.content.filter(({ type }) => type !== 'thinking').map(pieceOf))
    : (message.content ?? '')
  if (message.role === 'tool') items.push({ type: 'result', callId: message.tool_call_id as string, content })
  else if (message.role !== 'assistant') {
    const role = message.role === 'system' || message.role === 'developer' ? 'system' : 'user'
    items.push({ type: 'input', role, content })
  } else {
    const thought = reasoningOf(message)
    if (thought) items.push({ type: 'reasoning', text: thought })
    const said = contentText(content) || message.refusal
    if (said) items.push({ type: 'text', text: said })
    for (const { id, function: called, custom } of message.tool_calls ?? []) {
      items.push({
        type: 'call',
        id,
        name: (called ?? custom)?.name ?? '',
        args: called?.arguments ?? custom?.input ?? '',
      })
    }
  }
}

export function decodeChat(body: ChatRequest): NeutralRequest {
  const all: Item[] = []
  for (const message of body.messages) addItems(all, message)
  const tools = (body.tools ?? []).map((tool): ToolSpec => {
    const { name = tool.type, description, parameters } = tool.function ?? tool.custom ?? {}
    return { name, description: description ?? undefined, inputSchema: parameters ?? undefined }
  })
  const { instructions, items } = splitInstructions(all)
  return {
    model: body.model ?? undefined,
    instructions,
    items,
    tools,
    outputSchema: body.response_format?.json_schema?.schema ?? undefined,
    settings: {
      maxOutputTokens: body.max_completion_tokens ?? body.max_tokens ?? undefined,
      temperature: body.temperature ?? undefined,
      toolChoice: toolChoiceOf(body.tool_choice),
    },
    stream: body.stream === true,
  }
}
