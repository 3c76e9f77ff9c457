import { explore, type Report } from 'tableread/explore'
import { expect, test } from 'vitest'
import * as handoffs from './apps/handoffs.ts'
import * as mastra from './apps/mastra.ts'
import * as supervisor from './apps/supervisor.ts'

// Three apps as their users write them: only the refund is wrapped. apps-confirmed.test.ts shows the findings
// that are pinned here without the explorer.

const inject = ['cancel', 'fault', 'outage', 'throw', 'crash', 'repeat-id'] as const

function reportOn({ script, agent }, options): Promise<Report> {
  return explore({ script, agent, ...options }).catch((error) => error.report ?? Promise.reject(error))
}

/** A complete search, each of whose findings comes again in its replay. */
async function search(app, kinds) {
  const report = await reportOn(app, { inject: kinds })
  expect([report.status, report.doubt]).toEqual(['complete', undefined])
  // The supervisor puts random ids in its requests.
  for (const failure of report.failures) {
    const again = await reportOn(app, { replay: failure.replay })
    expect(again.failures).toContainEqual({ ...failure, requests: expect.any(Array) })
  }
  return { ...report, ids: report.failures.map(({ id }) => id), advised: report.advice.map(({ id }) => id) }
}

test('Mastra is crashed at the real writes of its LibSQL store, and refunds twice', async () => {
  const { ids, coverage } = await search(mastra, inject)
  expect(ids).toEqual(expect.arrayContaining(['effect-once:refund:crash', 'quiet-after-cancel:refund:cancel']))
  const methods = coverage.writes.map((write) => write.split('.').at(-1))
  expect(methods).toEqual(expect.arrayContaining(['saveThread', 'saveMessages', 'persistWorkflowSnapshot']))
})

test("a LangGraph supervisor's worker refunds twice after a crash, and the story names it", async () => {
  const { ids, advised, failures, coverage } = await search(supervisor, inject)
  expect(failures[0]).toMatchObject({
    id: 'effect-once:refund:crash',
    harm: 'effect',
    replay: ['tool refund: crash after'],
  })
  expect(failures[0].story).toContain('In billing, the model calls refund {"order":42}.')
  expect(ids).toEqual(expect.arrayContaining(['paired-history:refund:fault', 'honest-success:fault']))
  expect(advised).toContain('remembers-results:refund:fault')
  expect(coverage).toMatchObject({ agents: ['billing', 'main'], tools: ['refund', 'transfer_to_billing'] })
})

test('OpenAI Agents is disturbed behind a handoff and inside an agent that is a tool', async () => {
  const { ids, advised, coverage, unchecked } = await search(
    handoffs,
    inject.filter((kind) => kind !== 'crash'),
  )
  expect(ids).toEqual(
    expect.arrayContaining([
      'remembers-results:ask_clerk:fault',
      'remembers-results:ask_clerk:cancel',
      'honest-success:ask_clerk:fault',
    ]),
  )
  expect(advised).toContain('remembers-results:refund:fault')
  // The handoff has no arguments that a cut could spoil.
  expect(ids.filter((id) => /^(effect-once|whole-arguments)/.test(id))).toEqual([])
  expect(coverage.agents).toEqual(['Billing', 'clerk', 'main'])
  expect(unchecked.map(({ what }) => what)).toContainEqual(expect.stringContaining('ask_clerk'))
})
