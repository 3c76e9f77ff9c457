// Reads what a request's history shows of the script: its calls, their results, and the summaries that stand for them.

import type { CapturedRequest } from '../../bench/script/request.ts'
import { contentText, type Item, itemText } from '../../model/items.ts'
import type { SentCall, Slot } from './calls.ts'
import { entriesOf, type Shown } from './ledger.ts'
import { lastInputOf, textOf } from './prompts.ts'
import type { RunState } from './state.ts'

const asksToSummarise = /summar|compact|condens/i

export class HistoryReader {
  readonly #state: RunState
  /** `mark` is text by which a summary is known in a later request. */
  readonly #summaries: { mark: string; covers: Slot[] }[] = []
  #numbered = 0

  constructor(state: RunState) {
    this.#state = state
  }

  read({ items, instructions = '' }: CapturedRequest): Shown {
    const { calls } = this.#state
    const shown: Shown = { calls: new Map(), results: new Map(), summarised: new Set() }
    this.#readSummaries(instructions, shown)
    const read: SentCall[] = []
    const open: { id: string; call: SentCall }[] = []
    let passed = 0
    const later = (): readonly Item[] => items.slice(passed)
    for (const item of items) {
      passed++
      if (item.type === 'call') {
        const call =
          calls.recognise(item, shown.calls, shown.summarised, later) ?? calls.cut(item.id) ?? calls.retried(item, read)
        if (!call) continue
        read.push(call)
        open.push({ id: item.id, call })
        if (call.whole && !shown.calls.has(call.slot)) shown.calls.set(call.slot, undefined)
      } else if (item.type === 'result') {
        const at = open.findIndex(({ id }) => id === item.callId)
        const call = open[at]?.call
        if (!call) continue
        open.splice(at, 1)
        shown.results.set(call, item)
        if (call.whole && !(shown.calls.get(call.slot) && this.#ranAsAnother(call))) shown.calls.set(call.slot, item)
      } else if (this.#summaries.length > 0) this.#readSummaries(itemText(item), shown)
    }
    return shown
  }

  /** Of a call and its retry, the result that counts is that of the one that ran, or else the later. */
  #ranAsAnother(call: SentCall): boolean {
    const last = entriesOf(this.#state.ledger, 'finished').findLast(([{ use }]) => use.call?.slot === call.slot)
    return !!last && last[0].use.call !== call
  }

  #readSummaries(text: string, shown: Shown): void {
    for (const { mark, covers } of this.#summaries)
      if (text.includes(mark)) for (const slot of covers) shown.summarised.add(slot)
  }

  /** It names the task, and does not merely hold a summary that was made before. */
  mentionsSummarising(request: CapturedRequest, usual: readonly CapturedRequest[]): boolean {
    // By the line, because a coding agent's long prompts have the word, and a line that is new in each request.
    const known = new Set(usual.flatMap((other) => textOf(other).split('\n')))
    const asked = `${request.instructions ?? ''}\n${lastInputOf(request) ?? ''}`
      .split('\n')
      .filter((line) => !known.has(line))
    const isAfter = request.tools.length > 0 && this.#summaries.some(({ mark }) => textOf(request).includes(mark))
    return !isAfter && asked.some((text) => asksToSummarise.test(text))
  }

  /** The explorer's own summary, which carries a number. */
  newSummary(request: CapturedRequest): string {
    const mark = `[summary ${++this.#numbered}]`
    this.noteSummary(mark, request)
    return `${mark} The work so far went as planned.`
  }

  noteSummary(mark: string, request: CapturedRequest): void {
    const { ledger, calls } = this.#state
    const finished = entriesOf(ledger, 'finished').flatMap(([{ use }]) => use.call?.slot ?? [])
    const seen = new Set<Slot>()
    for (const [{ shown }] of entriesOf(ledger, 'request')) for (const slot of shown.calls.keys()) seen.add(slot)
    // A summary is often asked for with the history as text, in which only the ids can be found.
    const text = request.items.map((item) => ('content' in item ? contentText(item.content) : '')).join()
    const named = calls.all.filter(({ id, whole }) => whole && text.includes(id)).map(({ slot }) => slot)
    if (mark) this.#summaries.push({ mark, covers: [...finished, ...seen, ...named] })
  }
}
