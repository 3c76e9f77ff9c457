import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { scenarios } from '../../src/explore/contracts/scenarios.ts'
import { tableread, workspace } from './cli.ts'

const header = `import { loop } from '${new URL('../explore/contracts/loop.ts', import.meta.url)}'\n`
const contracts = (source: string, ...flags: string[]) =>
  tableread(['contracts', 'agent.mjs', ...flags], workspace({ 'agent.mjs': header + source }))

test('a broken law prints its story and replay, and exits 1', async () => {
  const { stdout, exitCode } = await contracts(`export default loop('after-cancel')`)
  expect(stdout).toMatch(/✗ after-cancel: .*unanswered-call[\s\S]*The user cancels[\s\S]*replay: \['.*cancel.*'\]/)
  expect(stdout).toMatch(/✗ broken +after-cancel/)
  expect(stdout).toContain('Failed. Laws: 23 kept, 1 broken, 1 not offered.')
  expect(exitCode).toBe(1)
})

test('the scorecard is the same on one core and on several', async () => {
  const source = `export default (world, setup) => (console.log(process.pid), loop('after-cancel')(world, setup))`
  const [one, several] = await Promise.all(['1', '3'].map((jobs) => contracts(source, '--json', '--jobs', jobs)))
  expect(several.stdout).toBe(one.stdout)
  expect([one, several].map(({ stderr }) => new Set(stderr.split('\n')).size)).toEqual([1, 3])
})

test('another policy is reported without blame, and exits 0', async () => {
  const { stdout, exitCode } = await contracts(`export default loop('no-coercion')`)
  expect(stdout).toMatch(/≠ differs +no-coercion/)
  expect(stdout).not.toContain('broken')
  expect(exitCode).toBe(0)
})

test("--json stays JSON beside the agent's logs and stray errors, and the global fetch reaches the world", async () => {
  const source = `console.log('loading')
    Promise.reject(new Error('stray'))
    export default (world, setup) => loop()({ ...world, fetch }, setup)`
  const { stdout, stderr, exitCode } = await contracts(source, '--json')
  expect(JSON.parse(stdout)).toMatchObject({
    version: 1,
    passed: true,
    scenarios: scenarios.map(({ name, kind }) => ({
      name,
      kind,
      verdict: name === 'error-in-stream' ? 'not_offered' : 'kept',
    })),
  })
  // Each process loads the module.
  expect([...new Set(stderr.split('\n'))]).toEqual(['loading', 'Warning: the agent left an error unhandled: stray'])
  expect(exitCode).toBe(0)
})

test.each([
  ['export const agent = loop()', 'export default (world, { tools, maxTurns }) => agent'],
  ['export default (', 'could not be loaded'],
  [`import 'absent-package'`, 'absent-package'],
  [`export default () => { throw new Error('no key\\x1b[2J') }`, 'Building the agent failed: no key\\u001b[2J'],
  ['export default () => ({})', 'an object with "send"'],
  ['export default () => ({ send() {}, steer: false })', '"steer" must be a function'],
  ['export default () => async () => {}', 'world.fetch'],
  [`export default () => async (input) => input.missing.member`, "reading 'member'"],
  ['export default (world, setup) => loop()(world, { ...setup, tools: [] })', 'Give it each of "tools"'],
])('a bad module exits 2 with the cure: %s', async (source, cure) => {
  const { stdout, stderr, exitCode } = await contracts(source)
  expect(stderr).toMatch(/^agent\.mjs: [^\n]+$/)
  expect(stderr).toContain(cure)
  expect([stdout, exitCode]).toEqual(['', 2])
})

test.each([
  ['absent.ts', 'absent.ts: There is no such file.'],
  ['.', '.: This is a folder. Name the module in it.'],
])('%s is no module', async (path, stderr) => {
  expect(await tableread(['contracts', path])).toMatchObject({ stderr, exitCode: 2 })
})

test('the scorecard lists each scenario with its promise', () => {
  const page = readFileSync('interop/frameworks/scorecard.md', 'utf8').replace(/ +/g, ' ')
  for (const { name, promise } of scenarios) expect(page).toContain(`| \`${name}\` | ${promise} |`)
})
