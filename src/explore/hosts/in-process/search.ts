import { compile } from '../../../bench/script/compile.ts'
import { type Progress, type SearchResult, search } from '../../engine/search.ts'
import type { Demands } from '../../engine/survey.ts'
import type { ExploreOptions } from './api.ts'
import { holdGlobals } from './globals.ts'
import { InProcessHost } from './host.ts'
import { checkOptions } from './options.ts'
import { outside } from './scope.ts'

export interface Extras extends Demands {
  /** Has the call site that a script error falls back on. */
  owner?: object
  /** Besides the user's own. */
  signals?: readonly AbortSignal[]
  progress?: Progress
}

/** Fills in the defaults, and searches with the globals held. It gives the report whatever that holds. */
export function searchInProcess(options: ExploreOptions, extras: Extras = {}): Promise<SearchResult> {
  return outside(async () => {
    checkOptions(options)
    const { input = 'Please help me.', disruptions = 1, maxRuns = 5000, seed = 1 } = options
    const { needsApproval = [], readOnly = [], waive = [] } = options
    const { owner, signals = [], ...rest } = extras
    const script = compile(options.script, owner)
    const signal = AbortSignal.any([...signals, ...(options.signal ? [options.signal] : [])])
    const release = holdGlobals()
    try {
      const settings = { input, disruptions, maxRuns, seed, needsApproval, readOnly, waive, script, signal }
      return await search(new InProcessHost(options), { ...options, ...rest, ...settings, jobs: 1, sparedLanes: [] })
    } finally {
      release()
    }
  })
}
