import type { CommandOptions } from '../../process/run-command.ts'
import { HeadAndTail } from '../../runtime/tools/workspace/head-and-tail.ts'

export const keptBytes = 2 ** 20
export const floodMiB = 64

/** Keeps both ends of what a command prints, and ends a command that floods. */
export class Output {
  readonly #ends = new HeadAndTail(keptBytes)
  readonly #flood = new AbortController()
  #bytes = 0

  get flooded(): boolean {
    return this.#flood.signal.aborted
  }

  add(chunk: Buffer): void {
    this.#ends.add(chunk)
    this.#bytes += chunk.length
    if (this.#bytes > floodMiB * 2 ** 20) this.#flood.abort()
  }

  listening(...signals: AbortSignal[]): Pick<CommandOptions, 'onStdout' | 'onStderr' | 'signal'> {
    const add = (chunk: Buffer): void => this.add(chunk)
    return { onStdout: add, onStderr: add, signal: AbortSignal.any([...signals, this.#flood.signal]) }
  }

  /** In the order of arrival. A word that the cut runs through is dropped, since no mask knows a part of a key. */
  text(): string {
    const text = this.#ends.text()
    if (this.#bytes <= keptBytes) return text
    const [head = '', ...rest] = text.split(/(\n\[\.{3} \d+ bytes cut \.{3}\]\n)\S{0,200}/)
    return head.slice(0, -200) + head.slice(-200).replace(/\S*$/, '') + rest.join('')
  }
}
