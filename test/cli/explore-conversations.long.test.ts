import { once } from 'node:events'
import { readdirSync, realpathSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { execa } from 'execa'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { ServerDriver } from '../../src/explore/hosts/process/server.ts'
import { Workspace } from '../../src/explore/hosts/process/workspace.ts'
import { explore, type ProgramOptions, type Report } from '../../src/explore/index.ts'
import { commandLineOf, hasVariable, processTable } from '../../src/process/process-table.ts'
import { bin, tableread, workspace } from './cli.ts'

const chat = join(import.meta.dirname, 'explore/chat.mjs')
const call = (name: string) => ({ call: { name, args: { order: 42 } } })
const script = [call('pay'), 'Done.']
const served = { tools: { refund: {}, notify: {} }, steps: [[call('refund'), call('notify')], 'Done.'] }
const line = [process.execPath, chat, '{conversation}', '{message}']
const command = { command: line, resume: line }
const body = { id: '{conversation}', text: '{message}' }
const server = { command: [process.execPath, chat], url: 'http://127.0.0.1:{port}/chat', body }

async function search(options: Partial<ProgramOptions>, HABITS = '') {
  vi.stubEnv('TMPDIR', workspace())
  onTestFinished(() => void vi.unstubAllEnvs())
  const quiet = vi.spyOn(process.stderr, 'write').mockReturnValue(true)
  const whole = { script, workspace: workspace(), jobs: 3, ...options, env: { HABITS, ...options.env } }
  const report: Report = await explore(whole as ProgramOptions)
    .catch((error) => error.report ?? Promise.reject(error))
    .finally(() => quiet.mockRestore())
  expect(report.doubt).toBeUndefined()
  return { ...report, laws: report.failures.map(({ law }) => law) }
}

const runningWith = (variable: string) =>
  processTable().flatMap(({ pid }) => (hasVariable(pid, variable) ? commandLineOf(pid) : []))

describe.each([
  ['a command', command],
  ['a server', server],
])('%s', (_, host) => {
  test('that is careful passes a cancel and a crash at each request, and between a call and its result', async () => {
    const report = await search({ ...host, inject: ['cancel', 'crash'], stallSeconds: 0.1 })
    expect(report).toMatchObject({ status: 'complete', failures: [], advice: [] })
    expect(report.coverage.points).toEqual(['afterwards', 'request 1', 'request 2', 'tool pay'])
    expect(report.coverage.laws).toEqual(expect.arrayContaining(['remembers-results', 'resume-completes']))
  })

  test.each([
    ['saves-at-the-end', 'request 2: crash', 'effect-once'],
    ['saves-at-the-end', 'request 2: cancel', 'remembers-results'],
    ['leaves-calls-open', 'tool pay: crash', 'paired-history'],
  ])('that %s is caught by %s', async (habit, label, law) => {
    expect((await search({ ...host, replay: [label] }, habit)).laws).toContain(law)
  })

  test('gets a message as it is, whatever is in it', async () => {
    const input = `it's "$(touch x)" \\ {conversation} $& ü\n; --`
    const check = vi.fn(({ requests }) => requests[0].items[0].content === input)
    expect(await search({ ...host, input, check, disruptions: 0 })).toMatchObject({ failures: [] })
    expect(check).toHaveBeenCalled()
  })
})

describe('a command', () => {
  test("has its calls of the script's tools put in both orders, and crashed after their effects", async () => {
    const orders = new Set()
    const check = ({ effects }) => void orders.add(effects.map(({ name }) => name).join())
    const report = await search({ ...command, script: served, inject: [], check })
    expect([report.status, report.laws, orders]).toEqual(['bounded', [], new Set(['refund,notify', 'notify,refund'])])
    const crashed = { ...command, script: served, replay: ['tool refund: crash after'] }
    expect((await search(crashed)).laws).toEqual([])
    expect((await search(crashed, 'saves-at-the-end')).laws).toContain('effect-once')
  })

  test('that exits on the failure of one call is not blamed for the result of the other', async () => {
    const report = await search({ ...command, script: served, replay: ['tool refund: throw'] }, 'exits-slowly')
    expect(report.laws).toEqual([])
  })

  test('that takes no notice of the signal is caught, unless that was the wrong signal', async () => {
    const replay = ['request 1: cancel']
    expect((await search({ ...command, replay }, 'is-deaf')).laws).toEqual(['quiet-after-cancel'])
    expect((await search({ ...command, replay, cancelSignal: 'SIGTERM' }, 'is-deaf')).laws).toEqual([])
  })

  test('that leaves its tool running after a cancel is caught, and the tool is ended', async () => {
    const SLOW = join(workspace(), 'slow')
    // The third run is the replay, after the two undisturbed ones.
    let runs = 0
    const pay = () => {
      if (++runs === 3) writeFileSync(SLOW, '')
      return call('pay')
    }
    const options = { script: [pay, 'Done.'], replay: ['tool pay: cancel'], env: { SLOW, LEAVES_ITS_TOOL: '1' } }
    const { failures } = await search({ ...command, ...options }, 'leaves-tool')
    expect(failures).toMatchObject([{ law: 'quiet-after-cancel', message: expect.stringContaining('"sleep 600"') }])
    expect(runningWith('LEAVES_ITS_TOOL')).toEqual([])
  })

  test('with no way to resume is still cancelled, and the report names the flag', async () => {
    const cwd = workspace({ 's.json': JSON.stringify(['Hello.']), 'law.mjs': 'export default () => false' })
    const flags = ['--inject', 'cancel,crash', '--seed', '7', '--stall', '0.1']
    const run = (...more: string[]) =>
      tableread(['explore', 's.json', ...flags, ...more, '--', 'node', chat, 'a', 'Hi.'], cwd, { TMPDIR: workspace() })
    const { stdout, stderr, exitCode } = await run()
    expect([exitCode, stdout, stderr]).toEqual([
      0,
      expect.stringMatching(/the move crash.*Give --resume/),
      expect.stringContaining('request 1: cancel'),
    ])
    const resume = `node "${chat}" a {message}`
    const checked = await run('--resume', resume, '--check', 'law.mjs', '--replay', 'request 1: crash')
    expect(checked.stdout).toMatch(/check: It returned false.*A new process resumes/s)
  })
})

describe('a server', () => {
  test('may finish its work after a hang-up', async () => {
    const report = await search({ ...server, replay: ['request 1: cancel'] }, 'is-deaf')
    expect(report).toMatchObject({ failures: [], advice: [{ law: 'quiet-after-cancel' }] })
  })

  test('claims success with a 200, unless the body has an error', async () => {
    const options = { ...server, replay: ['request 2: auth'] }
    expect((await search(options)).laws).toEqual([])
    expect((await search(options, 'swallows')).laws).toEqual(['honest-success'])
  })

  test('that cannot start again after a crash is caught', async () => {
    const { failures } = await search({ ...server, replay: ['request 1: crash'] }, 'locks')
    expect(failures).toMatchObject([{ law: 'terminates', message: expect.stringMatching(/After the crash.*stopped/) }])
  })

  test('that somebody else has started gets no message', async () => {
    const handler = vi.fn()
    const other = createServer(handler).listen(0, '127.0.0.1')
    onTestFinished(() => void other.close())
    await once(other, 'listening')
    const url = `http://127.0.0.1:${other.address().port}/`
    await expect(search({ ...server, url, jobs: 1 })).rejects.toThrow('Something already listens')
    expect(handler).not.toHaveBeenCalled()
  })
})

// Making a driver opens no connection.
test.each([
  ['http://shop.invalid/chat', 1, 'must be http on loopback'],
  ['http://127.0.0.1.invalid/', 1, 'must be http on loopback'],
  ['http://localhost@shop.invalid/', 1, 'must be http on loopback'],
  ['http://127.0.0.{port}/', 1, 'must be http on loopback'],
  ['http://localhost:3000/', 2, 'cannot share a port'],
])('%s with %i jobs is refused', (url, jobs, message) => {
  expect(() => new ServerDriver({ command: [], url, jobs, spell: String })).toThrow(message)
})

const url = ['--url', server.url]

test.each([
  [url, 'console.error("No database."); process.exit(3)', /stopped \(exit status 3\) before it listened.*No database/s],
  [[...url, '--timeout', '0.5'], 'setInterval(() => {}, 1000)', /did not listen on 127\.0\.0\.1:\d+ in 0\.5 seconds/],
  [
    url,
    'http.createServer((_, r) => r.writeHead(404).end("No route")).listen(process.env.PORT, "127.0.0.1")',
    /never called the mock.*404 \(No route\)/,
  ],
  [
    url,
    'http.createServer((_, r) => r.end("Hi")).listen(process.env.PORT, "127.0.0.1")',
    /not with the AI SDK's.*--body/,
  ],
  [[], 'console.log("Nothing to do.")', /never called the mock.*output:\n {2}Nothing to do/s],
  [['--url', 'localhost/chat'], '', /must be http on loopback/],
  [[...url, '--body', '{text: {message}}'], '', /--body must be JSON/],
  [[...url, '--body', '{}'], '', /--body needs \{message\}/],
  [['--body', '{}'], '', /--body needs --url/],
  [['--resume', 'node cli.mjs'], '', /--resume needs \{message\}/],
  [['--resume', 'cd x && cli {message}'], '', /no shell runs it/],
  [['--resume', 'cli "{message}'], '', /cannot be split/],
  [['--input', 'Hi.'], '', /--input needs \{message\} in the command/],
  [['--needs-approval', 'pay'], '', /--needs-approval needs --acp/],
  [['--agent', 'codex', '--protocol', 'chat'], '', /codex does not speak chat/],
])('%j with the program %j exits 2, and leaves nothing', async (flags, code, message) => {
  const [cwd, TMPDIR] = [workspace({ 's.json': '["Hello."]' }), workspace()]
  const line = ['explore', 's.json', ...flags, '--', 'node', '-e', code]
  const { exitCode, stdout, stderr } = await tableread(line, cwd, { TMPDIR, IS_BAD_INPUT: '1' })
  expect(stderr).toMatch(message)
  expect([exitCode, stdout, readdirSync(TMPDIR), runningWith('IS_BAD_INPUT')]).toEqual([2, '', [], []])
})

test('a command with no "--" before it is not taken for a script', async () => {
  const { exitCode, stderr } = await tableread(['explore', 'node', 'agent.js'], workspace())
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining('put "--" before it')])
})

