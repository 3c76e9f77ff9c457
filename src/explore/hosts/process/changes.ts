import { isUtf8 } from 'node:buffer'
import { createHash } from 'node:crypto'
import { createReadStream, type Stats } from 'node:fs'
import { lstat, readdir, readFile, readlink } from 'node:fs/promises'
import { join, matchesGlob } from 'node:path'
import { inPool } from '../../../process/pool.ts'
import { filesAtOnce, holdsDependencies } from './survey.ts'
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

const longestTextBytes = 1_000_000
/** Tools write here as they see fit. */
const uncompared = new Set(['.git', '__pycache__'])
const removed: FileState = { digest: 'removed', telling: 'is removed' }
export const directory: FileState = { digest: 'directory', telling: 'is a directory' }

async function stateOf(root: string, path: string, stats: Stats, conversation: string): Promise<FileState> {
  const file = join(root, path)
  // Each run has a path and an id of its own, which a program may well write down.
  const placeless = (text: string): string =>
    text.replaceAll(root, '<workspace>').replaceAll(conversation, '{conversation}')
  if (stats.isDirectory()) return directory
  if (stats.isSymbolicLink()) return { digest: `link ${placeless(await readlink(file))}`, telling: 'is a link' }
  if (!stats.isFile()) return { digest: 'special', telling: 'is a special file' }
  const hash = createHash('sha256').update(`${stats.mode & 0o100}`)
  const bytes = stats.size <= longestTextBytes ? await readFile(file) : undefined
  if (bytes && isUtf8(bytes)) {
    const text = placeless(bytes.toString())
    return { digest: hash.update(text).digest('hex'), text }
  }
  for await (const chunk of createReadStream(file)) hash.update(chunk)
  return { digest: hash.digest('hex'), telling: `has ${stats.size.toLocaleString('en')} bytes` }
}

/** The program may be at work, so a path that vanishes in mid-look is simply not there. */
async function list(root: string, ignore: readonly string[]): Promise<Map<string, Stats>> {
  const found = new Map<string, Stats>()
  const folders = ['']
  for (const folder of folders) {
    await inPool(await readdir(join(root, folder)).catch(() => []), filesAtOnce, async (name) => {
      const path = folder + name
      if (uncompared.has(name) || ignore.some((glob) => matchesGlob(path, glob))) return
      const stats = await lstat(join(root, path)).catch(() => undefined)
      if (!stats || (stats.isDirectory() && holdsDependencies(join(root, path)))) return
      found.set(path, stats)
      if (stats.isDirectory()) folders.push(`${path}/`)
    })
  }
  return found
}

function isUntouched(now: Stats, before: Stats | undefined): boolean {
  return (['ino', 'size', 'mode', 'mtimeMs'] as const).every((key) => now[key] === before?.[key])
}

/** Call it before the run. The function that it gives reads only the files that have been touched since. */
export async function watchChanges(copy: Copy, ignore: readonly string[]): Promise<() => Promise<Changes>> {
  const start = await list(copy.path, ignore)
  const unreadable = (): FileState => ({ digest: 'unreadable', telling: 'cannot be read' })
  return async () => {
    const now = await list(copy.path, ignore)
    const changes: [string, FileState][] = [...start.keys()].flatMap((path) => (now.has(path) ? [] : [[path, removed]]))
    await inPool([...now], filesAtOnce, async ([path, stats]) => {
      const before = start.get(path)
      if (isUntouched(stats, before)) return
      const state = await stateOf(copy.path, path, stats, copy.conversation).catch(unreadable)
      const was = before && (await stateOf(copy.pristine, path, before, copy.conversation).catch(unreadable))
      if (state.digest !== was?.digest) changes.push([path.replaceAll(copy.conversation, '{conversation}'), state])
    })
    return new Map(changes.sort(([a], [b]) => (a < b ? -1 : 1)))
  }
}

export function differingPaths(one: Changes, other: Changes): string[] {
  return [...new Set([...one.keys(), ...other.keys()])].filter(
    (path) => one.get(path)?.digest !== other.get(path)?.digest,
  )
}
