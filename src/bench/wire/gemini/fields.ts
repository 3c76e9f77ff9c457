// The fields of a generateContent request, after the types of `@google/genai`, and the API's words for a flaw in one.
// The API reads protobuf's JSON, which is laxer than those types: a name may be in snake_case, a list of one may be
// its one value, a number or a boolean may be a string, and an enum may be in any case or a number.

import type { Violation } from '../../script/rule-names.ts'
import type { Flaw, Kind } from '../field-types.ts'
import * as t from '../field-types.ts'

function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)
}

/** Every field is optional. */
function message(entries: Record<string, t.FieldType>, options?: Parameters<typeof t.object>[1]): t.FieldType {
  const spellings = Object.entries(entries).flatMap(([name, type]) => [
    [`${name}?`, type],
    [`${snakeCase(name)}?`, type],
  ])
  return t.object(Object.fromEntries(spellings), options)
}

const repeated = (type: t.FieldType): t.FieldType => t.either(type, t.list(type))
const integer = t.either(t.integer(), { spelt: (text) => /^-?\d+$/.test(text) })
const float = t.either(t.number(), { spelt: (text) => text.trim() !== '' && Number.isFinite(Number(text)) })
const bool = t.either(t.boolean, { spelt: (text) => text === 'true' || text === 'false' })
const strings = repeated(t.string)
const { anyObject: struct, string } = t

function enumOf(names: string): t.FieldType {
  const values = names.split(/\s+/)
  return t.either(t.oneOf(...values), t.integer(), { spelt: (text) => values.includes(text.toUpperCase()) })
}

/** An enum that differs between Google's two APIs, or that grows often. */
const openEnum = t.either(string, t.integer())

/** The schemas inside this one are looked at in their turn. */
const schemaEntries = {
  type: enumOf('TYPE_UNSPECIFIED STRING NUMBER INTEGER BOOLEAN ARRAY OBJECT NULL'),
  format: string,
  title: string,
  description: string,
  nullable: bool,
  enum: strings,
  items: struct,
  properties: t.mapOf(struct),
  required: strings,
  propertyOrdering: strings,
  anyOf: repeated(struct),
  minItems: integer,
  maxItems: integer,
  minProperties: integer,
  maxProperties: integer,
  minLength: integer,
  maxLength: integer,
  minimum: float,
  maximum: float,
  pattern: string,
  example: t.anything,
  default: t.anything,
}

/** A subset of OpenAPI, unlike `parametersJsonSchema`. Nothing else may be in it. */
export const schemaFields = message(schemaEntries, { rest: 'foreign' })

export const vertexSchemaFields = message(
  { ...schemaEntries, additionalProperties: t.anything, ref: string, defs: struct, $ref: string, $defs: struct },
  { rest: 'foreign' },
)

const media = {
  inlineData: message({ mimeType: string, data: string, displayName: string }),
  fileData: message({ mimeType: string, fileUri: string, displayName: string }),
  mediaResolution: struct,
  videoMetadata: struct,
}

const part = message(
  {
    ...media,
    text: string,
    thought: bool,
    thoughtSignature: string,
    functionCall: message(
      { id: string, name: string, args: struct, partialArgs: repeated(struct), willContinue: bool },
      { foreign: ['arguments', 'input'] },
    ),
    functionResponse: message(
      {
        id: string,
        name: string,
        response: struct,
        parts: repeated(message(media)),
        willContinue: bool,
        scheduling: openEnum,
      },
      { foreign: ['content', 'output', 'tool_call_id'] },
    ),
    executableCode: message({ id: string, code: string, language: openEnum }),
    codeExecutionResult: message({ id: string, output: string, outcome: openEnum }),
    toolCall: message({ id: string, toolType: openEnum, args: struct }),
    toolResponse: message({ id: string, toolType: openEnum, response: struct }),
    partMetadata: struct,
  },
  { foreign: ['type', 'image_url', 'source', 'cache_control', 'content'] },
)

const content = message({ role: string, parts: repeated(part) }, { foreign: ['content', 'tool_calls', 'tool_call_id'] })

const declaration = message(
  {
    name: string,
    description: string,
    parameters: struct,
    parametersJsonSchema: t.anything,
    response: struct,
    responseJsonSchema: t.anything,
    behavior: openEnum,
  },
  { foreign: ['type', 'function', 'input_schema', 'inputSchema', 'strict'] },
)

const builtInTools = `googleSearch googleSearchRetrieval googleMaps codeExecution computerUse urlContext fileSearch
  retrieval enterpriseWebSearch exaAiSearch parallelAiSearch`.split(/\s+/)