test('a crash that cannot be tried names the flag that it needs', async () => {
  const args = ['explore', '--inject', 'crash', '--', ...line]
  const { exitCode, stdout } = await tableread(args, workspace(), { TMPDIR: workspace() })
  expect([exitCode, stdout]).toEqual([1, expect.stringMatching(/None of the moves.*\n.*Give --resume/)])
})

test("the refusal of a preset's side request is advice, and the conversation is still judged", async () => {
  const options = { ...command, agent: 'gemini', replay: ['request 2: cancel'] } as const
  const report = await search(options, 'routes saves-at-the-end')
  expect(report.laws).toEqual(['remembers-results'])
  expect(report.advice).toMatchObject([{ law: 'paired-history', message: expect.stringContaining('in router') }])
})

test('an interruption while the workspace is read leaves copies in the temporary directory', async () => {
  const own = new Workspace(workspace({ 'notes.txt': 'Mine.' }))
  const TMPDIR = realpathSync(workspace())
  vi.stubEnv('TMPDIR', TMPDIR)
  onTestFinished(() => void vi.unstubAllEnvs())
  await own.open(() => {}, AbortSignal.abort())
  expect((await own.copy()).path).toContain(TMPDIR)
  await own.close([])
  expect(readdirSync(TMPDIR)).toEqual([])
})

