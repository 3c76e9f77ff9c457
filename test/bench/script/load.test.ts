import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { call, cut, fail, loadScript, raw, repeat, ScriptError, scriptedModel, stop } from 'tableread'
import { afterAll, expect, test } from 'vitest'

const folder = mkdtempSync(join(tmpdir(), 'scripts-'))
afterAll(() => rmSync(folder, { recursive: true }))

function load(content, name = 's.yaml') {
  writeFileSync(join(folder, name), content)
  return loadScript(join(folder, name))
}

const yaml = 'steps:\n  - call: { name: 検索, args: { q: Привет } }\n  - |\n    שלום\n    🙂\n'
const script = { steps: [{ call: { name: '検索', args: { q: 'Привет' } } }, 'שלום\n🙂\n'] }
const json = JSON.stringify(script, null, '\t')

test.each([
  ['YAML', yaml],
  ['a BOM', `\ufeff${yaml}`],
  ['CRLF', yaml.replaceAll('\n', '\r\n')],
  ['CR', yaml.replaceAll('\n', '\r')],
  ['blank lines and comments', `\n# One\n---\n${yaml.replace('\n', '\n\n  \n')}\n\n`],
  ['JSON with tabs', json, 's.json'],
  ['JSON with a BOM and CRLF', `\ufeff${json.replaceAll('\n', '\r\n')}`, 'S.JSON'],
  ['a module', `export default ${json}`, 'good.mjs'],
  ['a TypeScript module', `const script: object = ${json}\nexport default script`, 'good.mts'],
])('%s gives the same script', async (_, content, name) => expect(await load(content, name)).toEqual(script))

test('anchors, merges and a URL work', async () => {
  await load('- call: &a { name: ls }\n- call: { <<: *a, id: two }')
  const loaded = await loadScript(pathToFileURL(join(folder, 's.yaml')))
  expect(loaded).toEqual([{ call: { name: 'ls' } }, { call: { name: 'ls', id: 'two' } }])
})

test('comments, nulls and zeros that lose nothing are accepted', async () => {
  const lines = [
    '- C# it is # yes',
    '- "a" #why',
    '- fail: server #500',
    '- call: { name: x, args: { a: , b: 0.5, c: 0 } }',
  ]
  const steps = ['C# it is', 'a', { fail: 'server' }, { call: { name: 'x', args: { a: null, b: 0.5, c: 0 } } }]
  expect(await load(lines.join('\n'))).toEqual(steps)
})

const inYaml = (value) => load(`- Hi\n- call:\n    name: t\n    args: { v: [${value}] }`)
const inJson = (value) => load(`["Hi",\r\n{"call": {\r\n"name": "t",\r\n"args": {"v": [${value}]}}}]`, 's.json')

test.each([
  '1.10',
  '1.0',
  '1e3',
  '1234e56',
  '1E+21',
  '-0',
  '0.0000001',
  '0.12345678901234567890',
  '9007199254740993',
  '1e999',
])('the number %s is refused in YAML and in JSON', async (written) => {
  await expect(inYaml(written)).rejects.toThrow(`s.yaml:4: the number ${written} would not be sent as written`)
  await expect(inJson(written)).rejects.toThrow(`s.json:4: the number ${written} would not be sent as written`)
})

test.each([
  '+4912345',
  '0x1F',
  '0o17',
  '.5',
  '5.',
  '.nan',
  '{ 1.10: a }',
  '{ True: a }',
  '{ null: a }',
  '{ status: 1.0 }',
])('YAML may not change %s', (written) =>
  expect(inYaml(written)).rejects.toThrow(/s\.yaml:4: .* would not be sent as written/),
)

test.each(['0', '-7', '1.1', '1e-7', '1e+21', '0.30000000000000004'])(
  'the number %s is sent as written',
  async (written) => {
    for (const script of [await inYaml(written), await inJson(written)]) {
      expect(JSON.stringify(script[1].call.args)).toBe(`{"v":[${written}]}`)
    }
  },
)

test("a recording's negative zero opens", async () => {
  const steps = [{ raw: { protocol: 'chat', events: [{ logprob: -0 }] } }]
  expect(await load('- raw: { protocol: chat, events: [{ logprob: -0 }] }')).toEqual(steps)
})

test.each(['s.yaml', 's.json'])('a setting in %s may be spelled in any way', async (name) => {
  const text = '{"contextWindow": 1e5, "steps": [{"fail": {"kind": "server", "retryAfterMs": 2.0}}]}'
  expect(await load(text, name)).toEqual(JSON.parse(text))
})

