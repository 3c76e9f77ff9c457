// Bedrock turns a Converse request for Claude into a Messages request, and passes on what Claude refuses. So does the
// mock, which keeps the rules on thinking, signatures and prefill in one place.

import { defined, field } from '../../../model/fields.ts'
import type { RuleName, Violation } from '../../script/rule-names.ts'
import type { Reading } from '../codec.ts'
import { fromTheModel } from './errors.ts'
import { type ConverseBlock, type ConverseRequest, outputSchemaOf } from './request.ts'

export function isClaude(model: string): boolean {
  return /anthropic\.|claude/.test(model)
}

/** An id such as `us.amazon.nova-pro-v1:0`. The ARN of a user's own profile names no vendor. */
export function isOtherVendors(model: string): boolean {
  return !isClaude(model) && /(^|[./])[a-z][a-z\d]*\.[a-z]/.test(model)
}

/** Claude's `thinking`, which has two names among a model's own settings. */
export function thinkingOf(body: unknown): unknown {
  const settings = field(body, 'additionalModelRequestFields')
  return field(settings, 'thinking') ?? field(settings, 'reasoning_config')
}

/** Media and results stand in as text. The rules that are taken from Claude do not look into them. */
function blockOf({ text, toolUse, toolResult, reasoningContent: thought }: ConverseBlock): object {
  if (toolUse) return { type: 'tool_use', id: toolUse.toolUseId, name: toolUse.name, input: {} }
  if (toolResult) return { type: 'tool_result', tool_use_id: toolResult.toolUseId }
  if (!thought) return { type: 'text', text: text ?? 'media' }
  if (!thought.reasoningText) return { type: 'redacted_thinking', data: thought.redactedContent ?? '' }
  return { type: 'thinking', thinking: thought.reasoningText.text, signature: thought.reasoningText.signature ?? '' }
}

/** A cache point becomes a mark on what stands before it. */
function withCacheMarks<Entry extends object>(
  entries: readonly Entry[],
  convert: (entry: Entry) => object | undefined,
): object[] {
  return entries.flatMap((entry, at) => {
    const converted = field(entry, 'cachePoint') ? undefined : convert(entry)
    const isMarked = field(entries[at + 1], 'cachePoint')
    return converted && isMarked ? { ...converted, cache_control: { type: 'ephemeral' } } : (converted ?? [])
  })
}

export function asMessagesRequest(body: ConverseRequest): object {
  const { inferenceConfig: settings, toolConfig, additionalModelRequestFields: own } = body
  const [choice, schema] = [toolConfig?.toolChoice, outputSchemaOf(body)]
  return defined({
    max_tokens: settings?.maxTokens ?? Number.MAX_SAFE_INTEGER,
    temperature: settings?.temperature,
    top_p: settings?.topP,
    top_k: field(own, 'top_k'),
    thinking: thinkingOf(body),
    anthropic_beta: field(own, 'anthropic_beta'),
    tool_choice: choice?.tool ? { type: 'tool', name: choice.tool.name } : choice?.any ? { type: 'any' } : undefined,
    tools: withCacheMarks(toolConfig?.tools ?? [], ({ toolSpec: spec }) =>
      spec ? { name: spec.name, input_schema: spec.inputSchema.json, strict: spec.strict ?? false } : undefined,
    ),
    output_config: schema && { format: { type: 'json_schema', schema } },
    system: withCacheMarks(body.system ?? [], blockOf),
    messages: (body.messages ?? []).map(({ role, content }) => ({ role, content: withCacheMarks(content, blockOf) })),
  })
}

/** Bedrock checks the rest itself, in its own words. */
const leftToClaude = new Set<RuleName>([
  'signature',
  'reasoning-kept',
  'prefill',
  'parameters',
  'model-feature',
  'strict-schema',
  'tool-schema',
  'result-position',
  'field-type',
  'field-value',
])

export function* claudeViolations(read: Reading): Generator<Violation> {
  for (const violation of read.violations()) if (leftToClaude.has(violation.rule)) yield fromTheModel(violation)
}
