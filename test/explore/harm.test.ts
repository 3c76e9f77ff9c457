import { once } from 'node:events'
import { createServer, request } from 'node:http'
import { text } from 'node:stream/consumers'
import OpenAI from 'openai'
import { partialParse } from 'openai/_vendor/partial-json-parser/parser'
import { call } from 'tableread'
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { cutArguments, cutText } from '../../src/explore/moves/cuts.ts'
import { parseObject } from '../../src/model/fields.ts'
import { chat, search, verdictOf } from './chat.ts'
import { loop, oneCall } from './loop.ts'
import { chatWith } from './sdks.ts'

const savedFetch = fetch
// Node makes its dispatcher when one of its classes is first used.
const Agent = Headers && globalThis[Symbol.for('undici.globalDispatcher.1')].constructor
let reached: string[]
/** Stands for the real provider. */
const provider = createServer(({ url }, response) => reached.push(url) && response.end('{}'))
const origin = () => `http://127.0.0.1:${provider.address().port}`
beforeAll(() => once(provider.listen(0, '127.0.0.1'), 'listening'))
beforeEach(() => {
  reached = []
})
afterAll(() => provider.close().closeAllConnections())

const sending = (fetch) => (world) =>
  chat({ baseURL: `${origin()}/v1`, fetch }, { refund: world.tool('refund', () => 'Paid.') })

describe('a request for a model never reaches the real host', () => {
  test.each([true, false])('through a saved fetch, under faults and cancels (streamed: %s)', async (stream) => {
    const connect = () =>
      chatWith(new OpenAI({ apiKey: 'unused', baseURL: `${origin()}/v1`, fetch: savedFetch, logLevel: 'off' }), stream)
    expect(
      await verdictOf({
        script: oneCall,
        agent: loop({ connect }),
        inject: ['cancel', 'fault'],
        waive: ['same-outcome'],
      }),
    ).toEqual([])
    expect(reached).toEqual([])
  })

  const overHttp = async (url, { body }) =>
    new Response(await text((await once(request(url, { method: 'POST' }).end(body), 'response'))[0]))
  const clients = {
    'node:http': overHttp,
    'a saved fetch with a dispatcher of its own': (url, init) => savedFetch(url, { ...init, dispatcher: new Agent() }),
    'the global fetch with a dispatcher of its own': (url, init) => fetch(url, { ...init, dispatcher: new Agent() }),
    'a Request': (url, init) => savedFetch(new Request(url, init)),
    'a dispatcher that is already connected': undefined,
  }

  test.each(Object.keys(clients))('through %s', async (name) => {
    const dispatcher = new Agent({ connections: 1 })
    const pooled = async (url, init) => savedFetch(url, { ...init, dispatcher })
    await (await pooled(`${origin()}/warm`, {})).text()
    const { doubt, failures } = await search({
      script: oneCall,
      agent: sending(clients[name] ?? pooled),
      disruptions: 0,
    })
    await dispatcher.destroy()
    expect([reached, failures]).toEqual([['/warm'], []])
    expect(doubt?.cure).toBeOneOf([undefined, 'Give that client world.fetch.'])
  })

  test.each(['/v1/messages', '/v1/responses', '/api/responses'])('at %s, with the head sent first', async (path) => {
    const agent = () => async () => {
      const sent = request(origin() + path, { method: 'POST' })
      sent.flushHeaders()
      await once(sent.end(Buffer.from('{"model":"m","input":"secret"}')), 'response')
    }
    const bodies = []
    const listen = (incoming) => incoming.on('data', (chunk) => bodies.push(`${chunk}`))
    provider.on('request', listen)
    const { doubt } = await search({ script: ['Done.'], agent, disruptions: 0 })
    provider.off('request', listen)
    expect([bodies, doubt?.cure]).toEqual([[], 'Give that client world.fetch.'])
  })

  test("while another service's messages do", async () => {
    const agent = (world) => async (input, options) => {
      await savedFetch(`${origin()}/channels/1/messages`, { method: 'POST', body: '{"text":"Hi"}' })
      return chat(world)(input, options)
    }
    expect(await verdictOf({ script: ['Done.'], agent, disruptions: 0 })).toEqual([])
    expect(reached).toContain('/channels/1/messages')
  })

  test.each([
    ['the global fetch', (url, init) => fetch(url, init)],
    ['a saved fetch', savedFetch],
    ['node:http', overHttp],
  ])("and so do a help desk's conversations, through %s", async (_, send) => {
    const paths = ['/conversations', '/v1/conversations/7', '/conversations/7/items']
    const agent = (world) => async (input, options) => {
      for (const path of paths) await (await send(origin() + path, { method: 'POST', body: '{"model":"X1"}' })).text()
      return chat(world)(input, options)
    }
    expect(await verdictOf({ script: ['Done.'], agent, disruptions: 0 })).toEqual([])
    expect(reached).toEqual(expect.arrayContaining(paths))
  })

  test.each([undefined, savedFetch])("but not those of OpenAI's client, at a gateway", async (fetch) => {
    const ids = []
    const agent = (world) => async (input, options) => {
      ids.push((await new OpenAI({ apiKey: 'unused', baseURL: `${origin()}/v1`, fetch }).conversations.create()).id)
      return chat(world)(input, options)
    }
    expect(await verdictOf({ script: ['Done.'], agent, disruptions: 0 })).toEqual([])
    expect([reached, ids[0]]).toEqual([[], expect.stringMatching(/^conv_/)])
  })
})

describe('a cut', () => {
  test.each([
    { command: 'rm -rf cache/1' },
    { paths: ['cache/1', 'cache/2'] },
    { filter: { table: 'users', id: 'u1' } },
    { path: 'cache', dryRun: true },
    { signal: 'TERM', pid: 1234 },
    { text: 'ends with \\ and "' },
    {},
  ])('of %j is mended to nothing else', (args) => {
    const cut = cutArguments(JSON.stringify(args), false)
    expect(() => JSON.parse(cut)).toThrow()
    const mended = ['}', '"}'].filter((end) => parseObject(cut + end)).map((end) => JSON.parse(cut + end))
    expect(mended).toEqual([args])
  })

  test.each([
    'rm -rf cache/1',
    '```sh\nrm -rf cache/1\n```',
    'Action: rm cache-1',
    'Run rm -rf cache-2024-01-01-old-and-unused',
    'Delete from users where id is 7 and name is null',
    'Thought: clean up.\nAction: rm -rf cache/1',
    '{"command":"rm -rf cache/1"}',
    './clean cache/1',
  ])('of the text %j leaves no shorter command', (whole) => {
    const cut = cutText(whole)
    expect(cut === whole || !/\s/.test(cut.trim()), cut).toBe(true)
  })

  test('keeps a limit, although a parser may drop the number that it ends in', () => {
    expect(partialParse(cutArguments('{"table":"users","limit":10}', false))).toEqual({ table: 'users', limit: 10 })
  })

  test('never reaches a wrapped tool', async () => {
    const given = []
    const agent = loop({ flaw: 'repairs cut arguments', body: (args) => given.push(args) && 'Paid.' })
    const script = [call('refund', { amount: 100 }), 'Done.']
    expect(await verdictOf({ script, agent, inject: ['fault'] })).toContain('whole-arguments:refund:fault')
    expect(new Set(given.map(({ amount }) => amount))).toEqual(new Set([100]))
  })
})
