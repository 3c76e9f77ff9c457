// The fields of a Converse request, after botocore's service model. What that calls a union is an object here, whose
// fields are all optional. The rule that exactly one is set, and those on lengths and patterns, are in rules.ts.

import type { Violation } from '../../script/rule-names.ts'
import * as t from '../field-types.ts'

const among = (values: string): t.FieldType => t.oneOf(...values.split(' '))

const stored = { 'bytes?': t.string, 's3Location?': t.object({ uri: t.string, 'bucketOwner?': t.string }) }
const source = t.object(stored)
const citations = t.object({ enabled: t.boolean })
const cachePoint = t.object({ type: among('default'), 'ttl?': among('5m 1h') })

const guardContent = t.object({
  'text?': t.object({ text: t.string, 'qualifiers?': t.list(among('grounding_source query guard_content')) }),
  'image?': t.object({ format: among('png jpeg'), source }),
})

/** What both a message and a result may hold. */
const content = {
  'text?': t.string,
  'image?': t.object({ format: among('png jpeg gif webp'), source }),
  'document?': t.object({
    name: t.string,
    source: t.object({ ...stored, 'text?': t.string, 'content?': t.list(t.object({ 'text?': t.string })) }),
    'format?': among('pdf csv doc docx xls xlsx html txt md'),
    'context?': t.string,
    'citations?': citations,
  }),
  'video?': t.object({ format: among('mkv mov mp4 webm flv mpeg mpg wmv three_gp'), source }),
  'searchResult?': t.object({
    source: t.string,
    title: t.string,
    content: t.list(t.object({ text: t.string })),
    'citations?': citations,
  }),
}

const inOtherBlocks = {
  foreign: 'tool_use_id input source thinking cache_control image_url functionCall functionResponse inlineData'.split(
    ' ',
  ),
}

const resultContent = { ...content, 'json?': t.anyObject }

const blocks = {
  ...content,
  'audio?': t.object({ format: among('mp3 opus wav aac flac mp4 ogg mkv mka x-aac m4a mpeg mpga pcm webm'), source }),
  'toolUse?': t.object({ toolUseId: t.string, name: t.string, input: t.anyObject, 'type?': t.string }),
  'toolResult?': t.object(
    {
      toolUseId: t.string,
      content: t.list(t.object(resultContent, inOtherBlocks)),
      'status?': among('success error'),
      'type?': t.string,
    },
    { foreign: ['is_error'] },
  ),
  'guardContent?': guardContent,
  'cachePoint?': cachePoint,
  'reasoningContent?': t.object({
    'reasoningText?': t.object({ text: t.string, 'signature?': t.string }),
    'redactedContent?': t.string,
  }),
  'citationsContent?': t.object({ 'content?': t.objects, 'citations?': t.objects }),
}

const namesOf = (fields: object): string[] => Object.keys(fields).map((name) => name.slice(0, -1))

export const blockKinds = namesOf(blocks)
export const resultKinds = namesOf(resultContent)

const named = t.object({ name: t.string })

const tool = t.object(
  {
    'toolSpec?': t.object({
      name: t.string,
      inputSchema: t.object({ json: t.anyObject }),
      'description?': t.string,
      'strict?': t.boolean,
    }),
    'systemTool?': named,
    'cachePoint?': cachePoint,
  },
  { foreign: ['function', 'parameters', 'input_schema', 'functionDeclarations'] },
)

const jsonSchema = t.object({ schema: t.string, 'name?': t.string, 'description?': t.string })

const othersFields =
  `model tools tool_choice max_tokens temperature top_p stop_sequences stream thinking anthropic_version
  response_format input instructions contents systemInstruction generationConfig`.split(/\s+/)

export const converseFields = t.object(
  {
    // An unknown role breaks a rule of its own.
    'messages?': t.list(
      t.object(
        { role: t.string, content: t.list(t.object(blocks, inOtherBlocks)) },
        { foreign: ['tool_calls', 'tool_call_id', 'parts'] },
      ),
    ),
    'system?': t.list(
      t.object({ 'text?': t.string, 'guardContent?': guardContent, 'cachePoint?': cachePoint }, inOtherBlocks),
    ),
    'inferenceConfig?': t.object(
      {
        'maxTokens?': t.integer(1),
        'temperature?': t.number(0, 1),
        'topP?': t.number(0, 1),
        'stopSequences?': t.strings,
      },
      { foreign: ['max_tokens', 'top_p', 'stop_sequences', 'maxOutputTokens'] },
    ),
    'toolConfig?': t.object({
      tools: t.list(tool),
      'toolChoice?': t.object(
        { 'auto?': t.anyObject, 'any?': t.anyObject, 'tool?': named },
        { foreign: ['none', 'type'] },
      ),
    }),
    'guardrailConfig?': t.object({
      'guardrailIdentifier?': t.string,
      'guardrailVersion?': t.string,
      'trace?': among('enabled disabled enabled_full'),
      'streamProcessingMode?': among('sync async'),
    }),
    'additionalModelRequestFields?': t.anything,
    'additionalModelResponseFieldPaths?': t.strings,
    'promptVariables?': t.mapOf(t.object({ 'text?': t.string })),
    'requestMetadata?': t.mapOf(t.string),
    'performanceConfig?': t.object({ 'latency?': among('standard optimized') }),
    'serviceTier?': t.object({ type: among('priority default flex reserved') }),
    'outputConfig?': t.object({
      'textFormat?': t.object({ type: among('json_schema'), structure: t.object({ 'jsonSchema?': jsonSchema }) }),
    }),
  },
  { foreign: othersFields },
)

/** How AWS words a breach of its service model. There, and only there, the entries of a list count from 1. */
export function unsatisfied(path: readonly (string | number)[], demand: string): string {
  const place = path.map((key) => (typeof key === 'number' ? `${key + 1}.member` : key)).join('.')
  return `1 validation error detected: Value at '${place}' failed to satisfy constraint: Member must ${demand}`
}

function wordsFor(flaw: t.Flaw): string {
  const path = t.keysOf(flaw.path)
  const place = path.join('.') || 'the body'
  switch (flaw.problem) {
    case 'missing':
      return unsatisfied(path, 'not be null')
    case 'foreign-field':
      return `Unknown parameter in input: "${place}". It belongs to another API than Converse.`
    case 'type':
      return `The format of the value at ${place} is invalid. Provide a json ${flaw.expected.at(-1)} for the field and try again.`
    case 'range': {
      const { min, max } = flaw.bounds
      const bound = flaw.got < min ? `greater than or equal to ${min}` : `less than or equal to ${max}`
      return unsatisfied(path, `have value ${bound}`)
    }
    default:
      return unsatisfied(path, `satisfy enum value set: [${flaw.allowed.join(', ')}]`)
  }
}

export function violationOf(flaw: t.Flaw): Violation {
  return { rule: t.ruleOfFlaw[flaw.problem], message: wordsFor(flaw) }
}
