// The rules on a request's fields, settings and schemas. rules.test.ts shows that each rule can be expected and
// switched off, and interop/corpus holds the fields to the SDKs' types.

import { expect, test } from 'vitest'
import { requestOf, serve, wires } from './requests.ts'

const { chat, responses, anthropic, gemini } = wires
const objectOf = (properties) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
})
const toolWith = (wire, a, strict?) => ({ tools: [wire.tool('read', objectOf({ a }), strict)] })
const nested = (levels) => objectOf({ properties: levels > 1 ? nested(levels - 1) : { type: 'string' } })
const many = (length, entry) => Array.from({ length }, (_, index) => entry(`n${index}`))
const numbers = { type: 'array', items: { type: 'number' } }
const thinking = { type: 'enabled', budget_tokens: 1024 }
const jsonObject = { type: 'json_object' }
const declared = (parameters) => ({ tools: [gemini.tool('read', parameters)] })
const block = (fields) => [anthropic.user([fields])]
const resultWith = (fields) => [...anthropic.calls('a'), ...block({ type: 'tool_result', tool_use_id: 'a', ...fields })]
const outputWith = (fields) => [{ type: 'function_call_output', output: 'Done.', ...fields }]
const png = (media_type) => ({ type: 'image', source: { type: 'base64', media_type, data: 'iVBORw0KGgoAAAA' } })
const wait = { tools: [anthropic.tool('read', objectOf({})), { type: 'wait_20261101', name: 'wait' }] }
const running = resultWith({ status: 'running', content: 'Started.' })
const laterResult = [{ role: 'assistant', content: 'Waiting.' }, ...anthropic.results('a')]

async function answerTo(protocol, history, more) {
  const { post, provider } = await serve(['Fine.'])
  await post(protocol, requestOf(protocol, history, more))
  return provider.requests[0].problem ?? 'accepted'
}

