import type { Release, StorePort } from './store.ts'

interface Sharing {
  users: number
  ownedRuns: Set<string>
}

const sharings = new WeakMap<StorePort, Sharing>()

function sharingOf(store: StorePort): Sharing {
  const sharing = sharings.get(store) ?? { users: 0, ownedRuns: new Set() }
  sharings.set(store, sharing)
  return sharing
}

/** Counts a user of the store. The last one to call what is returned closes it. */
export function retain(store: StorePort): () => Promise<void> {
  const sharing = sharingOf(store)
  sharing.users++
  return async () => {
    if (--sharing.users === 0) await store.close()
  }
}

/** Takes a run from the store's other users in this process, and then from other processes. */
export async function claim(store: StorePort, runId: string, assigned = false): Promise<Release | undefined> {
  const { ownedRuns } = sharingOf(store)
  if (ownedRuns.has(runId)) return undefined
  ownedRuns.add(runId)
  let release: Release | undefined
  try {
    release = store.claim ? await store.claim(runId, assigned) : async () => {}
  } finally {
    if (!release) ownedRuns.delete(runId)
  }
  return release && (() => release().finally(() => ownedRuns.delete(runId)))
}
