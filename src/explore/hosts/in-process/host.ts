// The host for an agent in this process. It sees everything: time is virtual, tools and stores are wrapped, and hooks
// tell when the agent is idle. What it cannot know beforehand, it learns from the surveys.

import { excerpt } from '../../../text/words.ts'
import { some } from '../../engine/coverage.ts'
import type { Gap } from '../../report.ts'
import type { Ability, FinalState, Host, Machine, Need, Observable, RunRole } from '../../world/host.ts'
import { has } from '../../world/ledger.ts'
import type { RunState } from '../../world/state.ts'
import type { Activity } from './activity.ts'
import type { ExploreOptions } from './api.ts'
import { type AgentCalibration, InProcessMachine, type MachineSetup, type Observed } from './machine.ts'
import { checkAgainstAgent } from './options.ts'

const hangMs = { survey: 2000, usual: 1000, afterAHang: 10 }
const minSleepMs = 300

export class InProcessHost implements Host {
  readonly sees = new Set<Observable>(['tools', 'approvals', 'writes', 'idle', 'ticks'])
  // The wait is long enough that no backoff reaches it by chance, and short enough that SDKs honour it. The silence is
  // when Node's own `fetch` gives up.
  readonly timing = {
    retryAfterMs: 20_000,
    silenceMs: 300_000,
    outageMs: Infinity,
    giveUpMs: 1_800_000,
    promptMs: 15_000,
  }
  readonly #options: ExploreOptions
  readonly #startedAt = Date.now()
  readonly #calibrated: AgentCalibration = {
    hangMs: hangMs.survey,
    isWary: true,
    sleepBeforeToolMs: 0,
    background: new Set(),
    pausesAfter: new Set(),
    promising: new Set(),
    synchronous: new Set(),
    askingTools: new Set(),
  }
  /** By what they are, the child processes that an earlier run left running. */
  readonly #leftRunning = new Map<string, Activity['children']>()
  #surveys = 0
  #hasLearnt = false
  #wokeLastTime = false
  /** Work that has woken the agent run after run, and that no hook showed the end of. */
  #unseenWork: string | undefined
  #usesFiles = false
  #triesCrashes = false
  #lacksStore = false

  constructor(options: ExploreOptions) {
    this.#options = options
  }

  get cures(): Host['cures'] {
    const repeat = 'Build all of its state anew inside agent(world), and let nothing depend on real time or on chance.'
    const files =
      ' It uses files, and two requests for files can end in either order: UV_THREADPOOL_SIZE=1 fixes theirs.'
    return {
      model: "the world's fetch or model",
      connect: 'Give its client world.fetch, or use world.model.',
      repeat: this.#usesFiles ? repeat + files : repeat,
    }
  }

  option(name: string): string {
    return `"${name}"`
  }

  lack(need: Need): Omit<Gap, 'what'> {
    if (need === 'tools') return { why: 'The tool is not wrapped.', cure: 'Wrap it with world.tool, if you can.' }
    if (need === 'resume')
      return {
        why: 'The agent has no "resume".',
        cure: 'Return { send, resume }, and keep its state in world.durable.',
      }
    return { why: 'The agent has no such member.', cure: 'Return them beside "send", if the agent has them.' }
  }

  async open(state: RunState, { role, signal }: { role: RunRole; signal: AbortSignal }): Promise<Machine> {
    const calibrated = this.#calibrated
    if (role !== 'survey' && calibrated.hangMs === hangMs.survey) {
      // Being wary costs real time, so it lasts only for an agent that has been seen to wake by itself.
      Object.assign(calibrated, { hangMs: hangMs.usual, isWary: this.#wokeLastTime })
    }
    const before = calibrated.promising.size + calibrated.askingTools.size
    const onClose = (machine: Observed): FinalState => {
      if (role === 'survey') this.#learnFrom(machine, before)
      return this.#remainsOf(machine)
    }
    return this.machineFor(state, {
      build: this.#options.agent,
      role,
      signal,
      startedAt: this.#startedAt,
      calibrated,
      onClose,
    })
  }

  protected machineFor(state: RunState, setup: MachineSetup): Machine {
    return new InProcessMachine(state, setup)
  }

  #learnFrom({ pausesAfter, waiting }: Observed, knownBefore: number): void {
    const calibrated = this.#calibrated
    const { overtakenSleepMs, wokeUnprompted } = waiting
    calibrated.pausesAfter = pausesAfter
    // A pause in the very first run may only be a module that loads.
    const mayBeLoading = ++this.#surveys === 1 && (pausesAfter.size > 0 || wokeUnprompted)
    // The margin is for jitter.
    if (overtakenSleepMs > 0) calibrated.sleepBeforeToolMs = Math.max(minSleepMs, 2 * overtakenSleepMs)
    this.#hasLearnt =
      mayBeLoading || overtakenSleepMs > 0 || calibrated.promising.size + calibrated.askingTools.size > knownBefore
  }

  #remainsOf({ activity, waiting, hung }: Observed): FinalState {
    const { wokeUnprompted } = waiting
    // A module that is loaded on first use looks like unseen work, but only once.
    const isSpoilt = wokeUnprompted && !this.#wokeLastTime && !this.#unseenWork
    if (wokeUnprompted && this.#wokeLastTime) {
      this.#unseenWork ??= activity.unseen ?? 'work of an unknown kind'
      this.#calibrated.isWary = true
    }
    this.#wokeLastTime = wokeUnprompted
    this.#usesFiles ||= activity.usedFiles
    if (hung) this.#calibrated.hangMs = hangMs.afterAHang
    this.#endChildren(activity)
    return { isSpoilt, mayRace: activity.usedFiles || activity.usedJobs || wokeUnprompted }
  }

  /** A process that is started once may be shared by all runs. One that each run starts anew would pile up. */
  #endChildren({ children }: Activity): void {
    for (const [what, own] of Map.groupBy(
      children.filter(({ isAlive }) => isAlive()),
      (child) => child.what(),
    )) {
      const earlier = this.#leftRunning.get(what)
      if (earlier) for (const child of [...earlier, ...own]) child.kill()
      this.#leftRunning.set(what, earlier ? [] : own)
    }
  }

  hasLearnt(): boolean {
    return this.#hasLearnt
  }

  checkAgent(can: ReadonlySet<Ability>, calm: RunState): void {
    const { inject, disruptions } = this.#options
    checkAgainstAgent(this.#options, can, new Set([...calm.wrapped, ...calm.calls.all.map(({ slot }) => slot.name)]))
    this.#triesCrashes = can.has('resume') && disruptions !== 0 && (inject?.includes('crash') ?? true)
    this.#lacksStore = this.#triesCrashes && !has(calm.ledger, 'wrote')
  }

  gaps(): (Gap & { hidesOrders?: boolean })[] {
    const { background, synchronous } = this.#calibrated
    const { script = [] } = this.#options
    const gaps: (Gap & { hidesOrders?: boolean })[] = []
    if (this.#triesCrashes && synchronous.size > 0) {
      gaps.push({
        what: `a crash between calls of ${some(synchronous)}`,
        why: 'A synchronous call cannot be held back.',
        cure: 'Put an async method around it, or list it in the "reads" of world.durable if it writes nothing.',
      })
    } else if (this.#lacksStore) {
      const cure = "Make the agent's store with world.durable."
      gaps.push({ what: 'a crash between writes', why: 'No asynchronous call of a store was seen.', cure })
    }
    if (background.size > 0) {
      const cure = 'Move it into a world.tool function, or give the test a stand-in for it.'
      gaps.push({
        what: `orders that depend on ${some(background)}`,
        why: 'It did not end in time.',
        cure,
        hidesOrders: true,
      })
    }
    if (this.#unseenWork) {
      const why = 'Its end cannot be seen, so the explorer waits a moment for it and goes on.'
      const cure = 'Move it into a world.tool function, or give the test a stand-in for it.'
      gaps.push({ what: `orders that depend on ${excerpt(this.#unseenWork)}`, why, cure, hidesOrders: true })
    }
    if ('expect' in script && Object.keys(script.expect?.files ?? {}).length > 0) {
      gaps.push({
        what: "the script's expect.files",
        why: 'Runs in this process share one directory.',
        cure: 'Read the files in "check".',
      })
    }
    return gaps
  }
}
