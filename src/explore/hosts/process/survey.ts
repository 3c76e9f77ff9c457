import { existsSync } from 'node:fs'
import { lstat, readdir, readFile, readlink, realpath } from 'node:fs/promises'
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path'
import { filesAtOnce } from '../../../process/file-tree.ts'
import { isInside } from '../../../process/paths.ts'
import { inPool } from '../../../process/pool.ts'
import { excerpt, printable } from '../../../text/words.ts'

/** The workspace cannot be copied. */
export class WorkspaceError extends Error {
  override readonly name = 'WorkspaceError'
}

/**
 * How an entry gets into a run's copy. `own` is copied each time. The others are copied once: a git `object` never
 * changes, so it is hard-linked; a `package` is a symbolic link, which also brings what is `inside` it.
 */
export type Share = 'own' | 'object' | 'package' | 'inside'

export type Surveyed = { path: string; share: Share } & (
  | { type: 'directory' }
  | { type: 'file'; modified: Date }
  | { type: 'link'; target: string }
)

const limits = {
  own: { entries: 20_000, megabytes: 500, what: 'to copy for each run' },
  shared: { entries: 500_000, megabytes: 5000, what: 'in its dependencies and git objects' },
}

export function holdsDependencies(directory: string): boolean {
  return basename(directory) === 'node_modules' || existsSync(join(directory, 'pyvenv.cfg'))
}

function shareBelow(directory: string, share: Share): Share {
  if (share !== 'own') return share === 'object' ? share : 'inside'
  if (holdsDependencies(directory)) return 'package'
  return basename(directory) === 'objects' && basename(dirname(directory)) === '.git' ? 'object' : 'own'
}

/** A worktree's `.git` is a file that names the real repository, which git would then write to. */
async function leadsToOriginal(root: string, file: string): Promise<boolean> {
  const target = (await readFile(file, 'utf8')).replace('gitdir:', '').trim()
  return isAbsolute(target) || !isInside(root, resolve(dirname(file), target))
}

/** Lists what is to be copied, parents first, and refuses as soon as it is too much. `root` is a real path. */
export async function survey(root: string, note: (text: string) => void, signal: AbortSignal): Promise<Surveyed[]> {
  const found: Surveyed[] = []
  const used = { own: { entries: 0, bytes: 0 }, shared: { entries: 0, bytes: 0 } }
  const count = (share: Share, bytes: number, path: string): void => {
    const kind = share === 'own' ? 'own' : 'shared'
    const { entries, megabytes, what } = limits[kind]
    used[kind].bytes += bytes
    if (++used[kind].entries <= entries && used[kind].bytes <= megabytes * 1e6) return
    const limit = used[kind].entries > entries ? `${entries.toLocaleString('en')} files` : `${megabytes} MB`
    throw new WorkspaceError(
      `The workspace ${printable(root)} has more than ${limit} ${what} (reached at ${excerpt(path)}). ` +
        'Give --workspace a directory with only the files that the agent works on.',
    )
  }
  const visit = async (path: string, share: Share, below: [string, Share][]): Promise<void> => {
    signal.throwIfAborted()
    const whole = join(root, path)
    const stats = await lstat(whole)
    count(share, stats.size, path)
    if (stats.isDirectory()) {
      found.push({ path, share, type: 'directory' })
      const inner = shareBelow(whole, share)
      for (const name of await readdir(whole)) below.push([join(path, name), inner])
    } else if (stats.isSymbolicLink()) {
      const named = resolve(dirname(whole), await readlink(whole))
      // A virtual environment's python must stay a link to the same name, so only the way back in is resolved.
      const real = await realpath(whole).catch(() => named)
      const inside = [named, real].find((place) => isInside(root, place))
      if (!isInside(root, real) && share === 'own')
        note(`${excerpt(path)} links out of the workspace. Runs share its target.`)
      found.push({ path, share, type: 'link', target: inside ? relative(dirname(whole), inside) || '.' : named })
    } else if (stats.isFile()) {
      if (basename(path) === '.git' && (await leadsToOriginal(root, whole))) {
        note(`${excerpt(path)} is left out of the copies, because it leads to the real repository.`)
      } else found.push({ path, share, type: 'file', modified: stats.mtime })
    }
  }
  let level = (await readdir(root)).map((name): [string, Share] => [name, 'own'])
  while (level.length > 0) {
    const below: [string, Share][] = []
    await inPool(level, filesAtOnce, ([path, share]) => visit(path, share, below))
    level = below
  }
  return found
}
