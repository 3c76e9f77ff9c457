import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { blocksIn } from '../project/pages.ts'
import { bin, firstLine, tableread, workspace } from './cli.ts'

const [{ code: script }] = blocksIn([{ path: '', text: readFileSync('docs/mcp.md', 'utf8') }], /^yaml$/)
const sdk = (path) => JSON.stringify(import.meta.resolve(`@modelcontextprotocol/sdk/client/${path}.js`))

/** It connects anew after an error, and tries the call once more. */
const agent = `
import { Client } from ${sdk('index')}
import { StdioClientTransport } from ${sdk('stdio')}
import { StreamableHTTPClientTransport } from ${sdk('streamableHttp')}
const { TABLEREAD_MCP_URL, OPENAI_BASE_URL } = process.env
async function connect() {
  const client = new Client({ name: 'test', version: '1' })
  await client.connect(process.argv[2] === 'stdio'
    ? new StdioClientTransport({ command: process.execPath, args: [${JSON.stringify(bin)}, 'mcp'], env: { TABLEREAD_MCP_URL } })
    : new StreamableHTTPClientTransport(new URL(TABLEREAD_MCP_URL)))
  return client
}
const client = await connect()
const tools = (await client.listTools()).tools.map(({ name, description, inputSchema }) =>
  ({ type: 'function', function: { name: 'shop_' + name, description, parameters: inputSchema } }))
const messages = [{ role: 'user', content: 'Refund A1.' }]
for (;;) {
  const body = JSON.stringify({ model: 'm', messages, tools })
  const { message } = (await (await fetch(OPENAI_BASE_URL + '/chat/completions', { method: 'POST', body })).json()).choices[0]
  if (!message.tool_calls) process.exit()
  const [{ id, function: { name, arguments: args } }] = message.tool_calls
  const call = { name: name.slice('shop_'.length), arguments: JSON.parse(args) }
  const result = await client.callTool(call).catch(async (error) =>
    /Connection closed|fetch failed/.test(error.message) ? (await connect()).callTool(call) : { content: [{ text: error.message }] })
  messages.push(message, { role: 'tool', tool_call_id: id, content: result.content[0].text })
}`
const files = { 's.yaml': script, 'agent.mjs': agent }

test.each(['http', 'stdio'])(
  'run serves the tools on %s, and its transcript has the calls and still opens',
  async (how) => {
    const cwd = workspace(files)
    const ran = await tableread(
      ['run', 's.yaml', '--transcript', 't.json', '--', process.execPath, 'agent.mjs', how],
      cwd,
    )
    expect(ran).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('Tool refund ran 1 time') })
    const time = expect.any(Number)
    expect(JSON.parse(readFileSync(join(cwd, 't.json'), 'utf8'))).toMatchObject({
      version: 1,
      toolCalls: [
        { name: 'refund', args: { order: 'A1' }, result: 'Refunded.', afterRequest: 1, startedAt: time, endedAt: time },
      ],
    })
    expect(await tableread(['timeline', 't.json'], cwd)).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('shop_refund'),
    })
  },
  60_000,
)

// Each fault is tried once. Only those after the effect make a retry repeat it, and the relay outlives a lost reply.
test.each([
  ['http', 7, 'tool refund: reply lost'],
  ['stdio', 5, 'tool refund: server dies after'],
])(
  'explore of a command on %s plays at least %d runs, and finds the retry after "%s"',
  async (how, runs, label) => {
    const args = ['explore', 's.yaml', '--inject', 'tool-fault', '--json', '--', process.execPath, 'agent.mjs', how]
    const { stdout, exitCode } = await tableread(args, workspace(files), { TMPDIR: workspace() })
    expect(exitCode).toBe(1)
    const { failures, coverage, ...report } = JSON.parse(stdout)
    expect(failures).toMatchObject([{ message: 'refund took effect twice.', replay: [label] }])
    expect(coverage.tools).toEqual(['refund'])
    expect(report.runs).toBeGreaterThanOrEqual(runs)
  },
  120_000,
)

test('each session of serve has its own tools and calls', async () => {
  const server = tableread(['serve'])
  const url = await firstLine(server)
  const open = async () => (await fetch(`${url}/_tableread/sessions`, { method: 'POST', body: script })).json()
  const [used, other] = [await open(), await open()]
  const client = new Client({ name: 'test', version: '1' })
  await client.connect(new StreamableHTTPClientTransport(new URL(used.env.TABLEREAD_MCP_URL)))
  await client.callTool({ name: 'refund', arguments: { order: 'A1' } })
  await client.close()
  const callsOf = async ({ controlUrl }) => (await (await fetch(`${controlUrl}/tool-calls`)).json()).toolCalls
  expect([await callsOf(used), await callsOf(other)]).toMatchObject([[{ name: 'refund' }], []])
  server.kill('SIGINT')
  expect((await server).stderr).toContain('Tool call 1 (refund) answered')
}, 60_000)

test('mcp serves a file by itself, keeps stdout for the protocol, and ends with stdin', async () => {
  const cwd = workspace({
    's.mjs': "console.log('Loading.'); export default { steps: [], tools: { look: { result: 'Here.' } } }",
  })
  const input = `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'look' } })}\r\n`
  const { stdout } = await execa(process.execPath, [bin, 'mcp', 's.mjs'], { cwd, input, extendEnv: false })
  expect(JSON.parse(stdout)).toMatchObject({ id: 1, result: { content: [{ text: 'Here.' }] } })
}, 60_000)

test.each([
  [[], {}, 'TABLEREAD_MCP_URL is not set'],
  [['s.yaml'], {}, 's.yaml has no tools'],
  [[], { TABLEREAD_MCP_URL: 'here' }, 'no HTTP URL'],
])('mcp %j with %j is refused', async (args, env, text) => {
  const ended = await tableread(['mcp', ...args], workspace({ 's.yaml': '- Hi.' }), env)
  expect(ended).toMatchObject({ exitCode: 2, stdout: '', stderr: expect.stringContaining(text) })
})
