import { Agent, MCPServerStreamableHttp, MemorySession, OpenAIChatCompletionsModel, Runner } from '@openai/agents'
import OpenAI from 'openai'
import { call } from 'tableread'
import { explore } from 'tableread/explore'
import { expect, test } from 'vitest'

const input = { type: 'object', properties: { order: { type: 'string' } }, required: ['order'] }
const script = {
  tools: { refund: { description: 'Refunds an order.', input, result: 'Refunded.' } },
  steps: [call('refund', { order: 'A1' }), 'Done.'],
}

function agentThat(connects: 'once' | 'for each message') {
  return (world) => {
    const client = new OpenAI({ fetch: world.fetch, baseURL: world.baseURL, apiKey: 'test' })
    const model = new OpenAIChatCompletionsModel(client, 'gpt-5.5')
    const runner = new Runner({ tracingDisabled: true })
    const session = new MemorySession()
    let shop: MCPServerStreamableHttp | undefined
    return async (message, { signal }) => {
      if (!shop || connects === 'for each message') {
        shop = new MCPServerStreamableHttp({ name: 'shop', url: world.mcpURL })
        await shop.connect()
      }
      const agent = new Agent({
        name: 'Support',
        model,
        mcpServers: [shop],
        mcpConfig: { includeServerInToolNames: true },
      })
      await runner.run(agent, message, { session, signal })
    }
  }
}

async function search(agent) {
  const runs = {}
  const offered = new Set()
  const check = ({ replay, effects, requests }) => {
    const result = requests[1]?.items.find(({ type }) => type === 'result')
    runs[replay.join()] = [effects.length, result?.content]
    offered.add(requests[0].raw.body.tools[0].function.name)
  }
  const report = await explore({ script, agent, inject: ['tool-fault'], check }).catch(
    (error) => error.report ?? Promise.reject(error),
  )
  return { runs, report, offered: [...offered] }
}

test("OpenAI Agents gets each of MCP's faults, and a lost session ends its conversation for good", async () => {
  const { runs, report, offered } = await search(agentThat('once'))
  const tryAgain = expect.stringContaining('Please try again')
  expect(offered).toEqual(['mcp_shop__refund'])
  // The effects of each run, and what the model was told. It is not asked again once the session is gone.
  expect(runs).toEqual({
    '': [1, 'Refunded.'],
    'tool refund: reply lost': [1, tryAgain],
    'tool refund: never answers': [0, tryAgain],
    'tool refund: error result': [0, 'refund is unavailable.'],
    'tool refund: server error': [0, tryAgain],
    'tool refund: session lost': [0, undefined],
    'tool refund: server dies': [0, undefined],
    'tool refund: server dies after': [1, undefined],
  })
  expect(report.failures).toMatchObject([
    {
      law: 'usable-afterwards',
      message: expect.stringContaining('Session not found'),
      replay: ['tool refund: session lost'],
    },
  ])
})

test('it passes when it connects for each message', async () => {
  const { report } = await search(agentThat('for each message'))
  expect(report).toMatchObject({ status: 'complete', runs: 8, failures: [] })
})
