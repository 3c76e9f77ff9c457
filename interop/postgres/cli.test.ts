import { join } from 'node:path'
import { call } from 'tableread'
import { postgresStore } from 'tableread/postgres'
import { afterAll, expect, test } from 'vitest'
import { tableread, workspace } from '../../test/cli/cli.ts'
import { closing, runtimeOn, sql, storeAt } from '../../test/runtime/stores/support.ts'
import { password, startCluster } from './cluster.ts'

const cluster = await startCluster()
afterAll(cluster.remove)

const script = { follow: 'history', steps: [call('refund', { order: 42 }, { id: 'r' }), 'Refunded.'] }
const tools = { refund: { input: { type: 'object' }, needsApproval: true, execute: () => 'Paid back.' } }

async function cli(args, cwd?) {
  const ran = await tableread(args, cwd)
  expect(ran.stdout + ran.stderr).not.toContain('marker')
  return ran
}

test('runs and timeline take a URL', async () => {
  const url = cluster.freshUrl()
  const run = await runtimeOn(postgresStore(url), script, { tools }).start('Refund', { id: 'a' })
  await run.settled()
  expect((await cli(['runs', 'list', '--store', url])).stdout).toMatch(/^waiting .* a$/m)
  expect((await cli(['runs', 'show', 'a', '--store', url])).stdout).toContain('runs approve --store URL a r')
  expect((await cli(['runs', 'approve', 'a', 'r', '--store', url])).stdout).toContain('Approved refund')
  expect(await run.settled()).toMatchObject({ status: 'succeeded' })
  const store = closing(postgresStore(url))
  const texts = (await store.read('a', 0)).map((fact) => JSON.stringify(fact))
  expect(await store.sizeOf('a')).toEqual({ facts: texts.length, bytes: texts.join('').length })
  expect(await cli(['timeline', '--store', url, 'a'])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('refund'),
  })
})

test.each([
  [() => ['runs', 'list', '--store', cluster.freshUrl()], 'There is no store at postgres://127.0.0.1'],
  [() => ['runs', 'list', '--store', cluster.url.replace(password, 'marker')], 'Check the user and the password'],
  [() => ['runs', 'list', '--store', cluster.url.replace('postgres://', '')], 'A PostgreSQL URL has the form'],
  [() => ['runs', 'list', '--store', `host=127.0.0.1 password=${password}`], 'A PostgreSQL URL has the form'],
  [() => ['timeline', cluster.url], '***'],
  [() => ['worker', 'agent.mjs', '--store', `${cluster.url}_typo`], 'Create the database'],
  [() => ['worker', 'agent.mjs', '--store', 'runs.db'], 'A PostgreSQL URL has the form'],
  [() => ['worker', 'absent.mjs', '--store', cluster.url], 'absent.mjs: There is no such file.'],
  [() => ['worker', 'empty.mjs', '--store', cluster.url], 'Its default export must be'],
  [() => ['worker', 'typo.mjs', '--store', cluster.url], 'Did you mean "tools"?'],
])('a mistake exits with 2 and its cure: %#', async (args, words) => {
  const cwd = workspace({
    'agent.mjs': 'export default () => ({ model: { stream() {} } })',
    'typo.mjs': 'export default { model: { stream() {} }, tool: {} }',
    'empty.mjs': '',
  })
  expect(await cli(args(), cwd)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(words) })
})

test('copy moves runs whole, with forks, and a second copy adds only what is missing', async () => {
  const path = join(workspace(), 'runs.db')
  const url = cluster.freshUrl()
  const source = storeAt(path)
  const local = runtimeOn(source, script, { tools })
  const [waiting, parent] = await Promise.all(['waiting', 'parent'].map((id) => local.start('退款 \0', { id })))
  await Promise.all([waiting.settled(), parent.settled()])
  await parent.fork({ id: 'fork' })
  await local.delete('parent')
  const copy = () => cli(['runs', 'copy', '--store', path, '--to', url])
  const target = closing(postgresStore(url))
  const contentOf = async (store) => [await store.list({}), await store.read('waiting', 0), await store.read('fork', 0)]

  expect((await copy()).stdout).toMatch(/^Copied 2 runs to .* Already there: 0\./)
  expect(await contentOf(target)).toEqual(await contentOf(source))
  await (await local.open('waiting')).approve('r')
  expect((await copy()).stdout).toMatch(/^Copied 1 run to .* Already there: 1\./)
  const moved = await runtimeOn(target, script, { tools }).resume('waiting')
  expect(await moved.settled()).toMatchObject({ status: 'succeeded', text: 'Refunded.' })

  await (await local.open('waiting')).cancel()
  for (const id of ['driven', 'damaged', 'sound']) await (await local.start('Refund', { id })).settled()
  sql(path, "DELETE FROM facts WHERE seq = 2 AND run = (SELECT key FROM runs WHERE id = 'damaged')")
  await source.claim('driven')
  const { exitCode, stdout, stderr } = await copy()
  expect({ exitCode, stdout }).toEqual({ exitCode: 1, stdout: expect.stringMatching(/Copied 1 run.*Not copied: 3/) })
  expect(stderr).toMatch(/another history[\s\S]*is driving it[\s\S]*fact 2 is missing/)
})
