import { statfs } from 'node:fs/promises'
import { TrialError } from '../errors.ts'

const minFree = { bytes: 2 ** 20, files: 16 }
const lookEveryMs = 50

/** A write that was refused for lack of room. A tool's error holds the system's as its cause. */
export function isDiskFull(error: unknown): boolean {
  const { code, cause } = Object(error) as NodeJS.ErrnoException
  return code === 'ENOSPC' || code === 'EDQUOT' || (cause !== undefined && isDiskFull(cause))
}

/** Looks at the free space for as long as a trial runs, since a program may clean up after a write that failed. */
export class DiskWatch implements Disposable {
  readonly #folder: string
  readonly #timer = setInterval(() => this.#look(), lookEveryMs).unref()
  #wasFull = false

  constructor(folder: string) {
    this.#folder = folder
  }

  async #look(): Promise<void> {
    const disk = await statfs(this.#folder).catch(() => undefined)
    if (!disk) return
    // Root may use the reserved blocks, and a file system with no fixed size reports a total of 0.
    const freeBytes = (process.getuid?.() === 0 ? disk.bfree : disk.bavail) * disk.bsize
    const isOutOfFiles = disk.files > 0 && disk.ffree < minFree.files
    if (isOutOfFiles || (disk.blocks > 0 && freeBytes < minFree.bytes)) this.#wasFull = true
  }

  /** Throws if the disk is full, or has been since the watch began. */
  async check(): Promise<void> {
    await this.#look()
    if (this.#wasFull) throw fullDisk()
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer)
  }
}

export function fullDisk(): TrialError {
  return new TrialError('sandbox', 'The disk that holds the workspaces was full. Free some space, or set TMPDIR.')
}
