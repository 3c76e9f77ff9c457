// The fields of a Chat request, after the `openai` package's types.

import * as t from '../field-types.ts'
import {
  cacheBreakpoint,
  grammar,
  imageDetail,
  level,
  otherVendorsFields,
  place,
  reasoningEffort,
  sharedSettings,
  toolMode,
} from '../openai-rules.ts'

const foreignParts = `input_text output_text input_image input_file function_call function_call_output
  image document tool_use tool_result redacted_thinking`.split(/\s+/)

const text = t.object({ text: t.string, ...cacheBreakpoint })
const refusal = t.object({ refusal: t.string })

const media = {
  // Mistral and Ollama take the URL alone, and Mistral the audio's data, so that is left to the rules on media.
  image_url: t.object({
    image_url: t.either(t.string, t.object({ url: t.string, 'detail?': imageDetail })),
    ...cacheBreakpoint,
  }),
  input_audio: t.object({
    input_audio: t.either(t.string, t.object({ data: t.string, format: t.oneOf('wav', 'mp3') })),
    ...cacheBreakpoint,
  }),
  file: t.object({
    file: t.object({ 'file_data?': t.string, 'file_id?': t.string, 'filename?': t.string }),
    ...cacheBreakpoint,
  }),
}

/** `thinking` is Anthropic's and Mistral's. An image outside a user's message is left to the rules on media. */
function content(parts: Record<string, t.FieldType>): t.FieldType {
  const refused = ['thinking', 'refusal', 'input_audio', 'file']
  return t.either(t.string, t.list(t.tagged('type', parts, { foreign: foreignParts, refused })))
}

const called = t.object({ name: t.string, arguments: t.string })

const toolCall = t.tagged(
  'type',
  {
    function: t.object({ id: t.string, function: called }),
    custom: t.object({ id: t.string, custom: t.object({ name: t.string, input: t.string }) }),
  },
  { foreign: ['function_call', 'tool_use'] },
)

const instructions = t.object({ 'content?': content({ text }), 'name?': t.string })

/** An unknown role, and a message with no content, break rules of their own. */
const message = t.tagged('role', {
  system: instructions,
  developer: instructions,
  user: t.object({ 'content?': content({ text, ...media }), 'name?': t.string }),
  assistant: t.object({
    'content?': content({ text, refusal }),
    'name?': t.string,
    'refusal?': t.string,
    'tool_calls?': t.list(toolCall),
    'function_call?': called,
    'audio?': t.object({ id: t.string }),
  }),
  tool: t.object({ 'content?': content({ text }), tool_call_id: t.string }),
  function: t.object({ 'content?': t.string, name: t.string }),
})

const declared = t.object({
  name: t.string,
  'description?': t.string,
  'parameters?': t.anyObject,
  'strict?': t.boolean,
})

const tool = t.tagged(
  'type',
  {
    function: t.object({ function: declared }),
    custom: t.object({
      custom: t.object({
        name: t.string,
        'description?': t.string,
        'format?': t.choice({ text: t.anyObject, grammar: t.object({ grammar }) }),
      }),
    }),
  },
  // The built-in tools of Responses. Some compatible servers have tools of these names.
  { refused: ['web_search', 'web_search_preview', 'file_search', 'code_interpreter', 'mcp', 'namespace'] },
)

const named = t.object({ name: t.string })

const responsesFields = 'input instructions max_output_tokens previous_response_id reasoning text include truncation'

export const chatFields = t.object(
  {
    ...sharedSettings,
    'model?': t.string,
    messages: t.list(message),
    'tools?': t.list(tool),
    'tool_choice?': t.either(
      toolMode,
      t.choice({
        function: t.object({ function: named }),
        custom: t.object({ custom: named }),
        allowed_tools: t.object({ allowed_tools: t.object({ mode: t.oneOf('auto', 'required'), tools: t.objects }) }),
      }),
    ),
    'functions?': t.list(declared),
    'function_call?': t.either(t.oneOf('none', 'auto'), named),
    'response_format?': t.choice({
      text: t.anyObject,
      json_object: t.anyObject,
      json_schema: t.object({
        json_schema: t.object({
          name: t.string,
          'description?': t.string,
          'schema?': t.anyObject,
          'strict?': t.boolean,
        }),
      }),
    }),
    'stream_options?': t.object({ 'include_usage?': t.boolean, 'include_obfuscation?': t.boolean }),
    'max_tokens?': t.integer(1),
    'max_completion_tokens?': t.integer(1),
    'n?': t.integer(1, 128),
    'seed?': t.integer(),
    'stop?': t.either(t.string, t.strings),
    'frequency_penalty?': t.number(-2, 2),
    'presence_penalty?': t.number(-2, 2),
    'logit_bias?': t.mapOf(t.number(-100, 100)),
    'logprobs?': t.boolean,
    'reasoning_effort?': reasoningEffort,
    'verbosity?': level,
    'modalities?': t.list(t.oneOf('text', 'audio')),
    'audio?': t.object({
      format: t.oneOf('wav', 'aac', 'mp3', 'flac', 'opus', 'pcm16'),
      voice: t.either(t.string, t.object({ id: t.string })),
    }),
    'prediction?': t.choice({ content: t.object({ content: content({ text }) }) }),
    'web_search_options?': t.object({
      'search_context_size?': level,
      'user_location?': t.choice({ approximate: t.object({ approximate: t.object(place) }) }),
    }),
  },
  { foreign: [...responsesFields.split(' '), ...otherVendorsFields] },
)
