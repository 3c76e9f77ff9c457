import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { workspace } from '../../test/cli/cli.ts'
import { repository } from '../clis/isolated.ts'
import { isolatedTableread } from './isolated.ts'

const shell = (command: string) => [{ call: { name: 'bash', args: { command } } }, 'Noted.']
const served = {
  tools: { refund: { description: 'Refunds an order.' } },
  steps: [{ call: { name: 'refund' } }, 'Done.'],
}

/** Gives the report, and what the last run's requests were. */
async function explore(script: unknown, line: string, flags: string[]) {
  const [agent = '', ...args] = line.split(' ')
  const seen = join(workspace(), 'requests.json')
  const law = `export default (run) => process.getBuiltinModule('fs').writeFileSync(${JSON.stringify(seen)}, JSON.stringify(run.requests))`
  const cwd = repository({ 's.json': JSON.stringify(script), 'law.mjs': law })
  const own = ['--json', '--agent', agent, '--check', 'law.mjs', ...flags]
  const command = [agent, ...args, 'Note the order.']
  const { stdout, stderr } = await isolatedTableread(['explore', 's.json', ...own, '--', ...command], cwd, workspace())
  expect(stdout, stderr).toMatch(/^\{/)
  const report = JSON.parse(stdout)
  expect(report.doubt).toBeUndefined()
  return { ...report, requests: JSON.parse(readFileSync(seen, 'utf8')) }
}

test('pi is killed during a tool, resumed, and tells the model that the call has no result', async () => {
  const report = await explore(shell('echo pay >> orders.txt; sleep 2'), 'pi -p', ['--replay', 'tool bash: crash'])
  expect(report.failures).toEqual([])
  expect(report.coverage.laws).toEqual(expect.arrayContaining(['resume-completes', 'paired-history']))
  expect(JSON.stringify(report.requests[1].items)).toMatch(/Note the order.*No result provided.*Please go on/)
})

test.each([
  ['codex exec --json', 'responses'],
  ['claude -p', 'anthropic'],
  ['gemini -p', 'gemini'],
  ['opencode run', 'anthropic'],
  ['pi -p', 'responses'],
])("%s is given the script's tools, and continues its conversation, over %s", async (line, protocol) => {
  const { failures, coverage, requests } = await explore(served, line, ['--protocol', protocol, '--disruptions', '0'])
  expect([failures, coverage.tools, requests.at(-1).protocol]).toEqual([[], ['refund'], protocol])
  expect(JSON.stringify(requests.at(-1).items)).toMatch(/Note the order.*"result".*Are you still there/)
})
