import { field, listField, textField } from '../../../model/fields.ts'
import { namesOf, type Outline } from '../outline.ts'

function callLine(piece: unknown): string {
  const [name, args] = [field(piece, 'function', 'name'), field(piece, 'function', 'arguments')]
  const marks = namesOf({
    id: field(piece, 'id'),
    name,
    'no type': name && !field(piece, 'type'),
    [typeof args === 'string' ? 'arguments' : 'parsed arguments']: args,
  })
  return marks.length > 0 ? `call ${field(piece, 'index') ?? 'with no index'} (${marks.join(', ')})` : ''
}

function payloadOf(delta: unknown): string[] {
  const texts = namesOf({
    reasoning_content: field(delta, 'reasoning_content'),
    reasoning: field(delta, 'reasoning'),
    content: textField(delta, 'content'),
    'content as a list': listField(delta, 'content').length,
    refusal: field(delta, 'refusal'),
  })
  return [...texts, ...listField(delta, 'tool_calls').map(callLine).filter(Boolean)]
}

/** Blank texts count only in the middle of a stream. Most servers have some in its first and last deltas. */
function habitsOf(choices: readonly unknown[]): string[] {
  const deltas = choices.map((choice) => field(choice, 'delta'))
  const later = deltas.filter(
    (delta, at) => at > 0 && !field(choices[at], 'finish_reason') && payloadOf(delta).length > 0,
  )
  const names = deltas
    .flatMap((delta) => listField(delta, 'tool_calls'))
    .flatMap((piece) => [field(piece, 'id'), field(piece, 'function', 'name')])
  const roles = deltas.filter((delta) => field(delta, 'role')).length
  return namesOf({
    'no role': roles === 0 && deltas.length > 0,
    'a repeated role': roles > 1,
    'empty content': later.some((delta) => field(delta, 'content') === ''),
    'null texts': later.some((delta) => [field(delta, 'content'), field(delta, 'reasoning_content')].includes(null)),
    'empty ids or names': names.includes(''),
    'null ids, names or calls': names.includes(null) || deltas.some((delta) => field(delta, 'tool_calls') === null),
  })
}

/** The mock sends one only if the client asks for the usage, and some servers send one unasked. */
function hasLaterChunkWithNoChoices(events: readonly unknown[]): boolean {
  return events.slice(1).some((event) => listField(event, 'choices').length === 0)
}

export const chatOutline: Outline = (events, real) => {
  const choices = events.flatMap((event) => listField(event, 'choices'))
  const lines = choices.map((choice) =>
    [...payloadOf(field(choice, 'delta')), ...namesOf({ finish: field(choice, 'finish_reason') })].join(' and '),
  )
  const habits = namesOf({
    'a first chunk with no choices': events.length > 0 && listField(events[0], 'choices').length === 0,
    'a later chunk with no choices': hasLaterChunkWithNoChoices(real) && hasLaterChunkWithNoChoices(events),
    'a choice with no delta': choices.some((choice) => !field(choice, 'delta')),
    'a chunk that lacks "choices"': events.some((event) => !Array.isArray(field(event, 'choices'))),
  })
  return [...lines, ...habits, ...habitsOf(choices)]
}
