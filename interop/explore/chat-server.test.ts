import { join } from 'node:path'
import { expect, test } from 'vitest'
import { workspace } from '../../test/cli/cli.ts'
import { isolatedTableread } from './isolated.ts'

const server = join(import.meta.dirname, 'chat/server.mjs')
const script = [{ call: { name: 'refund', args: { order: 42 } } }, 'Refunded.']

// The route that stores the history, and its cure, are in interop/findings.
test('an AI SDK chat route that takes the history from useChat is stuck after a disconnect during a tool', async () => {
  const flags = ['--json', '--url', 'http://127.0.0.1:{port}/api/chat', '--replay', 'tool refund: cancel']
  const line = ['explore', 's.json', ...flags, '--', 'node', server, '--stateless']
  const cwd = workspace({ 's.json': JSON.stringify(script) })
  const { stdout, stderr, exitCode } = await isolatedTableread(line, cwd, workspace())
  expect(exitCode, stderr).toBe(1)
  expect(JSON.parse(stdout).failures).toMatchObject([
    { law: 'usable-afterwards', message: expect.stringContaining('Tool result is missing for tool call') },
  ])
})
