import { chmodSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { bin, tableread, workspace } from './cli.ts'

/** It asks again at once after a 429, and then dies. */
const agent = `
const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'Hi.' }] })
const ask = () => fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body })
function giveUp() { throw new Error('Too many requests.') }
if (!(await ask()).ok) giveUp(await ask())
`
const project = () => workspace({ 'my script.json': '["Hello."]', 'agent.mjs': agent })
const search = ['explore', 'my script.json', '--faults', 'rate_limit']
const command = ['--', 'node', 'agent.mjs']

test('a failure shows the end of stderr, and its replay command runs in a shell', async () => {
  const [cwd, TMPDIR] = [project(), workspace()]
  const { stdout, stderr } = await tableread([...search, '--html', 'out/page.html', ...command], cwd, { TMPDIR })
  expect(stdout).toMatch(/error: {2}exit status 1 \(Error: Too many requests\.\).*at giveUp .*agent\.mjs:4/s)
  expect(stderr).toContain(`The page is at ${join(cwd, 'out/page.html')}`)
  const page = readFileSync(join(cwd, 'out/page.html'), 'utf8')

  const tools = workspace({ tableread: `#!/bin/sh\nexec node ${bin} "$@"\n` })
  chmodSync(join(tools, 'tableread'), 0o755)
  const env = { PATH: `${tools}:${process.env.PATH}`, TMPDIR }
  const replay = /replay: (.*)/.exec(stdout)[1]
  const again = await execa('sh', ['-c', replay], { cwd, env, extendEnv: false, reject: false })
  expect(again.stdout).toMatch(/broke 1 law in 1 run.*✗ retry-after/s)
  expect(again.stderr).toContain(`The page is at ${TMPDIR}`)
  expect(readFileSync(join(cwd, 'out/page.html'), 'utf8')).toBe(page)
  expect(readdirSync(cwd)).toEqual(['agent.mjs', 'my script.json', 'out'])
})

test('a page that cannot be written is refused before the search', async () => {
  const flags = [...search, '--html', 'agent.mjs/page.html', ...command]
  const { stdout, stderr, exitCode } = await tableread(flags, project(), { TMPDIR: workspace() })
  expect(stderr).toMatch(/--html.* cannot be written.*agent\.mjs/)
  expect([exitCode, stdout]).toEqual([2, ''])
})
