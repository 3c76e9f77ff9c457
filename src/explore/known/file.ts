// The file of known findings, version 1. It is YAML, or JSON if its name says so:
//
//   version: 1
//   searches:
//     agent.test.ts > refunds once:
//       effect-once:refund:crash:
//         message: refund took effect twice.
//         reason: Our framework resumes from the start.
//
// People edit it, so it is changed as a document, which keeps their comments, and every complaint names a line.

import { readFileSync } from 'node:fs'
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, YAMLMap } from 'yaml'
import { ScriptError } from '../../bench/script/errors.ts'
import { scriptText } from '../../bench/script/load.ts'
import { didYouMean, excerpt, messageOf, printable } from '../../text/words.ts'
import type { KnownEntry } from '../report.ts'

const version = 1
const maxBytes = 4 * 1024 * 1024
const heading = '# Findings that tableread lets pass. Give each a reason. An update keeps reasons and comments.'
const emptyFile = `${heading}\nversion: ${version}\nsearches:\n`

export interface ListedFinding extends KnownEntry {
  /** The disruptions of its run, where the id does not tell them all, as with two faults. */
  moves?: string[]
}

interface Field {
  name: string
  key: unknown
  value: unknown
}

const byKey = (a: { key: unknown }, b: { key: unknown }): number => (String(a.key) < String(b.key) ? -1 : 1)
const isBlank = (node: unknown): boolean => !node || (isScalar(node) && !node.value)

function textAt(path: string, name: string): string {
  let bytes: Buffer
  try {
    bytes = readFileSync(path)
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === 'ENOENT') return ''
    throw new ScriptError(`${name} cannot be read: ${printable(messageOf(cause))}`, { cause })
  }
  if (bytes.length > maxBytes)
    throw new ScriptError(`${name}: a file of known findings may be at most 4 MiB. Split it.`)
  return scriptText(bytes, name)
}

export class KnownFile {
  /** The entries of each search, as they were read. */
  readonly searches = new Map<string, ListedFinding[]>()
  readonly #name: string
  readonly #lines = new LineCounter()
  readonly #document: Document
  readonly #newline: string

  /** A file that is missing or blank has no entries. Anything else that is wrong throws a `ScriptError`. */
  constructor(path: string, name: string) {
    this.#name = printable(name)
    const text = textAt(path, this.#name)
    this.#newline = text.includes('\r\n') ? '\r\n' : '\n'
    const source = text.trim() ? text.replace(/\r\n?/g, '\n') : emptyFile
    // In this schema every value is text, so a reason may be "no" or 42.
    this.#document = parseDocument(source, { lineCounter: this.#lines, prettyErrors: false, schema: 'failsafe' })
    const conflict = source.search(/^(<{7}|={7}|>{7}|\|{7})( |$)/m)
    if (conflict >= 0) this.#refuse(conflict, 'a merge left a conflict here. Keep the entries of both sides.')
    const [error] = this.#document.errors
    if (error?.code === 'DUPLICATE_KEY') this.#refuse(error.pos[0], 'this is given twice. Keep one.')
    if (error)
      this.#refuse(
        error.pos[0],
        `${excerpt(error.message, 200)}. Look for a wrong indentation, a no-break space, or text with ": " that needs quotes.`,
      )
    this.#read()
  }