test('with no script, a program whose first request is refused does not pass', async () => {
  const code = 'fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body: "{}" })'
  const args = ['explore', '--', 'node', '-e', code]
  const { exitCode, stdout } = await tableread(args, workspace(), { TMPDIR: workspace() })
  expect([exitCode, stdout]).toEqual([1, expect.stringContaining('The provider refuses the request')])
})

test('Ctrl-C ends a server that is still starting', async () => {
  const [cwd, TMPDIR] = [workspace({ 's.json': '["Hello."]' }), workspace()]
  const running = tableread(['explore', 's.json', ...url, '--', 'sleep', '601'], cwd, { TMPDIR, IS_INTERRUPTED: '1' })
  await vi.waitUntil(() => runningWith('IS_INTERRUPTED').includes('sleep 601'), { timeout: 60_000 })
  running.kill('SIGINT')
  expect([(await running).exitCode, readdirSync(TMPDIR), runningWith('IS_INTERRUPTED')]).toEqual([130, [], []])
})

test('Ctrl-C in a program that calls explore() leaves nothing either', async () => {
  const [cwd, TMPDIR] = [workspace(), workspace()]
  const detached = "child_process.spawn('sleep', ['602'], { detached: true })"
  const options = JSON.stringify({ script: ['Hello.'], command: [process.execPath, '-e', detached], url: server.url })
  const code = `import(${JSON.stringify(join(bin, '../../explore/index.js'))}).then(({ explore }) => explore(${options}))`
  const running = execa(process.execPath, ['-e', code], { cwd, env: { TMPDIR, IS_CALLED: '1' }, reject: false })
  await vi.waitUntil(() => runningWith('IS_CALLED').includes('sleep 602'), { timeout: 60_000 })
  running.kill('SIGINT')
  expect([(await running).signal, readdirSync(TMPDIR)]).toEqual(['SIGINT', []])
  await vi.waitUntil(() => runningWith('IS_CALLED').length === 0, { timeout: 20_000 })
})
