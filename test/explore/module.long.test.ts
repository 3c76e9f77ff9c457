import { mkdtempSync, readdirSync, readFileSync, rmSync, watch, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { runInNewContext } from 'node:vm'
import { execa } from 'execa'
import { explore } from 'tableread/explore'
import { expect, onTestFinished, test } from 'vitest'
import { processTable } from '../../src/process/process-table.ts'
import { oneCall } from './loop.ts'

/**
 * A module whose runs in this process wait, from the first disturbed one on, until a worker has played a disturbed run.
 * `inWorker` is run there with the run's replay, and may return false to break the check.
 */
function moduleWith(inWorker = '', atLoad = '') {
  const folder = mkdtempSync(join(tmpdir(), 'tableread-test-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const source = `
    import { existsSync, watch, writeFileSync } from 'node:fs'
    const folder = ${JSON.stringify(folder)}
    const isWorker = !!process.env.TABLEREAD_WORKER
    ${atLoad}
    const played = () => new Promise((resolve) => {
      const look = () => existsSync(folder + '/played') && resolve(watcher.close())
      const watcher = watch(folder, look)
      look()
    })
    const agent = (world) => {
      const refund = world.tool('refund', () => 'Paid.')
      const items = []
      return async (content, { signal }) => {
        const turn = [{ type: 'input', role: 'user', content }]
        for (let turns = 0; turns < 5; turns++) {
          const body = JSON.stringify({ model: 'm', messages: [...items, { role: 'user', content }, ...turn.slice(1)] })
          const response = await world.fetch(world.baseURL + '/chat/completions', { method: 'POST', body, signal })
          const { message } = (await response.json()).choices[0]
          turn.push(message)
          if (!message.tool_calls) return items.push({ role: 'user', content }, ...turn.slice(1))
          for (const { id } of message.tool_calls) turn.push({ role: 'tool', tool_call_id: id, content: await refund({ amount: 100 }) })
        }
        throw new Error('Too many turns.')
      }
    }
    async function check({ replay }) {
      if (replay.length === 0) return
      if (!isWorker) return played()
      writeFileSync(folder + '/played', '')
      ${inWorker}
    }
    export default { agent, check }`
  const module = join(folder, 'agent.mjs')
  writeFileSync(module, source)
  return { module, folder, script: oneCall, inject: ['cancel', 'throw'], jobs: 2 } as const
}

const reportOf = (options) => explore(options).catch((error) => error.report ?? Promise.reject(error))

test.each([{}, { disruptions: 2, inject: ['cancel', 'throw', 'fault'], maxRuns: 150 }])(
  'workers play some of the runs, and the report is the same: %j',
  async (more) => {
    const { folder, ...options } = moduleWith()
    const shared = await reportOf({ ...options, ...more })
    expect(readdirSync(folder)).toContain('played')
    expect(shared.failures).not.toEqual([])
    const told = (report) => JSON.stringify(report, (key, value) => (key === 'frames' ? undefined : value))
    expect(told(shared)).toBe(told(await reportOf({ ...options, ...more, jobs: 1 })))
  },
)

test('a breach that only a worker saw makes the search inconclusive', async () => {
  const { folder, ...options } = moduleWith('return false')
  const { status, doubt } = await reportOf({ ...options, waive: ['remembers-results'] })
  expect([status, doubt.cure]).toEqual(['inconclusive', expect.stringContaining('set "jobs" to 1')])
})

test('a worker that ends is an error that names its run', async () => {
  const { folder, ...options } = moduleWith('process.exit(3)')
  await expect(explore(options)).rejects.toThrow(/ended with status 3.* replay: \[".+"\]/)
})

test('an interrupted search keeps what a worker has found', async () => {
  const stop = `if (++runs < 6) return false
    writeFileSync(folder + '/stop', '')
    await new Promise(() => {})`
  const { folder, ...options } = moduleWith(stop, 'let runs = 0')
  const aborter = new AbortController()
  const watcher = watch(folder, (_, name) => name === 'stop' && aborter.abort())
  onTestFinished(() => watcher.close())
  const { failures } = await reportOf({ ...options, inject: ['fault'], disruptions: 2, signal: aborter.signal })
  const found = failures.find(({ law }) => law === 'check')
  expect(found.story).not.toEqual([])
  expect(found.requests).not.toEqual([])
})

test('a worker gets to clean up, and what it has started is ended', async () => {
  const atLoad = `if (isWorker) {
    const { spawn } = await import('node:child_process')
    const server = spawn(process.execPath, ['-e', 'setTimeout(() => {}, 60000)'], { env: {}, stdio: 'inherit' })
    process.on('exit', () => writeFileSync(folder + '/pids', JSON.stringify([process.pid, server.pid])))
  }`
  const { folder, ...options } = moduleWith('', atLoad)
  await reportOf(options)
  const pids = JSON.parse(readFileSync(join(folder, 'pids'), 'utf8'))
  await expect.poll(() => processTable().filter(({ pid }) => pids.includes(pid)), { timeout: 20_000 }).toEqual([])
})

test("options may come from another realm, as under Jest, and one that is undefined leaves the module's", async () => {
  const { folder, ...options } = moduleWith('', "writeFileSync(folder + '/played', '')")
  const script = runInNewContext(`(${JSON.stringify(oneCall)})`)
  const { coverage } = await reportOf({ ...options, script, check: undefined, jobs: 1 })
  expect(coverage.laws).toContain('check')
})

test("workers join in when Node's runner has the tests in its own process", async () => {
  const { folder, ...options } = moduleWith()
  const source = `
    import { test } from 'node:test'
    import { explore } from '${new URL('../../src/explore/index.ts', import.meta.url)}'
    test('search', () => explore(${JSON.stringify(options)}).catch((error) => error.report.runs))`
  writeFileSync(join(folder, 'search.mjs'), source)
  const flags = ['--test', '--experimental-test-isolation=none', '--test-reporter=tap']
  const { all } = await execa(process.execPath, [...flags, 'search.mjs'], { cwd: folder, all: true, timeout: 100_000 })
  expect(all.match(/^# tests \d+/gm)).toEqual(['# tests 1'])
})

test.each([
  [{ check() {} }, 'export default { agent, check }'],
  [{ script: [() => 'Done.'] }, 'export default { agent, script }'],
  [{ module: 'absent.mjs' }, /absent\.mjs could not be loaded/],
  [{ module: undefined }, '"module" must be the path or the URL'],
  [{ module: new URL('loop.ts', import.meta.url) }, 'must be (world) => agent'],
  [{ jobs: 0 }, '"jobs" must be a whole number from 1 to 64'],
  [{ maxRun: 3 }, 'Did you mean "maxRuns"'],
])('a mistake is named: %o', async (mistake, message) => {
  const { folder, ...options } = moduleWith()
  await expect(explore({ ...options, jobs: 1, ...mistake })).rejects.toThrow(message)
})
