// What the terminal, the JUnit file and the job summary say of the file of known findings.

import { plural, printable } from '../../text/words.ts'
import type { KnownEntry, Report } from '../report.ts'

const update = 'run again with TABLEREAD_UPDATE_KNOWN=1'

function listOf(head: string, entries: readonly KnownEntry[]): string[] {
  const lines = entries.map(({ id, reason }) => `  - ${id}${reason && ` (${reason})`}`)
  return lines.length > 0 ? [head, ...lines] : []
}

export function knownLines({ known, failures, doubt }: Report): string[] {
  if (!known) return []
  const { file, search, findings, stale, unreached, added, listedUnder } = known
  const [are, occur, them] = stale.length === 1 ? ['is', 'occurs', 'it'] : ['are', 'occur', 'them']
  const gone = `${plural(stale.length, 'known finding')} no longer ${occur}`
  const accept = `To accept ${failures.length === 1 ? 'the new one' : 'the new ones'} for now, ${update}.`
  return [
    findings.length > 0 ? `${plural(findings.length, 'known finding')} passed, as listed in ${file}.` : [],
    added?.length ? `Added ${plural(added.length, 'finding')} to ${file}. Give each a reason there.` : [],
    listOf(added ? `${gone}, and ${are} dropped:` : `${gone}. To drop ${them} from ${file}, ${update}:`, stale),
    unreached.length > 0 ? `This search did not reach ${plural(unreached.length, 'known finding')}.` : [],
    listedUnder
      ? `${file} lists these under "${listedUnder}". If that search was renamed, change its name there to "${search}".`
      : [],
    failures.length > 0 && !doubt
      ? `${plural(failures.length, 'finding')} ${failures.length === 1 ? 'is' : 'are'} not in ${file}. ${accept}`
      : [],
  ]
    .flat()
    .map(printable)
}
