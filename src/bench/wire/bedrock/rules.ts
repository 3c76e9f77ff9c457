// What Converse refuses, for every model. Each rule names its evidence: botocore's service model, a recorded refusal,
// or a report. "Quoted" means that the error's text stands in several public repositories.
//
// Recordings show that Converse accepts these, though reports name some of them: two user messages in a row, a history
// that opens or ends with the assistant, a block of white space beside others, and text beside results.

import { field, textField } from '../../../model/fields.ts'
import type { RuleName, Violation } from '../../script/rule-names.ts'
import { flawsIn } from '../field-types.ts'
import { isClaude } from './claude.ts'
import { blockKinds, converseFields, resultKinds, unsatisfied, violationOf } from './fields.ts'
import { type ConverseContent, type ConverseMessage, type ConverseRequest, isServerCall } from './request.ts'

type Path = readonly (string | number)[]

const maxNameLength = 64
const toolName = { pattern: /^[a-zA-Z0-9_-]+$/, misspelt: 'tool-name', tooLong: 'tool-name' } as const
const callId = { pattern: /^[a-zA-Z0-9_.:-]+$/, misspelt: 'id-format', tooLong: 'id-length' } as const

/** The service model. */
function* spelling(value: string, path: Path, kind: typeof toolName | typeof callId): Generator<Violation> {
  const broken = (rule: RuleName, demand: string): Violation => ({
    rule,
    callId: kind === callId ? value : undefined,
    message: unsatisfied(path, demand),
  })
  if (value.length > maxNameLength) yield broken(kind.tooLong, `have length less than or equal to ${maxNameLength}`)
  if (!kind.pattern.test(value)) {
    yield broken(kind.misspelt, `satisfy regular expression pattern: ${kind.pattern.source.slice(1, -1)}`)
  }
}

/** The service model. */
function empty(rule: RuleName, ...path: Path): Violation {
  return { rule, message: unsatisfied(path, 'have length greater than or equal to 1') }
}

/** The service model's unions, in quoted words. A block with only a key that we do not know may be a newer kind. */
function* oneKind(block: object, kinds: readonly string[], path: Path): Generator<Violation> {
  const set = Object.keys(block).filter((key) => field(block, key) != null)
  if (set.length === 1 || (set.length > 0 && set.filter((key) => kinds.includes(key)).length <= 1)) return
  const demand = set.length === 0 ? 'must set one' : 'can set only one'
  const message = `ContentBlock object at ${path.join('.')} ${demand} of the following keys: ${kinds.join(', ')}.`
  yield { rule: 'field-type', message }
}

function* media({ image, document, video }: ConverseContent, model: string): Generator<Violation> {
  // Quoted. Recordings show that an underscore is accepted.
  if (/[./\\:,]|\s\s/.test(textField(document, 'name') ?? '')) {
    const message =
      "The document file name can only contain alphanumeric characters, whitespace characters, hyphens, parentheses, and square brackets. The name can't contain more than one consecutive whitespace character."
    yield { rule: 'media', message }
  }
  if (!isClaude(model)) return
  // Both are recorded.
  if (video) {
    const message =
      "This model doesn't support the video content block that you provided. Update the content block and try again."
    yield { rule: 'model-feature', message }
  }
  if (field(image, 'source', 's3Location')) {
    yield { rule: 'model-feature', message: "This model doesn't support the s3Uri field. Remove s3Uri and try again." }
  }
}

function* blockRules({ content }: ConverseMessage, index: number, model: string): Generator<Violation> {
  for (const [at, block] of content.entries()) {
    const path = ['messages', index, 'content', at]
    const { toolUse: call, toolResult: result } = block
    yield* oneKind(block, blockKinds, path)
    yield* media(block, model)
    if (call) yield* spelling(call.toolUseId, [...path, 'toolUse', 'toolUseId'], callId)
    if (call) yield* spelling(call.name, [...path, 'toolUse', 'name'], toolName)
    if (!result) continue
    yield* spelling(result.toolUseId, [...path, 'toolResult', 'toolUseId'], callId)
    for (const [inner, piece] of result.content.entries()) {
      yield* oneKind(piece, resultKinds, [...path, 'toolResult', 'content', inner])
      yield* media(piece, model)
    }
    // https://github.com/aws-samples/sample-multi-agent-orchestration-chat-on-agentcore/issues/15
    if (result.status === 'error' && result.content.length === 0) {
      const message = `The content field at ${path.join('.')}.toolResult cannot be empty when status value is error.`
      yield { rule: 'empty-content', callId: result.toolUseId, message }
    }
  }
}

function* messageRules({ role, content }: ConverseMessage, index: number): Generator<Violation> {
  if (!['user', 'assistant', 'system'].includes(role)) {
    const message = unsatisfied(['messages', index, 'role'], 'satisfy enum value set: [user, assistant, system]')
    yield { rule: 'role', message }
  }
  // Quoted.
  if (role === 'user' && content.some(({ toolUse }) => toolUse)) {
    yield {
      rule: 'role',
      message: 'User messages cannot contain tool uses. Please remove the tool uses and try again.',
    }
  }
  // https://github.com/archestra-ai/archestra/pull/4220
  if (content.length === 0) {
    const message = `The content field in the Message object at messages.${index} is empty. Add a ContentBlock object to the content field and try again.`
    yield { rule: 'empty-content', message }
  }
  // https://github.com/earendil-works/pi/issues/4975
  const blank = content.findIndex(({ text }) => text === '' || (content.length === 1 && text?.trim() === ''))
  if (blank >= 0) {
    const message = `The text field in the ContentBlock object at messages.${index}.content.${blank} is blank. Add text to the text field, and try again.`
    yield { rule: 'empty-content', message }
  }
  // https://github.com/archestra-ai/archestra/pull/4220
  if (content.some(({ document }) => document) && !content.some(({ text }) => text != null)) {
    const message = 'A text block must be included when using documents. Add a text block and retry your request.'
    yield { rule: 'media', message }
  }
}

