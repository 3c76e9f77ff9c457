// Plants each kind of bug in turn, and prints what the explorer finds with default options.
// Usage: npx node interop/planted/measure.ts [sound] [KIND...]

import type { Progress } from '../../src/explore/engine/search.ts'
import { searchInProcess } from '../../src/explore/hosts/in-process/search.ts'
import type { Finding, Report } from '../../src/explore/report.ts'
import { type Flaw, flaws, outOfSight } from './kinds.ts'
import { type PathName, paths, searchOf } from './paths.ts'

const known = ['sound', ...Object.keys(flaws), ...Object.keys(outOfSight)]
const chosen = process.argv.length > 2 ? process.argv.slice(2) : known
const unknown = chosen.find((name) => !known.includes(name))
if (unknown) {
  console.error(`There is no kind "${unknown}". Choose from: ${known.join(', ')}.`)
  process.exit(2)
}
const pathNames = Object.keys(paths) as PathName[]

/** With a flaw, it ends at the first failure. */
async function search(path: PathName, flaw?: Flaw): Promise<Report> {
  const found = new AbortController()
  const finished: Progress['finished'] = ({ breaches }) => {
    if (breaches.length > 0 && flaw) found.abort()
  }
  const progress = { note() {}, started() {}, finished }
  return (await searchInProcess(searchOf(path, flaw), { progress, signals: [found.signal], needsWholeScript: true }))
    .report
}

function show(label: string, path: PathName, findings: Finding[]): void {
  for (const { id, message, replay } of findings) {
    console.log(`  ${label} on ${path}: ${id} ${JSON.stringify(replay)}\n    ${message}`)
  }
}

/** What the sound agent has too says nothing about a flaw. */
const ofSound = new Set<string>()
if (chosen.includes('sound')) {
  for (const path of pathNames) {
    const { status, runs, failures, advice } = await search(path)
    console.log(`The sound agent on ${path}: ${status}, ${runs} runs, ${failures.length} failures.`)
    show('failure', path, failures)
    show('advice', path, advice)
    for (const { id } of [...failures, ...advice]) ofSound.add(id)
    if (failures.length > 0 || status === 'inconclusive') process.exitCode = 1
  }
}

/** Tries the paths in turn, until one has a failure. */
async function plant(flaw: Flaw): Promise<'found' | 'advice' | 'missed'> {
  let isAdvised = false
  for (const path of pathNames) {
    const report = await search(path, flaw)
    const isNew = ({ id }: Finding): boolean => !ofSound.has(id)
    const [failures, advice] = [report.failures.filter(isNew), report.advice.filter(isNew)]
    if (report.doubt) console.log(`  inconclusive on ${path}: ${report.doubt.cause}`)
    show('failure', path, failures)
    if (failures.length > 0) return 'found'
    show('advice', path, advice)
    isAdvised ||= advice.length > 0
  }
  return isAdvised ? 'advice' : 'missed'
}

const totals = { found: 0, advice: 0, missed: 0 }
const kinds = chosen.filter((name) => name !== 'sound')
for (const kind of kinds) {
  const isPlanted = Object.hasOwn(flaws, kind)
  console.log(`\n${kind}: ${isPlanted ? flaws[kind as Flaw] : outOfSight[kind as keyof typeof outOfSight]}.`)
  const outcome = isPlanted ? await plant(kind as Flaw) : 'missed'
  console.log(`  ${outcome.toUpperCase()}`)
  totals[outcome]++
}
console.log(`\nFound ${totals.found} of ${kinds.length}. Advice only: ${totals.advice}. Missed: ${totals.missed}.`)
