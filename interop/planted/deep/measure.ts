// How many runs it takes to find each deep flaw, in the explorer's order and by even sampling, over the same seeds.
// Even sampling plays the schedules of one label, then those of two in a random order, and so on, as a capped search
// would with no other guide. Both count the undisturbed run and the schedules of one label, which they share.
// Usage: npx node interop/planted/deep/measure.ts [sound] [FLAW...]

import type { Schedule } from '../../../src/explore/engine/chooser.ts'
import { Runner } from '../../../src/explore/engine/runner.ts'
import type { Progress } from '../../../src/explore/engine/search.ts'
import { randomFrom } from '../../../src/explore/engine/turns.ts'
import type { ExploreOptions } from '../../../src/explore/hosts/in-process/api.ts'
import { type Extras, searchInProcess } from '../../../src/explore/hosts/in-process/search.ts'
import { type DeepFlaw, deepAgent, deepFlaws, deepScript } from './agent.ts'

const seeds = Array.from({ length: Number(process.env.SEEDS ?? 3) }, (_, at) => at + 1)
const maxRuns = Number(process.env.MAX_RUNS ?? 10_000)

function optionsOf(flaw: DeepFlaw | undefined, disruptions: number, seed: number): ExploreOptions {
  const agent: ExploreOptions['agent'] = (world) => deepAgent(world, flaw)
  return { script: deepScript, agent, needsApproval: ['refund'], disruptions, maxRuns, seed }
}

async function inOurOrder(options: ExploreOptions): Promise<number> {
  const found = new AbortController()
  let runs = Infinity
  const finished: Progress['finished'] = ({ breaches, number }) => {
    if (breaches.length === 0 || found.signal.aborted) return
    runs = number
    found.abort()
  }
  await searchInProcess(options, { progress: { note() {}, started() {}, finished }, signals: [found.signal] })
  return runs
}

async function evenly(options: ExploreOptions): Promise<number> {
  const random = randomFrom(options.seed ?? 1)
  const sample = async (runner: Runner): Promise<number> => {
    let level: Schedule[] = (await runner.judgeCalm()).branches
    for (let runs = 1; level.length > 0; ) {
      const next: Schedule[] = []
      for (const [, schedule] of level.map((each) => [random(), each] as const).sort(([a], [b]) => a - b)) {
        if (++runs > maxRuns) return Infinity
        const { charges, branches } = await runner.play(schedule)
        if (charges.some(({ isAdvice }) => !isAdvice)) return runs
        if (level.length < maxRuns) next.push(...branches)
      }
      level = next
    }
    return Infinity
  }
  return new Promise((resolve, reject) => {
    const searchWith: Extras['searchWith'] = async (host, settings) =>
      Promise.reject(resolve(await sample(await Runner.on(host, settings))))
    searchInProcess(options, { searchWith }).catch(reject)
  })
}

const median = (counts: number[]): number => counts.toSorted((a, b) => a - b)[counts.length >> 1] as number
const shown = (runs: number): string => (runs > maxRuns ? `over ${maxRuns}` : String(runs))
const chosen = process.argv.length > 2 ? process.argv.slice(2) : ['sound', ...Object.keys(deepFlaws)]

if (chosen.includes('sound')) {
  const { report } = await searchInProcess(optionsOf(undefined, 3, 1))
  console.log(`The sound agent: ${report.runs} runs, ${report.failures.length} failures.`)
  for (const { id, replay, message } of report.failures) console.log(`  ${id} ${JSON.stringify(replay)} ${message}`)
  if (report.failures.length > 0 || report.doubt) process.exitCode = 1
}

const totals = { ours: 0, even: 0 }
for (const flaw of chosen.filter((name) => name !== 'sound') as DeepFlaw[]) {
  const [disruptions] = deepFlaws[flaw]
  const [ours, even] = [[], []] as [number[], number[]]
  for (const seed of seeds) {
    ours.push(await inOurOrder(optionsOf(flaw, disruptions, seed)))
    even.push(await evenly(optionsOf(flaw, disruptions, seed)))
  }
  console.log(`${flaw} (${disruptions}): ${ours.map(shown).join(', ')}; evenly ${even.map(shown).join(', ')}`)
  totals.ours += Math.min(median(ours), maxRuns)
  totals.even += Math.min(median(even), maxRuns)
}
console.log(`The medians add up to ${totals.ours} runs, and evenly to ${totals.even}. A miss counts as ${maxRuns}.`)
