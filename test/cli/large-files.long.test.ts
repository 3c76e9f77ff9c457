import { join } from 'node:path'
import { scriptedModel } from 'tableread'
import { createRuntime } from 'tableread/runtime'
import { sqliteStore } from 'tableread/sqlite'
import { expect, test } from 'vitest'
import { tableread, workspace } from './cli.ts'

/** A heap of about a fifteenth of a GiB, which allows 7 MiB and 130,000 values. */
const smallHeap = { NODE_OPTIONS: '--max-old-space-size=64 --max-semi-space-size=1' }
const refusal = /takes the input past the limit of 100 MiB and 2,000,000 JSON values .*--max-old-space-size=\d+\.$/
const tiny = (values: number) => `{"resourceSpans":[${'0,'.repeat(values)}0]}`

test.each([
  ['tiny.json', 'export tiny.json --out script.yaml'],
  ['b.json', 'timeline a.json b.json'],
])('%s is refused by "%s"', async (name, line) => {
  const cwd = workspace({ 'tiny.json': tiny(10_000_000), 'a.json': tiny(100_000), 'b.json': tiny(100_000) })
  const { exitCode, stderr } = await tableread(line.split(' '), cwd, smallHeap)
  expect([exitCode, stderr.split(' ')[0], stderr]).toEqual([2, name, expect.stringMatching(refusal)])
})

test('a stored run is held to the same limit, with what it has inherited', async () => {
  const cwd = workspace()
  const runtime = createRuntime({ model: scriptedModel(['Hi.']), store: sqliteStore(join(cwd, 'runs.db')) })
  const run = await runtime.start('a '.repeat(4_000_000))
  await run.settled()
  await run.fork({ id: 'big' })
  await runtime.close()
  for (const line of ['runs show big', 'timeline big', 'export big --out script.yaml']) {
    const { exitCode, stderr } = await tableread([...line.split(' '), '--store', 'runs.db'], cwd, smallHeap)
    expect([exitCode, stderr]).toEqual([2, expect.stringMatching(refusal)])
  }
})
