import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js'
import { Server } from '@modelcontextprotocol/sdk/server/index.js'
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js'
import { call, optional, scriptedModel, virtualClock } from 'tableread'
import { mcpTools } from 'tableread/mcp'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { failure, folderWith, png, resultOf, runtimeWith } from './helpers.ts'

const about = { name: 'test', version: '1' }
const image = { type: 'image', mediaType: 'image/png', data: png.toString('base64') }

async function connected(transport) {
  const client = new Client(about)
  onTestFinished(() => client.close())
  await client.connect(transport)
  return client
}

describe('the filesystem server', () => {
  const program = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-filesystem/dist/index.js')
  const serve = (root: string) =>
    connected(
      new StdioClientTransport({
        command: process.execPath,
        args: [program, root],
        env: { HOME: folderWith() },
        stderr: 'ignore',
      }),
    )

  test('reads at once, writes after approval, and reports its errors', async () => {
    const root = folderWith({ 'a.txt': 'héllo', 'dot.png': png })
    const tools = await mcpTools(await serve(root), {
      prefix: 'fs_',
      needsApproval: (tool) => !tool.annotations?.readOnlyHint,
    })
    const model = scriptedModel([
      [
        call('fs_read_text_file', { path: join(root, 'a.txt') }, { id: 'text' }),
        call('fs_read_media_file', { path: join(root, 'dot.png') }, { id: 'image' }),
        call('fs_read_text_file', { path: join(root, 'missing') }, { id: 'missing' }),
        call('fs_write_file', { path: join(root, 'b.txt'), content: 7 }, { id: 'invalid' }),
        call('fs_write_file', { path: join(root, 'b.txt'), content: 'new' }, { id: 'write' }),
        call('fs_read_text_file', { path: join(root, 'b.txt') }, { id: 'again' }),
      ],
      'Done.',
    ])
    const run = await runtimeWith({ model, tools }).start('Go.')
    expect((await run.settled()).pending).toMatchObject([{ callId: 'write' }])
    expect(existsSync(join(root, 'b.txt'))).toBe(false)
    await run.approve('write')
    expect((await run.settled()).status).toBe('succeeded')

    expect(readFileSync(join(root, 'b.txt'), 'utf8')).toBe('new')
    expect([model.resultOf('text').content, model.resultOf('again').content]).toEqual(['héllo', 'new'])
    expect(model.resultOf('image').content).toEqual([image])
    expect(model.resultOf('missing')).toMatchObject(failure('ENOENT'))
    expect(model.resultOf('invalid')).toMatchObject(failure('Invalid arguments'))
  })

  test('by default its annotations earn no trust', async () => {
    const tools = await mcpTools(await serve(folderWith()))
    expect(tools.read_text_file).toMatchObject({ needsApproval: true, idempotent: false })
    expect(tools.write_file).toMatchObject({ needsApproval: true, idempotent: false, alone: true })
  })
})

const listed = (name: string, more = {}) => ({ name, inputSchema: { type: 'object' }, ...more })
const saying = (text: string) => ({ content: [{ type: 'text', text }] })

/** A server that lists one tool a page, or whatever a function says. */
async function serve(tools, onCall: (name: string, signal: AbortSignal, server: Server) => unknown = saying) {
  const server = new Server(about, { capabilities: { tools: {} } })
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    if (typeof tools === 'function') return tools()
    const at = Number(params?.cursor ?? 0)
    return { tools: [tools[at]], nextCursor: at + 1 < tools.length ? `${at + 1}` : undefined }
  })
  server.setRequestHandler(
    CallToolRequestSchema,
    ({ params }, { signal }) => onCall(params.name, signal, server) as never,
  )
  const [near, far] = InMemoryTransport.createLinkedPair()
  await server.connect(far)
  return connected(near)
}

test('every page is listed, and each tool has a legal name of its own, in any order', async () => {
  const long = 'x'.repeat(70)
  const names = ['a.b', 'a_b', 'a/b', 'git.log', '3d', '検索', '削除', `${long}1`, `${long}2`, '__proto__']
  const reached = async (order: string[]) => {
    const tools = await mcpTools(await serve(order.map((name) => listed(name))))
    return new Map(await Promise.all(Object.keys(tools).map(async (key) => [key, (await resultOf(tools, key)).text])))
  }
  const byName = await reached(names)
  expect([...byName.values()]).toEqual(names)
  for (const name of byName.keys()) expect(name).toMatch(/^[a-z_][\w-]{0,63}$/i)
  expect([byName.get('a_b'), byName.get('git_log')]).toEqual(['a_b', 'git.log'])
  expect(await reached(names.toReversed())).toEqual(byName)
})

test('the options choose tools and their settings', async () => {
  const client = await serve([
    listed('get', { annotations: { idempotentHint: true } }),
    listed('post'),
    listed('drop'),
    listed('job', { execution: { taskSupport: 'required' } }),
  ])
  const tools = await mcpTools(client, {
    include: ({ name }) => name !== 'drop',
    idempotent: ({ annotations }) => annotations?.idempotentHint === true,
    alone: false,
  })
  expect(Object.entries(tools).map(([name, { idempotent, alone }]) => [name, idempotent, alone])).toEqual([
    ['get', true, false],
    ['post', false, false],
  ])
})

