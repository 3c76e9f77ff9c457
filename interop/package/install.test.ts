import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { workspace } from '../../test/cli/cli.ts'
import { root, tarball } from './tarball.ts'

const project = {
  'package.json': '{ "private": true }',
  'script.yaml': 'steps: [Hello.]\nexpect: { files: { reply.txt: Hello. } }',
  'agent.mjs': `
    import { writeFileSync } from 'node:fs'
    const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'Hi.' }] })
    const response = await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body })
    writeFileSync('reply.txt', (await response.json()).choices[0].message.content)`,
  'old-node.cjs': `Object.defineProperty(process.versions, 'node', { value: '20.20.2' })`,
}

test.each([
  ['npm pack', tarball],
  ['a git URL', async () => `git+${pathToFileURL(root).href}`],
])('installed from %s, tableread run works', { timeout: 420_000 }, async (_, source) => {
  const cwd = workspace(project)
  await execa('npm', ['install', '--no-audit', '--no-fund', await source()], { cwd })
  const bin = join(cwd, 'node_modules/.bin/tableread')
  const args = ['run', 'script.yaml', '--', 'node', 'agent.mjs']

  const { stdout } = await execa(bin, args, { cwd })
  expect(stdout).toContain('✓ File reply.txt has the expected text\n')

  const help = await execa(bin, ['--help'], { cwd })
  expect(readdirSync(help.stdout.split('The manual is in ')[1])).toEqual(readdirSync(join(root, 'docs')))

  const old = await execa(bin, args, { cwd, env: { NODE_OPTIONS: '--require ./old-node.cjs' }, reject: false })
  expect(old).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(/^tableread needs Node 22\.13 or newer.*$/) })
})
