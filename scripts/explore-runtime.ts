// Usage, after "npm run build": node scripts/explore-runtime.ts [complete] [wire] [seeded]
import { cpus } from 'node:os'
import { ExploreError, type ExploreOptions, explore } from 'tableread/explore'
import { duplicatesSearch, runtimeSearch, scripts, wires } from '../test/explore/runtime-searches.ts'

const sample: Partial<ExploreOptions> = { disruptions: 2, maxRuns: 50_000, seed: 1 }

const groups: Record<string, [name: string, options: ExploreOptions][]> = {
  complete: [
    ...Object.entries(scripts).map(([name, script]): [string, ExploreOptions] => [
      name,
      { ...runtimeSearch(script), maxRuns: Infinity },
    ]),
    ['parallel calls, duplicates on SQLite', duplicatesSearch(scripts['parallel calls'])],
  ],
  wire: Object.entries(wires).map(([name, modelOf]) => [
    `parallel calls, over ${name}`,
    runtimeSearch(scripts['parallel calls'], modelOf),
  ]),
  seeded: Object.entries(scripts).map(([name, script]) => [
    `${name}, two disruptions`,
    { ...runtimeSearch(script), ...sample },
  ]),
}

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(groups)
if (!chosen.every((name) => Object.hasOwn(groups, name))) {
  console.error(`Choose from: ${Object.keys(groups).join(', ')}.`)
  process.exit(2)
}

console.log(`Node ${process.versions.node}, ${cpus()[0]?.model}\n`)
console.log('| Script | Status | Runs | Failures | Runs a second | Runs a CPU second |\n|---|---|--:|--:|--:|--:|')
for (const [name, options] of chosen.flatMap((group) => groups[group] ?? [])) {
  const [startedAt, cpuBefore] = [performance.now(), process.cpuUsage()]
  const { status, runs, failures } = await explore(options).catch((error: unknown) => {
    if (!(error instanceof ExploreError)) throw error
    console.error(error.message)
    process.exitCode = 1
    return error.report
  })
  const { user, system } = process.cpuUsage(cpuBefore)
  const figures = [
    runs,
    failures.length,
    (runs * 1e3) / (performance.now() - startedAt),
    (runs * 1e6) / (user + system),
  ]
  console.log(`| ${[name, status, ...figures.map((figure) => Math.round(figure).toLocaleString('en'))].join(' | ')} |`)
}
