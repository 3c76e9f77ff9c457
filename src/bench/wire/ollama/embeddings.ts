import * as v from 'valibot'
import type { Violation } from '../../script/rule-names.ts'
import { tokensOf } from '../../script/tokens.ts'
import type { EmbedRoute } from '../definition.ts'
import { type Embedded, embedded, vectorOf, vectorSize } from '../embeddings.ts'
import { textOrList } from '../shapes.ts'

/** That of nomic-embed-text and embeddinggemma. */
const usualSize = 768

const model = v.pipe(v.string(), v.nonEmpty('model is required'))
const batchRequest = v.object({ model, input: v.nullish(textOrList(v.string()), ''), dimensions: vectorSize })
const singleRequest = v.object({ model, prompt: v.nullish(v.string(), '') })

/** `/api/embed` takes a batch, and the older `/api/embeddings` one prompt. With no text, both only load the model. */
export function ollamaEmbeddings({ batch }: EmbedRoute, json: unknown): Embedded | Violation {
  if (!batch) {
    return embedded(singleRequest, json, ({ model, prompt }) => ({
      asked: { model, inputs: prompt ? [prompt] : [] },
      body: { embedding: prompt ? [...vectorOf(prompt, usualSize)] : [] },
    }))
  }
  return embedded(batchRequest, json, ({ model, input, dimensions }) => {
    const inputs = input === '' ? [] : [input].flat()
    const embeddings = inputs.map((text) => [...vectorOf(text, dimensions ?? usualSize)])
    const used = inputs.reduce((sum, text) => sum + tokensOf(text.length), 0)
    return {
      asked: { model, inputs, dimensions: dimensions ?? undefined },
      body: { model, embeddings, prompt_eval_count: used },
    }
  })
}
