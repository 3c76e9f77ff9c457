import assert from 'node:assert/strict'
import { once } from 'node:events'
import { type AddressInfo, createServer } from 'node:net'
import { join } from 'node:path'
import { execa } from 'execa'
import { call } from '../../../src/index.ts'
import { fileAppears, stage, until } from './stage.ts'

const probe = createServer().listen(0, '127.0.0.1')
await once(probe, 'listening')
const { port } = probe.address() as AddressInfo
await once(probe.close(), 'close')

const { provider, options } = await stage({ steps: [call('refund', { order: 42 })] })
const route = join(import.meta.dirname, '../../explore/chat/server.mjs')
const server = execa('node', [route], { ...options, env: { ...options.env, PORT: String(port) } })
const post = (text: string, signal?: AbortSignal) =>
  fetch(`http://127.0.0.1:${port}/api/chat`, {
    method: 'POST',
    body: JSON.stringify({ id: 'chat', messages: [{ id: text, role: 'user', parts: [{ type: 'text', text }] }] }),
    signal,
  })

const tab = new AbortController()
await until('the server', () => post('Help.', tab.signal).catch(() => false))
await fileAppears('refunds.txt')
tab.abort()
await fileAppears('chat.json')
assert.match(await (await post('Are you still there?')).text(), /Tool result is missing for tool call/)
server.kill()
await server
await provider.close()
