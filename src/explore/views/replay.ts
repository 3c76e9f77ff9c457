// A replay as its user would type it: a line for the options of a test, or a whole command.

import { masker } from '../../secrets/masker.ts'
import { printable, shellQuoted } from '../../text/words.ts'

export type ReplayWriter = (labels: readonly string[]) => string

function listOf(labels: readonly string[]): string {
  return `[${labels.map((label) => `'${printable(label).replace(/['\\]/g, '\\$&')}'`).join(', ')}]`
}

/** Flags that choose other runs, or that write what a whole search found, with whether each takes a value. */
const ofTheSearch: Record<string, boolean> = {
  ...{ '--replay': true, '--shard': true, '--known': true, '--update-known': false },
  ...{ '--junit': true, '--html': true, '--save-script': true, '--json': false },
}

/** `words` are those after `tableread`. */
function command(words: readonly string[]): ReplayWriter {
  const end = words.includes('--') ? words.indexOf('--') : words.length
  const own = words
    .slice(0, end)
    .filter(
      (word, at) => !Object.hasOwn(ofTheSearch, word.replace(/=.*/s, '')) && ofTheSearch[words[at - 1] ?? ''] !== true,
    )
  return (labels) => {
    // The undisturbed run has no label.
    const flags = labels.length > 0 ? labels.flatMap((label) => ['--replay', label]) : ['--max-runs', '1']
    return masker()
      .words([...(process.env.npm_execpath ? ['npx'] : []), 'tableread', ...own, ...flags, ...words.slice(end)])
      .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : shellQuoted(printable(word))))
      .join(' ')
  }
}

export const replayIn = {
  typescript: (labels: readonly string[]): string => `replay: ${listOf(labels)}`,
  python: (labels: readonly string[]): string => `replay=${listOf(labels)}`,
  command,
}
