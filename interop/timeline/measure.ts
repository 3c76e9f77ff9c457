// The figures in docs/figures.md: npm run build && node interop/timeline/measure.ts
import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { chat, execution, jsonLines, traces } from '../../test/telemetry/timeline/support.ts'
import { median } from '../benchmarks/row.ts'
import { launch } from './browser.ts'

const bin = join(import.meta.dirname, '../../dist/cli/bin.js')
const scratch = mkdtempSync(join(tmpdir(), 'timeline-'))
const [source, written] = [join(scratch, 'run.jsonl'), join(scratch, 'run.html')]
const megabytes = (path: string): string => (statSync(path).size / 1e6).toFixed(1)

async function medianMs(work: () => unknown): Promise<number> {
  const times: number[] = []
  for (let round = 0; round < 5; round++) {
    const start = performance.now()
    await work()
    times.push(performance.now() - start)
  }
  return Math.round(median(times))
}

const browser = await launch()
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } })
const painted = (): Promise<unknown> => page.evaluate('new Promise((done) => requestAnimationFrame(done))')
const figures = []
for (const calls of [1000, 10_000, 100_000]) {
  const turns = Array.from({ length: calls }, (_, n) => {
    const output = { 'gen_ai.tool.call.result': `Line of call ${n}.\n`.repeat(100).slice(0, 1000) }
    return jsonLines(traces(chat(n * 100, n * 100 + 40), execution(`call_${n}`, n * 100 + 40, n * 100 + 95, output)))
  })
  writeFileSync(source, turns.join(''))
  const command = [bin, 'timeline', source, '--html', written]
  let round = 0
  figures.push({
    calls,
    commandMs: await medianMs(() => execFileSync(process.execPath, command, { stdio: 'ignore' })),
    sourceMB: megabytes(source),
    pageMB: megabytes(written),
    openMs: await medianMs(() => page.goto(pathToFileURL(written).href).then(painted)),
    keyMs: await medianMs(() => page.keyboard.press('PageDown').then(painted)),
    filterMs: await medianMs(() => page.fill('#search', `call ${++round}7.`).then(painted)),
  })
}
console.table(figures)
await browser.close()
rmSync(scratch, { recursive: true })
