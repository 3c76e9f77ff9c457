import { withAgentLanes } from '../../../bench/command/play.ts'
import { compile } from '../../../bench/script/compile.ts'
import { ScriptError } from '../../../bench/script/errors.ts'
import type { Script } from '../../../bench/script/format.ts'
import { excerpt } from '../../../text/words.ts'
import { type Progress, type SearchOptions, search } from '../../engine/search.ts'
import type { Report } from '../../report.ts'
import { CommandHost, type CommandHostOptions } from './host.ts'
import { Workspace } from './workspace.ts'

type Settings =
  'inject' | 'faults' | 'disruptions' | 'maxRuns' | 'maxSeconds' | 'jobs' | 'readOnly' | 'waive' | 'replay' | 'signal'

export interface CommandSearchOptions extends CommandHostOptions, Pick<SearchOptions, Settings> {
  workspace: string
  progress: Progress
}

/** Explores a program. It leaves behind only the copies that the report names. */
export async function searchCommand(
  given: Script,
  options: CommandSearchOptions,
): Promise<{ report: Report; replaced: readonly string[] }> {
  const own = compile(given)
  if (own.expect.exitCode) {
    throw new ScriptError(
      'explore takes exit status 0 as the claim of success, so expect.exitCode must be 0 or left out.',
    )
  }
  const script = withAgentLanes(own, options.agent)
  const sparedLanes = script.sideLanes.slice(own.sideLanes.length).map(({ name = '' }) => name)
  const workspace = new Workspace(options.workspace)
  const host = new CommandHost(script, workspace, options)
  let kept: string[] = []
  try {
    options.progress.note(`Copying ${excerpt(workspace.original, 200)}.`)
    await workspace.open(options.progress.note, options.signal)
    const settings = { script, sparedLanes, input: '', seed: 1, needsApproval: [], needsWholeScript: true }
    const { report } = await search(host, { ...options, ...settings })
    kept = [...report.failures, ...report.advice, report.doubt ?? {}].flatMap((told) =>
      'workspace' in told ? (told.workspace as string) : [],
    )
    return { report, replaced: host.replaced }
  } finally {
    await workspace.close(kept)
  }
}