const tool = message(
  {
    ...Object.fromEntries(builtInTools.map((name) => [name, struct])),
    functionDeclarations: repeated(declaration),
    mcpServers: repeated(struct),
  },
  { foreign: ['type', 'function', 'name', 'description', 'parameters', 'input_schema'] },
)

const generationConfig = message(
  {
    temperature: float,
    topP: float,
    topK: float,
    candidateCount: integer,
    maxOutputTokens: integer,
    stopSequences: strings,
    presencePenalty: float,
    frequencyPenalty: float,
    seed: integer,
    logprobs: integer,
    responseLogprobs: bool,
    responseMimeType: string,
    responseSchema: struct,
    responseJsonSchema: t.anything,
    responseFormat: repeated(struct),
    responseModalities: repeated(enumOf('MODALITY_UNSPECIFIED TEXT IMAGE AUDIO VIDEO')),
    mediaResolution: openEnum,
    thinkingConfig: message({
      includeThoughts: bool,
      thinkingBudget: integer,
      thinkingLevel: enumOf('THINKING_LEVEL_UNSPECIFIED MINIMAL LOW MEDIUM HIGH XHIGH'),
    }),
    speechConfig: struct,
    imageConfig: struct,
    routingConfig: struct,
    audioTimestamp: bool,
  },
  // The last three are the SDK's: it takes them in `config`, and sends them beside this.
  { foreign: ['max_tokens', 'maxTokens', 'stop', 'n', 'tools', 'systemInstruction', 'safetySettings'] },
)

const othersFields = `messages input instructions system max_tokens max_completion_tokens max_output_tokens temperature
  top_p stop stream tool_choice response_format reasoning_effort thinking config`.split(/\s+/)

const thresholds = `HARM_BLOCK_THRESHOLD_UNSPECIFIED BLOCK_LOW_AND_ABOVE BLOCK_MEDIUM_AND_ABOVE BLOCK_ONLY_HIGH
  BLOCK_NONE OFF`

export const geminiFields = message(
  {
    contents: repeated(content),
    systemInstruction: content,
    tools: repeated(tool),
    toolConfig: message({
      functionCallingConfig: message({
        mode: enumOf('MODE_UNSPECIFIED AUTO ANY NONE VALIDATED'),
        allowedFunctionNames: strings,
        streamFunctionCallArguments: bool,
      }),
      retrievalConfig: struct,
      includeServerSideToolInvocations: bool,
    }),
    generationConfig,
    safetySettings: repeated(message({ category: openEnum, threshold: enumOf(thresholds), method: openEnum })),
    cachedContent: string,
    labels: t.mapOf(string),
    serviceTier: openEnum,
    modelArmorConfig: message({ promptTemplateName: string, responseTemplateName: string }),
  },
  { foreign: othersFields },
)

const typeNames: Partial<Record<Kind, string>> = {
  string: 'TYPE_STRING',
  integer: 'TYPE_INT32',
  number: 'TYPE_FLOAT',
  boolean: 'TYPE_BOOL',
}

/** Fields are named in snake_case, whichever way they were sent. A schema's own property keeps its name. */
export function placeOf(path: readonly t.Step[]): string {
  let [place, isProperty] = ['', false]
  for (const key of t.keysOf(path)) {
    if (isProperty || typeof key === 'number' || /^\d+$/.test(key)) place += `[${key}]`
    else place += `${place && '.'}${snakeCase(key)}`
    isProperty = !isProperty && key === 'properties'
  }
  return place
}

function wordsFor(flaw: Flaw): string {
  const { path } = flaw
  const unknown = (why: string): string => {
    const within = path.length > 1 ? ` at '${placeOf(path.slice(0, -1))}'` : ''
    return `Invalid JSON payload received. Unknown name "${path.at(-1)}"${within}: ${why}`
  }
  if (flaw.problem === 'missing') return `* GenerateContentRequest.${placeOf(path)}: missing field.\n`
  if (!('got' in flaw)) return unknown('Cannot find field.')
  if (Array.isArray(flaw.got)) return unknown('Proto field is not repeating, cannot start list.')
  const type = flaw.problem === 'type' ? (typeNames[flaw.expected[0] as Kind] ?? 'TYPE_MESSAGE') : 'TYPE_ENUM'
  const got = t.kindOf(flaw.got) === 'object' ? 'Starting an object on a scalar field' : JSON.stringify(flaw.got)
  return `Invalid value at '${placeOf(path)}' (${type}), ${got.slice(0, 200)}`
}

export function violationOf(flaw: Flaw): Violation {
  return { rule: t.ruleOfFlaw[flaw.problem], message: wordsFor(flaw) }
}
