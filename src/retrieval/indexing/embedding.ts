import { unlessAborted } from '../../model/abort.ts'
import { excerpt, messageOf, plural } from '../../text/words.ts'
import { RetrievalError } from '../port.ts'
import { detailOf } from './backend.ts'

/** The part of the AI SDK's embedding model that is used. Versions 2 to 4 of its specification all have it. */
export interface EmbeddingModel {
  readonly modelId: string
  readonly maxEmbeddingsPerCall?: PromiseLike<number | undefined> | number | undefined
  doEmbed(options: { values: string[]; abortSignal?: AbortSignal }): PromiseLike<{ embeddings: number[][] }>
}

export function checkEmbeddingModel(model: EmbeddingModel | undefined): void {
  if (model === undefined || (typeof model?.doEmbed === 'function' && typeof model.modelId === 'string')) return
  throw new TypeError(`"embedding" must be an embedding model, such as openai.embedding('text-embedding-3-small').`)
}

function failed(model: EmbeddingModel, problem: string): RetrievalError {
  return new RetrievalError('embedding_failed', `The embedding model "${excerpt(model.modelId)}" ${problem}.`)
}

function failedRequest(model: EmbeddingModel, error: unknown): RetrievalError {
  const status = (error as { statusCode?: number } | undefined)?.statusCode
  if (status === 401 || status === 403) return failed(model, `refused the credentials (HTTP ${status}). Check the key`)
  return failed(model, `failed${status ? ` (HTTP ${status})` : ''}: ${detailOf(messageOf(error))}`)
}

/** Vectors of length 1, so that a dot product is a cosine. It makes one request, and never retries. */
export async function embed(model: EmbeddingModel, values: string[], signal?: AbortSignal): Promise<number[][]> {
  const given = await unlessAborted(signal, () => model.doEmbed({ values, abortSignal: signal })).catch((error) => {
    signal?.throwIfAborted()
    throw failedRequest(model, error)
  })
  const embeddings = given?.embeddings
  if (!Array.isArray(embeddings) || !embeddings.every((vector) => typeof vector?.reduce === 'function')) {
    throw failed(model, 'must give { embeddings } from doEmbed, with a list of numbers for each text')
  }
  if (embeddings.length !== values.length) {
    throw failed(model, `gave ${plural(embeddings.length, 'vector')} for ${plural(values.length, 'text')}`)
  }
  return embeddings.map((vector, at) => {
    const length = Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0))
    if (length > 0 && Number.isFinite(length)) return Array.from(vector, (value) => value / length)
    throw failed(model, `gave a vector that is empty, zero or not finite for "${excerpt(values[at] as string, 60)}"`)
  })
}
