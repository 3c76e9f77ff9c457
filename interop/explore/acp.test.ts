import { expect, test } from 'vitest'
import { workspace } from '../../test/cli/cli.ts'
import { isolatedTableread } from './isolated.ts'

async function explore(agent: string, flags: string[]) {
  const line = ['explore', '--acp', '--agent', agent, '--json', ...flags]
  const { stdout, stderr, exitCode } = await isolatedTableread(line, workspace(), workspace())
  expect(stdout, stderr).toMatch(/^\{/)
  return { ...JSON.parse(stdout), exitCode }
}

test('Gemini CLI forgets a finished refund after a cancel, and no script is needed to see it', async () => {
  const report = await explore('gemini', ['--inject', 'cancel', '--jobs', '2'])
  expect(report).toMatchObject({ exitCode: 1, coverage: { tools: ['notify_customer', 'refund'] } })
  expect(report.doubt).toBeUndefined()
  const forgotten = report.failures.find(({ id }) => id === 'remembers-results:refund:cancel')
  expect(forgotten).toMatchObject({ harm: 'lost', replay: [expect.stringMatching(/^request 2: .*cancel/)] })
})

test('Gemini CLI remembers it after a kill and session/load', async () => {
  const report = await explore('gemini', ['--replay', 'request 2: crash'])
  expect(report).toMatchObject({ exitCode: 0, failures: [] })
  expect(report.coverage.laws).toEqual(expect.arrayContaining(['remembers-results', 'resume-completes']))
})
