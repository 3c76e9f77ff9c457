// `read` shows a file with "\n" endings and no byte-order mark, so `write` puts back those that the file had.
import type { FileHandle } from 'node:fs/promises'
import { maxFileBytes } from './files.ts'
import { PathProblem } from './folder.ts'

const bom = '\ufeff'

interface Form {
  hasBom: boolean
  crlfLines: number
  lfLines: number
  /** As in "\r\r\n", which Python's `csv` writes on Windows. `read` shows the first. */
  hasDoubleCr: boolean
}

/** As a stream, since a file of any size may be replaced. */
async function formOf(file: FileHandle, signal: AbortSignal): Promise<Form> {
  const notText = new PathProblem(
    'was not changed: it is not UTF-8 text, and writing it back would damage it. Convert or remove it first.',
  )
  const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })
  const decode = (bytes?: Buffer): string => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined })
    } catch {
      throw notText
    }
  }
  const form = { hasBom: false, crlfLines: 0, lfLines: 0, hasDoubleCr: false }
  let last: string | undefined
  for await (const chunk of file.createReadStream({ start: 0, autoClose: false, signal })) {
    const text = decode(chunk)
    if (text.includes('\0')) throw notText
    if (last === undefined) form.hasBom = text.startsWith(bom)
    for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) {
      form[(text[at - 1] ?? last) === '\r' ? 'crlfLines' : 'lfLines']++
    }
    form.hasDoubleCr ||= `${last}${text}`.includes('\r\r')
    last = text.at(-1) ?? ''
  }
  decode()
  return form
}

/** Each line's endings, the last first. */
function endingsByLine(text: string): Map<string, string[]> {
  const endings = new Map<string, string[]>()
  for (const [, line = '', ending = ''] of text.matchAll(/([^\n]*?)(\r?\n|$)/g)) {
    if (!endings.get(line)?.push(ending)) endings.set(line, [ending])
  }
  for (const each of endings.values()) each.reverse()
  return endings
}

/**
 * `content` in the form of the file that it replaces, and what was kept, in words. Where that file mixes its endings,
 * a line that it had keeps its own, and a new line gets the usual one.
 */
export async function inFormOf(
  file: FileHandle,
  size: number,
  content: string,
  signal: AbortSignal,
): Promise<{ text: string; kept: string[] }> {
  const { hasBom, crlfLines, lfLines, hasDoubleCr } = await formOf(file, signal)
  const usual = crlfLines > lfLines ? '\r\n' : '\n'
  const isMixed = crlfLines > 0 && (lfLines > 0 || hasDoubleCr) && size <= maxFileBytes
  const old = isMixed ? endingsByLine(new TextDecoder().decode(await file.readFile())) : undefined
  // There, a changed line that ends in "\r" ends as `read` showed it.
  const endsDoubled = old?.keys().some((line) => line.endsWith('\r'))
  const ended =
    crlfLines === 0
      ? content
      : content.replace(/([^\n]*)(\n|$)/g, (whole, line, ending) =>
          ending ? line + (old?.get(line)?.pop() || (line.endsWith('\r') && !endsDoubled ? '\n' : usual)) : whole,
        )
  const text = hasBom && !content.startsWith(bom) ? bom + ended : ended
  const kept = [ended !== content && 'CRLF line endings', text !== ended && 'byte-order mark']
  return { text, kept: kept.filter((what) => what !== false) }
}
