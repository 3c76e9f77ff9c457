import { createUIMessageStreamResponse, readUIMessageStream, type UIMessage, type UIMessageChunk } from 'ai'
import { expect, test } from 'vitest'
import { OwnBodyClient, UseChatClient } from '../../src/explore/hosts/process/chat-clients.ts'

const signed = { anthropic: { signature: 'abc' } }
const chunks: UIMessageChunk[] = [
  { type: 'start', messageId: 'answer', messageMetadata: { model: 'small' } },
  { type: 'start-step' },
  { type: 'reasoning-start', id: '0' },
  { type: 'reasoning-delta', id: '0', delta: 'Hm.', providerMetadata: signed },
  { type: 'reasoning-end', id: '0' },
  { type: 'tool-input-start', toolCallId: 'a', toolName: 'refund' },
  { type: 'tool-input-available', toolCallId: 'a', toolName: 'refund', input: { order: 42 }, providerMetadata: signed },
  { type: 'tool-input-available', toolCallId: 'b', toolName: 'notify', input: {}, dynamic: true },
  { type: 'tool-input-error', toolCallId: 'c', toolName: 'lookup', input: '{', errorText: 'No JSON.' },
  { type: 'tool-output-error', toolCallId: 'b', errorText: 'Down.' },
  { type: 'tool-output-available', toolCallId: 'a', output: 'Refunded.' },
  { type: 'finish-step' },
  { type: 'start-step' },
  { type: 'tool-input-available', toolCallId: 'a', toolName: 'refund', input: { order: 43 } },
  { type: 'reset-step' },
  { type: 'data-weather', data: 'fine' },
  { type: 'text-start', id: '0' },
  { type: 'text-delta', id: '0', delta: 'Déjà ' },
  { type: 'text-delta', id: '0', delta: 'fait.' },
  { type: 'text-end', id: '0' },
  { type: 'finish' },
]

test("wherever an answer breaks off, the client posts the message that the AI SDK's own reader has", async () => {
  for (let length = 3; length <= chunks.length; length++) {
    const stream = () => ReadableStream.from(structuredClone(chunks.slice(0, length)))
    const client = new UseChatClient('chat', String)
    client.bodyFor({ text: 'Hi.', id: 'first' })
    await client.read(createUIMessageStreamResponse({ stream: stream() }))
    const { messages } = client.bodyFor({ text: 'Again.', id: 'second' }) as { messages: UIMessage[] }
    const theirs = (await Array.fromAsync(readUIMessageStream({ stream: stream() }))).at(-1) as UIMessage
    // The SDK shows a step only once something follows its start.
    const shown = ({ parts, ...rest }: UIMessage) => ({
      ...rest,
      parts: parts.slice(0, parts.findLastIndex(({ type }) => type !== 'step-start') + 1),
    })
    expect(shown(messages[1]), `after ${length} chunks`).toEqual(shown(theirs))
  }
})

test.each<UIMessageChunk>([
  { type: 'error', errorText: 'Down.' },
  { type: 'abort' },
  { type: 'finish', finishReason: 'length' },
])('%j is no claim of success', async (chunk) => {
  const response = createUIMessageStreamResponse({ stream: ReadableStream.from([chunk]) })
  await expect(new UseChatClient('chat', String).read(response)).rejects.toThrow(/Down|abort|length/)
})

test.each([
  [[{ type: 'RUN_FINISHED', metadata: { tanstack: { finishReason: 'length' } } }], 'The answer ends with "length".'],
  [[{ choices: [{ finish_reason: 'error' }] }], 'The answer ends with "error".'],
  [[{ finishReason: 'length' }, { delta: 'Done.' }, { finishReason: 'stop' }], 'Done.'],
  [[{ delta: '"finishReason": "length"' }], '"finishReason": "length"'],
])('a server with its own protocol admits a cut answer by its last finish reason: %j', async (events, outcome) => {
  const body = events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('')
  const response = new Response(body, { headers: { 'content-type': 'text/event-stream' } })
  expect(await new OwnBodyClient({}, 'a').read(response).catch(({ message }) => message)).toBe(outcome)
})
