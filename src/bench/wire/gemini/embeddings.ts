import * as v from 'valibot'
import type { Violation } from '../../script/rule-names.ts'
import type { EmbedRoute } from '../definition.ts'
import { type Embedded, embedded, usualSize, vectorOf, vectorSize } from '../embeddings.ts'

const geminiRequest = v.object({
  content: v.object({ parts: v.pipe(v.array(v.looseObject({ text: v.optional(v.string()) })), v.nonEmpty()) }),
  outputDimensionality: vectorSize,
  embedContentConfig: v.nullish(v.object({ outputDimensionality: vectorSize })),
})
const geminiBatch = v.object({ requests: v.pipe(v.array(geminiRequest), v.nonEmpty(), v.maxLength(100)) })

function geminiAnswer(requests: v.InferOutput<typeof geminiRequest>[], model: string, batch: boolean): Embedded {
  const inputs = requests.map(({ content }) => content.parts.map((part) => part.text ?? JSON.stringify(part)).join(' '))
  const sizes = requests.map((each) => each.outputDimensionality ?? each.embedContentConfig?.outputDimensionality)
  const embeddings = inputs.map((input, at) => ({ values: [...vectorOf(input, sizes[at] ?? usualSize(model, 768))] }))
  const body = batch ? { embeddings } : { embedding: embeddings[0] }
  return { asked: { model, inputs, dimensions: sizes[0] ?? undefined }, body }
}

export function geminiEmbeddings({ model = '', batch }: EmbedRoute, json: unknown): Embedded | Violation {
  if (!batch) return embedded(geminiRequest, json, (request) => geminiAnswer([request], model, false))
  return embedded(geminiBatch, json, ({ requests }) => geminiAnswer(requests, model, true))
}
