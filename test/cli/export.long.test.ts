import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { call, fail, loadScript, scriptedModel, usage } from 'tableread'
import { createRuntime, tool } from 'tableread/runtime'
import { sqliteStore } from 'tableread/sqlite'
import { expect, onTestFinished, test } from 'vitest'
import { listening, post, proxyTo } from '../bench/record/helpers.ts'
import { tableread, workspace } from './cli.ts'

const agent = [process.execPath, fileURLToPath(new URL('agent.ts', import.meta.url))]
const transcript = (fields) =>
  JSON.stringify({
    format: 'tableread-transcript',
    version: 1,
    startedAt: 1,
    endedAt: 2,
    passed: true,
    requests: [],
    instructions: [],
    tools: [],
    items: [],
    ...fields,
  })

test('a transcript gives back the steps, lanes and rules that were played', async () => {
  const counts = { inputTokens: 5, outputTokens: 2 }
  const write = { call: { name: 'write', args: { path: 'a', text: 'b' }, id: 'w' }, usage: counts }
  const script = {
    version: 1,
    steps: [{ fail: { kind: 'rate_limit', retryAfterMs: 1 } }, write],
    lanes: { late: { when: { model: 'other' }, steps: [{ say: 'Unused.', optional: true }] } },
    rules: { prefill: false },
  }
  const cwd = workspace({ 'in.json': JSON.stringify(script) })
  await tableread(['run', 'in.json', '--transcript', 'run.json', '--', ...agent], cwd)
  const { exitCode, stderr } = await tableread(['export', 'run.json', '--out', 'out.json'], cwd)
  expect(stderr).toContain('Request 3 has no step, because it got no answer.')
  expect(exitCode).toBe(0)
  expect(JSON.parse(readFileSync(join(cwd, 'out.json'), 'utf8'))).toEqual({ ...script, lanes: undefined })
})

test("a trial's folder gives the script that its proxy recorded, also with a BOM and CRLF", async () => {
  const proxy = await proxyTo((await listening(['A title', fail('overloaded'), call('read')])).url)
  const main = { model: 'm', input: 'Hi', tools: [{ type: 'function', name: 'read', parameters: { type: 'object' } }] }
  for (const body of [{ model: 'm', input: 'Write a title' }, main, main]) await post(proxy.url, body, {}, '/responses')
  await proxy.close()
  const saved = proxy.transcript({ startedAt: 0, endedAt: 1, passed: false, checks: [], telemetryProblems: [] })
  const cwd = workspace({ 'transcript.json': `\ufeff${JSON.stringify(saved, null, 1).replaceAll('\n', '\r\n')}` })
  await tableread(['export', '.', '--out', 'bug.yaml'], cwd)
  const script = await loadScript(join(cwd, 'bug.yaml'))
  expect(script).toEqual(proxy.recording().script)
  expect([script.steps.length, Object.keys(script.lanes)]).toEqual([2, ['title']])
})

test('a stored run replays with the same history and the same end', async () => {
  const cwd = workspace()
  const live = async (script, store) => {
    await using model = scriptedModel(script)
    const refund = tool({ input: { type: 'object' }, execute: () => Promise.reject(new Error('Declined')) })
    await using runtime = createRuntime({ model, store, tools: { refund }, retry: { baseDelayMs: 0 } })
    const run = await runtime.start('Refund it', { id: 'order-42' })
    await run.settled()
    await run.compact()
    await run.send('And now?')
    const { status, reason, usage } = await run.settled()
    return { status, reason, usage, history: await run.history(), requests: model.requests.length }
  }
  const store = sqliteStore(join(cwd, 'runs.db'))
  const steps = [fail('overloaded'), [call('refund', { order: 42 }), usage({ inputTokens: 900 })], 'Sorry.']
  const original = await live([...steps, 'A summary.', fail('quota')], store)
  await store.close()
  expect(original).toMatchObject({ status: 'failed', requests: 5 })
  expect((await tableread(['export', 'order-42', '--store', 'runs.db', '--out', 'bug.yaml'], cwd)).exitCode).toBe(0)
  expect(await live(await loadScript(join(cwd, 'bug.yaml')), undefined)).toEqual(original)
  expect(readFileSync(join(cwd, 'bug.yaml'), 'utf8')).toMatch(/# Then call \[\w+\] ended as "error"\.\n {2}- call:/)
  const { stderr } = await tableread(['export', 'order-24', '--store', 'runs.db', '--out', 'b.yaml'], cwd)
  expect(stderr).toContain('Did you mean "order-42"?')
})

test('a key that the model repeated in a stored run stays out of the script', async () => {
  const cwd = workspace()
  const store = sqliteStore(join(cwd, 'runs.db'))
  onTestFinished(() => store.close())
  await using runtime = createRuntime({
    model: scriptedModel([`It is AIza${'Xy7_z'.repeat(3)}${'Q'.repeat(20)}.`]),
    store,
  })
  await (await runtime.start('Read .env', { id: 'leak' })).settled()
  const { stderr } = await tableread(['export', 'leak', '--store', 'runs.db', '--out', 'bug.yaml'], cwd)
  expect(stderr).toContain('Where a key stood, the script says [masked].')
  expect((await loadScript(join(cwd, 'bug.yaml'))).steps).toMatchObject([{ say: 'It is [masked].' }])
})

test.each([
  ['none.json', 'does not exist'],
  ['.', 'has no transcript.json'],
  ['cut.json', 'it is not JSON'],
  ['other.json', 'is not a transcript'],
  ['newer.json', 'Upgrade tableread'],
  ['damaged.json', 'damaged at requests.0.number'],
  ['empty.json', 'holds no reply'],
  ['empty.json --out empty.json --force', 'would replace its source'],
])('"%s" exits 2 and says why', async (line, message) => {
  const cwd = workspace({
    'cut.json': '{"format":',
    'other.json': '[]',
    'newer.json': transcript({ version: 2 }),
    'damaged.json': transcript({ requests: [{}] }),
    'empty.json': transcript({}),
  })
  const { exitCode, stderr } = await tableread(['export', '--out', 'bug.yaml', ...line.split(' ')], cwd)
  expect(stderr).toContain(message)
  expect(exitCode).toBe(2)
})
