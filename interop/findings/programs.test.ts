// The entries on coding agents and servers. See entries.ts.

import { join } from 'node:path'
import type { Report } from 'tableread/explore'
import { describe, expect, test } from 'vitest'
import { workspace } from '../../test/cli/cli.ts'
import { repository } from '../clis/isolated.ts'
import { isolatedNode, isolatedTableread } from '../explore/isolated.ts'
import { entries, idsFor, interop, pin } from './entries.ts'

const shell = (command: string) => [{ call: { name: 'bash', args: { command } } }, 'Done.']
const refund = [{ call: { name: 'refund', args: { order: 42 } } }, 'Done.']
const cancels = ['--inject', 'cancel', '--jobs', '2']
const route = join(interop, 'explore/chat/server.mjs')
const chat = [...cancels, '--url', 'http://127.0.0.1:{port}/api/chat', '--', 'node', route]
const pi = ['--replay', 'tool bash: cancel', '--agent', 'pi', '--', 'pi', '-p', '{message}']
// Without --title, it asks the model for one, at any point of the story.
const opencode = ['--agent', 'opencode', '--', 'opencode', 'run', '--title', 'Help', '{message}']

const cases = {
  'opencode-repeat': {
    script: shell('echo pay >> orders.txt'),
    // The drop comes as soon as the file changes, so the long wait is only for a slow machine.
    line: ['--faults', 'late-drop', '--stall', '30', ...opencode],
  },
  'pi-interrupt': {
    script: shell('touch begun; sleep 4'),
    line: ['--cancel-signal', 'SIGINT', ...pi],
    cured: ['--cancel-signal', 'SIGTERM', ...pi],
  },
  'ai-sdk-disconnect': { script: refund, line: chat, cured: [...chat, '--cure'], folder: join(interop, '..') },
  'gemini-cancel': {
    script: { steps: refund, tools: { refund: {} } },
    line: [...cancels, '--acp', '--agent', 'gemini'],
  },
}

describe.each(idsFor('programs'))('%s', (id) => {
  const { script, line, cured, folder = interop } = cases[id]

  async function explored(flags: string[]): Promise<Report> {
    const args = ['explore', 's.json', '--json', '--input', 'Help.', ...flags]
    const cwd = repository({ 's.json': JSON.stringify(script) })
    const { stdout, stderr, exitCode } = await isolatedTableread(args, cwd, workspace())
    expect(stdout, stderr).toMatch(/^\{/)
    const report = JSON.parse(stdout)
    expect([report.doubt, exitCode]).toEqual([undefined, report.failures.length > 0 ? 1 : 0])
    return report
  }

  test('the explorer finds it', async () => pin(id, await explored(line), folder))

  test('a written script confirms it', async () => {
    const program = join(import.meta.dirname, 'written', `${id}.ts`)
    const { exitCode, stderr } = await isolatedNode([program], repository(), workspace())
    expect(exitCode, stderr).toBe(0)
  })

  if (!entries[id].cure) return
  test('the cure holds', async () => {
    const { failures, coverage } = await explored(cured)
    expect(failures).toEqual([])
    expect(coverage.laws).toContain(entries[id].law)
    expect(coverage.points).toContain(`tool ${script[0].call.name}`)
  })
})
