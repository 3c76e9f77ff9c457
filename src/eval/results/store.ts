import { existsSync } from 'node:fs'
import { mkdir, open, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import pMap from 'p-map'
import * as v from 'valibot'
import { masked } from '../../secrets/masker.ts'
import { excerpt, messageOf } from '../../text/words.ts'
import { EvalSetupError } from '../errors.ts'
import { isDiskFull } from '../sandbox/disk.ts'
import { problemAt } from '../tasks/files.ts'
import {
  type Evidence,
  evidenceNames,
  formatName,
  formatVersion,
  type Manifest,
  manifestSchema,
  pathOf,
  type Trial,
  trialSchema,
} from './format.ts'
import { type Results, resultsOf } from './summary.ts'

const manifestName = 'eval.json'
/** Holds the owner's process id, and what has not yet been renamed into its place. */
const workName = '.running'

const jsonOf = (value: unknown): string => `${JSON.stringify(value, undefined, 2)}\n`

async function readStored<Value>(file: string, schema: v.GenericSchema<unknown, Value>): Promise<Value | undefined> {
  let data: { format?: unknown; version?: unknown } | null
  try {
    data = JSON.parse(new TextDecoder().decode(await readFile(file)))
  } catch (error) {
    if (/^ENO(ENT|TDIR)$/.test((error as NodeJS.ErrnoException).code ?? '')) return undefined
    throw problemAt(file, undefined, `it cannot be read: ${excerpt(messageOf(error), 200)}`)
  }
  if (data?.format === formatName && Number(data.version) > formatVersion) {
    const versions = `version ${Number(data.version)}, and this release reads up to ${formatVersion}`
    throw problemAt(file, undefined, `these results are of ${versions}. Upgrade tableread.`)
  }
  const read = v.safeParse(schema, data)
  if (read.success) return read.output
  throw problemAt(file, undefined, `it is damaged at "${excerpt(v.getDotPath(read.issues[0]) ?? 'the top')}".`)
}

export function plannedTrials(tasks: Manifest['tasks']): Pick<Trial, 'task' | 'number'>[] {
  return tasks.flatMap(({ name, trials }) =>
    Array.from({ length: trials }, (_, at) => ({ task: name, number: at + 1 })),
  )
}

/** Opens a results folder, finished or not. */
export async function readResults(folder: string): Promise<Results> {
  const manifest = await readStored(join(folder, manifestName), manifestSchema)
  if (!manifest)
    throw problemAt(folder, undefined, `these are not the results of an eval: there is no ${manifestName}.`)
  const read = (trial: Pick<Trial, 'task' | 'number'>): Promise<Trial | undefined> =>
    readStored(join(folder, pathOf(trial), 'result.json'), trialSchema)
  const trials = await pMap(plannedTrials(manifest.tasks), read, { concurrency: 16 })
  return resultsOf(
    resolve(folder),
    manifest,
    trials.filter((trial) => trial !== undefined),
  )
}

/** Tasks and trials may be added. Anything else would mix results that do not belong together. */
function merged(folder: string, stored: Manifest, wanted: Manifest): Manifest {
  const refuse = (cause: string): EvalSetupError =>
    problemAt(folder, undefined, `these results cannot be resumed, because ${cause}. Give --out a new folder.`)
  for (const name of Object.keys({ ...stored.conditions, ...wanted.conditions })) {
    const [was, is] = [stored, wanted].map(({ conditions }) => excerpt(conditions[name] ?? 'none', 200))
    // Version 1 had a mask of its own.
    const kept = stored.conditions[name]
    if (![kept, kept?.replaceAll('***', masked)].includes(wanted.conditions[name]))
      throw refuse(`${excerpt(name)} was ${was} and is now ${is}`)
  }
  const tasks = new Map(stored.tasks.map((task) => [task.name, task]))
  for (const task of wanted.tasks) {
    const { digest, trials } = tasks.get(task.name) ?? task
    if (digest !== task.digest) throw refuse(`the task "${excerpt(task.name)}" has changed`)
    tasks.set(task.name, { ...task, trials: Math.max(trials, task.trials) })
  }
  return { ...stored, version: wanted.version, tasks: [...tasks.values()] }
}

function isAlive(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0)
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM'
  }
}

/** A results folder that is being written. Each file and each trial appears whole or not at all. */
export class ResultsFolder {
  readonly folder: string
  readonly #work: string
  #drafts = 0
  #isOwner = false

  constructor(folder: string) {
    this.folder = resolve(folder)
    this.#work = join(this.folder, workName)
  }

  /** Begins the eval or resumes it, and gives the whole plan. */
  async open(wanted: Manifest): Promise<Manifest> {
    try {
      const stored = await readStored(join(this.folder, manifestName), manifestSchema)
      const manifest = stored ? merged(this.folder, stored, wanted) : wanted
      await mkdir(this.folder, { recursive: true })
      if (!stored && (await readdir(this.folder)).some((name) => name !== workName)) {
        throw problemAt(this.folder, undefined, 'this folder holds other files. Give --out a new or empty one.')
      }
      await this.#claim()
      await this.write(manifestName, jsonOf(manifest))
      return manifest
    } catch (error) {
      await this.close()
      return this.#refuse(error)
    }
  }

  #refuse(error: unknown): never {
    if (error instanceof EvalSetupError) throw error
    const why = isDiskFull(error)
      ? 'the disk is full. What was stored is whole. Free some space, and resume with this folder as --out.'
      : excerpt(messageOf(error), 200)
    throw problemAt(this.folder, undefined, `results cannot be written here: ${why}`)
  }

  async #claim(): Promise<void> {
    const owner = Number(await readFile(join(this.#work, 'pid'), 'utf8').catch(() => 0))
    if (isAlive(owner)) {
      const cure = `If that process is something else, remove ${workName} from the folder.`
      throw problemAt(this.folder, undefined, `another eval, process ${owner}, is writing here. ${cure}`)
    }
    if (owner) await rm(this.#work, { recursive: true, force: true })
    await mkdir(this.#work, { recursive: true })
    await using file = await open(join(this.#work, 'pid'), 'wx')
    this.#isOwner = true
    await file.writeFile(String(process.pid))
  }

  /** `name` is a path from the results folder. */
  async write(name: string, text: string): Promise<void> {
    const draft = join(this.#work, String(++this.#drafts))
    try {
      await writeFile(draft, text, { flush: true })
      await rename(draft, join(this.folder, name))
    } catch (error) {
      this.#refuse(error)
    }
  }

  async keep(trial: Trial, evidence: Evidence): Promise<void> {
    const [draft, place] = [join(this.#work, String(++this.#drafts)), join(this.folder, pathOf(trial))]
    try {
      await mkdir(draft)
      for (const [kind, text] of Object.entries(evidence)) {
        await writeFile(join(draft, evidenceNames[kind as keyof Evidence]), text, { flush: true })
      }
      await writeFile(join(draft, 'result.json'), jsonOf(trial), { flush: true })
      await mkdir(dirname(place), { recursive: true })
      // An earlier try is moved aside in one step, and goes with the drafts.
      if (existsSync(place)) await rename(place, `${draft}-replaced`)
      await rename(draft, place)
    } catch (error) {
      this.#refuse(error)
    }
  }

  /** Replaces a stored trial's result, and leaves its evidence. */
  revise(trial: Trial): Promise<void> {
    return this.write(join(pathOf(trial), 'result.json'), jsonOf(trial))
  }

  async close(): Promise<void> {
    if (this.#isOwner) await rm(this.#work, { recursive: true, force: true })
  }
}
