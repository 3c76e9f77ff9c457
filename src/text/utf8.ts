import { isUtf8 } from 'node:buffer'

/** UTF-16 with no BOM can be valid UTF-8, but its zero bytes give it away. */
export function isUtf8Text(bytes: Uint8Array): boolean {
  return isUtf8(bytes) && !bytes.includes(0)
}

function isContinuation(byte: number | undefined): boolean {
  return byte !== undefined && (byte & 0xc0) === 0x80
}

/**
 * Text of at most `maxBytes` in UTF-8, notice included. It keeps the head and the tail, where commands put their
 * first error and their verdict, and never splits a character.
 */
export function withinBytes(text: string, maxBytes: number): string {
  if (text.length * 3 <= maxBytes || Buffer.byteLength(text) <= maxBytes) return text
  const bytes = Buffer.from(text)
  const notice = (omitted: number): string => `\n[... ${omitted} bytes cut ...]\n`
  const room = Math.max(0, maxBytes - notice(bytes.length).length)
  let headEnd = Math.ceil(room / 2)
  let tailStart = bytes.length - (room - headEnd)
  while (isContinuation(bytes[headEnd])) headEnd--
  while (isContinuation(bytes[tailStart])) tailStart++
  return bytes.toString('utf8', 0, headEnd) + notice(tailStart - headEnd) + bytes.toString('utf8', tailStart)
}
