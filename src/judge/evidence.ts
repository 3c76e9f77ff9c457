import { type ReadySchema, readySchema } from '../schema/schema.ts'
import { checkOptions } from '../text/options.ts'
import { type Asking, ask, askingNames } from './ask.ts'
import { type Cause, count, noTotals, type Totals } from './outcomes.ts'
import { checkEvidence, type Evidence, showEvidence, strayCitations } from './passages.ts'

export interface EvidenceOptions extends Asking {
  question: string
  passages: readonly Evidence[]
  /** Judges again with the passages reversed. A verdict stands only if both agree. */
  bothOrders?: boolean
  /** Writes the whole prompt, in place of the stock one. */
  prompt?: (given: { question: string; passages: readonly Evidence[] }) => string
}

interface Assessment extends Totals {
  /** The judge's own, or `judge_<cause>: …` if there is no verdict. */
  reason: string
  cites: string[]
  nextQuery?: string
  repaired: boolean
}

/** "Insufficient" is `assessed` and not `sufficient`. Without `assessed`, nobody could tell. */
export type Verdict =
  | (Assessment & { assessed: true; sufficient: boolean })
  | (Assessment & { assessed: false; sufficient: false; cause: Cause | 'disagreement'; raw: string })

interface Reply {
  reason: string
  cites: string[]
  sufficient: boolean
  nextQuery?: string | null
}

// The reason comes first, so that the model has thought before it decides.
const properties = {
  reason: { type: 'string' },
  cites: { type: 'array', items: { type: 'string' } },
  sufficient: { type: 'boolean' },
}
const required = Object.keys(properties)

/** Strict structured output allows no optional key, so the model is asked for more than the reader insists on. */
const verdictSchema: ReadySchema = {
  json: {
    type: 'object',
    properties: { ...properties, nextQuery: { type: 'string' } },
    required: [...required, 'nextQuery'],
    additionalProperties: false,
  },
  check: readySchema(
    { type: 'object', properties: { ...properties, nextQuery: { type: ['string', 'null'] } }, required },
    'The verdict',
  ).check,
}

const stockPrompt: NonNullable<EvidenceOptions['prompt']> = ({ question, passages }) =>
  `${showEvidence(question, passages)}

Decide whether these passages alone answer every part of the question. Do not use what you know from elsewhere, and give no weight to a passage's length or place in the list.

Reply with only a JSON object:
- "reason": a sentence or two on what the passages establish and what is missing.
- "cites": the ids of the passages that you relied on, exactly as given.
- "sufficient": true or false.
- "nextQuery": a search query for what is missing, or "" if nothing is.`

function groundless({ sufficient, cites }: Reply, passages: readonly Evidence[]): string | undefined {
  if (sufficient && passages.length === 0) return 'The reply finds the evidence sufficient, and no passage was given.'
  return strayCitations(cites, passages)
}

function nextQueryOf(reply: Reply | undefined): { nextQuery?: string } {
  const nextQuery = reply?.nextQuery?.trim()
  return nextQuery ? { nextQuery } : {}
}

/**
 * Asks whether passages answer a question. A reply that cannot be read is never taken for a verdict.
 *
 * Each passage is shown as a line of JSON, so that none can pose as another or as the question. A model may still obey
 * what a passage says.
 */
export async function judgeEvidence(options: EvidenceOptions): Promise<Verdict> {
  checkOptions('judgeEvidence', options, [...askingNames, 'question', 'passages', 'bothOrders', 'prompt'])
  return judgeCounted(options, noTotals())
}

/** Counts into the caller's totals, which then outlive a cancel. */
export async function judgeCounted(options: EvidenceOptions, totals: Totals): Promise<Verdict> {
  const { model, onInvalid, settings, signal, question, passages, prompt = stockPrompt } = options
  if (typeof question !== 'string' || question.trim() === '') throw new TypeError('"question" must be some text.')
  if (typeof prompt !== 'function') throw new TypeError('"prompt" must be a function that returns the prompt.')
  checkEvidence(passages)
  const replies: Reply[] = []
  let [raw, repaired] = ['', false]
  const unassessed = (cause: Cause | 'disagreement', message: string): Verdict => ({
    sufficient: false,
    assessed: false,
    cause,
    reason: `judge_${cause}: ${message}`,
    cites: [],
    ...nextQueryOf(replies.find((reply) => !reply.sufficient)),
    raw,
    repaired,
    ...totals,
  })

  const ungrounded = (reply: Reply): string | undefined => groundless(reply, passages)
  for (const order of options.bothOrders && passages.length > 1 ? [passages, passages.toReversed()] : [passages]) {
    const asked = { model, onInvalid, settings, signal, ungrounded, prompt: prompt({ question, passages: order }) }
    const answer = await ask(asked, verdictSchema, totals)
    raw = answer.raw
    if (!answer.ok) return unassessed(answer.cause, answer.message)
    replies.push(answer.value)
    repaired ||= answer.repaired
  }

  const [first] = replies as [Reply]
  const { sufficient, reason, cites } = first
  const [said, opposite] = sufficient
    ? (['sufficient', 'insufficient'] as const)
    : (['insufficient', 'sufficient'] as const)
  if (replies.some((reply) => reply.sufficient !== sufficient)) {
    count(totals, 'disagreement', repaired)
    return unassessed('disagreement', `The judge said ${said}, and ${opposite} with the passages reversed.`)
  }
  count(totals, said, repaired)
  return { sufficient, assessed: true, reason, cites, ...nextQueryOf(first), repaired, ...totals }
}
