// `timeline`, `export` and `runs show` hold what they read whole, and a process cannot catch the end of its own heap.
// So each command counts its input against one limit, in proportion to Node's heap, and refuses more before parsing it.

import { createReadStream } from 'node:fs'
import { getHeapStatistics } from 'node:v8'
import { countValues } from '../text/json-size.ts'
import { printable } from '../text/words.ts'
import { UsageError } from './exit.ts'

const mebibyte = 2 ** 20
/** A file is parsed as one string, and V8's longest is twice this. */
const maxFileMiB = 256
const forEachGiB = { mebibytes: 100, values: 2_000_000 }

export class InputLimit {
  readonly #heapGiB = getHeapStatistics().heap_size_limit / 2 ** 30
  readonly #used = { mebibytes: 0, values: 0 }

  /** Counts more input, and refuses it if all together is too much. `subject` begins the message. */
  add(subject: string, bytes: number, values: number): void {
    const used = this.#used
    used.mebibytes += bytes / mebibyte
    used.values += values
    const neededGiB = Math.max(used.mebibytes / forEachGiB.mebibytes, used.values / forEachGiB.values)
    if (neededGiB <= this.#heapGiB) return
    const limit = `${forEachGiB.mebibytes} MiB and ${forEachGiB.values.toLocaleString('en')} JSON values`
    throw new UsageError(
      `${subject} takes the input past the limit of ${limit} for each GiB of Node's heap, which has ${this.#heapGiB.toFixed(1)}. ` +
        `Give less, or allow more with NODE_OPTIONS=--max-old-space-size=${Math.ceil(neededGiB) * 1024}.`,
    )
  }

  /** Reads a file or a pipe. The function that it gives decodes the bytes, once, and lets go of them. */
  async readFile(path: string): Promise<() => string> {
    const refuse = (why: string): UsageError => new UsageError(`${printable(path)} ${why}`)
    // Counted as it comes, because a pipe has no size.
    const end = maxFileMiB * mebibyte
    const stream = createReadStream(path, { end, highWaterMark: mebibyte })
    const chunks: Buffer[] = await stream.toArray().catch((error: NodeJS.ErrnoException) => {
      if (error.code === 'ENOENT') throw refuse("does not exist. If it is a run's id, add --store PATH.")
      if (error.code === 'EISDIR') throw refuse('is a directory. Name the files in it.')
      throw refuse(`cannot be read: ${printable(error.message)}`)
    })
    if (stream.bytesRead > end) throw refuse(`is larger than the limit of ${maxFileMiB} MiB. Split it.`)
    return () => {
      const bytes = Buffer.concat(chunks.splice(0))
      // Node keeps a long Latin-1 string outside the heap, which may be too small even for the text.
      this.add(printable(path), bytes.length, countValues(bytes.toString('latin1')))
      return new TextDecoder().decode(bytes)
    }
  }
}
