function endOfString(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0
    while (text[quote - backslashes - 1] === '\\') backslashes++
    if (backslashes % 2 === 0) return quote
  }
  return text.length
}

/** Tiny JSON values cost far more parsed than as text. This looks at the text, because parsing would exhaust the memory. */
export function countValues(text: string, stopAfter = Infinity): number {
  let values = 0
  for (let at = 0; at < text.length && values <= stopAfter; at++) {
    const mark = text[at]
    if (mark === '"') at = endOfString(text, at)
    else if (mark === '{' || mark === '[' || mark === ',') values++
  }
  return values
}

export function hasMoreValuesThan(maxValues: number, text: string): boolean {
  // A value takes two characters, with its comma or its bracket.
  return text.length > 2 * maxValues && countValues(text, maxValues) > maxValues
}
