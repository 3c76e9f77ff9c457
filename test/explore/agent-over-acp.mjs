// The agent of agent.mjs behind the Agent Client Protocol. It takes the flaw as its argument, and its tool over MCP.
import { randomUUID } from 'node:crypto'
import { Readable, Writable } from 'node:stream'
import { agent, ndJsonStream } from '@agentclientprotocol/sdk'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { createAgent } from './agent.mjs'

const sessions = new Map()

agent()
  .onRequest('initialize', () => ({ protocolVersion: 1, agentCapabilities: { mcpCapabilities: { http: true } } }))
  .onRequest('session/new', async ({ params }) => {
    const mcp = new Client({ name: 'agent', version: '1' })
    await mcp.connect(new StreamableHTTPClientTransport(new URL(params.mcpServers[0].url)))
    const refund = async (args) => (await mcp.callTool({ name: 'refund', arguments: args })).content[0].text
    const setup = { fetch, baseURL: process.env.OPENAI_BASE_URL, tools: { refund }, flaw: process.argv[2] }
    const sessionId = randomUUID()
    sessions.set(sessionId, createAgent(setup))
    return { sessionId }
  })
  .onRequest('session/prompt', async ({ params }) => {
    await sessions.get(params.sessionId)(params.prompt[0].text)
    return { stopReason: 'end_turn' }
  })
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)))
