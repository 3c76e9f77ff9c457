// A long stream is nearly all the same bytes, repeated around each delta's text. Built as a string, it is copied four
// times on its way to the socket. Here it is written once, straight into the bytes that are sent.

/** Deltas whose frames differ only in their text, which stands as a JSON string between `before` and `after`. */
export interface DeltaRun {
  before: string
  after: string
  texts: readonly string[]
}

/** Fewer deltas are quicker as a string. */
export const minRunLength = 32

const lineEnd = 0x0a
/** What `JSON.stringify` puts around and between the strings of an indented list. No string holds a bare line end. */
const [opening, between, closing] = ['[\n '.length, ',\n '.length, '\n]'.length]

export function bytesOfRun(head: string, { before, after, texts }: DeltaRun, tail: string): Uint8Array {
  const [first, separator, last] = [Buffer.from(head + before), Buffer.from(after + before), Buffer.from(after + tail)]
  const list = Buffer.from(JSON.stringify(texts, undefined, 1)).subarray(opening, -closing)
  const size = first.length + list.length + (texts.length - 1) * (separator.length - between) + last.length
  const bytes = Buffer.allocUnsafeSlow(size)
  bytes.set(first)
  let at = first.length
  for (let from = 0; from < list.length; from++) {
    if (list[from + 1] !== lineEnd) bytes[at++] = list[from] as number
    else {
      bytes.set(separator, at)
      at += separator.length
      from += between - 1
    }
  }
  bytes.set(last, at)
  return bytes
}
