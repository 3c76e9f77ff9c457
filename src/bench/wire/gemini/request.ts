import * as v from 'valibot'
import { isObject } from '../../../model/fields.ts'
import type { Content, Item } from '../../../model/items.ts'
import type { ModelSettings } from '../../../model/model.ts'
import type { NeutralRequest } from '../../script/request.ts'
import type { Violation } from '../../script/rule-names.ts'
import type { CallIds } from '../call-ids.ts'
import type { Envelope } from '../codec.ts'
import { simplest } from '../content.ts'
import { unreadable } from '../field-types.ts'
import { amount, flag, jsonObject, text } from '../shapes.ts'
import { violationOf } from './fields.ts'

function camelCase(key: string): string {
  return key.includes('_') ? key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()) : key
}

/** Protobuf's JSON takes either spelling of a field. */
function message<Entries extends v.ObjectEntries>(
  entries: Entries,
): v.GenericSchema<unknown, v.InferOutput<v.ObjectSchema<Entries, undefined>>> {
  const asSent = v.object(entries)
  const camelKeys = (input: unknown): unknown =>
    Object.fromEntries(Object.entries(input as object).map(([key, value]) => [camelCase(key), value]))
  const respelt = v.pipe(v.unknown(), v.transform(camelKeys), asSent)
  return v.lazy((input) => (isObject(input) && Object.keys(input).some((key) => key.includes('_')) ? respelt : asSent))
}

/** Protobuf's JSON takes a number or a boolean in quotes. */
function quoted<Value>(schema: v.GenericSchema<unknown, Value>): v.GenericSchema<unknown, Value | undefined> {
  const unquoted = (input: unknown): unknown => {
    if (input === 'true' || input === 'false') return input === 'true'
    return typeof input === 'string' && input.trim() && Number.isFinite(Number(input)) ? Number(input) : input
  }
  return v.optional(v.pipe(v.unknown(), v.transform(unquoted), schema))
}

/** Protobuf's JSON takes one value for a list of one. */
function repeated<Value>(entry: v.GenericSchema<unknown, Value>): v.GenericSchema<unknown, Value[]> {
  const listed = (input: unknown): unknown => (Array.isArray(input) ? input : input == null ? [] : [input])
  return v.optional(v.pipe(v.unknown(), v.transform(listed), v.array(entry)), [])
}

const mediaFields = {
  inlineData: v.nullish(message({ mimeType: text, data: text })),
  fileData: v.nullish(message({ mimeType: text, fileUri: text })),
}

const part = message({
  ...mediaFields,
  text,
  thought: quoted(flag),
  thoughtSignature: text,
  functionCall: v.nullish(message({ id: text, name: text, args: v.nullish(jsonObject) })),
  functionResponse: v.nullish(
    message({ id: text, name: text, response: v.nullish(jsonObject), parts: repeated(message(mediaFields)) }),
  ),
})

const content = message({ role: text, parts: repeated(part) })
const schema = v.nullish(jsonObject)

const geminiShape = message({
  contents: repeated(content),
  systemInstruction: v.nullish(content),
  tools: repeated(
    message({
      functionDeclarations: repeated(
        message({
          name: v.string(),
          description: text,
          parameters: schema,
          parametersJsonSchema: schema,
          response: v.optional(v.unknown()),
        }),
      ),
    }),
  ),
  toolConfig: v.nullish(
    message({
      functionCallingConfig: v.nullish(
        message({ mode: v.optional(v.unknown()), allowedFunctionNames: repeated(v.string()) }),
      ),
    }),
  ),
  generationConfig: v.nullish(
    message({
      maxOutputTokens: quoted(amount),
      temperature: quoted(amount),
      topP: quoted(amount),
      responseMimeType: text,
      responseSchema: schema,
      responseJsonSchema: schema,
    }),
  ),
})

export type GeminiRequest = v.InferOutput<typeof geminiShape>
export type WirePart = v.InferOutput<typeof part>

/** Gives a copy of what the mock reads, in one spelling. */
export function parseGemini(json: unknown): { body: GeminiRequest } | Violation {
  const { issues, output } = v.safeParse(geminiShape, json, { abortEarly: true })
  if (!issues) return { body: output as GeminiRequest }
  return { ...violationOf(unreadable(issues[0], [])), rule: 'request-shape' }
}

