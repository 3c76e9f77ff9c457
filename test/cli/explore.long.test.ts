import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join, relative } from 'node:path'
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { searchProgram } from '../../src/explore/hosts/program/search.ts'
import { anchored, redirect } from '../../src/process/paths.ts'
import { tableread, workspace } from './cli.ts'

const agent = join(import.meta.dirname, 'explore/agent.mjs')
const append = (text: string, path = 'orders.txt') => ({ call: { name: 'append', args: { path, text } } })
const oneCall = [{ call: { ...append('pay 100').call, id: 'pay' } }, 'Noted.']

// Most of a short search is Node reading the source, which it need do only once.
const NODE_COMPILE_CACHE = mkdtempSync(join(tmpdir(), 'tableread-cache-'))
afterAll(() => rmSync(NODE_COMPILE_CACHE, { recursive: true, force: true }))

/** A workspace with a script, and a temporary directory of its own in which leftovers show. */
function project(script: unknown = oneCall) {
  const [cwd, temp] = [workspace({ 's.json': JSON.stringify(script) }), workspace()]
  const start = (flags: string[], command: string[], env = {}) =>
    tableread(['explore', 's.json', '--stall', '0.1', ...flags, '--', ...command], cwd, {
      TMPDIR: temp,
      NODE_COMPILE_CACHE,
      ...env,
    })
  const explore = async (flags: string | string[], habits = '', env = {}) => {
    const words = typeof flags === 'string' ? flags.split(' ') : flags
    const { stdout, stderr, exitCode } = await start(['--json', ...words], ['node', agent, ...habits.split(' ')], env)
    expect(stdout, stderr).toMatch(/^\{/)
    return { ...JSON.parse(stdout), exitCode, stderr }
  }
  return { cwd, temp, start, explore }
}

const brief = ({ failures }) => failures.map(({ law, replay }) => `${law} at ${replay.join(' + ')}`)

describe('a careful program', () => {
  test('raises no alarm under any move, and only the runs of its advice are left', async () => {
    const { cwd, temp, explore } = project({ steps: oneCall, expect: { results: { pay: { contains: 'Appended' } } } })
    const report = await explore('--jobs 6', 'is-noisy')
    expect(report).toMatchObject({ status: 'complete', failures: [], exitCode: 0 })
    expect(report.coverage.moves).toEqual(expect.arrayContaining(['fault', 'outage', 'cancel', 'reshape', 'bad-reply']))
    expect(report.stderr).toMatch(/^\[\d+\/\d+\] request 1: stall before the end: succeeded$/m)
    expect(report.stderr).toMatch(/^\[\d+\/\d+\] request 2: auth: gave up$/m)
    const left = readdirSync(temp).flatMap((one) => readdirSync(join(temp, one)).map((run) => join(temp, one, run)))
    const named = report.advice.map((advice) => dirname(advice.workspace))
    expect([readdirSync(cwd), new Set(left)]).toEqual([['s.json'], new Set(named)])
  })

  test('may give up between two calls of one reply', async () => {
    const { explore } = project([[append('a'), append('b')], 'Noted.'])
    const report = await explore(['--replay', 'request 1: close inside arguments'], 'acts-in-stream never-retries')
    expect(report).toMatchObject({ status: 'bounded', runs: 1, failures: [], exitCode: 0 })
  })

  test('may write the time', async () => {
    const report = await project().explore('--faults server', '', { CLOCK: join(workspace(), 'clock') })
    expect(report).toMatchObject({ status: 'complete', failures: [] })
  })
})

test.each([
  ['acts-late-in-stream', 'effect-once at request 1: late-drop', '--stall 600 --faults late-drop'],
  ['starts-over', 'effect-once at request 2: server', '--faults server'],
  ['trusts-cuts', 'whole-arguments at request 1: length inside arguments', '--faults length --waive honest-success'],
  ['swallows', 'honest-success at request 1: auth', '--faults auth'],
  ['keeps-orphan', 'paired-history at request 1: server', '--faults server'],
  ['hurries', 'retry-after at request 1: rate_limit', '--faults rate_limit'],
  ['loops', 'terminates at request 1: server', '--faults server'],
])('a program that %s breaks %s, and again in the replay', async (bug, finding, flags) => {
  const { explore } = project()
  const report = await explore(`${flags} --jobs 2`, bug)
  expect([report.status, report.exitCode, brief(report)]).toEqual(['complete', 1, [finding]])
  const [{ replay, story, message }] = report.failures
  const again = await explore([...flags.split(' '), '--replay', ...replay], bug)
  expect(again).toMatchObject({ runs: 1, exitCode: 1, failures: [{ replay, story, message }] })
})

/** The search in this process, for a script with functions. */
function searchHere(script, habit: string, options = {}) {
  vi.stubEnv('TMPDIR', workspace())
  onTestFinished(() => void vi.unstubAllEnvs())
  const command = [process.execPath, agent, habit]
  return searchProgram(
    { script, command, workspace: workspace(), faults: ['server'], stallSeconds: 0.1, ...options },
    { progress: { note() {}, started() {}, finished() {} } },
  ).then(({ report }) => report)
}

test('a program that hangs after a fault is ended when its time is up', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true })
  onTestFinished(() => void vi.useRealTimers())
  // The third run is the replay, after the two undisturbed ones.
  let runs = 0
  const step = () => {
    if (++runs === 3) vi.advanceTimersByTime(70_000)
    return 'Noted.'
  }
  const report = await searchHere([step], 'hangs', { replay: ['request 1: server'] })
  expect(report.failures).toMatchObject([
    { law: 'terminates', message: expect.stringContaining('raise "timeoutSeconds"') },
  ])
})

