import * as v from 'valibot'
import { parseObject, textField } from '../../../model/fields.ts'
import { type Content, contentText, type Item } from '../../../model/items.ts'
import type { ModelSettings } from '../../../model/model.ts'
import type { NeutralRequest } from '../../script/request.ts'
import type { Violation } from '../../script/rule-names.ts'
import { simplest } from '../content.ts'
import { flawsIn, unreadable } from '../field-types.ts'
import { amount, flag, jsonObject, text } from '../shapes.ts'
import { converseFields, violationOf } from './fields.ts'

const anyObject = v.nullish(jsonObject)
const anyValue = v.optional(v.unknown())
const contentFields = {
  text,
  json: anyValue,
  image: anyObject,
  document: anyObject,
  video: anyObject,
  guardContent: anyObject,
}
const content = v.object(contentFields)

const block = v.object({
  ...contentFields,
  cachePoint: anyValue,
  toolUse: v.nullish(v.object({ toolUseId: v.string(), name: v.string(), input: anyValue, type: text })),
  toolResult: v.nullish(v.object({ toolUseId: v.string(), content: v.array(content), status: text })),
  reasoningContent: v.nullish(
    v.object({ reasoningText: v.nullish(v.object({ text: v.string(), signature: text })), redactedContent: text }),
  ),
})

const toolSpec = v.object({
  name: v.string(),
  description: text,
  inputSchema: v.object({ json: jsonObject }),
  strict: flag,
})

const converseShape = v.object({
  /** A prompt that is stored at AWS needs none. */
  messages: v.nullish(v.array(v.object({ role: v.string(), content: v.array(block) }))),
  system: v.nullish(v.array(content)),
  inferenceConfig: v.nullish(v.object({ maxTokens: amount, temperature: amount, topP: amount })),
  toolConfig: v.nullish(
    v.object({
      tools: v.array(
        v.object({ toolSpec: v.nullish(toolSpec), systemTool: v.nullish(v.object({ name: v.string() })) }),
      ),
      toolChoice: v.nullish(
        v.object({ auto: anyObject, any: anyObject, tool: v.nullish(v.object({ name: v.string() })) }),
      ),
    }),
  ),
  outputConfig: anyValue,
  additionalModelRequestFields: anyValue,
})

export type ConverseRequest = v.InferOutput<typeof converseShape>
export type ConverseMessage = NonNullable<ConverseRequest['messages']>[number]
export type ConverseBlock = v.InferOutput<typeof block>
export type ConverseContent = v.InferOutput<typeof content>

/** The body is given back as it was sent, with the fields that the shape does not name. */
export function parseConverse(json: unknown): { body: ConverseRequest } | Violation {
  const { issues } = v.safeParse(converseShape, json, { abortEarly: true })
  if (!issues) return { body: json as ConverseRequest }
  const flaw = unreadable(issues[0], flawsIn(json, converseFields, 'null is absent'))
  return { ...violationOf(flaw), rule: 'request-shape' }
}

const documentTypes: Record<string, string | undefined> = {
  pdf: 'application/pdf',
  csv: 'text/csv',
  html: 'text/html',
  txt: 'text/plain',
  md: 'text/markdown',
}

function sourceOf(media: unknown): { url: string } | { data?: string } {
  const [url, plain] = [textField(media, 'source', 's3Location', 'uri'), textField(media, 'source', 'text')]
  return url ? { url } : { data: plain ? Buffer.from(plain).toString('base64') : textField(media, 'source', 'bytes') }
}

/** Cache points, search results and audio have no neutral form. They stay in the raw body. */
function pieceOf({ text, json, image, document, video, guardContent }: ConverseContent): Content | [] {
  const words = text ?? textField(guardContent, 'text', 'text') ?? (json == null ? undefined : JSON.stringify(json))
  if (words !== undefined) return { type: 'text', text: words }
  const format = textField(image ?? video ?? document, 'format') ?? ''
  if (image) return { type: 'image', mediaType: `image/${format}`, ...sourceOf(image) }
  if (video) return { type: 'file', mediaType: `video/${format}`, ...sourceOf(video) }
  if (!document) return []
  const mediaType = Object.hasOwn(documentTypes, format) ? documentTypes[format] : undefined
  return { type: 'file', name: textField(document, 'name'), mediaType, ...sourceOf(document) }
}

/** A call that Bedrock runs itself. Its result stands beside it, in the assistant's message. */
export function isServerCall({ toolUse }: ConverseBlock): boolean {
  return toolUse?.type === 'server_tool_use'
}

function itemOf(block: ConverseBlock, role: string): Item | undefined {
  const { text, toolUse: call, toolResult: result, reasoningContent: thought } = block
  if (call && !isServerCall(block)) {
    return { type: 'call', id: call.toolUseId, name: call.name, args: JSON.stringify(call.input ?? {}) }
  }
  if (result && role !== 'assistant') {
    const content = result.content.length === 0 ? '' : simplest(result.content.flatMap(pieceOf))
    return { type: 'result', callId: result.toolUseId, content, isError: result.status === 'error' }
  }
  if (thought) {
    const { reasoningText: shown, redactedContent: redacted } = thought
    const data = shown ? { signature: shown.signature } : { redacted }
    return { type: 'reasoning', text: shown?.text ?? '', opaque: { issuer: 'bedrock', data } }
  }
  return role === 'assistant' && text != null ? { type: 'text', text } : undefined
}

function itemsOf({ role, content }: ConverseMessage): Item[] {
  const items: Item[] = []
  let pieces: Content[] = []
  const endInput = (): void => {
    if (pieces.length > 0)
      items.push({ type: 'input', role: role === 'system' ? role : 'user', content: simplest(pieces) })
    pieces = []
  }
  for (const block of content) {
    const item = itemOf(block, role)
    if (item) {
      endInput()
      items.push(item)
    } else if (role !== 'assistant') pieces.push(...[pieceOf(block)].flat())
  }
  endInput()
  return items
}

function toolChoiceOf({ toolConfig }: ConverseRequest): ModelSettings['toolChoice'] {
  const { auto, any, tool } = toolConfig?.toolChoice ?? {}
  if (tool) return { name: tool.name }
  return any ? 'required' : auto ? 'auto' : undefined
}

export function outputSchemaOf({ outputConfig }: ConverseRequest): Record<string, unknown> | undefined {
  return parseObject(textField(outputConfig, 'textFormat', 'structure', 'jsonSchema', 'schema') ?? '')
}

export function decodeConverse(body: ConverseRequest, model: string, stream: boolean): NeutralRequest {
  const { messages, system, toolConfig, inferenceConfig: settings } = body
  return {
    model,
    instructions: contentText((system ?? []).flatMap(pieceOf)) || undefined,
    items: (messages ?? []).flatMap(itemsOf),
    tools: (toolConfig?.tools ?? []).flatMap(({ toolSpec: spec, systemTool }) => {
      if (spec)
        return { name: spec.name, description: spec.description ?? undefined, inputSchema: spec.inputSchema.json }
      return systemTool ? { name: systemTool.name } : []
    }),
    outputSchema: outputSchemaOf(body),
    settings: {
      maxOutputTokens: settings?.maxTokens ?? undefined,
      temperature: settings?.temperature ?? undefined,
      toolChoice: toolChoiceOf(body),
    },
    stream,
  }
}
