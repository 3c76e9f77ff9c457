// The way to a search of an agent in another process: it joins the host in `../process` with one of the drivers.

import { availableParallelism } from 'node:os'
import { withAgentLanes } from '../../../bench/command/play.ts'
import { compile } from '../../../bench/script/compile.ts'
import { ScriptError } from '../../../bench/script/errors.ts'
import type { Script } from '../../../bench/script/format.ts'
import { maskAlso } from '../../../secrets/environment.ts'
import { excerpt } from '../../../text/words.ts'
import type { Progress, SearchResult } from '../../engine/search.ts'
import type { Demands } from '../../engine/survey.ts'
import { type Gated, gatedSearch } from '../../gate.ts'
import type { Unscripted } from '../../happy-path/search.ts'
import type { Origin } from '../../known/names.ts'
import { isDebugging, weekMs } from '../../world/debugger.ts'
import { spellWithValues } from '../in-process/options.ts'
import { OptionError } from '../process/driver.ts'
import { ProcessHost } from '../process/host.ts'
import { Workspace } from '../process/workspace.ts'
import type { ProgramOptions } from './api.ts'
import { checkProgramOptions, driverFor, type Spelling } from './options.ts'

export interface Extras {
  /** As the function does, if left out. */
  spell?: Spelling
  spellValues?: Unscripted['spell']
  /** Has the call site that a script error falls back on. */
  owner?: object
  /** Besides the user's own. */
  signals?: readonly AbortSignal[]
  progress: Progress
  origin?: Origin
}

export interface ProgramResult extends SearchResult {
  /** The secret variables that the program got dummies for. */
  replaced: readonly string[]
}

/** Only a coding agent's state is known to be all in its copy and its scratch home. Any other may share a database. */
function jobsFor({ agent, url, acp }: ProgramOptions): number {
  // A warm process mostly waits.
  if (agent && acp) return Math.min(8, 3 * availableParallelism())
  return agent && url === undefined ? Math.min(4, availableParallelism()) : 1
}

function quoted(name: string): string {
  return `"${name}"`
}

async function searchScript(
  given: Script,
  options: ProgramOptions & Demands & Pick<Gated, 'amend'>,
  { spell = quoted, owner, signals = [], progress, origin }: Extras,
): Promise<ProgramResult> {
  const driver = await driverFor(options, spell)
  const { disruptions = 1, maxRuns = 500, seed = 1, jobs = jobsFor(options), faults } = options
  const { needsApproval = [], readOnly = [], waive = [], ignore = [], env = [] } = options
  const { input = driver.bringsInput ? '' : 'Please help me.', timeoutSeconds = 60, stallSeconds = 3 } = options
  if (needsApproval.length > 0 && !driver.sees?.includes('approvals'))
    throw new OptionError(`${spell('needsApproval')} needs ${spell('acp')}. No other program's approvals are seen.`)
  const own = compile(given, owner)
  if (own.expect.exitCode) {
    throw new ScriptError(
      'explore takes exit status 0 as the claim of success, so expect.exitCode must be 0 or left out.',
    )
  }
  const script = withAgentLanes(own, options.agent)
  const sparedLanes = script.sideLanes.slice(own.sideLanes.length).map(({ name = '' }) => name)
  const signal = AbortSignal.any([...signals, ...(options.signal ? [options.signal] : [])])
  const workspace = new Workspace(options.workspace ?? '.')
  const values = Array.isArray(env) ? {} : (env as Record<string, string>)
  maskAlso(values)
  const host = new ProcessHost(script, workspace, {
    ...{ driver, ignore, agent: options.agent, protocol: options.protocol, acp: options.acp, option: spell },
    ...{ env: values, passEnv: Array.isArray(env) ? env : Object.keys(values) },
    ...{
      timeoutMs: isDebugging([options.command ?? []].flat()) ? weekMs : timeoutSeconds * 1000,
      stallMs: stallSeconds * 1000,
    },
  })
  let kept: string[] = []
  try {
    progress.note(`Copying ${excerpt(workspace.original, 200)}.`)
    await workspace.open(progress.note, signal)
    const result = await gatedSearch(host, {
      ...{ ...options, script, sparedLanes, input, disruptions, maxRuns, seed, jobs, signal, progress },
      ...{ needsApproval, readOnly, waive, origin, needsWholeScript: options.needsWholeScript ?? true },
      inject: options.inject ?? (faults && ['fault', 'outage']),
    })
    const { report } = result
    kept = [...report.failures, ...report.advice, report.doubt ?? {}].flatMap((told) =>
      'workspace' in told ? (told.workspace as string) : [],
    )
    return { ...result, replaced: host.replaced }
  } finally {
    await host.close()
    await workspace.close(kept)
  }
}

/** Explores a program. It leaves behind only the copies that the report names. */
export async function searchProgram(options: ProgramOptions, extras: Extras): Promise<ProgramResult> {
  const { spell = quoted, spellValues = spellWithValues } = extras
  checkProgramOptions(options, spell)
  if (options.script !== undefined) return searchScript(options.script, options, extras)
  const { lookOnly, searchWithNoScript } = await import('../../happy-path/search.ts')
  extras.progress.note('Making up a script from the first request.')
  const play = (script: Script, isFirstLook: boolean, amend?: Gated['amend']): Promise<ProgramResult> =>
    searchScript(script, isFirstLook ? { ...options, ...lookOnly } : { ...options, amend }, extras)
  return searchWithNoScript(play, { ...options, spell: spellValues })
}
