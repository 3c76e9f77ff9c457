// One run of a program: a fresh copy of the workspace, a mock on a port of its own, and real time. Nothing tells when a
// process is idle, so each request is a point as soon as it arrives.

import { writeFile } from 'node:fs/promises'
import { setTimeout as delay } from 'node:timers/promises'
import type { AgentName } from '../../../bench/command/agents.ts'
import { runAgainst } from '../../../bench/command/play.ts'
import { nextLoopTurn } from '../../../bench/script/real-timers.ts'
import { listenOn } from '../../../bench/server/http-front.ts'
import { anchored } from '../../../process/paths.ts'
import { plural } from '../../../text/words.ts'
import type { Ability, Instance, Machine, Remains, Wait } from '../../world/host.ts'
import type { WorldPort } from '../../world/port.ts'
import type { Settled, Timing } from '../../world/state.ts'
import { never, type RunState } from '../../world/state.ts'
import type { Snapshot } from './baseline.ts'
import { type Changes, differingPaths } from './changes.ts'
import { ProgramOutput } from './output.ts'
import type { Copy } from './workspace.ts'

export interface Program {
  /** The program and its arguments. */
  command: readonly string[]
  agent?: AgentName
  /** Secret variables that it gets as they are. */
  passEnv: readonly string[]
  timeoutMs: number
}

export interface MachineSetup extends Program {
  copy: Copy
  original: string
  changes(): Promise<Changes>
  timing: Timing
  /** How many labels the run's schedule has. */
  labels: number
  /** Looks at the files before each reply, and not only at the end. */
  takesSnapshots: boolean
  signal: AbortSignal
  onClose(machine: CommandMachine): Remains
}

const lookEveryMs = 100
/** For a tool that has begun to write to finish. */
const settleMs = 250
/** `runAgainst` needs a limit, and the machine keeps its own. */
const noLimitMs = 2 ** 31 - 1

export class CommandMachine implements Machine {
  readonly snapshots: Snapshot[] = []
  hasSucceeded = false
  /** The secret variables that the program got dummies for. */
  replaced: readonly string[] = []
  readonly #state: RunState
  readonly #setup: MachineSetup
  readonly #ender = new AbortController()
  readonly #timers = new Set<NodeJS.Timeout>()
  #running: Promise<unknown> = Promise.resolve()
  #isTimeUp = false
  #arrivalsSeen = 0
  /** The files as the latest request found them. Only kept where a move may need them. */
  #beforeReply: Changes = new Map()

  constructor(state: RunState, setup: MachineSetup) {
    this.#state = state
    this.#setup = setup
  }

  now(): number {
    return performance.now()
  }

  after(delayMs: number, callback: () => void): () => void {
    const timer = setTimeout(callback, delayMs)
    this.#timers.add(timer)
    return () => clearTimeout(timer)
  }

  start(world: WorldPort): Instance {
    world.surroundings = { rewrite: this.#setup.copy.redirect }
    return {
      ready: Promise.resolve(),
      can: new Set<Ability>(),
      command: async () => {
        const running = this.#run(world)
        this.#running = running.catch(() => {})
        const settled = await running
        this.#state.announce()
        return settled ?? never
      },
      kill: () => this.#ender.abort(),
    }
  }

  /** The waits that a fault imposes are not the program's. */
  #limitTime(): void {
    const { timeoutMs, labels, timing } = this.#setup
    const end = (): void => {
      this.#isTimeUp = true
      this.#state.announce()
    }
    this.after(timeoutMs + labels * Math.max(timing.silenceMs, timing.retryAfterMs), () => {
      const hadOutage = this.#state.ledger.some((entry) => entry.type === 'reply' && entry.note?.repeats)
      this.after(hadOutage ? 2 * timing.outageMs : 0, end)
    })
  }

  /** Undefined if the program was ended. */
  async #run(world: WorldPort): Promise<Settled | undefined> {
    const { copy, original, agent, passEnv, signal } = this.#setup
    const [command = '', ...args] = this.#setup.command.map((word) => copy.redirect(anchored(word, original, '.')))
    const env = Object.fromEntries(
      Object.entries(process.env).map(([name, value]) => [name, value && copy.redirect(value)]),
    )
    const output = new ProgramOutput()
    const listener = await listenOn(world.handle)
    this.#limitTime()
    const end = await runAgainst(listener.url, {
      ...{ command, args, agent, passEnv, cwd: copy.path, env: { ...env, PWD: copy.path }, timeoutMs: noLimitMs },
      signal: AbortSignal.any([signal, this.#ender.signal]),
      onStdout: output.stdout.write,
      onStderr: output.stderr.write,
    }).finally(listener.close)
    const { log, answer, complaint } = output.end()
    this.replaced = end.replaced
    await writeFile(copy.log, log)
    if (end.aborted) return undefined
    this.hasSucceeded = end.exitCode === 0
    const status = end.signal ? `ended by ${end.signal}` : `exit status ${end.exitCode}`
    return this.hasSucceeded
      ? { value: answer }
      : { error: { thrown: complaint ? `${status} (${complaint})` : status } }
  }

  async idle(): Promise<void> {
    const state = this.#state
    await nextLoopTurn()
    if (state.pending.length === 0 || state.arrivals === this.#arrivalsSeen) return
    this.#arrivalsSeen = state.arrivals
    this.#beforeReply = await this.#setup.changes()
    if (this.#setup.takesSnapshots) this.#snapshot(this.#beforeReply)
  }

  #snapshot(changes: Changes): void {
    const last = this.#state.ledger.findLast((entry) => entry.type === 'reply' && !entry.to.isAside)
    this.snapshots.push({ changes, after: last?.type === 'reply' ? last.slots : [] })
  }

  async wait(): Promise<Wait> {
    const { timeoutMs } = this.#setup
    if (this.#isTimeUp) {
      const how = `The program is still running after ${plural(timeoutMs / 1000, 'second')}. If it only waits, raise --timeout.`
      return { type: 'stuck', how }
    }
    const { promise, resolve } = Promise.withResolvers<void>()
    await promise.finally(this.#state.listen(resolve))
    return { type: 'over' }
  }

  /** Ends when the files show that the program has acted, so that a slow machine finds what a fast one does. */
  async timeToAct(): Promise<void> {
    const before = this.#beforeReply
    const until = this.now() + this.#setup.timing.silenceMs
    while (this.now() < until && !this.#ender.signal.aborted) {
      await delay(lookEveryMs)
      if (differingPaths(before, await this.#setup.changes()).length > 0) return delay(settleMs)
    }
  }

  async close(): Promise<Remains> {
    await this.#running
    for (const timer of this.#timers) clearTimeout(timer)
    this.#snapshot(await this.#setup.changes())
    return this.#setup.onClose(this)
  }
}
