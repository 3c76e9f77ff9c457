import { existsSync } from 'node:fs'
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

// opencode does: see interop/findings.
test('pi repeats no effect when the socket drops after a whole call', async () => {
  const report = await explore(['--faults', 'late-drop,rate_limit'], ['pi', '-p'])
  expect(report).toMatchObject({ status: 'complete', runs: 4, exitCode: 0, failures: [] })
})
