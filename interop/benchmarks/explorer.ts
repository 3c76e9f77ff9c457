// The explorer's speed, beside an earlier release if its built checkout is given. It needs "npm run build" first.
// Each search has a process of its own. The two versions offer other moves, so they are compared by the run or the turn.
import { strictEqual } from 'node:assert'
import { type SpawnSyncReturns, spawnSync } from 'node:child_process'
import { join, resolve } from 'node:path'
import type { SearchSample } from './explorer-sample.ts'
import type { searches } from './explorer-searches.ts'
import { median, type Row } from './row.ts'

const root = resolve(import.meta.dirname, '../..')

type Timed = Pick<SearchSample, 'wallMs' | 'report'>

/** Even one job uses a second core, on which Node compiles and collects garbage. So `taskset` can take that away. */
function node(args: string[], cores?: string): SpawnSyncReturns<string> {
  const [program = '', ...rest] = [...(cores ? ['taskset', '-c', cores] : []), process.execPath, ...args]
  return spawnSync(program, rest, { encoding: 'utf8', maxBuffer: Infinity })
}

function sample(folder: string, search: keyof typeof searches, size = 0, cores?: string): SearchSample {
  const { status, stdout, stderr } = node(
    [join(import.meta.dirname, 'explorer-sample.ts'), folder, search, `${size}`],
    cores,
  )
  strictEqual(status, 0, stderr)
  return JSON.parse(stdout)
}

function* readme(release?: string): Generator<Row> {
  const typical = (folder: string): SearchSample => {
    const samples = Array.from({ length: 3 }, () => sample(folder, 'readme'))
    return { ...(samples[0] as SearchSample), wallMs: median(samples.map(({ wallMs }) => wallMs)) }
  }
  const { runs, wallMs } = typical(root)
  const ours = { work: `the README's search, ${runs} runs`, unit: 'ms', ours: wallMs }
  yield { ...ours, beside: 'the limit', theirs: 3000, target: { atMost: 1 } }
  const before = release && typical(release)
  if (before) yield { ...ours, beside: `the release, ${before.runs} runs`, theirs: before.wallMs }
}

function* longScripts(agent: string, search: 'plainLoop' | 'ourRuntime', release?: string): Generator<Row> {
  const costOf = (folder: string, length: number): number => {
    const { cpuMs, turns } = sample(folder, search, length)
    return (cpuMs * 1000) / turns
  }
  const [short, long] = [costOf(root, 20), costOf(root, 200)]
  const [work, unit] = [`${agent}, 200 turns`, 'µs of CPU a turn']
  yield { work, unit, ours: long, beside: 'itself at 20', theirs: short, target: { atMost: 2 } }
  if (!release) return
  yield { work, unit, ours: long, beside: 'the release', theirs: costOf(release, 200) }
  yield { work: `${agent}, 20 turns`, unit, ours: short, beside: 'the release', theirs: costOf(release, 20) }
}

function* rate(release?: string): Generator<Row> {
  const rateOf = (folder: string): number => {
    const { runs, cpuMs } = sample(folder, 'twoDisruptions')
    return (runs * 1000) / cpuMs
  }
  const ours = { work: 'our runtime, two disruptions', unit: 'runs a CPU second', ours: rateOf(root) }
  yield { ...ours, beside: 'the goal', theirs: 1000, target: { atLeast: 1 } }
  if (release) yield { ...ours, beside: 'the release', theirs: rateOf(release) }
}

function contracts(jobs: number, cores?: string): Timed {
  const subject = join(root, 'interop/frameworks/subjects/ai-sdk.ts')
  const args = [join(root, 'dist/cli/bin.js'), 'contracts', subject, '--json', '--jobs', `${jobs}`]
  const startedAt = performance.now()
  const { status, stdout, stderr } = node(args, cores)
  // The AI SDK breaks some laws, which is status 1.
  if (!stdout || (status !== 0 && status !== 1)) throw new Error(`contracts ended with status ${status}: ${stderr}`)
  return { wallMs: performance.now() - startedAt, report: stdout }
}

function* twoCores(work: string, timed: (jobs: number, cores: string) => Timed): Generator<Row> {
  const rounds = Array.from({ length: 3 }, () => [timed(1, '0'), timed(1, '0,1'), timed(2, '0,1')])
  strictEqual(new Set(rounds.flat().map(({ report }) => report)).size, 1)
  const msOf = (at: number): number => median(rounds.map((round) => (round[at] as Timed).wallMs))
  const two = { unit: 'ms', beside: 'two jobs on two cores', theirs: msOf(2) }
  yield { work: `${work}, on one core`, ours: msOf(0), ...two, target: { atLeast: 1.7 } }
  yield { work: `${work}, one job on two cores`, ours: msOf(1), ...two }
}

export function* measureExplorer(release?: string): Generator<Row> {
  yield* readme(release)
  yield* longScripts('a plain loop', 'plainLoop', release)
  yield* longScripts('our runtime', 'ourRuntime', release)
  yield* rate(release)
}

export function* measureCores(): Generator<Row> {
  yield* twoCores('a module, 10,000 runs', (jobs, cores) => sample(root, 'module', jobs, cores))
  yield* twoCores('contracts on the AI SDK', contracts)
}
