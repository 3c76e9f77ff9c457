import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { isAlive } from '../process/alive.ts'
import { firstLine, tableread, workspace } from './cli.ts'

const agent = [process.execPath, join(import.meta.dirname, 'agent.ts')]
const node = (code: string) => [process.execPath, '-e', code]
const write = '  - call: { id: w, name: write, args: { path: a.txt, text: "one\\ntwo\\n" } }\n'
const happy = `steps:\n${write}  - Done.\n`

function run(script: string, command: string[], options: string[] = [], env: Record<string, string> = {}) {
  return tableread(['run', 's.yaml', ...options, '--', ...command], workspace({ 's.yaml': script }), env)
}

test('prints the conversation by call id, and each check', async () => {
  const script = `steps:\n${write}  - fail: { kind: rate_limit, retryAfterMs: 1 }\n  - "Done.\\e[2J"
expect: { files: { a.txt: "one\\ntwo\\n", b.txt: false }, results: { w: { contains: Wrote } } }`
  const { stdout, stderr, exitCode } = await run(script, agent)
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: '' })
  expect(stdout).toBe(String.raw`Request 1, step 1 (s.yaml:2)
  user      Go.
  call      [w] write {"path":"a.txt","text":"one\ntwo\n"}
Request 2, step 2 (s.yaml:3)
  result    [w] Wrote a.txt
  failed    rate_limit
Request 3, step 3 (s.yaml:4)
  model     Done.\u001b[2J

✓ The requests followed the script
✓ Result [w] contains "Wrote"
✓ File a.txt has the expected text
✓ File b.txt is absent, as before the run
✓ The command exited with 0

Passed: 5 checks, 3 requests.`)
})

test('reports every expectation that fails', async () => {
  const { stdout, exitCode } = await run(
    `${happy}expect:
  exitCode: 3
  results: { w: Saved, x: a }
  files: { a.txt: "one\\ntwo", ./a.txt: { contains: three }, b.txt: "", s.yaml: false, .: a }`,
    agent,
  )
  expect(exitCode).toBe(1)
  for (const text of [
    '✗ File a.txt differs at line 2.\n    expected  "two"\n    found     "two\\n"',
    '✗ File ./a.txt does not contain "three".',
    '✗ File b.txt does not exist.',
    '✗ File s.yaml exists',
    '✗ File . is not a regular file.',
    '✗ Result [w] differs at line 1.',
    '✗ The model never made a call "x".',
    '✗ The command exited with 0, and the script expects 3.',
    'Failed: 8 of 9 checks',
  ]) {
    expect(stdout).toContain(text)
  }
})

test.each([
  ['an unscripted request', `steps:\n${write}`, agent, 'Request 2 got no answer'],
  ['an unused step', `${happy}  - More.`, agent, 'Step 3 (s.yaml:4) was never used'],
  ['a lost result', happy, [...agent, '--forget-results'], 'Request 2 broke the rule'],
])('fails for %s although the command exits 0', async (_, script, command, message) => {
  const { stdout, exitCode } = await run(script, command)
  expect(stdout).toContain(`✗ ${message}`)
  expect(stdout).toContain('✓ The command exited with 0')
  expect(exitCode).toBe(1)
})

test('the Anthropic and Google SDKs find the mock by themselves', async () => {
  const code = `
    import Anthropic from '${import.meta.resolve('@anthropic-ai/sdk')}'
    import { GoogleGenAI } from '${import.meta.resolve('@google/genai')}'
    await new Anthropic().messages.create({ model: 'm', max_tokens: 9, messages: [{ role: 'user', content: 'a' }] })
    for (const vertexai of [false, true]) {
      await new GoogleGenAI({ vertexai }).models.generateContent({ model: 'm', contents: 'a' })
    }`
  expect((await run('[One., Two., Three.]', node(code))).stdout).toContain('Passed: 2 checks, 3 requests.')
})

