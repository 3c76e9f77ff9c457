import { join } from 'node:path'
import { generate, loadScript, scriptedModel } from 'tableread'
import { expect, test } from 'vitest'

test('a script of version 1 loads, and plays as it did', async () => {
  const model = scriptedModel(await loadScript(join(import.meta.dirname, 'fixtures/script-v1.yaml')))
  model.gate('between').release()
  const replies = []
  for (let count = 0; count < 11; count++) {
    const reply = generate(model, { items: [{ type: 'input', role: 'user', content: 'Go.' }] })
    replies.push(await reply.catch(({ kind, retryAfterMs }) => ({ kind, retryAfterMs })))
  }
  expect(replies).toMatchObject([
    { text: 'Hello.', stop: 'end' },
    {
      items: [{ type: 'reasoning', text: 'Short is best.' }, { text: 'Hello' }],
      usage: { inputTokens: 9, outputTokens: 4, cachedInputTokens: 2, reasoningTokens: 1 },
    },
    {
      items: [
        { id: 'first', namespace: 'files', name: 'read', args: '{"path":"a.ts"}' },
        { id: 'call_3_2', args: '{"path":' },
      ],
      stop: 'tool_calls',
    },
    { items: [{ name: 'pay', args: '{"cents":10' }], stop: 'length' },
    { text: 'I cannot.', stop: 'refusal' },
    { text: 'Cut off in mid', stop: 'length' },
    { kind: 'rate_limit' },
    { kind: 'rate_limit' },
    { kind: 'overloaded', retryAfterMs: 10 },
    { kind: 'network' },
    { kind: 'incomplete' },
  ])
  // Every step was used. This agent answers no call and writes no file.
  expect(model.verify).toThrow(
    /^Call "first" .* never answered.*File notes.txt does not exist.*log.txt does not exist.$/s,
  )
})
