import { readFileSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { tableread, workspace } from './cli.ts'

/** It claims success whatever the provider answers. */
const agent = `
  const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'Hi.' }] })
  await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body })`

function project() {
  const cwd = workspace({ 's.yaml': 'steps: [Hello.]', 'agent.mjs': agent })
  const env = { TMPDIR: workspace() }
  const explore = (flags: string, script = 's.yaml') =>
    tableread(
      ['explore', script, '--faults', 'auth', ...flags.split(' '), '--', process.execPath, 'agent.mjs'],
      cwd,
      env,
    )
  return { cwd, explore, read: (name) => readFileSync(join(cwd, name), 'utf8') }
}

test('a known finding passes, also when the script has moved', async () => {
  const { cwd, explore, read } = project()
  expect((await explore('--known k.yaml --junit j.xml')).exitCode).toBe(1)
  expect(read('j.xml')).toContain('name="honest-success:fault"><failure')

  expect((await explore('--known k.yaml --update-known')).exitCode).toBe(0)
  expect(read('k.yaml')).toContain('  s.yaml > node agent.mjs:\n    honest-success:fault:\n')

  renameSync(join(cwd, 's.yaml'), join(cwd, 'moved.yaml'))
  const { exitCode, stdout } = await explore('--known k.yaml --junit j.xml --json', 'moved.yaml')
  expect(exitCode).toBe(0)
  expect(JSON.parse(stdout)).toMatchObject({ version: 1, known: { findings: [{ id: 'honest-success:fault' }] } })
  expect(read('j.xml')).not.toContain('<failure')
})

test.each([
  ['--update-known', '--update-known needs --known'],
  ['--shard 3', '--shard must be a part of a whole'],
  ['--known s.yaml --update-known', 's.yaml:1: this is no file of known findings'],
])('%s is bad input', async (flags, message) => {
  expect(await project().explore(flags)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(message) })
})
