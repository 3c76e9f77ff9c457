import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { isInside } from '../../process/paths.ts'
import { excerpt } from '../../text/words.ts'
import type { HomeView } from './home.ts'

/** What a confined command sees. The machine's files outside the user's home are there too, and cannot be written. */
export interface View {
  workdir: string
  /** Folders that can be written, from where they are seen to where they are. It includes `/tmp` and `workdir`. */
  mounts: Readonly<Record<string, string>>
  /** Paths that must be there although the machine's `/tmp` is not. */
  needed: readonly string[]
  home: HomeView
  hidden: readonly string[]
  offline: boolean
}

/** `/run` is left out for its sockets, such as Docker's, which a read-only mount does not close. */
const replaced = new Set(['/proc', '/dev', '/tmp', '/run', '/tests', '/solution', '/logs'])
/** Where name resolution and NixOS's programs lead. */
const keptOfRun = ['/run/systemd/resolve', '/run/resolvconf', '/run/NetworkManager', '/run/current-system']
/** Root without its capabilities cannot start a sandbox of its own, as Codex does for each command. Any other user can. */
const asNobody = ['--unshare-user', '--uid', '65534', '--gid', '65534']

/** Mounts a folder's entries one by one along the way to `gap`, so that a mount point can be made there. */
function mirror(folder: string, gap: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name)
    if (replaced.has(path) || path === gap) return []
    if (isInside(path, gap)) return entry.isDirectory() ? mirror(path, gap) : []
    return entry.isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind-try', path, path]
  })
}

function cover(path: string): string[] {
  if (!existsSync(path)) return []
  const real = realpathSync(path)
  return statSync(real).isDirectory() ? ['--tmpfs', real] : ['--ro-bind', '/dev/null', real]
}

function putBack(path: string): string[] {
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()
  return isLink ? ['--symlink', readlinkSync(path), path] : ['--ro-bind-try', path, path]
}

/** A later mount lies over an earlier one, so the order matters. */
export function bubblewrapArguments({ workdir, mounts, needed, home, hidden, offline }: View): string[] {
  const { '/tmp': temp, ...others } = mounts
  const neededInTemp = new Set(needed.flatMap((path) => /^\/tmp\/[^/]+/.exec(path) ?? []))
  return [
    ...['--unshare-all', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'],
    ...(process.getuid?.() === 0 ? asNobody : []),
    ...(offline ? [] : ['--share-net']),
    ...mirror('/', workdir),
    ...['--proc', '/proc', '--dev', '/dev'],
    ...(temp ? ['--bind', temp, '/tmp'] : ['--tmpfs', '/tmp']),
    ...[...keptOfRun, ...neededInTemp].flatMap((path) => ['--ro-bind-try', path, path]),
    ...home.folders.toSorted().flatMap(cover),
    ...home.shown.flatMap(putBack),
    ...[...home.hidden, ...hidden].flatMap(cover),
    ...Object.entries(others).flatMap(([seen, real]) => ['--bind', real, seen]),
    ...['--chdir', workdir, '--'],
  ]
}

/** Why bubblewrap cannot be used here, if it cannot. Being installed is not enough: many containers forbid it. */
export async function bubblewrapProblem(program: string | undefined): Promise<string | undefined> {
  if (process.platform !== 'linux') return 'bubblewrap runs only on Linux'
  if (!program) return 'bubblewrap (bwrap) is not installed'
  const home = { folders: [], shown: [], hidden: [] }
  const view = { workdir: '/tmp', mounts: {}, needed: [], home, hidden: [], offline: true }
  const line = [...bubblewrapArguments(view), '/bin/sh', '-c', ':']
  const { failed, stderr } = await execa(program, line, { extendEnv: false, reject: false, timeout: 20_000 })
  return failed ? `bubblewrap does not work here: ${excerpt(stderr ?? '', 200)}` : undefined
}
