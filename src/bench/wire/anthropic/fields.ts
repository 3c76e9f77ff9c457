// The fields of a Messages request, after the types of `@anthropic-ai/sdk`, and the API's words for a flaw in one. Of
// most beta settings, only the outer fields are here.

import type { Violation } from '../../script/rule-names.ts'
import type { Flaw, Kind } from '../field-types.ts'
import * as t from '../field-types.ts'
import { anyTool, builtInTools, cached, caller, citable, serverResults } from './built-in-fields.ts'

const orNull = t.nullable
const maybeText = orNull(t.string)
const maybeObject = orNull(t.anyObject)

const foreign = `image_url input_text output_text input_image input_file input_audio file refusal reasoning
  function function_call function_call_output`.split(/\s+/)

const inDocument = { cited_text: t.string, document_index: t.integer(), document_title: maybeText }
const blockRange = { start_block_index: t.integer(), end_block_index: t.integer() }
const inResult = { cited_text: t.string, title: maybeText }

const citation = t.tagged('type', {
  char_location: t.object({ ...inDocument, start_char_index: t.integer(), end_char_index: t.integer() }),
  page_location: t.object({ ...inDocument, start_page_number: t.integer(), end_page_number: t.integer() }),
  content_block_location: t.object({ ...inDocument, ...blockRange }),
  search_result_location: t.object({ ...inResult, ...blockRange, search_result_index: t.integer(), source: t.string }),
  web_search_result_location: t.object({ ...inResult, encrypted_index: t.string, url: t.string }),
})

const text = t.object(
  { text: t.string, 'citations?': orNull(t.list(citation)), ...cached },
  { foreign: ['annotations'] },
)
const texts = t.list(t.choice({ text }))
const elsewhere = { url: t.object({ url: t.string }), file: t.object({ file_id: t.string }) }
const inline = (...types: string[]): t.FieldType => t.object({ media_type: t.oneOf(...types), data: t.string })

const image = t.object({
  source: t.choice({ base64: inline('image/jpeg', 'image/png', 'image/gif', 'image/webp'), ...elsewhere }),
  'transformations?': maybeObject,
  ...cached,
})

const textAndImages = t.either(t.string, t.list(t.tagged('type', { text, image }, { foreign })))

/** What a user may say, and a tool may give. */
const contents = {
  text,
  image,
  document: t.object({
    source: t.choice({
      base64: inline('application/pdf'),
      text: inline('text/plain'),
      content: t.object({ content: textAndImages }),
      ...elsewhere,
    }),
    'title?': maybeText,
    'context?': maybeText,
    'citations?': orNull(citable),
    ...cached,
  }),
  search_result: t.object({ source: t.string, title: t.string, content: texts, 'citations?': citable, ...cached }),
}

const resultContent = t.tagged(
  'type',
  { ...contents, tool_reference: t.object({ tool_name: t.string, ...cached }) },
  // `resource` and the last two are MCP's, whose results are often passed on as they are.
  {
    foreign: [...foreign, 'json', 'resource', 'resource_link', 'audio'],
    refused: ['tool_use', 'tool_result', 'thinking'],
  },
)

const use = { id: t.string, name: t.string, input: t.anyObject, 'caller?': caller, ...cached }
const result = { tool_use_id: t.string, ...cached }

/** A missing name or schema breaks a rule of its own. */
const customTool = t.object(
  {
    ...anyTool,
    'name?': t.string,
    'description?': t.string,
    'input_schema?': t.anyObject,
    'input_examples?': t.objects,
    'eager_input_streaming?': orNull(t.boolean),
  },
  { foreign: ['parameters', 'function', 'inputSchema'] },
)

const tool = t.tagged(
  'type',
  { custom: customTool, ...builtInTools },
  {
    untagged: customTool,
    foreign: ['function', 'web_search', 'web_search_preview', 'file_search', 'code_interpreter', 'mcp'],
  },
)

const toolChange = t.object({
  tool: t.tagged('type', {
    tool_reference: t.object({ name: t.string }),
    tool_definition: t.object({ definition: tool }),
    mcp_tool_reference: t.object({ name: t.string, server_name: t.string }),
    mcp_toolset_reference: t.object({ server_name: t.string }),
  }),
  ...cached,
})

const block = t.tagged(
  'type',
  {
    ...contents,
    thinking: t.object({ thinking: t.string, signature: t.string }),
    redacted_thinking: t.object({ data: t.string }),
    tool_use: t.object({ ...use, 'toolset_name?': maybeText }, { foreign: ['arguments', 'function', 'call_id'] }),
    tool_result: t.object(
      {
        ...result,
        'content?': t.either(t.string, t.list(resultContent)),
        'is_error?': t.boolean,
        'status?': t.oneOf('running', 'completed', 'failed'),
        'toolset_name?': maybeText,
      },
      { foreign: ['tool_call_id', 'call_id', 'output', 'isError'] },
    ),
    server_tool_use: t.object(use),
    mcp_tool_use: t.object({ ...use, server_name: t.string }),
    mcp_tool_result: t.object({ ...result, 'content?': textAndImages, 'is_error?': t.boolean }),
    ...serverResults(contents.document),
    container_upload: t.object({ file_id: t.string, ...cached }),
    compaction: t.object({
      'content?': maybeText,
      'encrypted_content?': maybeText,
      'signature?': maybeText,
      ...cached,
    }),
    tool_addition: toolChange,
    tool_removal: toolChange,
  },
  { foreign },
)

const content = t.either(t.string, t.list(block))
const effort = { 'effort?': orNull(t.oneOf('low', 'medium', 'high', 'xhigh', 'max')) }

