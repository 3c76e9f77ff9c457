import type {
  JSONObject,
  LanguageModelV4CallOptions,
  LanguageModelV4FunctionTool,
  SharedV4ProviderOptions,
} from '@ai-sdk/provider'
import { field } from '../../model/fields.ts'
import { type Item, isReply } from '../../model/items.ts'
import type { ModelRequest, ToolSpec } from '../../model/model.ts'
import { portableFor } from '../../model/portable.ts'
import { messageOf } from '../../text/words.ts'
import { failure } from './errors.ts'
import { promptOf } from './prompt.ts'
import type { Target } from './target.ts'
import { legalToolSchema } from './tool-schema.ts'

function toolOf({ name, namespace, description, inputSchema }: ToolSpec, target: Target): LanguageModelV4FunctionTool {
  const grouped = namespace && target.responsesKey
  const { schema, leftOut } = legalToolSchema(inputSchema, target.isClaude)
  const note = leftOut && `The input must also fit this schema: ${JSON.stringify(leftOut)}`
  return {
    type: 'function',
    name,
    description: note && description ? `${description}\n\n${note}` : (note ?? description),
    inputSchema: schema,
    providerOptions: grouped ? { openai: { namespace: { name: namespace, description: namespace } } } : undefined,
  }
}

/** Whether OpenAI's strict mode would refuse the schema, for an open object, an optional key or a keyword it lacks. */
function isLoose(schema: unknown): boolean {
  if (typeof schema !== 'object' || schema === null) return false
  const { type, properties, required, additionalProperties, oneOf, allOf } = schema as Record<string, unknown>
  if (Array.isArray(oneOf) || Array.isArray(allOf)) return true
  if ([type].flat().includes('object')) {
    const needed = new Set(Array.isArray(required) ? required : [])
    if (additionalProperties !== false || Object.keys(properties ?? {}).some((key) => !needed.has(key))) return true
  }
  return Object.values(schema).some(isLoose)
}

/** Whether the latest turn has calls, in a tool loop that this model did not think through from its start. */
function continuesUnthought(items: readonly Item[]): boolean {
  const last = items.findLastIndex(isReply)
  const start = items.findLastIndex((item, at) => at < last && item.type === 'input')
  const loop = items.slice(start + 1)
  const thought = loop.some((item) => item.type === 'reasoning' && item.opaque)
  const foreign = loop.some((item) => item.type === 'call' && !item.opaque)
  return items[last + 1]?.type === 'result' && (foreign || !thought)
}

function providerOptionsOf(request: ModelRequest, items: readonly Item[], target: Target): SharedV4ProviderOptions {
  const options = { ...request.settings?.providerOptions } as SharedV4ProviderOptions
  const byDefault = (key: string, values: JSONObject): void => {
    options[key] = { ...values, ...options[key] }
  }
  // Azure's package reads `openai` only when there is no `azure`.
  const openAiKey = target.responsesKey === 'azure' && options.azure ? 'azure' : 'openai'
  const chained = options[openAiKey]?.previousResponseId ?? options[openAiKey]?.conversation
  // With storage on, a history is sent as references, which expire and belong to one account.
  if (target.responsesKey && !chained) byDefault(openAiKey, { store: false })
  if (isLoose(request.outputSchema)) {
    for (const key of [openAiKey, 'openaiCompatible']) byDefault(key, { strictJsonSchema: false })
  }
  // With thinking enabled, Anthropic wants signed thinking before the latest calls. Another model's calls have none.
  if (field(options.anthropic, 'thinking', 'type') === 'enabled' && continuesUnthought(items)) {
    options.anthropic = { ...options.anthropic, thinking: { type: 'disabled' } }
  }
  const choice = request.tools?.length ? request.settings?.toolChoice : undefined
  if (target.compatibleKey && target.dialect?.thinkingMode && (choice === 'required' || typeof choice === 'object')) {
    options[target.compatibleKey] = { ...options[target.compatibleKey], thinking: { type: 'disabled' } }
  }
  return options
}

function translated(request: ModelRequest, target: Target): LanguageModelV4CallOptions {
  if (!Array.isArray(request.items)) throw new TypeError('It needs "items": the conversation so far, as a list.')
  const stray = request.items.findIndex((item) => !item?.type)
  if (stray >= 0) throw new TypeError(`Item ${stray} has no "type". An input is { type: 'input', role, content }.`)
  const { outputSchema: schema, settings: { maxOutputTokens, temperature, toolChoice } = {} } = request
  const translate = portableFor(target.name)
  const items = request.items.flatMap((item) => translate(item) ?? [])
  const tools = request.tools?.length ? request.tools.map((tool) => toolOf(tool, target)) : undefined
  const schemaNote =
    schema && !target.sendsOutputSchema && `Answer in JSON that fits this schema: ${JSON.stringify(schema)}`
  const choice: LanguageModelV4CallOptions['toolChoice'] =
    typeof toolChoice === 'object' ? { type: 'tool', toolName: toolChoice.name } : toolChoice && { type: toolChoice }
  return {
    prompt: promptOf([request.instructions, schemaNote].filter(Boolean).join('\n\n'), items, target),
    tools,
    toolChoice: tools && choice,
    maxOutputTokens,
    temperature,
    responseFormat: schema && { type: 'json', schema: target.dialect?.refusesOutputSchema ? undefined : schema },
    providerOptions: providerOptionsOf(request, items, target),
    // The packages drop some of what is needed to tell why a stream ended.
    includeRawChunks: true,
  }
}

export function callOptionsOf(request: ModelRequest, target: Target): LanguageModelV4CallOptions {
  try {
    return translated(request, target)
  } catch (error) {
    throw failure(target.name, 'invalid_request', `The request cannot be sent. ${messageOf(error)}`)
  }
}
