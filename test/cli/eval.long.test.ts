import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { upstreamOf } from '../bench/record/loopback.ts'
import { examples, run, sh, task } from '../eval/tasks.ts'
import { tableread as start, workspace } from './cli.ts'

const unconfined = ['--sandbox', 'never']

// Most of a start goes on stripping the types from the source, which Node can keep.
const cache = mkdtempSync(join(tmpdir(), 'tableread-cache-'))
afterAll(() => rmSync(cache, { recursive: true, force: true }))
const tableread = (args: string[], cwd?: string, env = {}) => start(args, cwd, { NODE_COMPILE_CACHE: cache, ...env })

test('the dry run of the docs passes, and says once that nothing is confined', async () => {
  const [cwd, name] = [workspace(), join(examples, 'fix-pagination')]
  const { exitCode, stdout, stderr } = await tableread(
    ['eval', name, '--script', `${name}.yaml`, '--trials', '2', ...unconfined],
    cwd,
  )
  expect(exitCode, stderr).toBe(0)
  expect(stdout).toMatch(/✓ fix-pagination +2 of 2 +2 of 2 +6 of 6 /)
  expect(stderr.match(/not confined/g)).toHaveLength(1)
  expect(stderr).toContain('[2/2]')
  const [, report] = /The report is (.*)\./.exec(stderr)
  expect(readdirSync(join(cwd, report, '..'))).toEqual(['eval.json', 'junit.xml', 'report.html', 'trials'])
})

test('a failed trial exits 1, and its export fails in the same way with no model', async () => {
  const wrong = { call: { name: 'write', args: { path: 'answer.txt', content: '41\n' } } }
  const [cwd, folder] = [workspace(), task()]
  await run(folder, { script: [wrong, 'Fixed.'], out: join(cwd, 'first') })
  const exported = await tableread(['export', 'first/trials/answer/1', '--out', 'again.yaml'], cwd)
  expect(exported.exitCode, exported.stderr).toBe(0)
  const again = await tableread(
    ['eval', folder, '--script', 'again.yaml', '--out', 'again', '--json', ...unconfined],
    cwd,
  )
  expect(again.exitCode).toBe(1)
  expect(JSON.parse(again.stdout).trials).toMatchObject([{ outcome: 'fail', falseSuccess: true }])
  expect(readFileSync(join(cwd, 'again/trials/answer/1/changes.diff'), 'utf8')).toContain('+41')
})

test.each([
  ['SIGINT', 130],
  ['SIGKILL', undefined],
] as const)('%s loses no finished trial, and the same command resumes', async (signal, status) => {
  const cwd = workspace()
  const log = join(cwd, 'log')
  // The second start waits for as long as the eval lives.
  const agent = `echo >> ${log}; [ $(wc -l < ${log}) -eq 2 ] && while kill -0 $PPID; do sleep 0.1; done; echo 42 > answer.txt`
  const line = [
    'eval',
    task(),
    '--trials',
    '2',
    '--concurrency',
    '1',
    '--out',
    'out',
    ...unconfined,
    '--',
    ...sh(agent),
  ]
  const first = tableread(line, cwd, { TMPDIR: workspace() })
  await expect.poll(() => existsSync(log) && readFileSync(log, 'utf8'), { timeout: 50_000 }).toBe('\n\n')
  first.kill(signal)
  expect((await first).exitCode).toBe(status)
  const { exitCode, stderr } = await tableread(line, cwd)
  expect(stderr).toContain('Resuming: 1 of 2 trials had finished.')
  expect([exitCode, readFileSync(log, 'utf8')]).toEqual([0, '\n\n\n'])
})

test('--compare exits 1 for a fall that is more than noise, and --show prints a stored eval', async () => {
  const folder = task()
  const good = await run(folder, { command: sh('echo 42 > answer.txt'), trials: 4 })
  const bad = await run(folder, { command: ['true'], trials: 4 })
  const compared = await tableread(['eval', '--compare', good.folder, bad.folder])
  expect(compared.stdout).toContain('The second is worse by more than noise: -100 points on 1 task.\np = 0.029')
  expect(compared.exitCode).toBe(1)
  const shown = await tableread(['eval', '--show', good.folder])
  expect(shown).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('4 of 4 scored trials passed.') })
})

test('--compare exits 1 where errors could hide a loss', async () => {
  const [folder, mark] = [task(), join(workspace(), 'mark')]
  const good = await run(folder, { command: sh('echo 42 > answer.txt'), trials: 6 })
  const flaky = await run(folder, { command: sh(`mkdir ${mark} || exit 75; echo 42 > answer.txt`), trials: 6 })
  const { exitCode, stdout } = await tableread(['eval', '--compare', good.folder, flaky.folder])
  expect(stdout).toMatch(/with errors 17% to 100%.*could hide a loss/s)
  expect(exitCode).toBe(1)
})

test("the provider's key goes to another host only with --key-env", async () => {
  const [cwd, key, sent] = [workspace(), 'the-users-own-key-123', []]
  const { url } = await upstreamOf((response) => {
    sent.push(response.req.headers.authorization?.includes(key) ?? false)
    response.writeHead(401).end()
  })
  const line = ['eval', task(), '--model', 'compatible:small', '--base-url', `${url}/v1`, ...unconfined]
  expect((await tableread(line, cwd, { OPENAI_API_KEY: key })).stdout).toMatch(/No key was sent.*--key-env/)
  await tableread([...line, '--key-env', 'OPENAI_API_KEY'], cwd, { OPENAI_API_KEY: key })
  expect(sent).toEqual([false, true])
})

test('--validate exits 1 for a task that proves nothing', async () => {
  const { exitCode, stdout } = await tableread(['eval', task({ 'tests/test.sh': 'true' }), '--validate', ...unconfined])
  expect(stdout).toContain('✗ answer\n    Doing nothing passes.')
  expect(exitCode).toBe(1)
})

test.each([
  ['bad -- true', 'bad/task.toml:2: this is not TOML'],
  ['good python agent.py', 'Name the agent: a command after "--"'],
  ['good --sandbox always -- /bin/sh', 'There can be no sandbox'],
  ['good -- /bin/sh', 'add --sandbox never'],
  ['--show good', 'these are not the results of an eval'],
])('"tableread eval %s" exits 2 and says why', async (line, message) => {
  const cwd = workspace()
  task({}, join(cwd, 'good'))
  task({ 'task.toml': '[agent]\ntimeout_sec' }, join(cwd, 'bad'))
  const env = line.includes('/bin/sh') ? { PATH: cwd } : {}
  const { exitCode, stdout, stderr } = await tableread(['eval', ...line.split(' ')], cwd, env)
  expect(stderr).toContain(message)
  expect([exitCode, stdout, readdirSync(cwd)]).toEqual([2, '', ['bad', 'good']])
})
