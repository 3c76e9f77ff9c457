import type { Driver } from 'neo4j-driver'
import { checkOptions, checkValue, is } from '../text/options.ts'
import { messageOf } from '../text/words.ts'
import type { Backend, IndexedPassage, Lookup } from './indexing/backend.ts'
import { detailOf } from './indexing/backend.ts'
import { candidatesFor, fuse, ranked } from './indexing/fusion.ts'
import { type Manifest, notOurs } from './indexing/manifest.ts'
import { type IndexOptions, indexOver } from './indexing/passage-index.ts'
import { withoutPlural } from './indexing/terms.ts'
import { type Cypher, cypherFor } from './neo4j-cypher.ts'
import { type Hit, type PassageIndex, RetrievalError } from './port.ts'

interface Neo4jOptions extends IndexOptions {
  /** The label of the passages' nodes. */
  collection: string
  database?: string
  /** How many relationships `graph` mode follows from a match: 1 to 5, and 1 if left out. */
  hops?: number
  /** The types of relationship that it follows, in either direction. All, if left out. */
  relationships?: readonly string[]
}

type Client = Pick<Driver, 'session' | 'executeQuery' | 'executeQueryBookmarkManager'>

/** `text` is null for a node that is no passage of this collection. */
interface Row {
  node: string
  id: string
  text: string | null
  metadata: string | null
  score: number
}

const shareKeptPerHop = 0.5
/** A hub may have any number of neighbours, so each hop keeps only the best. */
const maxHopWidth = 1000

function hitsOf(rows: Row[]): Hit[] {
  return rows.flatMap(({ id, text, metadata, score }) =>
    text === null ? [] : { id, text, metadata: JSON.parse(metadata ?? '{}'), score },
  )
}

class Neo4jBackend implements Backend {
  readonly subject: string
  readonly hasGraph = true
  readonly #driver: Client
  readonly #options: Neo4jOptions
  readonly #cypher: Cypher

  constructor(driver: Client, options: Neo4jOptions) {
    this.#driver = driver
    this.#options = options
    this.#cypher = cypherFor(options.collection)
    this.subject = `The Neo4j collection "${options.collection}"`
  }

  async manifest(): Promise<Manifest | undefined> {
    const [row] = await this.#read<{ manifest: string | null; taken: boolean }>(this.#cypher.manifest)
    if (row?.manifest) return JSON.parse(row.manifest)
    if (row?.taken) throw notOurs(this.subject)
    return undefined
  }

  /** The manifest comes last, so that a creation that was cut short is done again. */
  async create(manifest: Manifest): Promise<void> {
    const { createIndexes, createVectorIndex, awaitIndex, indexes, createManifest } = this.#cypher
    const size = manifest.embedding?.size
    for (const statement of size ? [...createIndexes, createVectorIndex] : createIndexes) {
      await this.#write(statement, { size })
    }
    for (const index of size ? Object.values(indexes) : [indexes.words]) await this.#write(awaitIndex, { index })
    await this.#write(createManifest, { manifest: JSON.stringify(manifest) })
  }

  write(entries: IndexedPassage[]): Promise<void> {
    const rows = entries.map(({ metadata, terms, vector, ...passage }) => ({
      ...passage,
      metadata: JSON.stringify(metadata),
      terms: terms.map(withoutPlural).join(' '),
      vector: vector ?? null,
    }))
    return this.#write(this.#cypher.write, { rows })
  }

  remove(ids: readonly string[]): Promise<void> {
    return this.#write(this.#cypher.remove, { ids })
  }

