// Tells a SQLite database and its side files from other files, without opening one that this process may have locked.
// See connection.ts for the harm of that. It is all synchronous, so no store of this thread opens in between.
import { closeSync, constants, existsSync, lstatSync, openSync, readSync } from 'node:fs'
import { descriptorsOf, idOf } from './open-files.ts'

const sideFile = /^(.+)-(?:wal|shm|journal|writer)$/is
const ownerFile = /-owner-[\da-f-]{36}$/i
/** How a database, its log and the log's index begin, in hexadecimal: https://sqlite.org/fileformat.html */
const signatures = /^(53514c69746520666f726d6174203300|377f068[23]|18e22d00|002de218)/

function headOf(fd: number): string {
  const head = Buffer.alloc(16)
  return head.toString('hex', 0, readSync(fd, head, 0, head.length, 0))
}

function isDatabase(path: string): boolean {
  const stats = existsSync(path) ? lstatSync(path, { bigint: true }) : undefined
  if (!stats?.isFile()) return false
  if (existsSync(`${path}-shm`) && existsSync(`${path}-wal`)) return true
  // A hard link may have any name, but it can be read through a descriptor that is open already.
  const [shared] = stats.nlink > 1 ? descriptorsOf(idOf(stats)) : []
  if (shared !== undefined) return stats.size === 0n || signatures.test(headOf(shared))
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW)
  try {
    return signatures.test(headOf(fd))
  } finally {
    closeSync(fd)
  }
}

/** `path` has no symbolic link in it. A side file counts before it exists, too. */
export function belongsToDatabase(path: string): boolean {
  const [, database] = sideFile.exec(path) ?? []
  return ownerFile.test(path) || (database !== undefined && isDatabase(database)) || isDatabase(path)
}
