// The fields of a Responses request, after the `openai` package's types. Of the built-in tools, these are the
// common ones, and the items that an agent writes for them. The items that the API writes pass unread.

import type { Violation } from '../../script/rule-names.ts'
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

const anthropicBlocks = ['tool_use', 'tool_result', 'thinking', 'redacted_thinking', 'image', 'document']
const foreignParts = ['text', 'image_url', 'file', ...anthropicBlocks]

const inputParts = {
  input_text: t.object({ text: t.string, ...cacheBreakpoint }),
  input_image: t.object({ 'image_url?': t.string, 'file_id?': t.string, 'detail?': imageDetail, ...cacheBreakpoint }),
  input_file: t.object({
    'file_data?': t.string,
    'file_id?': t.string,
    'file_url?': t.string,
    'filename?': t.string,
    'detail?': t.oneOf('low', 'high', 'auto'),
    ...cacheBreakpoint,
  }),
  input_audio: t.object(
    { 'audio_url?': t.string, 'file_id?': t.string, 'format?': t.anyObject, ...cacheBreakpoint },
    { foreign: ['input_audio'] },
  ),
}

const outputParts = {
  output_text: t.object({ text: t.string, 'annotations?': t.objects, 'logprobs?': t.objects }),
  refusal: t.object({ refusal: t.string }),
}

function content(parts: Record<string, t.FieldType>): t.FieldType {
  const refused = Object.keys({ ...inputParts, ...outputParts })
  return t.either(t.string, t.list(t.tagged('type', parts, { foreign: foreignParts, refused })))
}

const execution = t.oneOf('server', 'client')
const callers = { 'allowed_callers?': t.list(t.oneOf('direct', 'programmatic')) }
const callable = {
  name: t.string,
  'description?': t.string,
  'async?': t.boolean,
  'defer_loading?': t.boolean,
  ...callers,
}

const ownTools = {
  function: t.object(
    { ...callable, 'parameters?': t.anyObject, 'strict?': t.boolean, 'output_schema?': t.anyObject },
    { foreign: ['function', 'input_schema'] },
  ),
  custom: t.object({ ...callable, 'format?': t.choice({ text: t.anyObject, grammar }) }, { foreign: ['custom'] }),
}

const webSearch = t.object({
  'search_context_size?': level,
  'search_content_types?': t.list(t.oneOf('text', 'image')),
  'user_location?': t.object({ 'type?': t.oneOf('approximate'), ...place }),
  'filters?': t.object({ 'allowed_domains?': t.strings }),
  'external_web_access?': t.boolean,
  'image_settings?': t.anyObject,
})

const container = t.object({ 'file_ids?': t.strings, 'memory_limit?': t.string, 'network_policy?': t.anyObject })
const toolFilter = t.object({ 'tool_names?': t.strings, 'read_only?': t.boolean })

const tools = t.list(
  t.tagged('type', {
    ...ownTools,
    namespace: t.object({ name: t.string, description: t.string, tools: t.list(t.tagged('type', ownTools)) }),
    tool_search: t.object({ 'description?': t.string, 'execution?': execution }),
    web_search: webSearch,
    web_search_preview: webSearch,
    file_search: t.object({
      vector_store_ids: t.strings,
      'max_num_results?': t.integer(1, 50),
      'filters?': t.anyObject,
      'ranking_options?': t.anyObject,
    }),
    code_interpreter: t.object({ container: t.either(t.string, t.choice({ auto: container })), ...callers }),
    apply_patch: t.object(callers),
    shell: t.object({ 'environment?': t.anyObject, ...callers }),
    computer_use_preview: t.object({ display_width: t.integer(), display_height: t.integer(), environment: t.string }),
    mcp: t.object({
      server_label: t.string,
      'server_url?': t.string,
      'server_description?': t.string,
      'connector_id?': t.string,
      'authorization?': t.string,
      'headers?': t.mapOf(t.string),
      'allowed_tools?': t.either(t.strings, toolFilter),
      'defer_loading?': t.boolean,
      'tunnel_id?': t.string,
      ...callers,
      'require_approval?': t.either(
        t.oneOf('always', 'never'),
        t.object({ 'always?': toolFilter, 'never?': toolFilter }),
      ),
    }),
  }),
)

const anyItem = { 'id?': t.string, 'status?': t.oneOf('in_progress', 'completed', 'incomplete') }
const caller = t.tagged('type', { program: t.object({ caller_id: t.string }) })
const linkable = { ...anyItem, 'caller?': caller, 'namespace?': t.string }
const linked = { ...linkable, call_id: t.string }
const call = { ...linked, name: t.string, 'async?': t.boolean }
const outputOf = (link: Record<string, t.FieldType>): t.FieldType =>
  t.object({ ...link, output: content(inputParts), 'name?': t.string }, { foreign: ['tool_call_id', 'is_error'] })
const outcome = t.choice({ exit: t.object({ exit_code: t.integer() }), timeout: t.anyObject })
const screenshot = t.choice({ computer_screenshot: t.object({ 'file_id?': t.string, 'image_url?': t.string }) })
const toolSearch = { ...anyItem, 'call_id?': t.string, 'execution?': execution }
const mcpCall = { id: t.string, server_label: t.string, name: t.string, arguments: t.string }

function messageOf(parts: Record<string, t.FieldType>): t.FieldType {
  const fields = { ...anyItem, content: content(parts), 'phase?': t.oneOf('commentary', 'final_answer') }
  return t.object(fields, { foreign: ['tool_calls', 'tool_call_id', 'reasoning_content', 'parts'] })
}

