import { call, cut, mockProvider, raw, refuse, shape, stop, think } from 'tableread'
import { expect, test } from 'vitest'
import { recordingOfTranscript } from '../../../src/bench/record/from-transcript.ts'
import { ProxyLog } from '../../../src/bench/record/proxy-log.ts'
import { wireShapes } from '../../../src/bench/script/format.ts'
import { routeOf } from '../../../src/bench/server/routes.ts'
import { definitions } from '../../../src/bench/wire/protocols.ts'
import { Masker } from '../../../src/secrets/masker.ts'
import { listening, post, proxyTo, reloaded } from './helpers.ts'

const messages = [{ role: 'user', content: 'Go.' }]
const requests = {
  chat: ['/v1/chat/completions', { model: 'm', stream: true, messages }],
  responses: ['/v1/responses', { model: 'm', stream: true, input: 'Go.' }],
  anthropic: ['/v1/messages', { model: 'm', stream: true, max_tokens: 9, messages }],
  gemini: ['/v1/models/m:streamGenerateContent?alt=sse', { contents: [{ role: 'user', parts: [{ text: 'Go.' }] }] }],
  ollama: ['/api/chat', { model: 'm', messages }],
  bedrock: ['/model/m/converse-stream', { messages: [{ role: 'user', content: [{ text: 'Go.' }] }] }],
  'bedrock-anthropic': [
    '/model/anthropic.claude/invoke-with-response-stream',
    { anthropic_version: 'bedrock-2023-05-31', max_tokens: 9, messages },
  ],
}

/** The response, as the text that the recorder reads. */
async function streamOf(protocol, script) {
  const [path, json] = requests[protocol]
  const response = await mockProvider(script).fetch(`http://mock.invalid${path}`, {
    method: 'POST',
    body: JSON.stringify(json),
  })
  const [bytes, headers] = [Buffer.from(await response.arrayBuffer()), Object.fromEntries(response.headers)]
  const body = definitions[protocol].recording.streamText?.(bytes, headers['content-type']) ?? bytes.toString()
  return { status: response.status, headers, body }
}

function logOf(protocol, stream, masker = new Masker()) {
  const [target, json] = requests[protocol]
  const log = new ProxyLog(masker)
  log.begin({ ...routeOf('POST', target, {}), target, headers: {}, body: Buffer.from(JSON.stringify(json)) })({
    ...stream,
    end: 'close',
  })
  return log
}

/** Records a step, checks that its replay is the same stream, and gives the recorded parts. */
async function roundTrip(protocol, step) {
  const live = await streamOf(protocol, [step])
  const script = await reloaded(logOf(protocol, live).recording())
  expect((await streamOf(protocol, script)).body).toBe(live.body)
  return [script.steps[0]].flat()
}

const protocols = Object.keys(definitions)
const twoCalls = [
  call('pay', { order: 42, note: 'Paid by card, in full.' }, { id: 'a' }),
  call('list', {}, { id: 'b' }),
]

test.each(protocols)('each shape is replayed byte for byte, and stays editable: %s', async (protocol) => {
  for (const name of [undefined, ...wireShapes]) {
    const step = name?.endsWith('-finish') ? ['All done now.'] : [think('Let me see.'), 'One moment.', ...twoCalls]
    const parts = await roundTrip(protocol, name ? [...step, shape(name)] : step)
    expect(
      parts.filter((part) => part.raw || (!name && part.shape)),
      name,
    ).toEqual([])
  }
})

test.each(protocols)('no shape trips over a reply with little in it: %s', async (protocol) => {
  for (const step of [[''], [think('')], [refuse('No.')], ['Hm', stop('content_filter')]]) {
    const { status } = await streamOf(protocol, [step])
    for (const name of wireShapes)
      expect((await streamOf(protocol, [[...step, shape(name)]])).status, name).toBe(status)
  }
})

test('several shapes are found together', async () => {
  const names = ['spaced-arguments', 'unsplit-calls', 'second-finish', 'keep-alives']
  expect(await roundTrip('chat', [...twoCalls, shape(...names)])).toContainEqual({ shape: names })
})

test.each([
  ['a space after the arguments', call('pay', ['{"order":', '42}', ' '], { id: 'a' })],
  ['the arguments twice', call('pay', ['{"order":42}', '{"order":42}'], { id: 'a' })],
  ['a split escape', call('pay', ['{"to":"Zo\\u00', 'eb"}'], { id: 'a' })],
  ['arguments spelt oddly', call('pay', '{\n  "to": "Zo\\u00eb"\n}', { id: 'a' })],
  ['a split tag', { say: ['<thi', 'nk>Hm</think>'] }],
  ['a split character', { say: ['Hi \ud83d', '\ude42'] }],
])('%s is kept', async (_, part) => {
  for (const protocol of ['chat', 'responses', 'anthropic', 'bedrock'])
    expect(await roundTrip(protocol, part)).toMatchObject([part])
})

