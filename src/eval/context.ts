import { mkdir, rm } from 'node:fs/promises'
import type { Model } from '../model/model.ts'
import { inPool } from '../process/pool.ts'
import type { Masker } from '../secrets/masker.ts'
import { excerpt, messageOf } from '../text/words.ts'
import { EvalSetupError } from './errors.ts'
import type { Confinement } from './sandbox/sandbox.ts'

/** What all the trials of one eval share. */
export interface EvalContext {
  confinement: Confinement
  concurrency: number
  judge: Model | undefined
  /** In place of each task's own limit for the agent. */
  timeoutMs: number | undefined
  masker: Masker
  signal: AbortSignal
}

/** Works through the items while the scratch folder exists. An interruption ends it early, and is no error. */
export async function inScratch<Item>(
  items: readonly Item[],
  { concurrency, confinement: { scratch }, signal }: EvalContext,
  work: (item: Item, index: number) => Promise<void>,
): Promise<void> {
  await mkdir(scratch, { mode: 0o700 }).catch((error) => {
    throw new EvalSetupError(`There is no place for the workspaces. Check TMPDIR: ${excerpt(messageOf(error), 300)}`)
  })
  try {
    await inPool(items, concurrency, async (item, index) => signal.aborted || work(item, index))
  } catch (error) {
    if (!signal.aborted || error !== signal.reason) throw error
  } finally {
    await rm(scratch, { recursive: true, force: true }).catch(() => {})
  }
}
