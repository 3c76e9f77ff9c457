// A team's way from a red first run to a check that it leaves on, with the packed package.

import {
  cpSync,
  existsSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { execa } from 'execa'
import { afterAll, expect, test } from 'vitest'
import { root, tarball } from '../package/tarball.ts'

const runners = join(root, 'interop/runners/project/node_modules')
const home = realpathSync(mkdtempSync(join(tmpdir(), 'tableread-gate-')))
const installed = join(home, 'installed')
let installing: Promise<unknown> | undefined

afterAll(() => rmSync(home, { recursive: true, force: true }))

async function install() {
  cpSync(join(import.meta.dirname, 'project/package.json'), join(installed, 'package.json'))
  await execa('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', await tarball()], { cwd: installed })
  symlinkSync(runners, join(home, 'node_modules'))
}

/** A copy of the example, in a folder below the installed package. */
async function project() {
  installing ??= install()
  await installing
  const cwd = mkdtempSync(join(installed, 'app-'))
  cpSync(join(import.meta.dirname, 'project'), cwd, { recursive: true })
  const read = (name) => readFileSync(join(cwd, name), 'utf8')
  const write = (name, text) => writeFileSync(join(cwd, name), text)
  const node = (args, env = {}) =>
    execa(process.execPath, args, { cwd, env: { HOME: home, ...env }, extendEnv: false, all: true, reject: false })
  function edit(name, before, after) {
    expect(read(name)).toContain(before)
    write(name, read(name).replace(before, after))
  }
  return { cwd, read, write, edit, node }
}

test('red, known, green; a new bug, red; its page; the fix, green with a stale entry', async () => {
  const { cwd, read, edit, node } = await project()
  async function npmTest(exitCode, env = {}) {
    const result = await node(['--test'], env)
    expect(result.exitCode, result.all).toBe(exitCode)
    return result.all
  }

  expect(await npmTest(1)).toContain('TABLEREAD_UPDATE_KNOWN=1')
  expect(existsSync(join(cwd, 'known.yaml'))).toBe(false)

  await npmTest(0, { TABLEREAD_UPDATE_KNOWN: '1' })
  edit('known.yaml', 'reason:\n', 'reason: The payment service cannot be interrupted.\n')
  edit('known.yaml', 'reason:\n', 'reason: We will save each step.\n')
  expect(readFileSync(join(root, 'docs/ci.md'), 'utf8')).toContain(read('known.yaml'))
  expect(await npmTest(0)).toContain('3 known findings passed')
  for (const SHARD of ['1/2', '2/2']) await npmTest(0, { SHARD })

  const [once, again] = [
    '=> exchange(input, signal)',
    '=> exchange(input, signal).catch(() => exchange(input, signal))',
  ]
  edit('agent.js', once, again)
  await npmTest(1, { GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: 'summary.md' })
  expect(read('reports/junit.xml')).toContain('name="effect-once:refund:fault"><failure')
  expect(read('reports/findings.html')).toContain('effect-once:refund:fault')
  expect(read('summary.md')).toMatch(/❌ \d new findings?.*effect-once:refund:fault/s)

  edit('agent.js', again, once)
  edit(
    'agent.js',
    '      if (reply.tool_calls?.length) continue\n      history = messages\n',
    '      history = messages\n      if (reply.tool_calls?.length) continue\n',
  )
  expect(await npmTest(0)).toMatch(/2 known findings no longer occur.*We will save each step/s)

  await npmTest(0, { TABLEREAD_UPDATE_KNOWN: '1' })
  expect(read('known.yaml').match(/\S+:refund:\w+/g)).toEqual(['prompt-cancel:refund:cancel'])
  expect(read('known.yaml')).toContain('The payment service')
})

test.each([
  ['node:test', ['--test', '--test-concurrency=4'], ['a', 'b', 'c']],
  ['vitest', [join(runners, 'vitest/vitest.mjs'), 'run', '--maxWorkers=2'], ['a', 'b']],
  ['@jest/globals', ['--experimental-vm-modules', join(runners, 'jest/bin/jest.js'), '--transform={}'], ['a', 'b']],
])('under %s, parallel tests share the files, each under its own name', async (runner, args, files) => {
  const { read, write, node } = await project()
  const source = read('agent.test.js')
    .replace('node:test', runner)
    .replace("name: 'refund',", '')
    .replace("'fault', 'cancel', 'throw'", "'cancel'")
    .replace(/\}\)\n$/, runner === 'node:test' ? '$&' : '}, 60_000)')
  const names = ['agent', ...files].map((file) => `${file}.test.js`).sort()
  for (const name of names) write(name, source)
  for (const env of [{ TABLEREAD_UPDATE_KNOWN: '1' }, {}]) {
    const { exitCode, all } = await node(args, env)
    expect(exitCode, all).toBe(0)
  }
  const titles = names.map((name) => `${name} > a refund survives faults and cancels`)
  expect(read('known.yaml').match(/(?<=^ {2})\S.*(?=:$)/gm)).toEqual(titles)
  expect(read('reports/junit.xml').match(/<testsuite /g)).toHaveLength(names.length)
})
