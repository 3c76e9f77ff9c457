// The OpenAI Agents SDK, with its history on the provider's side in each of the ways that it offers.

import {
  Agent,
  OpenAIConversationsSession,
  OpenAIResponsesCompactionSession,
  OpenAIResponsesModel,
  Runner,
  tool,
} from '@openai/agents'
import OpenAI from 'openai'
import { call, mockProvider } from 'tableread'
import { explore } from 'tableread/explore'
import { expect, test } from 'vitest'
import { z } from 'zod'

const runner = new Runner({ tracingDisabled: true })
const script = [call('refund', { order: 42 }, { id: 'pay' }), 'Refunded.']

function agentOver({ fetch }, execute = async () => 'Paid.') {
  const client = new OpenAI({ fetch, baseURL: 'http://mock.invalid/v1', apiKey: 'test' })
  const refund = tool({ name: 'refund', description: 'Pays.', parameters: z.object({ order: z.number() }), execute })
  const agent = new Agent({ name: 'Support', model: new OpenAIResponsesModel(client, 'gpt-5.5'), tools: [refund] })
  async function send(input, options) {
    const result = await runner.run(agent, input, { stream: true, ...options })
    for await (const _event of result);
    await result.completed
    options.signal?.throwIfAborted()
  }
  return { client, send }
}

const shown = ({ items }) => items.map((item) => item.content ?? item.text ?? item.id)
const history = ['Refund 42.', 'pay', 'Paid.', 'Refunded.', 'Thanks.']

test('a session in the Conversations API is taken up by a new agent, popped and cleared', async () => {
  await using provider = mockProvider([...script, 'You are welcome.'])
  const { client, send } = agentOver(provider)
  const first = new OpenAIConversationsSession({ client })
  await send('Refund 42.', { session: first })
  const session = new OpenAIConversationsSession({ client, conversationId: await first.getSessionId() })
  await send('Thanks.', { session })
  expect(shown(provider.requests[2])).toEqual(history)
  expect(await session.popItem()).toMatchObject({ content: [{ text: 'You are welcome.' }] })
  expect(await session.getItems()).toHaveLength(5)
  await session.clearSession()
  expect(await session.getItems()).toEqual([])
})

test('with a conversationId, the agent sends only what is new', async () => {
  await using provider = mockProvider([...script, 'You are welcome.'])
  const { client, send } = agentOver(provider)
  const { id } = await client.conversations.create()
  for (const input of ['Refund 42.', 'Thanks.']) await send(input, { conversationId: id })
  expect(provider.requests.map(({ raw }) => raw.body.input.length)).toEqual([1, 1, 1])
  expect(shown(provider.requests[2])).toEqual(history)
})

test.each(['input', 'previous_response_id'])('a session that compacts by %s goes on', async (compactionMode) => {
  await using provider = mockProvider([...script, 'You are welcome.'])
  const { client, send } = agentOver(provider)
  const session = new OpenAIResponsesCompactionSession({ client, compactionMode, shouldTriggerCompaction: () => true })
  for (const input of ['Refund 42.', 'Thanks.']) await send(input, { session })
  expect(provider.requests[2].raw.body.input.map(({ type, role }) => role ?? type)).toEqual(['compaction', 'user'])
  expect(shown(provider.requests[2])).toEqual(history)
})

/** `prepare` gives the options of each run. */
async function findingsOf(prepare) {
  const agent = (world) => {
    const refund = world.tool('refund', async () => 'Paid.')
    const { client, send } = agentOver(world, refund)
    const say = async (input, { signal }) => send(input, { ...(await prepare(client)), signal })
    return { send: say, resume: say }
  }
  const searching = explore({ script, agent, inject: ['cancel', 'crash'] })
  const { status, failures } = await searching.catch((error) => error.report ?? Promise.reject(error))
  expect(status).toBe('complete')
  return Object.fromEntries(failures.map(({ id, replay }) => [id, replay.join()]))
}

const conversationId = 'conv_1'

test('a search finds that a cancel or a crash in a tool leaves its call open in the conversation', async () => {
  expect(await findingsOf(() => ({ conversationId }))).toMatchObject({
    'paired-history:refund:cancel': 'tool refund: never answers, then cancel',
    'paired-history:refund:crash': 'tool refund: crash after',
  })
})

test('an agent that closes the open call is not refused, but a result in a request that it left is lost', async () => {
  const findings = await findingsOf(async (client) => {
    const [last] = (await client.conversations.items.list(conversationId, { limit: 1 })).data
    if (last?.type === 'function_call') {
      const items = [{ type: 'function_call_output', call_id: last.call_id, output: 'Interrupted. It may have run.' }]
      await client.conversations.items.create(conversationId, { items })
    }
    return { conversationId }
  })
  expect(findings).toEqual({
    'remembers-results:refund:cancel': 'request 2: cancel before the end',
    'remembers-results:refund:crash': 'request 2: crash',
    // Its resume sends the message again.
    'faithful-history:crash': 'tool refund: crash after',
  })
})

test('a session is saved only after the turn, so a search finds a refund that is forgotten or repeated', async () => {
  const findings = await findingsOf((client) => ({
    session: new OpenAIConversationsSession({ client, conversationId }),
  }))
  expect(findings).toEqual({
    'effect-once:refund:crash': 'tool refund: crash after',
    'remembers-results:refund:cancel': 'tool refund: cancel',
  })
})
