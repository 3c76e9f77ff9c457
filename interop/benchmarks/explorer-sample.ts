// Measures one search in this process, with the built package in FOLDER: node explorer-sample.ts FOLDER SEARCH [TURNS]
import { ok } from 'node:assert'
import { registerHooks } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'

/** CPU time includes the threads that compile and collect garbage. Imports are not timed. */
export interface SearchSample {
  wallMs: number
  cpuMs: number
  runs: number
  /** The requests of all those runs. Only the long scripts count them. */
  turns: number
}

const [folder = '', name = '', turns] = process.argv.slice(2)
const parentURL = pathToFileURL(join(folder, 'package.json')).href
registerHooks({
  resolve: (specifier, context, next) =>
    next(specifier, /^tableread(\/|$)/.test(specifier) ? { ...context, parentURL } : context),
})

const { searches } = await import('./explorer-searches.ts')
const search = await searches[name as keyof typeof searches](Number(turns))
const cpuBefore = process.cpuUsage()
const startedAt = performance.now()
const counts = await search()
const wallMs = performance.now() - startedAt
const { user, system } = process.cpuUsage(cpuBefore)

ok(counts.runs > 0)
console.log(JSON.stringify({ wallMs, cpuMs: (user + system) / 1000, turns: 0, ...counts } satisfies SearchSample))
