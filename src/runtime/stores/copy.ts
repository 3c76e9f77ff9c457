import { isDeepStrictEqual } from 'node:util'
import { isUnreadable } from '../errors.ts'
import { foldAll, progressOf } from '../journal.ts'
import type { StorePort } from './store.ts'

/** `present` if the target had all of it. A run that is `refused` is left as it was, on both sides. */
export type Copied = { id: string } & ({ outcome: 'copied' | 'present' } | { outcome: 'refused'; why: string })

async function copyRun(from: StorePort, to: StorePort, id: string): Promise<Copied> {
  const facts = await from.read(id, 0)
  if (!facts) return { id, outcome: 'refused', why: 'It was deleted during the copy.' }
  const state = foldAll(id, facts)
  for (;;) {
    const held = (await to.read(id, 0)) ?? []
    const isAnother = held.length > 0 && foldAll(id, held).instance !== state.instance
    if (isAnother || !isDeepStrictEqual(held.slice(0, facts.length), facts.slice(0, held.length))) {
      return { id, outcome: 'refused', why: 'The target has a run of that id with another history.' }
    }
    if (held.length >= facts.length) return { id, outcome: 'present' }
    if (await to.append(id, held.length, facts.slice(held.length), progressOf(state))) return { id, outcome: 'copied' }
  }
}

/** Copies each run in one commit, oldest first. Copying again adds only what is missing. */
export async function* copyRuns(from: StorePort, to: StorePort): AsyncGenerator<Copied> {
  for (const { id } of (await from.list({ limit: Number.MAX_SAFE_INTEGER })).reverse()) {
    // A run that went on in both stores would repeat its effects.
    const release = await from.claim?.(id, false)
    if (from.claim && !release) {
      yield { id, outcome: 'refused', why: 'A process is driving it. Stop that process, then copy again.' }
      continue
    }
    yield await copyRun(from, to, id)
      .catch((error): Copied => {
        if (!isUnreadable(error)) throw error
        return { id, outcome: 'refused', why: error.message }
      })
      .finally(release)
  }
}
