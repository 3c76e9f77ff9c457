import type { Attributes } from '@opentelemetry/api'
import { type CallItem, contentText } from '../../model/items.ts'
import type { DraftOf, Fact } from '../../runtime/core/facts.ts'
import { callOf, type State } from '../../runtime/core/state.ts'
import { excerpt } from '../../text/words.ts'
import { type OpenSpan, type Reporter, secondsBetween } from './reporter.ts'

function originOf(namespace: string | undefined): string {
  if (namespace?.startsWith('mcp:')) return 'mcp'
  return namespace === 'workspace' || namespace === 'agent' ? namespace : 'user'
}

function lineCount(text: string): number {
  return text === '' ? 0 : text.split('\n').length - Number(text.endsWith('\n'))
}

/** The `execute_tool` spans, the waits for a person, and the logs of decisions and results. */
export class Calls {
  /** The calls that this handle has running. */
  readonly live = new Map<string, OpenSpan & { item: CallItem }>()
  readonly #reporter: Reporter
  readonly #namespaceOf: (toolName: string) => string | undefined
  readonly #waits = new Map<string, { what: 'approval' | 'outcome'; since: number }>()
  #results = 0

  constructor(reporter: Reporter, namespaceOf: (toolName: string) => string | undefined) {
    this.#reporter = reporter
    this.#namespaceOf = namespaceOf
  }

  see(fact: Fact, before: State, drives: boolean): void {
    if (fact.type === 'forked') this.#waits.clear()
    const item = 'callId' in fact ? callOf(before, fact.callId)?.item : undefined
    if (!item) return
    const { type, at } = fact
    const decision = type === 'decided' ? (fact.approved ? 'approved' : 'denied') : undefined
    this.#endWait(item, at, decision)
    if (type === 'approval_requested') this.#beginWait(item, at, 'approval')
    else if (type === 'outcome_unknown') this.#beginWait(item, at, 'outcome')
    else if (type === 'call_started' && drives) this.live.set(item.id, { ...this.#begin(item, at), item })
    else if (type === 'call_suspended') this.#suspend(item.id, at)
    else if (type === 'result') {
      const [live, seq] = [this.live.get(item.id), ++this.#results]
      this.live.delete(item.id)
      this.#reporter.later(() => this.#reportResult(item, fact, seq, live))
    }
  }

  /** Their results, if they ever have any, are the next owner's to report. */
  interrupt(at: number): void {
    const ending = { 'tableread.tool.outcome': 'interrupted', 'error.type': 'interrupted' }
    for (const live of this.live.values()) {
      this.#reporter.end(live, at, ending)
      const attributes = { ...this.#toolOf(live.item), ...ending }
      this.#reporter.measure('gen_ai.execute_tool.duration', secondsBetween(live.at, at), attributes)
    }
    this.live.clear()
  }

  /** No failure: the call's next start has a span of its own, and the wait is in the child's spans. */
  #suspend(callId: string, at: number): void {
    const live = this.live.get(callId)
    this.live.delete(callId)
    if (live)
      this.#reporter.end(live, at, { 'tableread.tool.outcome': 'interrupted', 'tableread.tool.suspended': true })
  }

  #toolOf({ name }: CallItem): Attributes {
    const namespace = this.#namespaceOf(name)
    return {
      'gen_ai.tool.name': excerpt(name, 64),
      'tableread.tool.namespace': namespace,
      'tableread.tool.origin': originOf(namespace),
    }
  }

  #about(item: CallItem): Attributes {
    return { ...this.#toolOf(item), 'gen_ai.tool.call.id': item.id }
  }

  #begin(item: CallItem, at: number): OpenSpan {
    const attributes = {
      ...this.#about(item),
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.type': 'function',
      'tableread.tool.arguments_bytes': Buffer.byteLength(item.args),
    }
    return this.#reporter.begin(`execute_tool ${excerpt(item.name, 64)}`, at, { attributes })
  }

  #argumentsOf({ id: callId, name: toolName, args }: CallItem): Attributes {
    return { 'tableread.tool.arguments': this.#reporter.preview(args, { kind: 'arguments', toolName, callId })?.text }
  }

  /** Its span is exported only when it is over, so until then this log is the one sign of it. */
  #beginWait(item: CallItem, at: number, what: 'approval' | 'outcome'): void {
    this.#waits.set(item.id, { what, since: at })
    this.#reporter.later(() => {
      const attributes = { ...this.#about(item), 'tableread.wait': what, ...this.#argumentsOf(item) }
      this.#reporter.log('tableread.tool_waiting', at, attributes)
    })
  }

  #endWait(item: CallItem, at: number, decision: string | undefined): void {
    const [reporter, wait] = [this.#reporter, this.#waits.get(item.id)]
    if (!wait) return
    this.#waits.delete(item.id)
    reporter.later(() => {
      const attributes = { ...this.#about(item), 'tableread.approval.decision': decision }
      reporter.wait(wait.what, wait.since, at, attributes)
      if (decision) reporter.log('tableread.tool_decision', at, { ...attributes, ...this.#argumentsOf(item) })
    })
  }

  /** A call that did not run here gets a span of no length, so that traces alone show every result. */
  #reportResult(item: CallItem, result: Fact & DraftOf<'result'>, seq: number, live: OpenSpan | undefined): void {
    const { at, outcome, content, cutFromBytes } = result
    const reporter = this.#reporter
    const begun = live ?? this.#begin(item, at)
    const output = contentText(content)
    const preview = reporter.preview(output, { kind: 'result', toolName: item.name, callId: item.id })
    const ending = { 'tableread.tool.outcome': outcome, 'error.type': outcome === 'ok' ? undefined : outcome }
    const shared = {
      ...ending,
      'tableread.tool.success': outcome === 'ok',
      'tableread.tool.executed': live !== undefined,
      'tableread.tool.result_seq': seq,
      'tableread.tool.duration_ms': Math.max(0, at - begun.at),
      'tableread.tool.preview_truncated': preview?.cut ?? false,
      'tableread.tool.output_truncated': cutFromBytes !== undefined,
    }
    reporter.end(begun, at, {
      ...shared,
      'tableread.tool.output_bytes': Buffer.byteLength(output),
      'tableread.tool.output_lines': lineCount(output),
      'tableread.tool.original_output_bytes': cutFromBytes,
    })
    const texts = { ...this.#argumentsOf(item), 'tableread.tool.output_preview': preview?.text }
    reporter.log('tableread.tool_result', at, { ...this.#about(item), ...shared, ...texts }, begun)
    // A rejected call may name a tool that the model made up, and each such name would be a new series.
    const series = { ...(outcome === 'rejected' ? {} : this.#toolOf(item)), ...ending }
    reporter.measure('tableread.tool.results', 1, series)
    if (live) reporter.measure('gen_ai.execute_tool.duration', secondsBetween(live.at, at), series)
  }
}
