import { accessSync, constants, mkdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { masked } from '../../secrets/masker.ts'
import { messageOf, plural, printable } from '../../text/words.ts'
import { ScriptError } from '../script/errors.ts'
import { maxScriptBytes } from '../script/load.ts'
import { checkTokens } from '../script/yaml-script.ts'
import type { Recording } from './recording.ts'
import { scriptTextOf } from './script-text.ts'

function sizeWarnings(text: string, name: string): string[] {
  if (Buffer.byteLength(text) > maxScriptBytes) return ['A script may be at most 16 MiB. Split this one.']
  try {
    checkTokens(text, name)
    return []
  } catch (error) {
    return [messageOf(error)]
  }
}

/** The file that a recording is saved to. It is whole at every moment. Its failures are `ScriptError`s. */
export class ScriptFile {
  readonly #name: string
  readonly #source: string
  #path: string

  /** Checks the path at once, so that nothing is recorded in vain. `source` says where the steps came from. */
  constructor(path: string, source: string, { force = false, option = '--out', mayForce = true }) {
    this.#name = printable(path)
    this.#source = source
    this.#path = resolve(path)
    if (/\.[cm]?[jt]s$/i.test(path)) {
      throw new ScriptError(`${this.#name} would be loaded as a module. Give ${option} a .yaml or .json file.`)
    }
    const existing = this.#attempt(() => statSync(this.#path, { throwIfNoEntry: false }))
    if (/[/\\]$/.test(path) || (existing && !existing.isFile())) {
      throw new ScriptError(`"${this.#name}" is not a file. Give ${option} a name such as script.yaml.`)
    }
    const cure = mayForce
      ? 'Add --force to replace it.'
      : `Search with it as the script, or give ${option} another name.`
    if (existing && !force) throw new ScriptError(`${this.#name} exists. ${cure}`)
    this.#attempt(() => {
      if (existing) this.#path = realpathSync(path)
      mkdirSync(dirname(this.#path), { recursive: true })
      accessSync(dirname(this.#path), constants.W_OK)
    })
  }

  #attempt<Result>(work: () => Result): Result {
    try {
      return work()
    } catch (cause) {
      throw new ScriptError(`${this.#name} cannot be written: ${printable(messageOf(cause))}`, { cause })
    }
  }

  textOf(recording: Recording): string {
    return scriptTextOf(recording, this.#source, /\.json$/i.test(this.#name) ? 'json' : 'yaml')
  }

  /** Gives the lines that tell a person what was saved. */
  save(recording: Recording): string[] {
    const [text, draft] = [this.textOf(recording), `${this.#path}.${process.pid}.tmp`]
    this.#attempt(() => {
      mkdirSync(dirname(this.#path), { recursive: true })
      try {
        writeFileSync(draft, text, { flush: true })
        renameSync(draft, this.#path)
      } finally {
        rmSync(draft, { force: true })
      }
    })
    const { script, places, notes } = recording
    const lanes = Object.keys(script.lanes ?? {}).length
    const counts = `${plural(places.length, 'step')}${lanes > 0 ? `, with ${plural(lanes, 'lane')},` : ''}`
    const lacking = places.filter((place) => place.notes.some((note) => /^(Left out|Kept raw)/.test(note)))
    return [
      ...notes,
      ...(lacking.length > 0 ? [`${plural(lacking.length, 'step')} left something out or stayed raw.`] : []),
      ...(text.includes(masked) ? [`Where a key stood, the script says ${masked}.`] : []),
      ...sizeWarnings(text, this.#name),
      `Saved ${counts} to ${this.#name}.`,
    ]
  }
}
