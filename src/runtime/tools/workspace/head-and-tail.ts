/** The head and the tail of a stream of bytes, in fixed memory however much goes through. */
export class HeadAndTail {
  readonly #head: Buffer
  /** A ring. */
  readonly #tail: Buffer
  #totalBytes = 0

  constructor(maxBytes: number) {
    this.#head = Buffer.alloc(Math.ceil(maxBytes / 2))
    this.#tail = Buffer.alloc(maxBytes - this.#head.length)
  }

  add(chunk: Buffer): void {
    for (let from = 0; from < chunk.length; ) {
      const pastHead = this.#totalBytes - this.#head.length
      const copied =
        pastHead < 0
          ? chunk.copy(this.#head, this.#totalBytes, from)
          : chunk.copy(this.#tail, pastHead % this.#tail.length, from)
      from += copied
      this.#totalBytes += copied
    }
  }

  /** A cut never splits a character. */
  text(): string {
    const cutBytes = this.#totalBytes - this.#head.length - this.#tail.length
    if (cutBytes <= 0) return Buffer.concat([this.#head, this.#tail], this.#totalBytes).toString()
    const oldest = cutBytes % this.#tail.length
    const head = new TextDecoder().decode(this.#head, { stream: true })
    const tail = Buffer.concat([this.#tail.subarray(oldest), this.#tail.subarray(0, oldest)])
    return `${head}\n[... ${cutBytes} bytes cut ...]\n${tail.toString().replace(/^\ufffd{1,3}/, '')}`
  }
}
