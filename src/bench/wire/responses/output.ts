import type { Usage } from '../../../model/model.ts'
import { type Block, blocksOf, type Reply } from '../../script/reply.ts'
import type { Stop } from '../codec.ts'
import { createdAt, idOf } from '../ids.ts'
import { sign } from '../signatures.ts'
import type { OfferedTool, WireItem } from './request.ts'

export type OutputItem = WireItem & { id: string; type: string; status?: string }

/** The request's fields that a response repeats, with the values that it gives for absent ones. */
const echoed = {
  background: false,
  frequency_penalty: 0,
  instructions: null,
  max_output_tokens: null,
  max_tool_calls: null,
  model: 'tableread',
  parallel_tool_calls: true,
  presence_penalty: 0,
  previous_response_id: null,
  prompt_cache_key: null,
  prompt_cache_retention: null,
  reasoning: { effort: null, summary: null },
  safety_identifier: null,
  service_tier: 'default',
  store: true,
  temperature: 1,
  text: { format: { type: 'text' }, verbosity: 'medium' },
  tool_choice: 'auto',
  tools: [],
  top_logprobs: 0,
  top_p: 1,
  truncation: 'disabled',
  user: null,
  metadata: {},
}

export function contentPart(block: Block, text: string): { type: string; text?: string; refusal?: string } {
  if (block.type === 'reasoning') return { type: 'summary_text', text }
  if (block.type === 'refusal') return { type: 'refusal', refusal: text }
  return { type: 'output_text', ...{ annotations: [], logprobs: [] }, text }
}

/** A call takes its kind and namespace from the tool of that name in the request. */
export function toolsNamed(block: Block, tools: readonly OfferedTool[]): OfferedTool[] {
  if (block.type !== 'call') return []
  const named = tools.filter(({ name }) => name === block.name)
  const exact = named.filter(({ namespace }) => namespace === block.namespace)
  return exact.length > 0 || block.namespace !== undefined ? exact : named
}

/** The reply's items as they are when done. */
export function outputOf(reply: Reply, serial: number, tools: readonly OfferedTool[]): OutputItem[] {
  const cutShort = reply.ending.type === 'stop' && incompleteReason(reply.ending.reason) !== undefined
  return blocksOf(reply).map((block, index, { length }): OutputItem => {
    const id = (prefix: string): string => idOf(prefix, serial, index)
    if (block.type === 'reasoning') {
      const summary = block.text === '' ? [] : [contentPart(block, block.text)]
      return { id: id('rs_'), type: 'reasoning', encrypted_content: sign('responses', serial), summary }
    }
    if (block.type !== 'call') {
      const status = cutShort && index === length - 1 ? 'incomplete' : 'completed'
      return { id: id('msg_'), type: 'message', status, content: [contentPart(block, block.text)], role: 'assistant' }
    }
    const [tool] = toolsNamed(block, tools)
    const status = block.partial ? 'incomplete' : 'completed'
    const call = { call_id: block.id, name: block.name, namespace: block.namespace ?? tool?.namespace }
    if (tool?.custom) return { id: id('ctc_'), type: 'custom_tool_call', status, input: block.args, ...call }
    return { id: id('fc_'), type: 'function_call', status, arguments: block.args, ...call }
  })
}

function incompleteReason(stop: Stop): string | undefined {
  if (stop === 'length') return 'max_output_tokens'
  return stop === 'content_filter' ? stop : undefined
}

export function usageOf({ inputTokens, outputTokens, cachedInputTokens = 0, reasoningTokens = 0 }: Usage): object {
  return {
    input_tokens: inputTokens,
    input_tokens_details: { cached_tokens: cachedInputTokens, cache_write_tokens: 0 },
    output_tokens: outputTokens,
    output_tokens_details: { reasoning_tokens: reasoningTokens },
    total_tokens: inputTokens + outputTokens,
  }
}

/** The response object before any output. */
export function startedResponse(json: Record<string, unknown>, serial: number): object {
  return {
    id: idOf('resp_', serial),
    object: 'response',
    created_at: createdAt,
    status: 'in_progress',
    completed_at: null,
    error: null,
    incomplete_details: null,
    moderation: null,
    output: [],
    usage: null,
    conversation: typeof json.conversation === 'string' ? { id: json.conversation } : (json.conversation ?? undefined),
    ...Object.fromEntries(Object.entries(echoed).map(([key, fallback]) => [key, json[key] ?? fallback])),
  }
}

export function endedResponse(started: object, output: OutputItem[], usage: Usage, stop: Stop): { status: string } {
  const reason = incompleteReason(stop)
  const end = reason
    ? { status: 'incomplete', incomplete_details: { reason } }
    : { status: 'completed', completed_at: createdAt }
  return { ...started, ...{ output, usage: usageOf(usage) }, ...end }
}
