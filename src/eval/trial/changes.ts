import { posix } from 'node:path'
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff'
import { compareTrees, contentsOf, maxTextBytes, scanTree, type TreeEntry } from '../../process/file-tree.ts'
import { plural, printable } from '../../text/words.ts'
import type { Check } from '../results/format.ts'
import { keptBytes } from '../sandbox/output.ts'
import { covers, type FileEntry, type Files, isCompared } from '../tasks/files.ts'

export interface Change {
  path: string
  kind: 'added' | 'changed' | 'removed'
  /** Absent for what is not short text. */
  before?: string
  after?: string
}

/** Past this many new files, a new folder is named and not opened. */
const maxNewFiles = 5000
const maxEditedLines = 2000
const unopenedIfNew = new Set(['node_modules', '.venv', 'venv'])

/** It has no stamp, so files are compared by content and never by time, which an agent can set. */
function treeEntryOf(entry: FileEntry): TreeEntry {
  const plain = { type: entry.type, size: 0, executable: false }
  if (entry.type === 'folder') return { ...plain, read: async () => ({ digest: '' }) }
  if (entry.type === 'link') return { ...plain, read: async () => contentsOf(Buffer.from(entry.target)) }
  return { ...plain, size: entry.bytes.length, executable: entry.executable, read: async () => contentsOf(entry.bytes) }
}

async function textOf(entry: TreeEntry | undefined, maxBytes: number): Promise<string | undefined> {
  if (!entry) return ''
  const text = entry.size > maxBytes ? undefined : (await entry.read())?.text
  if (entry.type === 'link') return `(a link to ${text})\n`
  return text?.includes('\0') ? undefined : text
}

export async function changesIn(workspace: string, start: Files): Promise<Change[]> {
  const compared = [...start].filter(([path]) => isCompared(path))
  const unopened = new Set<string>()
  let newFiles = 0
  const now = await scanTree(workspace, {
    visit(path, { type }) {
      if (start.has(path)) return 'open'
      if (type !== 'folder') newFiles++
      else if (newFiles > maxNewFiles || unopenedIfNew.has(posix.basename(path))) unopened.add(path)
      return unopened.has(path) ? 'name' : 'open'
    },
  })
  const changes: Change[] = []
  let room = 16 * maxTextBytes
  for (const change of await compareTrees(new Map(compared.map(([path, entry]) => [path, treeEntryOf(entry)])), now)) {
    const { path } = change
    if (unopened.has(path)) changes.push({ path: `${path}/`, kind: 'added' })
    // A folder counts only by what it holds.
    const [was, is] = [change.before, change.after].map((entry) => (entry?.type === 'folder' ? undefined : entry))
    if (!was && !is) continue
    const after = await textOf(is, Math.min(room, maxTextBytes))
    room -= after?.length ?? 0
    changes.push({
      path,
      kind: !was ? 'added' : is ? 'changed' : 'removed',
      before: await textOf(was, maxTextBytes),
      after,
    })
  }
  return changes
}

function markedLines(mark: string, text: string): string[] {
  const lines = text.match(/[^\n]*\n|[^\n]+/g) ?? []
  return lines.map((line) => `${mark}${line}${line.endsWith('\n') ? '' : '\n\\ No newline at end of file\n'}`)
}

function patchOf({ path, kind, before, after }: Change): string {
  const name = printable(path)
  const [from, to] = [kind === 'added' ? '/dev/null' : `a/${name}`, kind === 'removed' ? '/dev/null' : `b/${name}`]
  const options = { maxEditLength: maxEditedLines, headerOptions: FILE_HEADERS_ONLY, context: 3 }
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