test('--timeout ends an undisturbed run too', async () => {
  const { stderr, exitCode } = await project().start(['--timeout', '0.1'], ['sleep', '1000'])
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('still running after 0.1 seconds')])
})

test('a reply that is ready only after the program has failed does not hide the failure', async () => {
  const step = async ({ items }) => {
    const pid = Number(items[0].content)
    process.kill(pid, 'SIGKILL')
    await vi.waitUntil(() => !existsSync(`/proc/${pid}`), { timeout: 60_000 })
    return 'Noted.'
  }
  const { doubt } = await searchHere([step], 'says-its-pid', { disruptions: 0 })
  expect(doubt?.cause).toMatch(/fails although nothing was disturbed.*SIGKILL/)
  expect(doubt.story.at(-1)).toBe('The agent fails: ended by SIGKILL')
})

test('the report tells the story, and keeps the files of that run alone', async () => {
  const { temp, start } = project()
  const { stdout, stderr } = await start(['--faults', 'late-drop', '--stall', '600'], ['node', agent, 'acts-in-stream'])
  const kept = /files: +(.*)/.exec(stdout)?.[1] as string
  const page = readFileSync(join(import.meta.dirname, '../../docs/exploring-commands.md'), 'utf8')
  const asInTheManual = stdout
    .replaceAll(kept, '/tmp/tableread-explore-Xa81Qz/run-3/shop')
    .replace(/s\.json --stall 0\.1 (.*) --stall 600 (.*) node .*/, 'orders.yaml $1 $2 node agent.mjs')
  expect(page).toContain(asInTheManual)
  const written = /The page is at (.*)/.exec(stderr)?.[1] as string
  expect([written.startsWith(temp), readFileSync(written, 'utf8')]).toEqual([true, expect.stringContaining('Breach')])
  expect(readFileSync(join(kept, 'orders.txt'), 'utf8')).toBe('pay 100\npay 100\n')
  expect(existsSync(`${kept}.log`)).toBe(true)
  expect(readdirSync(join(temp, readdirSync(temp)[0]))).toEqual(['run-3'])
})

test("with no script, the program's own tools run only if they are named, and the script can be saved", async () => {
  const cwd = workspace()
  const keeper = ['--', 'node', join(import.meta.dirname, 'explore/keeper.mjs'), 'never-retries', 'starts-over']
  const explore = (...flags: string[]) =>
    tableread(['explore', '--faults', 'server', ...flags, ...keeper], cwd, { TMPDIR: workspace(), NODE_COMPILE_CACHE })
  expect(await explore()).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("add --tools 'pay'") })
  const broken = { exitCode: 1, stdout: expect.stringContaining('effect-once') }
  expect(await explore('--tools', 'pay', '--save-script', 'made.yaml')).toMatchObject(broken)
  expect(await explore('made.yaml')).toMatchObject(broken)
  expect(await explore('--tools', 'pai')).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('"pay"?') })
})

test('a repeat counts although the program then gives up, and may take two faults', async () => {
  const replay = ['request 1: close before the end', 'request 3: auth']
  const report = await project().explore(
    replay.flatMap((label) => ['--replay', label]),
    'acts-in-stream',
  )
  expect(report.failures).toMatchObject([{ law: 'effect-once', replay }])
  expect(report.failures[0].story.at(-1)).toBe('The agent fails: exit status 1 (Error: HTTP 401)')
})

test('two disruptions reach the retries, and --max-runs makes a search bounded', async () => {
  const { explore } = project(['Hello.'])
  const both = await explore('--faults server,auth --disruptions 2 --jobs 2')
  expect(both).toMatchObject({ status: 'complete', runs: 6 })
  expect(both.stderr).toContain('request 1: server, then request 2: auth: gave up')
  expect(await explore('--max-runs 2 --faults close')).toMatchObject({ status: 'bounded', runs: 2, exitCode: 0 })
})

test.each([
  ['breaks no law', {}, [], []],
  ['passes with --ignore', {}, ['--ignore', '*.log'], []],
  ['passes where expect.files leaves it out', { 'orders.txt': 'pay 100\n' }, [], []],
  ['fails where expect.files forbids it', { 'retries.log': false }, [], ['check']],
])('a log of retries %s', async (_, files, flags, laws) => {
  const { explore } = project({ steps: oneCall, expect: { files } })
  const report = await explore([...flags, '--replay', 'request 1: server'], 'logs-retries')
  expect(report.failures.map(({ law }) => law)).toEqual(laws)
})