const printEnv = node('console.log(JSON.stringify(process.env))')
const keys = Object.fromEntries(
  `OPENAI_API_KEY OPENAI_ADMIN_KEY AZURE_OPENAI_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_CUSTOM_HEADERS GOOGLE_API_KEY
  CLAUDE_CODE_OAUTH_TOKEN OPENROUTER_API_KEY MYAPP_OPENAI_KEY AWS_BEARER_TOKEN_BEDROCK`
    .split(/\s+/)
    .map((name) => [name, 'a-real-secret']),
)

test('the command keeps its environment, but gets no real key and no proxy for loopback', async () => {
  const own = { DATABASE: 'x', OPENAI_MODEL: 'gpt-5.5', OPENAI_MAX_TOKENS: '5' }
  const { stdout } = await run('[]', printEnv, [], { ...keys, ...own, no_proxy: 'intranet' })
  const env = JSON.parse(stdout.split('\n')[0] as string)
  expect(stdout).not.toContain('a-real-secret')
  expect(env).toMatchObject({ ...own, OPENAI_BASE_URL: `${env.TABLEREAD_URL}/v1` })
  expect([env.NO_PROXY, env.no_proxy]).toEqual(Array(2).fill('intranet,127.0.0.1,localhost'))
})

test.each(['codex', 'Claude', 'gemini', 'opencode', 'pi'])('--agent %s gets a scratch home', async (name) => {
  const HOME = workspace()
  const given = { ...keys, HOME, CODEX_HOME: HOME, XDG_CONFIG_HOME: HOME, CLAUDE_CONFIG_DIR: HOME }
  const { stdout, exitCode } = await run('[]', printEnv, ['--agent', name], given)
  expect(exitCode).toBe(0)
  expect(stdout).not.toMatch(new RegExp(`a-real-secret|${HOME}`))
  expect(readdirSync(HOME)).toEqual([])
  const scratch = JSON.parse(stdout.split('\n')[0] as string).HOME
  expect([typeof scratch, existsSync(scratch)]).toEqual(['string', false])
})

test.each([
  ['[]', 'A table read'],
  ['{ steps: [], lanes: { mine: { when: { noTools: true }, steps: [Mine.] } } }', 'Mine.'],
])("an agent's side request under %s is answered with %j", async (script, title) => {
  const ask = node(`fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body: JSON.stringify({
    model: 'm', messages: [{ role: 'user', content: 'Generate a title for this conversation' }] }) })`)
  const { stdout, exitCode } = await run(script, ask, ['--agent', 'opencode'])
  expect(stdout).toContain(`model     ${title}`)
  expect(exitCode).toBe(0)
})

const idle = 'setTimeout(() => {}, 60_000)'
const daemon = `
  const child = child_process.spawn(process.execPath, ['-e', '${idle}'], { detached: true, stdio: 'inherit' })
  child.unref()
  console.log(child.pid);`

/** The time runs out when the test says so, however long the command takes to start. */
const timeoutOnSignal = `AbortSignal.timeout = () => {
  const timer = new AbortController()
  process.on('SIGUSR2', () => timer.abort())
  return timer.signal
}`

test('a command is ended after --timeout', async () => {
  const { exitCode, stdout } = await run('[]', node(idle), ['--timeout', '0.2'])
  expect([exitCode, stdout]).toEqual([1, expect.stringContaining('still running after 0.2 seconds')])
})

test.each([
  { how: 'an exit', code: daemon, exitCode: 0, text: 'Passed' },
  { how: 'a timeout', code: daemon + idle, signal: 'SIGUSR2' as const, exitCode: 1, text: 'running after 300 seconds' },
  { how: 'Ctrl-C', code: daemon + idle, signal: 'SIGINT' as const, exitCode: 130, text: 'was interrupted' },
  { how: 'SIGTERM', code: daemon + idle, signal: 'SIGTERM' as const, exitCode: 143, text: 'was interrupted' },
])('leaves no process behind after $how', async ({ code, signal, exitCode, text }) => {
  const running = run('[]', node(code), [], {
    NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(timeoutOnSignal)}`,
  })
  const pid = Number(await firstLine(running))
  if (signal) running.kill(signal)
  expect(await running).toMatchObject({ exitCode, stdout: expect.stringContaining(text) })
  expect(isAlive(pid)).toBe(false)
})
