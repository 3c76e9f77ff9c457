import type { ReplyItem } from '../model/items.ts'
import type { Delta } from './attempt.ts'
import { ChangeSignal } from './change-signal.ts'
import { hasWork, initialState } from './core/state.ts'
import { eventsOf, type RunEvent } from './events.ts'
import { foldStored, unknownRun } from './journal.ts'
import type { LiveDelta } from './live.ts'
import type { Session } from './session.ts'

export interface EventOptions {
  /** Leaves out the events up to this cursor. */
  after?: number
  /** Goes on after the run has settled, for whatever comes next. */
  follow?: boolean
  /** Ends the stream. It does not cancel the run. */
  signal?: AbortSignal
}

function deltaOf(item: ReplyItem): Delta {
  if (item.type === 'call') return { type: 'call_delta', callId: item.id, name: item.name, text: item.args }
  return { type: `${item.type}_delta`, text: item.text }
}

/** The journal's events from the start, and then live ones, with each attempt's deltas in their place. */
async function* eventsInOrder(session: Session, { after = 0, follow, signal }: EventOptions): AsyncGenerator<RunEvent> {
  const { host, journal } = session
  const { runId } = journal
  const { instance } = journal.state
  const changes = new ChangeSignal(host, runId)
  let deltas: LiveDelta[] = []
  const unsubscribe = host.live.subscribe(runId, (live) => {
    deltas.push(live)
    changes.wake()
  })
  signal?.addEventListener('abort', changes.wake)
  let state = initialState
  let cursor = 0
  let streamedAttempt = 0

  function* dueDeltas(): Generator<Delta> {
    const due = deltas.filter(({ attempt }) => attempt === state.attempt?.seq)
    deltas = deltas.filter(({ attempt }) => attempt > state.seq)
    if (due[0]) streamedAttempt = due[0].attempt
    if (cursor >= after) for (const { delta } of due) yield delta
  }

  try {
    while (!signal?.aborted) {
      host.assertOpen()
      session.reportFailure()
      const facts = await host.setup.store.read(runId, state.seq, instance)
      if (!facts) throw unknownRun(runId)
      for (const fact of facts) {
        if (deltas.length > 0) yield* dueDeltas()
        // A listener that was not there for the deltas gets each item as one, so that text can always be built from them.
        if (fact.type === 'replied' && streamedAttempt !== state.attempt?.seq && cursor >= after)
          yield* fact.items.map(deltaOf)
        const events = eventsOf(fact, state, cursor)
        state = foldStored(runId, state, fact)
        cursor += events.length
        yield* events.filter((event) => event.cursor > after)
      }
      yield* dueDeltas()
      if (!hasWork(state) && !follow) return
      if (hasWork(state)) await session.wakeIfUnowned()
      await changes.next()
    }
  } finally {
    signal?.removeEventListener('abort', changes.wake)
    unsubscribe()
    changes.close()
  }
}

export async function* streamEvents(session: Session, options: EventOptions): AsyncGenerator<RunEvent> {
  for await (const event of eventsInOrder(session, options)) {
    if (options.signal?.aborted) return
    yield event
  }
}
