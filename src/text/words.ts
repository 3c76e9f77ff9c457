import { distance } from 'fastest-levenshtein'

/** Control characters, and the marks that reorder text on screen. */
const unsafe = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu
const shortEscapes: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' }

/** One UTF-16 unit, as JSON, YAML and regular expressions all read it. */
export function unicodeEscape(mark: string): string {
  return `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`
}

/** Somebody else's text on one line, with nothing left in it that a terminal would obey. */
export function printable(text: string): string {
  return text.replace(unsafe, (mark) => shortEscapes[mark] ?? unicodeEscape(mark)).toWellFormed()
}

/** As `printable`, cut after about `width` characters, with the full length noted. */
export function excerpt(text: string, width = 100): string {
  if (text.length <= width) return printable(text)
  const head = text.slice(0, width - 1).replace(/[\ud800-\udbff]$/, '')
  return `${printable(head)}… (${text.length.toLocaleString('en')} characters)`
}

/** The word that `typed` is most likely a slip for, if any is close. */
export function nearest(typed: string, words: readonly string[]): string | undefined {
  const wanted = typed.slice(0, 100).toLowerCase()
  const [best] = words
    .map((word) => {
      const lower = word.toLowerCase()
      const overlaps = wanted.length > 2 && lower.length > 2 && (lower.includes(wanted) || wanted.includes(lower))
      const shuffled = lower.length === wanted.length && [...lower].sort().join() === [...wanted].sort().join()
      return { word, gap: Math.min(distance(wanted, lower), overlaps || shuffled ? 1.5 : Infinity) }
    })
    .sort((a, b) => a.gap - b.gap)
  // Two edits turn any short word into another.
  const furthest = wanted.length <= 4 ? 1.5 : Math.max(2, wanted.length / 3)
  return best && best.gap <= furthest ? best.word : undefined
}

/** " Did you mean …?", or nothing. */
export function didYouMean(typed: string, words: readonly string[]): string {
  const guess = nearest(typed, words)
  return guess ? ` Did you mean "${printable(guess)}"?` : ''
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

export function shellQuoted(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`
}

/** The timeline's page carries this function's text, so it may use nothing from outside itself. */
export function duration(ms: number): string {
  if (ms > 0 && ms < 0.05) return '<0.1 ms'
  if (ms < 9.95) return `${Number(ms.toFixed(1))} ms`
  if (ms < 999.5) return `${Math.round(ms)} ms`
  if (ms < 59_995) return `${(ms / 1000).toFixed(2)} s`
  const seconds = Math.round(ms / 1000)
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`
  const minutes = Math.round(seconds / 60)
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`
}
