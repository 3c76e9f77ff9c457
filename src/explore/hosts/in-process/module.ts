// A search whose agent is in a module. A closure cannot leave its process, but any process can load a module. So each
// worker loads it, surveys the agent for itself, and then plays the runs that the search in this process hands it.

import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { types } from 'node:util'
import { maxJobs } from '../../../process/slots.ts'
import { serveIfWorker, startWorkers, WorkerEnded } from '../../../process/workers.ts'
import { checkValue, is } from '../../../text/options.ts'
import { excerpt, messageOf } from '../../../text/words.ts'
import { findingOf } from '../../engine/findings.ts'
import { Runner, type RunResult } from '../../engine/runner.ts'
import { type Player, playerOf, type SearchResult, type Task } from '../../engine/search.ts'
import { defaultJobs } from '../../world/debugger.ts'
import type { ExploreOptions, ModuleOptions } from './api.ts'
import { type Extras, searchInProcess } from './search.ts'

interface Job {
  url: string
  /** They go before the module's own. */
  given: Partial<ExploreOptions>
}

function urlOf(module: unknown): string {
  if (module instanceof URL || (typeof module === 'string' && module.startsWith('file:'))) return String(module)
  if (typeof module === 'string' && module.trim()) return pathToFileURL(resolve(module)).href
  throw new TypeError('"module" must be the path or the URL of a file, as in new URL("./agent.ts", import.meta.url).')
}

/** Whether a copy is as good as the value. Under Jest, the test's `Object` is not the one that a copy would have. */
function isPlain(value: unknown, seen = new Set<unknown>()): boolean {
  if (typeof value === 'function' || typeof value === 'symbol') return false
  if (Object(value) !== value || seen.has(value)) return true
  if (types.isRegExp(value) || types.isDate(value) || types.isUint8Array(value)) return true
  seen.add(value)
  const isData = Array.isArray(value) || Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value) === null
  return isData && Object.values(value as object).every((inner) => isPlain(inner, seen))
}

async function optionsOf({ url, given }: Job): Promise<ExploreOptions> {
  // Before the module, so that any client it builds sends its requests to the world.
  await import('../../setup.ts')
  const { default: exported } = await import(url).catch((cause: unknown) => {
    throw new Error(`The module ${excerpt(url, 300)} could not be loaded: ${messageOf(cause)}`, { cause })
  })
  const own = typeof exported === 'function' ? { agent: exported } : exported
  // An option that is undefined leaves the module's in force. Only "script" must not be, which is checked later.
  const stated = Object.entries(given).filter(([name, value]) => value !== undefined || name === 'script')
  if (typeof own?.agent === 'function') return { ...own, ...Object.fromEntries(stated) }
  throw new TypeError(
    `The default export of ${excerpt(url, 300)} must be (world) => agent, or options with an "agent".`,
  )
}

/** A worker's end is told with the run that it was playing. */
function telling(play: Player): Player {
  return (task) =>
    play(task).catch((cause: unknown) => {
      if (!(cause instanceof WorkerEnded)) throw cause
      const replay = JSON.stringify('labels' in task ? task.labels : task)
      throw new Error(`${cause.message} To see why, play its run in this process, with replay: ${replay}.`, { cause })
    })
}

export async function searchModule(options: ModuleOptions, extras: Extras): Promise<SearchResult> {
  const { module, jobs = defaultJobs(), signal, ...given } = options
  checkValue('"jobs"', jobs, is.whole(1, maxJobs))
  const [stuck] = Object.entries(given).find(([, value]) => !isPlain(value)) ?? []
  if (stuck)
    throw new TypeError(
      `"${stuck}" holds a function or an instance of a class, which cannot be sent to another process. Move it into the module: export default { ${stuck === 'agent' ? '' : 'agent, '}${stuck} }`,
    )
  const job = { url: urlOf(module), given }
  const workers = startWorkers<Task, RunResult | undefined>(import.meta.url, given.replay ? 1 : jobs, job)
  // A worker may be in the middle of a long wait.
  for (const each of [signal, ...(extras.signals ?? [])]) each?.addEventListener?.('abort', workers.close)
  try {
    const ready = workers.ready.map((worker) => worker.then(telling))
    return await searchInProcess(
      { ...(await optionsOf(job)), ...(signal && { signal }) },
      { ...extras, workers: ready },
    )
  } finally {
    for (const each of [signal, ...(extras.signals ?? [])]) each?.removeEventListener?.('abort', workers.close)
    await workers.close()
  }
}

serveIfWorker(import.meta.url, async (job: Job): Promise<Player> => {
  // The search says when to stop. A runner that has stopped by itself would judge no more runs.
  const options = { ...(await optionsOf(job)), saveScript: undefined, signal: undefined }
  const runner = await new Promise<Runner>((found, reject) => {
    // It never ends, so the globals stay held.
    const searchWith: Extras['searchWith'] = async (host, settings) => {
      found(await Runner.on(host, { ...settings, hasKnown: !!settings.known }))
      return new Promise(() => {})
    }
    searchInProcess(options, { needsWholeScript: true, searchWith }).then(
      ({ report }) => reject(new Error(report.doubt?.cause)),
      reject,
    )
  })
  const { doubt } = await runner.judgeCalm()
  if (doubt) throw new Error(doubt.cause)
  const play = playerOf(runner)
  return async (task) => {
    const played = await play(task)
    if (!played?.run) return played
    const { run, ...result } = played
    return { ...result, findings: result.charges.map((charge) => findingOf(charge, run)) }
  }
})
