// Where a program runs: a directory, an environment with perhaps a scratch HOME, and a mock on a port of its own. All of
// it outlives a crash. A site serves one run, or one after another if its driver keeps the process warm.

import { rm } from 'node:fs/promises'
import type { AgentName } from '../../../bench/command/agents.ts'
import { commandEnvironment } from '../../../bench/command/scratch-home.ts'
import type { Protocol } from '../../../bench/script/request.ts'
import type { Handler } from '../../../bench/server/connection.ts'
import { listenOn } from '../../../bench/server/http-front.ts'
import type { Listener } from '../../../bench/server/web-server.ts'
import { anchored } from '../../../process/paths.ts'
import { type CommandExit, type Running, runCommand, StartError } from '../../../process/run-command.ts'
import { type Environment, replacedNote } from '../../../secrets/environment.ts'
import { ProgramOutput } from './output.ts'
import type { Copy } from './workspace.ts'

export interface SiteOptions {
  agent?: AgentName
  protocol?: Protocol
  acp?: boolean
  /** Added to this process's own. */
  env: Environment
  /** Secret variables that the program gets as they are. */
  passEnv: readonly string[]
  /** A preset tells its agent of the script's tools. */
  hasTools: boolean
  /** The workspace itself. */
  original: string
}

export interface Launch {
  /** Adds to the site's environment. */
  env?: Environment
  /** Values for placeholders such as `{message}`. */
  values?: Readonly<Record<string, string>>
  /** Makes stdin a pipe, and takes stdout. What goes both ways is a protocol, and is left out of the log. */
  onStdout?(chunk: Buffer): void
  /** The program has exited by itself, and what it has left running is about to be ended. */
  afterExit?(running: Running): Promise<void>
}

export interface Child extends Running {
  /** Resolves once all that it started has ended too. `aborted` if the site has killed it. */
  readonly exited: Promise<CommandExit>
  /** Of this process alone. */
  readonly output: ProgramOutput
}

/** Each value stays within its word, and is not looked at again. */
export function filled(template: string, values: Readonly<Record<string, string>>): string {
  return template.replace(/\{(\w+)\}/g, (whole, name) => (Object.hasOwn(values, name) ? `${values[name]}` : whole))
}

export function statusOf({ signal, exitCode }: CommandExit): string {
  return signal ? `ended by ${signal}` : `exit status ${exitCode}`
}

export class Site {
  /** Takes the mock's requests. Between runs, they are hung up on. */
  handler: Handler | undefined
  /** All that has been printed in this run. */
  output = new ProgramOutput()
  readonly copy: Copy
  readonly #options: SiteOptions
  readonly #children = new Set<Child>()
  #killer = new AbortController()
  #launches: Promise<unknown> = Promise.resolve()
  #listener!: Listener
  #made!: { env: Environment; replaced: string[] }

  private constructor(copy: Copy, options: SiteOptions) {
    this.copy = copy
    this.#options = options
  }

  static async open(copy: Copy, options: SiteOptions): Promise<Site> {
    const site = new Site(copy, options)
    site.#listener = await listenOn(async (incoming, connection) =>
      site.handler ? site.handler(incoming, connection) : connection.hangUp(),
    )
    const own = Object.entries({ ...process.env, ...options.env }).map(([name, value]) => [
      name,
      value && copy.redirect(value),
    ])
    const env = { ...Object.fromEntries(own), PWD: copy.path }
    site.#made = await commandEnvironment({ ...options, url: site.url, cwd: copy.path, env, scratch: site.#scratch })
    return site
  }

  get #scratch(): string {
    return `${this.copy.path}.home`
  }

  /** The mock's origin. The script's tools are at /mcp. */
  get url(): string {
    return this.#listener.url
  }

  /** The secret variables that the program gets dummies for. */
  get replaced(): readonly string[] {
    return this.#made.replaced
  }

  /** The processes that the launched programs have started, by id. */
  descendants(): number[] {
    return [...this.#children].flatMap((child) => child.others())
  }

  /** Starts a program with no shell. It rejects with a `StartError` if there is no such program. */
  launch(words: readonly string[], { env, values = {}, onStdout, afterExit }: Launch = {}): Promise<Child> {
    const { copy } = this
    const placed = words.map((word) => filled(copy.redirect(anchored(word, this.#options.original, '.')), values))
    const [command = '', ...args] = placed
    const output = new ProgramOutput()
    const printing = (stream: 'stdout' | 'stderr') => (chunk: Buffer) => {
      output[stream].write(chunk)
      this.output[stream].write(chunk)
    }
    return new Promise((resolve, reject) => {
      const exited: Promise<CommandExit> = runCommand({
        ...{ command, args, afterExit, cwd: copy.path, env: { ...this.#made.env, ...env } },
        stdin: onStdout && 'pipe',
        signal: this.#killer.signal,
        graceMs: 0,
        onStdout: onStdout ?? printing('stdout'),
        onStderr: printing('stderr'),
        onStart: (running) =>
          queueMicrotask(() => {
            const child = { ...running, exited, output }
            this.#children.add(child)
            void exited.then(() => this.#children.delete(child))
            resolve(child)
          }),
      })
      this.#launches = Promise.all([this.#launches, exited.catch(reject)])
    })
  }

  /** Bad input: what is wrong with the program, what to do, and the end of its output. */
  failure(what: string, cure: string): StartError {
    const { ending } = this.output.end()
    const printed = ending ? `\n\nThe end of its output:\n${ending}` : ' It printed nothing.'
    const note = replacedNote(this.replaced)
    return new StartError(`${what} ${cure}${printed}${note ? `\n\n${note}` : ''}`)
  }

  /** Sends SIGKILL to all that has been launched, and to all that it has started. */
  async kill(): Promise<void> {
    this.#killer.abort()
    this.#killer = new AbortController()
    await this.#launches
  }

  async close(): Promise<void> {
    await this.kill()
    await this.#listener.close()
    await rm(this.#scratch, { recursive: true, force: true, maxRetries: 2 }).catch(() => {})
  }
}
