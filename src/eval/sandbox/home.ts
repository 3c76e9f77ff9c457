// The sandbox shows an empty folder in place of the user's home. But Node, Python and the agent itself are often
// installed there, so three kinds of thing are put back, read-only:
//
// - the programs on PATH, with the libraries beside them and whatever their links lead to
// - the files that the agent's command names, or that a variable given with --env names
// - the project that holds the agent's code
//
// A project's .env files are covered wherever it lies, since in CI or a container it is seldom in the home.
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from 'node:fs'
import { homedir, userInfo } from 'node:os'
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path'
import { isInside } from '../../process/paths.ts'
import { lineageOf } from '../tasks/files.ts'

export interface HomeView {
  /** With no link in them. */
  folders: string[]
  /** What is put back. None is inside another. */
  shown: string[]
  /** Files of secrets that would be seen otherwise. */
  hidden: string[]
}

/** What lies beside a `bin` or `shims` and is part of the programs. The rest may be credentials, as in `~/.cargo`. */
const installationParts = [
  ...['bin', 'shims', 'lib', 'lib64', 'libexec', 'include', 'share', 'pyvenv.cfg'],
  ...['version', 'versions', 'installs', 'plugins', 'pyenv.d', 'rbenv.d', 'tools'],
]
/** Parts of Go, Java and conda, by the file that marks each. Elsewhere these names may be the user's own work. */
const markedParts = { VERSION: ['VERSION', 'src', 'pkg'], release: ['conf'], 'conda-meta': ['conda-meta', 'ssl'] }
const projectMarks = ['package.json', 'pyproject.toml', 'setup.py', 'requirements.txt', 'Gemfile', 'deno.json']
export const codeFile = /\.([cm]?[jt]sx?|py|rb|sh)$/
const secretFile = /^\.(env(\.(?!example$|sample$|template$).*|rc)?|npmrc|netrc|pypirc)$/
const catchAll = /^(\..*|Desktop|Documents|Downloads)$/
const maxLinks = 40
/** As deep as `apps/agent/config/.env`. */
const secretsDepth = 3

function orElse<Value>(read: () => Value, fallback: Value): Value {
  try {
    return read()
  } catch {
    return fallback
  }
}

const entriesOf = (folder: string): string[] => orElse(() => readdirSync(folder), []).map((name) => join(folder, name))
const isLink = (path: string): boolean => orElse(() => lstatSync(path).isSymbolicLink(), false)

/** The path, each link that is met on the way to it, and where they lead. */
function routeOf(path: string, budget = { links: maxLinks }): string[] {
  const link = lineageOf(path).find(isLink)
  if (!link || budget.links-- === 0) return [path]
  return [link, ...routeOf(resolve(dirname(link), readlinkSync(link)) + path.slice(link.length), budget)]
}

/** HOME may have been set to another folder, and then both are private. */
function homeFolders(): string[] {
  const named = [homedir(), orElse(() => userInfo().homedir, '')].filter((path) => isAbsolute(path) && existsSync(path))
  // A service's account has a home such as /, /tmp or /usr/sbin, which is not its own.
  const isShared = (path: string): boolean => /^\/(tmp|usr|(usr\/)?s?bin|dev\/null)?$/.test(path)
  return [...new Set(named.map((path) => realpathSync(path)))].filter((path) => !isShared(path))
}

/** `folders` go from the nearest outwards. */
function projectAmong(folders: readonly string[]): string | undefined {
  const having = (marks: string[]): string | undefined =>
    folders.find((folder) => marks.some((mark) => existsSync(join(folder, mark))))
  return having(['.git']) ?? having(projectMarks)
}

class NeededPaths {
  readonly shown = new Set<string>()
  readonly hidden = new Set<string>()
  readonly #homes: readonly string[]
  readonly #installations = new Set<string>()

  constructor(homes: readonly string[]) {
    this.#homes = homes
  }