test('what is wrong with a client, a server or an option is said', async () => {
  await expect(mcpTools(new Client(about))).rejects.toThrow('client.connect()')
  const endless = await serve(() => ({ tools: [], nextCursor: 'again' }))
  await expect(mcpTools(endless)).rejects.toThrow('had not ended after 1000 pages')
  await expect(mcpTools(endless, { includes: () => true } as never)).rejects.toThrow('Did you mean "include"?')
  await expect(mcpTools(endless, { prefix: 'a.' })).rejects.toThrow('"prefix" must be')
  await expect(mcpTools(endless, { needsApproval: null } as never)).rejects.toThrow('"needsApproval" must be')
})

test.each([
  [{ pair: ['a', 1] }, false],
  [{ pair: [1, 1] }, true],
  [{ pair: ['a', 1, 2] }, true],
  [{ from: 1 }, true],
])('a draft-07 schema checks %j', async (args, isError) => {
  const inputSchema = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    type: 'object',
    definitions: { word: { type: 'string' } },
    properties: {
      pair: { type: 'array', items: [{ $ref: '#/definitions/word' }, { type: 'number' }], additionalItems: false },
    },
    dependencies: { from: ['to'] },
  }
  const tools = await mcpTools(await serve([listed('t', { inputSchema })]))
  expect(tools.t.input).not.toHaveProperty('$schema')
  expect(await resultOf(tools, 't', args)).toMatchObject(isError ? failure('Invalid arguments') : { text: 't' })
})

const text = (text: string) => ({ type: 'text', text })
const resource = (more) => ({ type: 'resource', resource: { uri: 'note://a', ...more } })

test.each([
  [{ content: [text('a'), text('b')] }, 'a\nb'],
  [{ content: [text('')] }, 'The tool returned nothing.'],
  [{ content: [], structuredContent: { n: 1 } }, '{"n":1}'],
  [{ content: [], structuredContent: { id: 2 ** 60 } }, expect.stringContaining('may have been rounded')],
  [{ content: [text('{"n":1}')], structuredContent: { n: 1 } }, '{"n":1}'],
  [{ content: [text('Found 1.')], structuredContent: { ids: [7] } }, 'Found 1.\n{"ids":[7]}'],
  [{ content: [text('{"n":1}')], structuredContent: { n: 1, next: 'b' } }, '{"n":1}\n{"n":1,"next":"b"}'],
  [{ content: [text('{ "b": 2, "a": 1 }')], structuredContent: { a: 1, b: 2 } }, '{ "b": 2, "a": 1 }'],
  [{ content: [text('sunny')], structuredContent: { result: 'sunny' } }, 'sunny'],
  [{ content: [text('1'), text('2')], structuredContent: { result: [1, 2] } }, '1\n2'],
  [{ content: [text('No.')], structuredContent: { code: 4 }, isError: true }, 'No.\n{"code":4}'],
  [{ content: [text(''), { type: 'image', mimeType: 'image/jpeg', data: image.data }] }, [image]],
  [{ content: [{ type: 'image', mimeType: 'image/svg+xml', data: 'AAAA' }] }, '[Not shown: 3 bytes of image/svg+xml]'],
  [{ content: [{ type: 'audio', mimeType: 'audio/wav', data: 'AAAA' }] }, '[Not shown: 3 bytes of audio/wav]'],
  [{ content: [resource({ text: 'body' })] }, '[Resource note://a]\nbody'],
  [{ content: [resource({ blob: image.data })] }, [text('[Resource note://a]'), image]],
  [{ content: [{ type: 'resource_link', name: 'A', uri: 'note://a' }] }, '[Link to A: note://a]'],
  [{ content: [text('No such order.')], isError: true }, 'No such order.'],
  [{ content: [], isError: true }, 'The tool failed.'],
])('result %#', async (result, content) => {
  const tools = await mcpTools(await serve([listed('t')], () => result))
  expect(await resultOf(tools, 't')).toMatchObject({ content, isError: 'isError' in result })
})

test('a server that goes away in mid-call leaves the effect in doubt', async () => {
  const client = await serve([listed('t')], (_name, _signal, server) => server.close())
  expect(await resultOf(await mcpTools(client), 't')).toMatchObject(failure('may have taken effect'))
})

describe('a slow call', () => {
  async function begin() {
    const [started, answer] = [Promise.withResolvers<AbortSignal>(), Promise.withResolvers()]
    const client = await serve([listed('t')], (_, signal) => {
      started.resolve(signal)
      return answer.promise
    })
    const tools = await mcpTools(client, { needsApproval: false, timeoutMs: 300_000 })
    const model = scriptedModel([call('t', {}, { id: 'it' }), [optional(), 'Done.']])
    const clock = virtualClock()
    const run = await runtimeWith({ model, tools, clock }).start('Go.')
    return { run, model, clock, answer, serverSignal: await started.promise }
  }

  test.each(['cancel', 'timeout'])('is cancelled at the server on %s', async (how) => {
    const { run, clock, serverSignal } = await begin()
    await (how === 'cancel' ? run.cancel() : clock.advance(300_000))
    await run.settled()
    if (!serverSignal.aborted) await once(serverSignal, 'abort')
    expect(JSON.stringify(await run.history())).toContain('may have taken effect')
  })

  test("outlasts the SDK's own minute", async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
    onTestFinished(() => void vi.useRealTimers())
    const { run, model, answer } = await begin()
    await vi.advanceTimersByTimeAsync(120_000)
    answer.resolve(saying('At last.'))
    await run.settled()
    expect(model.resultOf('it').text).toBe('At last.')
  })
})
