import { call, think } from 'tableread'
import { describe, expect, test } from 'vitest'
import { ruleNames } from '../../../src/bench/script/rule-names.ts'
import { protocols, requestOf, serve, wires } from './requests.ts'

const { chat, responses, anthropic, gemini } = wires
const open = { type: 'object', properties: { a: { type: 'string' } } }
const closed = { ...open, additionalProperties: false }
const thinking = { type: 'enabled', budget_tokens: 1024 }
const openAi = ['chat', 'responses']
const gemini3 = { model: 'gemini-3-pro' }

/** Changes the end of a signature, and keeps its start. */
const altered = (signature) => `${signature.slice(0, 30)}AAAA${signature.slice(34)}`

/**
 * Rule, protocols, words of the error, and the history and other fields of a request that breaks it.
 * `first` is the mock's reply to an earlier request: reasoning, then the call `a`.
 */
const cases = [
  [
    'unanswered-call',
    ['chat'],
    'did not have response messages: b',
    (w) => [[...w.calls('a', 'b'), ...w.results('a')]],
  ],
  [
    'unanswered-call',
    ['responses'],
    'No tool output found for function call b',
    (w) => [[...w.calls('a', 'b'), ...w.results('a')]],
  ],
  ['unanswered-call', ['anthropic'], 'immediately after: b', (w) => [[...w.calls('a', 'b'), ...w.results('a')]]],
  [
    'unanswered-call',
    ['gemini'],
    'number of function response parts',
    (w) => [[...w.calls('a', 'b'), ...w.results('a')]],
  ],
  ['unanswered-call', protocols, /tool|function/, (w) => [[...w.calls('a'), w.user('Never mind.')]]],
  ['orphan-result', protocols, /preceeding|No tool call found|unexpected|response turn/, (w) => [w.results('a')]],
  [
    'duplicate-result',
    ['chat', 'anthropic'],
    /Duplicate value|single result/,
    (w) => [[...w.calls('a'), ...w.results('a', 'a')]],
  ],
  [
    'result-position',
    ['anthropic'],
    'immediately after: a',
    (w) => [[...w.calls('a'), w.user('Wait.'), ...w.results('a')]],
  ],
  [
    'call-position',
    ['gemini'],
    'function call turn comes immediately after',
    (w) => [[], { contents: [...w.calls('a'), ...w.results('a')] }],
  ],
  ['duplicate-id', ['anthropic'], 'ids must be unique', (w) => [[...w.calls('a', 'a'), ...w.results('a')]]],
  [
    'duplicate-id',
    ['responses'],
    'Duplicate item found with id msg_1',
    () => [Array(2).fill({ id: 'msg_1', role: 'assistant', content: 'Hi' })],
  ],
  ['id-format', ['anthropic'], 'should match pattern', (w) => [[...w.calls('a|b'), ...w.results('a|b')]]],
  ['id-format', ['responses'], 'empty string', (w) => [[...w.calls(''), ...w.results('')]]],
  ['id-format', ['responses'], "begins with 'fc'", (w) => [[{ ...w.calls('a')[0], id: 'call_1' }, ...w.results('a')]]],
  ['id-length', ['chat'], 'maximum length 40', (w) => [[...w.calls('a'.repeat(41)), ...w.results('a'.repeat(41))]]],
  [
    'id-length',
    ['responses'],
    'maximum length 64',
    (w) => [[...w.calls('a'.repeat(65)), ...w.results('a'.repeat(65))]],
  ],
  ['tool-name', protocols, /pattern|Invalid function name/, (w) => [[], { tools: [w.tool('read file', open)] }]],
  ['tool-name', protocols, /128|64/, (w) => [[], { tools: [w.tool('a'.repeat(129), open)] }]],
  ['tool-name', ['gemini'], 'Must start with a letter', (w) => [[], { tools: [w.tool('1password', open)] }]],
  [
    'duplicate-tool',
    ['anthropic'],
    'names must be unique',
    (w) => [[], { tools: [w.tool('a', open), w.tool('a', open)] }],
  ],
  ['tool-schema', ['anthropic'], "should be 'object'", (w) => [[], { tools: [w.tool('a', { type: 'string' })] }]],
  ['tool-schema', ['gemini'], 'Unknown name "additionalProperties"', (w) => [[], { tools: [w.tool('a', closed)] }]],
  ['strict-schema', openAi, "'additionalProperties' is required", (w) => [[], { tools: [w.tool('a', open, true)] }]],
  ['strict-schema', openAi, "Missing 'a'", (w) => [[], { tools: [w.tool('a', closed, true)] }]],
  [
    'strict-schema',
    ['anthropic'],
    'Too many strict tools (21)',
    (w) => [[], { tools: Array.from({ length: 21 }, (_, n) => w.tool(`t${n}`, closed, true)) }],
  ],
  ['empty-content', ['chat'], 'empty array', (w) => [w.calls()]],
  ['empty-content', ['chat'], 'expected a string, got null', () => [[{ role: 'assistant', content: null }]]],
  ['empty-content', ['anthropic'], 'non-empty content', (w) => [[{ role: 'assistant', content: [] }, w.user('And?')]]],
  ['empty-content', ['anthropic'], 'non-whitespace', (w) => [[w.user(' \n')]]],
  ['empty-content', ['gemini'], 'parts must not be empty', () => [[{ role: 'model', parts: [] }]]],
  ['well-formed-text', ['anthropic'], 'no low surrogate', (w) => [[w.user('😀'.slice(0, 1))]]],
  [
    'role',
    protocols,
    /Supported values are: .*, and '|Unexpected role|valid role/,
    (w) => [[{ ...w.user('Hi'), role: 'robot' }]],
  ],
  [
    'role',
    ['anthropic'],
    'top-level `system`',
    (w) => [[], { messages: [{ role: 'system', content: 'Be brief.' }, w.user('Hi')] }],
  ],
  ['prefill', ['anthropic'], 'prefill', () => [[{ role: 'assistant', content: '{' }], { model: 'claude-opus-4-6' }]],
  ['parameters', openAi, 'got 3.0 instead', () => [[], { model: 'gpt-4o', temperature: 3 }]],
  ['field-type', openAi, "Invalid type for 'user': expected a string, but got an integer", () => [[], { user: 7 }]],
  ['field-value', openAi, "Invalid value: 'any'", (w) => [[], { tool_choice: 'any', tools: [w.tool('a', open)] }]],
  ['foreign-field', openAi, "Unknown parameter: 'system'", () => [[], { system: 'Be brief.' }]],
  ['media', ['responses'], 'file type', (w) => [[w.user([{ type: 'input_file', file_url: 'https://a.test/a.mp3' }])]]],
  ['model-feature', openAi, "'temperature'", () => [[], { temperature: 0 }]],
  ['parameters', ['chat'], "Use 'max_completion_tokens'", () => [[], { max_tokens: 100 }]],
  ['parameters', ['responses'], '>= 16', () => [[], { max_output_tokens: 1 }]],
  ['parameters', ['anthropic'], 'must be greater than', () => [[], { thinking, max_tokens: 1024 }]],
  ['parameters', ['anthropic'], 'forces tool use', () => [[], { thinking, tool_choice: { type: 'any' } }]],
  [
    'signature',
    ['anthropic'],
    'Invalid `signature`',
    (w, { content: [thought, called] }) => [
      [{ role: 'assistant', content: [{ ...thought, thinking: 'Edited.' }, called] }, ...w.results('a')],
    ],
  ],
  [
    'signature',
    ['responses'],
    'could not be verified',
    (w, { output: [thought, called] }) => [
      [{ ...thought, encrypted_content: altered(thought.encrypted_content) }, called, ...w.results('a')],
    ],
  ],
  [
    'signature',
    ['gemini'],
    'Corrupted thought signature',
    (
      w,
      {
        candidates: [
          {
            content: {
              parts: [, called],
            },
          },
        ],
      },
    ) => [
      [
        { role: 'model', parts: [{ ...called, thoughtSignature: altered(called.thoughtSignature) }] },
        ...w.results('a'),
      ],
    ],
  ],
  ['reasoning-kept', ['anthropic'], 'Expected `thinking`', (w) => [[...w.calls('a'), ...w.results('a')], { thinking }]],
  [
    'reasoning-kept',
    ['responses'],
    "without its required 'reasoning' item",
    (w, { output }) => [[output[1], ...w.results('a')]],
  ],
  ['reasoning-kept', ['gemini'], 'missing a thought_signature', (w) => [[...w.calls('a'), ...w.results('a')], gemini3]],
  ['reasoning-follower', ['responses'], 'required following item', (w, { output }) => [[output[0], w.user('And?')]]],
  ['stored-state', ['responses'], 'Previous response', () => [[], { previous_response_id: 'resp_gone' }]],
  [
    'stored-state',
    ['responses'],
    'not persisted',
    (w) => [[{ type: 'reasoning', id: 'rs_1', summary: [] }, ...w.calls('a'), ...w.results('a')], { store: false }],
  ],
  [
    'context-window',
    protocols,
    /context length|context window|too long|token count/,
    (w) => [[w.user('word '.repeat(1000))]],
  ],
]

