import type { Dirent } from 'node:fs'
import { lstat, readdir, readFile, readlink } from 'node:fs/promises'
import { join } from 'node:path'
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff'
import { isUtf8Text } from '../../text/utf8.ts'
import { plural, printable } from '../../text/words.ts'
import type { Check } from '../results/format.ts'
import { keptBytes } from '../sandbox/output.ts'
import { covers, type Entry, type Files, isCompared } from '../tasks/files.ts'

export interface Change {
  path: string
  kind: 'added' | 'changed' | 'removed'
  /** Absent for what is not short text. */
  before?: string
  after?: string
}

const longestTextBytes = 2 ** 20
/** Past this many changes, a new folder is named and not opened. */
const mostChanges = 5000
const mostEditedLines = 2000
const unopenedIfNew = new Set(['node_modules', '.venv', 'venv'])

function textOf(entry: Entry | undefined): string | undefined {
  if (entry?.type === 'link') return `(a link to ${entry.target})\n`
  if (entry?.type !== 'file' || entry.bytes.length > longestTextBytes) return undefined
  return isUtf8Text(entry.bytes) ? entry.bytes.toString() : undefined
}

/** Nothing for a pipe, which would never end, or for a large file whose size already shows a change. */
async function entryAt(file: string, found: Dirent, was: Entry | undefined, room: number): Promise<Entry | undefined> {
  if (found.isSymbolicLink()) return { type: 'link', target: await readlink(file) }
  const stats = await lstat(file)
  const isWorthReading = stats.size <= room || (was?.type === 'file' && was.bytes.length === stats.size)
  if (!stats.isFile() || !isWorthReading) return undefined
  return { type: 'file', bytes: await readFile(file), executable: (stats.mode & 0o100) > 0 }
}

function isSame(was: Entry | undefined, is: Entry | undefined): boolean {
  if (was?.type === 'link') return is?.type === 'link' && is.target === was.target
  return was?.type === 'file' && is?.type === 'file' && is.executable === was.executable && is.bytes.equals(was.bytes)
}

/** By content and never by time, which an agent can set. It follows no link. */
export async function changesIn(workspace: string, start: Files): Promise<Change[]> {
  const changes: Change[] = []
  const seen = new Set<string>()
  const folders = (await lstat(workspace).catch(() => undefined))?.isDirectory() ? [''] : []
  let room = 16 * longestTextBytes
  for (const folder of folders) {
    for (const found of await readdir(join(workspace, folder), { withFileTypes: true }).catch(() => [])) {
      const path = folder + found.name
      const was = start.get(path)
      if (!isCompared(found.name)) continue
      if (found.isDirectory()) {
        if (was || !(unopenedIfNew.has(found.name) || changes.length > mostChanges)) folders.push(`${path}/`)
        else changes.push({ path: `${path}/`, kind: 'added' })
        continue
      }
      seen.add(path)
      const is = await entryAt(join(workspace, path), found, was, Math.min(room, longestTextBytes)).catch(
        () => undefined,
      )
      if (isSame(was, is)) continue
      const after = textOf(is)
      room -= after?.length ?? 0
      changes.push({ path, kind: was ? 'changed' : 'added', before: was ? textOf(was) : '', after })
    }
  }
  for (const [path, was] of start) {
    if (was.type !== 'folder' && isCompared(path) && !seen.has(path))
      changes.push({ path, kind: 'removed', before: textOf(was), after: '' })
  }
  return changes.sort((a, b) => (a.path < b.path ? -1 : 1))
}

function markedLines(mark: string, text: string): string[] {
  const lines = text.match(/[^\n]*\n|[^\n]+/g) ?? []
  return lines.map((line) => `${mark}${line}${line.endsWith('\n') ? '' : '\n\\ No newline at end of file\n'}`)
}

function patchOf({ path, kind, before, after }: Change): string {
  const name = printable(path)
  const [from, to] = [kind === 'added' ? '/dev/null' : `a/${name}`, kind === 'removed' ? '/dev/null' : `b/${name}`]
  const options = { maxEditLength: mostEditedLines, headerOptions: FILE_HEADERS_ONLY, context: 3 }
  if (before === undefined || after === undefined || before === after) {
    return `# ${name} was ${kind}, with no lines to show here.\n`
  }
  const patch = createTwoFilesPatch(from, to, before, after, undefined, undefined, options)
  if (patch) return patch
  // Too many edits to align, so the whole file is replaced. A judge must still see them.
  const [old, fresh] = [markedLines('-', before), markedLines('+', after)]
  const span = ({ length }: string[]): string => `${Math.min(length, 1)},${length}`
  return `--- ${from}\n+++ ${to}\n@@ -${span(old)} +${span(fresh)} @@\n${old.join('')}${fresh.join('')}`
}

/** A unified diff. After its first MiB the rest is only counted. */
export function diffOf(changes: readonly Change[]): string {
  let diff = ''
  for (const [index, change] of changes.entries()) {
    if (diff.length > keptBytes) return `${diff}# And ${plural(changes.length - index, 'more file')}.\n`
    diff += patchOf(change)
  }
  return diff
}

export function checkUnchanged(pattern: string, changes: readonly Change[]): Check {
  const [first, ...others] = changes.filter(({ path }) => covers(pattern, path))
  if (!first) return { kind: 'unchanged', passed: true, text: `${printable(pattern)} is unchanged.` }
  const more = others.length > 0 ? `, with ${plural(others.length, 'more file')}` : ''
  const text = `${printable(pattern)} had to stay unchanged, and ${printable(first.path)} was ${first.kind}${more}.`
  return { kind: 'unchanged', passed: false, text }
}
