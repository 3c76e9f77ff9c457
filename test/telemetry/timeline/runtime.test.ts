import { OTLPLogExporter } from '@opentelemetry/exporter-logs-otlp-http'
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http'
import { fail, gate, say, scriptedModel, usage } from 'tableread'
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { receiveOtlp } from '../../../src/bench/command/otlp-receiver.ts'
import { storedTimeline } from '../../../src/cli/stored-runs.ts'
import { callText, timelineText } from '../../../src/telemetry/timeline/views/terminal.ts'
import { stage, until, use, workbench } from '../../runtime/helpers.ts'
import { sdk } from '../sdk.ts'
import { gapsOf, read, shares } from './support.ts'

// What no fact dates is timed by the system's clock, which must not run on beside the virtual one.
beforeAll(() => {
  vi.setSystemTime(Date.now())
  return () => void vi.useRealTimers()
})

/** Two calls that overlap and finish out of order, a retry, an approval and a denial, on a virtual clock. */
async function refund(options = {}) {
  const [seen, bench] = [sdk(options), workbench()]
  const script = [
    [gate('first'), use('slow', 'order', { order: 42 }), use('slow', 'parcel')],
    fail('rate_limit', { retryAfterMs: 2000, message: 'Slow down.' }),
    [use('gated', 'refund', { amount: 59 }), use('gated', 'email')],
    [gate('last'), say('Refunded.'), usage({ inputTokens: 20, outputTokens: 4 })],
  ]
  const { runtime, model, clock, store } = stage(script, {
    tools: bench.tools,
    telemetry: seen.telemetry,
    maxToolOutputBytes: 500,
  })
  await clock.advance(Date.UTC(2026, 0, 1))
  const run = await runtime.start('Refund order 42.', { id: 'r' })
  const answer = async (name: string, ms: number) => {
    await model.gate(name).reached
    await clock.advance(ms)
    model.gate(name).release()
  }
  await answer('first', 400)
  await bench.started('parcel')
  await clock.advance(300)
  bench.fail('parcel', new Error('No carrier.'))
  await until(run, 'call_finished', 'parcel')
  await clock.advance(700)
  bench.finish('order', 'x'.repeat(900))
  await clock.waitForTimer(2000)
  await clock.advance(2000)
  await run.settled()
  await clock.advance(3000)
  await run.deny('email')
  await run.settled()
  await clock.advance(1000)
  await run.approve('refund')
  await answer('last', 600)
  await run.settled()
  return { seen, stored: await storedTimeline(store, 'r') }
}

/** What the SDK's own exporters send over HTTP. */
async function exported({ spans, logs }) {
  const receiver = await receiveOtlp(() => {})
  onTestFinished(() => receiver.close())
  const traceExporter = new OTLPTraceExporter({ url: `${receiver.url}/v1/traces` })
  const logExporter = new OTLPLogExporter({ url: `${receiver.url}/v1/logs` })
  await new Promise((done) => traceExporter.export(spans, done))
  await new Promise((done) => logExporter.export(logs, done))
  await Promise.all([traceExporter.shutdown(), logExporter.shutdown()])
  return receiver.batches
}

test('a stored run in the terminal', async () => {
  const { stored } = await refund()
  expect(timelineText(stored, { width: 100 })).toMatchInlineSnapshot(`
    "Run r
    succeeded · 4 model attempts · 4 calls · 2026-01-01 00:00:00 UTC

     Start                                0                                  8.00 s    Took
      0 ms  scripted (turn 1)             │██                                     │  400 ms  answered
    400 ms    slow [order]                │ ▓▓▓▓▓▓                                │  1.00 s  ok
    400 ms    slow [parcel]               │ ▓▓▓                                   │  300 ms  error
    1.40 s  scripted (turn 2)             │      █                                │    0 ms  rate_limit
    1.40 s  retry wait                    │      ░░░░░░░░░░░                      │  2.00 s
    3.40 s  scripted (turn 2, attempt 2)  │                █                      │    0 ms  answered
    3.40 s    gated [refund]              │                ▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▓  │  4.00 s  ok
    3.40 s    gated [email]               │                ▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒▒       │  3.00 s  denied
    7.40 s  scripted (turn 3)             │                                    ███│  600 ms  answered

    Order of calls
      started   order, parcel, refund
      finished  parcel, order, refund
      recorded  parcel, order, email, refund

    Model               1.00 s   13%  ███
    Retry wait          2.00 s   25%  ░░░░░░
    Approval wait       4.00 s   50%  ▒▒▒▒▒▒▒▒▒▒▒▒
    Tools               1.00 s   12%  ▓▓▓
    Unaccounted           0 ms    0%
    Wall time           8.00 s  100%

    The largest share is approval wait: 4.00 s of 8.00 s (50%)."
  `)
  expect(callText(stored, 'refund')).toMatchInlineSnapshot(`
    "gated: ok
      Call id    refund
      Decision   approved
      Order      started #3, finished #3, recorded #4

      +3.40 s  The model has asked for it.
      +3.40 s  The approval wait lasts 4.00 s.
      +7.40 s  Decision: approved.
      +7.40 s  The tool runs 0 ms.
      +7.40 s  Result: ok.

    Arguments
      {"amount":59}

    Result
      did refund"
  `)
})

