import { isObject, textField } from '../../../model/fields.ts'
import type { Violation } from '../../script/rule-names.ts'
import { isMisused } from '../signatures.ts'
import { blocksIn, type WireBlock, type WireMessage } from './request.ts'

function noResults(rule: Violation['rule'], index: number, ids: string[]): Violation {
  const message =
    `messages.${index}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${ids.join(', ')}. ` +
    'Each `tool_use` block must have a corresponding `tool_result` block in the next message.'
  return { rule, callId: ids[0], message }
}

/** Neighbouring messages of one role, which the API joins before it checks anything. */
interface Turn {
  role: string
  index: number
  /** Whether each call has its result. */
  calls: Map<string, boolean>
}

/** A call whose result says that it is still `running` may get more results, in any later turn. */
export function* pairing(messages: readonly WireMessage[]): Generator<Violation> {
  const running = new Set<string>()
  let asker: Turn | undefined
  let turn: Turn | undefined
  let late: string[] = []
  let resultsEnded = false
  // Two more rounds let the last turn both answer and ask.
  for (let index = 0; index < messages.length + 2; index++) {
    const message = messages[index]
    if (!message || message.role !== turn?.role) {
      if (asker && asker.calls.size > 0) {
        const { calls } = asker
        const open = [...calls.keys()].filter((id) => !calls.get(id))
        if (open.length > 0) yield noResults('unanswered-call', asker.index, open)
        if (late.length > 0) yield noResults('result-position', asker.index, late)
        late = []
      }
      asker = turn
      turn = message && { role: message.role, index, calls: new Map() }
      resultsEnded = false
    }
    if (!message) continue
    const blocks = blocksIn(message)
    for (let at = 0; at < blocks.length; at++) {
      const block = blocks[at] as WireBlock
      if (block.type === 'tool_use') turn?.calls.set(block.id as string, false)
      resultsEnded ||= block.type !== 'tool_result'
      if (block.type !== 'tool_result') continue
      const callId = block.tool_use_id as string
      const wasRunning = running.delete(callId)
      const isAnswered = asker?.calls.get(callId)
      if (block.status === 'running') running.add(callId)
      if (isAnswered === false) {
        asker?.calls.set(callId, true)
        if (resultsEnded) late.push(callId)
      } else if (!wasRunning) yield strayResult(`messages.${index}.content.${at}`, callId, isAnswered === true)
    }
  }
}

function strayResult(at: string, callId: string, isSecond: boolean): Violation {
  if (isSecond) {
    const message = `${at}: each tool_use must have a single result. Found multiple \`tool_result\` blocks with id: ${callId}`
    return { rule: 'duplicate-result', callId, message }
  }
  const message =
    `${at}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${callId}. ` +
    'Each `tool_result` block must have a corresponding `tool_use` block in the previous message.'
  return { rule: 'orphan-result', callId, message }
}

/** How each kind of image opens, in base64. */
const imageOpenings = Object.entries({ iVBORw0KGg: 'png', '/9j/': 'jpeg', R0lGOD: 'gif', UklGR: 'webp' })

/** Data that is no image at all passes, since tests make theirs up. */
function imageFlaw(block: unknown): Violation | undefined {
  if (!isObject(block) || block.type !== 'image') return undefined
  const [data, stated] = [textField(block.source, 'data'), textField(block.source, 'media_type')]
  if (!data || !stated) return undefined
  if (data.startsWith('data:')) return { rule: 'media', message: '.image.source.base64: invalid base64 data' }
  const [, actual] = imageOpenings.find(([opening]) => data.startsWith(opening)) ?? []
  if (!actual || stated === `image/${actual}`) return undefined
  const flaw = `The image was specified using the ${stated} media type, but the image appears to be a image/${actual} image`
  return { rule: 'media', message: `.image.source.base64: ${flaw}` }
}

function resultFlaw({ content, is_error: isError, status, tool_use_id: id }: WireBlock): Violation | undefined {
  const broken = (rule: Violation['rule'], flaw: string): Violation => ({
    rule,
    callId: id as string,
    message: `.tool_result${flaw}`,
  })
  if (status && isError != null) return broken('parameters', ': `status` and `is_error` cannot be sent together')
  if (isError && !(content as { length?: number } | undefined)?.length) {
    return broken('empty-content', ': content cannot be empty if `is_error` is true')
  }
  if (!Array.isArray(content)) return undefined
  for (const [index, inner] of content.entries()) {
    if (isError && inner?.type !== 'text')
      return broken('media', ': all content must be type `text` if `is_error` is true')
    const image = imageFlaw(inner)
    if (image) return broken(image.rule, `.content.${index}${image.message}`)
  }
  return undefined
}

