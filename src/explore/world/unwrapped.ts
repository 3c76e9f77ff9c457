// A tool that is not wrapped is seen on the wire: its call went out, and a result came back in a later request.

import { parseObject } from '../../model/fields.ts'
import { contentText, type ResultItem } from '../../model/items.ts'
import { type Calibration, handoffName, isUsualResult } from './calibration.ts'
import type { SentCall } from './calls.ts'
import type { LedgerEntry, RequestEntry, Shown, ToolUse } from './ledger.ts'
import type { RunState } from './state.ts'

interface Outstanding {
  /** The length of the ledger when it was sent. */
  sentAt: number
  inWholeReply: boolean
  thread: RequestEntry['thread']
}

/** Whether a tool's answer to wrong arguments says that it refused them. */
export function isComplaint(answer: string): boolean {
  return /error|invalid|expected|must be/i.test(answer)
}

export class UnwrappedTools {
  readonly #state: RunState
  readonly #calibration: Calibration | undefined
  readonly #readOnly: readonly string[]
  readonly #outstanding = new Map<SentCall, Outstanding>()

  constructor(state: RunState, calibration: Calibration | undefined, readOnly: readonly string[]) {
    this.#state = state
    this.#calibration = calibration
    this.#readOnly = readOnly
  }

  sent(call: SentCall, { request, thread }: RequestEntry, inWholeReply: boolean): void {
    const { name, lane, position } = call.slot
    if (this.#state.wrapped.has(name)) return
    const isUnknown = request.tools.length > 0 && !request.tools.some((tool) => tool.name === name)
    const step = this.#calibration?.steps.find((known) => known.lane === lane && known.position === position)
    if (isUnknown || step?.isAnswer) return
    this.#outstanding.set(call, { sentAt: this.#state.ledger.length, inWholeReply, thread })
  }

  /** Records the calls whose results a history shows for the first time. */
  read({ results }: Shown): void {
    if (this.#outstanding.size === 0) return
    for (const [call, result] of results) {
      const outstanding = this.#outstanding.get(call)
      if (!outstanding) continue
      this.#outstanding.delete(call)
      if (this.#hasRun(call, outstanding, result)) this.#record(call, contentText(result.content))
    }
  }

  /** An agent that keeps its history as text shows that it has run a call by going on to a later step. */
  passed({ lane, position = 0 }: RequestEntry): void {
    for (const [call, { inWholeReply }] of this.#outstanding) {
      const { slot } = call
      if (!this.#calibration || this.#calibration.shownAsCalls.has(slot.key) || slot.lane !== lane) continue
      this.#outstanding.delete(call)
      if (inWholeReply && slot.position < position) this.#record(call, '')
    }
  }

  /**
   * After trouble, an agent may rightly answer a call that it never ran, and not every protocol marks a result as an
   * error. So only the usual result shows that it ran. A request that fails for good inside the call is trouble too.
   */
  #hasRun(call: SentCall, { sentAt, inWholeReply, thread }: Outstanding, result: ResultItem): boolean {
    const isTrouble = (entry: LedgerEntry): boolean =>
      entry.type === 'cancel' || entry.type === 'crash' || (entry.type === 'answered' && !entry.approved)
    if (call.slot.madeUp?.flaw && isComplaint(contentText(result.content))) return false
    const since = this.#state.ledger.slice(sentAt)
    const inner = since.findLast((entry) => entry.type === 'reply' && entry.to.thread !== thread && !entry.to.isAside)
    const hasFailedInside =
      inner?.type === 'reply' && !inner.whole && !!this.#calibration?.delegates.has(call.slot.name)
    if (inWholeReply && call.whole && !hasFailedInside && !since.some(isTrouble)) return !result.isError
    return !!this.#calibration && isUsualResult(this.#calibration, call.slot, result)
  }

  #record(call: SentCall, result: string): void {
    const { label, name } = call.slot
    // An agent may wrap a tool only when it comes to call it.
    if (this.#state.wrapped.has(name)) return
    const readOnly =
      this.#readOnly.includes(name) || (handoffName.test(name) && !!this.#calibration?.delegates.has(name))
    const params = call.whole ? [parseObject(call.args) ?? {}] : []
    const use: ToolUse = { label, name, params, call, readOnly, key: undefined, wrapped: false }
    this.#state.record({ type: 'finished', use, result, delivered: true })
  }
}