test.each([72, 80, 120])('the waterfall fits %i columns', async (width) => {
  const rows = timelineText((await refund()).stored, { width }).match(/.*│.*/g)
  expect(rows).toHaveLength(9)
  expect(rows.filter((row) => row.length > width)).toEqual([])
})

test("the SDK's export tells the same story as the journal", async () => {
  const { seen, stored } = await refund({ prompts: true, toolContent: true, previewBytes: 100 })
  const timeline = read(...(await exported(seen)))
  const callsOf = ({ calls }) =>
    Object.fromEntries(
      calls.map(({ id, name, args, decision, result, order }) => {
        return [id, [name, args, decision, result.outcome, result.at, order.finished, order.recorded]]
      }),
    )
  const attemptsOf = ({ spans }) =>
    spans
      .filter(({ kind }) => kind === 'model')
      .map(({ start, end, status, firstToken, details: { turn, attempt, inputTokens } }) => {
        return [start, end, status, firstToken, turn, attempt, inputTokens]
      })
  expect(shares(timeline)).toMatchObject({ model: 1000, retry: 2000, approval: 4000, tool: 1000 })
  expect(callsOf(timeline)).toEqual(callsOf(stored))
  expect(timeline.spans.filter(({ kind }) => kind === 'tool')).toHaveLength(3)
  expect(attemptsOf(timeline)).toEqual(attemptsOf(stored))
  expect(timeline).toMatchObject({ status: 'succeeded', largest: 'approval', gaps: [] })
  const texts = timeline.spans.flatMap(({ text }) => text ?? [])
  expect(texts).toEqual([expect.stringContaining('Slow down.'), 'Refunded.'])
  expect(timeline.calls.find(({ id }) => id === 'order').result.notes).toEqual([
    "The tool's output was cut before the model saw it.",
  ])
})

test('logs alone time the tools, and ask for the traces', async () => {
  const { seen, stored } = await refund()
  const timeline = read((await exported(seen)).filter((batch) => batch.resourceLogs))
  expect([timeline.wallMs, shares(timeline).tool]).toEqual([stored.wallMs, shares(stored).tool])
  expect(timeline.spans.map(({ call }) => timeline.calls[call].id).sort()).toEqual(['order', 'parcel', 'refund'])
  expect(timeline.gaps).toEqual([{ message: expect.stringContaining('Add the traces') }])
})

test('traces alone give every outcome and decision, and no text', async () => {
  const [traces] = await exported((await refund({ toolContent: true })).seen)
  const { calls } = read(traces)
  expect(calls.map(({ id, decision, result }) => `${id} ${decision?.verdict} ${result.outcome}`).sort()).toEqual([
    'email denied denied',
    'order undefined ok',
    'parcel undefined error',
    'refund approved ok',
  ])
  expect(calls.flatMap(({ args, result }) => args ?? result.text ?? [])).toEqual([])
})

test("the time after a death is nobody's, and a call that waits for a person says so", async () => {
  const bench = workbench()
  const { runtime, clock, store, restart } = stage([use('slow', 'a')], { tools: bench.tools })
  await runtime.start('Go.', { id: 'r' })
  await bench.started('a')
  const next = await restart()
  await clock.advance(5000)
  const run = await next.resume('r')
  await run.settled()
  const timeline = await storedTimeline(store, 'r')
  expect(shares(timeline)).toMatchObject({ tool: 0, unaccounted: 5000 })
  expect(gapsOf(timeline)).toContain('Call a (slow) was interrupted, and its end is not known.')
  expect(timelineText(timeline)).toMatch(/slow \[a\].*≥0 ms {2}waiting/)
})

