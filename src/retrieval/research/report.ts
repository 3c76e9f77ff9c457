import { type Answer, type Asking, askCounted } from '../../judge/ask.ts'
import type { Totals } from '../../judge/outcomes.ts'
import { showEvidence, strayCitations } from '../../judge/passages.ts'
import type { Hit } from '../port.ts'

interface ReportInput {
  question: string
  passages: readonly Hit[]
  sufficient: boolean
}

interface Report {
  answer: string
  cites: string[]
}

export type ReportPrompt = (given: ReportInput) => string

const schema = {
  type: 'object',
  properties: { answer: { type: 'string' }, cites: { type: 'array', items: { type: 'string' } } },
  required: ['answer', 'cites'],
  additionalProperties: false,
} as const

const stockPrompt: ReportPrompt = ({ question, passages, sufficient }) =>
  `${showEvidence(question, passages)}

The search is over. Answer the question from these passages alone, in the question's language.${
    sufficient ? '' : ' They may not be enough: say what they establish and what is still unknown, and do not guess.'
  }

Reply with only a JSON object:
- "answer": the answer, with the id of the supporting passage in square brackets after each claim.
- "cites": the ids of all the passages that you cited, exactly as given.`

/** An omission, a check box or an editor's remark. */
const punctuation = /^(?:[^\p{L}\p{N}]+|x|sic)$/iu

const narrowBrackets = /(?<!\w)\[\^?([^[\]\n]+)\](?!\()/g
/** These are never an index or a link. Some models cite in them whatever the language, with a place after a dagger. */
const wideBrackets = /[【［〔〖]([^【［〔〖[\]】］〕〗\n†]+)(?:†[^【［〔〖】］〕〗\n]*)?[】］〕〗]/g

/** What the text cites in brackets. Code, links, `list[0]` and brackets quoted from a passage cite nothing. */
function citedInText(answer: string, passages: readonly Hit[]): string[] {
  const ids = new Set(passages.map(({ id }) => id))
  const prose = answer.replace(/`[^`]*`/g, '')
  const idFor = (written: string): string => (ids.has(written) ? written : written.normalize('NFKC'))
  return [...prose.matchAll(narrowBrackets), ...prose.matchAll(wideBrackets)].flatMap(([whole, inside = '']) => {
    if (passages.some(({ id, text }) => id.includes(whole) || text.includes(whole))) return []
    if (ids.has(inside)) return inside
    return punctuation.test(inside) ? [] : inside.split(/[,;，；、،]/).map((id) => idFor(id.trim()))
  })
}

function groundless({ answer, cites }: Report, { passages, sufficient }: ReportInput): string | undefined {
  if (answer.trim() === '') return 'The answer is blank.'
  if (sufficient && cites.length === 0) return 'The answer cites no passage.'
  return strayCitations(cites, passages)
}

/** The report's `cites` has each id once, with those that only its text names. */
export async function askReport(
  asking: Asking,
  totals: Totals,
  given: ReportInput,
  prompt = stockPrompt,
): Promise<Answer<Report>> {
  const withAllCites = ({ answer, cites }: Report): Report => {
    // Another prompt may give brackets another meaning.
    const inText = prompt === stockPrompt ? citedInText(answer, given.passages) : []
    return { answer, cites: [...new Set([...cites, ...inText])] }
  }
  const ungrounded = (report: Report): string | undefined => groundless(withAllCites(report), given)
  const report = await askCounted({ ...asking, prompt: prompt(given), ungrounded }, schema, totals)
  return report.ok ? { ...report, value: withAllCites(report.value) } : report
}
