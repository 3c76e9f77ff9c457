import { checkOptions, is } from '../text/options.ts'
import { didYouMean, excerpt } from '../text/words.ts'

export const searchModes = ['sparse', 'dense', 'rrf', 'dbsf', 'graph'] as const

/** The union is open: later releases may add modes. */
export type SearchMode = (typeof searchModes)[number]

export interface Passage {
  id: string
  text: string
  /** Any JSON object. It is given back with each hit, and is not searched. */
  metadata?: Record<string, unknown>
  /** The ids of related passages, for `graph` mode. */
  links?: readonly string[]
}

export interface Hit {
  id: string
  text: string
  metadata: Record<string, unknown>
  /** Higher is better. Scores compare only within one result. */
  score: number
}

export interface SearchRequest {
  /**
   * Plain text. No character in it is syntax. SQLite stems English words, and the other engines match only regular
   * plurals. Scripts without spaces are matched in pairs of characters, so set a word of one character apart: `猫 在哪`.
   */
  query: string
  mode: SearchMode
  /** 10 if left out. */
  limit?: number
}

export interface SearchResult {
  /** The mode that produced these passages. */
  mode: SearchMode
  /** Best first. Empty means that nothing matched, never that something failed. */
  passages: Hit[]
}

/** A search fails with a `RetrievalError`, or with the signal's reason once that is aborted. */
export interface Retriever {
  readonly modes?: readonly SearchMode[]
  search(request: SearchRequest, options?: { signal?: AbortSignal }): Promise<SearchResult>
}

export interface PassageIndex extends Retriever {
  readonly modes: readonly SearchMode[]
  /** Replaces passages that have the same id. The first passage creates the index. */
  add(passages: readonly Passage[], options?: { signal?: AbortSignal }): Promise<void>
  /** An id that is not there is no error. */
  remove(ids: readonly string[]): Promise<void>
}

export const retrievalCodes = [
  'unsupported_mode',
  'unavailable',
  'auth',
  'missing_collection',
  'wrong_vector_size',
  'wrong_embedding_model',
  'embedding_failed',
  'index_too_new',
  'index_damaged',
  'rejected',
] as const

/** The union is open. */
export type RetrievalCode = (typeof retrievalCodes)[number]

/** Decide by `code`, never by the message. It has no `cause`, because a client's errors may hold its key. */
export class RetrievalError extends Error {
  override readonly name = 'RetrievalError'
  readonly code: RetrievalCode

  constructor(code: RetrievalCode, message: string) {
    super(message)
    this.code = code
  }
}

const maxQueryLength = 10_000
export const maxHits = 1000

export function checkMode(mode: SearchMode, supported: readonly SearchMode[], subject: string, cure = ''): void {
  if (supported.includes(mode)) return
  const offer = `It has ${supported.join(', ')}.`
  if (mode === undefined) throw new RetrievalError('unsupported_mode', `${subject} needs a "mode". ${offer}`)
  const hint = searchModes.includes(mode) ? cure : didYouMean(String(mode), supported)
  const message = `${subject} has no mode "${excerpt(String(mode))}". ${offer}${hint}`
  throw new RetrievalError('unsupported_mode', message)
}

export function checkQuery(name: string, text: string): string {
  if (typeof text !== 'string' || text.trim() === '') throw new TypeError(`"${name}" must be some text.`)
  if (text.length <= maxQueryLength) return text
  throw new TypeError(`"${name}" is longer than ${maxQueryLength.toLocaleString('en')} characters. Shorten it.`)
}

export function checkRequest(request: SearchRequest): Required<SearchRequest> {
  checkOptions('search()', request, { query: is.anything, mode: is.anything, limit: is.whole(1, maxHits) })
  const { query, mode, limit = 10 } = request
  return { query: checkQuery('query', query), mode, limit }
}

/** For the result of a retriever that may not be ours. */
export function checkResult(result: SearchResult): SearchResult {
  const isHit = (hit: Hit): boolean => typeof hit?.id === 'string' && typeof hit.text === 'string'
  if (typeof result?.mode === 'string' && Array.isArray(result.passages) && result.passages.every(isHit)) return result
  throw new TypeError(
    `A retriever's search() must give { mode, passages }, with a string "id" and "text" in each passage.`,
  )
}
