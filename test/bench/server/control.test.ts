import { once } from 'node:events'
import { request } from 'node:http'
import OpenAI from 'openai'
import { expect, onTestFinished, test } from 'vitest'
import { controlHandler } from '../../../src/bench/server/control.ts'
import { maxSessions, Sessions } from '../../../src/bench/server/control-sessions.ts'
import { listenOn } from '../../../src/bench/server/http-front.ts'

/** `host` is what the API is told that it listens on. The socket is always on loopback. */
async function server(host = '127.0.0.1') {
  const sessions = new Sessions()
  const { url, close } = await listenOn(controlHandler(sessions, { version: '1.2.3', host }))
  onTestFinished(close)
  const root = `${url}/_tableread`
  const session = async (script: string) => {
    const { body } = await send('POST', `${root}/sessions?name=case.yaml`, script)
    const client = new OpenAI({ baseURL: `${body.url}/v1`, apiKey: 'test', maxRetries: 0 })
    return {
      api: (method: string, path = '') => send(method, body.controlUrl + path),
      ask: (more: OpenAI.ChatCompletionMessageParam[] = [], signal?: AbortSignal) =>
        client.chat.completions
          .create({ model: 'm', messages: [{ role: 'user', content: 'Go.' }, ...more] }, { signal })
          .then(({ choices }) => choices[0]?.message as OpenAI.ChatCompletionMessage),
    }
  }
  return { root, sessions, session }
}

async function send(method: string, url: string, body?: string) {
  const response = await fetch(url, { method, body })
  return { status: response.status, body: response.status === 204 ? undefined : await response.json() }
}

const refusal = (status: number, code: string, text = '') => ({
  status,
  body: { error: { code, message: expect.stringContaining(text) } },
})

test('says what it is', async () => {
  const { root } = await server()
  expect((await send('GET', `${root}/`)).body).toEqual({ name: 'tableread', version: '1.2.3', api: 1 })
})

test('a session gives its requests, results and verdict', async () => {
  const { api, ask } = await (await server()).session('\ufeff- call: { name: read, id: "a/é" }\r\n- Done.\r\n')
  const result = `/results/${encodeURIComponent('a/é')}`
  const message = await ask()
  expect(await api('GET', result)).toEqual(refusal(404, 'no_result', 'was never answered'))
  expect((await api('GET', '/verify')).body).toMatchObject({
    passed: false,
    message: expect.stringContaining('Step 2 (case.yaml:2) was never used'),
  })
  await ask([message, { role: 'tool', tool_call_id: 'a/é', content: 'text' }])
  expect((await api('GET', result)).body).toMatchObject({ callId: 'a/é', text: 'text', request: 2 })
  expect((await api('GET', '/requests')).body.requests).toHaveLength(2)
  expect((await api('GET', '/requests/1')).body).toMatchObject({
    outcome: 'answered',
    raw: { path: '/v1/chat/completions', headers: { authorization: '[masked]' } },
  })
  expect((await api('GET', '/verify')).body).toEqual({ passed: true, problems: [], message: '' })
  expect((await api('DELETE')).status).toBe(204)
  expect(await api('GET', '/verify')).toEqual(refusal(404, 'no_session'))
  await expect(ask()).rejects.toThrow('There is no session')
})

test('parallel sessions share no step, request or gate', async () => {
  const { session } = await server()
  const [a, b] = await Promise.all([session('- [gate: hold, A.]'), session('[[{ "gate": "hold" }, "B."]]')])
  const [fromA, fromB] = [a.ask(), b.ask()]
  for (const { api } of [a, b]) expect((await api('GET', '/gates/hold/reached')).body).toEqual({ reached: true })
  await a.api('POST', '/gates/hold/release')
  expect((await fromA).content).toBe('A.')
  expect((await b.api('GET', '/requests')).body.requests).toMatchObject([{ outcome: 'pending' }])
  await b.api('POST', '/gates/hold/release')
  expect((await fromB).content).toBe('B.')
})

