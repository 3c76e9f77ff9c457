import { compile } from '../../../bench/script/compile.ts'
import type { Script } from '../../../bench/script/format.ts'
import type { Progress, SearchOptions, SearchResult } from '../../engine/search.ts'
import type { Demands } from '../../engine/survey.ts'
import { type Gated, gatedSearch } from '../../gate.ts'
import type { Origin } from '../../known/names.ts'
import type { ExploreOptions } from './api.ts'
import { holdGlobals } from './globals.ts'
import { InProcessHost } from './host.ts'
import { checkInProcessOptions, spellWithValues } from './options.ts'
import { outside } from './scope.ts'

export interface Extras extends Demands, Pick<Gated, 'amend'>, Pick<SearchOptions, 'workers'> {
  /** Has the call site that a script error falls back on. */
  owner?: object
  /** Besides the user's own. */
  signals?: readonly AbortSignal[]
  progress?: Progress
  origin?: Origin
  /** For an agent that is not in this process, and has no use for its globals. */
  hostFor?(options: ExploreOptions): InProcessHost
  /** In place of the search, once the script is known. */
  searchWith?: typeof gatedSearch
}

function searchScript(script: Script, options: ExploreOptions, extras: Extras): Promise<SearchResult> {
  const { input = 'Please help me.', disruptions = 1, maxRuns = 5000, seed = 1 } = options
  const { needsApproval = [], readOnly = [], waive = [] } = options
  const { owner, signals = [], hostFor, searchWith = gatedSearch, ...rest } = extras
  const signal = AbortSignal.any([...signals, ...(options.signal ? [options.signal] : [])])
  const settings = {
    input,
    disruptions,
    maxRuns,
    seed,
    needsApproval,
    readOnly,
    waive,
    signal,
    script: compile(script, owner),
  }
  const host = hostFor?.(options) ?? new InProcessHost(options)
  const release = hostFor ? () => {} : holdGlobals()
  return searchWith(host, { ...options, ...rest, ...settings, jobs: 1, sparedLanes: [] }).finally(release)
}

/** Fills in the defaults, and searches with the globals held. It gives the report whatever that holds. */
export function searchInProcess(options: ExploreOptions, extras: Extras = {}): Promise<SearchResult> {
  return outside(async () => {
    checkInProcessOptions(options)
    if (options.script !== undefined) return searchScript(options.script, options, extras)
    const { lookOnly, searchWithNoScript } = await import('../../happy-path/search.ts')
    const play = (script: Script, isFirstLook: boolean, amend?: Gated['amend']): Promise<SearchResult> =>
      isFirstLook
        ? searchScript(
            script,
            { ...options, ...lookOnly },
            { ...extras, needsWholeScript: false, searchWith: undefined },
          )
        : searchScript(script, options, { ...extras, amend })
    return searchWithNoScript(play, { ...options, spell: spellWithValues })
  })
}
