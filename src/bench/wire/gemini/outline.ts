import { field, listField } from '../../../model/fields.ts'
import { namesOf, type Outline } from '../outline.ts'

function partLine(part: unknown): string[] {
  if (!field(part, 'functionCall'))
    return namesOf({ [field(part, 'thought') ? 'thought' : 'text']: field(part, 'text') })
  const [id, args] = [field(part, 'functionCall', 'id'), field(part, 'functionCall', 'args')]
  return ['call', ...namesOf({ 'no id': !id, 'no args': !args })]
}

/** Where a signature stands varies from model to model, and the mock signs for itself. */
export const geminiOutline: Outline = (events) =>
  events.map((event) => {
    const [candidate] = listField(event, 'candidates')
    if (!candidate) return 'a chunk with no candidates'
    const parts = listField(candidate, 'content', 'parts').flatMap(partLine)
    return [...parts, ...namesOf({ finish: field(candidate, 'finishReason') })].join(' and ')
  })
