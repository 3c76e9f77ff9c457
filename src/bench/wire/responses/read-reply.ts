import { field, listField, textField } from '../../../model/fields.ts'
import { countAt, type Draft, type Reader } from '../draft.ts'

const exact = { completed: 'natural', max_output_tokens: 'length', content_filter: 'content_filter' } as const
const lastEvents = new Set<unknown>(['response.completed', 'response.incomplete', 'response.done'])

/** One output item: as it was last sent whole, and the deltas that came before it was done. */
interface Slot {
  item: unknown
  done: boolean
  deltas: string[]
  refuses?: boolean
}

function readItem({ item, done, deltas, refuses }: Slot, draft: Draft): void {
  const streamed = deltas.join('')
  const before = draft.blocks.length
  const type = textField(item, 'type') ?? 'message'
  if (type === 'function_call' || type === 'custom_tool_call') {
    draft.call({
      id: textField(item, 'call_id'),
      name: textField(item, 'name'),
      namespace: textField(item, 'namespace'),
      args: (done ? (textField(item, 'arguments') ?? textField(item, 'input')) : undefined) ?? streamed,
      partial: !done || field(item, 'status') === 'incomplete',
    })
  } else if (type === 'reasoning') {
    const pieces = [...listField(item, 'summary'), ...listField(item, 'content')]
    draft.open('reasoning', pieces.flatMap((piece) => textField(piece, 'text') ?? []).join('\n\n') || streamed)
  } else if (type === 'message') {
    const pieces = done ? listField(item, 'content') : []
    if (pieces.length === 0) draft.add(refuses ? 'refusal' : 'text', streamed)
    for (const piece of pieces) {
      draft.add('text', textField(piece, 'text'))
      draft.add('refusal', textField(piece, 'refusal'))
      if (listField(piece, 'annotations').length > 0) draft.leaveOut('annotations')
    }
  } else draft.leaveOut(`a "${type}" item`)
  const block = draft.blocks[before]
  if (!block || block.type === 'reasoning' || !streamed) return
  if (streamed === (block.type === 'call' ? block.args : block.text)) block.deltas = deltas
  else draft.leaveOut('deltas that differ from their finished item')
}

/** Keyed by `output_index`, because some servers change an item's id between events. */
function slotsOf(events: readonly unknown[]): Slot[] {
  const slots = new Map<unknown, Slot>()
  for (const event of events) {
    const type = textField(event, 'type') ?? ''
    const [, phase] = type.match(/^response\.output_item\.(added|done)$/) ?? []
    if (!phase && !/(text|refusal|arguments|input)\.delta$/.test(type)) continue
    const key = field(event, 'output_index') ?? field(event, 'item_id') ?? field(event, 'item', 'id') ?? slots.size
    const slot = slots.get(key) ?? { item: undefined, done: false, deltas: [] }
    slots.set(key, slot)
    if (phase) Object.assign(slot, { item: field(event, 'item'), done: phase === 'done' })
    else if (textField(event, 'delta')) slot.deltas.push(textField(event, 'delta') as string)
    slot.refuses ||= type === 'response.refusal.delta'
  }
  return [...slots.values()]
}

export const readResponses: Reader = (events, streamed, draft) => {
  const last = streamed ? events.findLast((event) => lastEvents.has(field(event, 'type'))) : undefined
  const response = streamed ? field(last, 'response') : events[0]
  const slots = slotsOf(events)
  const output = listField(response, 'output').map(
    (item, at): Slot => ({ item, done: true, deltas: slots[at]?.deltas ?? [] }),
  )
  // The ChatGPT backend leaves the last event's output empty.
  for (const slot of output.length > 0 ? output : slots) readItem(slot, draft)
  draft.final = streamed ? last !== undefined : Array.isArray(field(response, 'output'))
  if (!draft.final) return
  const status = textField(response, 'status') ?? 'completed'
  draft.stopFor(textField(response, 'incomplete_details', 'reason') ?? status, exact, { incomplete: 'length' })
  draft.responseId = textField(response, 'id')
  draft.usage = {
    inputTokens: countAt(response, 'usage', 'input_tokens'),
    outputTokens: countAt(response, 'usage', 'output_tokens'),
    cachedInputTokens: countAt(response, 'usage', 'input_tokens_details', 'cached_tokens'),
    reasoningTokens: countAt(response, 'usage', 'output_tokens_details', 'reasoning_tokens'),
  }
}
