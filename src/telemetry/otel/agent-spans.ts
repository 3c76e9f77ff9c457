import type { Attributes, SpanContext } from '@opentelemetry/api'
import type { Fact } from '../../runtime/core/facts.ts'
import type { State } from '../../runtime/core/state.ts'
import { api } from './api.ts'
import { modelAttributes, usageAttributes } from './attempts.ts'
import { type OpenSpan, type Reporter, secondsBetween } from './reporter.ts'

interface AgentSpan extends OpenSpan {
  /** The anchor that it was begun under. */
  anchor: SpanContext | undefined
  inputTokens: number
  outputTokens: number
  errorType?: string
}

/** The `invoke_agent` spans: one for each time that this handle takes the run. */
export class AgentSpans {
  readonly #reporter: Reporter
  /** The parent of every agent span in any process: the span that started the run or, failing that, its first agent span. */
  #anchor: SpanContext | undefined
  #forkedFrom: SpanContext | undefined
  #provider: Attributes[string]
  #current: AgentSpan | undefined

  constructor(reporter: Reporter) {
    this.#reporter = reporter
  }

  get isOpen(): boolean {
    return this.#current !== undefined
  }

  /** A run with no anchor needs the id of a span before its claim is written. */
  traceForClaim(now: number): string | undefined {
    return this.#anchor ? undefined : traceText(this.open(now).span.spanContext())
  }

  open(at: number): OpenSpan {
    // It was begun for a claim that lost to another, which has since given the run a trace.
    if (this.#current?.anchor !== this.#anchor) this.close(at, 'running')
    this.#current ??= this.#begin(at)
    return this.#current
  }

  /** `counts` is false for what others did before this handle took the run. */
  see(fact: Fact, counts: boolean): void {
    if (fact.type === 'created' || fact.type === 'claimed') this.#anchor ??= spanContextOf(fact.trace)
    else if (fact.type === 'forked') [this.#forkedFrom, this.#anchor] = [this.#anchor, undefined]
    else if (fact.type === 'attempt_started') this.#provider = modelAttributes(fact.name)['gen_ai.provider.name']
    const current = this.#current
    if (!current || !counts) return
    if (fact.type === 'ended' || fact.type === 'compaction_failed') current.errorType = fact.reason?.code
    if (fact.type !== 'replied' && fact.type !== 'compacted') return
    current.inputTokens += fact.usage.inputTokens
    current.outputTokens += fact.usage.outputTokens
  }

  /** `status` is the run's. A span that was cut short gives the cause as `errorType`. */
  close(at: number, status: State['status'], errorType?: string): void {
    const current = this.#current
    if (!current) return
    this.#current = undefined
    const ending = {
      'gen_ai.provider.name': this.#provider ?? 'unknown',
      'tableread.run.status': status,
      'error.type': errorType ?? current.errorType,
    }
    this.#reporter.end(current, at, { ...ending, ...usageAttributes(current) })
    this.#reporter.measure('gen_ai.invoke_agent.duration', secondsBetween(current.at, at), ending)
  }

  #begin(at: number): AgentSpan {
    const [reporter, anchor, active] = [this.#reporter, this.#anchor, api.context.active()]
    const parent = anchor ? api.trace.setSpanContext(active, anchor) : active
    // Such as the request that brought an approval.
    const waker = api.trace.getSpanContext(active)
    const related = anchor ? waker?.traceId !== anchor.traceId && waker : this.#forkedFrom
    const name = `invoke_agent ${reporter.agentName ?? ''}`.trim()
    const attributes = { 'gen_ai.operation.name': 'invoke_agent' }
    const begun = reporter.begin(name, at, { attributes, links: related ? [{ context: related }] : [] }, parent)
    reporter.parent = api.trace.setSpan(parent, begun.span)
    return { ...begun, anchor, inputTokens: 0, outputTokens: 0 }
  }
}

// A fact's `trace` field: a W3C traceparent and, after a space, any tracestate. It is stored, so it may not change.

export function traceText(context: SpanContext | undefined): string | undefined {
  if (!context || !api.isSpanContextValid(context)) return undefined
  const { traceId, spanId, traceFlags, traceState } = context
  return `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, '0')} ${traceState?.serialize() ?? ''}`.trim()
}

export function spanContextOf(text: string | undefined): SpanContext | undefined {
  const [, traceId, spanId, flags = '', state] = /^00-(\w{32})-(\w{16})-(\w\w)(?: (.+))?$/.exec(text ?? '') ?? []
  if (!traceId || !spanId) return undefined
  const traceState = state ? api.createTraceState(state) : undefined
  return { traceId, spanId, traceFlags: Number.parseInt(flags, 16), traceState, isRemote: true }
}
