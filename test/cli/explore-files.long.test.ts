import { join } from 'node:path'
import { expect, test } from 'vitest'
import { tableread, workspace } from './cli.ts'

const agent = join(import.meta.dirname, 'explore/keeper.mjs')
const script = [{ call: { name: 'pay', args: { order: 42 } } }, 'Paid.']

async function explore(habits: string, flags: string | string[] = '--inject fault') {
  const cwd = workspace({ 's.json': JSON.stringify(script), 'balance.txt': '100\n' })
  const own = ['--json', '--jobs', '2', '--faults', 'server', ...(Array.isArray(flags) ? flags : flags.split(' '))]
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

test.each([
  ['mends', ['whole-arguments:pay:fault']],
  ['shrugs', ['whole-arguments:pay:fault']],
  ['notes-refusals', []],
])('a line that a cut call adds is told from a record of the cut, in an agent that %s', async (habit, ids) => {
  // Its result is not the usual one, so only the file shows that the tool ran.
  const flags = '--inject fault --faults length --waive honest-success'
  expect((await explore(`ledger says-order ${habit}`, flags)).ids).toEqual(ids)
})

test.each([
  ['trusts', 'an argument of the wrong type', ['whole-arguments:pay:bad-reply']],
  ['shrugs', 'arguments that are no JSON', ['whole-arguments:pay:bad-reply']],
  ['validates', 'an argument of the wrong type', []],
  ['notes-refusals', 'Arguments that are no json', []],
])('the files show whether a tool of an agent that %s ran on %s', async (habit, move, ids) => {
  const report = await explore(`ledger ${habit}`, ['--replay', `request 1: ${move}`])
  expect(report).toMatchObject({ status: 'bounded', ids })
})
