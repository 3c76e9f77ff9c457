import * as fc from 'fast-check'
import { generate, ModelError, mockProvider, ScriptError, scriptedModel } from 'tableread'
import { expect, test } from 'vitest'
import { stringify } from 'yaml'
import { parseScript } from '../../src/bench/script/load.ts'
import { protocols, requestOf, wires } from '../bench/wire/requests.ts'
import { controlCharacter, edited, edits, round, spliced, splices } from './mutations.ts'

const sample = {
  version: 1,
  follow: 'order',
  contextWindow: 1000,
  rules: { 'id-length': false },
  steps: [
    [{ think: ['So', '.'] }, 'Reading.', { call: { name: 'read', args: { path: 'a.ts', lines: [1, 2] }, id: 'read' } }],
    { fail: { kind: 'rate_limit', retryAfterMs: 10, status: 429, message: 'Slow down.', inStream: false } },
    [{ say: 'Half', gate: 'hold' }, { call: { name: 'pay', args: '{"n":1}', partial: true } }, { cut: 'close' }],
    { raw: { protocol: 'chat', events: [': ping\n\n', { type: 'chunk', choices: [] }] } },
    { refuse: 'No.', stop: 'refusal', usage: { inputTokens: 5, cachedInputTokens: 2 }, repeat: 2, optional: true },
  ],
  lanes: {
    title: { when: { model: 'small*', header: { a: 'b' }, contains: 'title' }, follow: 'history', steps: ['Hi'] },
  },
  expect: { rejected: ['role'], files: { 'a.txt': { contains: 'a' }, b: false }, results: { read: 'x' }, exitCode: 0 },
}

function withGatesOpen(bench, script) {
  JSON.stringify(script, (key, value) => {
    try {
      if (key === 'gate') bench.gate(value).release()
    } catch {
      // A key of that name among a call's arguments.
    }
    return value
  })
  return bench
}

async function play(script, protocol, stream) {
  const provider = withGatesOpen(mockProvider(script), script)
  const model = withGatesOpen(scriptedModel(script), script)
  const body = requestOf(protocol, [], { stream })
  for (let asked = 0; asked < 6; asked++) {
    const response = await provider.fetch(`http://mock.invalid${wires[protocol].path(body)}`, {
      method: 'POST',
      body: JSON.stringify(wires[protocol].sent?.(body) ?? body),
    })
    expect(await response.text()).not.toMatch(/bug in tableread|undefined|\[object /)
    await generate(model, { items: [{ type: 'input', role: 'user', content: 'Go.' }] }).catch((error) =>
      expect(error).toBeInstanceOf(ModelError),
    )
  }
}

/** Whether it loaded. Then it must play; otherwise each complaint must have its file and line. */
async function loads(text, protocol, stream) {
  const script = await parseScript(text, 's.yaml').catch((error) => error)
  if (!(script instanceof Error)) return play(script, protocol, stream).then(() => true)
  if (!(script instanceof ScriptError)) throw script
  expect(script.message).toMatch(/^(s\.yaml:\d+: .+\n?)+(And \d+ more\.)?$/)
  expect(script.message).not.toMatch(controlCharacter)
  expect(script.message).not.toMatch(/undefined|\[object /)
  return false
}

async function fuzz(texts) {
  const verdicts = new Set()
  const property = fc.asyncProperty(texts, fc.constantFrom(...protocols), fc.boolean(), async (...given) => {
    verdicts.add(await loads(...given))
  })
  await fc.assert(property, round(250))
  expect(verdicts.size).toBe(2)
}

test('a script with odd values plays, or is refused with its line', () =>
  fuzz(edits.map((changes) => JSON.stringify(edited(sample, changes), null, 1))))

test('so does one with damaged YAML', () => {
  const text = stringify(sample)
  const marks = [
    '\n',
    '\t',
    ' ',
    '- ',
    ': ',
    '? ',
    '"',
    "'",
    '{',
    '[',
    ']',
    '&a ',
    '*a ',
    '<<: ',
    '!',
    '!!set ',
    '|',
    '#',
    '---\n',
    '%',
    '\x1b',
    '~',
  ]
  return fuzz(splices(marks).map((changes) => spliced(text, changes)))
})
