import type { Fact } from '../core/facts.ts'
import { Topics } from '../topics.ts'
import { type Append, defaultListLimit, type RunProgress, type Store, type StorePort, storeOf } from './store.ts'

interface StoredRun {
  facts: Fact[]
  progress: RunProgress
  instance: string
  createdAt: number
}

function newRun(facts: Fact[], progress: RunProgress, [first]: readonly Fact[]): StoredRun {
  return { facts, progress, instance: progress.instance ?? '', createdAt: first?.at ?? 0 }
}

/** Keeps journals in this process. Runtimes that are given the same one share their runs. */
export function memoryStore(): Store {
  return storeOf(memoryPort())
}

function memoryPort(): StorePort {
  const runs = new Map<string, StoredRun>()
  const watchers = new Topics<number>()
  const find = (runId: string, instance: string | undefined): StoredRun | undefined => {
    const run = runs.get(runId)
    return instance === undefined || run?.instance === instance ? run : undefined
  }
  const fits = ({ runId, seq, progress }: Append): boolean =>
    seq === 0 ? !runs.has(runId) : find(runId, progress.instance)?.facts.length === seq
  const appendAll = (appends: readonly Append[]): boolean => {
    if (!appends.every(fits)) return false
    for (const { runId, facts, progress } of appends) {
      const run = runs.get(runId) ?? newRun([], progress, facts)
      for (const fact of facts) run.facts.push(fact)
      run.progress = progress
      runs.set(runId, run)
    }
    for (const { runId, seq, facts } of appends) watchers.publish(runId, seq + facts.length)
    return true
  }
  return {
    append: async (runId, seq, facts, progress) => appendAll([{ runId, seq, facts, progress }]),
    appendAll: async (appends) => appendAll(appends),
    async fork(runId, parentId, seq, facts, progress) {
      const parent = runs.get(parentId)
      if (!parent || runs.has(runId)) return false
      runs.set(runId, newRun(parent.facts.slice(0, seq).concat(facts), progress, facts))
      return true
    },
    async read(runId, afterSeq, instance) {
      return find(runId, instance)?.facts.slice(afterSeq)
    },
    async list({ status, limit = defaultListLimit, offset = 0 }) {
      return [...runs]
        .filter(([, run]) => status === undefined || run.progress.status === status)
        .reverse()
        .slice(offset, offset + limit)
        .map(([id, { facts, progress, createdAt }]) => ({
          id,
          status: progress.status,
          turns: progress.turns,
          createdAt,
          updatedAt: facts.at(-1)?.at ?? 0,
        }))
    },
    async delete(runId) {
      const existed = runs.delete(runId)
      watchers.publish(runId, -1)
      return existed
    },
    watch: (runId, listener) => watchers.subscribe(runId, listener),
    async close() {},
  }
}