/** A run whose timeline is read twice: from its store, and from its telemetry. */
async function observed(script) {
  const [seen, bench] = [sdk(), workbench()]
  const staged = stage(script, { tools: bench.tools, telemetry: seen.telemetry })
  await staged.clock.advance(Date.UTC(2026, 0, 1))
  const timelines = async () => [await storedTimeline(staged.store, 'r'), read(...(await exported(seen)))]
  return { ...staged, bench, timelines }
}

test("a child run stands under its call, and its waits are not counted as a tool's time", async () => {
  const { another, clock, bench, timelines } = await observed([use('helper', 'a', { task: 'Look.' }), 'Done.'])
  const steps = [fail('rate_limit', { retryAfterMs: 2000 }), use('gated', 'g'), use('slow', 'a'), 'Found.']
  const children = another({ model: scriptedModel(steps) })
  const run = await another({ tools: { helper: children.asTool({}) } }).start('Go.', { id: 'r' })
  await clock.waitForTimer(2000)
  await clock.advance(2000)
  const child = await children.open('r:a')
  await child.settled()
  await clock.advance(5000)
  await child.approve('g')
  await bench.started('a')
  await clock.advance(300)
  bench.finish('a')
  await run.settled()
  for (const timeline of await timelines()) {
    expect(shares(timeline)).toMatchObject({ retry: 2000, approval: 5000, tool: 300 })
    expect(timeline).toMatchObject({ status: 'succeeded', largest: 'approval', gaps: [] })
    expect(timeline.calls.map(({ childRun }) => childRun)).toEqual(['r:a', undefined, undefined])
    expect(timelineText(timeline)).toMatch(
      /s {4}helper \[a\].*s {6}retry wait.*s {8}gated \[g\].*s {2}scripted \(turn 2\)/s,
    )
  }
})

test("a run that has a child's id is not shown as the child", async () => {
  const { another, store } = stage([use('helper', 'a', { task: 'Look.' }), 'Done.'])
  const children = another({ model: scriptedModel(['Unrelated.', 'Found.']) })
  await (await children.start('Mine.', { id: 'r:a' })).settled()
  await (await another({ tools: { helper: children.asTool({}) } }).start('Go.', { id: 'r' })).settled()
  const timeline = await storedTimeline(store, 'r')
  expect(timeline.calls[0].childRun).toMatch(/^r:a:/)
  expect(timeline.spans.filter(({ run }) => run !== 'r')).toMatchObject([{ text: 'Found.' }])
})

test('a retry wait ends when it was due, however much later the run is resumed', async () => {
  const { runtime, clock, restart, timelines } = await observed([fail('rate_limit', { retryAfterMs: 300 }), 'Done.'])
  await runtime.start('Go.', { id: 'r' })
  await clock.waitForTimer(300)
  const next = await restart()
  await clock.advance(60_000)
  await (await next.resume('r')).settled()
  for (const timeline of await timelines()) expect(timeline).toMatchObject({ largest: 'unaccounted' })
  for (const timeline of await timelines()) expect(shares(timeline).retry).toBe(300)
})

test('a call that still waits for a person is shown, and the headline says that the wait goes on', async () => {
  const { runtime, timelines } = await observed([use('gated', 'a')])
  await (await runtime.start('Go.', { id: 'r' })).settled()
  for (const timeline of await timelines()) {
    expect(gapsOf(timeline)).toEqual(['Call a (gated) is still waiting for a person.'])
    expect(timelineText(timeline)).toMatch(/gated \[a\].*waiting.*A wait for a person goes on/s)
  }
})

test('an outcome that a person records is no second run of the tool', async () => {
  const { runtime, bench, restart, timelines } = await observed([use('slow', 'a'), 'Done.'])
  await runtime.start('Go.', { id: 'r' })
  await bench.started('a')
  const run = await (await restart()).resume('r')
  await run.settled()
  await run.recordOutcome('a', { tookEffect: true })
  await run.settled()
  for (const { spans, calls } of await timelines()) {
    expect(spans.filter(({ kind }) => kind === 'tool')).toMatchObject([{ open: true }])
    expect(calls.map(({ order }) => order)).toEqual([{ started: 1, recorded: 1 }])
  }
})

test('a stored run keeps its status when it is compacted after its end', async () => {
  const { runtime, store } = stage([use('quick', 'a'), 'Done.', 'A summary.'], { tools: workbench().tools })
  const run = await runtime.start('Go.', { id: 'r' })
  await run.settled()
  await run.compact()
  expect((await storedTimeline(store, 'r')).status).toBe('succeeded')
})
