// Finds known values in text, in one pass however many they are: each is indexed by its first four characters.
// A value may have been escaped or wrapped on its way, so the text is also searched with that undone.

export type Span = [start: number, end: number]

const headLength = 4
/** What `excerpt` leaves of a value is masked too, from this length. */
const minCutLength = 6
const entities: Record<string, string> = {
  '&amp;': '&',
  '&lt;': '<',
  '&gt;': '>',
  '&quot;': '"',
  '&#39;': "'",
  '&#x27;': "'",
}
const escapes =
  /\\{1,16}(?:u[\dA-Fa-f]{4}|[nrt])?|%[0-7][\dA-Fa-f]|%[C-Fc-f][\dA-Fa-f](?:%[89ABab][\dA-Fa-f]){1,3}|&(?:amp|lt|gt|quot|#39|#x27);|[\r\n][\r\n\t ]*|\t/g

/** Backslashes, line breaks and tabs are dropped, however they are written. */
function unescaped(mark: string): string {
  const kept = (character: string): string => character.replace(/[\\\r\n\t]/, '')
  if (mark[0] === '&') return entities[mark] as string
  if (mark[0] === '%') return kept(`${Buffer.from(mark.replaceAll('%', ''), 'hex')}`)
  return mark.at(-5) === 'u' ? kept(String.fromCharCode(Number.parseInt(mark.slice(-4), 16))) : ''
}

function plain(text: string): string {
  return text.replace(escapes, unescaped)
}

/** Moves spans of `plain(text)`, which are in order and apart, to their places in `text`. */
function placed(spans: Span[], text: string): Span[] {
  const matches = text.matchAll(escapes)
  let [next, shift] = [matches.next().value, 0]
  const place = (at: number, isEnd: boolean): number => {
    for (; next; next = matches.next().value) {
      const [from, { length }] = [next.index - shift, unescaped(next[0])]
      if (from + length > at || (isEnd && from === at)) break
      shift += next[0].length - length
    }
    return at + shift
  }
  return spans.map(([start, end]) => [place(start, false), place(end, true)])
}

/** Four bits are shifted out for each character, so the slot of a head follows from that of the one before. */
const nextSlot = (slot: number, character: number): number => ((slot << 4) ^ character) & 0xffff

function slotAt(text: string, at: number, length = headLength): number {
  let slot = 0
  for (let index = at; index < at + length; index++) slot = nextSlot(slot, text.charCodeAt(index))
  return slot
}

/** Puts spans in order, and joins those that overlap. */
export function merged(spans: Span[]): Span[] {
  const apart: Span[] = []
  for (const span of spans.sort((a, b) => a[0] - b[0])) append(apart, span)
  return apart
}

function append(spans: Span[], span: Span): void {
  const last = spans.at(-1)
  if (last && span[0] < last[1]) last[1] = Math.max(last[1], span[1])
  else spans.push(span)
}

const isWordCharacter = (character = ''): boolean => /[\p{L}\d]/u.test(character)

export class Values {
  /** By the slot of their head and then by length, with the number of characters at the start that stay. */
  readonly #index = new Map<number, Map<number, Map<string, number>>>()
  readonly #usedSlots = new Uint8Array(0x10000)

  /** With `after`, the value counts only where it follows that. */
  add(value: string, after = ''): void {
    const whole = after + value
    const encoded = [encodeURIComponent(whole.toWellFormed()), `${new URLSearchParams({ '': whole })}`.slice(1)]
    const asLatin1 = Buffer.from(whole).toString('latin1')
    for (const spelling of [whole, asLatin1, ...[whole, JSON.stringify(whole).slice(1, -1), ...encoded].map(plain)]) {
      if (spelling.length < headLength) continue
      const slot = slotAt(spelling, 0)
      const byLength = this.#index.get(slot) ?? new Map<number, Map<string, number>>()
      byLength.set(spelling.length, (byLength.get(spelling.length) ?? new Map()).set(spelling, after.length))
      this.#index.set(slot, byLength)
      this.#usedSlots[slot] = 1
    }
  }

  spansIn(text: string): Span[] {
    if (this.#index.size === 0) return []
    const undone = plain(text)
    const hidden = undone === text ? [] : this.#search(undone)
    return this.#search(text).concat(hidden.length > 0 ? placed(hidden, text) : [])
  }

  /** Whether the text stops in the middle of a value. */
  isCutShort(text: string): boolean {
    return [text, plain(text)].some((form) => {
      for (let at = 0; at + headLength <= form.length; at++) if (this.#beginsWith(form.slice(at))) return true
      return false
    })
  }

  #beginsWith(head: string): boolean {
    for (const [length, values] of this.#index.get(slotAt(head, 0)) ?? []) {
      if (length <= head.length) continue
      for (const [value, kept] of values) if (kept === 0 && value.startsWith(head)) return true
    }
    return false
  }

  #search(text: string): Span[] {
    const spans: Span[] = []
    let cut = text.indexOf('…')
    const [usedSlots, lastAt] = [this.#usedSlots, text.length - headLength]
    for (let at = 0, slot = slotAt(text, 0, headLength - 1); at <= lastAt; at++) {
      slot = nextSlot(slot, text.charCodeAt(at + headLength - 1))
      if (usedSlots[slot] === 0) continue
      for (const [length, values] of this.#index.get(slot) ?? []) {
        const kept = values.get(text.slice(at, at + length))
        if (kept === undefined) continue
        // A short value may be part of a longer word or number by chance.
        const isInWord = isWordCharacter(text[at - 1]) || isWordCharacter(text[at + length])
        if (length - kept >= 8 || !isInWord) append(spans, [at + kept, at + length])
      }
      if (cut !== -1 && cut < at) cut = text.indexOf('…', at)
      if (cut - at >= minCutLength && this.#beginsWith(text.slice(at, cut))) append(spans, [at, cut])
    }
    return spans
  }
}
