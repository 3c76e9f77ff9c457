import { childIdsOf, isChildOf } from '../runtime/children/family.ts'
import { callOf, initialState, mayHaveChild, type State } from '../runtime/core/state.ts'
import { eventsOf, type RecordedEvent } from '../runtime/events.ts'
import { foldStored, unknownRun } from '../runtime/journal.ts'
import { checkedRunId } from '../runtime/messages.ts'
import type { Store } from '../runtime/stores/store.ts'
import { timelineOfRun } from '../telemetry/timeline/read.ts'
import type { StoredRun } from '../telemetry/timeline/sources/run-events.ts'
import type { Timeline } from '../telemetry/timeline/timeline.ts'
import { didYouMean, messageOf } from '../text/words.ts'
import { UsageError } from './exit.ts'

type ReadRun = StoredRun & { state: State; callsWithChild: Set<string> }

/** A run up to now. `run.events()` would wait for a run that is still going. */
async function readRun(store: Store, id: string): Promise<ReadRun | undefined> {
  const facts = await store.read(id, 0)
  if (!facts) return undefined
  const events: RecordedEvent[] = []
  const callsWithChild = new Set<string>()
  let state = initialState
  for (const fact of facts) {
    const before = state
    state = foldStored(id, state, fact)
    events.push(...eventsOf(fact, before, events.length))
    if (fact.type !== 'call_started' && fact.type !== 'child_started') continue
    const call = callOf(state, fact.callId)
    if (call && mayHaveChild(call)) callsWithChild.add(fact.callId)
  }
  return { id, status: state.status, events, state, callsWithChild }
}

async function namedRun(store: Store, id: string): Promise<ReadRun> {
  try {
    checkedRunId(id)
  } catch (error) {
    throw new UsageError(messageOf(error))
  }
  const run = await readRun(store, id)
  if (run) return run
  const recent = (await store.list({ limit: 1000 })).map((run) => run.id)
  throw new UsageError(unknownRun(id).message + (didYouMean(id, recent) || ' "tableread runs list" shows the runs.'))
}

export async function eventsSoFar(store: Store, id: string): Promise<RecordedEvent[]> {
  return (await namedRun(store, id)).events
}

async function descendantsOf(store: Store, { id, state, callsWithChild }: ReadRun): Promise<StoredRun[]> {
  const parent = { runId: id, instance: state.instance }
  const found: StoredRun[][] = []
  for (const callId of callsWithChild) {
    for (const runId of childIdsOf(parent, callId)) {
      const run = await readRun(store, runId)
      if (run && isChildOf(parent, callId, { runId, state: run.state }))
        found.push([run, ...(await descendantsOf(store, run))])
    }
  }
  return found.flat()
}

/** With the child runs that the same store holds. */
export async function storedTimeline(store: Store, id: string): Promise<Timeline> {
  const run = await namedRun(store, id)
  return timelineOfRun(run, await descendantsOf(store, run))
}
