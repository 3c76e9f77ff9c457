import { type Answer, type Asking, askCounted } from '../../judge/ask.ts'
import type { Totals } from '../../judge/outcomes.ts'
import { showEvidence } from '../../judge/passages.ts'
import type { Hit } from '../port.ts'

interface FollowUpInput {
  question: string
  passages: readonly Hit[]
  /** The queries so far. */
  tried: readonly string[]
  /** The judge's reason, if it gave a verdict. */
  missing: string | undefined
}

export type FollowUpPrompt = (given: FollowUpInput) => string

const schema = {
  type: 'object',
  properties: { query: { type: 'string' } },
  required: ['query'],
  additionalProperties: false,
} as const

const stockPrompt: FollowUpPrompt = ({ question, passages, tried, missing }) =>
  `${showEvidence(question, passages)}

These passages may not be enough to answer the question.${missing ? ` A reviewer said: ${JSON.stringify(missing)}` : ''}
Queries already tried: ${JSON.stringify(tried)}

Write one short search query, unlike those, for what is still missing. Reply with only a JSON object that has it under the key "query".`

/** Any adapter takes a query of this length, however many terms it has. */
const maxWrittenQueryLength = 1000

/** One with no word would find nothing, and so pass for the end of the evidence. */
export function isSearchable(query: string): boolean {
  return /[\p{L}\p{N}]/u.test(query) && query.normalize('NFKC').length <= maxWrittenQueryLength
}

export function askFollowUp(
  asking: Asking,
  totals: Totals,
  given: FollowUpInput,
  prompt = stockPrompt,
): Promise<Answer<{ query: string }>> {
  const ungrounded = ({ query }: { query: string }): string | undefined =>
    isSearchable(query) ? undefined : 'The query must have a word, and at most 1,000 characters.'
  return askCounted({ ...asking, prompt: prompt(given), ungrounded }, schema, totals)
}
