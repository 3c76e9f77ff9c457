import * as v from 'valibot'
import type { Violation } from '../../script/rule-names.ts'
import { tokensOf } from '../../script/tokens.ts'
import { type Embedded, embedded, usualSize, vectorOf, vectorSize } from '../embeddings.ts'

const text = v.pipe(v.string(), v.nonEmpty('It cannot be an empty string'))
const tokens = v.pipe(v.array(v.number()), v.nonEmpty())
const oneInput = v.union([text, tokens])
const inputs = v.pipe(v.array(oneInput), v.nonEmpty(), v.maxLength(2048))
const openAiRequest = v.object({
  model: v.optional(v.string(), ''),
  input: v.lazy((input) => (Array.isArray(input) && typeof input[0] !== 'number' ? inputs : oneInput)),
  dimensions: vectorSize,
  encoding_format: v.nullish(v.picklist(['float', 'base64'])),
})

function openAiAnswer({ model, input, dimensions, encoding_format }: v.InferOutput<typeof openAiRequest>): Embedded {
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

export function openAiEmbeddings(json: unknown): Embedded | Violation {
  return embedded(openAiRequest, json, openAiAnswer)
}
