// The host for a program in any language. It sees the program's requests and its files, and nothing inside it.

import { relative, resolve, sep } from 'node:path'
import type { CompiledScript } from '../../../bench/script/compile.ts'
import { checkFiles } from '../../../bench/script/expectations.ts'
import { some } from '../../engine/coverage.ts'
import type { Gap } from '../../report.ts'
import type { Host, Machine, Remains, RunRole, Sight } from '../../world/host.ts'
import type { RunState, Timing } from '../../world/state.ts'
import { Baseline } from './baseline.ts'
import { watchChanges } from './changes.ts'
import { differencesOf, type LeftOut } from './differences.ts'
import { CommandMachine, type Program } from './machine.ts'
import type { Copy, Workspace } from './workspace.ts'

export interface CommandHostOptions extends Program {
  /** Globs of the paths that are not compared. */
  ignore: readonly string[]
  stallMs: number
}

export class CommandHost implements Host {
  readonly sees = new Set<Sight>(['files'])
  readonly timing: Timing
  readonly cures = {
    model: 'the mock',
    connect:
      'See that it starts in a copy of the workspace, and takes its base URL from the environment. A coding agent needs --agent.',
    repeat: 'Keep all of its state in the workspace, and let no request depend on time or on chance.',
  }
  /** The secret variables that the program got dummies for. */
  replaced: readonly string[] = []
  readonly #script: CompiledScript
  readonly #workspace: Workspace
  readonly #options: CommandHostOptions
  readonly #baseline = new Baseline()
  readonly #leftOut: LeftOut = { noise: new Set(), logs: new Set() }
  /** The latest survey, which joins the baseline once it is known to be the last. */
  #survey: CommandMachine | undefined

  constructor(script: CompiledScript, workspace: Workspace, options: CommandHostOptions) {
    this.#script = script
    this.#workspace = workspace
    this.#options = options
    // A process waits in real time. Two seconds are still longer than the SDKs' first backoff.
    this.timing = {
      retryAfterMs: 2000,
      silenceMs: options.stallMs,
      outageMs: 20_000,
      patienceMs: options.stallMs,
      promptMs: 10_000,
    }
  }

  option(name: string): string {
    return `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`
  }

  lack(): Omit<Gap, 'what'> {
    return {
      why: 'A command is seen only from outside.',
      cure: 'An agent in TypeScript gets more from explore() in process.',
    }
  }

  async open(state: RunState, run: { role: RunRole; labels: number; signal: AbortSignal }): Promise<Machine> {
    const { role, labels, signal } = run
    const copy = await this.#workspace.copy()
    const changes = await watchChanges(copy, this.#options.ignore)
    const onClose = (machine: CommandMachine): Remains => {
      this.replaced = machine.replaced
      this.#learnFrom(machine, role)
      return this.#remainsOf(machine, state, copy, role)
    }
    const setting = { copy, changes, labels, signal, onClose, original: this.#workspace.original, timing: this.timing }
    return new CommandMachine(state, { ...this.#options, ...setting, takesSnapshots: role !== 'disturbed' })
  }

  #learnFrom(machine: CommandMachine, role: RunRole): void {
    if (role === 'survey') this.#survey = machine
    else if (role === 'one-call-at-a-time') this.#baseline.addOneCallAtATime(machine.snapshots)
    else if (role === 'calm') {
      for (const { snapshots } of this.#survey ? [this.#survey, machine] : [machine]) this.#baseline.addCalm(snapshots)
      this.#survey = undefined
    }
  }

  #remainsOf({ snapshots, hasSucceeded }: CommandMachine, { calls }: RunState, copy: Copy, role: RunRole): Remains {
    const expected = Object.entries(this.#script.expect.files ?? {}).map(
      ([path, text]) => [copy.redirect(path), text] as const,
    )
    const fileChecks = checkFiles({ files: Object.fromEntries(expected) }, copy.path)
    const paths = expected.map(([path]) => relative(copy.path, resolve(copy.path, path)).replaceAll(sep, '/'))
    const unmet = paths.length > 0 ? paths.filter((_, at) => !fileChecks[at]?.passed) : undefined
    const run = { changes: snapshots.at(-1)?.changes ?? new Map(), calls: calls.all, hasSucceeded, unmet }
    return {
      workspace: copy.path,
      fileChecks,
      // Nothing but noise can tell an undisturbed run from the baseline, and that is noted too.
      files: () => (role === 'survey' ? [] : differencesOf(run, this.#baseline, this.#leftOut)),
      discard: () => this.#workspace.discard(copy),
    }
  }

  gaps(): Gap[] {
    const { noise, logs } = this.#leftOut
    const named = Object.keys(this.#script.expect.files ?? {})
    const { ignore } = this.#options
    const cure = 'If a tool writes there, say what it should hold in expect.files.'
    const outside = 'effects outside the workspace, and in .git, node_modules and virtual environments'
    const gaps: [boolean, Gap][] = [
      [
        named.length > 0,
        { what: `every file but ${some(named)}`, why: 'With expect.files, only those are compared.', cure },
      ],
      [
        noise.size > 0,
        { what: some(noise), why: 'It differs between undisturbed runs, so it was not compared.', cure },
      ],
      [logs.size > 0, { what: some(logs), why: 'It differs after a fault, and was taken for a log.', cure }],
      [
        ignore.length > 0,
        { what: some(ignore), why: '--ignore leaves it out of the comparison.', cure: 'Drop that flag.' },
      ],
      [
        true,
        { what: outside, why: 'Only files in the copy are compared.', cure: 'Let the tools write into the workspace.' },
      ],
    ]
    return gaps.flatMap(([isOpen, gap]) => (isOpen ? gap : []))
  }
}
