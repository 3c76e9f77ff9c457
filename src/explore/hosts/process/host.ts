// The host for a program in another process, in any language. It sees the program's requests, its files and its calls of
// the script's tools, and nothing inside it. A driver says how the program is spoken to.

import { relative, resolve, sep } from 'node:path'
import type { CompiledScript } from '../../../bench/script/compile.ts'
import { checkFiles } from '../../../bench/script/expectations.ts'
import { some } from '../../engine/coverage.ts'
import { endlessCalls } from '../../moves/bad-reply.ts'
import { cancelInWait } from '../../moves/cancel.ts'
import { onlyKeepAlives, waitOfDays } from '../../moves/model.ts'
import type { MoveDefinition } from '../../moves/move.ts'
import { toolHangs } from '../../moves/tool.ts'
import type { Gap } from '../../report.ts'
import type { FinalState, Host, Machine, Need, Observable, RunRole } from '../../world/host.ts'
import { entriesOf, has, hasSucceeded } from '../../world/ledger.ts'
import type { RunState, Timing } from '../../world/state.ts'
import { errorLine } from '../../world/story.ts'
import { Baseline, type Snapshot } from './baseline.ts'
import { watchChanges } from './changes.ts'
import { differencesOf, type LeftOut } from './differences.ts'
import type { Driver } from './driver.ts'
import { ProcessMachine } from './machine.ts'
import type { ObservedSpeed } from './pace.ts'
import { Site, type SiteOptions } from './site.ts'
import type { Copy, Workspace } from './workspace.ts'

export interface ProcessHostOptions extends Omit<SiteOptions, 'hasTools' | 'original'> {
  driver: Driver
  /** Globs of the paths that are not compared. */
  ignore: readonly string[]
  stallMs: number
  timeoutMs: number
  option(name: string): string
}

export class ProcessHost implements Host {
  readonly sees: ReadonlySet<Observable>
  readonly timing: Timing
  readonly cures: Host['cures']
  readonly skips: ReadonlySet<MoveDefinition>
  readonly option: Host['option']
  /** The secret variables that the program got dummies for. */
  replaced: readonly string[] = []
  readonly #script: CompiledScript
  readonly #workspace: Workspace
  readonly #options: ProcessHostOptions
  readonly #baseline = new Baseline()
  readonly #leftOut: LeftOut = { noise: new Set(), logs: new Set() }
  readonly #speed: ObservedSpeed = { isParallel: false, longestGapMs: 0 }
  readonly #sites = new Set<Site>()
  /** Those of them that are warm, and serve no run. */
  readonly #spare: Site[] = []
  /** The latest survey, which joins the baseline once it is known to be the last. */
  #survey: readonly Snapshot[] | undefined
  #hasCallsSideBySide = false

  constructor(script: CompiledScript, workspace: Workspace, options: ProcessHostOptions) {
    const { driver, agent, option, stallMs } = options
    this.#script = script
    this.#workspace = workspace
    this.#options = options
    this.option = option
    this.sees = new Set(['files', ...(driver.sees ?? [])])
    // A process waits in real time. Two seconds are still longer than the SDKs' first backoff.
    this.timing = { retryAfterMs: 2000, silenceMs: stallMs, outageMs: 20_000, giveUpMs: stallMs, promptMs: 10_000 }
    this.cures = {
      model: 'the mock',
      connect: `See that it starts in a copy of the workspace, and takes its base URL from the environment.${agent ? '' : ` A coding agent needs ${option('agent')}.`}`,
      repeat: 'Keep all of its state in the workspace, and let no request depend on time or on chance.',
    }
    this.skips = new Set([
      ...[waitOfDays, onlyKeepAlives, toolHangs],
      ...(driver.hangsUp ? [cancelInWait] : []),
      ...(agent ? [endlessCalls] : []),
    ])
  }

  lack(need: Need): Omit<Gap, 'what'> {
    const inProcess = 'An agent in TypeScript gets more from explore() in process.'
    const served = 'Put the tools in the script\'s "tools", and point the agent\'s MCP client at TABLEREAD_MCP_URL.'
    return (
      this.#options.driver.lack?.(need) ??
      (need === 'tools'
        ? { why: "The program's tools are its own.", cure: served }
        : { why: 'A program is seen only from outside.', cure: inProcess })
    )
  }

