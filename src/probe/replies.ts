import { parseObject } from '../model/fields.ts'
import type { Item } from '../model/items.ts'
import { excerpt, plural } from '../text/words.ts'
import type { Answer, ProbeClient } from './client.ts'
import { broken, modelChoice, type ProbeFinding, passed } from './findings.ts'

/** A server that streams has split a reply of this many characters. */
const longReply = 200
const tightLimit = 16
/** No tokenizer packs this many characters of counting into one token. */
const maxCharactersPerToken = 12

export const user = (content: string): Item => ({ type: 'input', role: 'user', content })
export const quoted = (text: string): string => `"${excerpt(text.trim(), 80)}"`

/** Why the model gave no usable reply, if the stop reason says that. */
export function stoppedShort({ stop }: Answer): ProbeFinding | undefined {
  if (stop === 'length') return modelChoice('The model used up its output limit first.')
  if (stop === 'refusal') return modelChoice('The model refused.')
  return stop === 'content_filter' ? modelChoice('A content filter stopped the reply.') : undefined
}

export const plainRequest = { items: [user('Count from one to forty in words, separated by commas.')] }

export function streaming(answer: Answer): ProbeFinding {
  const { pieces, text } = answer
  if (pieces > 1) return passed(`The reply came in ${plural(pieces, 'piece')}.`)
  if (text.length < longReply) {
    return stoppedShort(answer) ?? modelChoice(`The reply was too short to show streaming: ${quoted(text)}.`)
  }
  const fix = 'The server or a proxy collects the reply before it sends it. Turn on its streaming.'
  return broken(`All ${plural(text.length, 'character')} came in one piece.`, fix)
}

export function usage({ usage: { inputTokens, outputTokens }, text }: Answer): ProbeFinding {
  const detail = `The server counted ${inputTokens} tokens in and ${outputTokens} out.`
  if (inputTokens > 0 && (outputTokens > 0 || text === '')) return passed(detail)
  return broken(detail, 'Make the server report usage in streams. Until then, token counts and budgets are wrong.')
}

export const structuredFix = 'Turn on JSON Schema output in the server, or ask for JSON in the prompt and validate it.'

export async function structured(client: ProbeClient): Promise<ProbeFinding> {
  // The prompt names no key, so a reply that fits shows that the schema arrived.
  const answer = await client.ask({
    items: [user('What is the capital of France? Answer in JSON.')],
    outputSchema: {
      type: 'object',
      properties: { chosen_city: { type: 'string', enum: ['Lima', 'Paris', 'Oslo'] } },
      required: ['chosen_city'],
      additionalProperties: false,
    },
  })
  const { chosen_city: city, ...others } = parseObject(answer.text) ?? {}
  const fits = Object.keys(others).length === 0 && ['Lima', 'Paris', 'Oslo'].includes(city as string)
  if (fits && city === 'Paris') return passed('The reply fits the schema.')
  if (fits) return modelChoice(`The reply fits the schema, and its answer is wrong: ${city} for Paris.`)
  const detail = `The server took the schema and did not enforce it: ${quoted(answer.text)}.`
  return stoppedShort(answer) ?? broken(detail, structuredFix)
}

export const lengthFix = 'Make the server honour the output limit, and report the stop reason for it.'

export async function length(client: ProbeClient): Promise<ProbeFinding> {
  const answer = await client.ask({
    items: [user('Count from one to two hundred in words, separated by commas.')],
    settings: { maxOutputTokens: tightLimit },
  })
  const { stop, text, usage } = answer
  // Some providers do not count reasoning against the limit.
  const tokens = usage.outputTokens - (usage.reasoningTokens ?? 0)
  if (tokens > 2 * tightLimit || text.length > maxCharactersPerToken * tightLimit) {
    const size = tokens > 0 ? plural(tokens, 'token') : plural(text.length, 'character')
    return broken(`The limit was ${tightLimit} tokens, and the reply has ${size}.`, lengthFix)
  }
  if (stop === 'length') return passed(`A limit of ${tightLimit} tokens stopped the reply, and the server said so.`)
  if (tokens < tightLimit) {
    return stoppedShort(answer) ?? modelChoice(`The model stopped before the limit: ${quoted(text)}.`)
  }
  const detail = `The reply reached the limit of ${tightLimit} tokens, and its stop reason is "${stop}".`
  return stoppedShort(answer) ?? broken(detail, `${lengthFix} Until then, a cut reply looks whole.`)
}
