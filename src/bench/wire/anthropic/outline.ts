import { field, textField } from '../../../model/fields.ts'
import { namesOf, type Outline } from '../outline.ts'

const deltaFields = ['text', 'thinking', 'signature', 'partial_json']

/** Pings and empty deltas come at any point of a usual stream. */
export const anthropicOutline: Outline = (events) =>
  events.map((event) => {
    const [type, block] = [textField(event, 'type') ?? 'an event with no type', field(event, 'content_block')]
    const place = `${type} ${field(event, 'index') ?? ''}`.trim()
    if (type === 'ping') return ''
    if (type === 'content_block_delta') {
      const carried = deltaFields.find((name) => field(event, 'delta', name))
      return carried ? `${place} of ${carried}` : ''
    }
    const marks = namesOf({
      'with text': field(block, 'text') || field(block, 'thinking'),
      'with its input': Object.keys(field(block, 'input') ?? {}).length,
      'with no id': field(block, 'name') && !field(block, 'id'),
      'with no usage': /^message_(start|delta)$/.test(type) && !field(field(event, 'message') ?? event, 'usage'),
    })
    return [place, field(block, 'type') ?? [], marks].flat().join(' ')
  })
