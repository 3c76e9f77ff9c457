import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { execa } from 'execa'
import { call } from 'tableread'
import { expect, test, vi } from 'vitest'
import { familyOn } from '../runtime/stores/family.ts'
import { runtimeOn, scratchPath, sql, storeAt } from '../runtime/stores/support.ts'
import { bin, tableread } from './cli.ts'

/** A store, the application that uses it, and a terminal beside it. */
function office() {
  const path = scratchPath()
  const cwd = dirname(path)
  const refund = vi.fn(() => 'Refunded.')
  return {
    path,
    refund,
    app: (steps, needsApproval = true) =>
      runtimeOn(storeAt(path), steps, {
        tools: { refund: { input: { type: 'object' }, needsApproval, execute: refund } },
      }),
    runs: (...args) => tableread(['runs', ...args], cwd, { TABLEREAD_STORE: path }),
    paste: (line) =>
      execa('/bin/bash', ['--norc', '-c', line.replace('tableread', '"$@"'), '-', process.execPath, bin], {
        cwd,
        extendEnv: false,
        env: {},
      }),
  }
}

const refundOf = (order, id = `c${order}`) => call('refund', { order }, { id })
const resultsOf = async (run) => (await run.history()).filter(({ type }) => type === 'result')

/** Leaves run "job" inside its tool, with a live owner. */
async function insideTool({ app, refund }) {
  const started = Promise.withResolvers()
  refund.mockImplementationOnce(() => new Promise(started.resolve))
  const runtime = app([refundOf(1)], false)
  const run = await runtime.start('Refund 1.', { id: 'job' })
  await started.promise
  return { runtime, run }
}

test('the person on call finds a waiting run, answers its calls, and is told what happens next', async () => {
  const { app, runs, refund } = office()
  const first = app(['Hello.', [refundOf(1), refundOf(2)]])
  await (await first.start('Hi.', { id: 'chat' })).settled()
  await (await first.start('Refund both.', { id: 'job' })).settled()
  await first.close()

  expect((await runs('list')).stdout).toMatch(
    /^STATUS +TURNS +UPDATED \(UTC\) +RUN\nwaiting +1 +[\d-]+ [\d:]+ +job\nsucceeded +1 .* chat$/,
  )
  expect(JSON.parse((await runs('list', '--status', 'Succeeded', '--json')).stdout)).toMatchObject([{ id: 'chat' }])
  expect(await runs('list', '--limit', '1')).toMatchObject({
    stdout: expect.not.stringContaining('chat'),
    stderr: expect.stringContaining('Raise --limit'),
  })
  const { stdout: shown } = await runs('show', 'job')
  expect(shown).toMatch(/input +Refund both\./)
  expect(shown).toContain('refund (c2) needs approval:\n  {\n    "order": 2\n  }\n  tableread runs approve job c2')
  expect(await runs('approve', 'job', 'c1')).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/^Approved refund \(c1\)\.\nNo process is driving.*resume.*refund \(c2\) needs/s),
  })
  expect((await runs('deny', 'job', 'c2', '--why', 'Not ours.')).stdout).toContain('Denied refund (c2).')
  expect(refund).not.toHaveBeenCalled()

  const run = await app(['Done.']).resume('job')
  expect(await run.settled()).toMatchObject({ status: 'succeeded' })
  expect(refund).toHaveBeenCalledExactlyOnceWith({ order: 1 }, expect.anything())
  expect(await resultsOf(run)).toMatchObject([{ content: 'Refunded.' }, { content: expect.stringMatching('Not ours') }])
})

test.each([
  [['took-effect', '--result', 'Receipt 7.'], 'It will not run again', 'Receipt 7.', 1],
  [['no-effect'], 'It will be started again', 'Refunded.', 2],
])('outcome %j settles an interrupted call', async (finding, said, content, starts) => {
  const place = office()
  await (await insideTool(place)).runtime.close()
  expect((await place.runs('list')).stdout).toContain('running (no process)')
  const run = await place.app(['Done.'], false).resume('job')
  await run.settled()
  expect((await place.runs('show', 'job')).stdout).toContain('tableread runs outcome job c1 took-effect')
  expect((await place.runs('outcome', 'job', 'c1', ...finding)).stdout).toContain(said)
  expect(await run.settled()).toMatchObject({ status: 'succeeded' })
  expect(await resultsOf(run)).toMatchObject([{ content }])
  expect(place.refund).toHaveBeenCalledTimes(starts)
})

test('show does not wait for a live run, and cancel reaches its tool', async () => {
  const place = office()
  const { run } = await insideTool(place)
  const shown = JSON.parse((await place.runs('show', 'job', '--json')).stdout)
  expect(shown).toMatchObject({ id: 'job', status: 'running', driven: true, pending: [] })
  expect(shown.events.at(-1)).toMatchObject({ type: 'call_started', callId: 'c1' })
  expect(await place.runs('cancel', 'job')).toMatchObject({ exitCode: 0 })
  expect(await run.settled()).toMatchObject({ status: 'cancelled' })
  expect(place.refund.mock.calls[0][1].signal.aborted).toBe(true)
  expect((await place.runs('cancel', 'job')).stdout).toContain('nothing to cancel')
})

