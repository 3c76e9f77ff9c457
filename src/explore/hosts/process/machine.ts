// One run of a program in another process, however it is driven: a fresh copy of the workspace, a site, and real time.
// `pace.ts` says when the program is taken to be idle.

import { writeFile } from 'node:fs/promises'
import { setTimeout as delay } from 'node:timers/promises'
import { StartError } from '../../../process/run-command.ts'
import { plural } from '../../../text/words.ts'
import type { Ability, Command, FinalState, Instance, Machine, Wait } from '../../world/host.ts'
import type { WorldPort } from '../../world/port.ts'
import { never, type Operation, type RunState, type Settled, type Timing } from '../../world/state.ts'
import type { Snapshot } from './baseline.ts'
import { type Changes, differingPaths } from './changes.ts'
import type { AgentConnection, Driver } from './driver.ts'
import { ProgramOutput } from './output.ts'
import { type ObservedSpeed, Pace } from './pace.ts'
import type { Site } from './site.ts'
import type { Copy } from './workspace.ts'

export interface MachineSetup {
  driver: Driver
  site: Site
  copy: Copy
  changes(): Promise<Changes>
  timing: Timing
  speed: ObservedSpeed
  /** For each message, and for getting ready. */
  timeoutMs: number
  timeoutOption: string
  /** How many labels the run's schedule has. */
  labels: number
  /** Looks at the files before each reply, and not only at the end. */
  takesSnapshots: boolean
  signal: AbortSignal
  onClose(snapshots: readonly Snapshot[]): Promise<FinalState>
}

const lookEveryMs = 100
/** For a tool that has begun to write to finish. */
const settleMs = 250
/** For a warm process to let go of a run. */
const leavingMs = 2000

export class ProcessMachine implements Machine {
  readonly hangsUp: boolean
  readonly #state: RunState
  readonly #setup: MachineSetup
  readonly #pace: Pace
  readonly #snapshots: Snapshot[] = []
  readonly #timers = new Set<NodeJS.Timeout>()
  readonly #requestsSeen = new WeakSet<Operation>()
  /** The end of the latest instance. */
  #ending: Promise<unknown> = Promise.resolve()
  #openMessages = 0
  #isClosed = false
  #isTimeUp = false
  #liftLimit: (() => void) | undefined
  /** As the latest request found them. */
  #beforeReply: { changes: Changes; processes: readonly number[] } = { changes: new Map(), processes: [] }

