import { field, listField, textField } from '../../../model/fields.ts'
import { namesOf, type Outline } from '../outline.ts'

/** A summary has any number of parts, which a script joins. */
const overlooked = /^(response\.(in_progress|reasoning_summary_)|keepalive$)/

function lineOf(event: unknown): string {
  const type = textField(event, 'type') ?? 'an event with no type'
  if (overlooked.test(type) || field(event, 'delta') === '') return ''
  const marks = namesOf({
    'with its arguments': type.endsWith('.added') && field(event, 'item', 'arguments'),
    [`with ${listField(event, 'response', 'output').length} items`]: field(event, 'response'),
  })
  return [type, field(event, 'output_index') ?? [], field(event, 'item', 'type') ?? [], marks].flat().join(' ')
}

export const responsesOutline: Outline = (events) => {
  const ofItems = events.filter((event) => field(event, 'output_index') !== undefined)
  const ids = new Set(ofItems.map((event) => field(event, 'item_id') ?? field(event, 'item', 'id')))
  const indexes = new Set(ofItems.map((event) => field(event, 'output_index')))
  return [...events.map(lineOf), ...namesOf({ 'items whose ids change or repeat': ids.size !== indexes.size })]
}