test('a cancel for a call whose owner is gone says that the run must be resumed', async () => {
  const place = office()
  await (await insideTool(place)).runtime.close()
  expect((await place.runs('cancel', 'job')).stdout).toContain('it ends when one resumes it')
  expect(await (await place.app([]).resume('job')).settled()).toMatchObject({ status: 'cancelled' })
})

test('stored text stays text, arguments are never cut, and a suggested command can be pasted', async () => {
  const { app, runs, paste } = office()
  const odd = '\u001b[2J\u009b\u202e\r'
  const [id, order] = ["-Ada's $HOME 订单", `${odd}${'x'.repeat(500)}end`]
  const run = await app([refundOf(order, "c'\u001b"), 'Done.']).start(`${odd}${'y'.repeat(500)}end`, { id })
  await run.settled()
  const show = async (...flags) => (await runs('show', '--store', 'runs.db', ...flags, '--', id)).stdout
  const [brief, full, json] = await Promise.all([show(), show('--full'), show('--json')])
  expect((brief + full + json).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u)
  expect([brief.includes('xend'), brief.includes('yend'), full.includes('yend')]).toEqual([true, false, true])
  expect(JSON.parse(json).pending[0].args).toEqual({ order })
  expect(await paste(brief.match(/tableread runs approve.*/)[0])).toMatchObject({ exitCode: 0 })
  expect(await run.settled()).toMatchObject({ status: 'succeeded' })
})

test('each mistake exits with 2, says what is wrong, and changes nothing', async () => {
  const { app, runs, path } = office()
  const runtime = app([refundOf(1), 'Hello.'])
  const run = await runtime.start('Refund 1.', { id: 'order-42' })
  await run.settled()
  await (await runtime.start('Hi.', { id: 'hurt' })).settled()
  sql(path, 'DELETE FROM facts WHERE run = 2 AND seq = 2')
  writeFileSync(`${path}.empty`, '')
  writeFileSync(`${path}.txt`, 'notes\n')
  const mistakes = [
    [['list', '--store', ''], 'add --store PATH_OR_URL, or set TABLEREAD_STORE'],
    [['list', '--store', 'runs.db.typo'], `There is no store at ${path}.typo`],
    [['list', '--store', 'runs.db.empty'], 'There is no store at'],
    [['list', '--store', 'runs.db.txt'], 'is not a tableread store'],
    [['list', '--store', 'mysql://ada:secret@localhost/runs'], 'A PostgreSQL URL has the form'],
    [['list', '--stor=postgres://ada:secret@localhost/runs'], 'unknown option'],
    [['show', 'postgres://ada:secret@localhost/runs'], 'There is no run'],
    [['list', '--status', 'paused'], 'Choose from running, waiting'],
    [['list', '--limit', '0'], 'a whole number from 1'],
    [['list', '--limit', '9999999999999999'], 'a whole number from 1'],
    [['show', 'order-24'], 'Did you mean "order-42"?'],
    [['show', ''], "A run's id is"],
    [['show', 'hurt'], 'fact 2 is missing'],
    [['approve', 'order-42', 'c9'], 'no such call'],
    [['outcome', 'order-42', 'c1', 'took-effect'], 'it waits for an approval'],
    [['outcome', 'order-42', 'c1', 'no-effect', '--result', 'x'], 'Leave out --result'],
  ]
  for (const [args, words] of mistakes) {
    const ran = await runs(...args)
    expect(ran).toMatchObject({ exitCode: 2, stdout: '', stderr: expect.stringContaining(words) })
    expect(ran.stderr).not.toContain('secret')
  }
  expect([existsSync(`${path}.typo`), readFileSync(`${path}.empty`, 'utf8')]).toEqual([false, ''])
  expect(await run.snapshot()).toMatchObject({ status: 'waiting', pending: [{ callId: 'c1' }] })
})

test("a parent shows its child's waiting call, with a command that answers it", async () => {
  const { path, runs, paste } = office()
  const run = await familyOn(storeAt(path)).parent.start('Go', { id: 'p' })
  await run.settled()
  const [command] = (await runs('show', 'p', '--store', path)).stdout.match(/tableread runs approve .*/)
  expect((await paste(command)).stdout).toContain('Approved mail (k/b).')
  expect((await runs('show', 'p:k')).stdout).toContain('goes on when its parent does: see run "p"')
  expect((await run.settled()).text).toBe('Done.')
})

test('a key is masked before the text is cut, and stays whole in the journal', async () => {
  const { app, runs } = office()
  const text = `${'x '.repeat(42)}sk-proj-${'a1B2'.repeat(12)}`
  const run = await app([call('refund', { note: text })]).start(text, { id: 'job' })
  await run.settled()
  for (const flags of [[], ['--json']]) {
    const { stdout } = await runs('show', 'job', ...flags)
    expect(stdout).toContain('[masked]')
    expect(stdout).not.toContain('a1B2')
  }
  expect((await run.history())[0].content).toBe(text)
})
