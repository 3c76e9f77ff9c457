import { join } from 'node:path'
import { expect, test } from 'vitest'
import { workspace } from '../../test/cli/cli.ts'
import { isolatedTableread } from './isolated.ts'

const server = join(import.meta.dirname, 'chat/server.mjs')
const script = [{ call: { name: 'refund', args: { order: 42 } } }, 'Refunded.']

async function explore(flags: string[], habits: string[]) {
  const own = ['--json', '--jobs', '2', '--url', 'http://127.0.0.1:{port}/api/chat', ...flags]
  const line = ['explore', 's.json', ...own, '--', 'node', server, ...habits]
  const cwd = workspace({ 's.json': JSON.stringify(script) })
  const { stdout, stderr, exitCode } = await isolatedTableread(line, cwd, workspace())
  expect(stdout, stderr).toMatch(/^\{/)
  return { ...JSON.parse(stdout), exitCode }
}

const broken = {
  law: 'usable-afterwards',
  message: expect.stringContaining('Tool result is missing for tool call'),
}

test('an AI SDK chat route takes no more messages after a disconnect during a tool', async () => {
  expect(await explore(['--inject', 'cancel'], [])).toMatchObject({ exitCode: 1, failures: [broken] })
})

test('so does one that takes the history from useChat', async () => {
  const report = await explore(['--replay', 'tool refund: cancel'], ['--stateless'])
  expect(report).toMatchObject({ exitCode: 1, failures: [broken] })
})

test('ignoreIncompleteToolCalls cures it', async () => {
  const report = await explore(['--inject', 'cancel'], ['--cure'])
  expect(report).toMatchObject({ status: 'complete', exitCode: 0, failures: [] })
  expect(report.coverage.points).toContain('tool refund')
  expect(report.coverage.laws).toEqual(expect.arrayContaining(['usable-afterwards', 'remembers-results']))
})