test('a wait sees a client give up', async () => {
  const { api, ask } = await (await server()).session('- [gate: hold, A.]')
  const stop = new AbortController()
  const asking = ask([], stop.signal).catch(() => {})
  await api('GET', '/gates/hold/reached')
  expect((await api('GET', '/gates/hold/reached?timeoutMs=0')).status).toBe(200)
  expect(await api('GET', '/gates/hold/aborted?timeoutMs=0')).toEqual(refusal(408, 'timeout'))
  stop.abort()
  expect((await api('GET', '/gates/hold/aborted')).body).toEqual({ aborted: true })
  await asking
})

test('a wait ends with the cause when the script goes wrong', async () => {
  const { api, ask } = await (await server()).session('- [gate: hold, A.]')
  const waiting = api('GET', '/gates/hold/reached')
  await ask([{ role: 'tool', tool_call_id: 'stray', content: 'x' }]).catch(() => {})
  expect(await waiting).toEqual(refusal(409, 'gave_up', 'Request 1 broke the rule'))
})

test.each([
  ['GET', '/gates/hodl/reached', refusal(404, 'no_gate', 'Did you mean "hold"?')],
  ['GET', '/gates/hold/reached?timeoutMs=soon', refusal(400, 'bad_request')],
  ['GET', '/gates/hold/release', refusal(405, 'wrong_method', 'Use POST')],
  ['GET', '/requests/1', refusal(404, 'no_request')],
  ['GET', '/results/%E0%', refusal(404, 'no_result')],
  ['GET', '/nothing', refusal(404, 'no_route')],
])('%s %s is refused', async (method, path, expected) => {
  const { api } = await (await server()).session('- [gate: hold, A.]')
  expect(await api(method, path)).toEqual(expected)
})

test.each([
  ['a typo', 'steps:\n  - sya: Hi.', refusal(400, 'bad_script', 'script:2')],
  ['nothing', '', refusal(400, 'bad_script', 'there is no script here')],
  ['deep nesting', '['.repeat(20_000), refusal(400, 'bad_script')],
  ['too much', `- ${'a'.repeat(16 * 1024 * 1024)}`, refusal(413, 'too_large')],
])('a script with %s is refused', async (_, script, expected) => {
  expect(await send('POST', `${(await server()).root}/sessions`, script)).toEqual(expected)
})

test('the number of sessions is limited until one is deleted', async () => {
  const { root, sessions } = await server()
  const [first] = Array.from({ length: maxSessions }, () => sessions.open([]))
  expect(await send('POST', `${root}/sessions`, '[]')).toEqual(refusal(429, 'too_many_sessions'))
  await send('DELETE', `${root}/sessions/${first?.id}`)
  expect((await send('POST', `${root}/sessions`, '[]')).status).toBe(201)
})

test.each([
  ['127.0.0.1', { origin: 'https://example.test' }, 403],
  ['127.0.0.1', { origin: 'http://127.0.0.1:1' }, 403],
  ['127.0.0.1', { origin: 'null' }, 403],
  ['127.0.0.1', { 'sec-fetch-site': 'cross-site' }, 403],
  ['127.0.0.1', { 'sec-fetch-site': 'same-site' }, 403],
  ['127.0.0.1', { host: 'rebound.test', origin: 'http://rebound.test' }, 403],
  ['127.0.0.1', { host: 'mock:80' }, 403],
  ['127.0.0.1', { host: 'LOCALHOST:80' }, 201],
  ['127.0.0.1', { host: '[::1]:80' }, 201],
  ['0.0.0.0', { host: 'mock:80' }, 201],
  ['0.0.0.0', { host: 'rebound.test' }, 403],
])('on %s, a request with %o gets %i and no CORS header', async (host, headers, status) => {
  const { root } = await server(host)
  const [response] = await once(request(`${root}/sessions`, { method: 'POST', headers }).end('[]'), 'response')
  expect([response.statusCode, response.headers['access-control-allow-origin']]).toEqual([status, undefined])
})

