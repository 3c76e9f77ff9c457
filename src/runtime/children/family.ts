import { createHash } from 'node:crypto'
import type { Fact } from '../core/facts.ts'
import { type Call, mayHaveChild, type State } from '../core/state.ts'
import { isUnreadable } from '../errors.ts'
import type { Host } from '../host.ts'
import { Batch, foldAll, progressOf } from '../journal.ts'
import { idempotencyKeyOf, keyOf, type RunIdentity } from '../screening.ts'
import type { Append } from '../stores/store.ts'

// How child runs work. A child is a run of its own, which its parent's call creates, records and drives.
//
// 1. When the child waits for a person, the call ends in `call_suspended`, and the parent pauses like any other run.
//    Nothing of the child is copied into the parent: `pending` is read from the child's journal.
// 2. An answer is written to the child, whichever handle it came through. The same commit adds `child_answered` to each
//    run above it, so the topmost has work again, and its call starts again and drives the child on.
// 3. A parent that was about to suspend loses to that commit and sees the fact, so no wake-up is lost.
// 4. Runs in different stores cannot share a commit. There the parent is told afterwards, and looks for itself whenever
//    it is resumed or waited for.
// 5. A call is never given up on while its child goes on: the child is cancelled first.
// 6. A call that has the user's code around the child is never started again for a wait. It runs on until the child ends.
//
// This file only reads. Each function takes the journals as they are now.

/** A run as it was just read, and a runtime whose store holds it. */
export interface Member {
  host: Host
  runId: string
  state: State
}

/** A call's part in finding its child. */
type Started = Pick<Call, 'item' | 'starts' | 'child'>

export async function memberAt(host: Host, runId: string): Promise<Member | undefined> {
  const facts = await host.setup.store.read(runId, 0)
  return facts && { host, runId, state: foldAll(runId, facts) }
}

function identityOf({ runId, state }: Member): RunIdentity {
  return { runId, instance: state.instance }
}

function digestOf(parent: RunIdentity, callId: string): string {
  return createHash('sha256').update(idempotencyKeyOf(parent, callId)).digest('hex').slice(0, 16)
}

/** Not random, so that a child which has to be started afresh has the keys that it had. */
export function childInstanceOf(parent: RunIdentity, callId: string): string {
  return parent.instance && digestOf(parent, callId)
}

/** The id of a call's child, and the one that it gets if another run has that. */
export function childIdsOf(parent: RunIdentity, callId: string): [string, string] {
  const id = keyOf(parent.runId, callId)
  return [id, `${id}:${digestOf(parent, callId)}`]
}

/** An id proves nothing: an earlier run under the parent's id may have left a child behind. */
export function isChildOf(parent: RunIdentity, callId: string, { runId, state }: Omit<Member, 'host'>): boolean {
  return (
    state.parent === parent.runId &&
    state.instance === childInstanceOf(parent, callId) &&
    childIdsOf(parent, callId).includes(runId)
  )
}

/** A runtime that lacks the call's tool, as on the command line, looks in its own store. */
export async function childOf(parent: Member, call: Started): Promise<Member | undefined> {
  if (!mayHaveChild(call)) return undefined
  const { id, name } = call.item
  const host = parent.host.childHost(name) ?? parent.host
  for (const runId of call.child ? [call.child] : childIdsOf(identityOf(parent), id)) {
    const child = await memberAt(host, runId)
    if (child && isChildOf(identityOf(parent), id, child)) return child
  }
  return undefined
}

/** `host` first, and then every runtime that it is joined to by tools. */
export function hostsAround(host: Host): Host[] {
  const hosts = new Set([host])
  for (const { relatives } of hosts) for (const relative of relatives) hosts.add(relative)
  return [...hosts]
}

/** The run that still needs `child`, and its call that does. */
export async function parentOf(child: Member): Promise<{ parent: Member; call: Call } | undefined> {
  if (child.state.parent === undefined) return undefined
  for (const [host] of Map.groupBy(hostsAround(child.host), ({ setup }) => setup.store).values()) {
    const parent = await memberAt(host as Host, child.state.parent)
    const call = parent?.state.calls.find(
      ({ item, phase }) => phase !== 'done' && isChildOf(identityOf(parent), item.id, child),
    )
    if (parent && call) return { parent, call }
  }
  return undefined
}

/** What tells the runs above `child` that it has been answered, as far as they are in its store. */
export async function wakeUpsAbove(child: Member, now: number): Promise<Append[]> {
  const above = await parentOf(child)
  if (above?.parent.host !== child.host) return []
  const { runId, state } = above.parent
  const batch = new Batch(state, now)
  batch.add([{ type: 'child_answered', callId: above.call.item.id }])
  const append = { runId, seq: state.seq, facts: batch.facts, progress: progressOf(batch.state) }
  return [append, ...(await wakeUpsAbove(above.parent, now))]
}

