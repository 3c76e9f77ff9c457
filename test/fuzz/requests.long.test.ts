import { gzipSync } from 'node:zlib'
import * as fc from 'fast-check'
import { call, mockProvider, repeat, think, VerifyError } from 'tableread'
import { describe, expect, test } from 'vitest'
import { protocols, requestOf, wires } from '../bench/wire/requests.ts'
import { controlCharacter, edited, edits, round, spliced, splices } from './mutations.ts'

const schema = {
  type: 'object',
  properties: { path: { anyOf: [{ type: 'string' }, { type: 'array', items: { type: 'string' } }] } },
  required: ['path'],
}
const closed = {
  ...schema,
  additionalProperties: false,
  $defs: { name: { $ref: '#/$defs/word' }, word: { type: 'string' } },
}
const image = 'data:image/png;base64,AAAA'

/** For each protocol: more of a history, then the request's other fields. */
const extras = {
  chat: [
    [
      { role: 'assistant', content: [{ type: 'text', text: 'Hm.' }], reasoning_content: 'So.' },
      {
        role: 'user',
        content: [
          { type: 'image_url', image_url: { url: image } },
          { type: 'file', file: { file_id: 'f' } },
        ],
      },
    ],
    {
      tools: [wires.chat.tool('read', closed, true), { type: 'custom', custom: { name: 'patch' } }],
      tool_choice: { type: 'function', function: { name: 'read' } },
      response_format: { type: 'json_schema', json_schema: { name: 'out', schema: closed, strict: true } },
      stream_options: { include_usage: true },
      temperature: 1,
    },
  ],
  responses: [
    [
      { type: 'reasoning', id: 'rs_1', summary: [{ type: 'summary_text', text: 'So.' }], encrypted_content: 'abc' },
      { type: 'message', id: 'msg_1', role: 'assistant', content: [{ type: 'output_text', text: 'Hm.' }] },
      { type: 'custom_tool_call', call_id: 'c', name: 'patch', input: 'x' },
      { type: 'custom_tool_call_output', call_id: 'c', output: [{ type: 'input_image', image_url: image }] },
    ],
    {
      instructions: 'Be brief.',
      tools: [
        {
          type: 'namespace',
          name: 'files',
          description: 'Files.',
          tools: [wires.responses.tool('read', closed, true)],
        },
      ],
      text: { format: { type: 'json_schema', name: 'out', schema: closed, strict: true } },
      reasoning: { effort: 'low' },
      include: ['reasoning.encrypted_content'],
      previous_response_id: null,
      conversation: null,
      store: true,
    },
  ],
  anthropic: [
    [
      {
        role: 'assistant',
        content: [
          { type: 'thinking', thinking: 'So.', signature: 'abc' },
          { type: 'text', text: 'Hm.' },
        ],
      },
      { role: 'user', content: [{ type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } }] },
    ],
    {
      system: [{ type: 'text', text: 'Be brief.' }],
      tools: [wires.anthropic.tool('read', closed, true)],
      tool_choice: { type: 'auto' },
      thinking: { type: 'enabled', budget_tokens: 1024 },
      mcp_servers: [
        { type: 'url', url: 'https://mcp.test', name: 'remote', authorization_token: 'secret', headers: { a: 'b' } },
      ],
    },
  ],
  gemini: [
    [
      {
        role: 'model',
        parts: [
          { text: 'So.', thought: true },
          { text: 'Hm.', thoughtSignature: 'abc' },
        ],
      },
      { role: 'user', parts: [{ inline_data: { mime_type: 'image/png', data: 'AAAA' } }] },
    ],
    {
      systemInstruction: { parts: [{ text: 'Be brief.' }] },
      tools: [wires.gemini.tool('read', schema)],
      toolConfig: { functionCallingConfig: { mode: 'ANY', allowedFunctionNames: ['read'] } },
      generationConfig: { temperature: 1, responseSchema: schema },
    },
  ],
}

const countPaths = {
  responses: '/v1/responses/input_tokens',
  anthropic: '/v1/messages/count_tokens',
  gemini: '/v1beta/models/m:countTokens',
}

function sampleOf(protocol) {
  const [history, more] = extras[protocol]
  const { calls, results, sent } = wires[protocol]
  const body = requestOf(protocol, [...calls('a', 'b'), ...results('a', 'b'), ...history], { ...more, stream: true })
  return sent?.(body) ?? body
}

/** Whether it was accepted. A refusal must name its rule, to the client and to `verify`, and use up no step. */
async function isAccepted(protocol, body, headers = {}) {
  const provider = mockProvider([[think('So.'), call('read', { path: 'a' }), repeat('forever')]])
  const post = (path, body, headers) => provider.fetch(`http://mock.invalid${path}`, { method: 'POST', body, headers })
  const path = wires[protocol].path({ stream: true })
  const response = await post(path, body, headers)
  const answer = await response.text()
  expect(answer).not.toMatch(/bug in tableread|undefined|\[object /)
  if (countPaths[protocol]) expect((await post(countPaths[protocol], body, headers)).status).toBeLessThan(500)
  if (response.ok) return true
  const rule = response.headers.get('x-tableread-rule') ?? 'cannot carry'
  expect([Math.floor(response.status / 100), JSON.parse(answer).error.message]).toEqual([
    4,
    expect.stringMatching(/\w/),
  ])
  expect(provider.verify).toThrow(VerifyError)
  expect(provider.verify).toThrow(rule)
  expect(provider.verify).not.toThrow(controlCharacter)
  expect((await post(path, JSON.stringify(requestOf(protocol)))).status).toBe(200)
  return false
}

describe.each(protocols)('%s', (protocol) => {
  const sample = sampleOf(protocol)
  const text = JSON.stringify(sample)

  test('a request with odd values is answered, or refused by a named rule', async () => {
    expect(await isAccepted(protocol, text)).toBe(true)
    const verdicts = new Set()
    const property = fc.asyncProperty(edits, async (changes) => {
      verdicts.add(await isAccepted(protocol, JSON.stringify(edited(sample, changes))))
    })
    await fc.assert(property, round(200))
    expect(verdicts.size).toBe(2)
  })

  test('so is one with damaged text, compressed or not', async () => {
    const marks = splices(['"', '\\', '{', '}', '[', ']', ',', ':', '\0', '\\ud83d', '\ufeff', 'null', '1e999'])
    const property = fc.asyncProperty(marks, fc.option(fc.nat(40), { freq: 2 }), async (changes, bytesLost) => {
      const body = spliced(text, changes)
      if (bytesLost === null) await isAccepted(protocol, body)
      else
        await isAccepted(protocol, gzipSync(body).subarray(0, -bytesLost || undefined), { 'content-encoding': 'gzip' })
    })
    await fc.assert(property, round(50))
  })
})