  async search({ mode, terms, vector, limit }: Lookup): Promise<Hit[]> {
    if (mode === 'sparse') return this.#sparse(terms, limit)
    if (mode === 'dense') return this.#dense(vector, limit)
    const candidates = candidatesFor(limit)
    const lists = await Promise.all([this.#dense(vector, candidates), this.#sparse(terms, candidates)])
    return mode === 'graph' ? this.#widen(fuse('rrf', lists, limit), limit) : fuse(mode, lists, limit)
  }

  explain(error: unknown): RetrievalError {
    const code = String((error as { code?: string }).code)
    const said = detailOf(messageOf(error))
    if (code.includes('.Security.')) {
      return new RetrievalError(
        'auth',
        `Neo4j refused the credentials (${code}). Check the driver's user and password.`,
      )
    }
    if (code.endsWith('.DatabaseNotFound') || /no such (fulltext|vector) schema index/i.test(said)) {
      return new RetrievalError('missing_collection', `${this.subject} cannot be found: ${said}.`)
    }
    if (/^Neo\.(Client|Database)Error\./.test(code)) {
      return new RetrievalError('rejected', `${this.subject} refused the request (${code}): ${said}.`)
    }
    const problem = `${this.subject} is out of reach (${said}).`
    return new RetrievalError('unavailable', `${problem} Check that the server is running, and the driver's address.`)
  }

  async #sparse(terms: string[], limit: number): Promise<Hit[]> {
    if (terms.length === 0) return []
    const query = terms.map((term) => `"${withoutPlural(term)}"`).join(' ')
    return hitsOf(await this.#read(this.#cypher.sparse, { index: this.#cypher.indexes.words, query, limit }))
  }

  async #dense(vector: number[] | undefined, limit: number): Promise<Hit[]> {
    if (!vector) return []
    // The index is approximate, and looks only as widely as it is asked to.
    const asked = { index: this.#cypher.indexes.vectors, vector, limit, candidates: candidatesFor(limit) }
    return hitsOf(await this.#read(this.#cypher.dense, asked))
  }

  /** One hop at a time, because the number of paths grows much faster than the number of nodes. */
  async #widen(matches: Hit[], limit: number): Promise<Hit[]> {
    const { hops = 1, relationships: types = null } = this.#options
    const best = new Map(matches.map((hit) => [hit.id, hit]))
    let from = await this.#read<Row>(this.#cypher.locate, { hits: matches.map(({ id, score }) => ({ id, score })) })
    for (let hop = 0; hop < hops && from.length > 0; hop++) {
      const nodes = from.map(({ node, score }) => ({ node, score: score * shareKeptPerHop }))
      from = await this.#read(this.#cypher.neighbours, { nodes, types, limit: maxHopWidth })
      for (const hit of hitsOf(from)) if (hit.score > (best.get(hit.id)?.score ?? 0)) best.set(hit.id, hit)
    }
    return ranked(best.values()).slice(0, limit)
  }

  /** Not `executeQuery`, which would try a server that is down for 30 seconds. */
  async #read<Found = Row>(statement: string, parameters: object = {}): Promise<Found[]> {
    const { database, collection } = this.#options
    const bookmarkManager = this.#driver.executeQueryBookmarkManager
    const session = this.#driver.session({ database, bookmarkManager, defaultAccessMode: 'READ' })
    try {
      const { records } = await session.run(statement, { ...parameters, collection })
      return records.map((record) => record.toObject() as Found)
    } finally {
      await session.close()
    }
  }

  async #write(statement: string, parameters: object): Promise<void> {
    const { database, collection } = this.#options
    await this.#driver.executeQuery(statement, { ...parameters, collection }, { database })
  }
}

/** Passages as nodes of Neo4j 5.26 or newer, through your own driver. It alone has `graph` mode. */
export function neo4jRetriever(driver: Client, options: Neo4jOptions): PassageIndex {
  if (typeof driver?.executeQuery !== 'function') {
    throw new TypeError('neo4jRetriever needs the result of neo4j.driver(…). Run: npm install neo4j-driver')
  }
  checkOptions('neo4jRetriever', options, ['collection', 'embedding', 'database', 'hops', 'relationships'])
  checkValue('"hops"', options.hops, is.whole(1, 5))
  if (!Array.isArray(options.relationships ?? [])) throw new TypeError('"relationships" must be a list of types.')
  return indexOver(new Neo4jBackend(driver, { ...options }), options)
}