test('every rule that can be switched off has a case', () => {
  expect(new Set([...cases.map(([rule]) => rule), 'request-shape'])).toEqual(new Set(ruleNames))
})

describe.each(cases.flatMap(([rule, where, ...rest]) => where.map((protocol) => [rule, protocol, ...rest])))(
  '%s on %s: %s',
  (rule, protocol, words, build) => {
    async function breakIt(options) {
      const steps = [[think('Hm.'), call('read', {}, { id: 'a' })], 'Second.']
      const { provider, post } = await serve({
        steps,
        contextWindow: rule === 'context-window' ? 1000 : undefined,
        ...options,
      })
      const first = await (await post(protocol)).json()
      return { provider, post, response: await post(protocol, requestOf(protocol, ...build(wires[protocol], first))) }
    }

    test('is refused, and uses up no step', async () => {
      const { provider, post, response } = await breakIt()
      expect(response.status).toBe(words === 'not persisted' ? 404 : 400)
      expect(response.headers.get('x-tableread-rule')).toBe(rule)
      expect((await response.json()).error.message).toMatch(words)
      expect(await (await post(protocol)).text()).toContain('Second.')
      if (rule === 'context-window') provider.verify()
      else expect(provider.verify).toThrow(`Request 2 broke the rule "${rule}"`)
    })

    test('can be expected', async () => {
      const { provider, post } = await breakIt({ expect: { rejected: [rule] } })
      await post(protocol)
      expect(provider.verify).not.toThrow()
    })

    test('can be switched off', async () => {
      const { response } = await breakIt({ rules: { [rule]: false } })
      expect(await response.text()).toContain('Second.')
    })
  },
)