  /** Inside a home, and not the whole of one. */
  #isPrivate(path: string): boolean {
    return this.#homes.some((home) => isInside(home, path)) && !this.#homes.some((home) => isInside(path, home))
  }

  /** Gives the path with no link in it. */
  show(path: string): string {
    const route = routeOf(path)
    if (existsSync(path)) for (const step of route) if (this.#isPrivate(step)) this.shown.add(step)
    return route.at(-1) as string
  }

  /** A folder of programs. One outside the home may hold links into it. */
  programsIn(named: string): void {
    const folder = this.show(named)
    if (this.#installations.has(folder)) return
    this.#installations.add(folder)
    const prefix = dirname(folder)
    if (basename(prefix) === 'node_modules') this.show(prefix)
    if (this.#isPrivate(prefix) && /^(s?bin|shims)$/.test(basename(folder))) {
      const marked = Object.entries(markedParts).flatMap(([mark, own]) => (existsSync(join(prefix, mark)) ? own : []))
      // `~/.local/share` is where other programs keep their data.
      const parts = basename(prefix) === '.local' ? ['lib'] : [...installationParts, ...marked]
      for (const part of parts) this.show(join(prefix, part))
    }
    for (const link of entriesOf(folder).filter(isLink)) this.program(link)
  }

  program(named: string): void {
    const file = this.show(named)
    if (!this.#isPrivate(file)) return
    const packages = lineageOf(file).find((path) => basename(path) === 'node_modules')
    if (packages) this.show(packages)
    else if (/^(s?bin|shims)$/.test(basename(dirname(file)))) this.programsIn(dirname(file))
  }

  /** A file or folder that the agent's command names. Code needs its imports and its interpreter. */
  named(path: string): void {
    const file = this.show(path)
    const stats = statSync(file, { throwIfNoEntry: false })
    this.hideSecretsAround(stats?.isDirectory() ? file : dirname(file))
    if (!stats?.isFile() || !(codeFile.test(file) || stats.mode & 0o111)) return
    this.program(file)
    const start = stats.size < 2 ** 20 ? orElse(() => readFileSync(file, 'latin1'), '') : ''
    const [, interpreter] = /^#![ \t]*(\/\S+)/.exec(start) ?? []
    if (interpreter) this.programsIn(dirname(interpreter))
    const above = lineageOf(dirname(file)).reverse().filter(Boolean)
    for (const folder of above) for (const name of ['node_modules', 'package.json']) this.show(join(folder, name))
    const project = projectAmong(above.filter((folder) => this.#isPrivate(folder)))
    if (project) this.show(project)
    else if (codeFile.test(file) && this.#homes.some((home) => isInside(home, file))) this.#codeIn(dirname(file))
  }

  /** A script in no project gets its folder. In one that holds all sorts of things, it gets only the code there. */
  #codeIn(folder: string): void {
    const isOwn = this.#isPrivate(folder) && !catchAll.test(basename(folder))
    const isCode = (path: string): boolean => codeFile.test(path) || existsSync(join(path, '__init__.py'))
    for (const path of isOwn ? [folder] : entriesOf(folder).filter(isCode)) this.#hideSecretsIn(this.show(path))
  }

  /** In the folder, in those above it, where loaders look too, and throughout its project. */
  hideSecretsAround(folder: string): void {
    const above = lineageOf(folder).reverse().filter(Boolean)
    for (const each of above) this.#hideSecretsIn(each)
    const project = projectAmong(above)
    if (project) this.#hideSecretsIn(project, secretsDepth)
  }

  #hideSecretsIn(folder: string, depth = 0): void {
    for (const entry of orElse(() => readdirSync(folder, { withFileTypes: true }), [])) {
      const path = join(folder, entry.name)
      // A Python environment may be called .env too.
      if (secretFile.test(entry.name) && orElse(() => statSync(path).isFile(), false)) this.hidden.add(path)
      else if (depth > 0 && entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name))
        this.#hideSecretsIn(path, depth - 1)
    }
  }
}

/** `named` are the absolute paths that the user has given to the agent. `nearby` are the user's other folders. */
export function homeViewFor(named: readonly string[], nearby: readonly string[]): HomeView {
  const folders = homeFolders()
  const needs = new NeededPaths(folders)
  for (const folder of (process.env.PATH ?? '').split(delimiter).filter(isAbsolute)) needs.programsIn(resolve(folder))
  for (const path of named) needs.named(path)
  for (const folder of new Set(nearby)) needs.hideSecretsAround(folder)
  const isInAnother = (path: string): boolean => lineageOf(dirname(path)).some((above) => needs.shown.has(above))
  // To cover a file in the hidden part of a home would show its name.
  const isSeen = (path: string): boolean => isInAnother(path) || !folders.some((home) => isInside(home, path))
  return {
    folders,
    shown: [...needs.shown].filter((path) => !isInAnother(path)),
    hidden: [...needs.hidden].filter((path) => !named.includes(path) && isSeen(path)),
  }
}
