import * as fc from 'fast-check'
import { call, mockProvider, think } from 'tableread'
import { expect, test } from 'vitest'
import { readResponse } from '../../src/bench/record/read/response.ts'
import { recordingOf } from '../../src/bench/record/recording.ts'
import { hello, reloaded } from '../bench/record/helpers.ts'

const asks = {
  chat: ['/v1/chat/completions', hello],
  responses: ['/v1/responses', { model: 'm', input: 'Hi' }],
  anthropic: ['/v1/messages', { ...hello, max_tokens: 9 }],
  gemini: ['/v1beta/models/m:streamGenerateContent?alt=sse', { contents: [{ role: 'user', parts: [{ text: 'Hi' }] }] }],
}
const runs = { seed: 7, numRuns: 150 }

async function streamOf(protocol, script) {
  const [path, body] = asks[protocol]
  const init = { method: 'POST', body: JSON.stringify(protocol === 'gemini' ? body : { ...body, stream: true }) }
  const response = await mockProvider(script).fetch(`http://mock.invalid${path}`, init)
  expect(response.status).toBe(200)
  return response.text()
}

/** Records one response, and checks that its file loads as the same script. */
async function recorded(protocol, body, end = 'close') {
  const { blocks, raw, ...rest } = readResponse(protocol, { status: 200, headers: {}, body, end })
  const reply = { ...rest, blocks: raw ? [{ type: 'raw', ...raw }] : blocks }
  const recording = recordingOf([{ number: 1, items: [], tools: [], outcome: 'answered', reply, ...rest }])
  const script = await reloaded(recording)
  expect(script).toEqual(recording.script)
  return { script, blocks, ending: rest.ending }
}

const tricky = [
  '\n',
  '\n\n',
  '\r',
  ' ',
  '\t',
  '#',
  ' #4',
  ': ',
  '- ',
  '"',
  "'",
  '\\',
  '---',
  '|',
  '*a',
  '<<',
  '007',
  'null',
]
const unit = fc.oneof(
  fc.constantFrom(...tricky, '\u001b[2J', '\u0085', '\u00a0', '\u2028', '\ufeff', '\0', 'data: ', '1e999', 'word'),
  fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }),
)
const text = fc.string({ unit, minLength: 1, maxLength: 8 })
const args = fc.dictionary(text, fc.oneof(text, fc.jsonValue({ maxDepth: 2 })), { maxKeys: 3 })
const whole = [think('Hm, so.'), 'Reading both files.', call('read', { path: 'a.ts', lines: [1, 20] }), call('list')]
const textOf = (blocks) => blocks.flatMap((block) => (block.type === 'text' ? block.text : [])).join('')

/** Replaces the `nth` value of some JSON, counted depth first. */
function replaced(json, nth, value) {
  let seen = 0
  return JSON.stringify(JSON.parse(json), (_, old) => (seen++ === nth ? value : old))
}

for (const protocol of Object.keys(asks)) {
  test(`${protocol}: any text and arguments come through the file unchanged`, () =>
    fc.assert(
      fc.asyncProperty(text, args, async (said, given) => {
        const first = await recorded(protocol, await streamOf(protocol, [[said, call('read', given)]]))
        expect(first.blocks).toMatchObject([{ text: said }, { args: JSON.stringify(given) }])
        expect((await recorded(protocol, await streamOf(protocol, first.script))).script).toEqual(first.script)
      }),
      runs,
    ))

  test(`${protocol}: a stream that breaks off keeps a beginning, and is whole only if it all came`, async () => {
    const body = await streamOf(protocol, [whole])
    const all = await recorded(protocol, body)
    const ends = fc.constantFrom('close', 'drop', 'abort')
    await fc.assert(
      fc.asyncProperty(fc.noBias(fc.nat(body.length)), ends, async (at, end) => {
        const { blocks, ending } = await recorded(protocol, body.slice(0, at), end)
        expect(textOf(all.blocks).startsWith(textOf(blocks))).toBe(true)
        if (ending.type === 'stop') expect(blocks).toEqual(all.blocks)
      }),
      runs,
    )
  })

  test(`${protocol}: events that are lost, repeated or wrong still give a script that loads`, async () => {
    const events = (await streamOf(protocol, [whole])).split(/(?<=\r?\n\r?\n)/)
    const wrong = fc.oneof(fc.jsonValue({ maxDepth: 1 }), text, fc.constantFrom(undefined, [null], -1))
    const damage = fc.tuple(fc.nat(events.length - 1), fc.constantFrom(0, 1, 1, 1, 2), fc.nat(16), wrong)
    await fc.assert(
      fc.asyncProperty(fc.array(damage, { minLength: 1, maxLength: 6 }), async (damages) => {
        const damaged = [...events]
        for (const [at, times, nth, value] of damages)
          damaged[at] = events[at].replace(/\{.*\}/, (json) => replaced(json, nth, value)).repeat(times)
        expect((await recorded(protocol, damaged.join(''))).script.steps).toHaveLength(1)
      }),
      runs,
    )
  })
}
