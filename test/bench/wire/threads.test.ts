import Anthropic from '@anthropic-ai/sdk'
import { betaTool } from '@anthropic-ai/sdk/helpers/beta/json-schema'
import { call, fail } from 'tableread'
import { expect, test } from 'vitest'
import { requestOf, serve, wires } from './requests.ts'

const { results } = wires.anthropic
const reading = (path) => call('read', { path }, { id: path })

test.each([false, true])("the SDK's toolRunner plays a script to its end (stream: %s)", async (stream) => {
  const { provider, url } = await serve({
    steps: [reading('a'), fail('overloaded', { retryAfterMs: 1 }), reading('b'), 'Done.'],
    expect: { results: { a: { contains: 'of a' }, b: { contains: 'of b' } } },
  })
  const read = betaTool({
    name: 'read',
    description: 'Reads a file.',
    inputSchema: { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] },
    run: ({ path }) => `of ${path}`,
  })
  const client = new Anthropic({ apiKey: 'test', baseURL: url, fetch: provider.fetch })
  const last = await client.beta.messages.toolRunner(requestOf('anthropic', [], { tools: [read], stream }))
  expect(last.content).toMatchObject([{ text: 'Done.' }])
  provider.verify()
  expect(provider.requests.at(-1).raw.body).toMatchObject({
    thread: { type: 'continue' },
    messages: [{ role: 'user' }],
  })
  expect(provider.requests.at(-1).items.map(({ type }) => type)).toEqual(['input', 'call', 'result', 'call', 'result'])
  expect(provider.requests.at(-1).tools).toMatchObject([{ name: 'read' }])
})

test.each([
  ['accepted', (id) => ({ messages: results('a'), id })],
  ['unanswered-call', (id) => ({ id })],
  ['stored-state', (id) => ({ messages: results('a'), id, system: 'Be long.' })],
  ['stored-state', () => ({ messages: results('a'), id: 'msg_gone' })],
])('a request that continues a thread is judged with what the server holds: %s', async (outcome, next) => {
  const { provider, post } = await serve([reading('a'), 'Done.'])
  const first = await post('anthropic', requestOf('anthropic', [], { system: 'Be brief.', thread: { type: 'create' } }))
  const { id, ...more } = next((await first.json()).id)
  await post(
    'anthropic',
    requestOf('anthropic', [], { ...more, thread: { type: 'continue', previous_message_id: id } }),
  )
  expect(provider.requests[1].problem?.rule ?? 'accepted').toBe(outcome)
})
