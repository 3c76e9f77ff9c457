import { printable } from './words.ts'

/** Made on first use, because it takes some milliseconds and most tables need none. */
let graphemes: Intl.Segmenter | undefined
/** What a terminal draws two columns wide: East Asian scripts, their punctuation, and emoji. */
const wide =
  /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/u

function piecesOf(text: string): string[] {
  graphemes ??= new Intl.Segmenter()
  return Array.from(graphemes.segment(text), ({ segment }) => segment)
}

export function columnsOf(text: string): number {
  // Segmenting is slow, and most names need none.
  if (/^[ -~]*$/.test(text)) return text.length
  return piecesOf(text).reduce((sum, piece) => sum + (wide.test(piece) ? 2 : 1), 0)
}

export function widest(texts: readonly string[]): number {
  return texts.reduce((most, text) => Math.max(most, columnsOf(text)), 0)
}

/** As `padEnd`, in columns. */
export function padded(text: string, width: number): string {
  return text + ' '.repeat(Math.max(0, width - columnsOf(text)))
}

/** Somebody else's text, made printable, in at most `width` columns. */
export function cut(text: string, width: number): string {
  const head = text.slice(0, width * 8)
  const shown = printable(head)
  if (head === text && columnsOf(shown) <= width) return shown
  let kept = ''
  let room = width - 1
  for (const piece of piecesOf(shown)) {
    room -= columnsOf(piece)
    if (room < 0) break
    kept += piece
  }
  return `${kept}…`
}

/** The last column is not padded, so text of any width may stand there. */
export function tableLines(rows: readonly string[][]): string[] {
  const widths = rows[0]?.map((_, column) => widest(rows.map((row) => row[column] ?? '')))
  const pad = (cell: string, column: number, row: string[]): string =>
    column < row.length - 1 ? padded(cell, widths?.[column] ?? 0) : cell
  return rows.map((row) => row.map(pad).join('  ').trimEnd())
}
