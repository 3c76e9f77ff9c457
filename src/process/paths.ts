import { existsSync } from 'node:fs'
import { isAbsolute, relative, resolve, sep } from 'node:path'

export function isInside(directory: string, path: string): boolean {
  const way = relative(directory, path)
  return way.split(sep)[0] !== '..' && !isAbsolute(way)
}

/** Replaces any of the directories `from` with `to`, wherever a text names one whole. */
export function redirect(text: string, from: readonly string[], to: string): string {
  const names = from.toSorted((a, b) => b.length - a.length).map((path) => path.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'))
  // In JSON a path may follow an escape such as \n, and in a flag a letter, as in -I/path.
  const start = String.raw`(?<=^|[^\p{L}\p{N}_.~-]|\\[nrt]|^-\w)`
  return text.replace(new RegExp(String.raw`${start}(?:${names.join('|')})(?![\p{L}\p{N}_-]|\.\w)`, 'gu'), () => to)
}

/**
 * A word of the command, made absolute if it is a relative path that would lead nowhere from a copy of the workspace.
 * A bare word such as `test` is left alone, because it may as well be a subcommand.
 */
export function anchored(word: string, workspace: string, typedIn: string): string {
  const [, flag = '', path = ''] = /^(--?[\w-]+=)?(.*)$/s.exec(word) ?? []
  if (isAbsolute(path) || !/[/\\]|\.\w+$|^\.\.$/.test(path)) return word
  const staysInside = !/^(\.[/\\])*\.\.([/\\]|$)/.test(path)
  if (staysInside && existsSync(resolve(workspace, path))) return word
  const found = [typedIn, workspace].map((base) => resolve(base, path)).find((whole) => existsSync(whole))
  return found ? flag + found : word
}
