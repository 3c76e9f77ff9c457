import { expect, onTestFinished, test } from 'vitest'
import { controlHandler } from '../../../src/bench/server/control.ts'
import { Sessions } from '../../../src/bench/server/control-sessions.ts'
import { listenOn } from '../../../src/bench/server/http-front.ts'

async function session() {
  const listener = await listenOn(controlHandler(new Sessions(), { version: '1.2.3', host: '127.0.0.1' }))
  onTestFinished(listener.close)
  const opened = await fetch(`${listener.url}/_tableread/sessions`, { method: 'POST', body: '[]' })
  const { url, controlUrl } = await opened.json()
  const api = (method, path, body?) => fetch(controlUrl + path, { method, body: JSON.stringify(body) })
  const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'Go.' }] })
  const ask = async () => (await fetch(`${url}/v1/chat/completions`, { method: 'POST', body })).json()
  return { api, ask }
}

test("a client fetches a function's call and posts its reply, once", async () => {
  const { api, ask } = await session()
  await api('PUT', '/script?functions=k', [{ function: 'echo' }])
  expect((await api('GET', '/functions/k?timeoutMs=0')).status).toBe(204)
  const reply = ask()
  const call = await (await api('GET', '/functions/k')).json()
  expect(call).toMatchObject({ number: 1, function: 'echo', request: { items: [{ content: 'Go.' }] } })
  expect((await api('POST', '/functions/k/1', { reply: 'Gone.' })).status).toBe(204)
  expect((await reply).choices[0].message.content).toBe('Gone.')
  expect((await api('POST', '/functions/k/1', { reply: 'Again.' })).status).toBe(404)
})

test("one who waits for an earlier script takes none of the next one's calls", async () => {
  const { api } = await session()
  await api('PUT', '/script?functions=old', [{ function: 'f' }])
  await api('PUT', '/script?functions=new', [{ function: 'f' }])
  expect((await api('GET', '/functions/old')).status).toBe(409)
})

test('a script has no functions unless its client offers to answer them', async () => {
  const { api } = await session()
  expect((await api('PUT', '/script', [{ function: 'f' }])).status).toBe(400)
})
