// Which search an entry belongs to. A search is named after its file and its test, or its script and its command, so
// that edits of the script or the agent change nothing. Entries never pass to another search on a guess: two tests
// often share a script, and what is known of one agent must not excuse the other.

import { existsSync } from 'node:fs'
import { basename, isAbsolute, relative, resolve, sep } from 'node:path'
import { shortPath } from '../../bench/script/source.ts'
import { masker } from '../../secrets/masker.ts'
import { excerpt } from '../../text/words.ts'

/** Where a search was asked for. */
export interface Origin {
  /** The test's file, or the script's on the command line. */
  file: string
  /** The test's title, or the command. Absent in a plain program. */
  title?: string
  /** It runs in a test, and there is no telling which. */
  isAmbiguous?: boolean
  /** It is the only search that writes to its reports. */
  isAlone?: boolean
  /** What it searches, as that was given. Several searches of one test or program are told apart by this. */
  subject?: unknown
  /** How its user types a replay. As in TypeScript, if absent. */
  writeReplay?(labels: readonly string[]): string
}

const joint = ' > '
const subjectsSeen = new Map<string, string[]>()

/** 1 for the first subject that this test searches, 2 for the next, and so on. A retry gets the same numbers. */
function numberOf({ file, title, subject }: Origin): number {
  const place = `${file}${joint}${title}`
  const print = JSON.stringify(subject ?? null, (_, value) =>
    ['function', 'bigint'].includes(typeof value) || value instanceof RegExp ? String(value) : value,
  )
  const seen = subjectsSeen.get(place) ?? []
  subjectsSeen.set(place, seen)
  return seen.indexOf(print) + 1 || seen.push(print)
}

/** The file is named from `folder`, so that the working directory does not matter. */
export function nameOf(origin: Origin, folder: string): string {
  const number = numberOf(origin)
  const file = relative(folder, origin.file).replaceAll(sep, '/')
  const parts = [file, origin.title, number > 1 && `search ${number}`].filter(Boolean)
  return excerpt(masker().text(parts.join(joint)), 500)
}

/** The name that this search had before its file was moved: the same title, in the one such file that is gone. */
export function formerName(name: string, names: readonly string[], folder: string): string | undefined {
  const at = name.indexOf(joint)
  if (at < 0 || names.includes(name)) return undefined
  const title = name.slice(at)
  const gone = names.filter((other) => {
    const [file = ''] = other.split(joint, 1)
    return other === file + title && !existsSync(resolve(folder, file))
  })
  return gone.length === 1 ? gone[0] : undefined
}

/** A command as the title of its search. An absolute path differs from machine to machine, so it is cut. */
export function titleOfCommand(words: readonly string[]): string {
  return masker()
    .words([...words])
    .map((word) => (isAbsolute(word) ? shortPath(word) : word))
    .map((word) => (isAbsolute(word) ? basename(word) : word))
    .join(' ')
}
