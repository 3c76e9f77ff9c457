import { locatorOf, rememberCallSite } from '../bench/script/source.ts'
import type { SearchResult } from './engine/search.ts'
import { testSignals } from './hosts/in-process/abandonment.ts'
import type { ExploreOptions, ModuleOptions } from './hosts/in-process/api.ts'
import { originOf } from './hosts/in-process/origin.ts'
import { searchInProcess } from './hosts/in-process/search.ts'
import type { ProgramOptions } from './hosts/program/api.ts'
import type { searchProgram } from './hosts/program/search.ts'
import { passes, type Report } from './report.ts'
import { progressOn } from './views/progress.ts'
import { describeReport, noteOn } from './views/terminal.ts'

export type { Subject, SubjectTool } from './contracts/subject.ts'
export type { Effect, ExploredRun } from './engine/judge.ts'
export type { Agent, ExploreOptions, ModuleOptions, World } from './hosts/in-process/api.ts'
export type { ProgramOptions } from './hosts/program/api.ts'
export type { Finding, Law, MoveKind, Report } from './report.ts'

/** A law was broken, or the search was inconclusive. */
export class ExploreError extends Error {
  override readonly name = 'ExploreError'
  declare readonly report: Report

  constructor(report: Report) {
    super(describeReport(report))
    // Not enumerable, or test runners would print every story a second time.
    Object.defineProperty(this, 'report', { value: report })
  }
}

type Options = ExploreOptions | ModuleOptions | ProgramOptions

function isProgram(options: Options): options is ProgramOptions {
  const { command, acp } = (options ?? {}) as Partial<ProgramOptions>
  return command !== undefined || !!acp
}

async function searchOf(options: Options, extras: Parameters<typeof searchProgram>[1]): Promise<SearchResult> {
  if (isProgram(options)) return (await import('./hosts/program/search.ts')).searchProgram(options, extras)
  const own = { ...extras, needsWholeScript: true }
  if (!('module' in Object(options))) return searchInProcess(options as ExploreOptions, own)
  return (await import('./hosts/in-process/module.ts')).searchModule(options as ModuleOptions, own)
}

/** A search that is made again and again, as in a table of tests, says the same thing once. */
const notesShown = new Set<string>()

/**
 * Runs an agent through each order, cancel, crash and fault of one happy-path script.
 * It rejects with an `ExploreError` if a law is broken or the search is inconclusive. A pass that has advice or gaps
 * prints a short note.
 *
 * ```ts
 * await explore({
 *   script: [call('refund', { order: 42 }), 'Refunded.'],
 *   agent: (world) => myAgent({ fetch: world.fetch, refund: world.tool('refund', refund) }),
 * })
 * await explore({ script, module: new URL('./agent.ts', import.meta.url), disruptions: 2 }) // on every core
 * await explore({ script, command: 'node cli.mjs {message}', resume: 'node cli.mjs --continue {message}' })
 * ```
 */
export async function explore(options: ExploreOptions | ModuleOptions | ProgramOptions): Promise<Report> {
  const owner = rememberCallSite({}, explore)
  const done = new AbortController()
  const signals = testSignals(done.signal)
  const progress = progressOn(process.stderr, 'only live')
  const place = locatorOf(undefined, owner)([])
  const extras = { owner, signals, progress, origin: originOf(place, options) }
  const { report } = await searchOf(options, extras).finally(() => {
    done.abort()
    progress.end()
  })
  if (!passes(report)) throw new ExploreError(report)
  for (const signal of [options.signal, ...signals]) signal?.throwIfAborted()
  // Runners hide or decorate what a passing test gives to `console`. Whoever asks for a replay knows that it is one run.
  const note = options.replay ? undefined : noteOn(report, place)
  if (note && !notesShown.has(note)) process.stderr.write(`${note}\n`)
  if (note) notesShown.add(note)
  return report
}
