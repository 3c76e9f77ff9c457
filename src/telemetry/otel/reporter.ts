import type { Attributes, Context, HrTime, Span, SpanOptions } from '@opentelemetry/api'
import { defined } from '../../model/fields.ts'
import { api, safely } from './api.ts'
import { type Preview, previewOf } from './content.ts'
import { type MetricName, measure } from './metrics.ts'
import type { OpenTelemetryOptions, TextSource } from './options.ts'

/** The SDK would take a small number, such as a test clock's, for a reading of `performance.now()`. */
const hrTime = (ms: number): HrTime => [Math.floor(ms / 1000), Math.floor((ms % 1000) * 1e6)]

export const secondsBetween = (start: number, end: number): number => Math.max(0, end - start) / 1000

export interface OpenSpan {
  span: Span
  at: number
}

/** One run's way into the three signals. No method throws, so a broken signal leaves the others whole. */
export class Reporter {
  /** What spans and logs hang under: this handle's latest `invoke_agent`. */
  parent: Context = api.ROOT_CONTEXT
  readonly agentName: string | undefined
  readonly #options: OpenTelemetryOptions
  readonly #runId: string
  #backlog: (() => void)[] = []

  constructor(options: OpenTelemetryOptions, runId: string) {
    this.#options = options
    this.#runId = runId
    this.agentName = options.agentName
  }

  /** Holds a report until it is known which handle must make it. */
  later(report: () => void): void {
    this.#backlog.push(report)
  }

  settle(isOurs: boolean): void {
    const reports = this.#backlog
    this.#backlog = []
    if (isOurs) for (const report of reports) safely(report)
  }

  begin(name: string, at: number, { attributes, ...options }: SpanOptions, parent = this.parent): OpenSpan {
    const { tracerProvider = api.trace.getTracerProvider() } = this.#options
    const whole = { ...options, startTime: hrTime(at), attributes: this.#withRun(attributes) }
    const span = safely(() => tracerProvider.getTracer('tableread').startSpan(name, whole, parent))
    return { at, span: span ?? api.trace.wrapSpanContext(api.trace.getSpanContext(parent) ?? api.INVALID_SPAN_CONTEXT) }
  }

  /** An `error.type` makes the status an error. It has no message, because error texts are content. */
  end(begun: OpenSpan, at: number, attributes: Attributes = {}): void {
    const { span } = begun
    safely(() => {
      span.setAttributes(defined(attributes))
      if (attributes['error.type']) span.setStatus({ code: api.SpanStatusCode.ERROR })
      span.end(hrTime(Math.max(begun.at, at)))
    })
  }

  /** A wait can outlast any process, so its span is made whole when it is over. */
  wait(what: 'approval' | 'retry' | 'outcome', start: number, end: number, more: Attributes = {}): void {
    const attributes = { 'tableread.wait': what }
    this.end(this.begin(`wait ${what}`, start, { attributes: { ...attributes, ...more } }), end)
    this.measure('tableread.wait.duration', secondsBetween(start, end), attributes)
  }

  log(eventName: string, at: number, attributes: Attributes, under?: OpenSpan): void {
    const { loggerProvider = api.logs.getLoggerProvider() } = this.#options
    const severityText = attributes['error.type'] ? 'WARN' : 'INFO'
    safely(() =>
      loggerProvider.getLogger('tableread').emit({
        eventName,
        body: eventName,
        timestamp: hrTime(at),
        severityText,
        severityNumber: api.SeverityNumber[severityText],
        attributes: this.#withRun(attributes),
        context: under ? api.trace.setSpan(this.parent, under.span) : this.parent,
      }),
    )
  }

  measure(name: MetricName, value: number, attributes: Attributes): void {
    measure(this.#options.meterProvider, name, value, { 'gen_ai.agent.name': this.agentName, ...attributes })
  }

  preview(text: string, source: Omit<TextSource, 'runId'>): Preview | undefined {
    return previewOf(this.#options, text, { ...source, runId: this.#runId })
  }

  #withRun(attributes: Attributes | undefined): Attributes {
    return defined({ 'gen_ai.conversation.id': this.#runId, 'gen_ai.agent.name': this.agentName, ...attributes })
  }
}