/** The last three come of sending a whole reply back as a message. */
const said = t.object(
  { content },
  { foreign: ['tool_calls', 'tool_call_id', 'name', 'reasoning_content', 'parts', 'id', 'stop_reason', 'usage'] },
)

/** An unknown role breaks a rule of its own. */
const roles = {
  user: said,
  assistant: said,
  system: t.object({
    'content?': content,
    'clear_at?': orNull(t.oneOf('never', 'next_user_message')),
    'output_config?': orNull(t.object(effort)),
  }),
}

const parallel = { 'disable_parallel_tool_use?': t.boolean }
const display = {
  'display?': orNull(t.oneOf('summarized', 'omitted', 'titles', 'updates')),
  'block_binding?': maybeObject,
}
const format = orNull(t.object({ type: t.oneOf('json_schema'), schema: t.anyObject }))

const amount = t.object({ type: t.string, value: t.integer() })

const contextEdit = t.tagged('type', {
  clear_tool_uses_20250919: t.object({
    'trigger?': amount,
    'keep?': amount,
    'clear_at_least?': orNull(amount),
    'clear_tool_inputs?': orNull(t.either(t.boolean, t.strings)),
    'exclude_tools?': orNull(t.strings),
  }),
  clear_thinking_20251015: t.object({
    'keep?': t.either(t.oneOf('all'), t.choice({ all: t.anyObject, thinking_turns: amount })),
  }),
  compact_20260112: t.object({
    'trigger?': orNull(amount),
    'instructions?': maybeText,
    'pause_after_compaction?': t.boolean,
  }),
})

const othersFields = `stop n seed user response_format max_completion_tokens max_output_tokens frequency_penalty
  presence_penalty logprobs logit_bias parallel_tool_calls stream_options reasoning reasoning_effort functions store
  input instructions previous_response_id contents systemInstruction generationConfig`.split(/\s+/)

export const anthropicFields = t.object(
  {
    'model?': t.string,
    'max_tokens?': t.integer(0),
    messages: t.list(t.tagged('role', roles)),
    'system?': t.either(t.string, texts),
    'tools?': t.list(tool),
    'tool_choice?': t.choice({
      auto: t.object(parallel),
      any: t.object(parallel),
      tool: t.object({ name: t.string, ...parallel }),
      none: t.anyObject,
    }),
    'thinking?': t.choice({
      enabled: t.object({ budget_tokens: t.integer(1024), ...display }),
      adaptive: t.object(display),
      between_tools: t.anyObject,
      disabled: t.anyObject,
    }),
    'output_config?': t.object({ ...effort, 'format?': format, 'task_budget?': maybeObject }),
    'output_format?': format,
    'stream?': t.boolean,
    // Their ranges are in rules.ts, since -1 is apart from them.
    'temperature?': t.number(),
    'top_p?': t.number(),
    'top_k?': t.integer(-1),
    'stop_sequences?': t.strings,
    'metadata?': t.object({ 'user_id?': maybeText }),
    'service_tier?': t.oneOf('auto', 'standard_only'),
    'speed?': orNull(t.oneOf('standard', 'fast')),
    'inference_geo?': maybeText,
    'thread?': orNull(t.choice({ create: t.anyObject, continue: t.object({ previous_message_id: t.string }) })),
    'mcp_servers?': t.list(
      t.object({ type: t.oneOf('url'), name: t.string, url: t.string, 'authorization_token?': maybeText }),
    ),
    'container?': t.either(maybeText, t.anyObject),
    'context_management?': orNull(t.object({ 'edits?': t.list(contextEdit) })),
    'compaction?': maybeObject,
    'diagnostics?': maybeObject,
    'resumption?': maybeObject,
    'billing_policy?': maybeObject,
    'fallbacks?': orNull(t.either(t.oneOf('default'), t.objects)),
    'fallback_credit_token?': t.either(maybeText, t.anyObject),
    'server_timeout_minutes?': orNull(t.number()),
    ...cached,
  },
  { foreign: othersFields },
)

const kindNames: Partial<Record<Kind, string>> = { array: 'list', object: 'dictionary' }

/** A path names the type of each block and tool on the way, but not the role of a message. */
function placeOf(path: readonly t.Step[]): string {
  const names = path.flatMap((step) => (typeof step !== 'object' ? step : step.variant in roles ? [] : step.variant))
  if (path[0] === 'tools' && typeof path[2] === 'string' && path[2] !== 'type') names.splice(2, 0, 'custom')
  return names.join('.') || 'body'
}

function wordsFor(flaw: Flaw): string {
  const place = placeOf(flaw.path)
  switch (flaw.problem) {
    case 'missing':
      return `${place}: Field required`
    case 'foreign-field':
      return `${place}: Extra inputs are not permitted`
    case 'type': {
      if (place.endsWith('.input_schema')) return `${place}: Input does not match the expected shape.`
      const kind = flaw.expected.at(-1) as Kind
      return `${place}: Input should be a valid ${kindNames[kind] ?? kind}`
    }
    case 'range': {
      const { min, max } = flaw.bounds
      return max < Infinity
        ? `${place}: range: ${min}..${max}`
        : `${place}: Input should be greater than or equal to ${min}`
    }
    default: {
      const allowed = flaw.allowed.map((value) => `'${value}'`)
      if (!flaw.isTag) return `${place}: Input should be ${allowed.join(', ').replace(/, ([^,]*)$/, ' or $1')}`
      const unknown = `Input tag '${flaw.got}' found using 'type' does not match any of the expected tags`
      return `${placeOf(flaw.path.slice(0, -1))}: ${unknown}: ${allowed.join(', ')}`
    }
  }
}

export function violationOf(flaw: Flaw): Violation {
  return { rule: t.ruleOfFlaw[flaw.problem], message: wordsFor(flaw) }
}
