import { isUtf8 } from 'node:buffer'
import { lstat, readdir } from 'node:fs/promises'
import { join } from 'node:path'
import type { FileId } from '../../../sqlite/open-files.ts'
import { excerpt, messageOf, plural, printable } from '../../../text/words.ts'
import { type Tool, tool } from '../../tool.ts'
import { isBinary, maxFileBytes, type OpenFile, withFile } from './files.ts'
import { DatabaseFile, type Folder, pathInput, SecretFile } from './folder.ts'
import { Matcher } from './matcher.ts'

const maxMatches = 200
const readAhead = 8
/** A larger file is read when its turn comes, so that a search holds one such at a time. */
const readAheadBytes = 2 ** 20
const skippedNames = new Set(['.git', 'node_modules'])

type SearchArgs = { pattern: string; path?: string; suffix?: string; ignoreCase?: boolean }

/** Models also write escapes, such as `\-`, that only the older syntax allows. */
function compile(pattern: string, ignoreCase: boolean): RegExp {
  const flags = ignoreCase ? 'i' : ''
  try {
    return new RegExp(pattern, `${flags}u`)
  } catch {
    try {
      return new RegExp(pattern, flags)
    } catch (cause) {
      throw new Error(`${excerpt(messageOf(cause), 300)}. Put \\ before a character that is meant literally.`, {
        cause,
      })
    }
  }
}

const reasons = {
  unreadable: 'binary, UTF-16, huge or unreadable',
  encoding: 'not UTF-8, so only the text in ASCII was searched',
  secret: 'may hold secrets',
  database: 'part of a SQLite database',
}

type Reason = keyof typeof reasons

interface Reading {
  place: string
  content: Promise<Buffer | Reason>
}

/** One search, and what it has found so far. */
class Search {
  readonly #folder: Folder
  readonly #matcher: Matcher
  readonly #suffix: string
  readonly #signal: AbortSignal
  readonly #lines: string[] = []
  readonly #skipped = new Map<Reason, string[]>()
  /** Those of the folders seen so far. */
  #secrets = new Set<FileId>()
  #roomBytes: number
  #isFull = false
  #searched = 0

  constructor(folder: Folder, matcher: Matcher, suffix: string, maxBytes: number, signal: AbortSignal) {
    this.#folder = folder
    this.#matcher = matcher
    this.#suffix = suffix.replace(/^.*\*/, '').toLowerCase()
    this.#roomBytes = maxBytes
    this.#signal = signal
  }

  async run(place: string, isFolder: boolean): Promise<void> {
    const waiting: Reading[] = []
    this.#secrets = await this.#folder.secretsAround(place)
    for await (const file of isFolder ? this.#filesIn(place) : [place]) {
      waiting.push({ place: file, content: this.#contentOf(file, readAheadBytes) })
      if (waiting.length > readAhead) await this.#look(waiting.shift() as Reading)
      if (this.#isFull) return
    }
    for (const reading of waiting) if (!this.#isFull) await this.#look(reading)
  }

  /** In order of name. It follows no links, so it neither leaves the folder nor goes round in circles. */
  async *#filesIn(place: string): AsyncGenerator<string> {
    const entries = await readdir(place, { withFileTypes: true }).catch(() => void this.#skip(place, 'unreadable'))
    if (entries?.some(({ name }) => this.#folder.hasSecretName(join(place, name)))) {
      for (const id of await this.#folder.secretsIn(place)) this.#secrets.add(id)
    }
    for (const entry of entries?.sort((a, b) => (a.name < b.name ? -1 : 1)) ?? []) {
      this.#signal.throwIfAborted()
      if (skippedNames.has(entry.name)) continue
      const inner = join(place, entry.name)
      if (entry.isDirectory()) yield* this.#filesIn(inner)
      else if (entry.isFile() && entry.name.toLowerCase().endsWith(this.#suffix)) yield inner
    }
  }

  #contentOf(place: string, maxBytes: number): Promise<Buffer | Reason> {
    const read = async ({ file, size }: OpenFile): Promise<Buffer | Reason> =>
      size > maxBytes ? 'unreadable' : file.readFile()
    return withFile(this.#folder, place, read, this.#secrets).catch((error) => {
      if (error instanceof SecretFile) return 'secret'
      return error instanceof DatabaseFile ? 'database' : 'unreadable'
    })
  }

  async #look({ place, content }: Reading): Promise<void> {
    const early = await content
    const bytes = early === 'unreadable' ? await this.#contentOf(place, maxFileBytes) : early
    if (typeof bytes === 'string') return this.#skip(place, bytes)
    if (isBinary(bytes)) return this.#skip(place, 'unreadable')
    if (!isUtf8(bytes)) this.#skip(place, 'encoding')
    const name = printable(this.#folder.nameOf(place))
    for (const { line, text } of await this.#matcher.match(bytes, maxMatches + 1, this.#signal)) {
      const found = `${name}:${line}:${text}`
      this.#roomBytes -= Buffer.byteLength(found) + 1
      this.#isFull = this.#roomBytes < 0 || this.#lines.length === maxMatches
      if (this.#isFull) break
      this.#lines.push(found)
    }
    this.#searched++
  }

  /** `unfinished` says why the search did not reach its end. */
  report(unfinished?: string): string {
    const lines = [...this.#lines]
    if (this.#isFull) lines.push('[There are more matches. Narrow the pattern or the path.]')
    else if (unfinished) lines.push(unfinished)
    else if (lines.length === 0) lines.push(`No matches in ${plural(this.#searched, 'file')}.`)
    for (const [reason, all] of this.#skipped) {
      const names = `${excerpt(all.slice(0, 3).join(', '), 300)}${all.length > 3 ? ', …' : ''}`
      const part = reason === 'encoding' ? 'part of ' : ''
      lines.push(`[Skipped ${part}${plural(all.length, 'file')} (${reasons[reason]}): ${names}]`)
    }
    return lines.join('\n')
  }

  #skip(place: string, reason: Reason): void {
    const names = this.#skipped.get(reason) ?? []
    names.push(this.#folder.nameOf(place))
    this.#skipped.set(reason, names)
  }
}

export function searchTool(folder: Folder, maxBytes: number, timeoutMs: number): Tool<SearchArgs, unknown> {
  return tool({
    namespace: 'workspace',
    description:
      'Find the lines that match a pattern, as path:line:text. Skips .git, node_modules, binary and secret files.',
    input: {
      type: 'object',
      properties: {
        pattern: { type: 'string', minLength: 1, maxLength: 10_000, description: 'A JavaScript regular expression.' },
        path: { ...pathInput, description: 'A folder or a file. The whole workspace if left out.' },
        suffix: { type: 'string', maxLength: 255, description: 'Only files whose names end with this, such as ".ts".' },
        ignoreCase: { type: 'boolean' },
      },
      required: ['pattern'],
      additionalProperties: false,
    },
    idempotent: true,
    execute: ({ pattern, path = '.', suffix = '', ignoreCase = false }, { signal }) =>
      folder.at(path, async (place) => {
        const isFolder = (await lstat(place)).isDirectory()
        const matcher = new Matcher(compile(pattern, ignoreCase))
        const timeout = AbortSignal.timeout(timeoutMs)
        const search = new Search(folder, matcher, suffix, maxBytes, AbortSignal.any([signal, timeout]))
        try {
          await search.run(place, isFolder)
          return search.report()
        } catch (error) {
          if (!timeout.aborted) throw error
          return search.report(`[Stopped unfinished after ${timeoutMs} ms. Simplify the pattern, or narrow the path.]`)
        } finally {
          await matcher.close()
        }
      }),
  })
}
