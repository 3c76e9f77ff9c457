import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { call, mockProvider, scriptedModel } from '../../src/index.ts'
import { createRuntime, tool } from '../../src/runtime/index.ts'
import { sqliteStore } from '../../src/runtime/stores/sqlite/index.ts'
import { tableread, workspace } from './cli.ts'

const env = {
  PGPASSWORD: 'sesame "one" & <two>',
  DATABASE_URL: 'postgres://app:sesame-three@db/app',
  TABLEREAD_MASK: 'sesame-\\d+',
}
const shown = `${'x'.repeat(85)} ${env.PGPASSWORD} sesame-three sesame-4 sesame-in-a-file`
const dotenv = { '.env': '\ufeffexport FILE_TOKEN="sesame-in-a-file"\r\nMAX_TOKENS=4096\r\n' }
const agent = `const messages = [{ role: 'user', content: 'Go.' }]
  const ask = async () => {
    const body = JSON.stringify({ model: 'm', messages })
    const response = await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body })
    return (await response.json()).choices[0].message
  }
  const shown = ${JSON.stringify(shown)}
  messages.push(await ask(), { role: 'tool', tool_call_id: 'c', content: shown })
  await ask()
  for (const character of shown) process.stdout.write(character)
  console.error(encodeURIComponent(${JSON.stringify(env.PGPASSWORD)}))`
const command = ['--', process.execPath, 'agent.mjs']
const steps = [call('cat', {}, { id: 'c' }), shown]

async function expectMasked(args: string[], cwd: string, ...files: string[]) {
  const { stdout, stderr, exitCode } = await tableread(args, cwd, env)
  const outputs = [stdout + stderr, ...files.map((file) => readFileSync(join(cwd, file), 'utf8'))]
  expect(outputs.join('\n')).not.toContain('sesame')
  expect(outputs.at(-1)).toContain('[masked]')
  expect(exitCode).toBe(0)
  return stdout
}

test('run masks its output and its transcript, and its checks compare the real text', async () => {
  const script = { steps, expect: { results: { c: shown } } }
  const cwd = workspace({ ...dotenv, 'agent.mjs': agent, 's.json': JSON.stringify(script) })
  await expectMasked(['run', 's.json', '--transcript', 't.json', ...command], cwd, 't.json')
})

test('record masks its output and its script', async () => {
  const provider = mockProvider(steps)
  onTestFinished(() => provider.close())
  const cwd = workspace({ ...dotenv, 'agent.mjs': agent })
  await expectMasked(['record', '--upstream', await provider.listen(), '--out', 'r.yaml', ...command], cwd, 'r.yaml')
})

test('a stored run is masked in every view, and JSON stays JSON', async () => {
  const cwd = workspace(dotenv)
  const tools = { cat: tool({ input: { type: 'object' }, execute: () => shown }) }
  const runtime = createRuntime({ store: sqliteStore(join(cwd, 'runs.db')), model: scriptedModel(steps), tools })
  await (await runtime.start('Go.', { id: 'r' })).settled()
  await runtime.close()
  const run = ['r', '--store', 'runs.db']
  await expectMasked(['timeline', ...run, '--html', 'p.html'], cwd, 'p.html')
  await expectMasked(['timeline', ...run, '--call', 'c'], cwd)
  await expectMasked(['export', ...run, '--out', 'e.yaml'], cwd, 'e.yaml')
  await expectMasked(['runs', 'show', ...run], cwd)
  for (const words of [['timeline'], ['runs', 'show']])
    JSON.parse(await expectMasked([...words, ...run, '--json'], cwd))
})

test('a transcript still opens when a pattern matches its own words and times', async () => {
  const cwd = workspace({ 'agent.mjs': agent, 's.json': JSON.stringify(steps) })
  const eager = { TABLEREAD_MASK: 'transcript|answered|result|\\d{4}' }
  await tableread(['run', 's.json', '--transcript', 't.json', ...command], cwd, eager)
  const { stdout } = await tableread(['timeline', 't.json', '--json', '--html', 'p.html'], cwd, eager)
  expect(JSON.parse(stdout)).toMatchObject({ calls: [{ id: 'c' }], startedAt: expect.stringMatching(/^\d{4}-/) })
})

const secrets = { GROQ_API_KEY2: 'a-real-one', DB_PASSWORD: 'a-real-one', OPENAI_API_KEY: 'a-real-one' }
const seen = `process.loadEnvFile()
  const names = ['GROQ_API_KEY2', 'FILE_TOKEN', 'DB_PASSWORD', 'OPENAI_API_KEY', 'MAX_TOKENS']
  console.error(names.map((name) => process.env[name] === 'tableread-dummy').join())
  throw new Error('It failed.')`

test.each([
  ['run', 's.yaml', ...command],
  ['record', '--upstream', 'http://127.0.0.1:1', '--out', 'r.yaml', ...command],
  ['contracts', 'agent.mjs'],
])('%s gives dummies unless asked not to, and says so after a failure', async (name, ...rest) => {
  const cwd = workspace({ '.env': 'FILE_TOKEN=a-real-one\nMAX_TOKENS=4096', 's.yaml': '[]', 'agent.mjs': seen })
  const { stderr } = await tableread([name, '--env', 'DB_PASSWORD', '--env', 'OPENAI_API_KEY', ...rest], cwd, secrets)
  expect(stderr).toContain('true,true,false,false,false')
  expect(stderr).toMatch(/replaced by dummies: FILE_TOKEN, GROQ_API_KEY2\. .*--env NAME/)
  expect((await tableread([name, '--env', 'FILE_TOKEN', ...rest], cwd, secrets)).stderr).toContain(
    'true,false,true,true',
  )
})

test('--env reaches a coding agent, and cannot point it away from the mock', async () => {
  const print = 'console.log(process.env.MY_TOKEN.length, process.env.OPENAI_BASE_URL)'
  const args = [
    '--agent',
    'codex',
    '--env',
    'MY_TOKEN',
    '--env',
    'OPENAI_BASE_URL',
    '--',
    process.execPath,
    '-e',
    print,
  ]
  const given = { MY_TOKEN: 'a-real-one', OPENAI_BASE_URL: 'elsewhere' }
  const { stdout } = await tableread(['run', 's.yaml', ...args], workspace({ 's.yaml': '[]' }), given)
  expect(stdout).toMatch(/^10 http:\/\/127.0.0.1/)
})

test.each([
  [['--env', 'MISSING'], {}, '--env names MISSING'],
  [['--env', 'A_KEY=sesame'], {}, '--env takes only the name'],
  [[], { TABLEREAD_MASK: 'sesame(' }, 'Line 1 of TABLEREAD_MASK'],
])('%j with %j is refused', async (flags, env, message) => {
  const { stderr, exitCode } = await tableread(['run', 's.yaml', ...flags, ...command], workspace(), env)
  expect([exitCode, stderr.includes('sesame'), stderr]).toEqual([2, false, expect.stringContaining(message)])
})
