// What the system says of the files that a process has open, in any of its threads. Nothing here opens those files.
import { type BigIntStats, fstatSync, openSync, readdirSync, readSync, statSync } from 'node:fs'

/** The same for every path, link and descriptor that leads to one file. */
export type FileId = `${bigint}:${bigint}`

export function idOf({ dev, ino }: BigIntStats): FileId {
  return `${dev}:${ino}`
}

export function idAt(path: string): FileId | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false })
  return stats && idOf(stats)
}

/** A descriptor may close at any moment, and a system may have no such listing. */
function ifThere<Value>(ask: () => Value): Value | undefined {
  try {
    return ask()
  } catch (error) {
    if (['ENOENT', 'EBADF', 'EACCES', 'ERR_ACCESS_DENIED'].includes(String((error as { code?: string }).code)))
      return undefined
    throw error
  }
}

export function descriptorsOf(file: FileId | undefined): number[] {
  const all = ifThere(() => readdirSync('/dev/fd').map(Number)) ?? []
  return all.filter((fd) => file && ifThere(() => idOf(fstatSync(fd, { bigint: true }))) === file)
}

/** Opens what Linux says of a descriptor, for `showsLock`. */
export function openInfoOf(fd: number): number | undefined {
  return ifThere(() => openSync(`/proc/self/fdinfo/${fd}`, 'r'))
}

const infoBuffer = Buffer.alloc(4096)

/** Whether a lock on this byte is held through the descriptor at this moment. */
export function showsLock(info: number, byte: number): boolean {
  const length = ifThere(() => readSync(info, infoBuffer, 0, infoBuffer.length, 0)) ?? 0
  const ranges = [...infoBuffer.toString('latin1', 0, length).matchAll(/^lock:.* POSIX .* (\d+) (\d+)$/gm)]
  return ranges.some(([, first, last]) => Number(first) <= byte && byte <= Number(last))
}

/** Throws where the system does not tell, as of another user's process. */
export function isOpenIn(pid: number, file: FileId): boolean {
  return readdirSync(`/proc/${pid}/fd`).some((fd) => idAt(`/proc/${pid}/fd/${fd}`) === file)
}