  constructor(state: RunState, setup: MachineSetup) {
    const { driver, site, speed, labels, signal } = setup
    this.#state = state
    this.#setup = setup
    this.hangsUp = !!driver.hangsUp
    site.output = new ProgramOutput()
    this.#pace = new Pace(state, {
      ...{ speed, signal, hangsUp: this.hangsUp, isCalm: labels === 0 },
      exits: !driver.isWarm && !driver.hangsUp,
      isBusy: () => this.#openMessages > 0,
      hasActed: async () =>
        site.descendants().some((pid) => !this.#beforeReply.processes.includes(pid)) || this.#haveFilesChanged(),
    })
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
    const state = this.#state
    const { driver, site, copy, timeoutMs } = this.#setup
    const ender = new AbortController()
    const { signal } = ender
    const instance = { site, world, state, cwd: copy.path, conversation: copy.conversation, timeoutMs, signal }
    let connection: AgentConnection | undefined
    world.requestContext = { rewrite: copy.redirect }
    const connect = async (): Promise<void> => {
      if (signal.aborted) return
      site.handler = async (incoming, client) => {
        if (!/\/mcp(\?|$)/.test(incoming.target)) await this.#pace.afterToolPoint()
        return world.handle(incoming, client)
      }
      connection = await driver.connect(instance)
    }
    const failed = (error: unknown): Promise<never> => {
      // A program that started once, and cannot after a crash, is at fault itself.
      if (!signal.aborted && !(error instanceof StartError && state.crashes > 0 && !connection)) throw error
      if (!signal.aborted) state.end ??= `After the crash: ${(error as Error).message.split('\n')[0]}`
      state.announce()
      return never()
    }
    return {
      ready: this.#ending.then(connect).catch(failed),
      get can() {
        return connection?.can ?? new Set<Ability>()
      },
      command: async (command) => {
        const settled = await this.#command(connection as AgentConnection, command, signal).catch(failed)
        return signal.aborted ? never() : settled
      },
      kill: (isCrash) => {
        ender.abort()
        this.#openMessages = 0
        this.#ending = Promise.all([this.#ending, isCrash || !driver.isWarm ? site.kill() : this.#leave(connection)])
      },
    }
  }

  async #command(connection: AgentConnection, command: Command, signal: AbortSignal): Promise<Settled> {
    if (command.type !== 'send' && command.type !== 'resume') return connection.command(command)
    this.#openMessages++
    this.#limitTime()
    if (this.#setup.takesSnapshots && this.#snapshots.length > 0) this.#snapshot(await this.#setup.changes(), false)
    if (signal.aborted) return never()
    const settled = await connection.command(command)
    await this.#pace.afterToolPoint()
    if (!signal.aborted) this.#openMessages--
    return settled
  }

  /** A warm process is kept only if it is at rest. */
  async #leave(connection: AgentConnection | undefined): Promise<void> {
    const { ledger } = this.#state
    const last = ledger.findLast(({ type }) => type === 'sent' || type === 'settled')
    const left = connection && last?.type === 'settled' && Promise.resolve(connection.leave?.()).then(() => true)
    const isAtRest = await Promise.race([left, delay(leavingMs, false, { ref: false })]).catch(() => false)
    if (!isAtRest) await this.#setup.site.kill()
  }

  /** The waits that a fault imposes are not the program's. */
  #limitTime(): void {
    const { timeoutMs, labels, timing } = this.#setup
    const end = (): void => {
      this.#isTimeUp = true
      this.#state.announce()
    }
    this.#liftLimit?.()
    this.#isTimeUp = false
    this.#liftLimit = this.after(timeoutMs + labels * Math.max(timing.silenceMs, timing.retryAfterMs), () => {
      const hadOutage = this.#state.ledger.some((entry) => entry.type === 'reply' && entry.note?.repeats)
      this.#liftLimit = this.after(hadOutage ? 2 * timing.outageMs : 0, end)
    })
  }

  async idle(): Promise<void> {
    const { site, changes, takesSnapshots } = this.#setup
    await this.#pace.idle()
    const request = this.#state.pending.find((each) => each.type === 'request' && !this.#requestsSeen.has(each))
    if (request?.type !== 'request') return
    this.#requestsSeen.add(request)
    const processes = request.slots.length > 0 && !takesSnapshots ? site.descendants() : []
    this.#beforeReply = { changes: await changes(), processes }
    if (takesSnapshots) this.#snapshot(this.#beforeReply.changes)
  }

  beforeMove(): void {
    this.#pace.moved()
  }

  #snapshot(changes: Changes, isLater = this.#state.purpose === 'follow-up'): void {
    const last = this.#state.ledger.findLast((entry) => entry.type === 'reply' && !entry.to.isAside)
    this.#snapshots.push({ changes, after: last?.type === 'reply' ? last.slots : [], isLater })
  }

  async wait(): Promise<Wait> {
    const { timeoutMs, signal } = this.#setup
    if (this.#isTimeUp && this.#openMessages > 0) {
      const how = `The program is still running after ${plural(timeoutMs / 1000, 'second')}. That is a hang, or only a longer wait: raise ${this.#setup.timeoutOption} to tell which.`
      return { type: 'stuck', how }
    }
    const { promise, resolve } = Promise.withResolvers<unknown>()
    signal.addEventListener('abort', resolve)
    await promise.finally(this.#state.listen(() => resolve(undefined)))
    signal.removeEventListener('abort', resolve)
    return { type: 'over' }
  }

  async #haveFilesChanged(): Promise<boolean> {
    return differingPaths(this.#beforeReply.changes, await this.#setup.changes()).length > 0
  }

  /** Ends when the files show that the program has acted, so that a slow machine finds what a fast one does. */
  async timeToAct(): Promise<void> {
    const { arrivals } = this.#state
    const until = this.now() + this.#setup.timing.silenceMs
    while (this.now() < until && !this.#isClosed) {
      await delay(lookEveryMs)
      if (this.#state.arrivals > arrivals || (await this.#haveFilesChanged())) return delay(settleMs)
    }
  }

  async close(): Promise<FinalState> {
    const { site, copy, changes, onClose } = this.#setup
    this.#isClosed = true
    await this.#ending
    site.handler = undefined
    for (const timer of this.#timers) clearTimeout(timer)
    await writeFile(copy.log, site.output.end().log)
    this.#snapshot(await changes())
    return onClose(this.#snapshots)
  }
}
