import { once } from 'node:events'
import { Worker } from 'node:worker_threads'

export interface Match {
  line: number
  /** The line, or the part of a long one that is around the match. */
  text: string
}

const shownLength = 300

/** Source text, and not a file, so that it survives a bundler. */
const workerSource = String.raw`
const { parentPort, workerData: pattern } = require('node:worker_threads')
// An accent may be saved as a mark of its own, after its letter.
const hasAccents = /[^\0-\x7f]/.test(pattern.source)
parentPort.on('message', ({ bytes, limit }) => {
  const file = new TextDecoder().decode(bytes)
  const matches = []
  // Line by line, because a list of millions of short ones takes many times the file's size.
  for (let line = 1, start = 0; start < file.length && matches.length < limit; line++) {
    const lf = file.indexOf('\n', start)
    const whole = file.slice(start, lf < 0 ? file.length : file[lf - 1] === '\r' ? lf - 1 : lf)
    start = lf + 1 || file.length
    let at = whole.search(pattern)
    if (at < 0 && hasAccents) at = whole.normalize('NFC').search(pattern)
    if (at < 0) continue
    const from = Math.max(0, Math.min(at - ${shownLength / 3}, whole.length - ${shownLength}))
    const to = from + ${shownLength}
    const text = (from > 0 ? '…' : '') + whole.slice(from, to).toWellFormed() + (to < whole.length ? '…' : '')
    matches.push({ line, text })
  }
  parentPort.postMessage(matches)
})`

/** Runs a model's regular expression in a thread, which can be stopped however long the expression would take. */
export class Matcher {
  readonly #worker: Worker

  constructor(pattern: RegExp) {
    this.#worker = new Worker(workerSource, { eval: true, workerData: pattern, execArgv: [], env: {} })
    // A failure reaches the caller through `match`. Between calls it must not end the process.
    this.#worker.on('error', () => {})
  }

  async match(bytes: Buffer, limit: number, signal: AbortSignal): Promise<Match[]> {
    this.#worker.postMessage({ bytes, limit })
    const [matches] = await once(this.#worker, 'message', { signal })
    return matches
  }

  async close(): Promise<void> {
    await this.#worker.terminate()
  }
}
