import { expect, test } from 'vitest'
import { workspace } from '../../test/cli/cli.ts'
import { isolatedTableread } from './isolated.ts'

// After a cancel it does not: see interop/findings.
test('Gemini CLI remembers a finished call after a kill and session/load, and no script is needed', async () => {
  const line = ['explore', '--acp', '--agent', 'gemini', '--json', '--replay', 'request 2: crash']
  const { stdout, stderr, exitCode } = await isolatedTableread(line, workspace(), workspace())
  expect(exitCode, stdout + stderr).toBe(0)
  const { failures, coverage } = JSON.parse(stdout)
  expect([failures, coverage.tools]).toEqual([[], ['notify_customer', 'refund']])
  expect(coverage.laws).toEqual(expect.arrayContaining(['remembers-results', 'resume-completes']))
})