function callIdsOf(message: ConverseMessage | undefined): string[] {
  return (
    message?.content.flatMap((block) => (block.toolUse && !isServerCall(block) ? block.toolUse.toolUseId : [])) ?? []
  )
}

function resultIdsOf(message: ConverseMessage | undefined): string[] {
  if (!message || message.role === 'assistant') return []
  return message.content.flatMap(({ toolResult }) => toolResult?.toolUseId ?? [])
}

/** https://github.com/BerriAI/litellm/pull/20049 */
function* duplicates(rule: RuleName, blocks: string, ids: string[], index: number): Generator<Violation> {
  const seen = new Set<string>()
  const twice = ids.filter((id) => seen.has(id) || !seen.add(id))
  if (twice.length === 0) return
  const message = `The ${blocks} blocks at messages.${index}.content contain duplicate Ids: ${twice.join(', ')}`
  yield { rule, callId: twice[0], message }
}

/** The results in the message at `index`, against the calls in the one before. Unlike Anthropic, Bedrock joins none. */
function* pairing(messages: readonly ConverseMessage[], index: number): Generator<Violation> {
  const [called, answered] = [callIdsOf(messages[index - 1]), resultIdsOf(messages[index])]
  if (called.length + answered.length === 0) return
  yield* duplicates('duplicate-id', 'toolUse', called, index - 1)
  yield* duplicates('duplicate-result', 'toolResult', answered, index)
  const [calls, results] = [new Set(called), new Set(answered)]
  // https://github.com/genkit-ai/aws-bedrock-js-plugin/issues/664
  const open = called.filter((id) => !results.has(id))
  if (open.length > 0) {
    const message = `Expected toolResult blocks at messages.${index}.content for the following Ids: ${open.join(', ')}`
    yield { rule: 'unanswered-call', callId: open[0], message }
  }
  // https://github.com/strands-agents/harness-sdk/issues/1435
  const orphan = answered.find((id) => !calls.has(id))
  if (orphan !== undefined) {
    const message = `The number of toolResult blocks at messages.${index}.content exceeds the number of toolUse blocks of previous turn.`
    yield { rule: 'orphan-result', callId: orphan, message }
  }
}

/** Quoted. It holds across the whole history. */
function* documentNames(messages: readonly ConverseMessage[]): Generator<Violation> {
  const names = messages.flatMap(({ content }) => content.flatMap(({ document }) => textField(document, 'name') ?? []))
  if (new Set(names).size === names.length) return
  const message = 'Messages can’t contain duplicate document names. Rename the document and retry your request.'
  yield { rule: 'media', message }
}

function* toolRules({ toolConfig, messages }: ConverseRequest): Generator<Violation> {
  // https://github.com/langgenius/dify/issues/17545
  if (!toolConfig && messages?.some(({ content }) => content.some((block) => block.toolUse ?? block.toolResult))) {
    const message = 'The toolConfig field must be defined when using toolUse and toolResult content blocks.'
    yield { rule: 'parameters', message }
  }
  if (toolConfig?.tools.length === 0) yield empty('parameters', 'toolConfig', 'tools')
  const names = new Map<string, number>()
  for (const [index, { toolSpec: spec }] of toolConfig?.tools.entries() ?? []) {
    if (!spec) continue
    const path = ['toolConfig', 'tools', index, 'toolSpec']
    yield* spelling(spec.name, [...path, 'name'], toolName)
    if (spec.description === '') yield empty('tool-schema', ...path, 'description')
    // Quoted.
    if (names.has(spec.name)) {
      const message = `The tool ${spec.name} is already defined at toolConfig.tools.${names.get(spec.name)}.`
      yield { rule: 'duplicate-tool', message }
    }
    names.set(spec.name, index)
    // https://github.com/earendil-works/pi/issues/8279
    if (spec.inputSchema.json.type !== 'object') {
      const message = `The value at ${path.join('.')}.inputSchema.json.type must be one of the following: object.`
      yield { rule: 'tool-schema', message }
    }
  }
}

export function* converseViolations(body: ConverseRequest, model: string): Generator<Violation> {
  const messages = body.messages ?? []
  yield* flawsIn(body, converseFields, 'null is absent').map(violationOf)
  for (const [index, { text }] of body.system?.entries() ?? []) {
    if (text === '') yield empty('empty-content', 'system', index, 'text')
  }
  // Quoted. A prompt that is stored at AWS brings its own messages.
  if (messages.length === 0 && !model.includes(':prompt/')) {
    const message =
      'A conversation must start with a user message. Try again with a conversation that starts with a user message.'
    yield { rule: 'empty-content', message }
  }
  for (const [index, message] of messages.entries()) {
    yield* blockRules(message, index, model)
    yield* pairing(messages, index)
    yield* messageRules(message, index)
  }
  yield* pairing(messages, messages.length)
  yield* documentNames(messages)
  yield* toolRules(body)
}
