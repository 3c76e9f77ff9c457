import { createHash } from 'node:crypto'
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs'
import { chmod, mkdir, symlink, writeFile } from 'node:fs/promises'
import { dirname, join, matchesGlob, posix } from 'node:path'
import pMap from 'p-map'
import { shortPath } from '../../bench/script/source.ts'
import { uncompared } from '../../process/file-tree.ts'
import { isUtf8Text } from '../../text/utf8.ts'
import { printable } from '../../text/words.ts'
import { EvalSetupError } from '../errors.ts'

export type FileEntry =
  { type: 'file'; bytes: Buffer; executable: boolean } | { type: 'link'; target: string } | { type: 'folder' }

/** By path with forward slashes. A task is held in memory, so that no agent can change what a later step reads. */
export type Files = ReadonlyMap<string, FileEntry>

const limits = { entries: 200_000, megabytes: 1000 }

/** How much all the tasks of one eval have taken so far. */
export interface Budget {
  entries: number
  bytes: number
}

export function problemAt(file: string, line: number | undefined, message: string): EvalSetupError {
  return new EvalSetupError(`${printable(shortPath(file) || '.')}${line ? `:${line}` : ''}: ${message}`)
}

/** Without a BOM, and with Unix line ends. */
export function textOf(bytes: Uint8Array, file: string): string {
  if (isUtf8Text(bytes)) return new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n')
  throw problemAt(file, undefined, 'the file is not UTF-8 text. It may be UTF-16 or a code page. Save it as UTF-8.')
}

export function spend(budget: Budget, bytes: number, file: string): void {
  budget.bytes += bytes
  if (++budget.entries <= limits.entries && budget.bytes <= limits.megabytes * 1e6) return
  const limit = `${limits.entries.toLocaleString('en')} files or ${limits.megabytes.toLocaleString('en')} MB`
  throw problemAt(file, undefined, `the tasks of one eval may hold ${limit} together. Run fewer at a time.`)
}

/** Empty if there is no such folder. It blocks, which for many small files is several times faster. */
export function readFiles(root: string, budget: Budget, links: 'keep' | 'follow'): Map<string, FileEntry> {
  const files = new Map<string, FileEntry>()
  const folders = existsSync(root) ? [''] : []
  for (const folder of folders) {
    for (const name of readdirSync(join(root, folder)).sort()) {
      const [path, file] = [folder + name, join(root, folder, name)]
      const stats = (links === 'keep' ? lstatSync : statSync)(file)
      spend(budget, stats.isFile() ? stats.size : 0, file)
      if (stats.isDirectory()) {
        files.set(path, { type: 'folder' })
        folders.push(`${path}/`)
      } else if (stats.isSymbolicLink()) files.set(path, { type: 'link', target: readlinkSync(file) })
      else if (stats.isFile()) {
        files.set(path, { type: 'file', bytes: readFileSync(file), executable: (stats.mode & 0o100) > 0 })
      } else throw problemAt(file, undefined, 'a task cannot hold a pipe, a socket or a device.')
    }
  }
  return files
}

export async function writeFiles(root: string, files: Files): Promise<void> {
  await mkdir(root, { recursive: true })
  const write = async ([path, entry]: [string, FileEntry]): Promise<void> => {
    const file = join(root, path)
    await mkdir(entry.type === 'folder' ? file : dirname(file), { recursive: true })
    if (entry.type !== 'file') return
    await writeFile(file, entry.bytes)
    if (entry.executable) await chmod(file, 0o755)
  }
  await pMap(files, write, { concurrency: 16 })
  // Last, so that nothing is written through one.
  for (const [path, entry] of files) if (entry.type === 'link') await symlink(entry.target, join(root, path))
}

export function digestOf(...parts: (string | Files)[]): string {
  const hash = createHash('sha256')
  for (const part of parts) {
    hash.update(JSON.stringify(typeof part === 'string' ? part : part.size))
    for (const [path, entry] of typeof part === 'string' ? [] : part) {
      hash.update(JSON.stringify([path, entry.type === 'file' ? [entry.bytes.length, entry.executable] : entry]))
      if (entry.type === 'file') hash.update(entry.bytes)
    }
  }
  return hash.digest('hex')
}

/** As `matchesGlob`, but a wildcard also matches a name that begins with a dot. */
export function matches(glob: string, path: string): boolean {
  const undotted = (text: string): string => text.replace(/(^|\/)\./g, '$1\u2024')
  return glob === path || matchesGlob(undotted(path), undotted(glob))
}

/** The folders that a path lies in, outermost first, and then the path itself. */
export function lineageOf(path: string): string[] {
  return path.split('/').map((_, index, names) => names.slice(0, index + 1).join('/'))
}

/** Whether the pattern names this path or a folder that holds it. */
export function covers(pattern: string, path: string): boolean {
  const glob = posix.normalize(pattern).replace(/^\/|\/$/g, '')
  return glob === '.' || lineageOf(path).some((part) => matches(glob, part))
}

export function isCompared(path: string): boolean {
  return !path.split('/').some((name) => uncompared.includes(name))
}
