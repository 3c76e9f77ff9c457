import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { call, fail, gate, loadScript } from 'tableread'
import { expect, test } from 'vitest'
import { hello, listening, post, upstreamOf } from '../bench/record/helpers.ts'
import { firstLine, tableread, workspace } from './cli.ts'

const agent = [process.execPath, fileURLToPath(new URL('agent.ts', import.meta.url))]
const record = (url, more, cwd, env = {}) =>
  tableread(['record', '--upstream', url, '--out', 'out/bug.yaml', ...more], cwd, env)
const stepsIn = async (cwd) => (await loadScript(join(cwd, 'out/bug.yaml'))).steps

test('a recorded command passes "tableread run", retry and all', async () => {
  const write = call('write', { path: 'a.txt', text: 'One\nTwo\n' })
  const { url } = await listening([fail('rate_limit', { retryAfterMs: 1 }), write, 'Done.'])
  const cwd = workspace()
  const { exitCode, stderr } = await record(url, ['--', ...agent], cwd)
  expect([exitCode, stderr.split('\n').at(-1)]).toEqual([0, 'Saved 3 steps to out/bug.yaml.'])
  rmSync(join(cwd, 'a.txt'))
  expect((await tableread(['run', 'out/bug.yaml', '--', ...agent], cwd)).exitCode).toBe(0)
  expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('One\nTwo\n')
})

test('the upstream gets the key, and the command and the file do not', async () => {
  const key = 'sk-the-real-key-123'
  const upstream = await upstreamOf((response) => response.writeHead(401).end(`Bad key ${key}`))
  const program = `console.log(JSON.stringify(process.env))
    await fetch(process.env.TABLEREAD_URL + '/v1/messages', { method: 'POST', body: '{}' }); process.exit(3)`
  const cwd = workspace()
  const more = ['--key-env', 'MINE', '--', process.execPath, '--input-type=module', '-e', program]
  const { exitCode, stdout, stderr } = await record(upstream.url, more, cwd, { MINE: key })
  expect(upstream.seen[0].headers['x-api-key']).toBe(key)
  expect(JSON.parse(stdout).MINE).toBe('tableread-dummy')
  expect(stdout + stderr + readFileSync(join(cwd, 'out/bug.yaml'))).not.toContain(key)
  expect(stderr).toContain('The command exited with 3.\nThe upstream refused the key.')
  expect(exitCode).toBe(1)
})

test('steps are saved as they come, and Ctrl-C adds the one on its way', async () => {
  const cwd = workspace()
  const running = record((await listening(['First.', ['Sec', gate('held'), 'ond.']])).url, [], cwd)
  const url = await firstLine(running)
  await post(url)
  await expect.poll(() => stepsIn(cwd), { timeout: 30_000 }).toMatchObject([{ say: 'First.' }])
  const reader = (await post(url, { ...hello, stream: true })).body.pipeThrough(new TextDecoderStream()).getReader()
  for (let text = ''; !/Sec.*\n\n/.test(text); ) text += (await reader.read()).value
  running.kill('SIGINT')
  expect((await running).exitCode).toBe(0)
  expect(await stepsIn(cwd)).toMatchObject([{ say: 'First.' }, { say: 'Sec', cut: 'stall' }])
})

test('Ctrl-C ends a command, and keeps its steps', async () => {
  const cwd = workspace()
  const { provider, url } = await listening([call('write', { path: 'a', text: '' }), [gate('held'), 'Late.']])
  const running = record(url, ['--', ...agent], cwd)
  await expect.poll(() => provider.requests.length, { timeout: 30_000 }).toBe(2)
  running.kill('SIGINT')
  expect((await running).exitCode).toBe(130)
  expect(await stepsIn(cwd)).toMatchObject([{ call: { name: 'write' } }, { fail: 'timeout', optional: true }])
})

test('a script that can no longer be written is printed', async () => {
  const cwd = workspace()
  const running = record((await listening(['Precious.'])).url, [], cwd)
  const url = await firstLine(running)
  rmSync(join(cwd, 'out'), { recursive: true })
  writeFileSync(join(cwd, 'out'), '')
  await post(url)
  running.kill('SIGTERM')
  expect(await running).toMatchObject({ exitCode: 2, stdout: expect.stringContaining('- say: Precious.') })
})

test('a command that makes no request fails, and writes nothing', async () => {
  const cwd = workspace()
  const { exitCode, stderr } = await record((await listening([])).url, ['--', process.execPath, '-e', ''], cwd)
  expect(stderr).toContain('Nothing was recorded')
  expect([exitCode, existsSync(join(cwd, 'out/bug.yaml'))]).toEqual([1, false])
})

test.each([
  ['--upstream localhost', 'begins with https://'],
  ['--out old.yaml', 'old.yaml exists. Add --force'],
  ['--out . --force', 'is not a file'],
  ['--out bug.ts', 'Give --out a .yaml or .json file'],
  ['--key-env UNSET', 'UNSET, which is not set'],
  ['--key-env sk-secret', 'and not the key'],
  ['--agent pi -- pi', 'Add --model NAME'],
  ['-- no-such-program', 'Cannot start "no-such-program"'],
])('"%s" exits 2 and says why', async (line, message) => {
  const { url } = await listening([])
  const { exitCode, stderr } = await record(url, line.split(' '), workspace({ 'old.yaml': '- Hi.' }))
  expect(stderr).toContain(message)
  expect(stderr).not.toContain('sk-secret')
  expect(exitCode).toBe(2)
})
