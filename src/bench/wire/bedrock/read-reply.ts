import { field, isObject, listField, parseObject, textField } from '../../../model/fields.ts'
import { countAt, type Draft, type DraftBlock, type Reader } from '../draft.ts'

const exact = {
  end_turn: 'end',
  tool_use: 'tool_calls',
  max_tokens: 'length',
  content_filtered: 'content_filter',
} as const
const near = { stop_sequence: 'end', model_context_window_exceeded: 'length' } as const

/** From a whole block, or from the start or the first delta of a streamed one. Its text is added later. */
function openBlock(content: unknown, draft: Draft): DraftBlock | undefined {
  const [kind] = isObject(content) ? Object.keys(content) : []
  const call = field(content, 'toolUse')
  if (field(call, 'type') === 'server_tool_use') draft.leaveOut("a call of one of Bedrock's own tools")
  else if (call) return draft.call({ id: textField(call, 'toolUseId'), name: textField(call, 'name'), partial: true })
  else if (kind === 'reasoningContent') return draft.open('reasoning')
  else if (kind === 'text' || kind === 'citationsContent' || kind === 'citation') return draft.open('text')
  else draft.leaveOut(`a "${kind}" block`)
  return undefined
}

function addText(block: DraftBlock | undefined, content: unknown, draft: Draft): void {
  if (!block || block.type === 'call') return
  if (field(content, 'citationsContent') ?? field(content, 'citation')) draft.leaveOut('citations')
  const thought = field(content, 'reasoningContent')
  const holders = [
    content,
    thought,
    field(thought, 'reasoningText'),
    ...listField(content, 'citationsContent', 'content'),
  ]
  for (const holder of holders) draft.append(block, textField(holder, 'text'))
}

function closeBlock(block: DraftBlock | undefined, input?: unknown): void {
  if (block?.type !== 'call') return
  block.args ||= JSON.stringify(input ?? {})
  block.partial = false
}

/** The input count leaves out what the cache held or took. */
function readUsage(usage: unknown, draft: Draft): void {
  const [fresh, cachedInputTokens] = [countAt(usage, 'inputTokens'), countAt(usage, 'cacheReadInputTokens')]
  const cached = (cachedInputTokens ?? 0) + (countAt(usage, 'cacheWriteInputTokens') ?? 0)
  draft.usage = {
    inputTokens: fresh === undefined ? undefined : fresh + cached,
    outputTokens: countAt(usage, 'outputTokens'),
    cachedInputTokens,
  }
}

export const readConverse: Reader = (events, streamed, draft) => {
  const open = new Map<unknown, DraftBlock | undefined>()
  for (const event of events) {
    for (const whole of listField(event, 'output', 'message', 'content')) {
      const block = openBlock(whole, draft)
      addText(block, whole, draft)
      closeBlock(block, field(whole, 'toolUse', 'input'))
    }
    const part = field(event, 'contentBlockStart') ?? field(event, 'contentBlockDelta')
    if (part) {
      const [index, content] = [field(part, 'contentBlockIndex'), field(part, 'start') ?? field(part, 'delta')]
      if (!open.has(index)) open.set(index, openBlock(content, draft))
      const block = open.get(index)
      if (block?.type === 'call') draft.append(block, textField(content, 'toolUse', 'input'))
      else addText(block, content, draft)
    }
    const closing = field(event, 'contentBlockStop')
    if (closing) closeBlock(open.get(field(closing, 'contentBlockIndex')))
    const reason = textField(streamed ? field(event, 'messageStop') : event, 'stopReason')
    if (reason) draft.stopFor(reason, exact, { ...near, guardrail_intervened: 'content_filter' })
    const usage = field(streamed ? field(event, 'metadata') : event, 'usage')
    if (usage) readUsage(usage, draft)
  }
  draft.final = draft.stop !== undefined
  const last = draft.blocks.at(-1)
  if (last?.type === 'call' && draft.stop === 'length') last.partial = !parseObject(last.args)
}
