import type { Violation } from '../../script/rule-names.ts'
import type { Envelope } from '../codec.ts'
import { flawsIn } from '../field-types.ts'
import { isOtherThanClaude } from '../model-names.ts'
import { anthropicFields, violationOf } from './fields.ts'
import { blockViolations, latestReply, messageViolations, pairing, thinkingKept } from './history-rules.ts'
import type { AnthropicRequest, WireBlock } from './request.ts'
import { toolViolations, uncompilable } from './schema-rules.ts'
import type { Thread } from './threads.ts'

/** An escaped backslash and a whole pair are matched first, so that the group catches only a half. */
const surrogateEscapes = /\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|(\\ud[89a-f][\da-f]{2})/gi

function* loneSurrogates(text: string): Generator<Violation> {
  if (!text.includes('\\ud') && !text.includes('\\uD')) return
  for (const { 1: half, index } of text.matchAll(surrogateEscapes)) {
    if (!half) continue
    const lacking = /d[89ab]/i.test(half.slice(2, 4)) ? 'low' : 'high'
    const message = `The request body is not valid JSON: no ${lacking} surrogate in string: line 1 column ${index + 7} (char ${index + 6})`
    yield { rule: 'well-formed-text', message }
    return
  }
}

const broken = (message: string): Violation => ({ rule: 'parameters', message })

/** -1 leaves a setting of sampling unset. LangChain's JavaScript client long sent it by default. */
const isSet = (value: unknown): boolean => value != null && value !== -1

function* thinkingSettings(body: AnthropicRequest, betaHeader = ''): Generator<Violation> {
  const { thinking, max_tokens: max, tool_choice: choice, temperature } = body
  if (thinking?.type !== 'enabled' && thinking?.type !== 'adaptive') return
  if (isSet(temperature) && temperature !== 1) {
    yield broken('`temperature` may only be set to 1 when thinking is enabled or in adaptive mode.')
  }
  if (isSet(body.top_k)) yield broken('`top_k` must be unset when thinking is enabled or in adaptive mode.')
  if (thinking.type !== 'enabled') return
  // With interleaved thinking the budget covers a whole tool loop, and so may exceed one reply's limit.
  // Bedrock takes the betas in the body.
  const betas = betaHeader + JSON.stringify(body.anthropic_beta)
  if (max != null && (thinking.budget_tokens ?? 0) >= max && !betas.includes('interleaved-thinking')) {
    yield broken('`max_tokens` must be greater than `thinking.budget_tokens`.')
  }
  if (choice?.type === 'any' || choice?.type === 'tool') {
    yield broken('Thinking may not be enabled when tool_choice forces tool use.')
  }
}

/** Of this request alone: the blocks that a thread holds were counted when they were sent. */
function cacheMarks(body: AnthropicRequest): number {
  let marks = 0
  const count = (entries: unknown): void => {
    if (Array.isArray(entries)) for (const entry of entries) if (entry.cache_control) marks++
  }
  count(body.tools)
  count(body.system)
  for (const { content } of body.messages) count(content)
  return marks
}

function* toolSettings({ tool_choice: choice, tools, messages }: AnthropicRequest): Generator<Violation> {
  const has = (test: (block: WireBlock) => boolean): boolean =>
    messages.some(({ content }) => Array.isArray(content) && content.some(test))
  const forced = choice?.type === 'tool' && choice.name
  // A toolset has no name, and a message may add tools, so then the names are not known.
  const isUnknown = forced && (tools ?? []).every(({ name }) => name && name !== forced)
  if (isUnknown && !has(({ type }) => type === 'tool_addition'))
    yield broken(`Tool '${forced}' not found in provided tools`)
  if (has(({ status }) => status === 'running') && !tools?.some(({ type }) => type?.startsWith('wait_'))) {
    yield broken('tools: a `tool_result` whose `status` is `running` requires the `wait_20261101` tool')
  }
}

/** 406 for Claude 4.6. NaN for a name that tells no release, and for Claude 3. */
function releaseOf(model: string): number {
  const [, major, minor = '0'] = model.match(/claude-[a-z]+-(\d+)(?:[-.](\d{1,2})(?!\d))?/) ?? []
  return Number(major) * 100 + Number(minor)
}