test.each([
  ['chat', 'parameters', 'array too long', [], { stop: many(5, String) }],
  ['chat', 'parameters', 'maximum length 128', [], { tools: many(129, (name) => chat.tool(name)) }],
  ['chat', 'parameters', "only allowed when 'tools'", [], { tool_choice: 'auto' }],
  ['chat', 'parameters', "no function named 'b'", [], { tools: [chat.tool('a')], tool_choice: chat.tool('b') }],
  ['chat', 'parameters', "only allowed when 'stream'", [], { stream_options: { include_usage: true } }],
  ['chat', 'parameters', "the word 'json'", [], { response_format: jsonObject }],
  ['chat', 'foreign-field', "'top_k'", [], { model: 'innovation-gpt4o', top_k: 5 }],
  ['chat', 'tool-schema', 'array schema missing items', [], toolWith(chat, { type: 'array' })],
  ['chat', 'tool-schema', "True is not of type 'array'", [], toolWith(chat, { type: 'string', required: true })],
  ['chat', 'strict-schema', "'oneOf' is not permitted", [], toolWith(chat, { oneOf: [numbers] }, true)],
  ['chat', 'strict-schema', "must have a 'type' key", [], toolWith(chat, {}, true)],
  ['chat', 'strict-schema', '11 levels of nesting', [], toolWith(chat, nested(11), true)],
  ['chat', 'strict-schema', 'but received 1001', [], toolWith(chat, { enum: many(1001, String) }, true)],
  [
    'chat',
    'strict-schema',
    '5001 parameters',
    [],
    toolWith(chat, objectOf(Object.fromEntries(many(5000, (name) => [name, numbers]))), true),
  ],
  ['responses', 'foreign-field', "has moved to 'text.format'", [], { response_format: jsonObject }],
  ['responses', 'parameters', "the word 'json'", [], { text: { format: jsonObject }, instructions: 'Use JSON.' }],
  ['responses', 'parameters', "'b' not found in 'tools'", [], { tool_choice: responses.tool('b') }],
  ['responses', 'field-type', "'input[1].output'", outputWith({ call_id: 'a', output: { a: 1 } })],
  ['responses', 'request-shape', "Missing required parameter: 'input[1].call_id'", outputWith({})],
  ['responses', 'unanswered-call', 'function call a', [...responses.calls('a'), ...outputWith({ name: 'read' })]],
  ['anthropic', 'field-type', 'tool_result.content: Input should be a valid list', resultWith({ content: { a: 1 } })],
  ['anthropic', 'field-value', "'image/jpeg', 'image/png'", block(png('image/jpg'))],
  ['anthropic', 'foreign-field', 'stop: Extra inputs are not permitted', [], { stop: ['x'] }],
  ['anthropic', 'media', 'appears to be a image/png image', block(png('image/jpeg'))],
  ['anthropic', 'media', 'must be type `text`', resultWith({ is_error: true, content: [png('image/png')] })],
  ['anthropic', 'empty-content', 'cannot be empty if `is_error`', resultWith({ is_error: true })],
  ['anthropic', 'parameters', 'only be set to 1', [], { thinking, temperature: 0 }],
  ['anthropic', 'parameters', "'b' not found", [], { tool_choice: { type: 'tool', name: 'b' } }],
  [
    'anthropic',
    'parameters',
    'Found 5',
    [],
    { system: many(5, (text) => ({ type: 'text', text, cache_control: { type: 'ephemeral' } })) },
  ],
  ['anthropic', 'parameters', 'requires the `wait_20261101` tool', running],
  ['anthropic', 'orphan-result', 'unexpected `tool_use_id`', [...resultWith({}), ...laterResult], wait],
  ['anthropic', 'model-feature', 'cannot both be specified', [], { temperature: 0, top_p: 1 }],
  ['anthropic', 'model-feature', '`top_p` cannot be set to -1', [], { model: 'claude-sonnet-4-5', top_p: -1 }],
  ['anthropic', 'model-feature', '`top_p` is deprecated', [], { model: 'claude-opus-4-7', top_p: 1 }],
  ['anthropic', 'parameters', 'temperature: range', [], { model: 'anthropic/claude-haiku-4.5', temperature: 1.3 }],
  ['anthropic', 'parameters', 'top_p: range: 0..1', [], { top_p: -0.5 }],
  ['anthropic', 'parameters', 'non-whitespace', [], { stop_sequences: ['\n'] }],
  [
    'anthropic',
    'media',
    'within assistant turns',
    [{ role: 'assistant', content: [png('image/png')] }, anthropic.user('So?')],
  ],
  ['anthropic', 'model-feature', 'is deprecated', [], { model: 'claude-opus-4-7', temperature: 0 }],
  ['anthropic', 'tool-schema', 'Property keys', [], { tools: [anthropic.tool('read', objectOf({ 'a b': numbers }))] }],
  [
    'anthropic',
    'strict-schema',
    "'minimum' is not supported",
    [],
    toolWith(anthropic, { type: 'number', minimum: 1 }, true),
  ],
  [
    'anthropic',
    'strict-schema',
    "'maxItems' is not supported",
    [],
    toolWith(anthropic, { ...numbers, maxItems: 2 }, true),
  ],
  ['anthropic', 'strict-schema', "'minItems' values other", [], toolWith(anthropic, { ...numbers, minItems: 2 }, true)],
  ['anthropic', 'strict-schema', "'oneOf' is not supported", [], toolWith(anthropic, { oneOf: [numbers] }, true)],
  ['gemini', 'foreign-field', 'Unknown name "temperature"', [], { temperature: 0 }],
  ['gemini', 'parameters', 'temperature value of 3', [], { generation_config: { temperature: '3' } }],
  ['gemini', 'empty-content', 'contents[1].parts[0].data: required oneof', [gemini.user(undefined)]],
  ['gemini', 'tool-schema', 'items: missing field', [], declared({ type: 'ARRAY' })],
  ['gemini', 'tool-schema', 'required[0]: property is not defined', [], declared({ type: 'object', required: ['a'] })],
  [
    'gemini',
    'model-feature',
    'response mime type',
    [],
    { ...declared(), generationConfig: { responseMimeType: 'application/json' } },
  ],
])('%s breaks %s: %s', async (protocol, rule, words, history, more) => {
  expect(await answerTo(protocol, history, more)).toMatchObject({ rule, message: expect.stringContaining(words) })
})

