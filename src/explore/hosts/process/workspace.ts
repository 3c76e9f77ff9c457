import { randomUUID } from 'node:crypto'
import { constants, existsSync, rmSync } from 'node:fs'
import { copyFile, link, mkdir, mkdtemp, readdir, realpath, rm, symlink, utimes } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'
import { onExit } from 'signal-exit'
import { filesAtOnce } from '../../../process/file-tree.ts'
import { redirect } from '../../../process/paths.ts'
import { inPool } from '../../../process/pool.ts'
import { excerpt, messageOf, printable } from '../../../text/words.ts'
import { type Surveyed, survey, WorkspaceError } from './survey.ts'

/** One run's copy of the workspace. */
export interface Copy {
  path: string
  /** The same files as they were before any run. */
  pristine: string
  /** A file beside the copy, for what the program prints. */
  log: string
  /** The id of the run's conversation. It is new each time, in case runs share a database. */
  conversation: string
  /** Turns the paths in a text that lead into the original into paths into this copy. */
  redirect(text: string): string
}

async function copyEntry(entry: Surveyed, from: string, to: string): Promise<void> {
  if (entry.type === 'link') return symlink(entry.target, to)
  await copyFile(from, to, constants.COPYFILE_FICLONE)
  // Build tools and Python's caches go by these times.
  if (entry.type === 'file') await utimes(to, entry.modified, entry.modified)
}

/** Node looks for packages above the workspace too. */
function packagesAbove(directory: string): string | undefined {
  const parent = dirname(directory)
  if (parent === directory) return undefined
  return existsSync(join(parent, 'node_modules')) ? join(parent, 'node_modules') : packagesAbove(parent)
}

function remove(path: string): Promise<void> {
  // A tool may have left something that cannot be removed, which is no reason to lose the findings.
  return rm(path, { recursive: true, force: true, maxRetries: 2 }).catch(() => {})
}

/** For when this process ends in the middle of a search. */
function removeNow(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true, maxRetries: 2 })
  } catch {
    // Nobody is left to tell.
  }
}

/** The user's directory is read once, into a pristine copy from which each run's is made. It is never written to. */
export class Workspace {
  readonly original: string
  #spellings: string[] = []
  #entries: Surveyed[] = []
  #scratch = ''
  #copies = 0
  #unguard: (() => void) | undefined

  constructor(directory: string) {
    this.original = resolve(directory)
  }

  get #pristine(): string {
    return this.#placeIn('pristine')
  }

  /** Under its own name, because programs show it and name things after it. */
  #placeIn(folder: string): string {
    return join(this.#scratch, folder, basename(this.original))
  }

  #explain(error: unknown): never {
    const { code, path } = error as NodeJS.ErrnoException
    if (typeof code !== 'string') throw error
    const isMissing = (code === 'ENOENT' || code === 'ENOTDIR') && this.#spellings.length === 0 && path
    const reason = isMissing ? 'there is no such directory' : excerpt(messageOf(error), 300)
    throw new WorkspaceError(`Cannot copy the workspace ${printable(this.original)}: ${reason}.`, { cause: error })
  }

  /** If it is interrupted, copies are empty. They are never made outside the scratch directory. */
  async open(note: (text: string) => void, signal: AbortSignal): Promise<void> {
    try {
      const root = await realpath(this.original)
      await readdir(root)
      // The shell's spelling of the working directory may go through a link.
      const { PWD = root } = process.env
      this.#spellings = [root, this.original, (await realpath(PWD).catch(() => '')) === root ? PWD : root]
      const entries = await survey(root, note, signal).catch((error) => (signal.aborted ? [] : Promise.reject(error)))
      this.#scratch = await realpath(await mkdtemp(join(tmpdir(), 'tableread-explore-')))
      this.#unguard = onExit(() => removeNow(this.#scratch), { alwaysLast: true })
      await this.#fill(this.#pristine, entries, (entry, to) => {
        signal.throwIfAborted()
        return copyEntry(entry, join(root, entry.path), to)
      })
      this.#entries = entries.filter(({ share }) => share !== 'inside')
    } catch (error) {
      if (!signal.aborted || !this.#scratch) this.#explain(error)
    }
  }

  async #fill(
    root: string,
    entries: readonly Surveyed[],
    place: (entry: Surveyed, to: string) => Promise<void>,
  ): Promise<void> {
    const isMade = ({ type, share }: Surveyed): boolean =>
      type === 'directory' && (root === this.#pristine || share !== 'package')
    await mkdir(root, { recursive: true })
    const above = packagesAbove(this.original)
    if (above && basename(root) !== 'node_modules') await symlink(above, join(root, '../node_modules'), 'junction')
    for (const { path } of entries.filter(isMade)) await mkdir(join(root, path))
    const others = entries.filter((entry) => !isMade(entry))
    await inPool(others, filesAtOnce, (entry) => place(entry, join(root, entry.path)))
  }

  async copy(): Promise<Copy> {
    const [path, pristine] = [this.#placeIn(`run-${++this.#copies}`), this.#pristine]
    await this.#fill(path, this.#entries, (entry, to) => {
      const from = join(pristine, entry.path)
      if (entry.share === 'package' && entry.type === 'directory') return symlink(from, to, 'junction')
      return entry.share === 'object' && entry.type === 'file' ? link(from, to) : copyEntry(entry, from, to)
    }).catch((error) => this.#explain(error))
    return {
      path,
      pristine,
      log: `${path}.log`,
      conversation: randomUUID(),
      redirect: (text) => redirect(text, this.#spellings, path),
    }
  }

  discard({ path }: Copy): Promise<void> {
    return remove(dirname(path))
  }

  /** Removes all but the copies at these paths. */
  async close(kept: readonly string[]): Promise<void> {
    if (!this.#scratch) return
    this.#unguard?.()
    if (kept.length === 0) return remove(this.#scratch)
    for (const folder of await readdir(this.#scratch)) {
      if (!kept.includes(this.#placeIn(folder))) await remove(join(this.#scratch, folder))
    }
  }
}
