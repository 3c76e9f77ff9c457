import { pathToFileURL } from 'node:url'
import { expect, onTestFinished, test } from 'vitest'
import { fail, mockProvider, type Step } from '../../src/index.ts'
import { locker, scriptWith } from '../probe/scenes.ts'
import { tableread, workspace } from './cli.ts'

async function probe(steps: Step[], flags: string[] = [], env: Record<string, string> = {}) {
  const provider = mockProvider(steps)
  onTestFinished(() => provider.close())
  const args = ['probe', '--model', 'compatible:m', '--base-url', `${await provider.listen()}/v1`, ...flags]
  return { ...(await tableread(args, workspace(), env)), requests: provider.requests }
}

test('what the model chose is told apart, and fails only with --strict', async () => {
  const steps = scriptWith({ parallel: [locker('red')] })
  const { exitCode, stdout } = await probe(steps)
  expect(exitCode).toBe(0)
  expect(stdout).toMatch(
    /~ parallel +The model made one call.*chose otherwise: parallel.\n8 of 9 checks passed, in 6 req/s,
  )
  const strict = await probe(steps, ['--strict', '--json'])
  expect([strict.exitCode, JSON.parse(strict.stdout)]).toMatchObject([1, { version: 1, passed: false }])
})

test("a provider's key is kept from another server, and a refusal says how to send one", async () => {
  const steps = [fail('auth', { message: 'Bad key: open-sesame' })]
  const { exitCode, stdout, stderr } = await probe(steps, [], { OPENAI_API_KEY: 'open-sesame' })
  expect([exitCode, stdout]).toEqual([
    1,
    expect.stringMatching(/✗ key.*\n +Fix: No key was sent, because OPENAI_API_KEY .*--key-env/),
  ])
  expect(stdout + stderr).not.toContain('sesame')
})

test('--key-env chooses the key, and is not repeated if it is the key itself', async () => {
  const chosen = await probe([fail('server', { message: 'Saw open-sesame' })], ['--key-env', 'MINE'], {
    MINE: 'open-sesame',
  })
  expect(chosen.stdout).toContain('Saw [masked]')
  const mistaken = await probe([], ['--key-env', 'open-sesame'])
  expect(mistaken).toMatchObject({ exitCode: 2, requests: [], stderr: expect.not.stringContaining('sesame') })
})

test('a missing provider package exits 2 with the command that installs it', async () => {
  const hide = `import { registerHooks } from 'node:module'
    registerHooks({ resolve: (name, context, next) => next(name.replace('@ai-sdk/', '@absent/'), context) })`
  const NODE_OPTIONS = `--import=${pathToFileURL(workspace({ 'hide.mjs': hide }))}/hide.mjs`
  expect(await probe([], [], { NODE_OPTIONS })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('npm install --save-dev @ai-sdk/openai-compatible@3'),
  })
})
