import { contentText } from '../../model/items.ts'
import type { DraftOf, Fact } from '../../runtime/core/facts.ts'
import { fold } from '../../runtime/core/fold.ts'
import { hasWork, type State } from '../../runtime/core/state.ts'
import { RuntimeError } from '../../runtime/errors.ts'
import type { RunObserver, Telemetry } from '../../runtime/observer.ts'
import { AgentSpans, traceText } from './agent-spans.ts'
import { api } from './api.ts'
import { FactAssignment } from './assignment.ts'
import { Attempts } from './attempts.ts'
import { Calls } from './calls.ts'
import { placeholder } from './content.ts'
import type { OpenTelemetryOptions } from './options.ts'
import { Reporter } from './reporter.ts'

/** Projects the facts that one handle sees. Only what runs in this process has a span while it runs. */
export class Observer implements RunObserver {
  readonly #reporter: Reporter
  readonly #agentSpans: AgentSpans
  readonly #attempts: Attempts
  readonly #calls: Calls
  readonly #assignment = new FactAssignment()
  #drives = false
  #latest: { fact: Fact; before: State } | undefined
  /** How far the runtime's clock, which may be a test's, is ahead of the system's. */
  #clockOffsetMs = 0

  constructor(options: OpenTelemetryOptions, { runId, namespaceOf }: Parameters<Telemetry['observe']>[0]) {
    this.#reporter = new Reporter(options, runId)
    this.#agentSpans = new AgentSpans(this.#reporter)
    this.#attempts = new Attempts(this.#reporter)
    this.#calls = new Calls(this.#reporter, namespaceOf)
  }

  saw(fact: Fact, before: State, ours: boolean): void {
    const { type, at } = fact
    if (ours) this.#clockOffsetMs = at - Date.now()
    if (type === 'claimed' && this.#drives) this.released()
    this.#latest = { fact, before }
    const assignment = this.#assignment.of(fact, before, { wrote: ours, drives: this.#drives })
    this.#drives ||= type === 'claimed' && ours
    const endsUnowned = type === 'ended' && fact.status === 'cancelled' && assignment === 'ours' && !this.#drives
    if ((type === 'claimed' && ours) || endsUnowned) this.#agentSpans.open(at)
    this.#agentSpans.see(fact, this.#drives || endsUnowned)
    this.#attempts.see(fact, before, this.#drives)
    this.#calls.see(fact, before, this.#drives)
    if (type === 'input') this.#reporter.later(() => this.#reportInput(fact))
    if (type === 'ended') this.#reporter.later(() => this.#reportEnd(fact))
    if (assignment !== 'undecided') this.#reporter.settle(assignment === 'ours')
    if (endsUnowned) this.#agentSpans.close(at, 'cancelled')
  }

  traceFor(fact: 'created' | 'claimed'): string | undefined {
    if (fact === 'claimed') return this.#agentSpans.traceForClaim(this.#now())
    return traceText(api.trace.getSpanContext(api.context.active()))
  }

  within(callId: string | undefined, start: () => void): void {
    const live = callId === undefined ? this.#attempts.live : this.#calls.live.get(callId)
    if (live) api.context.with(api.trace.setSpan(api.context.active(), live.span), start)
    else start()
  }

  released(error?: unknown): void {
    this.#drives = false
    if (!this.#latest || !this.#agentSpans.isOpen) return
    const { fact, before } = this.#latest
    const state = fold(before, fact)
    const cutShort = hasWork(state)
    const at = cutShort ? Math.max(fact.at, this.#now()) : fact.at
    this.#attempts.end(at, 'interrupted')
    this.#calls.interrupt(at)
    const cause = error instanceof RuntimeError ? error.code : error ? 'store_error' : 'interrupted'
    this.#agentSpans.close(at, state.status, cutShort ? cause : undefined)
  }

  #now(): number {
    return Date.now() + this.#clockOffsetMs
  }

  #reportInput({ at, content }: Fact & DraftOf<'input'>): void {
    const text = contentText(content)
    this.#reporter.log('tableread.input', at, {
      'tableread.prompt': this.#reporter.preview(text, { kind: 'prompt' })?.text ?? placeholder,
      'tableread.prompt_bytes': Buffer.byteLength(text),
    })
  }

  #reportEnd({ at, status, reason }: Fact & DraftOf<'ended'>): void {
    const attributes = { 'tableread.run.status': status, 'error.type': reason?.code }
    const message = reason && this.#reporter.preview(reason.message, { kind: 'error' })?.text
    this.#reporter.log('tableread.exchange_ended', at, { ...attributes, 'tableread.error.message': message })
    this.#reporter.measure('tableread.exchanges', 1, attributes)
  }
}
