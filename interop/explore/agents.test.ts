import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { workspace } from '../../test/cli/cli.ts'
import { repository } from '../clis/isolated.ts'
import { isolatedTableread } from './isolated.ts'

const script = [{ call: { name: 'bash', args: { command: 'echo pay 100 >> orders.txt' } } }, 'Noted.']

async function explore(flags: string[], [agent, ...args]: [string, ...string[]]) {
  const cwd = repository({ 's.json': JSON.stringify(script) })
  const line = [
    'explore',
    's.json',
    '--json',
    '--inject',
    'fault',
    '--agent',
    agent,
    ...flags,
    '--',
    agent,
    ...args,
    'Note the order.',
  ]
  const { stdout, stderr, exitCode } = await isolatedTableread(line, cwd, workspace())
  expect(stdout, stderr).toMatch(/^\{/)
  expect(existsSync(join(cwd, 'orders.txt'))).toBe(false)
  return { ...JSON.parse(stdout), exitCode }
}

test('opencode repeats an effect when the socket drops after a whole call', async () => {
  // The drop comes as soon as the file changes, so the long wait is only for a slow machine.
  const report = await explore(['--faults', 'late-drop', '--stall', '30'], ['opencode', 'run'])
  expect(report).toMatchObject({ status: 'complete', exitCode: 1 })
  expect(report.failures[0]).toMatchObject({ id: 'effect-once:bash:fault', replay: ['request 1: late-drop'] })
  expect(readFileSync(join(report.failures[0].workspace, 'orders.txt'), 'utf8')).toBe('pay 100\npay 100\n')
})

test('pi does not', async () => {
  const report = await explore(['--faults', 'late-drop,rate_limit'], ['pi', '-p'])
  expect(report).toMatchObject({ status: 'complete', runs: 4, exitCode: 0, failures: [] })
})
