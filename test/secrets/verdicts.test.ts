import { expect, test } from 'vitest'
import { call, mockProvider } from '../../src/index.ts'

test("a request's own key is masked where it is kept, and checks still see it", async () => {
  const key = 'own-key-0123456789'
  const provider = mockProvider({ steps: [call('env', {}, { id: 'c' }), 'Done.'], expect: { results: { c: key } } })
  const messages = [{ role: 'user', content: 'Go.' }]
  const ask = async () => {
    const init = { method: 'POST', headers: { 'x-api-key': key }, body: JSON.stringify({ model: 'm', messages }) }
    return (await (await provider.fetch('http://127.0.0.1/v1/chat/completions', init)).json()).choices[0].message
  }
  messages.push(await ask(), { role: 'tool', tool_call_id: 'c', content: key })
  await ask()
  expect(JSON.stringify(provider.requests)).not.toContain(key)
  expect(provider.resultOf('c').text).toBe(key)
  provider.verify()
})
