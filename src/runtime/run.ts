import { randomUUID } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import type { Item } from '../model/items.ts'
import type { Usage } from '../model/model.ts'
import { parseKeeping } from '../text/exact-json.ts'
import { checkOptions } from '../text/options.ts'
import { excerpt } from '../text/words.ts'
import { ChangeSignal } from './change-signal.ts'
import { type WaitingCall, waitingCalls } from './children/family.ts'
import * as commands from './core/commands.ts'
import type { Message, Reason } from './core/facts.ts'
import { itemsOf } from './core/history.ts'
import type { State, Status } from './core/state.ts'
import { RuntimeError } from './errors.ts'
import { type EventOptions, streamEvents } from './event-stream.ts'
import type { RunEvent } from './events.ts'
import { Batch, progressOf } from './journal.ts'
import { checkedInput, checkedRunId, frozenJson, messageOfValue, withinBudget } from './messages.ts'
import { newInstance, readOutput } from './screening.ts'
import type { Command, Session } from './session.ts'

/** A call that waits for a person. */
export interface Pending {
  kind: 'approval' | 'unknown_outcome'
  /** For a call of a child run, it begins with the id of the call that started the child, and a slash. */
  callId: string
  name: string
  /** Parsed from the JSON that the model wrote. */
  args: unknown
}

/** Where a run stands. */
export interface Snapshot<Output = undefined> {
  status: Status
  /** The text of the exchange's latest reply. */
  text: string
  /** The final reply as the `output` schema reads it, once the exchange has succeeded. */
  output: Output | undefined
  /** Why the exchange failed or was cancelled. */
  reason: Reason | undefined
  pending: Pending[]
  /** Input that a cancel overtook. The model never saw it, and it is not in the history. */
  returned: readonly Message[]
  /** For the whole run. */
  turns: number
  usage: Usage
}

export interface Settled<Output = undefined> extends Snapshot<Output> {
  status: Exclude<Status, 'running'>
}

/** What a person found out about an interrupted call. If it had no effect, it is started again. */
export type Outcome = { tookEffect: true; result?: unknown } | { tookEffect: false }

/** One conversation. The methods that change it resolve once the change is durable, and do not wait for the model. */
export interface Run<Output = undefined> {
  readonly id: string
  /** Waits until the exchange has ended or waits for a person. */
  settled(): Promise<Settled<Output>>
  /** Where the run stands now. */
  snapshot(): Promise<Snapshot<Output>>
  /** The conversation as the model would next see it. */
  history(): Promise<Item[]>
  /** Adds input. During an exchange it enters at the first legal place; otherwise it begins the next. */
  send(input: Message): Promise<void>
  approve(callId: string): Promise<void>
  /** The model is told `why`. */
  deny(callId: string, why?: string): Promise<void>
  recordOutcome(callId: string, outcome: Outcome): Promise<void>
  /**
   * Stops the exchange, if there is one. The run can then take more input.
   *
   * Each open call gets a result that says whether it may have taken effect. If the run's owner died during a call, the
   * cancel is finished when the run is next resumed.
   */
  cancel(): Promise<void>
  /**
   * Replaces the older history by a summary at the first legal place, and resolves once that is done.
   *
   * The next request holds the instructions and tools, imported system messages, the input that began the exchange, the
   * summary as a user message, and the latest turn with all that follows it. The summary is given only the names and
   * types of images and files. A second overflow summarises the latest turn too, and a third fails the exchange. If the
   * request for the summary overflows, its text is halved, up to six times. A failure leaves the history as it was.
   */
  compact(): Promise<void>
  /**
   * A new run with this one's history up to the end of `turn`, or all of it. It waits for input.
   *
   * Turn 0 is the first input alone.
   */
  fork(options?: { turn?: number; id?: string; context?: unknown }): Promise<Run<Output>>
  /** What has happened and then what happens, until the run has settled. */
  events(options?: EventOptions): AsyncIterable<RunEvent>
}

async function snapshotOf<Output>({ host, journal }: Session, state: State): Promise<Snapshot<Output>> {
  const { text, reason, returned, turns } = state
  const { status } = progressOf(state)
  const read = status === 'succeeded' && host.setup.output ? await readOutput(host.setup.output, text) : undefined
  const waiting = state.calls.length > 0 ? await waitingCalls({ host, runId: journal.runId, state }) : []
  const pending = waiting.map(({ id, call: { item, phase } }): Pending => {
    const kind = phase === 'unknown' ? 'unknown_outcome' : 'approval'
    return { kind, callId: id, name: item.name, args: parseKeeping(item.args.trim() || '{}', String) }
  })
  const output = read && 'value' in read ? (read.value as Output) : undefined
  return { status, text, output, reason, pending, returned, turns, usage: { ...state.usage } }
}

