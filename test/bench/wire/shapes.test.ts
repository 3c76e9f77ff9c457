import { call } from 'tableread'
import { describe, expect, onTestFinished, test } from 'vitest'
import { compile } from '../../../src/bench/script/compile.ts'
import { Playback } from '../../../src/bench/script/playback.ts'
import { fetchOver } from '../../../src/bench/server/fetch-front.ts'
import { RequestHandler } from '../../../src/bench/server/handler.ts'
import { listenOn } from '../../../src/bench/server/http-front.ts'
import { reshapingsOf } from '../../../src/explore/moves/reshape.ts'
import { shapes } from '../../../src/explore/moves/shapes.ts'
import { clients, named } from './clients.ts'

const url = 'http://mock.invalid'
const values = [{ path: 'Zoë: "a", 🙂' }, { path: 'b' }, {}]
const [first, second, third] = values.map((args) => call('read', args))
const steps = [[first, second], third, 'Done, naïvely.']

/** A mock that passes each step through `change`, which gets the plan before and after its calls have ids. */
function mock(script, change) {
  const playback = new Playback(compile(script), {
    async respond(request, lane) {
      const { plan } = lane.steps[request.number - 1]
      const body = plan.body.map((block, at) => ({ ...block, id: `call_${request.number}_${at}` }))
      return change({ ...plan, body }, request, plan)
    },
    refused() {},
  })
  const handler = new RequestHandler(playback)
  onTestFinished(() => handler.close())
  return { handle: handler.handle, fetch: fetchOver(handler.handle) }
}

/** Plays the whole conversation, with every reply in the shape of this label wherever that is offered. */
async function converse(client, label?) {
  const played = { offered: [], bodies: [], replies: [], added: [] }
  const provider = mock(steps, (plan, request, scripted) => {
    const offers = new Map(reshapingsOf(request, scripted, true))
    played.offered.push([...offers.keys()])
    played.added.push(offers.get(label)?.note.added ?? '')
    return offers.get(label)?.apply(plan) ?? plan
  })
  const fetch = async (...args) => {
    const response = await provider.fetch(...args)
    played.bodies.push((await Array.fromAsync(response.clone().body)).join(' | '))
    return response
  }
  const ask = client.connect({ url, fetch, retries: 0, onText() {} }, client.mode, client.options)
  for (const _ of steps) played.replies.push(await ask(played.replies.at(-1)?.calls.map((one) => [one, 'read']) ?? []))
  return played
}

const overFetch = clients.filter(({ front }) => front === 'fetch')

describe('every shape changes the bytes, means the same to a real client, and is accepted back', () => {
  test.each(named(overFetch))('%s', async (_, client) => {
    const usual = await converse(client)
    for (const label of new Set(usual.offered.flat())) {
      const { replies, bodies, added, offered } = await converse(client, label)
      const calls = replies.flatMap((reply) => reply.calls)
      expect(
        calls.map(({ name, args }) => [name, JSON.parse(args || '{}')]),
        label,
      ).toEqual(values.map((args) => ['read', args]))
      expect(
        replies.map(({ text }) => text),
        label,
      ).toEqual([added[0], added[1], 'Done, naïvely.'])
      if (label !== 'stop with calls')
        expect(
          replies.map(({ stop }) => stop),
          label,
        ).toEqual(usual.replies.map(({ stop }) => stop))
      expect(replies[0].usage[0], label).toBe(usual.replies[0].usage[0])
      for (const [at, body] of bodies.entries())
        if (offered[at].includes(label)) expect(body === usual.bodies[at], `${label}, reply ${at + 1}`).toBe(false)
    }
  })

  test('and those clients meet the whole catalogue', async () => {
    const met = new Set()
    for (const client of overFetch)
      for (const label of (await converse(client)).offered.flat()) met.add(`${label} on ${client.protocol}`)
    const all = shapes.flatMap(({ label, protocols }) => protocols.map((protocol) => `${label} on ${protocol}`))
    // Ollama's client meets its shapes in test/explore/ollama.long.test.ts, and Bedrock's in interop/frameworks.
    const unmet = all.filter((one) => !met.has(one) && !/on (model|ollama|bedrock|bedrock-anthropic)$/.test(one))
    // These clients do not ask to see thoughts.
    expect(unmet).toEqual(['reasoning first on gemini'])
  })
})

