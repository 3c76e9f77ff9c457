// Measures us beside the peers, and prints a Markdown table: node all.ts [--release FOLDER] [GROUP...]
import { availableParallelism, cpus, loadavg } from 'node:os'
import { resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { measureCores, measureExplorer } from './explorer.ts'
import { measureMock } from './mock.ts'
import { measureSoak } from './mock-soak.ts'
import type { Row } from './row.ts'
import { measureInMemory, measureOnSqlite, measureResume } from './runtime.ts'

const { values, positionals } = parseArgs({ options: { release: { type: 'string' } }, allowPositionals: true })
const release = values.release && resolve(values.release)

const groups: Record<string, () => Iterable<Row> | Promise<Row[]>> = {
  memory: measureInMemory,
  sqlite: measureOnSqlite,
  resume: measureResume,
  mock: () => measureMock(release),
  explorer: () => measureExplorer(release),
  cores: measureCores,
  soak: measureSoak,
}

function verdictOn(ratio: number, target: Row['target']): string {
  if (!target) return ''
  if ('atMost' in target) return `≤ ${target.atMost}, ${ratio <= target.atMost ? 'met' : 'missed'}`
  return `≥ ${target.atLeast}, ${ratio >= target.atLeast ? 'met' : 'missed'}`
}

function lineOf({ work, unit, ours, beside, theirs, target }: Row): string {
  const [left, right] = [ours, theirs].map((figure) =>
    figure.toLocaleString('en', { maximumSignificantDigits: figure < 1000 ? 3 : 4 }),
  )
  const ratio = ours / theirs
  return `| ${[work, unit, left, beside, right, ratio.toFixed(2), verdictOn(ratio, target)].join(' | ')} |`
}

const chosen = positionals.length > 0 ? positionals : Object.keys(groups)
if (!chosen.every((name) => Object.hasOwn(groups, name))) {
  console.error(`Choose from: ${Object.keys(groups).join(', ')}.`)
  process.exit(2)
}

const load = loadavg()[0]?.toFixed(1)
console.log(`Node ${process.versions.node}, ${availableParallelism()} cores of ${cpus()[0]?.model}, load ${load}\n`)
console.log('| Work | Unit | Ours | Beside | Theirs | Ratio | Target |\n|---|---|--:|---|--:|--:|---|')
for (const name of chosen) for (const row of (await groups[name]?.()) ?? []) console.log(lineOf(row))
