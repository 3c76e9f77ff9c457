import { once } from 'node:events'
import { connect } from 'node:http2'
import { connect as connectSocket } from 'node:net'
import { text } from 'node:stream/consumers'
import { cut, fail, gate } from 'tableread'
import { expect, onTestFinished, test, vi } from 'vitest'
import { hello, listening, post, proxyTo } from '../record/helpers.ts'

function sessionWith(url) {
  const session = connect(url).on('error', () => {})
  onTestFinished(() => session.destroy())
  return (body = hello, headers = {}) =>
    session.request({ ':method': 'POST', ':path': '/v1/chat/completions', ...headers }).end(JSON.stringify(body))
}

test('one port answers HTTP/1.1 and HTTP/2, where a held stream does not hold the next', async () => {
  const { provider, url } = await listening(['First.', [gate('held'), 'Slow.'], 'Quick.'])
  expect(await (await post(url)).text()).toContain('First.')
  const send = sessionWith(url)
  const slow = text(send())
  await provider.gate('held').reached
  expect(await text(send())).toContain('Quick.')
  provider.gate('held').release()
  expect(await slow).toContain('Slow.')
  expect(provider.requests[1].raw.headers).toEqual({ host: new URL(url).host })
})

test.each([
  [fail('network'), 'ECONNRESET'],
  [['So far', cut('drop')], 'ERR_HTTP2_STREAM_ERROR'],
])('%j is an error to the client', async (step, code) => {
  const { url } = await listening([step])
  await expect(text(sessionWith(url)({ ...hello, stream: true }))).rejects.toMatchObject({ code })
})

test('a client that closes its stream has aborted', async () => {
  const { provider, url } = await listening([['So far', cut('stall')]])
  const stream = sessionWith(url)({ ...hello, stream: true })
  await once(stream, 'data')
  stream.destroy()
  await vi.waitFor(() => expect(provider.requests[0].outcome).toBe('aborted'), 20_000)
})

test('a connection that says too little to tell does not keep the mock from closing', async () => {
  const { provider, url } = await listening([])
  const socket = connectSocket(Number(new URL(url).port), '127.0.0.1').on('error', () => {})
  await new Promise((resolve) => socket.write('P', resolve))
  const closed = new Promise((resolve) => socket.resume().on('close', resolve))
  await provider.close()
  await closed
  expect(socket.destroyed).toBe(true)
})

const signed = {
  authorization: 'AWS4-HMAC-SHA256 Credential=AKIDFORTESTS/x',
  'x-amz-security-token': 'session-token-for-tests',
}

test('the recorder refuses a request that AWS credentials have signed, and says what to do', async () => {
  const { provider, url } = await listening([])
  const onRefused = vi.fn()
  const proxy = await proxyTo(url, { onRefused })
  expect(JSON.parse(await text(sessionWith(proxy.url)(hello, signed))).message).toMatch(/Bedrock API key.*--key-env/)
  expect([provider.requests, proxy.requests, onRefused.mock.calls.length]).toEqual([[], [], 1])
})

test('with a key, no part of the signature is passed on or kept', async () => {
  const { provider, url } = await listening([['So far', cut('drop')]])
  const proxy = await proxyTo(url, { key: 'a-bedrock-api-key-for-tests' })
  await expect(text(sessionWith(proxy.url)({ ...hello, stream: true }, signed))).rejects.toThrow()
  await proxy.close()
  expect(provider.requests[0].raw.headers).not.toHaveProperty('x-amz-security-token')
  expect(JSON.stringify([proxy.recording(), proxy.requests])).not.toMatch(/AKID|for-tests/)
  expect(proxy.requests[0].fault).toBe('drop')
})
