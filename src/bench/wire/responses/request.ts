import * as v from 'valibot'
import { type Content, contentText, type Item } from '../../../model/items.ts'
import type { ToolSpec } from '../../../model/model.ts'
import type { NeutralRequest } from '../../script/request.ts'
import type { Violation } from '../../script/rule-names.ts'
import { mediaAt, simplest, splitInstructions } from '../content.ts'
import { type Flaw, flawsIn, unreadable } from '../field-types.ts'
import { toolChoiceOf } from '../openai.ts'
import { violationOf } from '../openai-rules.ts'
import { amount, flag, jsonObject, needing, text, textOrList } from '../shapes.ts'
import { responsesFields, withAdvice } from './fields.ts'

const contentPart = v.object({
  type: text,
  text,
  refusal: text,
  image_url: text,
  filename: text,
  file_id: text,
  file_data: text,
  file_url: text,
})

const toolFields = {
  type: text,
  name: text,
  description: text,
  parameters: v.nullish(jsonObject),
  strict: flag,
  async: flag,
}
const tool = v.pipe(
  v.object({ ...toolFields, tools: v.nullish(v.array(v.object(toolFields))) }),
  needing('type', { function: ['name'], custom: ['name'], namespace: ['name'] }),
)

const contentOrOutput = textOrList(contentPart)

const inputItem = v.pipe(
  v.object({
    type: text,
    id: text,
    role: text,
    content: v.nullish(contentOrOutput),
    call_id: text,
    name: text,
    namespace: text,
    async: flag,
    /** Text for a function, and an object for some built-in tools. */
    arguments: v.optional(v.unknown()),
    input: v.optional(v.unknown()),
    output: v.optional(v.unknown()),
    summary: v.nullish(v.array(v.object({ text }))),
    encrypted_content: text,
    tools: v.optional(v.unknown()),
  }),
  needing('type', {
    message: ['role', 'content'],
    function_call: ['call_id', 'name', 'arguments'],
    custom_tool_call: ['call_id', 'name', 'input'],
    function_call_output: ['output'],
    custom_tool_call_output: ['call_id', 'output'],
    item_reference: ['id'],
  }),
)

const responsesShape = v.object({
  model: text,
  instructions: text,
  input: v.nullish(textOrList(inputItem)),
  tools: v.nullish(v.array(tool)),
  text: v.nullish(
    v.object({ format: v.nullish(v.object({ name: text, schema: v.nullish(jsonObject), strict: flag })) }),
  ),
  previous_response_id: text,
  conversation: v.nullish(v.union([v.string(), v.object({ id: v.string() })])),
  store: flag,
  stream: flag,
  stream_options: v.nullish(v.object({ include_obfuscation: flag })),
  temperature: amount,
  max_output_tokens: amount,
})

/** The fields that the mock reads have their types. The others are there too, and may hold anything. */
export type ResponsesRequest = v.InferOutput<typeof responsesShape> & Record<string, unknown>
export type WireItem = v.InferOutput<typeof inputItem>

export interface OfferedTool extends ToolSpec {
  /** It takes free text, and is called with a `custom_tool_call`. */
  custom: boolean
  /** A call to it may be answered in any later request. */
  async: boolean
}

/** The SDK's types let an output name its tool and no call. With neither, the id was lost. */
function hasLostItsCall({ type, call_id: callId, name }: WireItem): boolean {
  return type === 'function_call_output' && callId == null && !name
}

/** Gives the JSON itself, once it is known that the mock can read it. */
export function parseResponses(json: unknown): { body: ResponsesRequest } | Violation {
  const { issues } = v.safeParse(responsesShape, json, { abortEarly: true })
  const body = json as ResponsesRequest
  const unlinked = issues ? -1 : inputOf(body).findIndex(hasLostItsCall)
  if (unlinked >= 0) {
    return { ...violationOf({ problem: 'missing', path: ['input', unlinked, 'call_id'] }), rule: 'request-shape' }
  }
  if (!issues && (body.input != null || body.previous_response_id || body.conversation || body.prompt)) return { body }
  const flaws = flawsIn(json, responsesFields, 'null is absent')
  // A Chat request that was sent here lacks `input`, but the cause is its `messages`.
  const chatField = flaws.find(({ problem }) => problem === 'foreign-field')
  const flaw: Flaw = issues ? unreadable(issues[0], flaws) : (chatField ?? { problem: 'missing', path: ['input'] })
  return { ...withAdvice(violationOf(flaw)), rule: 'request-shape' }
}

