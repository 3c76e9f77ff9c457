import { gzipSync } from 'node:zlib'
import { ROOT_CONTEXT, SpanStatusCode, trace } from '@opentelemetry/api'
import * as jsonLogs from '@opentelemetry/exporter-logs-otlp-http'
import * as protobufLogs from '@opentelemetry/exporter-logs-otlp-proto'
import * as jsonTraces from '@opentelemetry/exporter-trace-otlp-http'
import * as protobufTraces from '@opentelemetry/exporter-trace-otlp-proto'
import { BatchLogRecordProcessor, LoggerProvider } from '@opentelemetry/sdk-logs'
import { BatchSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace'
import { expect, onTestFinished, test } from 'vitest'
import { receiveOtlp } from '../../src/bench/command/otlp-receiver.ts'
import { OtlpBatches } from '../../src/telemetry/timeline/sources/otlp-records.ts'

async function listening() {
  const receiver = await receiveOtlp(() => {})
  onTestFinished(() => receiver.close())
  return receiver
}

function recordsOf({ batches }) {
  const all = new OtlpBatches()
  for (const batch of batches) all.add(batch)
  return all.records()
}

test.each(['none', 'gzip'])('protobuf gives the same records as JSON, with compression %s', async (compression) => {
  const [json, protobuf] = [await listening(), await listening()]
  const tracing = new TracerProvider({
    spanProcessors: [
      new jsonTraces.OTLPTraceExporter({ url: `${json.url}/v1/traces` }),
      new protobufTraces.OTLPTraceExporter({ url: `${protobuf.url}/v1/traces`, compression }),
    ].map((exporter) => new BatchSpanProcessor({ exporter })),
  })
  const logging = new LoggerProvider({
    processors: [
      new jsonLogs.OTLPLogExporter({ url: `${json.url}/v1/logs` }),
      new protobufLogs.OTLPLogExporter({ url: `${protobuf.url}/v1/logs`, compression }),
    ].map((exporter) => new BatchLogRecordProcessor({ exporter })),
  })
  const attributes = { text: 'Größe 😀', empty: '', zero: 0, negative: -3, half: 0.5, no: false, list: [1, 2] }
  const parent = tracing.getTracer('shop').startSpan('invoke_agent')
  const context = trace.setSpan(ROOT_CONTEXT, parent)
  const child = tracing.getTracer('shop').startSpan('execute_tool refund', { attributes }, context)
  child.addEvent('retry', { attempt: 2 }).setStatus({ code: SpanStatusCode.ERROR, message: 'Declined.' }).end()
  parent.end()
  logging.getLogger('shop').emit({ eventName: 'decided', context, attributes: { ...attributes, map: { a: [0] } } })
  await Promise.all([tracing.shutdown(), logging.shutdown()])

  expect(protobuf.problems()).toEqual([])
  expect(recordsOf(protobuf)).toEqual(recordsOf(json))
  const { traceId, spanId } = parent.spanContext()
  expect(recordsOf(protobuf).logs).toMatchObject([{ name: 'decided', span: `${traceId}/${spanId}` }])
  expect(recordsOf(protobuf).spans).toHaveLength(2)
})

test('a small body that holds millions of empty messages is refused', async () => {
  const receiver = await listening()
  const { status } = await fetch(`${receiver.url}/v1/traces`, {
    method: 'POST',
    headers: { 'content-type': 'application/x-protobuf', 'content-encoding': 'gzip' },
    body: gzipSync(Buffer.alloc(8_000_000, '\n\0')),
  })
  expect([status, receiver.problems()]).toEqual([413, [expect.stringContaining('2,000,000 values')]])
})
