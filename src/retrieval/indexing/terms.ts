// Text becomes terms here, for every adapter. Terms are stored, so a change needs a new format version.
// A term has only letters, digits and marks, and no capital, so none is syntax in any query language.

const unspacedScripts = ['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar']
const unspaced = `[${unspacedScripts.map((script) => `\\p{sc=${script}}`).join('')}ー]`
const wordly = '[\\p{L}\\p{N}\\p{M}]'
/** A run of millions would overflow the stack of the matcher. */
const many = '{1,100000}'
const runs = new RegExp(`([${wordly}&&${unspaced}]${many})|[${wordly}--${unspaced}]${many}`, 'gv')
const accents = /(?<=[\p{sc=Latin}\p{sc=Greek}\p{sc=Arabic}\p{sc=Hebrew}])\p{M}+|(?<=е)\u0308/gu
/** Soft hyphens, joiners, Arabic's stretching and the like. A zero-width space does part words. */
const invisible = /(?!\u200b)\p{Default_Ignorable_Code_Point}|\u0640/gu
/** These would decompose into letters, and join the word before them. */
const trademarks = /[™℠]/g
/** So would footnote marks, circled numbers and fractions, into digits. A subscript belongs to its word, as in CO₂. */
const markNumbers = /(?:(?![₀-₉])\p{No})+/gu
/** A unit such as m² is also typed m2, and looks like a short word with a footnote. It gets the terms of both. */
const units = /(?<![\p{L}\p{N}])[a-zA-Z]{1,2}[²³]/gu
/** Normalizing sorts a letter's marks in quadratic time. No language needs over 30 (UAX #15, Stream-Safe Text). */
const heapedMarks = /([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+/gu
/** Unicode does not decompose these, and people type them plain. */
const plainLetters: Record<string, string> = { ł: 'l', ø: 'o', đ: 'd', æ: 'ae', œ: 'oe', ς: 'σ' }
const specialLetters = new RegExp(`[${Object.keys(plainLetters).join('')}]`, 'g')
const maxTermLength = 64

/** Through upper case, so that ß meets ss and ı meets i. */
function folded(text: string): string {
  const parted = text
    .replace(invisible, '')
    .replace(heapedMarks, '$1')
    .replace(trademarks, ' ')
    .replace(units, (unit) => `${unit.normalize('NFKD')} ${unit}`)
    .replace(markNumbers, ' $& ')
  const lower = parted.normalize('NFKD').toUpperCase().toLowerCase()
  return lower
    .replace(accents, '')
    .replace(specialLetters, (letter) => plainLetters[letter] as string)
    .normalize()
}

/** One Han character can be a word, and so can a Korean syllable before its particle. */
function mayBeWord(character: string, at: number): boolean {
  return /\p{sc=Han}/u.test(character) || (at === 0 && /\p{sc=Hangul}/u.test(character))
}

/** Scripts without spaces are cut into overlapping pairs, which needs no dictionary. */
function termsOf(text: string, withSingles: boolean): string[] {
  const terms: string[] = []
  for (const [word, run] of folded(text).matchAll(runs)) {
    if (run === undefined) {
      terms.push(word.length > maxTermLength ? [...word].slice(0, maxTermLength).join('') : word)
      continue
    }
    const characters = [...run]
    for (const [at, character] of characters.entries()) {
      if (at > 0) terms.push(characters[at - 1] + character)
      if (characters.length === 1 || (withSingles && mayBeWord(character, at))) terms.push(character)
    }
  }
  return terms
}

export function passageTerms(text: string): string[] {
  return termsOf(text, true)
}

export function queryTerms(text: string): string[] {
  return [...new Set(termsOf(text, false))]
}

/** Gives an English noun and its regular plural one form, where the engine has no stemmer for our terms. */
export function withoutPlural(term: string): string {
  return term
    .replace(/(?<=[a-z]{2}[a-rt-z])s$/, '')
    .replace(/(?<=[a-z]{2}(?:[sxzoi]|[cs]h))e$/, '')
    .replace(/(?<=[a-z]{2}[a-rt-z])s$/, '')
    .replace(/(?<=[a-z]{2})y$/, 'i')
}