test('deltas whose boundaries are of no interest are joined', async () => {
  const live = await streamOf('chat', [
    [{ say: ['1 <', ' 2 and', ' so on'] }, call('pay', ['{"a":{"b":1}', ',"c":2}'])],
  ])
  expect(logOf('chat', live).recording().script.steps).toMatchObject([
    { say: '1 < 2 and so on', call: { args: { a: { b: 1 }, c: 2 } } },
  ])
})

const framesIn = (body) => body.split(/(?<=\n\r?\n)/)
const mishaps = {
  'the end of a call comes twice': (frames) => frames.toSpliced(-2, 0, frames.at(-3)),
  'two events change places': (frames) => frames.toSpliced(-3, 2, frames.at(-2), frames.at(-3)),
}

test.each(
  ['responses', 'anthropic', 'bedrock'].flatMap((protocol) => Object.keys(mishaps).map((name) => [protocol, name])),
)('a stream that no shape describes stays raw, and a comment says why: %s, %s', async (protocol, name) => {
  const usual = await streamOf(protocol, [twoCalls[0]])
  const live = { ...usual, body: mishaps[name](framesIn(usual.body)).join('') }
  const recording = logOf(protocol, live).recording()
  expect(recording.places[0].notes).toEqual([expect.stringMatching(/^Kept raw.*how the stream came \(it/)])
  expect((await streamOf(protocol, await reloaded(recording))).body).toBe(live.body)
})

test.each(['metadata', 'contentBlockDelta'])('Converse with no %s stays raw', async (name) => {
  const usual = await streamOf('bedrock', [twoCalls[1]])
  const body = framesIn(usual.body)
    .filter((frame) => !frame.includes(name))
    .join('')
  const recording = logOf('bedrock', { ...usual, body }).recording()
  expect((await streamOf('bedrock', await reloaded(recording))).body).toBe(body)
})

const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] })
const opening = (more) =>
  chunk({ role: 'assistant', tool_calls: [{ type: 'function', function: { name: 'pay', arguments: '{}' }, ...more }] })
const ending = [chunk({}, 'tool_calls'), 'data: [DONE]\n\n']

test.each([
  ['a call numbered 1', raw('chat', [opening({ index: 1, id: 'a' }), ...ending])],
  ['a call with an empty id', raw('chat', [opening({ index: 0, id: '' }), ...ending])],
  [
    'usage that nobody asked for',
    raw('chat', [opening({ index: 0, id: 'a' }), ending[0], { choices: [], usage: {} }, ending[1]]),
  ],
  ['no [DONE]', raw('chat', [opening({ index: 0, id: 'a' }), ending[0]])],
  ['an odd call, and then a cut', [raw('chat', [opening({ id: 'a' })]), cut('close')]],
])('Chat with %s stays raw', async (_, step) => expect((await roundTrip('chat', step))[0]).toHaveProperty('raw'))

test('ids stay as they came, though they repeat or another provider would refuse them', async () => {
  const id = `functions.pay:${'0'.repeat(40)}`
  const steps = [call('pay', {}, { id }), call('pay', {}, { id })]
  const proxy = await proxyTo((await listening(steps)).url)
  for (const _ of steps) await post(proxy.url)
  const script = await reloaded(proxy.recording())
  expect(script).toMatchObject({ steps, rules: { 'duplicate-id': false, 'id-format': false, 'id-length': false } })
})

test('shapes and deltas pass through a transcript', async () => {
  const log = logOf('chat', await streamOf('chat', [[call('pay', ['{}', ' ']), shape('second-finish')]]))
  const transcript = JSON.parse(JSON.stringify(log.transcript({ startedAt: 0, endedAt: 1, passed: true })))
  expect(recordingOfTranscript(transcript, 'run.json').script.steps).toMatchObject([
    { call: { args: ['{}', ' '] }, shape: 'second-finish' },
  ])
})

test('a key that came in pieces is not kept in deltas or raw events', async () => {
  const pieces = ['<b', '>my-own-secret', '-0123456789']
  const live = await streamOf('chat', [{ say: pieces }])
  for (const body of [live.body, live.body.replace('data: [DONE]\n\n', '')]) {
    const log = logOf('chat', { ...live, body }, new Masker(['my-own-secret-0123456789']))
    expect(log.recording().script.steps).toMatchObject([{ say: '<b>[masked]' }])
  }
})

test('a long stream gets its shape, and raw events past their limit make way for parts', async () => {
  const say = 'word '.repeat(25_000)
  const live = await streamOf('chat', [{ say, shape: 'early-finish' }])
  expect(logOf('chat', live).recording().script.steps).toMatchObject([{ say, shape: 'early-finish' }])
  const { script, places } = logOf('chat', { ...live, body: live.body.replace('data: [DONE]\n\n', '') }).recording()
  expect(script.steps).toMatchObject([{ say }])
  expect(places[0].notes).toEqual([expect.stringMatching(/^Left out: how the stream came/)])
})
