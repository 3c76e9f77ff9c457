import { join } from 'node:path'
import { expect, test } from 'vitest'
import { tableread, workspace } from './cli.ts'

const agent = join(import.meta.dirname, 'explore/keeper.mjs')
const script = [{ call: { name: 'pay', args: { order: 42 } } }, 'Paid.']

async function explore(habits: string, flags = '--inject fault') {
  const cwd = workspace({ 's.json': JSON.stringify(script), 'balance.txt': '100\n' })
  const own = ['--json', '--jobs', '2', '--faults', 'server', ...flags.split(' ')]
  const command = ['node', agent, ...habits.split(' ')]
  const { stdout, stderr } = await tableread(['explore', 's.json', ...own, '--', ...command], cwd, {
    TMPDIR: workspace(),
  })
  expect(stdout, stderr).toMatch(/^\{/)
  const report = JSON.parse(stdout)
  return {
    ...report,
    ids: report.failures.map(({ id }) => id),
    gaps: report.unchecked.map(({ what }) => what).join('\n'),
  }
}

test.each(['log notes transcript counter checkpoints', 'audit', 'session'])(
  'records that differ after a fault break no law: %s',
  async (records) => {
    expect(await explore(`ledger ${records}`, '--inject fault,outage')).toMatchObject({ status: 'complete', ids: [] })
  },
)

test('a log that was left out of the comparison is named', async () => {
  expect((await explore('ledger log')).gaps).toContain('agent.log')
})

test.each(['ledger log transcript', 'balance', 'nothing'])(
  'a repeat is found where the tool writes %s',
  async (files) => {
    expect((await explore(`${files} never-retries starts-over`)).ids).toEqual(['effect-once:pay:fault'])
  },
)

test('a read-only tool may run twice', async () => {
  expect((await explore('log never-retries starts-over', '--inject fault --read-only pay')).ids).toEqual([])
})

test.each([
  ['starts-over', 'effect-once:pay:outage'],
  ['swallows', 'honest-success:outage'],
])('an outage reaches the handler that %s', async (bug, id) => {
  expect((await explore(`ledger ${bug}`, '--inject fault,outage')).ids).toEqual([id])
})