async function settled<Output>(session: Session): Promise<Settled<Output>> {
  for (;;) {
    const state = await session.rest()
    const snapshot = (await snapshotOf(session, state)) as Settled<Output>
    if (state.status !== 'waiting' || snapshot.pending.length > 0) return snapshot
    // A child may have been answered between the two reads.
    if ((await session.refresh()).seq === state.seq && !(await session.checkOnChildren())) return snapshot
  }
}

/** Answers a call of the run's own, or of a run below it. `answer` takes the id that the call has in its own run. */
async function answerCall(session: Session, id: string, answer: (callId: string) => Command): Promise<void> {
  const below = async (): Promise<WaitingCall[]> => {
    await session.refresh()
    const { member } = session
    return (await waitingCalls(member)).filter((waiting) => waiting.member !== member)
  }
  const found = id.includes('/') ? (await below()).find((waiting) => waiting.id === id) : undefined
  if (found) return session.commandBelow(found.member, answer(found.call.item.id))
  await session.command(answer(id)).catch(async (error) => {
    const ids = error instanceof RuntimeError && error.code === 'not_pending' ? (await below()).map(({ id }) => id) : []
    if (ids.length === 0) throw error
    throw new RuntimeError('not_pending', `${error.message} Waiting in its children: ${excerpt(ids.join(', '), 300)}.`)
  })
}

async function compact(session: Session): Promise<void> {
  await session.addWork(() => [{ type: 'compaction_requested' }])
  const changes = new ChangeSignal(session.host, session.journal.runId)
  try {
    for (;;) {
      session.reportFailure()
      const { compaction, compactionFailure } = await session.refresh()
      if (compactionFailure) {
        throw new RuntimeError(
          'compaction_failed',
          `The history was not compacted, and is unchanged. ${compactionFailure.message}`,
        )
      }
      if (!compaction) return
      session.wake()
      await changes.next()
    }
  } finally {
    changes.close()
  }
}

async function fork(
  parent: Session,
  { turn, id = randomUUID(), context, ...others }: Parameters<Run['fork']>[0] & {},
): Promise<Session> {
  checkOptions('fork', others, ['turn', 'id', 'context'])
  const { host } = parent
  const { store, clock } = host.setup
  const { runId: from } = parent.journal
  let state = await parent.refresh()
  if (turn !== undefined) {
    if (!Number.isInteger(turn) || turn < 0 || turn > state.turns) {
      throw new RangeError(`Run "${excerpt(from)}" can be forked at turns 0 to ${state.turns}, not at ${turn}.`)
    }
    state = commands.endOfTurn((await store.read(from, 0, state.instance)) ?? [], turn)
  }
  const batch = new Batch(state, clock.now())
  batch.add([{ type: 'forked', instance: newInstance(), from, context: frozenJson(context, 'The context') }])
  if (!(await store.fork(checkedRunId(id), from, state.seq, batch.facts, progressOf(batch.state)))) {
    await parent.refresh()
    throw new RuntimeError('run_exists', `There is already a run "${excerpt(id)}". Give the fork another id.`)
  }
  const forked = parent.sibling(id)
  await forked.journal.refresh()
  return forked
}

/** `started` is the input that `start` was given. */
export function runOver<Output>(session: Session, started?: Message): Run<Output> {
  // Input that is still queued is not in `history()`, so a caller who looks there takes it for lost, and sends it again.
  let unseen = session.journal.state.queued.find((queued) => isDeepStrictEqual(queued, started))
  return {
    id: session.journal.runId,
    settled: () => settled(session),
    snapshot: async () => snapshotOf(session, await session.refresh()),
    history: async () => itemsOf((await session.refresh()).history),
    async send(input) {
      const content = checkedInput(input)
      const echoed = isDeepStrictEqual(content, unseen) ? unseen : undefined
      unseen = undefined
      await session.send(({ returned }) => (echoed && !returned.includes(echoed) ? undefined : content))
    },
    approve: (id) => answerCall(session, String(id), (callId) => (state) => commands.approve(state, callId)),
    deny: (id, why) => answerCall(session, String(id), (callId) => (state) => commands.deny(state, callId, why)),
    async recordOutcome(id, outcome) {
      if (typeof outcome?.tookEffect !== 'boolean') {
        throw new TypeError('An outcome is { tookEffect: true, result? } or { tookEffect: false }.')
      }
      const given = outcome.tookEffect && outcome.result !== undefined ? messageOfValue(outcome.result) : undefined
      const content = given && withinBudget(given, session.host.setup.maxToolOutputBytes).content
      await answerCall(
        session,
        String(id),
        (callId) => (state) => commands.recordOutcome(state, callId, outcome.tookEffect, content),
      )
    },
    cancel: () => session.cancel(),
    compact: () => compact(session),
    fork: async (options = {}) => runOver(await fork(session, options)),
    events: (options = {}) => streamEvents(session, options),
  }
}