export function isModel({ role }: GeminiRequest['contents'][number]): boolean {
  return role?.toLowerCase() === 'model'
}

function pieceOf({ text, inlineData, fileData }: Partial<WirePart>): Content | [] {
  if (text != null) return { type: 'text', text }
  if (!inlineData && !fileData) return []
  const mediaType = (inlineData ?? fileData)?.mimeType ?? undefined
  const source = inlineData ? { data: inlineData.data ?? undefined } : { url: fileData?.fileUri ?? undefined }
  return { type: mediaType?.startsWith('image/') ? 'image' : 'file', mediaType, ...source }
}

/** A response must be an object, so clients wrap a tool's text in one, each under a key of its own. */
function resultOf({ name, response, parts }: NonNullable<WirePart['functionResponse']>, callId: string): Item {
  const fields = Object.entries(response ?? {}).filter(([key, value]) => key !== 'name' || value !== name)
  const [key, inner] = fields.length === 1 ? (fields[0] ?? []) : []
  const wrapped = ['output', 'result', 'content', 'return_value', 'error'].includes(key ?? '')
  const value = wrapped ? inner : (response ?? {})
  const said: Content = { type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) }
  return {
    type: 'result',
    callId,
    content: simplest([said, ...parts.flatMap(pieceOf)]),
    isError: response?.error != null,
  }
}

function itemsOf(body: GeminiRequest, callIds: CallIds): Item[] {
  const ids = callIds.assign(body.contents.flatMap(({ parts }) => parts))
  const items: Item[] = []
  for (const entry of body.contents) {
    let pieces: Content[] = []
    const add = (item?: Item): void => {
      if (pieces.length > 0) items.push({ type: 'input', role: 'user', content: simplest(pieces) })
      pieces = []
      if (item) items.push(item)
    }
    for (const part of entry.parts) {
      const { functionCall: call, functionResponse: response, thoughtSignature } = part
      const signed = thoughtSignature ? { opaque: { issuer: 'gemini', data: { thoughtSignature } } } : {}
      const id = ids.get(part) as string
      if (call) add({ type: 'call', id, name: call.name ?? '', args: JSON.stringify(call.args ?? {}), ...signed })
      else if (response) add(resultOf(response, id))
      else if (!isModel(entry)) pieces.push(...[pieceOf(part)].flat())
      else if (part.text) {
        // Clients keep a streamed reply as one part a chunk.
        const [type, last] = [part.thought ? 'reasoning' : 'text', items.at(-1)] as const
        if (last?.type === type) Object.assign(last, { text: last.text + part.text }, signed)
        else add({ type, text: part.text, ...signed })
      }
    }
    add()
  }
  return items
}

function toolChoiceOf({ toolConfig }: GeminiRequest): ModelSettings['toolChoice'] {
  const { mode: sent, allowedFunctionNames: names = [] } = toolConfig?.functionCallingConfig ?? {}
  const mode =
    typeof sent === 'string' ? sent.toUpperCase() : typeof sent === 'number' && ['', 'AUTO', 'ANY', 'NONE'][sent]
  if (mode === 'ANY') return names.length === 1 ? { name: names[0] as string } : 'required'
  return mode === 'AUTO' ? 'auto' : mode === 'NONE' ? 'none' : undefined
}

export function decodeGemini(body: GeminiRequest, envelope: Envelope, callIds: CallIds): NeutralRequest {
  const config = body.generationConfig
  return {
    model: envelope.model,
    instructions: body.systemInstruction?.parts.map((part) => part.text).join('\n'),
    items: itemsOf(body, callIds),
    tools: body.tools
      .flatMap((tool) => tool.functionDeclarations)
      .map(({ name, description, parameters, parametersJsonSchema }) => ({
        name,
        description: description ?? undefined,
        inputSchema: parametersJsonSchema ?? parameters ?? undefined,
      })),
    outputSchema: config?.responseJsonSchema ?? config?.responseSchema ?? undefined,
    settings: {
      maxOutputTokens: config?.maxOutputTokens ?? undefined,
      temperature: config?.temperature ?? undefined,
      toolChoice: toolChoiceOf(body),
    },
    stream: envelope.framing !== undefined,
  }
}