export function inputOf({ input }: ResponsesRequest): WireItem[] {
  return typeof input === 'string' ? [{ role: 'user', content: input }] : (input ?? [])
}

export function isCall({ type }: WireItem): boolean {
  return type === 'function_call' || type === 'custom_tool_call'
}

/** An output with no `call_id` stands alone, and is the result of no call. */
export function isOutput({ type, call_id: callId }: WireItem): boolean {
  return callId != null && (type === 'function_call_output' || type === 'custom_tool_call_output')
}

function pieceOf(part: v.InferOutput<typeof contentPart>): Content {
  if (part.type === 'input_image') return { type: 'image', ...mediaAt(part.image_url) }
  if (part.type !== 'input_file') return { type: 'text', text: part.text ?? part.refusal ?? '' }
  return { type: 'file', name: part.filename ?? part.file_id ?? undefined, ...mediaAt(part.file_data ?? part.file_url) }
}

function contentOf(content: unknown): string | Content[] {
  if (typeof content === 'string') return content
  return v.is(contentOrOutput, content) && Array.isArray(content)
    ? simplest(content.map(pieceOf))
    : JSON.stringify(content)
}

/** Items of built-in tools have no neutral form. They stay in the raw body. */
function itemOf(item: WireItem): Item | [] {
  const { type, role, call_id: id, namespace } = item
  if (isOutput(item)) return { type: 'result', callId: id as string, content: contentOf(item.output) }
  if (isCall(item)) {
    const args = contentText(contentOf(item.arguments ?? item.input))
    return { type: 'call', id: id as string, name: item.name as string, ...(namespace && { namespace }), args }
  }
  if (type === 'reasoning') {
    const opaque = { issuer: 'responses', data: { id: item.id, encrypted_content: item.encrypted_content } }
    return { type: 'reasoning', text: (item.summary ?? []).map((part) => part.text).join('\n\n'), opaque }
  }
  if (!role || (type && type !== 'message')) return []
  const content = Array.isArray(item.content) ? simplest(item.content.map(pieceOf)) : (item.content ?? '')
  if (role === 'assistant') return { type: 'text', text: contentText(content) }
  return { type: 'input', role: role === 'user' ? 'user' : 'system', content }
}

/** Tools are offered in `tools`, and also by items that add some in the middle of a conversation. */
export function offeredTools(body: ResponsesRequest, history: readonly WireItem[]): OfferedTool[] {
  const added = history
    .filter(({ type }) => type === 'additional_tools' || type === 'tool_search_output')
    .flatMap(({ tools }) => (v.is(v.array(tool), tools) ? tools : []))
  return [...(body.tools ?? []), ...added].flatMap((outer) => {
    const inNamespace = outer.type === 'namespace'
    return (inNamespace ? (outer.tools ?? []) : [outer]).map(({ type, name, description, parameters, async }) => ({
      name: name ?? type ?? '',
      ...(inNamespace && { namespace: outer.name as string }),
      description: description ?? undefined,
      inputSchema: parameters ?? undefined,
      custom: type === 'custom',
      async: async === true,
    }))
  })
}

const heldItems = new WeakMap<WireItem, Item | []>()

/** Every request of a chain shows what the server holds, so they share one neutral copy of it. */
function heldItemOf(item: WireItem): Item | [] {
  if (!heldItems.has(item)) heldItems.set(item, itemOf(item))
  return heldItems.get(item) as Item | []
}

export function decodeResponses(
  body: ResponsesRequest,
  { held, input }: Record<'held' | 'input', WireItem[]>,
  tools: OfferedTool[],
): NeutralRequest {
  return {
    model: body.model ?? undefined,
    ...splitInstructions(held.flatMap(heldItemOf).concat(input.flatMap(itemOf)), body.instructions),
    tools: tools.map(({ custom: _, async: __, ...spec }) => spec),
    outputSchema: body.text?.format?.schema ?? undefined,
    settings: {
      maxOutputTokens: body.max_output_tokens ?? undefined,
      temperature: body.temperature ?? undefined,
      toolChoice: toolChoiceOf(body.tool_choice),
    },
    stream: body.stream === true,
  }
}