function* prefill(body: AnthropicRequest, model: string): Generator<Violation> {
  const { messages } = body
  // A request for a summary may end with the assistant. So may one that sends back a turn that a server tool paused.
  if (messages.at(-1)?.role === 'assistant' && !body.compaction && releaseOf(model) >= 406) {
    const message =
      'This model does not support assistant message prefill. The conversation must end with a user message.'
    if (latestReply(messages).blocks.every(({ type }) => !type.endsWith('_tool_use')))
      yield { rule: 'prefill', message }
  }
}

function* sampling(body: AnthropicRequest, release: number): Generator<Violation> {
  const lacking = (message: string): Violation => ({ rule: 'model-feature', message })
  for (const name of ['temperature', 'top_p'] as const) {
    const value = body[name]
    if (typeof value !== 'number') continue
    // https://github.com/langchain-ai/langchainjs/issues/9067
    if (value === -1 && release >= 401) yield lacking(`\`${name}\` cannot be set to -1 for this model.`)
    if (value !== -1 && (value < 0 || value > 1)) yield broken(`${name}: range: 0..1`)
  }
  for (const name of release >= 407 ? (['temperature', 'top_p', 'top_k'] as const) : []) {
    const isDefault = !isSet(body[name]) || (name === 'temperature' && body[name] === 1)
    if (!isDefault) yield lacking(`\`${name}\` is deprecated for this model.`)
  }
  if (isSet(body.temperature) && isSet(body.top_p) && release >= 401) {
    yield lacking('`temperature` and `top_p` cannot both be specified for this model. Please use only one.')
  }
  const { stop_sequences: stops } = body
  if (Array.isArray(stops) && stops.some((stop) => !/\S/.test(stop))) {
    yield broken('stop_sequences: each stop sequence must contain non-whitespace')
  }
}

export interface AnthropicContext {
  envelope: Pick<Envelope, 'text' | 'headers'>
  model: string
  thread: Thread
  /** The ids of calls that the mock sent after a thinking block. */
  thoughtBefore: ReadonlySet<string>
}

function* allViolations(sent: AnthropicRequest, context: AnthropicContext): Generator<Violation> {
  const { envelope, model, thread, thoughtBefore } = context
  const { whole } = thread
  yield* loneSurrogates(envelope.text)
  yield* flawsIn(sent, anthropicFields, 'null is a value').map(violationOf)
  if (thread.violation) yield thread.violation
  yield* blockViolations(sent.messages)
  yield* pairing(whole.messages)
  yield* messageViolations(sent.messages, whole !== sent)
  if (sent.thinking?.type === 'enabled') yield* thinkingKept(whole.messages, thoughtBefore)
  yield* prefill(sent, model)
  yield* sampling(sent, releaseOf(model))
  if (sent.tools) yield* toolViolations(sent.tools)
  const { output_config: config, output_format: format } = sent
  if (config?.format?.schema) yield* uncompilable('output_config.format.schema', config.format.schema)
  if (format?.schema) yield* uncompilable('output_format.schema', format.schema)
  if (sent.max_tokens == null) yield broken('max_tokens: Field required')
  if (sent.thinking) yield* thinkingSettings(sent, envelope.headers['anthropic-beta'])
  yield* toolSettings(whole)
  const marks = cacheMarks(sent)
  if (marks > 4) yield broken(`A maximum of 4 blocks with cache_control may be provided. Found ${marks}.`)
}

/** Other servers have their own ranges and settings, as DeepSeek has a temperature of up to 2, and compile no schemas as Claude does. */
const claudesOwn = new Set<Violation['rule']>(['parameters', 'field-value', 'tool-schema', 'strict-schema'])

export function* anthropicViolations(sent: AnthropicRequest, context: AnthropicContext): Generator<Violation> {
  const isOther = isOtherThanClaude(context.model)
  for (const violation of allViolations(sent, context)) if (!isOther || !claudesOwn.has(violation.rule)) yield violation
}
