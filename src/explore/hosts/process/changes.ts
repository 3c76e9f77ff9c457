import { join, matchesGlob } from 'node:path'
import pMap from 'p-map'
import {
  compareTrees,
  filesAtOnce,
  type Rewrite,
  type ScanOptions,
  scanTree,
  type TreeEntry,
} from '../../../process/file-tree.ts'
import { holdsDependencies } from './survey.ts'
import type { Copy } from './workspace.ts'

export interface FileState {
  /** Equal for equal contents. */
  digest: string
  /** For a message, as in "is a directory". Absent for a file whose `text` says it. */
  telling?: string
  text?: string
}

/** What a run has done to its copy, by path with forward slashes. A path that is as it was is left out. */
export type Changes = ReadonlyMap<string, FileState>

export const directory: FileState = { digest: 'directory', telling: 'is a directory' }

async function stateOf(entry: TreeEntry | undefined, rewrite: Rewrite): Promise<FileState> {
  if (!entry) return { digest: 'removed', telling: 'is removed' }
  if (entry.type === 'folder') return directory
  const contents = await entry.read(rewrite)
  if (!contents) return { digest: 'unreadable', telling: 'cannot be read' }
  const digest = `${entry.type} ${entry.executable} ${contents.digest}`
  if (entry.type !== 'file') return { digest, telling: entry.type === 'link' ? 'is a link' : 'is a special file' }
  const { text } = contents
  return text === undefined ? { digest, telling: `has ${entry.size.toLocaleString('en')} bytes` } : { digest, text }
}

/** Call it before the run. The function that it gives reads only the files that have been touched since. */
export async function watchChanges(copy: Copy, ignore: readonly string[]): Promise<() => Promise<Changes>> {
  const visit: ScanOptions['visit'] = (path, { type }) => {
    const isIgnored = ignore.some((glob) => matchesGlob(path, glob))
    return isIgnored || (type === 'folder' && holdsDependencies(join(copy.path, path))) ? 'skip' : 'open'
  }
  // Each run has a path and an id of its own, which a program may well write down.
  const rewrite: Rewrite = (text) =>
    text.replaceAll(copy.path, '<workspace>').replaceAll(copy.conversation, '{conversation}')
  const start = await scanTree(copy.path, { visit, readFrom: copy.pristine })
  return async () => {
    const changes = await pMap(
      await compareTrees(start, await scanTree(copy.path, { visit })),
      async ({ path, after }) => [rewrite(path), await stateOf(after, rewrite)] as const,
      { concurrency: filesAtOnce },
    )
    return new Map(changes.sort(([a], [b]) => (a < b ? -1 : 1)))
  }
}

export function differingPaths(one: Changes, other: Changes): string[] {
  return [...new Set([...one.keys(), ...other.keys()])].filter(
    (path) => one.get(path)?.digest !== other.get(path)?.digest,
  )
}
