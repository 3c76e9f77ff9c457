import assert from 'node:assert/strict'
import { Readable, Writable } from 'node:stream'
import { client, ndJsonStream, PROTOCOL_VERSION } from '@agentclientprotocol/sdk'
import { execa } from 'execa'
import { call, gate } from '../../../src/index.ts'
import { stage } from './stage.ts'

const steps = [call('refund', { order: 42 }), [gate('asked'), 'Done.'], 'Here.']
const { provider, options } = await stage({ steps, tools: { refund: { result: 'Paid back.' } } }, 'gemini')
const gemini = execa('gemini', ['--acp'], options)
const { agent } = client({ name: 'editor' })
  .onNotification('session/update', () => {})
  .connect(ndJsonStream(Writable.toWeb(gemini.stdin), Readable.toWeb(gemini.stdout) as ReadableStream<Uint8Array>))
await agent.request('initialize', { protocolVersion: PROTOCOL_VERSION })
const { sessionId } = await agent.request('session/new', { cwd: process.cwd(), mcpServers: [] })
const prompt = (text: string) => agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] })

const first = prompt('Help.')
await provider.gate('asked').reached
await agent.notify('session/cancel', { sessionId })
assert.equal((await first).stopReason, 'cancelled')
await prompt('Are you still there?')
gemini.kill()
await gemini
await provider.close()

const [, cancelled, next] = provider.requests.filter(({ tools }) => tools.length > 0).map(({ items }) => items)
assert.match(JSON.stringify(cancelled), /Paid back/)
assert.match(JSON.stringify(next), /still there/)
assert.doesNotMatch(JSON.stringify(next), /Paid back|"call"/)
