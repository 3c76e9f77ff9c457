import { hash } from 'node:crypto'
import type {
  LanguageModelV4FilePart,
  LanguageModelV4Message,
  LanguageModelV4ToolResultOutput,
  SharedV4ProviderOptions,
} from '@ai-sdk/provider'
import { type InputItem, type Item, isReply, type ReplyItem, type ResultItem } from '../../model/items.ts'
import { parseKeeping } from '../../text/exact-json.ts'
import { reasoningFields } from './chat-reasoning.ts'
import { type Part, partsOf, textPart } from './content.ts'
import type { Target } from './target.ts'

type Message = LanguageModelV4Message
type AssistantPart = Extract<Message, { role: 'assistant' }>['content'][number]

/** `JSON.stringify` writes its result as it is, so the model is shown the digits that it wrote. */
const { rawJSON } = JSON as JSON & { rawJSON(text: string): unknown }

const isFile = (part: Part): part is LanguageModelV4FilePart => part.type === 'file'
const textOf = (parts: Part[]): string => parts.flatMap((part) => (isFile(part) ? [] : part.text)).join('\n')

/** Neighbouring replies are one turn, and neighbouring results one batch. */
function groupsOf(items: readonly Item[]): Item[][] {
  const sideOf = (item: Item): string => (isReply(item) ? 'reply' : item.type)
  const groups: Item[][] = []
  for (const [at, item] of items.entries()) {
    const before = items[at - 1]
    if (before && item.type !== 'input' && sideOf(before) === sideOf(item)) groups.at(-1)?.push(item)
    else groups.push([item])
  }
  return groups
}

function inputMessage({ role, content }: InputItem, leading: boolean, target: Target): Message[] {
  const parts = partsOf(content, target).filter((part) => isFile(part) || /\S/.test(part.text))
  // Some providers refuse an empty message.
  if (role === 'user') return [{ role, content: parts.length > 0 ? parts : [textPart('(empty)')] }]
  if (parts.length === 0) return []
  const files = parts.filter(isFile)
  if (files.length === 0 && (leading || target.takesLateSystem)) return [{ role, content: textOf(parts) }]
  return [{ role: 'user', content: [textPart(`<system>\n${textOf(parts)}\n</system>`), ...files] }]
}

function assistantPart(item: ReplyItem, { responsesKey }: Target): AssistantPart {
  let providerOptions = item.opaque?.data as SharedV4ProviderOptions | undefined
  if (item.type !== 'call') return { type: item.type, text: item.text, providerOptions }
  if (item.namespace && responsesKey) {
    const own = { ...providerOptions?.[responsesKey], namespace: item.namespace }
    providerOptions = { ...providerOptions, [responsesKey]: own }
  }
  // An escape such as \ud83d becomes half a surrogate pair only now.
  const input = parseKeeping(item.args, rawJSON, (value) => (typeof value === 'string' ? value.toWellFormed() : value))
  return { type: 'tool-call', toolCallId: item.id, toolName: item.name, input, providerOptions }
}

/** Providers refuse a turn that says nothing, and reasoning that leads to nothing. */
function turnMessage(turn: ReplyItem[], target: Target): Message[] {
  const last = turn.findLastIndex((item) => item.type === 'call' || (item.type === 'text' && /\S/.test(item.text)))
  if (last < 0) return []
  const kept = turn.filter((item, at) => at < last || item.type !== 'reasoning')
  const content = kept.map((item) => assistantPart(item, target))
  if (target.compatibleKey === undefined) return [{ role: 'assistant', content }]
  return [{ role: 'assistant', content, providerOptions: { openaiCompatible: reasoningFields(kept, target.dialect) } }]
}

/** Another model's call ids become nine letters or digits. The server's own are known to suit it. */
function withShortIds(items: readonly Item[]): Item[] {
  const ids = new Map<string, string>()
  return items.map((item) => {
    if (item.type === 'result') return { ...item, callId: ids.get(item.callId) ?? item.callId }
    if (item.type !== 'call') return item
    const suits = item.opaque !== undefined || /^[a-z\d]{9}$/i.test(item.id)
    const id = suits ? item.id : hash('sha256', item.id, 'base64').replace(/\W/g, '').slice(0, 9)
    ids.set(item.id, id)
    return { ...item, id }
  })
}

function withTurnsAfterResults(messages: Message[]): Message[] {
  const turn: Message = { role: 'assistant', content: [textPart('(results received)')] }
  return messages.flatMap((message, at) =>
    message.role === 'user' && messages[at - 1]?.role === 'tool' ? [turn, message] : [message],
  )
}

/** Media that a result cannot hold follows the whole batch as a user message. */
function resultMessages(results: ResultItem[], toolNames: ReadonlyMap<string, string>, target: Target): Message[] {
  const following: Part[] = []
  const outputOf = ({ callId, content, isError }: ResultItem): LanguageModelV4ToolResultOutput => {
    const parts = partsOf(content, target)
    const text = textOf(parts)
    const files = parts.filter(isFile)
    const type = isError ? 'error-text' : 'text'
    if (files.length === 0) return { type, value: text }
    if (target.takesMediaInResults && !isError && files.every(({ data }) => data.type === 'data')) {
      // Before Gemini 3, each text part becomes a result of its own, so there must be exactly one.
      return { type: 'content', value: [textPart(/\S/.test(text) ? text : '(attached)'), ...files] }
    }
    following.push(textPart(`Attached to the result of call ${callId}:`), ...files)
    return { type, value: `${text}\n(The attachments follow.)`.trimStart() }
  }
  const content = results.map((result) => ({
    type: 'tool-result' as const,
    toolCallId: result.callId,
    toolName: toolNames.get(result.callId) ?? 'unknown',
    output: outputOf(result),
  }))
  const batch: Message = { role: 'tool', content }
  return following.length > 0 ? [batch, { role: 'user', content: following }] : [batch]
}

/** `items` must have been through `portableFor`, so that all opaque data is the target's own. */
export function promptOf(instructions: string, items: readonly Item[], target: Target): Message[] {
  const system: Message[] = /\S/.test(instructions) ? [{ role: 'system', content: instructions.toWellFormed() }] : []
  const messages: Message[] = []
  const toolNames = new Map<string, string>()
  const isStrict = target.dialect?.strictHistory
  for (const group of groupsOf(isStrict ? withShortIds(items) : items)) {
    const [first] = group
    if (first?.type === 'input') {
      const leading = messages.length === 0
      for (const message of inputMessage(first, leading, target)) {
        const list = leading && message.role === 'system' ? system : messages
        list.push(message)
      }
    } else if (first?.type === 'result') messages.push(...resultMessages(group as ResultItem[], toolNames, target))
    else {
      for (const item of group) if (item.type === 'call') toolNames.set(item.id, item.name)
      messages.push(...turnMessage(group as ReplyItem[], target))
    }
  }
  // Gemini refuses a history that opens with a call, and Anthropic one with only system text.
  const opening: Message[] = messages[0]?.role === 'user' ? [] : [{ role: 'user', content: [textPart('(start)')] }]
  return [...system, ...opening, ...(isStrict ? withTurnsAfterResults(messages) : messages)]
}
