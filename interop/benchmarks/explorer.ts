// The explorer's speed, beside an earlier release if its built checkout is given. It needs "npm run build" first.
// Each search has a process of its own. The two versions offer other moves, so they are compared by the run or the turn.
import { strictEqual } from 'node:assert'
import { execFileSync, spawnSync } from 'node:child_process'
import { join, resolve } from 'node:path'
import type { SearchSample } from './explorer-sample.ts'
import type { searches } from './explorer-searches.ts'
import { median, type Row } from './row.ts'

const root = resolve(import.meta.dirname, '../..')

function sample(folder: string, search: keyof typeof searches, size = 0): SearchSample {
  const args = [join(import.meta.dirname, 'explorer-sample.ts'), folder, search, `${size}`]
  return JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8', stdio: 'pipe' }))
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

function contracts(folder: string, ...flags: string[]): Pick<SearchSample, 'wallMs' | 'report'> {
  const subject = join(root, 'interop/frameworks/subjects/ai-sdk.ts')
  const args = [join(folder, 'dist/cli/bin.js'), 'contracts', subject, '--json', ...flags]
  const startedAt = performance.now()
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', maxBuffer: Infinity })
  // The AI SDK breaks some laws, which is status 1.
  if (!stdout || (status !== 0 && status !== 1)) throw new Error(`contracts ended with status ${status}: ${stderr}`)
  return { wallMs: performance.now() - startedAt, report: stdout }
}

function* jobs(work: string, withJobs: (jobs: number) => ReturnType<typeof contracts>): Generator<Row, number> {
  const [one, two] = [withJobs(1), withJobs(2)]
  strictEqual(two.report, one.report)
  const times = { ours: one.wallMs, beside: 'two jobs, same report', theirs: two.wallMs }
  yield { work: `${work}, one job`, unit: 'ms', ...times, target: { atLeast: 1.7 } }
  return two.wallMs
}

export function* measureExplorer(release?: string): Generator<Row> {
  yield* readme(release)
  yield* longScripts('a plain loop', 'plainLoop', release)
  yield* longScripts('our runtime', 'ourRuntime', release)
  yield* rate(release)
  yield* jobs("the README's agent as a module", (count) => sample(root, 'module', count))
  const work = 'contracts on the AI SDK'
  const ours = yield* jobs(work, (count) => contracts(root, '--jobs', `${count}`))
  if (release)
    yield { work: `${work}, two jobs`, unit: 'ms', ours, beside: 'the release', theirs: contracts(release).wallMs }
}
