import { field, listField, parseObject, textField } from '../../../model/fields.ts'
import { countAt, type Draft, type DraftBlock, type Reader } from '../draft.ts'

/** A script's `content_filter` is sent as "refusal" here, and every other protocol can carry it too. */
const exact = { end_turn: 'end', tool_use: 'tool_calls', max_tokens: 'length', refusal: 'content_filter' } as const
const near = { stop_sequence: 'end', model_context_window_exceeded: 'length' } as const

function openBlock(content: unknown, draft: Draft): DraftBlock | undefined {
  const type = textField(content, 'type')
  if (listField(content, 'citations').length > 0) draft.leaveOut('citations')
  if (type === 'text') return draft.open('text', textField(content, 'text'))
  if (type === 'thinking' || type === 'redacted_thinking')
    return draft.open('reasoning', textField(content, 'thinking'))
  if (type === 'tool_use') return draft.call({ id: textField(content, 'id'), name: textField(content, 'name') })
  draft.leaveOut(`a "${type}" block`)
  return undefined
}

function closeBlock(block: DraftBlock | undefined, content: unknown): void {
  if (block?.type !== 'call') return
  block.args ||= JSON.stringify(field(content, 'input') ?? {})
  block.partial = false
}

/** A later event repeats some of the counts, and the input count leaves out what the cache held or took. */
function readUsage(usages: unknown[], draft: Draft): void {
  const latest = (...path: string[]): number | undefined =>
    usages.map((usage) => countAt(usage, ...path)).findLast((count) => count !== undefined)
  const [fresh, cachedInputTokens] = [latest('input_tokens'), latest('cache_read_input_tokens')]
  const cached = (cachedInputTokens ?? 0) + (latest('cache_creation_input_tokens') ?? 0)
  draft.usage = {
    inputTokens: fresh === undefined ? undefined : fresh + cached,
    outputTokens: latest('output_tokens'),
    cachedInputTokens,
    reasoningTokens: latest('output_tokens_details', 'thinking_tokens'),
  }
}

export const readAnthropic: Reader = (events, streamed, draft) => {
  const open = new Map<unknown, { block: DraftBlock | undefined; content: unknown }>()
  const usages: unknown[] = []
  let reason: string | undefined
  for (const event of events) {
    const [type, index, delta] = [field(event, 'type'), field(event, 'index'), field(event, 'delta')]
    const message = streamed ? field(event, 'message') : event
    const { block, content } = open.get(index) ?? {}
    for (const whole of listField(message, 'content')) closeBlock(openBlock(whole, draft), whole)
    usages.push(field(message, 'usage') ?? field(event, 'usage'))
    reason = textField(delta ?? message, 'stop_reason') ?? reason
    if (type === 'content_block_start') {
      const opening = field(event, 'content_block')
      const opened = openBlock(opening, draft)
      if (opened?.type === 'call') opened.partial = true
      open.set(index, { block: opened, content: opening })
    } else if (type === 'content_block_delta') {
      if (field(delta, 'citation')) draft.leaveOut('citations')
      const text = textField(delta, 'partial_json') ?? textField(delta, 'text') ?? textField(delta, 'thinking')
      if (block) draft.append(block, text)
    } else if (type === 'content_block_stop') closeBlock(block, content)
    else if (streamed ? type === 'message_stop' : Array.isArray(field(event, 'content'))) draft.final = true
  }
  readUsage(usages, draft)
  if (draft.final) draft.stopFor(reason ?? '', exact, { ...near, '': 'natural' })
  const last = draft.blocks.at(-1)
  if (last?.type === 'call' && draft.stop === 'length') last.partial = !parseObject(last.args)
}
