// Measures one search in this process, with the built package in FOLDER: node explorer-sample.ts FOLDER SEARCH [SIZE]
// The size is the turns of a long script, or the jobs of a module's search.
import { ok } from 'node:assert'
import { registerHooks } from 'node:module'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'

/** CPU time includes the threads that compile and collect garbage. Imports are not timed. */
export interface SearchSample {
  wallMs: number
  cpuMs: number
  runs: number
  /** The requests of all those runs. Only the long scripts count them. */
  turns: number
  /** As JSON. Only a module's search gives it. */
  report?: string
}

const [folder = '', name = '', size] = process.argv.slice(2)
const parentURL = pathToFileURL(resolve(folder, 'package.json')).href
registerHooks({
  resolve: (specifier, context, next) =>
    next(specifier, /^tableread(\/|$)/.test(specifier) ? { ...context, parentURL } : context),
})

const { searches } = await import('./explorer-searches.ts')
const search = await searches[name as keyof typeof searches](Number(size))
const cpuBefore = process.cpuUsage()
const startedAt = performance.now()
const counts = await search()
const wallMs = performance.now() - startedAt
const { user, system } = process.cpuUsage(cpuBefore)

ok(counts.runs > 0)
console.log(JSON.stringify({ wallMs, cpuMs: (user + system) / 1000, turns: 0, ...counts } satisfies SearchSample))