const said = messageOf(inputParts)

/** An unknown role breaks a rule of its own. */
const messages = { assistant: messageOf(outputParts), system: said, developer: said, user: said }
const reference = t.object({ id: t.string })
const textOf = (type: string): t.FieldType => t.list(t.choice({ [type]: t.object({ text: t.string }) }))

const item = t.tagged(
  'type',
  {
    message: t.tagged('role', messages),
    function_call: t.object({ ...call, arguments: t.string }),
    custom_tool_call: t.object({ ...call, input: t.string }),
    function_call_output: outputOf({ ...linkable, 'call_id?': t.string }),
    custom_tool_call_output: outputOf(linked),
    reasoning: t.object({
      ...anyItem,
      summary: textOf('summary_text'),
      'content?': textOf('reasoning_text'),
      'encrypted_content?': t.string,
    }),
    item_reference: reference,
    compaction: t.object({ ...anyItem, encrypted_content: t.string }),
    additional_tools: t.object({ ...anyItem, role: t.oneOf('developer'), tools }),
    tool_search_call: t.object({ ...toolSearch, arguments: t.anything }),
    tool_search_output: t.object({ ...toolSearch, tools }),
    mcp_list_tools: t.object({ id: t.string, server_label: t.string, tools: t.objects }),
    mcp_call: t.object({
      ...mcpCall,
      'output?': t.string,
      'approval_request_id?': t.string,
      'status?': t.string,
      'error?': t.either(t.string, t.anyObject),
    }),
    mcp_approval_request: t.object(mcpCall),
    mcp_approval_response: t.object({ approval_request_id: t.string, approve: t.boolean, 'reason?': t.string }),
    computer_call_output: t.object({ ...linked, output: screenshot, 'acknowledged_safety_checks?': t.objects }),
    shell_call_output: t.object({
      ...linked,
      output: t.list(t.object({ outcome, stdout: t.string, stderr: t.string })),
      'max_output_length?': t.integer(),
    }),
    local_shell_call_output: t.object({ ...anyItem, output: t.string }),
    apply_patch_call_output: t.object({
      call_id: t.string,
      'caller?': caller,
      status: t.oneOf('completed', 'failed'),
      'output?': t.string,
    }),
  },
  {
    untagged: t.tagged('role', messages, { untagged: reference }),
    foreign: [...foreignParts, 'function'],
    refused: Object.keys({ ...inputParts, ...outputParts }),
  },
)

const movedFromChat = new Map([
  ['messages', 'input'],
  ['max_completion_tokens', 'max_output_tokens'],
  ['response_format', 'text.format'],
  ['reasoning_effort', 'reasoning.effort'],
  ['verbosity', 'text.verbosity'],
])

const onlyInChat = 'max_tokens n stop seed logprobs logit_bias functions function_call web_search_options'.split(' ')
const summary = t.oneOf('concise', 'detailed', 'auto')
const named = t.object({ name: t.string })

const included = `file_search_call.results web_search_call.results web_search_call.action.sources
  message.input_image.image_url computer_call_output.output.image_url code_interpreter_call.outputs
  reasoning.encrypted_content message.output_text.logprobs`.split(/\s+/)

export const responsesFields = t.object(
  {
    ...sharedSettings,
    'model?': t.string,
    'instructions?': t.string,
    'input?': t.either(t.string, t.list(item)),
    'tools?': tools,
    'tool_choice?': t.either(
      toolMode,
      t.tagged(
        'type',
        {
          function: named,
          custom: named,
          allowed_tools: t.object({ mode: t.oneOf('auto', 'required'), tools: t.objects }),
        },
        { foreign: ['auto', 'any', 'tool', 'none'] },
      ),
    ),
    'text?': t.object({
      'verbosity?': level,
      'format?': t.choice({
        json_object: t.anyObject,
        text: t.anyObject,
        json_schema: t.object({ name: t.string, schema: t.anyObject, 'description?': t.string, 'strict?': t.boolean }),
      }),
    }),
    'reasoning?': t.object({
      'effort?': reasoningEffort,
      'summary?': summary,
      'generate_summary?': summary,
      'context?': t.oneOf('auto', 'current_turn', 'all_turns'),
      'mode?': t.string,
    }),
    'include?': t.list(t.oneOf(...included)),
    'previous_response_id?': t.string,
    'conversation?': t.either(t.string, reference),
    'prompt?': t.object({ id: t.string, 'version?': t.string, 'variables?': t.anyObject }),
    'stream_options?': t.object({ 'include_obfuscation?': t.boolean }, { foreign: ['include_usage'] }),
    'max_output_tokens?': t.integer(16),
    'max_tool_calls?': t.integer(1),
    'truncation?': t.oneOf('auto', 'disabled'),
    'context_management?': t.list(t.object({ type: t.string, 'compact_threshold?': t.integer() })),
    'background?': t.boolean,
    'background_options?': t.anyObject,
    'access_programs?': t.anyObject,
    'experimental?': t.anyObject,
    'image?': t.anyObject,
    'storage_routing?': t.anyObject,
  },
  { foreign: [...movedFromChat.keys(), ...onlyInChat, ...otherVendorsFields] },
)

/** For some of Chat's fields, the API says where they went. */
export function withAdvice(violation: Violation): Violation {
  const place = movedFromChat.get(violation.param ?? '')
  if (!place) return violation
  const message = `Unsupported parameter: '${violation.param}'. In the Responses API, this parameter has moved to '${place}'.`
  return { ...violation, code: 'unsupported_parameter', message }
}
