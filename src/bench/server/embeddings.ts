import { createHash } from 'node:crypto'
import * as v from 'valibot'
import type { EmbeddingRequest } from '../script/request.ts'
import type { Violation } from '../script/rule-names.ts'
import { tokensOf } from '../script/tokens.ts'
import { bracketed } from '../wire/shapes.ts'
import type { Route } from './routes.ts'

interface Accepted {
  asked: Pick<EmbeddingRequest, 'model' | 'inputs' | 'dimensions'>
  body: Record<string, unknown>
}

type Answer = Accepted | Violation

/** Han and kana have no spaces, so each character counts as a word. */
const words =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}\p{M}]){1,100}/gu

/** Each word adds to sixteen places that its hash picks, so texts are near as far as they share words. */
function vectorOf(text: string, size: number): Float32Array {
  const sums = new Float32Array(size)
  for (const word of new Set(text.normalize('NFKC').toLowerCase().match(words) ?? [text])) {
    const hash = createHash('sha512').update(word).digest()
    for (let at = 0; at < hash.length; at += 4) {
      const bits = hash.readUInt32LE(at)
      const place = (bits >>> 1) % size
      sums[place] = (sums[place] as number) + (bits & 1 ? 1 : -1)
    }
  }
  // In very few dimensions, the signs can cancel out.
  if (sums.every((sum) => sum === 0)) sums[0] = 1
  const length = Math.hypot(...sums)
  return sums.map((sum) => sum / length)
}

function usualSize(model: string, otherwise: number): number {
  return /3-large|gemini-embedding/.test(model) ? 3072 : otherwise
}

const size = v.nullish(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(4096)))
const text = v.pipe(v.string(), v.nonEmpty('It cannot be an empty string'))
const tokens = v.pipe(v.array(v.number()), v.nonEmpty())
const oneInput = v.union([text, tokens])
const inputs = v.pipe(v.array(oneInput), v.nonEmpty(), v.maxLength(2048))
const openAiRequest = v.object({
  model: v.optional(v.string(), ''),
  input: v.lazy((input) => (Array.isArray(input) && typeof input[0] !== 'number' ? inputs : oneInput)),
  dimensions: size,
  encoding_format: v.nullish(v.picklist(['float', 'base64'])),
})
const geminiRequest = v.object({
  content: v.object({ parts: v.pipe(v.array(v.looseObject({ text: v.optional(v.string()) })), v.nonEmpty()) }),
  outputDimensionality: size,
  embedContentConfig: v.nullish(v.object({ outputDimensionality: size })),
})
const geminiBatch = v.object({ requests: v.pipe(v.array(geminiRequest), v.nonEmpty(), v.maxLength(100)) })

function answer<Shape extends v.GenericSchema>(
  shape: Shape,
  json: unknown,
  accept: (request: v.InferOutput<Shape>) => Accepted,
): Answer {
  const read = v.safeParse(shape, json, { abortEarly: true })
  if (read.success) return accept(read.output)
  const [issue] = read.issues
  const param = bracketed(issue.path?.map(({ key }) => key as string | number) ?? [])
  return { rule: 'request-shape', param, message: `Invalid '${param}'. ${issue.message.slice(0, 200)}.` }
}

function openAiAnswer({ model, input, dimensions, encoding_format }: v.InferOutput<typeof openAiRequest>): Accepted {
  const each = (typeof input === 'string' || typeof input[0] === 'number' ? [input] : input) as (string | number[])[]
  const data = each.map((one, index) => {
    const vector = vectorOf(typeof one === 'string' ? one : one.join(' '), dimensions ?? usualSize(model, 1536))
    const embedding = encoding_format === 'base64' ? Buffer.from(vector.buffer).toString('base64') : [...vector]
    return { object: 'embedding', index, embedding }
  })
  const used = each.reduce((sum, one) => sum + (typeof one === 'string' ? tokensOf(one.length) : one.length), 0)
  const body = { object: 'list', data, model, usage: { prompt_tokens: used, total_tokens: used } }
  return { asked: { model, inputs: each, dimensions: dimensions ?? undefined }, body }
}

function geminiAnswer(requests: v.InferOutput<typeof geminiRequest>[], model: string, batch: boolean): Accepted {
  const inputs = requests.map(({ content }) => content.parts.map((part) => part.text ?? JSON.stringify(part)).join(' '))
  const sizes = requests.map((each) => each.outputDimensionality ?? each.embedContentConfig?.outputDimensionality)
  const embeddings = inputs.map((input, at) => ({ values: [...vectorOf(input, sizes[at] ?? usualSize(model, 768))] }))
  const body = batch ? { embeddings } : { embedding: embeddings[0] }
  return { asked: { model, inputs, dimensions: sizes[0] ?? undefined }, body }
}

export function embeddingsAnswer(
  { protocol, model = '', batch }: Extract<Route, { kind: 'embed' }>,
  json: unknown,
): Answer {
  if (protocol !== 'gemini') return answer(openAiRequest, json, openAiAnswer)
  if (!batch) return answer(geminiRequest, json, (request) => geminiAnswer([request], model, false))
  return answer(geminiBatch, json, ({ requests }) => geminiAnswer(requests, model, true))
}
