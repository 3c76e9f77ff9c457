import { execFile, spawn } from 'node:child_process'
import { pbkdf2 } from 'node:crypto'
import { once } from 'node:events'
import { createServer, get } from 'node:http'
import { connect, createServer as createNetServer } from 'node:net'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { promisify } from 'node:util'
import { Worker } from 'node:worker_threads'
import { gzip } from 'node:zlib'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { call } from 'tableread'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { chat, ids, search } from './chat.ts'

const script = [call('refund', { order: 42 }), 'Refunded.']
const web = createServer((_, response) => setTimeout(() => response.end('token'), 20))
const echo = createNetServer((socket) => socket.on('data', (data) => setTimeout(() => socket.end(data), 20)))
const portOf = (server) => server.address().port
beforeAll(() => Promise.all([web, echo].map((server) => once(server.listen(0, '127.0.0.1'), 'listening'))))
afterAll(() => {
  web.close().closeAllConnections()
  echo.close()
})

const work = {
  fetch: async () => (await fetch(`http://127.0.0.1:${portOf(web)}/token`)).text(),
  'node:http': async () => text((await once(get(`http://127.0.0.1:${portOf(web)}/token`), 'response'))[0]),
  'a socket': () =>
    text(
      connect(portOf(echo), '127.0.0.1')
        .end('ping')
        .on('error', () => {}),
    ),
  'a child process': () => promisify(execFile)('sh', ['-c', 'sleep 0.02']),
  'a worker thread': () => once(new Worker('', { eval: true }), 'exit'),
  gzip: () => promisify(gzip)('text '.repeat(100_000)),
  'a slow hash': () => promisify(pbkdf2)('word', 'salt', 20_000, 32, 'sha256'),
}

/** It works before each request, under a watchdog that virtual time must not set off. */
function agentWith(before, paysAgain = false) {
  return (world) => {
    const fetch = async (url, init) => {
      const signal = AbortSignal.timeout(10_000)
      await before()
      signal.throwIfAborted()
      return world.fetch(url, init)
    }
    const refund = world.tool('refund', () => 'Paid.')
    return chat(
      { ...world, fetch },
      { refund: paysAgain ? async (args) => (await refund(args)) && refund(args) : refund },
    )
  }
}

describe.each(Object.entries(work))('%s outside a tool', (_, before) => {
  test('is waited for', async () => {
    const { doubt, failures, coverage } = await search({ script, agent: agentWith(before), inject: ['throw'] })
    expect([doubt, failures, coverage.moves]).toEqual([undefined, [], ['throw']])
  })
})

test('a bug behind real I/O is found', async () => {
  const report = await search({ script, agent: agentWith(work['node:http'], true), disruptions: 0 })
  expect(ids(report.failures)).toEqual(['effect-once:refund:undisturbed'])
})

test('a child that each run leaves running holds nothing up, and is ended', async () => {
  const children = []
  const agent = (world) => {
    children.push(spawn('sh', ['-c', 'exec sleep 60']))
    return agentWith(work['a child process'])(world)
  }
  const { doubt, failures, unchecked } = await search({ script, agent, inject: ['throw'] })
  expect([doubt, failures, children.filter(({ killed }) => !killed)]).toEqual([undefined, [], []])
  expect(unchecked.map(({ what }) => what)).toContain('orders that depend on the process sh -c exec sleep 60')
}, 30_000)

describe('a stdio MCP server', () => {
  const server = join(import.meta.dirname, '../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js')
  async function connected() {
    const client = new Client({ name: 'test', version: '1' })
    const args = [server, import.meta.dirname]
    await client.connect(new StdioClientTransport({ command: process.execPath, args, stderr: 'ignore' }))
    return client
  }
  const name = 'list_allowed_directories'
  const through = (world, client) =>
    chat(world, { [name]: async () => (await client.callTool({ name })).content[0].text })
  const options = { script: [call(name, {}), 'Done.'], inject: ['cancel'], readOnly: [name] }

  test('may be shared by all runs', async () => {
    const client = await connected()
    const report = await search({ ...options, agent: (world) => through(world, client) }).finally(() => client.close())
    expect(report).toMatchObject({ status: 'complete', failures: [], coverage: { tools: [name] } })
  })

  test('may be started by the first run, and kept', async () => {
    let client: unknown
    const agent = async (world) => {
      client ??= await connected()
      return through(world, client)
    }
    const report = await search({ ...options, agent }).finally(() => client.close())
    expect(report).toMatchObject({ status: 'complete', failures: [] })
  })

  test('may be started for each run, and closed', async () => {
    const clients = []
    async function agent(world) {
      const client = await connected()
      clients.push(client)
      return { send: through(world, client), close: () => client.close() }
    }
    expect(await search({ ...options, agent })).toMatchObject({ status: 'complete', failures: [] })
    expect(clients.filter(({ transport }) => transport).length).toBe(0)
  }, 60_000)
})
