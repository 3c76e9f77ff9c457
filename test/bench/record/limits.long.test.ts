import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { loadScript } from 'tableread'
import { expect, test, vi } from 'vitest'
import { ProxyLog } from '../../../src/bench/record/proxy-log.ts'
import { ScriptFile } from '../../../src/bench/record/script-file.ts'
import { Masker } from '../../../src/secrets/masker.ts'
import { workspace } from '../../cli/cli.ts'
import { hello, post, proxyTo, upstreamOf } from './helpers.ts'

const MiB = 2 ** 20
const tools = [{ type: 'function', function: { name: 'read' } }]
const reply = (content) => JSON.stringify({ choices: [{ message: { content }, finish_reason: 'stop' }] })
const summary = { startedAt: 0, endedAt: 1, passed: true, checks: [], telemetryProblems: [] }

test.each([
  ['8 MiB of replies', () => reply('x'.repeat(8 * MiB))],
  ['64 MiB for one response', () => reply('x').padStart(64 * MiB + 1)],
])('a recording stops at %s, says so at once, and passes the rest on', async (limit, large) => {
  const [onFull, body] = [vi.fn(), large()]
  const bodies = [reply('First.'), body, reply('Yes.')]
  const proxy = await proxyTo((await upstreamOf((response) => response.end(bodies.shift()))).url, { onFull })
  const ask = async () => (await post(proxy.url)).text()
  await ask()
  expect((await ask()).length).toBe(body.length)
  expect(await ask()).toBe(reply('Yes.'))
  const { script, notes } = proxy.recording()
  expect(script.steps).toEqual([{ say: 'First.' }])
  expect([notes, onFull.mock.calls]).toEqual([[expect.stringContaining(limit)], [notes]])
})

/** A log with room for 1 MiB of requests. */
function smallLog(protocol = 'chat') {
  const log = new ProxyLog(new Masker(), undefined, MiB)
  const ask = (json) => {
    const settle = log.begin({ protocol, target: '/', headers: {}, body: Buffer.from(JSON.stringify(json)) })
    settle({ status: 200, headers: {}, body: protocol === 'chat' ? reply('Yes.') : '{"output":[]}', end: 'close' })
  }
  return { log, ask, itemCounts: () => log.requests.map(({ items }) => items.length) }
}

test('what every request repeats is kept once, so a long conversation stays whole in the transcript', () => {
  const { log, ask } = smallLog()
  const messages = [{ role: 'user', content: 'x'.repeat(MiB / 2) }]
  for (let turn = 1; turn <= 9; turn++) {
    messages.push({ role: 'user', content: `Turn ${turn}` })
    ask({ ...hello, messages })
  }
  expect(log.transcript(summary).requests[8].history).toEqual({ base: 8, keep: 9, add: [9] })
})

test('once requests fill their memory their text is let go, and a side request still finds its lane', () => {
  const { log, ask, itemCounts } = smallLog()
  const side = (content) => ({ ...hello, messages: [{ role: 'system', content }, ...hello.messages] })
  const sides = [side('Write a title for this chat.'), side('Say whether this is safe.')]
  // Beyond Latin-1, each character takes two bytes.
  const main = (turn) => ({ ...hello, tools, messages: [{ role: 'user', content: `${turn}…`.padEnd(MiB / 3) }] })
  for (const body of [...sides, main(1), main(2), main(3), ...sides]) ask(body)
  expect(itemCounts()).toEqual([1, 1, 1, 1, 0, 0, 0])
  expect(log.recording().places.map(({ lane }) => lane)).toEqual([
    'title',
    'side',
    undefined,
    undefined,
    undefined,
    'title',
    'side',
  ])
})

test.each([
  [true, [1, 1, 0]],
  [false, [1, 1, 1]],
])('on Responses with store: %s, what the codec stores of each request is counted', (store, expected) => {
  const { ask, itemCounts } = smallLog('responses')
  for (const turn of expected.keys()) ask({ model: 'm', store, input: `${turn}`.repeat(0.4 * MiB) })
  expect(itemCounts()).toEqual(expected)
})

function saved(steps, name) {
  const path = join(workspace(), name)
  const lanes = { title: { when: { noTools: true }, steps: [{ say: 'A\u202e title' }] } }
  const places = [{ number: 1, lane: 'title', step: 1, notes: ['Left out: audio.'] }]
  const said = new ScriptFile(path, 'A test.', {}).save({ script: { version: 1, steps, lanes }, places, notes: [] })
  return { path, said: said.join('\n'), lanes }
}

test.each([
  ['many values', 'out.yaml', { rows: Array(210_000).fill(1) }],
  ['many values', 'out.json', { rows: Array(210_000).fill(1) }],
  ['short lines', 'out.yaml', { text: '1\n'.repeat(1_500_000) }],
])('a script of %s, too large when laid out, is saved to %s so that it loads', async (_, name, args) => {
  const { path, lanes } = saved(
    [{ call: { name: 'a', args } }, [{ say: 'And' }, { call: { name: 'b', args: '{' } }]],
    name,
  )
  expect(await loadScript(path)).toEqual({
    version: 1,
    steps: [{ call: { name: 'a', args: JSON.stringify(args) } }, [{ say: 'And' }, { call: { name: 'b', args: '{' } }]],
    lanes,
  })
  expect(readFileSync(path, 'utf8').includes('# Left out: audio.\n')).toBe(name === 'out.yaml')
})

test('a script that will not load is saved with a warning', () => {
  const { said } = saved(Array(60_000).fill({ call: { name: 'a', args: '', id: 'b' } }), 'out.yaml')
  expect(said).toContain('1,000,000 YAML tokens')
})

test('a key is masked as the name of an argument too', () => {
  const key = `sk-proj-${'Ab1'.repeat(12)}`
  expect(new Masker().data({ args: { [key]: 'revoked' } })).toEqual({ args: { '[masked]': 'revoked' } })
})
