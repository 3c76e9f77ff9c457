import { existsSync, statSync } from 'node:fs'
import { dirname } from 'node:path'
import { FileMoved, LocksLost } from '../../../sqlite/connection.ts'
import { excerpt, messageOf, printable } from '../../../text/words.ts'
import { RuntimeError } from '../../errors.ts'

// https://sqlite.org/rescode.html. The low byte of an extended code is its primary code.
const primary = { error: 1, busy: 5, readOnly: 8, corrupt: 11, full: 13, cannotOpen: 14, protocol: 15, notOurs: 26 }
/** A quota or a limit on file size shows as a failed write, and a full disk as a failure to grow the -shm file. */
const outOfRoom = [primary.full, 778, 4874]

const closeOthers = 'Close any other connection that this process has to it, then resume'

function codeOf(error: unknown): number {
  return (error as { errcode?: number } | undefined)?.errcode ?? 0
}

/** Another connection holds a lock, so the same work may succeed later. */
export function isBusy(error: unknown): boolean {
  return [primary.busy, primary.protocol].includes(codeOf(error) & 0xff)
}

export function isCorrupt(error: unknown): boolean {
  return (codeOf(error) & 0xff) === primary.corrupt
}

export function notAStore(path: string, options?: ErrorOptions): RuntimeError {
  const message = `${printable(path)} is not a tableread store, and was left as it is. Check the path.`
  return new RuntimeError('store_damaged', `${message} If it was a store, restore it from a backup.`, options)
}

export function noStore(path: string): RuntimeError {
  return new RuntimeError('store_unavailable', `There is no store at ${printable(path)}. Check the path.`)
}

export function commitInDoubt(path: string): RuntimeError {
  const problem = `The store ${printable(path)} lost its locks during a commit, and cannot tell whether that was kept.`
  return new RuntimeError('store_unavailable', `${problem} ${closeOthers}.`)
}

function whyUnusable(path: string): string {
  const folder = printable(dirname(path))
  if (!existsSync(dirname(path))) return `its folder is missing or out of reach. Create ${folder}, or check the path`
  if (existsSync(path) && statSync(path).isDirectory()) return 'it is a folder. Give the path of a file in it'
  return `this user may not write to it. Give it the right to read and write ${folder} and the store's files there`
}

/** What SQLite or the file system threw, as a `RuntimeError`. Anything else is given back as it is. */
export function storeError(path: string, cause: unknown): unknown {
  const code = codeOf(cause)
  if (code === 0 && !(cause instanceof FileMoved) && !(cause instanceof Error && 'syscall' in cause)) return cause
  const systemCode = String((cause as NodeJS.ErrnoException).code)
  const store = `The store ${printable(path)}`
  const said = excerpt(messageOf(cause), 200)
  const unavailable = (problem: string): RuntimeError =>
    new RuntimeError('store_unavailable', `${store} ${problem}.`, { cause })
  if (outOfRoom.includes(code) || ['ENOSPC', 'EDQUOT', 'EFBIG'].includes(systemCode)) {
    const problem = `${store} cannot grow (${said}): the disk is full, or a quota is used up.`
    return new RuntimeError('store_full', `${problem} What was recorded is safe. Make room, then resume.`, { cause })
  }
  if (cause instanceof FileMoved)
    return unavailable('was deleted or replaced while it was open. Close it, and open it again')
  if (cause instanceof LocksLost) {
    return unavailable(`lost its locks when this process read its files, and cannot take them again. ${closeOthers}`)
  }
  if (isBusy(cause)) return unavailable('stays locked. End or continue the process that is writing to it, then resume')
  if (systemCode === 'EACCES') return unavailable(`cannot be used: ${whyUnusable(path)}`)
  switch (code & 0xff) {
    case primary.notOurs:
      return notAStore(path, { cause })
    // The statements are fixed, so one that fails to compile has met a changed schema.
    case primary.error:
    case primary.corrupt:
      return new RuntimeError('store_damaged', `${store} is damaged (${said}). Restore it from a backup.`, { cause })
    case primary.readOnly:
    case primary.cannotOpen:
      return unavailable(`cannot be used: ${whyUnusable(path)}`)
    default:
      return unavailable(`failed (${said}). Check the disk and this user's rights, then resume`)
  }
}
