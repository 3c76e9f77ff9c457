import { readFileSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { describe, expect, test } from 'vitest'
import { execution, fixture, jsonLines, traces } from '../telemetry/timeline/support.ts'
import { bin, tableread, workspace } from './cli.ts'

const agent = join(import.meta.dirname, '../telemetry/exporting-agent.ts')
const saved = () => workspace({ 'run.json': `\ufeff${fixture('transcript-v1.json')}`, 'script.yaml': '- Hi.' })
const inShell = (line: string) =>
  execa('bash', ['-c', line, process.execPath, bin], { cwd: saved(), extendEnv: false, reject: false })
const json = async (args: string[], cwd: string) =>
  JSON.parse((await tableread(['timeline', ...args, '--json'], cwd)).stdout)
const receiving = (cwd: string, ...command: string[]) =>
  tableread(['run', 's.json', '--transcript', 'run.json', '--otlp', '--', process.execPath, ...command], cwd)

test('"run --otlp" merges what the SDK exports with what the mock saw, and the store agrees', async () => {
  const limited = { fail: { kind: 'rate_limit', retryAfterMs: 100 } }
  const steps = [limited, { call: { name: 'refund', args: { order: 42 }, id: 'pay' } }, 'Done.']
  const cwd = workspace({ 's.json': JSON.stringify(steps) })
  expect(await receiving(cwd, agent)).toMatchObject({ exitCode: 0 })
  const [merged, stored] = await Promise.all([json(['run.json'], cwd), json(['--store', 'runs.db', 'order-42'], cwd)])
  for (const { spans, calls, gaps } of [merged, stored]) {
    const kinds = spans.map(({ kind }) => kind).filter((kind) => kind !== 'other')
    expect(kinds.sort()).toEqual(['approval', 'model', 'model', 'model', 'retry', 'tool'])
    // The texts are the mock's, since the agent exports none. The decision and the outcome are the agent's.
    expect(calls).toMatchObject([
      { id: 'pay', args: '{"order":42}', decision: { verdict: 'approved' }, result: { outcome: 'ok', text: 'Paid.' } },
    ])
    expect(gaps).toEqual([])
  }
  const variable = { TABLEREAD_STORE: 'runs.db' }
  const titles = ['order-42', join(cwd, 'run.json')].map((source) => tableread(['timeline', source], cwd, variable))
  expect((await Promise.all(titles)).map(({ stdout }) => stdout.split('\n')[0])).toEqual(['Run order-42', 'run.json'])
  const slip = await tableread(['timeline', '--store', 'runs.db', 'order42'], cwd)
  expect([slip.exitCode, slip.stderr]).toEqual([2, expect.stringContaining('Did you mean "order-42"?')])
})

test.each([
  ['nothing', '0', 'No telemetry came.'],
  [
    'broken protobuf',
    "fetch(process.env.OTEL_EXPORTER_OTLP_ENDPOINT + '/v1/traces', { method: 'POST', headers: { 'content-type': 'application/x-protobuf' }, body: 'x' })",
    'The body is not OTLP traces in protobuf',
  ],
])('a command that exports %s is told so, and so is the reader of its timeline', async (_, code, message) => {
  const cwd = workspace({ 's.json': '[{ "say": "Hi.", "optional": true }]' })
  expect((await receiving(cwd, '-e', code)).stderr).toContain(message)
  expect((await json(['run.json'], cwd)).gaps).toEqual([{ message: expect.stringContaining(message) }])
})

test('it prints the waterfall, and --html also writes the page', async () => {
  const cwd = saved()
  const { stdout, stderr, exitCode } = await tableread(['timeline', 'run.json', '--html', 'out/run.html'], cwd)
  expect([exitCode, stderr]).toEqual([0, 'Wrote out/run.html.'])
  expect(stdout).toMatch(/refund \[refund_42\] +│ +▒+▓+│.*Wall time.*The largest share is/s)
  expect(readFileSync(join(cwd, 'out/run.html'), 'utf8')).toMatch(/^<!doctype html>.*refund_42/s)
})

test("--call gives one call's life, as text or as JSON", async () => {
  const cwd = saved()
  const { stdout } = await tableread(['timeline', 'run.json', '--call', 'refund_42'], cwd)
  expect(stdout).toMatch(
    /asked for it.*approval wait.*Decision: approved.*tool runs.*Result: ok.*"order":42.*refunded/s,
  )
  expect(await json(['run.json', '--call', 'refund_42'], cwd)).toMatchObject([
    { id: 'refund_42', spans: [{ kind: 'approval' }, { kind: 'tool' }, { name: 'SELECT orders' }] },
  ])
})

describe('size', () => {
  test('output that is written in pieces is whole', async () => {
    const lines = Array.from({ length: 2000 }, (_, n) => traces(execution(`call_${n}`, n, n + 1)))
    const cwd = workspace({ 'run.jsonl': jsonLines(...lines) })
    const { stdout, stderr } = await tableread(['timeline', 'run.jsonl', '--json', '--html', 'run.html'], cwd)
    expect(stderr).toBe('Wrote run.html.')
    expect(JSON.parse(stdout).calls).toHaveLength(2000)
    const [, data] = /type="application\/json">([^<]*)/.exec(readFileSync(join(cwd, 'run.html'), 'utf8'))
    expect(JSON.parse(data).rows).toHaveLength(2000)
  })

  test.each(['"$0" "$1" timeline <(cat run.json)', 'cat run.json | "$0" "$1" timeline /dev/stdin'])(
    'a pipe is read: %s',
    async (line) =>
      expect(await inShell(line)).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('refund_42') }),
  )

  test('a pipe is held to the limit of a file', async () => {
    const { stderr, exitCode } = await inShell(`"$0" "$1" timeline <(head -c ${257 * 2 ** 20} /dev/zero)`)
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining('larger than the limit of 256 MiB')])
  })
})

describe('exits 2', () => {
  test.each(['timeline run.json --json', 'timeline <(cat run.json)', '--version'])(
    'for output of "%s" that cannot be written',
    async (words) => {
      const { stderr, exitCode } = await inShell(`"$0" "$1" ${words} 1< script.yaml`)
      expect([exitCode, stderr.match(/output could not be written.*EBADF/g)?.length]).toEqual([2, 1])
    },
  )

  test.each([
    ['script.yaml', /script\.yaml is not JSON.*\nExpected a transcript/],
    ['order-42', "order-42 does not exist. If it is a run's id, add --store PATH."],
    ['.', 'is a directory'],
    ['run.json --call refund42', 'Did you mean "refund_42"?'],
    ['--html run.json script.yaml', '--html would write the page over run.json'],
    ['run.json --html script.yaml/run.html', 'The page cannot be written'],
    ['--store run.json a b', 'Give a store and one run'],
  ])('for "timeline %s"', async (line, message) => {
    const { exitCode, stderr } = await tableread(['timeline', ...line.split(' ')], saved())
    expect(stderr).toMatch(message)
    expect(exitCode).toBe(2)
  })

  test.each([[[]], [['--store', 'runs.db']], [['run.json', '--html']]])('for a URL after %j', async (before) => {
    const url = 'postgres://app:open sesame@db.invalid/app'
    const { exitCode, stderr } = await tableread(['timeline', ...before, url], saved())
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining('A URL goes after --store')])
    expect(stderr).not.toContain('sesame')
  })

  test('for a file over the limit', async () => {
    const cwd = saved()
    truncateSync(join(cwd, 'run.json'), 257 * 2 ** 20)
    const { exitCode, stderr } = await tableread(['timeline', 'run.json'], cwd)
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining('larger than the limit of 256 MiB')])
  })
})
