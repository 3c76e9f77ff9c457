// Drives a program that handles one message and exits. The first message is the command's own, and each later one
// starts the `resume` command. Exit status 0 is the claim of success, and a cancel is a signal, as Ctrl-C is.

import { setTimeout as delay } from 'node:timers/promises'
import { type AgentName, presets } from '../../../bench/command/agents.ts'
import { itemText } from '../../../model/items.ts'
import { commandLineOf } from '../../../process/process-table.ts'
import type { Running } from '../../../process/run-command.ts'
import type { Gap } from '../../report.ts'
import type { Ability, Need } from '../../world/host.ts'
import { entriesOf } from '../../world/ledger.ts'
import type { Settled } from '../../world/state.ts'
import { type AgentConnection, afterCrash, type Driver, type ProgramInstance } from './driver.ts'
import { type Child, statusOf } from './site.ts'

export interface CommandSetup {
  command: readonly string[]
  resume?: readonly string[]
  cancelSignal?: NodeJS.Signals
  agent?: AgentName
  /** How its user spells an option. */
  option(name: string): string
}

/** For a process that has been told to end, and is doing so. */
const windDownMs = 1500
const lookEveryMs = 100

export class CommandDriver implements Driver {
  readonly bringsInput: boolean
  readonly #setup: CommandSetup
  /** What the program leaves running even when it is not cancelled, such as a daemon. */
  readonly #usualLeftovers = new Set<string>()
  /** The index of the word that holds the first message. */
  #messageAt: number | undefined

  constructor(setup: CommandSetup) {
    this.#setup = setup
    const at = setup.command.findIndex((word) => word.includes('{message}'))
    this.bringsInput = at < 0
    if (at >= 0) this.#messageAt = at
  }

  lack(need: Need): Omit<Gap, 'what'> | undefined {
    if (need !== 'send' && need !== 'resume') return undefined
    return {
      why: 'The command takes no second message.',
      cure: `Give ${this.#setup.option('resume')} the command that continues its conversation, such as 'node cli.mjs {message}'.`,
    }
  }

  async connect(instance: ProgramInstance): Promise<AgentConnection> {
    const { resume, agent, cancelSignal = agent ? presets[agent].cancelSignal : 'SIGINT' } = this.#setup
    let current: { child: Promise<Child>; isCancelled: boolean } | undefined
    const run = async (words: readonly string[], message: string): Promise<Settled> => {
      const afterExit = (running: Running): Promise<void> => this.#checkLeftovers(running, instance, own.isCancelled)
      const values = { message, conversation: instance.conversation }
      const own = { child: instance.site.launch(words, { values, afterExit }), isCancelled: false }
      current = own
      const { exited, output } = await own.child
      const exit = await exited
      const { answer, complaint, stderr } = output.end()
      if (exit.exitCode === 0) return { value: answer }
      const failure = new Error(complaint ? `${statusOf(exit)} (${complaint})` : statusOf(exit))
      return { error: { thrown: Object.assign(failure, { stderr, stack: undefined }) } }
    }
    return {
      can: new Set<Ability>(resume || agent ? ['cancel', 'send', 'resume'] : ['cancel']),
      command: async (command) => {
        if (command.type === 'resume') return run(this.#resumeCommand(instance), afterCrash)
        if (command.type === 'send') {
          const isFirst = entriesOf(instance.state.ledger, 'sent').length === 1
          return run(isFirst ? this.#setup.command : this.#resumeCommand(instance), command.text)
        }
        if (current) current.isCancelled = true
        ;(await current?.child)?.signal(cancelSignal)
        return {}
      },
    }
  }

  /** A preset resumes with the user's own flags. Their first message is the longest word that reached the model. */
  #resumeCommand({ state }: ProgramInstance): readonly string[] {
    const { command, resume, agent } = this.#setup
    if (resume || !agent) return resume ?? command
    const inputs = entriesOf(state.ledger, 'request').flatMap(([{ request }]) =>
      request.items.flatMap((item) => (item.type === 'input' && item.role !== 'system' ? itemText(item) : [])),
    )
    const textOf = (word: string): string => word.replace(/^--[\w-]+=/, '').trim()
    // A coding agent may escape the quotes in it.
    const bare = (text: string): string => text.replace(/["\\]/g, '')
    const [message] = command
      .slice(1)
      .filter((word) => !textOf(word).startsWith('-') && inputs.some((text) => bare(text).includes(bare(textOf(word)))))
      .sort((a, b) => b.length - a.length)
    this.#messageAt ??= message === undefined ? command.length : command.lastIndexOf(message)
    const [flag = ''] = /^--[\w-]+=/.exec(command[this.#messageAt] ?? '') ?? []
    return presets[agent].resume(command.toSpliced(this.#messageAt, 1, `${flag}{message}`))
  }

  async #checkLeftovers(
    running: Running,
    { state, site, cwd, signal }: ProgramInstance,
    isCancelled: boolean,
  ): Promise<void> {
    const left = (): string[] =>
      running
        .others()
        .map((pid) => commandLineOf(pid).replaceAll(cwd, '.').replaceAll(site.url, 'MOCK'))
        .filter((line) => line && !this.#usualLeftovers.has(line))
    const isCalm = !state.ledger.some((entry) => entry.type === 'crash' || (entry.type === 'reply' && entry.note))
    if (!isCancelled) {
      if (isCalm) for (const line of left()) this.#usualLeftovers.add(line)
      return
    }
    const until = performance.now() + windDownMs
    while (left().length > 0 && performance.now() < until && !signal.aborted) await delay(lookEveryMs)
    const [command] = left()
    if (command && !signal.aborted) state.record({ type: 'outlived', command })
  }
}
