import { join } from 'node:path'
import { call } from 'tableread'
import { explore } from 'tableread/explore'
import { describe, expect, test, vi } from 'vitest'
import { tableread, workspace } from '../cli/cli.ts'
import { createAgent } from './agent.mjs'

// One suite of broken agents, on every host. A new host is a row in `hosts`. A new flaw is a line in agent.mjs and a
// row in `flaws`.

const script = [call('refund', { amount: 100 }), 'Done.']

/** `search` gives the report. A host in real time tries only `faults`, because each of its runs is a process. */
const hosts = [
  {
    name: 'in process',
    can: ['send a second message'],
    search({ flaw, inject }) {
      const agent = (world) => {
        const tools = { refund: world.tool('refund', () => 'Paid.') }
        return createAgent({ fetch: world.fetch, baseURL: world.baseURL, tools, flaw })
      }
      return explore({ script, agent, inject }).catch((error) => error.report ?? Promise.reject(error))
    },
  },
  {
    name: 'as a command',
    can: [],
    async search({ flaw, faults, inject }) {
      const flags = ['--json', '--jobs', '2', '--stall', '0.1', '--faults', faults, '--inject', inject.join()]
      const command = [process.execPath, join(import.meta.dirname, 'agent.mjs'), flaw]
      const cwd = workspace({ 'script.json': JSON.stringify(script) })
      const args = ['explore', 'script.json', ...flags, '--', ...command]
      const { stdout, stderr, exitCode } = await tableread(args, cwd, { TMPDIR: workspace() })
      expect(stdout, stderr).toMatch(/^\{/)
      const report = JSON.parse(stdout)
      expect(exitCode).toBe(report.failures.length > 0 ? 1 : 0)
      return report
    },
  },
  {
    name: 'over ACP',
    can: ['send a second message'],
    search({ flaw, faults, inject }) {
      const command = [process.execPath, join(import.meta.dirname, 'agent-over-acp.mjs'), flaw]
      const served = { tools: { refund: { result: 'Paid.' } }, steps: script }
      const options = { script: served, acp: true, command, workspace: workspace(), faults: faults.split(','), inject }
      vi.stubEnv('TMPDIR', workspace())
      return explore(options)
        .catch((error) => error.report ?? Promise.reject(error))
        .finally(vi.unstubAllEnvs)
    },
  },
]

/** Each flaw, the finding that it must cause as `law:tool:kind`, the faults that show it, and what a host needs. */
const flaws = [
  ['repairs cut arguments', 'whole-arguments:refund:fault', 'length'],
  ['starts over after an error', 'effect-once:refund:fault', 'server'],
  ['starts over when its retry fails too', 'effect-once:refund:outage', 'server'],
  ['runs the calls of a reply that it throws away', 'effect-once:refund:fault', 'close'],
  ['keeps the calls of a cut reply', 'paired-history:refund:fault', 'close'],
  ['swallows errors', 'honest-success:fault', 'auth'],
  ['takes a cut answer for a whole one', 'honest-success:fault', 'length'],
  ['retries at once', 'retry-after:fault', 'rate_limit'],
  ['asks for ever after a refused key', 'terminates:fault', 'auth'],
  ['drops a failed exchange', 'remembers-results:refund:fault', 'auth', 'send a second message'],
  ['stays busy after an error', 'usable-afterwards:fault', 'auth', 'send a second message'],
].map(([flaw, id, faults, needs]) => ({ flaw, id, faults, needs }))

describe.each(hosts)('$name', ({ can, search }) => {
  test('the sound agent passes under every fault that shows a flaw', async () => {
    const faults = [...new Set(flaws.map(({ faults }) => faults))].join()
    expect(await search({ flaw: 'none', faults, inject: ['fault', 'outage'] })).toMatchObject({
      status: 'complete',
      failures: [],
    })
  })

  const visible = flaws.filter(({ needs }) => !needs || can.includes(needs))
  test.each(visible)('an agent that $flaw is reported as $id', async ({ flaw, id, faults }) => {
    const { status, failures } = await search({ flaw, faults, inject: id.split(':').slice(-1) })
    expect([status, failures.map((failure) => failure.id)]).toEqual(['complete', expect.arrayContaining([id])])
  })
})
