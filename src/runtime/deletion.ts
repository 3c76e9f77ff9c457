import { setTimeout as sleep } from 'node:timers/promises'
import { excerpt } from '../text/words.ts'
import { descendantsOf, type Member, memberAt, parentOf, unlessDamaged } from './children/family.ts'
import { hasWork, initialState, mayHaveChild } from './core/state.ts'
import { RuntimeError } from './errors.ts'
import type { Host } from './host.ts'
import { unknownRun } from './journal.ts'
import { Session } from './session.ts'
import { claim } from './stores/sharing.ts'
import type { Release } from './stores/store.ts'

const lettingGoMs = 5000

/** A run is seen to settle a moment before its owner has let go of it. */
async function claimOnceLetGo(host: Host, runId: string): Promise<Release> {
  const session = new Session(host, runId, 'reader')
  const giveUpAt = performance.now() + lettingGoMs
  for (;;) {
    const release = await claim(host.setup.store, runId)
    if (release) return release
    if (hasWork(await session.refresh()) || performance.now() > giveUpAt) {
      const message = `Run "${excerpt(runId)}" is being driven. Cancel it, let it settle, then delete it.`
      throw new RuntimeError('run_busy', message)
    }
    await sleep(10)
  }
}

async function refuseIfNeeded(member: Member): Promise<void> {
  const above = await parentOf(member).catch(unlessDamaged)
  if (!above) return
  const [child, call, parent] = [member.runId, above.call.item.id, above.parent.runId].map((id) => excerpt(id))
  const problem = `Run "${child}" is the child of call "${call}" in run "${parent}", which has no result yet.`
  throw new RuntimeError('run_busy', `${problem} Delete or cancel "${parent}" instead.`)
}

/** Deletes a run and all its descendants, or none of them. They go first, so a delete that is cut short can be repeated. */
export async function deleteRun(host: Host, runId: string): Promise<void> {
  host.assertOpen()
  const releases = [await claimOnceLetGo(host, runId)]
  try {
    const member = (await memberAt(host, runId).catch(unlessDamaged)) ?? { host, runId, state: initialState }
    await refuseIfNeeded(member)
    const descendants = await descendantsOf(member)
    for (const below of descendants) releases.push(await claimOnceLetGo(below.host, below.runId))
    // Or a run that outlived its children would still want them.
    if (member.state.calls.some(mayHaveChild)) await new Session(host, runId, 'reader').cancel()
    for (const below of descendants.reverse()) await below.host.setup.store.delete(below.runId)
    if (!(await host.setup.store.delete(runId))) throw unknownRun(runId)
  } finally {
    await Promise.all(releases.map((release) => release()))
  }
}
