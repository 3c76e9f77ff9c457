import { hash } from 'node:crypto'
import { isObject } from '../../../model/fields.ts'
import { plural } from '../../../text/words.ts'
import { latestTime } from '../evidence.ts'
import type { Gap } from '../timeline.ts'

// OTLP's JSON encoding, flattened. Exporters differ in what they quote, so every value is kept as text.

export type Attributes = Readonly<Record<string, string | undefined>>

/** A log record, or an event on a span. */
export interface OtlpEvent {
  name: string
  at: number
  traceId?: string
  /** The `id` of the span that it was logged under. */
  span?: string
  attributes: Attributes
}

export interface OtlpSpan {
  name: string
  traceId?: string
  /** With the trace's id, as `parent` is. */
  id: string
  parent?: string
  start: number
  end?: number
  status?: 'ok' | 'error'
  message?: string
  attributes: Attributes
  events: OtlpEvent[]
}

export interface OtlpRecords {
  /** By start. */
  spans: OtlpSpan[]
  /** By time. */
  logs: OtlpEvent[]
  gaps: Gap[]
}

type Json = Readonly<Record<string, unknown>>

const maxValueDepth = 32

const fieldsOf = (value: unknown): Json => (isObject(value) ? value : {})
const listOf = (value: unknown): Json[] => (Array.isArray(value) ? value.filter(isObject) : [])
const textOf = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined)

export function isOtlp(document: unknown): boolean {
  return isObject(document) && [document.resourceSpans, document.resourceLogs].some(Array.isArray)
}

export function numberOf(text: string | undefined): number | undefined {
  return text?.trim() && Number.isFinite(Number(text)) ? Number(text) : undefined
}

function plainValue(value: unknown, depth: number): unknown {
  if (depth > maxValueDepth) return '…'
  const { arrayValue, kvlistValue, ...scalars } = fieldsOf(value)
  // The protocol quotes a 64-bit integer, and JavaScript's exporter does not.
  if (/^-?\d{1,15}$/.test(textOf(scalars.intValue) ?? '')) return Number(scalars.intValue)
  if (arrayValue) return listOf(fieldsOf(arrayValue).values).map((item) => plainValue(item, depth + 1))
  if (!kvlistValue) return Object.values(scalars).find((scalar) => typeof scalar !== 'object')
  const pairs = listOf(fieldsOf(kvlistValue).values)
  return Object.fromEntries(pairs.map((pair) => [textOf(pair.key), plainValue(pair.value, depth + 1)]))
}

function attributesOf(list: unknown): Attributes {
  const pairs = listOf(list).map(({ key, value }) => {
    const plain = plainValue(value, 0)
    return [textOf(key), typeof plain === 'string' ? plain : JSON.stringify(plain)]
  })
  return Object.fromEntries(pairs)
}

/** OTLP writes a time that is not known as 0. */
function timeOf(nanos: unknown): number | undefined {
  const ms = typeof nanos === 'string' || typeof nanos === 'number' ? Number(nanos) / 1e6 : 0
  return ms > 0 && ms < latestTime ? ms : undefined
}

function spanIdOf(traceId: unknown, spanId: unknown): string | undefined {
  return textOf(spanId) && `${textOf(traceId)}/${textOf(spanId)}`.toLowerCase()
}

function eventOf(record: Json, traceId: unknown): OtlpEvent | undefined {
  const attributes = attributesOf(record.attributes)
  const at = timeOf(record.timeUnixNano) ?? timeOf(record.observedTimeUnixNano)
  // Codex puts a source location in `eventName`.
  const name = attributes['event.name'] ?? textOf(record.eventName) ?? textOf(record.name) ?? ''
  if (at === undefined) return undefined
  return { name, at, traceId: textOf(traceId)?.toLowerCase(), span: spanIdOf(traceId, record.spanId), attributes }
}

function spanOf(record: Json): OtlpSpan | undefined {
  const start = timeOf(record.startTimeUnixNano)
  if (start === undefined) return undefined
  const traceId = textOf(record.traceId)?.toLowerCase()
  const { code, message } = fieldsOf(record.status)
  const is = (number: number, name: string): boolean => code === number || code === `STATUS_CODE_${name}`
  return {
    name: textOf(record.name) ?? '',
    traceId,
    id: spanIdOf(traceId, record.spanId) ?? `${traceId}@${start}`,
    parent: spanIdOf(traceId, record.parentSpanId),
    start,
    end: timeOf(record.endTimeUnixNano),
    status: is(2, 'ERROR') ? 'error' : is(1, 'OK') ? 'ok' : undefined,
    message: textOf(message),
    attributes: attributesOf(record.attributes),
    events: listOf(record.events).flatMap((event) => eventOf(event, traceId) ?? []),
  }
}

function* within(batch: unknown, resources: string, scopes: string, records: string): Generator<Json> {
  for (const resource of listOf(fieldsOf(batch)[resources])) {
    for (const scope of listOf(resource[scopes])) yield* listOf(scope[records])
  }
}

/**
 * Takes batches one by one, because parsed they are several times the size of their records.
 * An exporter sends a batch again when it misses the answer, so equal records count once.
 */
export class OtlpBatches {
  readonly #spans = new Map<string, OtlpSpan>()
  readonly #logs = new Map<string, OtlpEvent>()
  #timeless = 0

  /** The body of one OTLP/HTTP JSON export, of traces or of logs. They may come in any order. */
  add(batch: unknown): void {
    for (const record of within(batch, 'resourceSpans', 'scopeSpans', 'spans')) {
      const span = spanOf(record)
      if (span) this.#spans.set(`${span.id} ${span.name}`, span)
      else this.#timeless++
    }
    for (const record of within(batch, 'resourceLogs', 'scopeLogs', 'logRecords')) {
      const log = eventOf(record, record.traceId)
      if (log) this.#logs.set(hash('sha256', JSON.stringify(log), 'base64'), log)
      else this.#timeless++
    }
  }

  records(): OtlpRecords {
    const timeless = this.#timeless
    return {
      spans: [...this.#spans.values()].sort((a, b) => a.start - b.start),
      logs: [...this.#logs.values()].sort((a, b) => a.at - b.at),
      gaps: timeless > 0 ? [{ message: `Left out ${plural(timeless, 'record')} with no usable time.` }] : [],
    }
  }
}
