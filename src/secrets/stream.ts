// Masks a program's output as it passes, where a secret may be split across chunks. Whole lines pass at once. The rest
// of a line waits a moment for more, and then passes too, as a prompt must, unless a secret seems to have begun in it.
// What has passed is searched again with what follows, so that a secret of several lines is still known.
import { isUtf8 } from 'node:buffer'
import { StringDecoder } from 'node:string_decoder'
import { covered, type Masker, masker as sharedMasker } from './masker.ts'

const waitMs = 100
/** How much is searched again, and how much of an endless line stays behind. */
const overlap = 8192
const maxLineLength = 8 * overlap

export interface MaskedStream {
  write(chunk: Buffer): void
  /** Passes on what was held back. */
  end(): void
}

/** Bytes that are no secret come out as they went in, whether or not they are text. */
export function maskedStream(
  write: (chunk: Buffer) => void,
  masker: Pick<Masker, 'spansIn' | 'isCutShort'> = sharedMasker(),
): MaskedStream {
  let held: Buffer = Buffer.alloc(0)
  let passed = ''
  let timer: NodeJS.Timeout | undefined

  const pass = (byteCount: number): void => {
    if (byteCount === 0) return
    const [head, rest] = [held.subarray(0, byteCount), held.subarray(byteCount)]
    const encoding = isUtf8(head) ? 'utf8' : 'latin1'
    const upToCut = passed + head.toString(encoding)
    const text = upToCut + rest.toString(encoding)
    const spans = masker.spansIn(text)
    write(Buffer.from(covered(text, spans, passed.length, upToCut.length), encoding))
    passed = upToCut.slice(-overlap)
    held = rest
  }
  const passUnlessSecret = (): void => {
    timer = undefined
    if (!masker.isCutShort(new StringDecoder().write(held))) pass(held.length)
  }
  return {
    write(chunk) {
      held = Buffer.concat([held, chunk])
      const lineEnd = held.lastIndexOf('\n') + 1
      pass(held.length - lineEnd > maxLineLength ? held.length - overlap : lineEnd)
      if (lineEnd > 0) {
        clearTimeout(timer)
        timer = undefined
      }
      if (held.length > 0) timer ??= setTimeout(passUnlessSecret, waitMs)
    },
    end() {
      clearTimeout(timer)
      timer = undefined
      pass(held.length)
    },
  }
}
