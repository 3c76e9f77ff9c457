import { stripVTControlCharacters } from 'node:util'
import { type MaskedStream, maskedStream } from '../../../secrets/stream.ts'
import { excerpt } from '../../../text/words.ts'

const keptBytes = 1_000_000
const linesShown = 15
const linesWithStack = 300

/** Keeps the end of what it is given. */
class Tail {
  readonly #chunks: Buffer[] = []
  #size = 0

  add(chunk: Buffer): void {
    this.#chunks.push(chunk)
    this.#size += chunk.length
    while (this.#size - (this.#chunks[0] as Buffer).length >= keptBytes)
      this.#size -= (this.#chunks.shift() as Buffer).length
  }

  get bytes(): Buffer {
    return Buffer.concat(this.#chunks)
  }
}

/** The end of what a program prints, with secrets masked. */
export class ProgramOutput {
  readonly stdout: MaskedStream
  readonly stderr: MaskedStream
  readonly #tails = { both: new Tail(), stdout: new Tail(), stderr: new Tail() }

  constructor() {
    const into = (own: Tail): MaskedStream =>
      maskedStream((chunk) => {
        own.add(chunk)
        this.#tails.both.add(chunk)
      })
    this.stdout = into(this.#tails.stdout)
    this.stderr = into(this.#tails.stderr)
  }

  end(): { log: Buffer; answer: string; complaint: string | undefined; ending: string; stderr: string } {
    this.stdout.end()
    this.stderr.end()
    const { both, stdout, stderr } = this.#tails
    // The line that most likely says why it failed.
    const lines = stripVTControlCharacters(stderr.bytes.toString()).trim().split('\n')
    const complaint = lines.findLast((line) => /^\S*(error|exception)\b/i.test(line)) ?? lines.at(-1)
    const last = stripVTControlCharacters(both.bytes.toString())
      .split(/\r?\n/)
      .filter((line) => line.trim())
    const ending = last
      .slice(-linesShown)
      .map((line) => `  ${excerpt(line.replaceAll('\t', '  '), 300)}`)
      .join('\n')
    return {
      ending,
      stderr: lines.slice(-linesWithStack).join('\n'),
      log: both.bytes,
      answer: stdout.bytes.toString(),
      complaint: complaint?.trim(),
    }
  }
}
