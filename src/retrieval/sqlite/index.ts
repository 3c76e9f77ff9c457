import { checkOptions } from '../../text/options.ts'
import { type IndexOptions, indexOver } from '../indexing/passage-index.ts'
import type { PassageIndex } from '../port.ts'
import { SqliteBackend } from './backend.ts'

/** An index in one file, or in `:memory:`. The file is made by the first `add`, never by a search. */
export function sqliteRetriever(
  path: string,
  options: IndexOptions = {},
): PassageIndex & Disposable & { close(): void } {
  if (typeof path !== 'string' || path === '') throw new TypeError(`sqliteRetriever needs a path, or ':memory:'.`)
  checkOptions('sqliteRetriever', options, ['embedding'])
  const backend = new SqliteBackend(path)
  const close = (): void => backend.close()
  return { ...indexOver(backend, options), close, [Symbol.dispose]: close }
}
