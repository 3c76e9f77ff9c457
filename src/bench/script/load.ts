import { readFile, stat } from 'node:fs/promises'
import { extname, resolve } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { isUtf8Text } from '../../text/utf8.ts'
import { messageOf, printable } from '../../text/words.ts'
import { compile } from './compile.ts'
import { ScriptError } from './errors.ts'
import type { Script } from './format.ts'
import { rememberFile, shortPath } from './source.ts'

export const maxScriptBytes = 16 * 1024 * 1024

const moduleExtensions = new Set(['.ts', '.mts', '.js', '.mjs', '.cjs'])

/** Decodes a script's bytes. The decoder drops a BOM. */
export function scriptText(bytes: Uint8Array, name: string): string {
  if (isUtf8Text(bytes)) return new TextDecoder().decode(bytes)
  throw new ScriptError(
    `${name}: the file is not UTF-8 text. It may be UTF-16 or a Windows code page. Save it as UTF-8.`,
  )
}

/** `serialized` is JSON that a program made of its own values, as the pytest plugin does of a list of steps. */
export type ScriptFormat = 'yaml' | 'json' | 'serialized'

/** Parses a script, and keeps each step's line for later messages. `revive` may change it before it is checked. */
export async function parseScript(
  text: string,
  name: string,
  format: ScriptFormat = /\.json$/i.test(name) ? 'json' : 'yaml',
  revive?: (script: object) => void,
): Promise<Script> {
  // On demand, so that a test with no script file never loads a parser.
  const { data: script, locate } =
    format === 'yaml'
      ? (await import('./yaml-script.ts')).readYaml(text, name)
      : (await import('./json-script.ts')).readJson(text, name, format === 'serialized')
  if (typeof script !== 'object' || script === null) {
    const start = format === 'yaml' ? '"steps:"' : '{ "steps":'
    throw new ScriptError(`${name}:1: there is no script here. Start the file with ${start} and a list of steps.`)
  }
  revive?.(script)
  rememberFile(script, locate)
  compile(script as Script)
  return script as Script
}

async function importScript(file: string, name: string): Promise<Script> {
  const { default: script } = await import(pathToFileURL(file).href).catch((cause: unknown) => {
    throw new ScriptError(`${name}: the module could not be loaded: ${messageOf(cause)}`, { cause })
  })
  if (typeof script !== 'object' || script === null) {
    throw new ScriptError(`${name}: export the script, a list of steps or { steps }, as the module's default export.`)
  }
  rememberFile(script, () => name)
  compile(script)
  return script
}

/** Reads and checks a script from a YAML or JSON file, or from a module's default export. */
export async function loadScript(path: string | URL): Promise<Script> {
  const file = typeof path === 'string' ? resolve(path) : fileURLToPath(path)
  const name = printable(shortPath(file))
  const unreadable = (cause: NodeJS.ErrnoException): never => {
    throw new ScriptError(`${name}: ${cause.code === 'ENOENT' ? 'there is no such file.' : cause.message}`, { cause })
  }
  const stats = await stat(file).catch(unreadable)
  if (stats.isDirectory()) throw new ScriptError(`${name || '.'}: this is a folder, not a script.`)
  if (stats.size > maxScriptBytes)
    throw new ScriptError(`${name}: a script may be at most 16 MiB. Split it into several.`)
  if (moduleExtensions.has(extname(file).toLowerCase())) return importScript(file, name)
  return parseScript(scriptText(await readFile(file).catch(unreadable), name), name)
}
