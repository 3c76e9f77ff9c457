import { realpathSync, statSync } from 'node:fs'
import { readlink, realpath } from 'node:fs/promises'
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import type { FileId } from '../../../sqlite/open-files.ts'
import { belongsToDatabase } from '../../../sqlite/recognize.ts'
import { excerpt } from '../../../text/words.ts'
import { isSecretName, linkedFiles } from './secret-files.ts'

const maxLinks = 40

export const pathInput = {
  type: 'string',
  minLength: 1,
  maxLength: 4096,
  description: 'Relative to the workspace folder.',
} as const

/** What is wrong with a path, as the rest of a sentence that begins with it. */
export class PathProblem extends Error {}

export class SecretFile extends PathProblem {
  override readonly message =
    'may hold secrets, so these tools neither show nor change it. Ask the user for what you need.'
}

export class DatabaseFile extends PathProblem {
  override readonly message =
    'belongs to a SQLite database, which is binary and may be in use. These tools leave it alone.'
}

const systemProblems: Record<string, string> = {
  ENOENT: 'does not exist. Read its folder to see what is there.',
  ENOTDIR: 'has a file where a folder should be.',
  EACCES: 'cannot be used: permission denied.',
  EPERM: 'cannot be used: permission denied.',
  EROFS: 'is on a read-only disk.',
  ENOSPC: 'was not changed: the disk is full.',
  ENAMETOOLONG: 'has a name that is too long.',
}

/** As `realpath`, for a path whose end may not exist yet. A dangling link is followed to where it points. */
async function destinationOf(path: string, budget = { links: maxLinks }): Promise<string> {
  const real = await realpath(path).catch(() => undefined)
  if (real || dirname(path) === path) return real ?? path
  const parent = await destinationOf(dirname(path), budget)
  const place = join(parent, basename(path))
  const link = await readlink(place).catch(() => undefined)
  if (link === undefined) return place
  if (--budget.links < 0) throw new PathProblem('leads into a loop of symbolic links.')
  return destinationOf(resolve(parent, link), budget)
}

/** The one way from a path that a model wrote to a file. */
export class Folder {
  /** With no link in it. */
  readonly root: string
  readonly #shown: true | readonly string[]
  #changes: Promise<unknown> = Promise.resolve()

  /** `showSecrets` is true for all, or has the paths of files and folders. */
  constructor(root: string, showSecrets: boolean | readonly string[] = false) {
    if (typeof root !== 'string' || !statSync(root, { throwIfNoEntry: false })?.isDirectory()) {
      throw new TypeError(`workspaceTools needs the path of a folder that exists, not "${excerpt(String(root), 300)}".`)
    }
    this.root = realpathSync.native(root)
    this.#shown = showSecrets === true || (showSecrets || []).map((path) => resolve(this.root, path))
  }

  /** Gives `use` the place that `path` leads to, which is inside the folder, and words what goes wrong there. */
  async at<Value>(path: string, use: (place: string) => Promise<Value>): Promise<Value> {
    try {
      if (path.includes('\0')) throw new PathProblem('holds a NUL, which no path can.')
      const place = await destinationOf(resolve(this.root, path))
      const name = this.nameOf(place)
      if (name.split('/')[0] === '..' || isAbsolute(name)) {
        throw new PathProblem('leads outside the workspace. Use a path inside it, relative to its folder.')
      }
      // The link has the telling name, and what it leads to may not.
      const given = resolve(this.root, path)
      if (given !== place && this.hasSecretName(given) && statSync(place, { throwIfNoEntry: false })?.isFile()) {
        throw new SecretFile()
      }
      return await use(place)
    } catch (cause) {
      const { code = '', message } = cause as NodeJS.ErrnoException
      const problem = cause instanceof PathProblem ? message : systemProblems[code]
      throw problem ? new Error(`"${excerpt(path, 300)}" ${problem}`, { cause }) : cause
    }
  }

  /** As `at`, one change at a time: `alone` orders the calls of one run, and several runs may share these tools. */
  change<Value>(path: string, use: (place: string) => Promise<Value>): Promise<Value> {
    const changed = this.#changes.then(() =>
      this.at(path, (place) => {
        // A hook or a setting there would run as code in the user's next git command, with no approval.
        if (/(^|\/)\.git(\/|$)/i.test(this.nameOf(place))) throw new PathProblem('belongs to git. Use a git command.')
        // A folder under the name of a side file would keep the store from opening.
        for (let part = place; part !== this.root; part = dirname(part)) {
          if (belongsToDatabase(part)) throw new DatabaseFile()
        }
        return use(place)
      }),
    )
    this.#changes = changed.catch(() => {})
    return changed
  }

  /** Whether the user has asked that the model may see this, whatever it holds. */
  isShown(place: string): boolean {
    return this.#shown === true || this.#shown.some((shown) => place === shown || place.startsWith(shown + sep))
  }

  hasSecretName(place: string): boolean {
    return isSecretName(place.replaceAll(sep, '/').slice(dirname(this.root).length)) && !this.isShown(place)
  }

  /** The files that secret names in a folder lead to, which may have harmless names too. */
  secretsIn(folder: string): Promise<FileId[]> {
    return linkedFiles(folder, (place) => this.hasSecretName(place))
  }

  /** As `secretsIn`, for each folder from the workspace's own down to a place. */
  async secretsAround(place: string): Promise<Set<FileId>> {
    if (place === this.root) return new Set()
    return new Set([...(await this.secretsAround(dirname(place))), ...(await this.secretsIn(dirname(place)))])
  }

  /** The path of a place as the model should write it. */
  nameOf(place: string): string {
    return relative(this.root, place).replaceAll(sep, '/')
  }
}
