import { createHash } from 'node:crypto'
import { crc32 } from 'node:zlib'
import type { QdrantClient } from '@qdrant/js-client-rest'
import { checkOptions } from '../text/options.ts'
import { excerpt, messageOf } from '../text/words.ts'
import type { Backend, IndexedPassage, Lookup } from './indexing/backend.ts'
import { detailOf } from './indexing/backend.ts'
import { candidatesFor, type Fusion } from './indexing/fusion.ts'
import { type Manifest, notOurs } from './indexing/manifest.ts'
import { type IndexOptions, indexOver } from './indexing/passage-index.ts'
import { withoutPlural } from './indexing/terms.ts'
import { type Hit, type PassageIndex, RetrievalError } from './port.ts'

type Client = Pick<QdrantClient, 'getCollection' | 'createCollection' | 'upsert' | 'delete' | 'query'>

/** BM25's usual constants. The mean length is assumed, since a passage is weighed before the others are known. */
const bm25 = { k1: 1.2, b: 0.75, meanLength: 256 }

/** Qdrant takes only numbers and UUIDs as ids. */
function pointId(id: string): string {
  const hex = createHash('sha256').update(id).digest('hex')
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5')
}

/** The server multiplies each weight by its term's IDF. */
function sparseVector(terms: string[], weigh: (count: number) => number): { indices: number[]; values: number[] } {
  const counts = new Map<number, number>()
  for (const term of terms) {
    const index = crc32(withoutPlural(term))
    counts.set(index, (counts.get(index) ?? 0) + 1)
  }
  return { indices: [...counts.keys()], values: [...counts.values()].map(weigh) }
}

function statusOf(error: unknown): number | undefined {
  return (error as { status?: number } | undefined)?.status
}

class QdrantBackend implements Backend {
  readonly subject: string
  readonly hasGraph = false
  readonly #client: Client
  readonly #collection: string

  constructor(client: Client, collection: string) {
    this.#client = client
    this.#collection = collection
    this.subject = `The Qdrant collection "${excerpt(collection)}"`
  }

  async manifest(): Promise<Manifest | undefined> {
    try {
      const { config } = await this.#client.getCollection(this.#collection)
      const manifest = config.metadata?.tableread as Manifest | undefined
      if (!manifest) throw notOurs(this.subject, ' If it was, upgrade Qdrant to 1.16 or newer.')
      return manifest
    } catch (error) {
      if (statusOf(error) === 404) return undefined
      throw error
    }
  }

  async create(manifest: Manifest): Promise<void> {
    try {
      await this.#client.createCollection(this.#collection, {
        vectors: manifest.embedding ? { dense: { size: manifest.embedding.size, distance: 'Cosine' } } : {},
        sparse_vectors: { sparse: { modifier: 'idf' } },
        metadata: { tableread: manifest },
      })
    } catch (error) {
      // Another client may have been first.
      if (!(await this.manifest())) throw error
    }
  }

  async write(entries: IndexedPassage[]): Promise<void> {
    const points = entries.map(({ id, text, metadata, terms, vector }) => {
      const damping = bm25.k1 * (1 - bm25.b + (bm25.b * terms.length) / bm25.meanLength)
      const sparse = sparseVector(terms, (count) => (count * (bm25.k1 + 1)) / (count + damping))
      return { id: pointId(id), vector: { sparse, ...(vector && { dense: vector }) }, payload: { id, text, metadata } }
    })
    await this.#client.upsert(this.#collection, { wait: true, points })
  }

  async remove(ids: readonly string[]): Promise<void> {
    await this.#client.delete(this.#collection, { wait: true, points: ids.map(pointId) })
  }

  async search({ mode, terms, vector, limit }: Lookup): Promise<Hit[]> {
    if (mode === 'sparse' && terms.length === 0) return []
    const dense = { query: vector, using: 'dense' }
    const sparse = { query: sparseVector(terms, () => 1), using: 'sparse' }
    const prefetch = (terms.length > 0 ? [dense, sparse] : [dense]).map((list) => ({
      ...list,
      limit: candidatesFor(limit),
    }))
    const asked =
      mode === 'dense' ? dense : mode === 'sparse' ? sparse : { prefetch, query: { fusion: mode as Fusion } }
    const { points } = await this.#client.query(this.#collection, { ...asked, limit, with_payload: true })
    return points.map(({ id: point, payload, score }) => {
      const { id, text, metadata = {} } = (payload ?? {}) as Partial<Hit>
      if (typeof id === 'string' && typeof text === 'string') return { id, text, metadata, score }
      const problem = `${this.subject} has the point ${excerpt(String(point))}, which is no passage.`
      throw new RetrievalError('index_damaged', `${problem} Delete that point.`)
    })
  }

  explain(error: unknown): RetrievalError {
    const status = statusOf(error)
    const { data, cause } = error as { data?: { status?: { error?: string } }; cause?: { code?: string } }
    const said = detailOf(data?.status?.error ?? cause?.code ?? messageOf(error))
    if (status === 401 || status === 403) {
      return new RetrievalError('auth', `Qdrant refused the credentials (HTTP ${status}). Check the client's apiKey.`)
    }
    if (status === 404) return new RetrievalError('missing_collection', `${this.subject} does not exist.`)
    if (status && status < 500 && status !== 408 && status !== 429) {
      return new RetrievalError('rejected', `${this.subject} refused the request (HTTP ${status}): ${said}.`)
    }
    const problem = `${this.subject} is out of reach (${status ? `HTTP ${status}: ` : ''}${said}).`
    return new RetrievalError('unavailable', `${problem} Check that the server is running, and the client's url.`)
  }
}

/**
 * Passages in a collection of Qdrant 1.16 or newer, through your own `QdrantClient`. The server does the fusion.
 *
 * To run the adapters' suite on your own server, set `TABLEREAD_QDRANT_URL`, and `TABLEREAD_QDRANT_KEY` if it has one,
 * and run `npm run interop -- retrieval/qdrant` in a checkout. It makes and deletes collections named
 * `tableread-test-…`.
 */
export function qdrantRetriever(client: Client, options: IndexOptions & { collection: string }): PassageIndex {
  if (typeof client?.query !== 'function') {
    throw new TypeError('qdrantRetriever needs a QdrantClient. Run: npm install @qdrant/js-client-rest')
  }
  checkOptions('qdrantRetriever', options, ['collection', 'embedding'])
  if (typeof options.collection !== 'string' || !/^(?!\.+$)[^/\\]{1,255}$/.test(options.collection)) {
    throw new TypeError('"collection" must be a name of 1 to 255 characters, with no slash.')
  }
  return indexOver(new QdrantBackend(client, options.collection), options)
}
