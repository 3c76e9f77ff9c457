import { masker } from '../../secrets/masker.ts'
import { excerpt } from '../../text/words.ts'
import type { Hit, Passage, SearchMode } from '../port.ts'
import type { Manifest } from './manifest.ts'

export interface IndexedPassage extends Required<Passage> {
  terms: string[]
  vector: number[] | undefined
}

export interface Lookup {
  mode: SearchMode
  /** None if the query has no letter or digit. */
  terms: string[]
  /** There unless the mode is `sparse`, or the index has no embedding model. */
  vector: number[] | undefined
  limit: number
}

/** What differs from one engine to another. All that it is given has been checked. */
export interface Backend {
  /** Opens a sentence, as in `The Qdrant collection "docs"`. */
  readonly subject: string
  readonly hasGraph: boolean
  /** Undefined if the index does not exist yet. */
  manifest(): Promise<Manifest | undefined>
  /** Does nothing if another process has just created it. */
  create(manifest: Manifest): Promise<void>
  write(entries: IndexedPassage[]): Promise<void>
  remove(ids: readonly string[]): Promise<void>
  search(lookup: Lookup): Promise<Hit[]>
  /** Names what the engine's client threw. */
  explain(error: unknown): unknown
}

/** What a client or a server said, fit for an error. A message about credentials may quote them, in any form. */
export function detailOf(message: string): string {
  if (/api.?key|bearer|authori[sz]|header\b|credential|secret|password|\bsk-/i.test(message)) {
    return 'a message about the credentials, which is left out'
  }
  return excerpt(
    masker()
      .text(message.slice(0, 2000))
      .replace(/(?<=:\/\/)[^\s/@]+@|\?\S+/g, ''),
    400,
  ).replace(/\.$/, '')
}
