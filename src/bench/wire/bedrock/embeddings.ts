import * as v from 'valibot'
import type { Violation } from '../../script/rule-names.ts'
import { tokensOf } from '../../script/tokens.ts'
import type { EmbedRoute } from '../definition.ts'
import { type Embedded, embedded, vectorOf, vectorSize } from '../embeddings.ts'

const titanRequest = v.object({ inputText: v.pipe(v.string(), v.nonEmpty()), dimensions: vectorSize })

export function isTitanEmbeddings(model = ''): boolean {
  return model.includes('amazon.titan-embed-text')
}

export function titanEmbeddings({ model = '' }: EmbedRoute, json: unknown): Embedded | Violation {
  return embedded(titanRequest, json, ({ inputText, dimensions }) => {
    const embedding = [...vectorOf(inputText, dimensions ?? (model.includes('-v1') ? 1536 : 1024))]
    return {
      asked: { model, inputs: [inputText], dimensions: dimensions ?? undefined },
      body: { embedding, inputTextTokenCount: tokensOf(inputText.length) },
    }
  })
}