test.each([
  ...['NaN', 'None', 'True', 'word', "'a'"].map((word) => [word, `s.json:4: ${word} is not JSON`]),
  ['1,', /s\.json:4: .*no comma after the last value/],
  ['1 2', /s\.json:4: .*comma expected/],
  ['1 // one', 's.json:4: JSON has no comments'],
  ['"a\nb"', 's.json:4: this is not valid JSON'],
  ['\u00a01', 's.json:4: this line has a no-break'],
  ['{"a": 1, "a": 2}', 's.json:4: the key "a" is given twice'],
  ['['.repeat(100_000), 's.json:4: a script may nest 100 levels'],
  ['0,'.repeat(1_100_000), '1,000,000 values'],
])('a .json file is read as JSON: %#', (value, cause) => expect(inJson(value)).rejects.toThrow(cause))

test.each([
  ['[\n"Hi",\n{\n"cal": {}}]', 's.json:4: step 2: unknown key "cal"'],
  ['steps:\n  - Hi', 'name the file .yaml'],
  ['["Hi"]\n["Ho"]', 's.json:2: this is not valid JSON'],
  [' \n', 'there is no script here'],
])('a mistake in JSON has its line: %j', (text, cause) => expect(load(text, 's.json')).rejects.toThrow(cause))

const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`)

test.each(
  [
    ['steps:\n  - Hi\n  - cal: { name: x }', 's.yaml:3: step 2: unknown key "cal". Did you mean "call"?'],
    ['- call:\n    id: a\n    nmae: x', /s\.yaml:3: step 1, call: unknown key "nmae"\. Did you mean "name"\?.*$/],
    ['{\n"steps": [],\n"folow": "order"}', 's.yaml:3: unknown key "folow". Did you mean "follow"?'],
    ['Steps: []', /^.*s\.yaml:1: unknown key "Steps"\. Did you mean "steps"\?.*$/],
    ['- fail: RateLimit', 'Did you mean "rate_limit"?'],
    ['steps: []\nrules: { unanswered_call: false }', 'Did you mean "unanswered-call"?'],
    ['- call: { args: {} }', '"name" is missing.'],
    [
      '- Hi\n- 42',
      's.yaml:2: step 2: expected text, a map or a list, found 42. If it is meant as text, put it in quotes.',
    ],
    ['-', 'expected text, a map or a list, found nothing.'],
    ['- Note: x', /unknown key "Note"\. Valid here.*put it in quotes/],
    ['- say: Note: x', 'Put text that contains ": " in quotes.'],
    ['- *bold*', 'put it in quotes'],
    ['- call: { name: x, args: [1] }', 'step 1, call, args, item 1: expected text, found 1.'],
    ['- call: { name: x, args: { id: 12345678901234567890 } }', 'would not be sent as written'],
    ['- call: { name: x, args: { zip: 02134 } }', 'the number 02134 would not be sent as written'],
    ['- Hi\n- Issue #4 is fixed', 's.yaml:2: "#4 is fixed" would be lost as a comment'],
    ['- say: #general', '"#general" would be lost as a comment'],
    ['- call: { name: x, args: { text: Hello, world } }', '"world" is a key with no value'],
    ['- call: { name: x, arguments: {} }', 'Did you mean "args"?'],
    ['- { say: a, stop: max_tokens }', 'Did you mean "length"?'],
    ['- fail: rate_limit\n  retryAfterMs: 5', 's.yaml:2: step 1: "retryAfterMs" belongs inside "fail"'],
    ['- call:\n  name: x', 's.yaml:2: step 1: "name" belongs inside "call"'],
    ['- call: ls', 'Write call: { name: NAME'],
    ['steps: []\nrules: [id-length]', 'Write rules: { NAME: false }'],
    ['steps: []\nlanes: []', 'Write lanes: { NAME:'],
    ['- [[Hi]]', 'step 1, part 1: expected text or a map, found a list.'],
    ['- say: a\n  say: b', 's.yaml:2: the key "say" is given twice.'],
    ['- Hi\n- repeat: 2', 's.yaml:2: step 2: "repeat" stands alone.'],
    ['- { say: a, repeat: 0 }', 'repeat: must be at least 1.'],
    ['steps: []\nlanes:\n  a: { when: {}, steps: [] }', 's.yaml:3: lanes, a, when: give a condition'],
    ['steps: []\nlanes: { constructor: 1 }', '"constructor" cannot be a key here.'],
    ['version: 2\nsteps: []', 'Upgrade tableread.'],
    ['- "\\e[2J": x', 'unknown key "\\u001b[2J"'],
    ['steps:\n\t- Hi', 's.yaml:2: Tabs are not allowed as indentation. Indent with spaces.'],
    ['```yaml\nsteps: []\n```', 's.yaml:1: this line is a Markdown fence.'],
    ['// Mine\n{\n"steps": []}', 'JSON has none'],
    ['follow:\u00a0order\nsteps: []', 'no-break'],
    ['- a\n---\n- b', 's.yaml:2: a file holds one script'],
    ['\n', 'there is no script here'],
    [Buffer.from(`\ufeff${yaml}`, 'utf16le'), 'UTF-16'],
    [Buffer.from('- Hi', 'utf16le'), 'UTF-16'],
    [Buffer.from('- café', 'latin1'), 'Save it as UTF-8.'],
    ['&a [*a]', 'inside its own anchor'],
    ['- call: { name: x, args: &a { <<: *a } }', 'inside its own anchor'],
    [`a0: &a0 [x]\n${levels.join('\n')}`, 'more than 10,000 copies'],
    [`- &a ${'x'.repeat(100_000)}\n${'- *a\n'.repeat(200)}`, 'over 16 MiB'],
    [`${'['.repeat(150)}${']'.repeat(150)}`, '100 levels deep'],
    ['['.repeat(15_000_000), '100 levels deep'],
    ['- a\n'.repeat(300_000), 's.yaml:200001: a file may have 1,000,000 YAML tokens'],
    ['- Hi\n- fail:\u00a0rate_limit', 's.yaml:2: "fail:\u00a0rate_limit" needs a plain space'],
    ['- [Hi, cut:drop]', '"cut:drop" needs a plain space'],
    ['- stop: { toString: 1 }', 'found a map'],
    [Buffer.alloc(16 * 1024 * 1024 + 1, ' '), 'at most 16 MiB'],
  ].map(([content, cause]) => ({ content, cause })),
)('a bad file says $cause', async ({ content, cause }) => {
  const loading = load(content)
  await expect(loading).rejects.toThrow(ScriptError)
  await expect(loading).rejects.toThrow(cause)
})

test('a word with a colon is text wherever no part can stand', async () => {
  const steps = [{ call: { name: 'npm', args: { words: ['run', 'stop:dev'] } } }, { say: 'cut:drop' }]
  expect(await load('- call: { name: npm, args: { words: [run, stop:dev] } }\n- say: cut:drop')).toEqual(steps)
})

test.each([
  [() => loadScript(join(folder, 'absent.yaml')), 'absent.yaml: there is no such file.'],
  [() => loadScript(folder), 'this is a folder'],
  [() => load('export const steps = []', 'named.mjs'), 'default export'],
  [() => load('throw new Error("Boom")', 'throws.mjs'), 'could not be loaded: Boom'],
  [() => load('export default [{ sya: "x" }]', 'typo.mjs'), 'typo.mjs: step 1: unknown key "sya"'],
])('a bad path or module is named: %#', (loading, cause) => expect(loading()).rejects.toThrow(cause))

test.each([
  ['script.yaml', 'await loadScript(path)'],
  [Promise.resolve([]), 'await loadScript(path)'],
  [[['Hi', repeat(Infinity)]], '"forever"'],
  [[[fail('server'), 'Hi']], '"say" comes after "fail"'],
  [[[call('a', {}, { partial: true }), 'Hi']], 'after a partial call'],
  [[[cut('drop'), stop('length')]], 'Keep one of the two'],
  [[['Hi', repeat(1), repeat(2)]], '"repeat" is given twice'],
  [[['Hi', raw('chat', [])]], 'cannot also have "say"'],
  [[['Hi', repeat('forever')], 'Bye'], 'step 2: it can never be reached'],
  [[[() => 'Hi', 'Bye']], 'a function gives the whole reply'],
  [[call('a', { n: 1n })], 'are not JSON'],
])('a script that cannot be played is refused at once: %#', (script, cause) => {
  expect(() => scriptedModel(script)).toThrow(cause)
})

test('a script keeps its lines when its options are changed', async () => {
  const loaded = await load('steps:\n\n  - Hi\nlanes:\n  a:\n    when: { noTools: true }\n    steps: [Side]')
  const copy = { ...loaded, follow: 'history', lanes: { ...loaded.lanes } }
  expect(scriptedModel(copy).verify).toThrow(/s\.yaml:3\) was never used.*\n.*s\.yaml:7\) was never used/)
})