  async open(state: RunState, run: { role: RunRole; labels: number; signal: AbortSignal }): Promise<Machine> {
    const { role, labels, signal } = run
    const { driver, ignore, timeoutMs } = this.#options
    const copy = await this.#workspace.copy()
    const changes = await watchChanges(copy, ignore)
    // A warm process needs a directory that outlives the run.
    const site = this.#spare.pop() ?? (await this.#newSite(driver.isWarm ? await this.#workspace.copy() : copy))
    const onClose = async (snapshots: readonly Snapshot[]): Promise<FinalState> => {
      if (role === 'survey' && !signal.aborted) this.#demandRequest(state, site)
      if (driver.isWarm) this.#spare.push(site)
      else if (this.#sites.delete(site)) await site.close()
      this.#learnFrom(state, snapshots, role)
      return this.#remainsOf(snapshots, state, copy, role)
    }
    return new ProcessMachine(state, {
      ...{ driver, site, copy, changes, labels, signal, onClose, timeoutMs },
      ...{ timing: this.timing, speed: this.#speed, timeoutOption: this.option('timeoutSeconds') },
      takesSnapshots: role !== 'disturbed',
    })
  }

  /** Ends the processes that were kept warm. */
  async close(): Promise<void> {
    await Promise.all([...this.#sites].map((site) => site.close()))
  }

  async #newSite(copy: Copy): Promise<Site> {
    const hasTools = this.#script.tools.size > 0 && !this.#options.driver.bringsTools
    const site = await Site.open(copy, { ...this.#options, hasTools, original: this.#workspace.original })
    this.#sites.add(site)
    this.replaced = site.replaced
    return site
  }

  #demandRequest(state: RunState, site: Site): void {
    const { ledger } = state
    if (has(ledger, 'request', 'refused')) return
    const [{ error } = { error: undefined }] = entriesOf(ledger, 'settled')[0] ?? []
    const [[stuck] = []] = entriesOf(ledger, 'stuck')
    const how = error ? ` It failed with: ${errorLine(error.thrown, 300)}.` : stuck ? ` ${stuck.how}` : ''
    state.mistake ??= { error: site.failure(`The program never called the mock.${how}`, this.cures.connect) }
  }

  #learnFrom({ ledger, served }: RunState, snapshots: readonly Snapshot[], role: RunRole): void {
    if (role === 'disturbed') return
    if (role === 'survey') this.#survey = snapshots
    else if (role === 'one-call-at-a-time') this.#baseline.addOneCallAtATime(snapshots)
    else {
      for (const calm of this.#survey ? [this.#survey, snapshots] : [snapshots]) this.#baseline.addCalm(calm)
      this.#survey = undefined
    }
    for (const [reply, at] of entriesOf(ledger, 'reply')) {
      const next = ledger.slice(at).find((entry) => entry.type === 'request' || entry.type === 'settled')
      this.#speed.longestGapMs = Math.max(this.#speed.longestGapMs, (next?.at ?? 0) - reply.at)
      this.#hasCallsSideBySide ||= reply.slots.filter(({ name }) => served.has(name)).length > 1
    }
  }

  #remainsOf(snapshots: readonly Snapshot[], { calls, ledger }: RunState, copy: Copy, role: RunRole): FinalState {
    const expected = Object.entries(this.#script.expect.files ?? {}).map(
      ([path, text]) => [copy.redirect(path), text] as const,
    )
    const fileChecks = checkFiles({ files: Object.fromEntries(expected) }, copy.path)
    const paths = expected.map(([path]) => relative(copy.path, resolve(copy.path, path)).replaceAll(sep, '/'))
    const unmet = paths.length > 0 ? paths.filter((_, at) => !fileChecks[at]?.passed) : undefined
    const run = {
      changes: snapshots.at(-1)?.changes ?? new Map(),
      calls: calls.all,
      hasSucceeded: hasSucceeded(ledger),
      wasInterrupted: has(ledger, 'cancel', 'crash'),
      unmet,
    }
    return {
      mayRace: true,
      workspace: copy.path,
      fileChecks,
      // Nothing but noise can tell an undisturbed run from the baseline, and that is noted too.
      files: () => (role === 'survey' ? [] : differencesOf(run, this.#baseline, this.#leftOut)),
      discard: () => this.#workspace.discard(copy),
    }
  }

  gaps(): ReturnType<Host['gaps']> {
    const { noise, logs } = this.#leftOut
    const named = Object.keys(this.#script.expect.files ?? {})
    const { ignore, agent, driver } = this.#options
    const cure = 'If a tool writes there, say what it should hold in expect.files.'
    const outside = 'effects outside the workspace, and in .git, node_modules and virtual environments'
    const inProcess = 'explore() in process has a virtual clock, and sees more.'
    const gaps: [boolean, Gap & { hidesOrders?: boolean }][] = [
      [
        this.#hasCallsSideBySide,
        {
          what: 'other orders of calls',
          why: 'Only those that came close together were reordered.',
          cure: inProcess,
          hidesOrders: true,
        },
      ],
      [
        true,
        {
          what: 'a wait of days, and a stream or a tool that never ends',
          why: 'They would take real time.',
          cure: inProcess,
        },
      ],
      [
        !!driver.hangsUp,
        {
          what: 'how soon the work stops after a cancel',
          why: 'A client that has hung up cannot tell.',
          cure: inProcess,
        },
      ],
      [
        !!agent,
        {
          what: 'a model that never stops calling',
          why: 'A coding agent leaves that to its user.',
          cure: 'Give it a limit of turns if it runs alone.',
        },
      ],
      [
        named.length > 0,
        { what: `every file but ${some(named)}`, why: 'With expect.files, only those are compared.', cure },
      ],
      [
        noise.size > 0,
        { what: some(noise), why: 'It differs between undisturbed runs, so it was not compared.', cure },
      ],
      [
        logs.size > 0,
        { what: some(logs), why: 'It differs after a fault, and was taken for a log or a session.', cure },
      ],
      [
        ignore.length > 0,
        {
          what: some(ignore),
          why: `${this.option('ignore')} leaves it out of the comparison.`,
          cure: 'Drop that option.',
        },
      ],
      [
        true,
        { what: outside, why: 'Only files in the copy are compared.', cure: 'Let the tools write into the workspace.' },
      ],
    ]
    return [...gaps.flatMap(([isOpen, gap]) => (isOpen ? gap : [])), ...(driver.gaps ?? [])]
  }
}
