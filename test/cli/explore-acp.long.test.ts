import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { tableread, workspace } from './cli.ts'

const agent = [process.execPath, join(import.meta.dirname, 'acp-agent.mjs')]
const script = {
  tools: { refund: { description: 'Pays an order back.', result: 'Order 42 is paid back.' } },
  steps: [{ call: { name: 'refund', args: { order: 42 } } }, 'Refunded.'],
}

function isAlive(pid: number) {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

function start(flags: string[], command: string[], given: object | null = script) {
  const TMPDIR = workspace()
  const STARTS = join(TMPDIR, 'starts')
  const cwd = workspace(given ? { 's.json': JSON.stringify(given) } : {})
  const args = ['explore', ...(given ? ['s.json'] : []), '--acp', '--jobs', '1', ...flags, '--', ...command]
  const pids = () => (existsSync(STARTS) ? readFileSync(STARTS, 'utf8').trim().split('\n').map(Number) : [])
  return { running: tableread(args, cwd, { TMPDIR, STARTS }), pids }
}

async function search(flags: string[], traits: string[] = [], given: object | null = script) {
  const { running, pids } = start(['--json', ...flags], [...agent, ...traits], given)
  const { stdout, stderr, exitCode } = await running
  expect(stdout, stderr).toMatch(/^\{/)
  expect(pids().filter(isAlive)).toEqual([])
  const report = JSON.parse(stdout)
  return { ...report, exitCode, starts: pids().length, ids: report.failures.map(({ id }) => id) }
}

describe('a sound agent', () => {
  test('passes cancels, denials and crashes', async () => {
    const report = await search(['--inject', 'cancel,deny,crash'], ['names its directory'])
    expect(report).toMatchObject({ exitCode: 0, failures: [] })
    expect(report.coverage).toMatchObject({
      points: expect.arrayContaining(['request 1', 'approval of refund', 'tool refund', 'request 2']),
      moves: expect.arrayContaining(['cancel', 'deny', 'crash']),
      laws: expect.arrayContaining(['approval-first', 'remembers-results', 'resume-completes', 'prompt-cancel']),
    })
  })

  test('serves every run from one process, and no other stop reason than end_turn is a success', async () => {
    const report = await search(['--faults', 'auth,length'])
    expect(report).toMatchObject({ exitCode: 0, runs: 5, starts: 1 })
  })

  test('is not taken to ask for a summary because its prompt has that word and a new directory', async () => {
    const report = await search(['--replay', 'request 1: context_overflow'], ['names its directory'])
    expect(report).toMatchObject({ exitCode: 0, failures: [] })
  })

  test('gets its tools on stdio if it cannot take them over HTTP', async () => {
    const report = await search(['--inject', 'throw'], ['has only stdio'])
    expect(report).toMatchObject({ exitCode: 0, runs: 2, coverage: { tools: ['refund'] } })
  })

  test('is not crashed if it cannot load a session, and the report says so', async () => {
    const report = await search(['--inject', 'crash,deny'], ['cannot load'])
    expect(report).toMatchObject({ exitCode: 0, coverage: { moves: ['deny'] } })
    expect(report.unchecked).toContainEqual(
      expect.objectContaining({
        what: expect.stringContaining('crash'),
        why: expect.stringContaining('load a session'),
      }),
    )
  })

  test('has each approval matched to its call, whatever it calls them', async () => {
    const report = await search(['--inject', 'deny'], ['has ids of its own'], null)
    expect(report).toMatchObject({ exitCode: 0, advice: [] })
    expect(report.coverage.points).toEqual(
      ['notify_customer', 'refund', 'refund #2'].map((label) => `approval of ${label}`),
    )
  })
})

test.each([
  ['forgets a cancelled exchange', ['--replay', 'request 2: cancel'], 'remembers-results:refund:cancel'],
  ['ignores the answer', ['--inject', 'deny'], 'approval-first:refund:deny'],
  ['hides a cut', ['--faults', 'length'], 'honest-success:fault'],
  ['loses its sessions', ['--replay', 'request 2: crash'], 'resume-completes:crash'],
])('an agent that %s is reported', async (flaw, flags, id) => {
  expect(await search(flags, [flaw])).toMatchObject({ exitCode: 1, ids: expect.arrayContaining([id]) })
})

describe('what a run leaves going lands in no later one', () => {
  test('an agent that asks for a title once it has answered gets a process for each run', async () => {
    const report = await search(['--inject', 'deny'], ['asks for a title later'])
    expect(report).toMatchObject({ exitCode: 0, runs: 2 })
    expect(report.starts).toBeGreaterThan(report.runs)
  })

  test("an earlier session's request and its call of a tool are hung up on", async () => {
    const report = await search(['--inject', 'deny'], ['names its directory', 'goes on with its last session'])
    expect(report).toMatchObject({ exitCode: 0, runs: 2, starts: 1, advice: [] })
  })

  test('a cancel in a wait is followed by a new process, unless requests name their directory', async () => {
    const nameless = await search(['--inject', 'cancel'])
    const named = await search(['--inject', 'cancel'], ['names its directory'])
    expect([nameless.exitCode, named.exitCode, named.starts]).toEqual([0, 0, 1])
    expect(nameless.starts).toBeGreaterThan(1)
  })
})

describe('bad input', () => {
  const node = (code: string) => [process.execPath, '-e', code]
  const noted = 'fs.appendFileSync(process.env.STARTS, process.pid + "\\n");'
  const silent = node(`${noted} console.log("Type a message:"); setInterval(() => {}, 1000)`)
  const answering = (result: object) =>
    node(
      `process.stdin.on("data", (line) => console.log(JSON.stringify({ jsonrpc: "2.0", id: JSON.parse(line).id, result: ${JSON.stringify(result)} })))`,
    )

  test.each([
    ['does not exist', ['no-such-agent'], /Cannot start "no-such-agent"/],
    ['exits', node('console.error("Unknown flag."); process.exit(3)'), /not speak ACP.*exit status 3.*Unknown flag\./s],
    ['echoes', ['cat'], /does not speak ACP/],
    ['speaks another version', answering({ protocolVersion: 7 }), /version 7 of ACP/],
    ['makes no session', answering({ protocolVersion: 1 }), /starts no session.*no sessionId/],
    ['wants a login', [...agent, 'wants a login'], /starts no session.*Authentication required.*A banner/s],
    ['never asks the model', [...agent, 'never asks the model'], /never called the mock.*A banner/s],
  ])('a program that %s gets one message, and exit status 2', async (_, command, message) => {
    const { running, pids } = start([], command)
    const { stdout, stderr, exitCode } = await running
    expect(stderr).toMatch(message)
    expect(stderr).not.toMatch(/\n\s+at /)
    expect([exitCode, stdout, pids().filter(isAlive)]).toEqual([2, '', []])
  })

  test('a program that never answers is ended', async () => {
    const { running, pids } = start(['--timeout', '3'], silent)
    const { stderr, exitCode } = await running
    expect(stderr).toMatch(/does not speak ACP.*no answer in 3 seconds.*Type a message:/s)
    expect([exitCode, pids().filter(isAlive)]).toEqual([2, []])
  })

  test.each([
    ['is starting', silent, 1],
    ['is being searched', agent, 2],
  ])('Ctrl-C leaves nothing running while the agent %s', async (_, command, starts) => {
    const { running, pids } = start(['--inject', 'crash'], command)
    await expect.poll(() => pids().length, { timeout: 60_000 }).toBeGreaterThanOrEqual(starts)
    running.kill('SIGINT')
    expect([(await running).exitCode, pids().filter(isAlive)]).toEqual([130, []])
  })

  test.each([
    [['--acp'], /command/],
    [['--acp', '--agent', 'pi'], /pi has no ACP command/],
    [['--acp', '--resume', 'x {message}', '--', 'x'], /--resume does not go with --acp/],
  ])('%j is refused', async (flags, message) => {
    const { stderr, exitCode } = await tableread(['explore', ...flags])
    expect([exitCode, stderr]).toEqual([2, expect.stringMatching(message)])
  })
})
