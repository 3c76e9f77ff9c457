// Finds what a program has changed in a folder, for the explorer and for evals. A tree is a listing whose entries are
// read on demand, so a comparison reads only the files that their type and size leave in doubt. No link is followed.

import { isUtf8 } from 'node:buffer'
import { createHash } from 'node:crypto'
import { createReadStream, type Stats } from 'node:fs'
import { lstat, readdir, readFile, readlink } from 'node:fs/promises'
import { join } from 'node:path'
import pMap from 'p-map'

export const filesAtOnce = 16
/** A longer file is compared, but not kept as text. */
export const maxTextBytes = 2 ** 20
/** Tools write here as they see fit. */
export const uncompared = ['.git', '__pycache__', '.pytest_cache']

export interface Contents {
  /** Equal for equal contents. */
  digest: string
  /** A short UTF-8 file's text, or a link's target. */
  text?: string
}

/** Is given each text before it is digested. */
export type Rewrite = (text: string) => string

export interface TreeEntry {
  type: 'file' | 'folder' | 'link' | 'special'
  /** 0 unless it is a file. */
  size: number
  executable: boolean
  /** If both trees have one, an equal stamp proves that the entry is untouched. A program can forge it. */
  stamp?: string
  /** Undefined if it cannot be read. */
  read(rewrite?: Rewrite): Promise<Contents | undefined>
}

/** By path with forward slashes. */
export type Tree = ReadonlyMap<string, TreeEntry>

export interface TreeChange {
  path: string
  before?: TreeEntry
  after?: TreeEntry
}

export function contentsOf(bytes: Buffer, rewrite: Rewrite = String): Contents {
  const text = bytes.length <= maxTextBytes && isUtf8(bytes) ? rewrite(bytes.toString()) : undefined
  const hash = createHash('sha256').update(text ?? bytes)
  return { digest: hash.digest('hex'), text }
}

async function readContents(file: string, stats: Stats, rewrite?: Rewrite): Promise<Contents> {
  if (stats.isSymbolicLink()) return contentsOf(await readlink(file, 'buffer'), rewrite)
  // A pipe would never end.
  if (!stats.isFile()) return { digest: '' }
  if (stats.size <= maxTextBytes) return contentsOf(await readFile(file), rewrite)
  const hash = createHash('sha256')
  for await (const chunk of createReadStream(file)) hash.update(chunk)
  return { digest: hash.digest('hex') }
}

function entryOf(file: string, stats: Stats): TreeEntry {
  const isFile = stats.isFile()
  return {
    type: isFile ? 'file' : stats.isDirectory() ? 'folder' : stats.isSymbolicLink() ? 'link' : 'special',
    size: isFile ? stats.size : 0,
    executable: isFile && (stats.mode & 0o100) > 0,
    stamp: `${stats.ino} ${stats.mode} ${stats.mtimeMs}`,
    read: (rewrite) => readContents(file, stats, rewrite).catch(() => undefined),
  }
}

const unreadable: TreeEntry = { type: 'special', size: 0, executable: false, read: async () => undefined }

export interface ScanOptions {
  /** `name` lists a folder without what it holds. It is asked in a fixed order, outer folders first. */
  visit(path: string, entry: TreeEntry): 'open' | 'name' | 'skip'
  /** A folder with the same files, from which they are read. */
  readFrom?: string
}

/** The program may be at work, so a path that vanishes in mid-look is simply not there. */
export async function scanTree(root: string, { visit, readFrom = root }: ScanOptions): Promise<Tree> {
  const tree = new Map<string, TreeEntry>()
  const look = (path: string): Promise<TreeEntry | undefined> =>
    lstat(join(root, path)).then(
      (stats) => entryOf(join(readFrom, path), stats),
      (error) => (error.code === 'ENOENT' || error.code === 'ENOTDIR' ? undefined : unreadable),
    )
  const folders = (await look(''))?.type === 'folder' ? [''] : []
  for (const folder of folders) {
    const names = await readdir(join(root, folder)).catch(() => [])
    const paths = names.filter((name) => !uncompared.includes(name)).map((name) => folder + name)
    const entries = await pMap(paths, look, { concurrency: filesAtOnce })
    for (const [index, path] of paths.entries()) {
      const entry = entries[index]
      const choice = entry && visit(path, entry)
      if (entry && choice !== 'skip') tree.set(path, entry)
      if (entry?.type === 'folder' && choice === 'open') folders.push(`${path}/`)
    }
  }
  return tree
}

async function isChanged({ before, after }: TreeChange): Promise<boolean> {
  if (!before || !after) return true
  if (before.type !== after.type || before.size !== after.size || before.executable !== after.executable) return true
  if (before.stamp !== undefined && before.stamp === after.stamp) return false
  const [was, is] = await Promise.all([before.read(), after.read()])
  return was?.digest !== is?.digest
}

/** Sorted by path. */
export async function compareTrees(before: Tree, after: Tree): Promise<TreeChange[]> {
  const paths = [...new Set([...before.keys(), ...after.keys()])].sort()
  const pairs = paths.map((path) => ({ path, before: before.get(path), after: after.get(path) }))
  const changed = await pMap(pairs, isChanged, { concurrency: filesAtOnce })
  return pairs.filter((_, index) => changed[index])
}