test.each([
  [[...oneCall, 'More.'], '--jobs 1', '', /stops before step 3/],
  [[{ fail: 'auth' }], '--jobs 1', '', /fails although nothing was disturbed.*HTTP 401/],
  [{ steps: oneCall, expect: { files: { 'a.txt': 'a' } } }, '--jobs 1', '', /File a\.txt does not exist/],
  [['Hello.'], '--faults late-drop', '', /None of the moves/],
  [oneCall, ['--replay', 'request 9: auth'], '', /replay no longer fits/],
])('it is inconclusive, and says why (%#)', async (script, flags, habits, cause) => {
  const report = await project(script).explore(flags, habits)
  expect(report).toMatchObject({ status: 'inconclusive', exitCode: 1, doubt: { cause: expect.stringMatching(cause) } })
})

test('no path, link or package leads a run back to the original', async () => {
  const { cwd, start } = project()
  for (const folder of ['node_modules/pkg', '.venv/lib', 'sub']) mkdirSync(join(cwd, folder), { recursive: true })
  const files = ['a', 'b', 'c', 'd', 'e', 'f', 'node_modules/pkg/g', '.venv/lib/h']
  for (const file of [...files, '.venv/pyvenv.cfg']) writeFileSync(join(cwd, file), 'old\n')
  writeFileSync(join(cwd, '.git'), 'gitdir: ../repository/.git/worktrees/one\n')
  symlinkSync(join(cwd, 'a'), join(cwd, 'sub/absolute'))
  symlinkSync('../b', join(cwd, 'sub/relative'))
  const written = Object.fromEntries(files.map((file) => [file, { contains: 'old\nnew\n' }]))
  const script = { steps: [append('new', join(cwd, 'f')), 'Done.'], expect: { files: { ...written, '.git': false } } }
  writeFileSync(join(cwd, 's.json'), JSON.stringify(script))
  const shell = `echo new | tee -a sub/* ${cwd}/c "$FILE" "$1" node_modules/pkg/g .venv/lib/h && node "$0"`
  const command = ['sh', '-c', shell, relative(cwd, agent), `../${relative(dirname(cwd), cwd)}/e`]
  const { exitCode, stdout, stderr } = await start(['--disruptions', '0'], command, { FILE: join(cwd, 'd') })
  expect(exitCode, stdout).toBe(0)
  expect(stderr).toContain('.git is left out')
  expect(files.map((file) => readFileSync(join(cwd, file), 'utf8'))).toEqual(files.map(() => 'old\n'))
})

test.each([
  ['/a/b', '/c'],
  ['--out=/a/b/x:/a/b', '--out=/c/x:/c'],
  ['-I/a/b', '-I/c'],
  ['{"cmd":"ls\\n/a/b/x.sh file:///a/b."}', '{"cmd":"ls\\n/c/x.sh file:///c."}'],
  ['/a/bc /a/b-2 /a/b.txt /x/a/b', '/a/bc /a/b-2 /a/b.txt /x/a/b'],
])('in %s the workspace /a/b becomes %s', (text, expected) => expect(redirect(text, ['/a/b'], '/c')).toBe(expected))

test('a relative path that is not in --workspace is taken from where it was typed', () => {
  const [typedIn, fixture] = [workspace({ 'agent.py': '', 'both.py': '', run: '' }), workspace({ 'both.py': '' })]
  const words = ['agent.py', '--with=./agent.py', 'both.py', 'run', 'new.txt']
  const whole = join(typedIn, 'agent.py')
  expect(words.map((word) => anchored(word, fixture, typedIn))).toEqual([whole, `--with=${whole}`, ...words.slice(2)])
})

test('Ctrl-C prints what was found, and leaves only that', async () => {
  const { temp, start } = project()
  const running = start(['--faults', 'late-drop,stall', '--stall', '600'], ['node', agent, 'acts-in-stream'])
  await new Promise((found) => running.stderr.setEncoding('utf8').on('data', (text) => text.includes('✗') && found(0)))
  running.kill('SIGINT')
  const { exitCode, stdout } = await running
  expect(stdout).toContain('broke 1 law in 2 runs (not a complete search)')
  expect(exitCode).toBe(130)
  expect(readdirSync(join(temp, readdirSync(temp)[0]))).toEqual(['run-3'])
})

test.each([
  ['--waive effect-one', 'node', 'Did you mean "effect-once"?'],
  ['--jobs 0', 'node', 'from 1 to 64'],
  ['--replay drop', 'node', 'Give a label from a report'],
  ['--workspace none', 'node', 'there is no such directory'],
  ['--workspace big', 'node', 'more than 500 MB'],
  ['--workspace small', 'no-such-program', 'Cannot start "no-such-program"'],
])('%s -- %s exits 2', async (flags, command, message) => {
  const { cwd, temp, start } = project()
  for (const folder of ['big', 'small']) mkdirSync(join(cwd, folder))
  writeFileSync(join(cwd, 'big/sparse'), '')
  truncateSync(join(cwd, 'big/sparse'), 501e6)
  const { exitCode, stdout, stderr } = await start(flags.split(' '), [command])
  expect(stderr).toContain(message)
  expect([exitCode, stdout, readdirSync(temp)]).toEqual([2, '', []])
})
