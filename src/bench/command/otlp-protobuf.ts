// Turns an OTLP export in protobuf into the JSON that the same export would have had, so that a transcript keeps one form.

import protobuf from 'protobufjs'
import { excerpt, messageOf } from '../../text/words.ts'
import { BadBody } from '../server/body.ts'

/** The fields of OpenTelemetry's protocol for traces and logs, with the names of its JSON. Enums are numbers there. */
const { root } = protobuf.parse(`
  syntax = "proto3";
  message traces { repeated ResourceSpans resourceSpans = 1; }
  message logs { repeated ResourceLogs resourceLogs = 1; }
  message ResourceSpans { Resource resource = 1; repeated ScopeSpans scopeSpans = 2; string schemaUrl = 3; }
  message ResourceLogs { Resource resource = 1; repeated ScopeLogs scopeLogs = 2; string schemaUrl = 3; }
  message ScopeSpans { Scope scope = 1; repeated Span spans = 2; string schemaUrl = 3; }
  message ScopeLogs { Scope scope = 1; repeated LogRecord logRecords = 2; string schemaUrl = 3; }
  message Resource { repeated KeyValue attributes = 1; }
  message Scope { string name = 1; string version = 2; repeated KeyValue attributes = 3; }
  message Span {
    bytes traceId = 1; bytes spanId = 2; string traceState = 3; bytes parentSpanId = 4; string name = 5; int32 kind = 6;
    fixed64 startTimeUnixNano = 7; fixed64 endTimeUnixNano = 8; repeated KeyValue attributes = 9;
    repeated Event events = 11; repeated Link links = 13; Status status = 15; fixed32 flags = 16;
  }
  message Event { fixed64 timeUnixNano = 1; string name = 2; repeated KeyValue attributes = 3; }
  message Link { bytes traceId = 1; bytes spanId = 2; string traceState = 3; repeated KeyValue attributes = 4; }
  message Status { string message = 2; int32 code = 3; }
  message LogRecord {
    fixed64 timeUnixNano = 1; int32 severityNumber = 2; string severityText = 3; AnyValue body = 5;
    repeated KeyValue attributes = 6; fixed32 flags = 8; bytes traceId = 9; bytes spanId = 10;
    fixed64 observedTimeUnixNano = 11; string eventName = 12;
  }
  message KeyValue { string key = 1; AnyValue value = 2; }
  message AnyValue {
    oneof value {
      string stringValue = 1; bool boolValue = 2; int64 intValue = 3; double doubleValue = 4;
      ArrayValue arrayValue = 5; KeyValueList kvlistValue = 6; bytes bytesValue = 7;
    }
  }
  message ArrayValue { repeated AnyValue values = 1; }
  message KeyValueList { repeated KeyValue values = 1; }
`)

/** As many as a body in JSON may have. An empty message is two bytes here, and a whole object once it is read. */
const maxValues = 2_000_000

/** Counts the lengths that it reads, since each nested message has one. */
class BoundedReader extends protobuf.BufferReader {
  #values = 0

  override uint32(): number {
    if (++this.#values <= maxValues) return super.uint32()
    throw new BadBody(413, 'The request body has more than the limit of 2,000,000 values.')
  }
}

/** OTLP's JSON has ids in hex, where protobuf's own has base64. */
function withHexIds(key: string, value: unknown): unknown {
  const isId = key === 'traceId' || key === 'spanId' || key === 'parentSpanId'
  return isId ? Buffer.from(value as string, 'base64').toString('hex') : value
}

export function otlpJsonOf(signal: string, bytes: Uint8Array): string {
  const type = root.lookupType(signal)
  try {
    const message = type.decode(new BoundedReader(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)))
    return JSON.stringify(type.toObject(message, { longs: String, bytes: String, json: true }), withHexIds)
  } catch (error) {
    if (error instanceof BadBody) throw error
    throw new BadBody(400, `The body is not OTLP ${signal} in protobuf: ${excerpt(messageOf(error))}.`)
  }
}
