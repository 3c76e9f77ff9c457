import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { execa } from 'execa'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'

// It needs "npm ci --prefix interop/runners/project", which brings the runners and our oldest Node.

const root = join(import.meta.dirname, '../..')
const project = join(import.meta.dirname, 'project')
const runners = join(project, 'node_modules')
const home = mkdtempSync(join(tmpdir(), 'tableread-runners-'))
const cwd = join(home, 'app')
const nodes = { 22: join(runners, '.bin/node'), 24: join(root, 'node_modules/.bin/node') }
const cases = 8
const timeoutMs = 120_000
const note =
  /tableread \(.*cases\.js:\d+.*\): No law was broken.*\n.*Not checked:\n.*- email and lookup\. No run called/

const run = (major, args, env = {}) =>
  execa(nodes[major], args, {
    cwd,
    env: { HOME: home, TMPDIR: home, ...env },
    extendEnv: false,
    all: true,
    reject: false,
  })

// Each runner gives how many tests passed and failed, and all that it printed.

async function nodeTest(major, file) {
  const args = ['--test', '--test-reporter=tap', `--test-timeout=${timeoutMs}`, file]
  const { all } = await run(major, args, { RUNNER: 'node:test' })
  const count = (word) => Number(all.match(`\n# ${word} (\\d+)`)[1])
  return { passed: count('pass'), failed: count('fail') + count('cancelled'), all }
}

async function withJsonReport(major, args, RUNNER) {
  const path = join(mkdtempSync(join(home, 'report-')), 'report.json')
  const { all } = await run(major, [...args, `--outputFile=${path}`, `--testTimeout=${timeoutMs}`], { RUNNER })
  const { numPassedTests, numFailedTests } = JSON.parse(readFileSync(path, 'utf8'))
  return { passed: numPassedTests, failed: numFailedTests, all }
}

const vitest = (major, file) =>
  withJsonReport(
    major,
    [join(runners, 'vitest/vitest.mjs'), 'run', file, '--reporter=default', '--reporter=json'],
    'vitest',
  )

function jest(major, flags, config, file) {
  const args = [...flags, join(runners, 'jest/bin/jest.js'), '--json', `--config=${config}`, `--testMatch=**/${file}`]
  return withJsonReport(major, args, '@jest/globals')
}

const jestModules = (major, file) => jest(major, ['--experimental-vm-modules'], 'jest-modules.config.cjs', file)
const allPassWithTheNote = { passed: cases, failed: 0, all: expect.stringMatching(note) }

beforeAll(async () => {
  cpSync(project, cwd, { recursive: true, filter: (path) => !/^(node_modules|package.*json)$/.test(basename(path)) })
  writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }')
  // The package is built already, and other tests are reading that build.
  const { stdout } = await execa('npm', ['pack', '--silent', '--ignore-scripts', root], { cwd })
  await execa('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', `./${stdout.split('\n').at(-1)}`], {
    cwd,
  })
  symlinkSync(runners, join(home, 'node_modules'))
})

afterAll(() => rmSync(home, { recursive: true }))

describe.each([22, 24])('on Node %i', (major) => {
  beforeAll(async () => expect((await run(major, ['--version'])).stdout).toMatch(`v${major}.`))

  test.each([
    ['node:test', () => nodeTest(major, 'under-node.js')],
    ['Vitest', () => vitest(major, 'under-vitest.js')],
    ['Jest, as modules', () => jestModules(major, 'under-jest.js')],
    ['Jest, as CommonJS through Babel', () => jest(major, [], 'jest-babel.config.cjs', 'under-jest.cjs')],
  ])('the packed package works under %s, and a pass with a gap prints its note', async (_, runCases) => {
    expect(await runCases()).toEqual(allPassWithTheNote)
  })

  test.each([
    ['node:test', nodeTest],
    ['Vitest', vitest],
    ['Jest', jestModules],
  ])('a search stops when its test has timed out under %s', async (_, runFile) => {
    expect(await runFile(major, 'abandoned.js')).toEqual({
      passed: 1,
      failed: 1,
      all: expect.stringMatching(/timed out|timeout/),
    })
  })
})

test('on Node 24, Jest can require it with no transform', async () => {
  expect(await jestModules(24, 'under-jest.cjs')).toEqual(allPassWithTheNote)
})

test('the docs show the configuration that is run', () => {
  const config = readFileSync(join(project, 'jest-babel.config.cjs'), 'utf8')
  expect(readFileSync(join(root, 'docs/testing.md'), 'utf8')).toContain(config)
})
