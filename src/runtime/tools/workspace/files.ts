import { randomUUID } from 'node:crypto'
import { constants, type StatsBase } from 'node:fs'
import { access, type FileHandle, lstat, mkdir, open, rename, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { type FileId, idOf } from '../../../sqlite/open-files.ts'
import { belongsToDatabase } from '../../../sqlite/recognize.ts'
import { DatabaseFile, type Folder, PathProblem, SecretFile } from './folder.ts'
import { isPrivateKey } from './secret-files.ts'

/** The largest file that `edit` and `search` take, since they hold it whole. */
export const maxFileBytes = 16 * 2 ** 20
/** How much of a file is looked at to tell whether it is text. */
const headBytes = 8000
/** Long enough for a change that was cancelled to end, so that its result can say what became of it. */
export const changeGraceMs = 10_000

export function isBinary(bytes: Buffer): boolean {
  return bytes.subarray(0, headBytes).includes(0)
}

export function utf8Of(text: string): Buffer {
  if (text.isWellFormed()) return Buffer.from(text)
  throw new PathProblem('was not changed: the text holds half of a surrogate pair.')
}

function demandRegular(stats: StatsBase<unknown>): void {
  if (stats.isDirectory()) throw new PathProblem('is a folder, not a file.')
  if (!stats.isFile()) throw new PathProblem('is a pipe, a socket or a device, not a regular file.')
}

export interface OpenFile {
  file: FileHandle
  size: number
  head: Buffer
}

/**
 * The one way in which a tool opens a file: a regular one, which is no database's and holds no secrets. The flags cover
 * one that is swapped for a pipe or a link after it was looked at. `secrets` saves a search looking them up each time.
 */
export async function withFile<Value>(
  folder: Folder,
  place: string,
  use: (opened: OpenFile) => Promise<Value>,
  secrets?: ReadonlySet<FileId>,
): Promise<Value> {
  const stats = await lstat(place, { bigint: true })
  demandRegular(stats)
  const isGuarded = !folder.isShown(place)
  if (folder.hasSecretName(place)) throw new SecretFile()
  if (isGuarded && (secrets ?? (await folder.secretsAround(place))).has(idOf(stats))) throw new SecretFile()
  if (belongsToDatabase(place)) throw new DatabaseFile()
  const file = await open(place, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW)
  try {
    const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(headBytes), position: 0 })
    const head = buffer.subarray(0, bytesRead)
    if (isGuarded && isPrivateKey(head)) throw new SecretFile()
    return await use({ file, size: Number(stats.size), head })
  } finally {
    await file.close()
  }
}

/** Readers, and a crash, see all of the old file or all of the new one. Resolves with whether there was an old one. */
export async function replaceFile(place: string, bytes: Buffer, signal: AbortSignal): Promise<boolean> {
  const old = await lstat(place).catch((error) => (error.code === 'ENOENT' ? undefined : Promise.reject(error)))
  if (old) {
    demandRegular(old)
    // A rename asks only for the folder's permission.
    if ((old.mode & 0o222) === 0) throw new PathProblem('is read-only.')
    await access(place, constants.W_OK)
  }
  signal.throwIfAborted()
  await mkdir(dirname(place), { recursive: true })
  const draft = join(dirname(place), `.tableread-${randomUUID()}.tmp`)
  try {
    const file = await open(draft, 'wx', old ? 0o600 : 0o666)
    try {
      await file.writeFile(bytes)
      // Only root may give a file away.
      if (old) await file.chown(old.uid, old.gid).catch(() => {})
      if (old) await file.chmod(old.mode & 0o7777)
      await file.sync()
    } finally {
      await file.close()
    }
    signal.throwIfAborted()
    await rename(draft, place)
  } catch (error) {
    await rm(draft, { force: true })
    throw error
  }
  return old !== undefined
}
