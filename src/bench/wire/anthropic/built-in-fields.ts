// The fields of Anthropic's own tools, and of the results that its servers give for them and take back.

import * as t from '../field-types.ts'

const orNull = t.nullable
const maybeText = orNull(t.string)
const maybeCount = orNull(t.integer())
const cacheControl = orNull(t.object({ type: t.oneOf('ephemeral'), 'ttl?': t.oneOf('5m', '1h') }))

export const cached = { 'cache_control?': cacheControl }
export const anyTool = { 'defer_loading?': t.boolean, 'strict?': t.boolean, 'allowed_callers?': t.strings, ...cached }
export const citable = t.object({ 'enabled?': t.boolean })

const fromCode = t.object({ tool_id: t.string })
export const caller = t.tagged('type', { code_execution_20250825: fromCode, code_execution_20260120: fromCode })

/** Each has a fixed name. */
function family(type: string, dates: number[], fields = {}, name = type): Record<string, t.FieldType> {
  const tool = t.object({ ...anyTool, name: t.oneOf(name), ...fields })
  return Object.fromEntries(dates.map((date) => [`${type}_${date}`, tool]))
}

const examples = { 'input_examples?': t.objects }

const web = {
  'allowed_domains?': orNull(t.strings),
  'blocked_domains?': orNull(t.strings),
  'max_uses?': maybeCount,
  'response_inclusion?': t.oneOf('full', 'excluded'),
}

const place = { 'city?': maybeText, 'country?': maybeText, 'region?': maybeText, 'timezone?': maybeText }

export const builtInTools = {
  ...family('bash', [20241022, 20250124], examples),
  ...family('text_editor', [20241022, 20250124], examples, 'str_replace_editor'),
  ...family(
    'text_editor',
    [20250429, 20250728],
    { ...examples, 'max_characters?': maybeCount },
    'str_replace_based_edit_tool',
  ),
  ...family('computer', [20241022, 20250124, 20251124], {
    ...examples,
    display_width_px: t.integer(),
    display_height_px: t.integer(),
    'display_number?': maybeCount,
    'enable_zoom?': t.boolean,
  }),
  ...family('code_execution', [20250522, 20250825, 20260120, 20260521]),
  ...family('web_search', [20250305, 20260209, 20260318], {
    ...web,
    'user_location?': orNull(t.object({ type: t.oneOf('approximate'), ...place })),
  }),
  ...family('web_fetch', [20250910, 20260209, 20260309, 20260318], {
    ...web,
    'citations?': orNull(citable),
    'max_content_tokens?': maybeCount,
    'use_cache?': t.boolean,
    'url_sources?': orNull(t.anyObject),
  }),
  ...family('advisor', [20260301], {
    model: t.string,
    'caching?': cacheControl,
    'max_tokens?': maybeCount,
    'max_uses?': maybeCount,
  }),
  ...family('memory', [20250818], examples),
  ...family('tool_search_tool_bm25', [20251119]),
  ...family('tool_search_tool_regex', [20251119]),
  ...family('wait', [20261101], { 'max_wait_seconds?': t.number() }),
  mcp_toolset: t.object({
    mcp_server_name: t.string,
    'configs?': orNull(t.anyObject),
    'default_config?': t.anyObject,
    'tools?': orNull(t.objects),
    ...cached,
  }),
}

const failed = t.object({ error_code: t.string, 'error_message?': maybeText })
const ran = {
  content: t.list(t.object({ type: t.string, file_id: t.string })),
  return_code: t.integer(),
  stderr: t.string,
}
const printed = t.object({ ...ran, stdout: t.string })
const found = t.object({ encrypted_content: t.string, title: t.string, url: t.string, 'page_age?': maybeText })

/** A block's content is one of `outcomes`, a list of `entries`, or an error that is named after the block. */
function result(
  tool: string,
  outcomes: Record<string, t.FieldType>,
  entries?: t.FieldType,
): Record<string, t.FieldType> {
  const content = t.either(t.tagged('type', { ...outcomes, [`${tool}_tool_result_error`]: failed }), { entries })
  return { [`${tool}_tool_result`]: t.object({ tool_use_id: t.string, content, 'caller?': caller, ...cached }) }
}

/** `document` is the type of a fetched page. */
export function serverResults(document: t.FieldType): Record<string, t.FieldType> {
  const fetched = t.object({ content: t.choice({ document }), url: t.string, 'retrieved_at?': maybeText })
  const references = t.list(t.choice({ tool_reference: t.object({ tool_name: t.string, ...cached }) }))
  return {
    ...result('web_search', {}, t.choice({ web_search_result: found })),
    ...result('web_fetch', { web_fetch_result: fetched }),
    ...result('code_execution', {
      code_execution_result: printed,
      encrypted_code_execution_result: t.object({ ...ran, encrypted_stdout: t.string }),
    }),
    ...result('bash_code_execution', { bash_code_execution_result: printed }),
    ...result('text_editor_code_execution', {}),
    ...result('tool_search', { tool_search_tool_search_result: t.object({ tool_references: references }) }),
    ...result('advisor', {}),
  }
}