/**
 * The suspended calls whose children no longer wait. A child that is not found counts only if `hasTools`, which says
 * that the run's runtime is its own, and so knows where to look.
 */
export async function callsToWake(member: Member, hasTools: boolean): Promise<string[]> {
  const callIds: string[] = []
  for (const call of member.state.calls) {
    if (call.phase !== 'suspended') continue
    const child = await childOf(member, call)
    const knowsWhere = hasTools && member.host.childHost(call.item.name) !== undefined
    const movedOn = child
      ? progressOf(child.state).status !== 'waiting' || (await callsToWake(child, knowsWhere)).length > 0
      : knowsWhere
    if (movedOn) callIds.push(call.item.id)
  }
  return callIds
}

/** A call that waits for a person, the run that made it, and its id as seen from the run that was asked. */
export interface WaitingCall {
  id: string
  member: Member
  call: Call
}

/** No other call's prefix begins with it, and no id of the turn does, so an answer reaches only its own call. */
function prefixOf({ item }: Call, { calls }: State): string {
  let prefix = `${item.id.replace(/[%/]/g, encodeURIComponent)}/`
  while (calls.some((other) => other.item.id.startsWith(prefix))) prefix = `/${prefix}`
  return prefix
}

/** The run's own and its descendants', in call order. */
export async function waitingCalls(member: Member): Promise<WaitingCall[]> {
  const { state } = member
  const found: WaitingCall[] = []
  for (const call of state.stopping ? [] : state.calls) {
    if (call.phase === 'needs_approval' || call.phase === 'unknown') found.push({ id: call.item.id, member, call })
    else if (call.phase !== 'done' && mayHaveChild(call)) {
      const child = await childOf(member, call)
      for (const below of child ? await waitingCalls(child) : []) {
        found.push({ ...below, id: prefixOf(call, state) + below.id })
      }
    }
  }
  return found
}

/** Every call that the run itself has started. A fork's inherited ones belong to the run that it was forked from. */
function startedCalls(facts: readonly Fact[]): Started[] {
  const items = new Map<string, Call['item']>()
  const started = new Map<string, Started>()
  for (const fact of facts.slice(facts.findLastIndex(({ type }) => type === 'forked') + 1)) {
    if (fact.type === 'replied') for (const item of fact.items) if (item.type === 'call') items.set(item.id, item)
    if (fact.type !== 'call_started' && fact.type !== 'child_started') continue
    const item = items.get(fact.callId)
    const child = fact.type === 'child_started' ? fact.child : started.get(fact.callId)?.child
    if (item) started.set(item.id, { item, starts: 1, child })
  }
  return [...started.values()]
}

/** A run that may be too damaged to read. */
export type RunReference = Omit<Member, 'state'>

/** A damaged run must still be deletable. */
export function unlessDamaged(error: unknown): undefined {
  if (isUnreadable(error)) return undefined
  throw error
}

/** A damaged run cannot name its children, but they name it. An id alone proves nothing. */
async function childrenOfDamaged({ host, runId }: RunReference): Promise<RunReference[]> {
  const children: RunReference[] = []
  for (const { id } of await host.setup.store.list({ limit: Number.MAX_SAFE_INTEGER })) {
    const run = id.startsWith(keyOf(runId, '')) ? await memberAt(host, id).catch(unlessDamaged) : undefined
    if (run?.state.parent === runId) children.push(run)
  }
  return children
}

async function childrenOf(place: RunReference): Promise<RunReference[]> {
  const { host, runId } = place
  let facts: readonly Fact[]
  let member: Member
  try {
    facts = (await host.setup.store.read(runId, 0)) ?? []
    member = { host, runId, state: foldAll(runId, facts) }
  } catch (error) {
    return unlessDamaged(error) ?? childrenOfDamaged(place)
  }
  const children: RunReference[] = []
  for (const call of startedCalls(facts)) {
    const recorded = call.child ? { host: host.childHost(call.item.name) ?? host, runId: call.child } : undefined
    const child = await childOf(member, call).catch((error) => unlessDamaged(error) ?? recorded)
    if (child) children.push(child)
  }
  return children
}

/** Each before its own children. */
export async function descendantsOf(place: RunReference): Promise<RunReference[]> {
  const found: RunReference[][] = []
  for (const { host, runId } of await childrenOf(place))
    found.push([{ host, runId }, ...(await descendantsOf({ host, runId }))])
  return found.flat()
}