const messages = [{ role: 'user', content: 'Go.' }]
const post = (body) => ({ method: 'POST', body: JSON.stringify({ model: 'm', messages, ...body }) })

test.each([true, false])(
  'split bytes end reads inside a character, over fetch and a socket (stream: %s)',
  async (stream) => {
    const provider = () => mock(['ü 少 🙂'], (plan) => ({ ...plan, shapes: ['split-bytes'] }))
    const listener = await listenOn(provider().handle)
    onTestFinished(listener.close)
    const readsOf = async (send, origin) =>
      Array.fromAsync((await send(`${origin}/chat/completions`, post({ stream }))).body)
    const usual = await readsOf(mock(['ü 少 🙂'], (plan) => plan).fetch, url)
    const inProcess = await readsOf(provider().fetch, url)
    expect(Buffer.concat(inProcess)).toEqual(Buffer.concat(usual))
    expect(inProcess.map((read) => Buffer.from(read).toString()).join('')).toContain('\ufffd')

    // node:http gives each chunk of a response as an event, however busy the machine is.
    const { request } = await import('node:http')
    const onSocket = await new Promise((resolve) => {
      const reads = []
      request(`${listener.url}/chat/completions`, { method: 'POST' }, (response) =>
        response.on('data', (read) => reads.push(read)).on('end', () => resolve(reads)),
      ).end(post({ stream }).body)
    })
    expect(onSocket).toEqual(inProcess.map((read) => Buffer.from(read)))
  },
)

test.each([
  ['/chat/completions', { stream: true }, ': keep-alive\n\n'],
  ['/responses', { stream: true, input: 'Go.', messages: undefined }, ': keep-alive\n\n'],
  ['/messages', { stream: true, max_tokens: 9 }, 'event: ping\ndata: {"type": "ping"}\n\n'],
  ['/chat/completions', {}, '\n         \n'],
])(
  'a stall on %s %j sends a keep-alive whenever its timer fires, until the client leaves',
  async (path, body, frame) => {
    const timers = new Set()
    const keepAliveTimer = (send) => {
      timers.add(send)
      return () => timers.delete(send)
    }
    const { fetch } = mock([{ cut: 'stall' }], (plan) => ({ ...plan, shapes: ['keep-alives'], keepAliveTimer }))
    const response = await fetch(url + path, { ...post(body), headers: { 'anthropic-version': '2023-06-01' } })
    const reader = response.body.getReader()
    await reader.read()
    for (let beat = 0; beat < 3; beat++) {
      const [send] = timers
      timers.delete(send)
      send()
      expect(Buffer.from((await reader.read()).value).toString()).toBe(frame)
    }
    await reader.cancel()
    expect(timers.size).toBe(0)
  },
)

test('a long id that the mock never sent is still refused, as OpenAI refuses it', async () => {
  const { fetch } = mock([first, 'Done.'], (plan) => ({ ...plan, shapes: ['long-ids'] }))
  await fetch(`${url}/chat/completions`, post({}))
  const id = 'x'.repeat(41)
  const calling = {
    role: 'assistant',
    tool_calls: [{ id, type: 'function', function: { name: 'read', arguments: '{}' } }],
  }
  const history = [...messages, calling, { role: 'tool', tool_call_id: id, content: 'read' }]
  const response = await fetch(`${url}/chat/completions`, post({ messages: history }))
  expect(response.headers.get('x-tableread-rule')).toBe('id-length')
})
