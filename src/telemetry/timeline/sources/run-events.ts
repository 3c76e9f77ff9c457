import { contentText } from '../../../model/items.ts'
import type { RecordedEvent } from '../../../runtime/events.ts'
import { excerpt } from '../../../text/words.ts'
import { type CallRecord, type Evidence, noEvidence, replyText, type SeenSpan } from '../evidence.ts'
import type { SpanKind } from '../timeline.ts'

export interface StoredRun {
  id: string
  status: string
  events: RecordedEvent[]
}

type EventOf<Type extends RecordedEvent['type']> = Extract<RecordedEvent, { type: Type }>
type CallEvent = Extract<RecordedEvent, { callId: string }>

/** Follows a journal's events, with the spans that have begun and not ended. */
class Reader {
  readonly evidence = noEvidence()
  /** By `model`, `retry`, `idle`, or `call` and an id. */
  readonly #going = new Map<string, SeenSpan>()
  #now = -Infinity
  /** The last sign of the process that drove the run. Anyone may write input or a decision. */
  #lastDriven = -Infinity
  #retryDue = Infinity
  readonly #run: string

  constructor(run: string) {
    this.#run = run
  }

  read(event: RecordedEvent): void {
    if (event.at < this.#now) {
      const message = `Event ${event.cursor} is dated before the one that it follows, so it is shown at that one's time.`
      this.evidence.gaps.push({ message, at: this.#now })
    }
    this.#now = Math.max(this.#now, event.at)
    this.evidence.times.push(this.#now)
    this.#end('idle')
    if ('callId' in event) this.#readCall(event)
    else this.#readTurn(event)
    if (!['input', 'approval_decided', 'cancel_requested', 'call_interrupted'].includes(event.type)) {
      this.#lastDriven = this.#now
    }
  }

  finish(): Evidence {
    const idle = this.#going.get('idle')
    this.evidence.spans = this.evidence.spans.filter(
      (span) => span !== idle && (span.kind !== 'other' || span.end > span.start),
    )
    for (const span of this.#going.values()) span.end = this.#now
    for (const key of ['model', 'retry']) {
      const at = this.#going.get(key)?.start
      if (at !== undefined)
        this.evidence.gaps.push({
          message: `The last ${key === 'model' ? 'attempt' : 'retry wait'} has no end yet.`,
          at,
        })
    }
    return this.evidence
  }

  #begin(key: string, kind: SpanKind, name: string): SeenSpan {
    const span: SeenSpan = { kind, name, run: this.#run, start: this.#now, end: this.#now, open: true }
    this.#going.set(key, span)
    return span
  }

  #end(key: string, ending: Partial<SeenSpan> = {}): SeenSpan | undefined {
    const span = this.#going.get(key)
    this.#going.delete(key)
    const details = span?.details && { ...span.details, ...ending.details }
    return span && Object.assign(span, { end: this.#now, open: undefined }, ending, { details })
  }

  /** Time past the plan is no retry wait: the run had no owner then, or waited for a worker. */
  #endRetry(): void {
    const span = this.#end('retry')
    if (span) span.end = Math.max(span.start, Math.min(span.end, this.#retryDue))
  }

  /** The journal learns of a death only when the run is resumed, so the time between is nobody's. */
  #lose(key: string, what: string, ending: Partial<SeenSpan> = {}): void {
    const span = this.#end(key, { ...ending, open: true })
    if (!span) return
    span.end = Math.max(span.start, this.#lastDriven)
    this.evidence.gaps.push({ message: `${what} was interrupted, and its end is not known.`, at: span.end })
  }

  #readTurn(event: Exclude<RecordedEvent, CallEvent>): void {
    const { spans } = this.evidence
    if (event.type === 'attempt_started') {
      this.#endRetry()
      const span = this.#begin('model', 'model', event.model ?? 'model')
      const { turn, attempt, purpose } = event
      span.details = purpose === 'summary' ? { purpose, attempt } : { turn, attempt }
      spans.push(span)
    } else if (event.type === 'attempt_discarded') {
      const ending = { status: event.cause, failed: true, text: event.message, firstToken: event.firstEventAt }
      if (event.cause === 'interrupted') this.#lose('model', 'An attempt', ending)
      else this.#end('model', ending)
    } else if (event.type === 'reply' || event.type === 'compacted') this.#readReply(event)
    else if (event.type === 'retry_planned') {
      this.#retryDue = event.notBefore
      spans.push(this.#begin('retry', 'retry', 'retry wait'))
    } else if (event.type === 'ended' || event.type === 'forked') {
      this.#endRetry()
      spans.push(this.#begin('idle', 'other', 'waiting for input'))
    }
  }

  #readReply(event: EventOf<'reply' | 'compacted'>): void {
    const { inputTokens, outputTokens } = event.usage
    const { items = [], stop } = event.type === 'reply' ? event : {}
    const text = event.type === 'reply' ? replyText(items) : event.summary
    const details = { stop, inputTokens, outputTokens }
    this.#end('model', { status: 'answered', text, firstToken: event.firstEventAt, details })
    const at = this.#now
    for (const item of items) {
      if (item.type !== 'call') continue
      const { id, name, namespace, args } = item
      this.evidence.callRecords.push({ id, name, namespace, args, run: this.#run, record: 'ask', at, askedAt: at })
    }
  }

  #readCall(event: CallEvent): void {
    const { callId: id, name, cursor } = event
    const key = `call ${id}`
    const at = this.#now
    const saw = (seen: Omit<CallRecord, 'id' | 'at'>): unknown =>
      this.evidence.callRecords.push({ id, name, run: this.#run, at, ...seen })
    if (event.type === 'call_interrupted') {
      this.#lose(key, `Call ${excerpt(id)} (${excerpt(name)})`, { status: 'interrupted' })
      return
    }
    // A call lasts as long as its child, however often that waits.
    if (event.type === 'call_suspended' || (event.type === 'call_started' && this.#going.get(key)?.kind === 'tool'))
      return
    const ended = this.#end(key)
    if (event.type === 'approval_requested' || event.type === 'outcome_unknown') {
      const what = event.type === 'outcome_unknown' ? 'outcome wait' : 'approval wait'
      saw({ record: 'wait', spans: [this.#begin(key, 'approval', what)] })
    } else if (event.type === 'approval_decided') {
      saw({ record: 'decision', decision: { verdict: event.approved ? 'approved' : 'denied' } })
    } else if (event.type === 'call_started') {
      saw({ record: 'execution', spans: [this.#begin(key, 'tool', name)], marks: { started: cursor } })
    } else if (event.type === 'call_finished') {
      const { outcome, content, cutFromBytes } = event
      const notes = cutFromBytes ? [`The tool's output was cut, from ${cutFromBytes.toLocaleString('en')} bytes.`] : []
      const marks = { finished: ended?.kind === 'tool' ? cursor : undefined, recorded: cursor }
      saw({ record: 'result', result: { outcome, at, text: contentText(content), notes }, marks })
    }
  }
}

export function runEvidence({ id, status, events }: StoredRun): Evidence {
  const reader = new Reader(id)
  for (const event of events) reader.read(event)
  return { ...reader.finish(), status }
}
