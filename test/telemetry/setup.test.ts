import { cpSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { logs, metrics, trace } from '@opentelemetry/api'
import { BatchSpanProcessor, SimpleSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace'
import { execa } from 'execa'
import { scriptedModel } from 'tableread'
import { askJson } from 'tableread/judge'
import { openTelemetry } from 'tableread/otel'
import { expect, onTestFinished, test } from 'vitest'
import { workspace } from '../cli/cli.ts'
import { anyObject, stage, use, workbench } from '../runtime/helpers.ts'
import { sdk } from './sdk.ts'

async function expectRunToSucceed(telemetry) {
  const { tools, effects } = workbench()
  const run = await stage([use('quick', 'a'), 'Done.'], { tools, telemetry }).runtime.start('Go.')
  expect([(await run.settled()).status, effects]).toEqual(['succeeded', ['a']])
}

const broken = () => {
  throw new Error('Broken.')
}
const tracing = (processor) => ({ tracerProvider: new TracerProvider({ spanProcessors: [processor] }) })
const silent = { export() {}, shutdown: async () => {} }

test.each([
  ['an exporter that throws', tracing(new SimpleSpanProcessor({ exporter: { ...silent, export: broken } }))],
  ['an exporter that never answers', tracing(new BatchSpanProcessor({ exporter: silent, maxExportBatchSize: 1 }))],
  ['a processor that throws at the start', tracing({ onStart: broken })],
  ['a processor that throws at the end', tracing({ onStart() {}, onEnd: broken })],
])('%s holds up neither the run nor its logs', async (_, options) => {
  const seen = sdk(options)
  await expectRunToSucceed(seen.telemetry)
  expect(seen.logged('tool_result')).toHaveLength(1)
})

test('broken logs and metrics leave the spans whole', async () => {
  const seen = sdk({ loggerProvider: { getLogger: broken }, meterProvider: { getMeter: broken } })
  await expectRunToSucceed(seen.telemetry)
  expect([seen.spans.length, seen.unbalanced()]).toEqual([4, []])
})

test('it does nothing with no SDK, and finds global providers that are registered later', async () => {
  const telemetry = openTelemetry()
  await expectRunToSucceed(telemetry)
  const seen = sdk()
  trace.setGlobalTracerProvider(seen.providers.tracerProvider)
  metrics.setGlobalMeterProvider(seen.providers.meterProvider)
  logs.setGlobalLoggerProvider(seen.providers.loggerProvider)
  onTestFinished(() => void [trace, metrics, logs].map((signal) => signal.disable()))
  await expectRunToSucceed(telemetry)
  expect([seen.spans.length, seen.logs.length]).toEqual([4, 3])
  expect(await seen.points('tableread.exchanges')).toMatchObject([{ value: 1 }])
})

test("a judge's outcomes are counted once, with no runtime and however many telemetries", async () => {
  const seen = sdk()
  openTelemetry(seen.providers)
  await askJson({ model: scriptedModel(['No idea.', '{}']), schema: anyObject, prompt: 'Well?', onInvalid: 'retry' })
  expect(await seen.points('tableread.judge.outcomes')).toEqual([
    { 'tableread.judge.outcome': 'invalid_json', 'tableread.judge.repaired': false, value: 1 },
    { 'tableread.judge.outcome': 'ok', 'tableread.judge.repaired': false, value: 1 },
  ])
})

test.each([
  [{ toolContents: true }, 'Did you mean "toolContent"?'],
  [{ prompts: 'false' }, '"prompts" must be'],
  [{ previewBytes: 3 }, '"previewBytes" must be'],
  [{ tracerProvider: {} }, 'with a getTracer method'],
])('%j is refused', (options, message) => expect(() => openTelemetry(options)).toThrow(message))

test.each(['missing', 'too old'])('a peer that is %s gives the install command', async (state) => {
  const cwd = workspace()
  cpSync('src/telemetry/otel/api.ts', join(cwd, 'api.mts'))
  if (state === 'too old') {
    mkdirSync(join(cwd, 'node_modules/@opentelemetry/api'), { recursive: true })
    writeFileSync(join(cwd, 'node_modules/@opentelemetry/api/index.js'), 'exports.trace = {}')
  }
  const { stderr, failed } = await execa(process.execPath, ['api.mts'], { cwd, extendEnv: false, reject: false })
  expect(failed).toBe(true)
  expect(stderr).toMatch(/^Error: .*Run: npm install @opentelemetry\/api@\^1\.10\.0$/m)
})
