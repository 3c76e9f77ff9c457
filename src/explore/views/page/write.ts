import { mkdtemp, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { messageOf, printable } from '../../../text/words.ts'
import type { SearchResult } from '../../engine/search.ts'
import type { ReplayWriter } from '../replay.ts'
import { reportHtml } from './html.ts'

/** With no `path`, the page gets a folder of its own among the temporary files. It gives the page's path. */
export async function writePage(
  path: string | undefined,
  { report, trace }: Pick<SearchResult, 'report' | 'trace'>,
  replay?: ReplayWriter,
): Promise<string> {
  const page = reportHtml(report, trace, replay)
  try {
    const file = path ?? join(await mkdtemp(join(tmpdir(), 'tableread-page-')), 'findings.html')
    await writeFile(file, page)
    return file
  } catch (cause) {
    throw new Error(`The page cannot be written: ${printable(messageOf(cause))}`, { cause })
  }
}
