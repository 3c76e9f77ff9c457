import { unlessAborted } from '../../model/abort.ts'
import { plural } from '../../text/words.ts'
import {
  checkMode,
  checkRequest,
  type Passage,
  type PassageIndex,
  RetrievalError,
  type SearchMode,
  type SearchRequest,
  type SearchResult,
  searchModes,
} from '../port.ts'
import type { Backend } from './backend.ts'
import { checkEmbeddingModel, type EmbeddingModel, embed } from './embedding.ts'
import { ranked } from './fusion.ts'
import { checkFormat, checkModel, checkSize, formatVersion, type Manifest } from './manifest.ts'
import { checkIds, checkPassages, inBatches } from './passages.ts'
import { passageTerms, queryTerms } from './terms.ts'

export interface IndexOptions {
  /** Any embedding model of the AI SDK. Without one, the modes that need vectors are not offered. */
  embedding?: EmbeddingModel
}

/** Lucene refuses a query of more than 1,024 clauses. */
const maxQueryTerms = 1000
const vectorModes: readonly SearchMode[] = ['dense', 'rrf', 'dbsf']

/** What every adapter shares: the checks, the embedding and the form of a result. */
class Index {
  readonly modes: readonly SearchMode[]
  readonly #backend: Backend
  readonly #model: EmbeddingModel | undefined
  #writing: Promise<unknown> = Promise.resolve()

  constructor(backend: Backend, model: EmbeddingModel | undefined) {
    checkEmbeddingModel(model)
    this.#backend = backend
    this.#model = model
    this.modes = searchModes.filter((mode) =>
      vectorModes.includes(mode) ? model : mode !== 'graph' || backend.hasGraph,
    )
  }

  async search(request: SearchRequest, signal: AbortSignal | undefined): Promise<SearchResult> {
    const { query, mode, limit } = checkRequest(request)
    const { subject } = this.#backend
    checkMode(mode, this.modes, subject, vectorModes.includes(mode) ? ' Give it an "embedding" model.' : '')
    const terms = mode === 'dense' ? [] : queryTerms(query)
    if (terms.length > maxQueryTerms) throw new TypeError('"query" has more than 1,000 different words. Shorten it.')
    const manifest = await this.#existing(signal)
    const [vector] = this.#model && mode !== 'sparse' ? await embed(this.#model, [query.toWellFormed()], signal) : []
    if (vector) checkSize(subject, manifest, vector)
    const hits = await this.#call(signal, () => this.#backend.search({ mode, terms, vector, limit }))
    return { mode, passages: ranked(hits) }
  }

  async add(given: readonly Passage[], signal: AbortSignal | undefined): Promise<void> {
    const passages = checkPassages(given)
    await this.#inTurn(signal, async () => {
      let manifest = await this.#manifest(signal)
      let done = 0
      for (const batch of inBatches(passages, await this.#model?.maxEmbeddingsPerCall)) {
        try {
          manifest = await this.#write(batch, manifest, signal)
          done += batch.length
        } catch (error) {
          if (done > 0 && error instanceof RetrievalError) {
            error.message += ` It had stored the first ${plural(done, 'passage')}, and a repeat does no harm.`
          }
          throw error
        }
      }
    })
  }

  async remove(ids: readonly string[]): Promise<void> {
    checkIds('The argument of remove()', ids)
    await this.#inTurn(undefined, async () => {
      await this.#existing(undefined)
      if (ids.length > 0) await this.#call(undefined, () => this.#backend.remove(ids))
    })
  }

  async #write(batch: Required<Passage>[], known: Manifest | undefined, signal?: AbortSignal): Promise<Manifest> {
    const [backend, model] = [this.#backend, this.#model]
    const texts = batch.map(({ text }) => text)
    const vectors = model ? await embed(model, texts, signal) : []
    if (!known) {
      const embedding = model && { model: model.modelId, size: (vectors[0] as number[]).length }
      await this.#call(signal, () => backend.create({ format: formatVersion, embedding }))
    }
    const manifest = known ?? (await this.#existing(signal))
    checkModel(backend.subject, manifest, model?.modelId)
    for (const vector of vectors) checkSize(backend.subject, manifest, vector)
    const entries = batch.map((passage, at) => ({ ...passage, terms: passageTerms(passage.text), vector: vectors[at] }))
    await this.#call(signal, () => backend.write(entries))
    return manifest
  }

  /** Read each time, because another process may have dropped or rebuilt the index. */
  async #manifest(signal: AbortSignal | undefined): Promise<Manifest | undefined> {
    const manifest = await this.#call(signal, () => this.#backend.manifest())
    if (manifest) checkFormat(this.#backend.subject, manifest.format)
    if (manifest && this.#model) checkModel(this.#backend.subject, manifest, this.#model.modelId)
    return manifest
  }

  async #existing(signal: AbortSignal | undefined): Promise<Manifest> {
    const manifest = await this.#manifest(signal)
    if (manifest) return manifest
    const message = `${this.#backend.subject} does not exist. Check the name, or add passages to create it.`
    throw new RetrievalError('missing_collection', message)
  }

  #call<Result>(signal: AbortSignal | undefined, work: () => Promise<Result>): Promise<Result> {
    return unlessAborted(signal, () =>
      work().catch((error) => {
        throw error instanceof RetrievalError ? error : this.#backend.explain(error)
      }),
    )
  }

  /** Writes land in the order in which they were asked for, however long each takes to embed. */
  #inTurn(signal: AbortSignal | undefined, work: () => Promise<void>): Promise<void> {
    const turn = this.#writing.then(work)
    this.#writing = turn.catch(() => {})
    return unlessAborted(signal, () => turn)
  }
}

export function indexOver(backend: Backend, { embedding }: IndexOptions): PassageIndex {
  const index = new Index(backend, embedding)
  return {
    modes: index.modes,
    search: (request, options) => index.search(request, options?.signal),
    add: (passages, options) => index.add(passages, options?.signal),
    remove: (ids) => index.remove(ids),
  }
}