test.each([
  ...Object.keys(wires).map((protocol) => [protocol, 'a field that is new', [], { brand_new: { a: 1 } }]),
  ['chat', 'null for a setting', [], { temperature: null, tool_choice: null, stop: null }],
  ['chat', 'ten levels in a strict schema', [], toolWith(chat, nested(10), true)],
  ['chat', 'JSON mode that is asked for', [chat.user('In JSON.')], { response_format: jsonObject }],
  ['responses', 'JSON mode that is asked for', [responses.user('In JSON.')], { text: { format: jsonObject } }],
  ['responses', 'an item of a new type', [{ type: 'brand_new' }]],
  ['responses', 'an output that names its tool and no call', outputWith({ name: 'notify' })],
  [
    'responses',
    'an open call to an asynchronous tool',
    responses.calls('a'),
    { tools: [{ ...responses.tool('read'), async: true }] },
  ],
  ['chat', 'a deployment whose name opens like a model', [], { model: 'o365-helper', max_tokens: 9, temperature: 0 }],
  ['responses', 'a deployment whose name opens like a model', [], { model: 'o365-helper', temperature: 0 }],
  ['chat', "a compatible server's own settings", [], { model: 'doubao-seed-1-6', thinking: { type: 'disabled' } }],
  ['anthropic', "LangChain's defaults", [], { model: 'claude-sonnet-4-0', temperature: 1, top_k: -1, top_p: -1 }],
  ['anthropic', "another server's temperature", [], { model: 'deepseek-chat', temperature: 1.3, thinking }],
  ['anthropic', 'a top_k that is unset', [], { model: 'claude-opus-4-7', top_k: -1 }],
  ['anthropic', 'a block of a new type', block({ type: 'brand_new' })],
  ['anthropic', 'a later result for a running call', [...running, ...laterResult], wait],
  ['anthropic', 'bounds in a tool that is not strict', [], toolWith(anthropic, { ...numbers, maxItems: 2 })],
  ['gemini', 'numbers in quotes', [], { generationConfig: { temperature: '0.5', maxOutputTokens: '10' } }],
  ['gemini', 'a part of a new kind', [{ role: 'user', parts: { brandNew: {} } }]],
])('%s accepts %s', async (protocol, _, history, more) => {
  expect(await answerTo(protocol, history, more)).toBe('accepted')
})

test.each([
  ['/v1beta1/projects/p/locations/l/publishers/google', 200],
  ['/v1beta', 400],
])('a schema with references and closed objects, sent to %s, gets a %i', async (base, status) => {
  const { send } = await serve(['Fine.'])
  const schema = { ...objectOf({ a: { ref: '#/defs/word' } }), defs: { word: { type: 'string' } } }
  const body = JSON.stringify(requestOf('gemini', [], declared(schema)))
  expect((await send(`${base}/models/gemini-2.5-pro:generateContent`, { method: 'POST', body })).status).toBe(status)
})

test("Claude's token count on Vertex needs no max_tokens, and uses no step", async () => {
  const { provider, send } = await serve([])
  const body = JSON.stringify(requestOf('anthropic', [], { max_tokens: undefined }))
  const path = '/v1/projects/p/locations/l/publishers/anthropic/models/count-tokens:rawPredict'
  expect(await (await send(path, { method: 'POST', body })).json()).toEqual({ input_tokens: 1 })
  provider.verify()
})