  #refuse(at: unknown, problem: string): never {
    const offset = typeof at === 'number' ? at : isNode(at) ? (at.range?.[0] ?? 0) : 0
    throw new ScriptError(`${this.#name}:${Math.max(1, this.#lines.linePos(offset).line)}: ${problem}`)
  }

  #fieldsOf(node: unknown, wanted: string): Field[] {
    if (isBlank(node)) return []
    if (!isMap(node)) this.#refuse(node, `${wanted} should stand here.`)
    return node.items.map(({ key, value }) => ({ name: String(key), key, value }))
  }

  #demandOnly(fields: readonly Field[], names: readonly string[]): void {
    const odd = fields.find(({ name }) => !names.includes(name))
    if (!odd) return
    const problem = `"${excerpt(odd.name)}" does not belong here.${didYouMean(odd.name, names)}`
    this.#refuse(odd.key, `${problem} The fields are ${names.join(', ')}. Check the indentation.`)
  }

  #textOf(node: unknown): string {
    if (isBlank(node)) return ''
    if (!isScalar(node)) this.#refuse(node, 'text should stand here. Put it in quotes.')
    return String(node.value).trim()
  }

  #read(): void {
    const top = this.#fieldsOf(this.#document.contents, `"version: ${version}"`)
    const stated = top.find(({ name }) => name === 'version')
    if (!stated) this.#refuse(0, `this is no file of known findings, which begins with "version: ${version}".`)
    const number = this.#textOf(stated.value)
    if (number !== String(version))
      this.#refuse(
        stated.key,
        `this release reads version ${version}, and not "${excerpt(number)}". Upgrade tableread.`,
      )
    this.#demandOnly(top, ['version', 'searches'])
    for (const { name, value } of this.#fieldsOf(this.#document.get('searches', true), 'the name of a search'))
      this.searches.set(
        name,
        this.#fieldsOf(value, 'the id of a finding').map((field) => this.#entryOf(field)),
      )
  }

  #entryOf({ name: id, key, value }: Field): ListedFinding {
    if (!/^[a-z-]+:(.+:)?[a-z+-]+$/s.test(id))
      this.#refuse(key, `"${excerpt(id)}" is no id, such as effect-once:refund:crash. Check the indentation.`)
    const fields = this.#fieldsOf(value, '"message:" and "reason:", each on a line of its own,')
    this.#demandOnly(fields, ['message', 'moves', 'reason'])
    const { message, moves, reason } = Object.fromEntries(fields.map((field) => [field.name, field.value]))
    // YAML takes the end of "see #12" for a comment.
    const ticket = isScalar(reason) && /^\d/.test(reason.comment ?? '') ? ` #${reason.comment}` : ''
    return {
      id,
      message: this.#textOf(message),
      reason: (this.#textOf(reason) + ticket).trim(),
      ...(!isBlank(moves) && { moves: (isSeq(moves) ? moves.items : [moves]).map((move) => this.#textOf(move)) }),
    }
  }

  #mapAt(...path: string[]): YAMLMap {
    let map = this.#document.contents as YAMLMap
    for (const key of path) {
      if (!isMap(map.get(key))) map.set(this.#document.createNode(key), new YAMLMap())
      map = map.get(key) as YAMLMap
      map.flow = false
    }
    return map
  }

  /** Adds an entry or refreshes it, and leaves its reason alone. */
  set(search: string, { id, message, moves }: Omit<ListedFinding, 'reason'>): void {
    const entry = this.#mapAt('searches', search, id)
    entry.set('message', message)
    if (moves) entry.set('moves', this.#document.createNode(moves, { flow: true }))
    else entry.delete('moves')
    if (!entry.has('reason')) entry.set('reason', '')
  }

  delete(search: string, id: string): void {
    const entries = this.#mapAt('searches', search)
    entries.delete(id)
    if (entries.items.length === 0) this.#mapAt('searches').delete(search)
  }

  rename(from: string, to: string): void {
    const { key } = this.#mapAt('searches').items.find((pair) => String(pair.key) === from) ?? {}
    if (isScalar(key)) key.value = to
  }

  /** Sorted, so that the same findings give the same bytes, and two branches rarely conflict. */
  toString(): string {
    const searches = this.#mapAt('searches')
    for (const { value } of searches.items.sort(byKey)) if (isMap(value)) value.items.sort(byKey)
    const text = /\.json$/i.test(this.#name)
      ? `${JSON.stringify({ ...this.#document.toJS(), version }, undefined, 2)}\n`
      : this.#document.toString({ lineWidth: 0, flowCollectionPadding: false })
    return text.replaceAll('\n', this.#newline)
  }
}
