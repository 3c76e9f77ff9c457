// The entries on TypeScript frameworks. See entries.ts.

import { join } from 'node:path'
import { call, cut, say } from 'tableread'
import { explore, type Report } from 'tableread/explore'
import { describe, expect, test } from 'vitest'
import { importChanged, sidesOf } from '../../test/explore/manual.ts'
import * as mastra from '../frameworks/apps/mastra.ts'
import langchain from '../frameworks/subjects/langchain.ts'
import openaiAgents from '../frameworks/subjects/openai-agents.ts'
import { resumedAfterDyingInTool, withStockTools, written } from '../frameworks/written.ts'
import { entries, idsFor, interop, pin } from './entries.ts'

const folder = join(interop, 'frameworks')
const refund = call('refund', { order: 42, amount: 100 })
const paid = [refund, 'It is paid.']

async function withDiff({ agent, diff }) {
  const { before, after } = sidesOf(diff)
  const cured = await importChanged([join(interop, agent)], before, after, join(folder, 'node_modules'))
  return withStockTools(cured.default)
}

function withKey(build, idempotencyKey) {
  return (world) => build({ ...world, tool: (name, body) => world.tool(name, body, { idempotencyKey }) })
}

const cases = {
  'langchain-cut-arguments': {
    agent: withStockTools(langchain),
    async confirm(agent) {
      const cutRefund = call('refund', '{"order":42,"amount":10', { partial: true })
      const { send, effects } = await written(agent, [cutRefund, 'Done.'])
      await send()
      expect(effects).toEqual([['refund', { order: 42, amount: 10 }]])
    },
    cured: withDiff,
  },
  'langgraph-crash': {
    agent: withStockTools(langchain),
    async confirm(agent) {
      const { effects } = await resumedAfterDyingInTool(agent, paid)
      expect(effects.map(([name]) => name)).toEqual(['refund', 'refund'])
    },
    cured: () => withKey(withStockTools(langchain), (_, config) => config.toolCall.id ?? expect.unreachable()),
  },
  'mastra-crash': {
    agent: mastra.agent,
    script: mastra.script,
    async confirm(agent) {
      const { effects, provider } = await resumedAfterDyingInTool(agent, { follow: 'history', steps: mastra.script })
      expect(provider.requests[1].items.filter(({ type }) => type === 'call')).toEqual([])
      expect(effects.map(([name]) => name)).toEqual(['refund', 'refund'])
    },
    cured: () => withKey(mastra.agent, ({ order }) => order),
  },
  'openai-agents-cut-stream': {
    agent: withStockTools(openaiAgents),
    async confirm(agent) {
      const { send, provider } = await written(agent, [[say('It is'), cut('close')]])
      await send()
      expect(provider.requests).toMatchObject([{ outcome: 'cut' }])
    },
    cured: withDiff,
  },
}

describe.each(idsFor('frameworks'))('%s', (id) => {
  const entry = entries[id]
  const { agent, script = paid, confirm, cured } = cases[id]
  const replayed = (agent): Promise<Report> =>
    explore({ input: 'Help.', script, agent, replay: entry.replay }).catch((e) => e.report ?? Promise.reject(e))

  test('the explorer finds it', async () => pin(id, await replayed(agent), folder))

  test('a written script confirms it', () => confirm(agent))

  if (!entry.cure) return
  test('the cure holds in that run', async () => {
    const { doubt, failures, coverage } = await replayed(await cured(entry))
    expect([doubt, failures]).toEqual([undefined, []])
    expect(coverage.moves).toHaveLength(1)
  })
})
