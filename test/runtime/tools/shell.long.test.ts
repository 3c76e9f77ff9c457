import { existsSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { call, optional, scriptedModel, virtualClock } from 'tableread'
import { workspaceTools } from 'tableread/workspace'
import { expect, onTestFinished, test, vi } from 'vitest'
import { isAlive } from '../../process/alive.ts'
import { failure, folderWith, resultOf, runtimeWith } from './helpers.ts'

const shell = (command: string, options = {}) => resultOf(workspaceTools(folderWith(), options), 'shell', { command })

test.each([
  ['true', '[Exit code 0.]', false],
  ['echo 1; echo 2 >&2; printf 3', '1\n2\n3\n[Exit code 0.]', false],
  ['echo "it\'s $((1 + 1))"; exit 3', "it's 2\n[Exit code 3.]", true],
  ['echo 1 > /dev/stderr; echo 2 > /dev/stdout', '1\n2\n[Exit code 0.]', false],
  ['cat; echo no input', 'no input\n[Exit code 0.]', false],
  ['kill -TERM $$', '[Ended by SIGTERM.]', true],
])('%s', async (command, text, isError) => {
  expect(await shell(command)).toMatchObject({ text, isError })
})

test.each(['approve', 'deny'] as const)('a command waits for a person, who may %s it', async (decision) => {
  const root = folderWith()
  const model = scriptedModel([call('shell', { command: 'touch made' }, { id: 'it' }), 'Done.'])
  const run = await runtimeWith({ model, tools: workspaceTools(root) }).start('Go.')
  expect((await run.settled()).pending).toMatchObject([{ kind: 'approval', args: { command: 'touch made' } }])
  expect(existsSync(join(root, 'made'))).toBe(false)
  await run[decision]('it')
  await run.settled()
  expect(existsSync(join(root, 'made'))).toBe(decision === 'approve')
})

test('the environment is clean, and the home is thrown away', async () => {
  vi.stubEnv('SHOP_API_KEY', 'dummy')
  onTestFinished(() => void vi.unstubAllEnvs())
  const { text } = await shell('touch ~/file && env', { env: { GIVEN: 'yes', NO_COLOR: undefined } })
  expect(text).not.toMatch(/SHOP_API_KEY|NO_COLOR/)
  expect(text).toMatch(/^GIVEN=yes$/m)
  const home = text.match(/^HOME=(.+)$/m)?.[1] ?? homedir()
  expect(existsSync(home)).toBe(false)
})

test('output too large for a string keeps its head, its tail and the exit code', async () => {
  const { text } = await shell('echo first; head -c 600000000 /dev/zero | tr "\\0" x; echo last')
  expect(text).toBe(
    `first\n${'x'.repeat(29_994)}\n[... 599940011 bytes cut ...]\n${'x'.repeat(29_995)}last\n[Exit code 0.]`,
  )
})

test.each([333, 334, 5000])('%i characters of output are never split', async (count) => {
  const tools = workspaceTools(folderWith({ f: '日'.repeat(count) }), { maxOutputBytes: 1000 })
  const { text } = await resultOf(tools, 'shell', { command: 'cat f' })
  expect(text).toMatch(count === 333 ? /^日{333}\n\[Exit/ : /^日{166}\n\[.* cut .*]\n日{166}\n\[Exit/)
})

test.each([
  [33_333, { text: '[Exit code 0.]' }],
  [33_334, failure('over 100,000 bytes')],
  [99_999, failure('over 100,000 bytes')],
])('a command of %i wide characters is measured in bytes', async (count, result) => {
  expect(await shell(`#${'日'.repeat(count)}`)).toMatchObject(result)
})

test('exited-command-pipe-held: the call returns, and the background process is ended', async () => {
  const { text } = await shell('sleep 600 & echo $!')
  expect(text).toMatch(/^\d+\n\[Exit code 0\.]$/)
  expect(isAlive(Number.parseInt(text, 10))).toBe(false)
})

test("a command's own timeout gives the output so far", async () => {
  const root = folderWith()
  const timer = new AbortController()
  const timeout = vi.spyOn(AbortSignal, 'timeout').mockReturnValue(timer.signal)
  onTestFinished(() => timeout.mockRestore())
  const args = { command: 'sleep 600 & echo $!; touch said; wait', timeoutSeconds: 2 }
  const ended = resultOf(workspaceTools(root), 'shell', args)
  await vi.waitUntil(() => existsSync(join(root, 'said')), 30_000)
  expect(timeout.mock.calls).toEqual([[2000]])
  timer.abort()
  const result = await ended
  expect(result).toMatchObject(failure('\n[Timed out after 2 s'))
  expect(isAlive(Number.parseInt(result.text, 10))).toBe(false)
})

test.each([
  ['cancel', 'cancelled'],
  ['timeout', 'timeout'],
])('timeout-leaves-descendants: on %s the one result comes after the tree has gone', async (how, outcome) => {
  const stubborn = 'trap "" TERM; echo $$ >> pids; exec sleep 600'
  const root = folderWith({ stubborn, pids: '' })
  const command = 'echo $$ >> pids; sh stubborn & (sh stubborn &); sh stubborn | cat'
  const model = scriptedModel([call('shell', { command }), [optional(), 'Done.']])
  const clock = virtualClock()
  const tools = { shell: { ...workspaceTools(root).shell, needsApproval: false } }
  const run = await runtimeWith({ model, tools, clock, toolTimeoutMs: 1000 }).start('Go.')
  const pids = () => readFileSync(join(root, 'pids'), 'utf8').split('\n').filter(Boolean).map(Number)
  await expect.poll(pids, { timeout: 30_000 }).toHaveLength(4)
  expect(pids().filter(isAlive)).toHaveLength(4)

  const stopping = how === 'cancel' ? run.cancel() : clock.advance(1000)
  const results: unknown[] = []
  for await (const event of run.events()) {
    if (event.type === 'call_finished') results.push({ outcome: event.outcome, alive: pids().filter(isAlive) })
  }
  await stopping
  expect(results).toEqual([{ outcome, alive: [] }])
})