/** The message goes on from the block's place, which is only spelt out for a block that has a flaw. */
function blockFlaw(block: WireBlock, role: string, ids: Set<string>): Violation | undefined {
  switch (block.type) {
    case 'thinking': {
      const { signature, thinking } = block
      if (signature && !isMisused(signature, 'anthropic', thinking as string)) return undefined
      return { rule: 'signature', message: ': Invalid `signature` in `thinking` block' }
    }
    case 'tool_use': {
      const callId = block.id as string
      if (!/^[a-zA-Z0-9_-]+$/.test(callId)) {
        return { rule: 'id-format', callId, message: ".tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'" }
      }
      if (ids.has(callId)) return { rule: 'duplicate-id', callId, message: ': `tool_use` ids must be unique' }
      ids.add(callId)
      if (role !== 'user') return undefined
      return { rule: 'role', callId, message: ': `tool_use` blocks can only be in `assistant` messages' }
    }
    case 'tool_result':
      if (role === 'assistant')
        return { rule: 'role', message: ': `tool_result` blocks can only be in `user` messages' }
      return resultFlaw(block)
    case 'image':
      if (role !== 'assistant') return imageFlaw(block)
      return { rule: 'media', message: ": 'image' blocks are not permitted within assistant turns." }
    default:
      return undefined
  }
}

export function* blockViolations(messages: readonly WireMessage[]): Generator<Violation> {
  const ids = new Set<string>()
  for (let index = 0; index < messages.length; index++) {
    const { role, content } = messages[index] as WireMessage
    if (!Array.isArray(content)) continue
    if (ids.size > 0) ids.clear()
    for (let at = 0; at < content.length; at++) {
      const flaw = blockFlaw(content[at] as WireBlock, role, ids)
      if (flaw) yield { ...flaw, message: `messages.${index}.content.${at}${flaw.message}` }
    }
  }
}

const systemAdvice = 'The Messages API accepts a top-level `system` parameter, not "system" as an input message role.'
const isEmpty = ({ type, text }: WireBlock): boolean => type === 'text' && text === ''
const isBlank = ({ type, text }: WireBlock): boolean => type === 'text' && !/\S/.test(text ?? '')

/** `continues` means that the server holds earlier messages. */
export function* messageViolations(messages: readonly WireMessage[], continues: boolean): Generator<Violation> {
  const empty = (message: string): Violation => ({ rule: 'empty-content', message })
  if (messages.length === 0 && !continues) yield empty('messages: at least one message is required')
  for (let index = 0; index < messages.length; index++) {
    const message = messages[index] as WireMessage
    const { role, content } = message
    if (role !== 'user' && role !== 'assistant') {
      const advice = role === 'system' ? systemAdvice : 'Allowed roles are "user" or "assistant".'
      // Newer models take system messages, though not as the first.
      if (role === 'system' && (index > 0 || continues)) continue
      yield { rule: 'role', message: `messages: Unexpected role "${role}". ${advice}` }
      continue
    }
    const blocks = blocksIn(message)
    const isPrefill = role === 'assistant' && index === messages.length - 1
    if (!content?.length) {
      if (isPrefill) continue
      yield empty(
        `messages.${index}: all messages must have non-empty content except for the optional final assistant message`,
      )
    } else if (blocks.some(isEmpty)) yield empty('messages: text content blocks must be non-empty')
    else if (blocks.every(isBlank)) yield empty('messages: text content blocks must contain non-whitespace text')
    else if (isPrefill && /\s/.test(blocks.at(-1)?.text?.at(-1) ?? '')) {
      yield { rule: 'prefill', message: 'messages: final assistant content cannot end with trailing whitespace' }
    }
  }
}

/** The blocks of the assistant's latest turn, and the index of its first message. */
export function latestReply(messages: readonly WireMessage[]): { index: number; blocks: WireBlock[] } {
  const end = messages.findLastIndex(({ role }) => role === 'assistant') + 1
  let index = end
  while (messages[index - 1]?.role === 'assistant') index--
  return { index, blocks: messages.slice(index, end).flatMap(blocksIn) }
}

/** Only for calls that this mock sent after thinking: a script need not think, and then the agent has none to keep. */
export function* thinkingKept(
  messages: readonly WireMessage[],
  thoughtBefore: ReadonlySet<string>,
): Generator<Violation> {
  const { index, blocks } = latestReply(messages)
  const callId = blocks.find(({ type, id }) => type === 'tool_use' && thoughtBefore.has(id as string))?.id
  if (callId == null || blocks.some(({ type }) => type.endsWith('thinking'))) return
  const message =
    `messages.${index}.content.0.type: Expected \`thinking\` or \`redacted_thinking\`, but found \`${blocks[0]?.type}\`. ` +
    'When `thinking` is enabled, a final `assistant` message must start with a thinking block.'
  yield { rule: 'reasoning-kept', callId, message }
}
