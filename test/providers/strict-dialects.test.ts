// The adapter and the mock each know the dialects on their own. Here one is held to the other.

import { call, generate, mockProvider, think } from 'tableread'
import { describe, expect, test } from 'vitest'
import { namedModel } from '../../src/providers/named.ts'
import { tools, user } from './providers.ts'

const servers = [
  ['api.deepseek.com', 'deepseek-v4-flash'],
  ['api.mistral.ai', 'magistral-medium-latest', 'mistral-strict'],
  ['openrouter.ai', 'google/gemini-3-flash-preview'],
  ['api.groq.com', 'openai/gpt-oss-120b'],
  ['api.cerebras.ai', 'gpt-oss-120b'],
]

const result = (callId, content: unknown = 'ok') => ({ type: 'result', callId, content })
const image = { type: 'image', mediaType: 'image/png', data: 'iVBORw0K' }
const pdf = { type: 'file', mediaType: 'application/pdf', data: 'JVBERi0x' }
const foreign = [
  { type: 'reasoning', text: 'Hm.', opaque: { issuer: 'another', data: { signature: 'c2ln' } } },
  { type: 'call', id: 'toolu_01', name: 'read', args: '{}' },
]
const byHand = [
  { type: 'reasoning', text: 'Hm.' },
  { type: 'text', text: 'Yes.' },
]

const requests = {
  'nothing more': {},
  'input straight after a result': { items: [user('Stop.')] },
  'system input': { items: [{ type: 'input', role: 'system', content: 'Be brief.' }] },
  "another model's turn": { items: [...foreign, result('toolu_01')] },
  'reasoning that was written by hand': { items: [...byHand, user('More.')] },
  media: { items: [...foreign, result('toolu_01', [image]), user([image, pdf])] },
  'a forced tool': { settings: { toolChoice: { name: 'read' } } },
  'an output schema and a limit': { outputSchema: { type: 'object' }, settings: { maxOutputTokens: 50 } },
}

describe.each(servers)('%s with %s', (host, id, dialect?) => {
  test.each(Object.entries(requests))(
    'takes a tool loop with reasoning, and then %s',
    async (_, { items = [], ...more }) => {
      const provider = mockProvider({ dialect, steps: [[think('Look.'), call('read', {}, { id: 'look' })], 'Done.'] })
      const model = await namedModel(`compatible:${id}`, { baseURL: `https://${host}/v1`, fetch: provider.fetch })
      const first = await generate(model, { instructions: 'Help.', items: [user('Go.')], tools })
      expect(first.items[0]).toMatchObject({ type: 'reasoning', text: 'Look.' })
      expect(first.usage.outputTokens).toBeGreaterThan(0)
      const history = [user('Go.'), ...JSON.parse(JSON.stringify(first.items)), result('look'), ...items]
      expect((await generate(model, { items: history, tools, ...more })).text).toBe('Done.')
      expect(provider.requests[1].items).toContainEqual({ type: 'reasoning', text: 'Look.' })
      provider.verify()
    },
  )
})
