import { existsSync } from 'node:fs'
import { chmod, lstat, mkdir, mkdtemp, realpath, rm } from 'node:fs/promises'
import { delimiter, join } from 'node:path'
import { basicsOf } from '../../bench/command/environment.ts'
import { type CommandExit, type CommandOptions, runCommand, StartError } from '../../process/run-command.ts'
import { HeadAndTail } from '../../runtime/tools/workspace/head-and-tail.ts'
import type { Environment } from '../../secrets/environment.ts'
import { excerpt } from '../../text/words.ts'
import { TrialError } from '../errors.ts'
import { lineageOf, writeFiles } from '../tasks/files.ts'
import type { Task } from '../tasks/task.ts'
import { bubblewrapArguments } from './bubblewrap.ts'
import { DiskWatch } from './disk.ts'
import type { HomeView } from './home.ts'

/** What all the trials of one eval share. */
export interface Confinement {
  /** The path of `bwrap`. Without it, nothing is confined. */
  bubblewrap: string | undefined
  /** Holds every trial, and is hidden so that no agent sees another's work or its tests. */
  scratch: string
  /** Files that the agent's command names. */
  needed: readonly string[]
  home: HomeView
  hidden: readonly string[]
}

/** A home, a temporary folder and variables. The agent and the tests each have their own, and share only the workspace. */
export interface Account {
  home: string
  temp: string
  env: Environment
  /** Makes an empty folder, which a confined command sees at `seenAt`. */
  add(name: string, seenAt?: string): Promise<{ real: string; seen: string }>
  /** Runs in the workspace, with `env` laid over the account's. */
  run(options: Omit<CommandOptions, 'env' | 'cwd'> & { env?: Environment }): Promise<CommandExit>
}

/** Git's objects hold a copy of the tests and the solution. */
function secretsOf({ folder }: Task): string[] {
  const repositories = lineageOf(folder).map((above) => join(above, '.git'))
  return [...['tests', 'solution', 'task.toml'].map((name) => join(folder, name)), ...repositories.filter(existsSync)]
}

/** One trial's workspace, and the way to run commands in it. */
export class Sandbox implements AsyncDisposable {
  readonly workspace: string
  /** The workspace as commands see it. */
  readonly workdir: string
  readonly #root: string
  readonly #task: Task
  readonly #confinement: Confinement
  readonly #disk: DiskWatch

  private constructor(root: string, task: Task, confinement: Confinement) {
    this.#root = root
    this.#task = task
    this.#confinement = confinement
    this.#disk = new DiskWatch(root)
    this.workspace = join(root, 'app')
    this.workdir = confinement.bubblewrap ? task.workdir : this.workspace
  }

  /** With the task's starting files. */
  static async create(task: Task, confinement: Confinement): Promise<Sandbox> {
    const sandbox = new Sandbox(await realpath(await mkdtemp(join(confinement.scratch, 'trial-'))), task, confinement)
    await writeFiles(sandbox.workspace, task.files).catch(async (error) => {
      await sandbox[Symbol.asyncDispose]()
      throw error
    })
    return sandbox
  }

  /** Throws if the disk has been full during the trial. */
  checkDisk(): Promise<void> {
    return this.#disk.check()
  }

  /** An agent that removed or locked its workspace has failed, and must not get off with an error. */
  async #reopen(): Promise<void> {
    const stats = await lstat(this.workspace).catch(() => undefined)
    if (stats?.isDirectory()) return chmod(this.workspace, stats.mode | 0o700)
    await rm(this.workspace, { force: true })
    await mkdir(this.workspace)
  }

  /** Its name is random, so nothing that ran earlier can have put a file in it. */
  async account(offline: boolean): Promise<Account> {
    const { bubblewrap, scratch, needed, home: homeView, hidden } = this.#confinement
    const root = await mkdtemp(join(this.#root, 'account-'))
    const mounts: Record<string, string> = {}
    const add: Account['add'] = async (name, seenAt) => {
      const real = join(root, name)
      await mkdir(real)
      const seen = (bubblewrap && seenAt) || real
      mounts[seen] = real
      return { real, seen }
    }
    await add('shared-temp', '/tmp')
    // Side by side, because Codex will not keep its helpers in a home that is inside the temporary directory.
    const [{ real: home }, { real: temp }] = [await add('home'), await add('tmp')]
    const places = { HOME: home, TMPDIR: temp, PWD: this.workdir, TABLEREAD_WORKSPACE: this.workdir }
    const env = { ...basicsOf(process.env), ...this.#task.env, ...places }
    const start: Account['run'] = async (options) => {
      const whole = { ...options, env: { ...env, ...options.env }, cwd: this.workspace }
      await this.#reopen()
      if (!bubblewrap) return runCommand(whole)
      const view = bubblewrapArguments({
        workdir: this.workdir,
        mounts: { ...mounts, [this.workdir]: this.workspace },
        needed: [...needed, ...(process.env.PATH ?? '').split(delimiter)],
        home: homeView,
        hidden: [scratch, ...hidden, ...secretsOf(this.#task)],
        offline,
      })
      return runConfined(bubblewrap, view, whole, () => this.#reopen())
    }
    const run: Account['run'] = (options) =>
      start(options).catch((error) => {
        throw error instanceof StartError ? new TrialError('sandbox', error.message) : error
      })
    return { home, temp, env, add, run }
  }

  /** What cannot be removed is no reason to lose the trial. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#disk[Symbol.dispose]()
    await rm(this.#root, { recursive: true, force: true, maxRetries: 2 }).catch(() => {})
  }
}

const keptReasonBytes = 4000

/**
 * Bubblewrap exits with 1 for a failure of its own. A command can do the same, with the same message, so a second
 * start that only looks for the command tells the two apart.
 */
async function runConfined(
  bubblewrap: string,
  view: readonly string[],
  options: CommandOptions,
  reopen: () => Promise<void>,
): Promise<CommandExit> {
  const said = new HeadAndTail(keptReasonBytes)
  const onStderr = (chunk: Buffer): void => {
    said.add(chunk)
    options.onStderr?.(chunk)
  }
  const { command, args = [], env, cwd } = options
  const exit = await runCommand({ ...options, command: bubblewrap, args: [...view, command, ...args], onStderr })
  const reason = said.text()
  if (exit.exitCode !== 1 || !reason.startsWith('bwrap: ')) return exit
  await reopen()
  const look = [...view, '/bin/sh', '-c', 'test -x "$(command -v "$0")"', command]
  if ((await runCommand({ command: bubblewrap, args: look, env, cwd })).exitCode === 0) return exit
  throw new TrialError('sandbox', `The sandbox could not start the command: ${excerpt(reason.trim(), 300)}`)
}