test.each([
  ['chat', { messages: [{ role: 'tool', content: 'x' }] }, "Missing required parameter: 'messages[0].tool_call_id'."],
  ['chat', { messages: [{ role: 'user', content: 5 }] }, "'messages[0].content': expected one of a string or an array"],
  ['responses', { model: 'gpt-5' }, "Missing required parameter: 'input'."],
  ['anthropic', { messages: [], tools: [{ input_schema: 1 }] }, 'tools.0.custom.input_schema: Input does not match'],
  ['gemini', { contents: [{ parts: [{ text: 1 }] }] }, "Invalid value at 'contents[0].parts[0].text' (TYPE_STRING), 1"],
])('request-shape holds on %s even with the rules off: %j', async (protocol, body, message) => {
  const { post } = await serve({ steps: ['Unused.'], rules: false })
  const response = await post(protocol, body)
  expect([response.status, response.headers.get('x-tableread-rule')]).toEqual([400, 'request-shape'])
  expect((await response.json()).error.message).toContain(message)
  expect(await (await post(protocol)).text()).toContain('Unused.')
})

const turn = (wire, id) => [...wire.calls(id), ...wire.results(id)]
const foreignThought = { role: 'assistant', content: [{ type: 'thinking', thinking: 'Hm.', signature: 'RXFvQkNr' }] }

test.each([
  ...protocols.map((name) => [
    name,
    'results out of order',
    [...wires[name].calls('a', 'b'), ...wires[name].results('b', 'a')],
  ]),
  ...protocols.map((name) => [
    name,
    'an id used again in a later turn',
    [...turn(wires[name], 'a'), ...turn(wires[name], 'a')],
  ]),
  ['chat', 'an empty assistant message', [{ role: 'assistant', content: '' }, chat.user('And?')]],
  ['responses', 'a loose schema without strict', [], { tools: [responses.tool('a', open)] }],
  [
    'responses',
    'a call with no item id after reasoning',
    [{ type: 'reasoning', id: 'rs_1', summary: [] }, ...turn(responses, 'a')],
  ],
  ['anthropic', 'a signature from elsewhere', [foreignThought, anthropic.user('And?')]],
  ['anthropic', 'a later system message', [{ role: 'system', content: 'Be brief.' }]],
  ['anthropic', 'an escaped backslash before "ud83d"', [anthropic.user('\\ud83d 😀')]],
  [
    'anthropic',
    'a large interleaved budget',
    [],
    { thinking, max_tokens: 100 },
    { 'anthropic-beta': 'interleaved-thinking-2025-05-14' },
  ],
  ['gemini', 'unsigned calls before the latest input', [...turn(gemini, 'a'), gemini.user('And?')], gemini3],
])('%s accepts %s', async (protocol, _, history, more, headers) => {
  const { post } = await serve(['Fine.'])
  expect(await (await post(protocol, requestOf(protocol, history, more), headers)).text()).toContain('Fine.')
})

test('a prefill is refused where the path names the model, as on Vertex', async () => {
  const { send } = await serve([])
  const body = JSON.stringify(requestOf('anthropic', [{ role: 'assistant', content: '{' }], { model: undefined }))
  const response = await send('/v1/publishers/anthropic/models/claude-opus-4-6:rawPredict', { method: 'POST', body })
  expect(response.headers.get('x-tableread-rule')).toBe('prefill')
})
