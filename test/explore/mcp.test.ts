import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import OpenAI from 'openai'
import { expect, test } from 'vitest'
import { explore } from '../../src/explore/index.ts'
import { call } from '../../src/index.ts'

const order = { type: 'object', properties: { order: { type: 'string' } }, required: ['order'] }
const tools = {
  refund: { description: 'Refunds an order.', input: order, result: 'Refunded.' },
  email: { description: 'Writes to the customer.', input: order, result: 'Sent.' },
}
const one = { tools: { refund: tools.refund }, steps: [call('refund', { order: 'A1' }), 'Done.'] }
const two = { tools, steps: [[call('refund', { order: 'A1' }), call('email', { order: 'A1' })], 'Done.'] }

/** Offers each tool as Claude Code does, and connects anew after any trouble unless it `keepsSession`. */
function agentWith({ retries = false, keepsSession = false, ownFetch = true, seen = [] } = {}) {
  return (world) => {
    const openai = new OpenAI({ apiKey: 'x', fetch: world.fetch, baseURL: world.baseURL })
    const messages = []
    let connected: Promise<Client> | undefined
    const connect = async () => {
      const client = new Client({ name: 'test', version: '1' })
      const options = ownFetch ? { fetch: world.fetch } : {}
      await client.connect(new StreamableHTTPClientTransport(new URL(world.mcpURL), options))
      return client
    }
    const client = () => (connected ??= connect())
    const run = async ({ name, arguments: args }, signal, isRetry = false) => {
      try {
        const asked = { name: name.replace('mcp__shop__', ''), arguments: JSON.parse(args) }
        const result = await (await client()).callTool(asked, undefined, { signal })
        if (result.isError) seen.push(`isError: ${result.content[0].text}`)
        return result.content[0].text
      } catch (error) {
        seen.push(`${error.code ?? error.cause?.code}: ${error.message}`)
        if (!keepsSession) connected = undefined
        if (retries && !isRetry && !signal.aborted) return run({ name, arguments: args }, signal, true)
        return `It is not known whether the call took effect: ${error.message}`
      }
    }
    return async (content, { signal }) => {
      messages.push({ role: 'user', content })
      const offered = (await (await client()).listTools()).tools.map(({ name, description, inputSchema }) => ({
        type: 'function',
        function: { name: `mcp__shop__${name}`, description, parameters: inputSchema },
      }))
      for (let turn = 0; turn < 10; turn++) {
        const reply = await openai.chat.completions.create({ model: 'm', messages, tools: offered }, { signal })
        const { message } = reply.choices[0]
        messages.push(message)
        if (!message.tool_calls) return message.content
        const results = await Promise.all(message.tool_calls.map((each) => run(each.function, signal)))
        for (const [at, content] of results.entries())
          messages.push({ role: 'tool', tool_call_id: message.tool_calls[at].id, content })
      }
      throw new Error('Too many turns.')
    }
  }
}

const reportOf = (options) => explore(options).catch((error) => error.report ?? Promise.reject(error))

async function effectsByLabel(options) {
  const runs = {}
  const check = (run) => {
    runs[run.replay.join(' + ')] = run.effects.map(({ name }) => name).join()
  }
  return { runs, report: await reportOf({ ...options, check }) }
}

test('each fault reaches the client in its own way, with exactly its effect', async () => {
  const seen = []
  const { runs, report } = await effectsByLabel({
    script: one,
    agent: agentWith({ seen }),
    inject: ['tool-fault', 'throw'],
  })
  expect(runs).toEqual({
    '': 'refund',
    'tool refund: throw': '',
    'tool refund: reply lost': 'refund',
    'tool refund: never answers': '',
    'tool refund: error result': '',
    'tool refund: server error': '',
    'tool refund: session lost': '',
    'tool refund: server dies': '',
    'tool refund: server dies after': 'refund',
  })
  expect([...new Set(seen)].toSorted()).toEqual([
    expect.stringMatching(/^-32001: .*timed out/),
    expect.stringMatching(/^-32603: .*refund is unavailable/),
    expect.stringMatching(/^404: .*Session not found/),
    expect.stringMatching(/^500: .*Internal server error/),
    'ECONNRESET: fetch failed',
    'isError: refund is unavailable.',
  ])
  expect(report).toMatchObject({ failures: [], coverage: { tools: ['refund'] } })
})

test('the global fetch reaches the stand-in, and its calls have orders', async () => {
  const { runs, report } = await effectsByLabel({ script: two, agent: agentWith({ ownFetch: false }), disruptions: 0 })
  expect(Object.values(runs).toSorted()).toEqual(['email,refund', 'refund,email'])
  expect(report.failures).toEqual([])
})

test('a server that dies takes its other calls with it', async () => {
  const replay = ['tool refund: server dies after']
  const { runs } = await effectsByLabel({ script: two, agent: agentWith(), replay })
  expect(runs[replay[0]]).toBe('refund')
})

test('a retry after a lost reply is found, under the name that the script uses', async () => {
  const replay = ['tool refund: server dies after']
  const { failures } = await reportOf({ script: one, agent: agentWith({ retries: true }), replay })
  expect(failures).toMatchObject([{ law: 'effect-once', message: 'refund took effect twice.' }])
  expect(failures[0].story).toContain('refund gets no reply, because its server dies and is started again.')
})

test('a client that keeps a lost session is found', async () => {
  const { failures } = await reportOf({ script: one, agent: agentWith({ keepsSession: true }), inject: ['tool-fault'] })
  expect(failures).toMatchObject([{ message: expect.stringContaining('Session not found') }])
})

test('an agent that leaves the checking of arguments to the server gets no false alarm', async () => {
  const seen = []
  const report = await reportOf({ script: two, agent: agentWith({ seen }), inject: ['bad-reply', 'cancel', 'reshape'] })
  expect(report.failures).toEqual([])
  expect(seen).toContainEqual(expect.stringContaining('do not fit the input of email'))
})

test('an agent that never connects is told how to', async () => {
  const agent = (world) => async (content) => {
    const openai = new OpenAI({ apiKey: 'x', fetch: world.fetch })
    const messages = [{ role: 'user', content }]
    for (;;) {
      const { message } = (await openai.chat.completions.create({ model: 'm', messages })).choices[0]
      if (!message.tool_calls) return
      messages.push(message, { role: 'tool', tool_call_id: message.tool_calls[0].id, content: 'No such tool.' })
    }
  }
  await expect(explore({ script: one, agent })).rejects.toThrow(/never ran refund[\s\S]*world\.mcpURL/)
})

test("a step that uses the agent's name for a tool is told to use the script's", async () => {
  const script = { ...one, steps: [call('mcp__shop__refund', { order: 'A1' }), 'Done.'] }
  await expect(explore({ script, agent: agentWith() })).rejects.toThrow(/is the script's tool "refund"/)
})
