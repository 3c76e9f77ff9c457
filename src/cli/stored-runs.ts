import { childIdsOf, isChildOf } from '../runtime/children/family.ts'
import type { Fact } from '../runtime/core/facts.ts'
import { callOf, initialState, mayHaveChild, type State } from '../runtime/core/state.ts'
import { eventsOf, type RecordedEvent } from '../runtime/events.ts'
import { foldStored, unknownRun } from '../runtime/journal.ts'
import { checkedRunId } from '../runtime/messages.ts'
import type { StorePort } from '../runtime/stores/store.ts'
import { timelineOfRun } from '../telemetry/timeline/read.ts'
import type { StoredRun } from '../telemetry/timeline/sources/run-events.ts'
import type { Timeline } from '../telemetry/timeline/timeline.ts'
import { didYouMean, excerpt, messageOf } from '../text/words.ts'
import { UsageError } from './exit.ts'
import { InputLimit } from './input-limit.ts'

type ReadRun = StoredRun & { facts: readonly Fact[]; state: State; callsWithChild: Set<string> }

/** A store counts facts and not JSON values. */
const valuesInFact = 10

/** A run up to now. `run.events()` would wait for a run that is still going. */
async function findRun(store: StorePort, id: string, limit: InputLimit): Promise<ReadRun | undefined> {
  // If the store is damaged, the read says how.
  const size = await store.sizeOf?.(id).catch(() => undefined)
  if (size) limit.add(`Run "${excerpt(id)}"`, size.bytes, size.facts * valuesInFact)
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
  return { id, status: state.status, facts, events, state, callsWithChild }
}

/** Refuses a run that is unknown, damaged or too large. */
export async function readRun(store: StorePort, id: string, limit = new InputLimit()): Promise<ReadRun> {
  try {
    checkedRunId(id)
  } catch (error) {
    throw new UsageError(messageOf(error))
  }
  const run = await findRun(store, id, limit)
  if (run) return run
  const recent = (await store.list({ limit: 1000 })).map((run) => run.id)
  throw new UsageError(unknownRun(id).message + (didYouMean(id, recent) || ' "tableread runs list" shows the runs.'))
}

async function descendantsOf(
  store: StorePort,
  { id, state, callsWithChild }: ReadRun,
  limit: InputLimit,
): Promise<StoredRun[]> {
  const parent = { runId: id, instance: state.instance }
  const found: StoredRun[][] = []
  for (const callId of callsWithChild) {
    for (const runId of childIdsOf(parent, callId)) {
      const run = await findRun(store, runId, limit)
      if (run && isChildOf(parent, callId, { runId, state: run.state }))
        found.push([run, ...(await descendantsOf(store, run, limit))])
    }
  }
  return found.flat()
}

/** With the child runs that the same store holds. */
export async function storedTimeline(store: StorePort, id: string): Promise<Timeline> {
  const limit = new InputLimit()
  const run = await readRun(store, id, limit)
  return timelineOfRun(run, await descendantsOf(store, run, limit))
}
