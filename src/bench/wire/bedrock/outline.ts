import { field, isObject } from '../../../model/fields.ts'
import { namesOf, type Outline } from '../outline.ts'

function lineOf(event: unknown): string {
  const [name = 'an event with no name', payload] = (isObject(event) && Object.entries(event)[0]) || []
  const delta = field(payload, 'delta')
  const marks = namesOf({
    text: field(delta, 'text'),
    input: field(delta, 'toolUse', 'input'),
    reasoning: field(delta, 'reasoningContent', 'text'),
    signature: field(delta, 'reasoningContent', 'signature'),
    'with no id': field(payload, 'start', 'toolUse') && !field(payload, 'start', 'toolUse', 'toolUseId'),
    'with no usage': name === 'metadata' && !field(payload, 'usage'),
  })
  return delta && marks.length === 0 ? '' : [name, field(payload, 'contentBlockIndex') ?? [], marks].flat().join(' ')
}

/** Empty deltas come at any point of a usual stream, but a call has at least one. */
export const converseOutline: Outline = (events) => {
  const isBare = events.some(
    (event, at) => field(event, 'contentBlockStart') && field(events[at + 1], 'contentBlockStop'),
  )
  return [...events.map(lineOf), ...namesOf({ 'a call with no delta': isBare })]
}