test('a session can be given its script later, at the URL that its variables name', async () => {
  const { root } = await server()
  const { env, controlUrl } = (await send('POST', `${root}/sessions`, '[]')).body
  const client = new OpenAI({ baseURL: env.OPENAI_BASE_URL, apiKey: env.OPENAI_API_KEY, maxRetries: 0 })
  const ask = () => client.responses.create({ model: 'm', input: 'Go.' }).then((reply) => reply.output_text)
  const put = (script: string) => send('PUT', `${controlUrl}/script?name=late.yaml`, script)
  await put('- [gate: hold, Never.]')
  const held = ask().catch(() => 'broken')
  await send('GET', `${controlUrl}/gates/hold/reached`)
  expect((await put('- Hi.')).status).toBe(204)
  expect(await put('- sya: Hi.')).toEqual(refusal(400, 'bad_script', 'late.yaml:1'))
  expect([await held, await ask()]).toEqual(['broken', 'Hi.'])
  expect((await send('GET', `${controlUrl}/requests`)).body.requests).toHaveLength(1)
})

test('a session leaves no connection in the pool of a client that outlives it', async () => {
  const { root } = await server()
  const { url } = (await send('POST', `${root}/sessions`, '- [Hi., cut: drop]')).body
  const body = JSON.stringify({ model: 'm', input: 'Go.', stream: true })
  const response = await fetch(`${url}/v1/responses`, { method: 'POST', body })
  // Without chunks, a client could not tell a dropped stream from one that has ended.
  expect(Object.fromEntries(response.headers)).toMatchObject({ connection: 'close', 'transfer-encoding': 'chunked' })
  await expect(response.text()).rejects.toThrow('terminated')
})

test('verify checks the expected results, and the files that the client sends', async () => {
  const { root } = await server()
  const expected = { results: { a: 'x' }, files: { 'package.json': { contains: 'tableread' }, gone: false } }
  const { controlUrl } = (await send('POST', `${root}/sessions`, JSON.stringify({ steps: [], expect: expected }))).body
  const verify = (files) => send('POST', `${controlUrl}/verify`, JSON.stringify({ files }))
  // The server's own package.json would pass, if a client could make it read one.
  const unsent = expect.stringContaining('the server reads no file')
  const noCall = expect.stringContaining('never made a call "a"')
  expect((await send('GET', `${controlUrl}/verify`)).body).toMatchObject({
    passed: false,
    problems: [noCall, unsent, unsent],
    files: [
      { path: 'package.json', wantsText: true },
      { path: 'gone', wantsText: false },
    ],
  })
  expect((await verify({ 'package.json': 'tableread', gone: false })).body.problems).toEqual([noCall])
  expect((await verify({ 'package.json': false, gone: '' })).body.problems).toHaveLength(3)
  expect(await verify({ gone: 1 })).toEqual(refusal(400, 'bad_request', 'The body must be'))
})

test("the files of serve's own script are read by the server, until a client replaces that script", async () => {
  const { root, sessions } = await server()
  const script = { steps: [], expect: { files: { 'package.json': { contains: 'tableread' } } } }
  sessions.open(script, 'default')
  expect((await send('GET', `${root}/sessions/default/verify`)).body.passed).toBe(true)
  await send('PUT', `${root}/sessions/default/script`, JSON.stringify(script))
  expect((await send('GET', `${root}/sessions/default/verify`)).body.passed).toBe(false)
})

test("a program's 1.0 is taken, and a script file's is refused", async () => {
  const { root } = await server()
  const post = (name, number) =>
    send('POST', `${root}/sessions?name=${name}`, `[{"call": {"name": "t", "args": {"n": ${number}}}}]`)
  expect((await post('test_agent.py', '1.0')).status).toBe(201)
  expect(await post('test_agent.py', '9007199254740993')).toEqual(refusal(400, 'bad_script', 'as written'))
  expect(await post('s.json', '1.0')).toEqual(refusal(400, 'bad_script', 'as written'))
  expect(await post('s.json', 'None')).toEqual(refusal(400, 'bad_script', 'None is not JSON'))
})
