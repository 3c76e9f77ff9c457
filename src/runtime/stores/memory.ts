import type { Fact } from '../core/facts.ts'
import { Topics } from '../topics.ts'
import { type Append, defaultListLimit, type Standing, type Store, type StorePort, storeOf } from './store.ts'

interface StoredRun {
  facts: Fact[]
  standing: Standing
  instance: string
  createdAt: number
}

function newRun(facts: Fact[], standing: Standing, [first]: readonly Fact[]): StoredRun {
  return { facts, standing, instance: standing.instance ?? '', createdAt: first?.at ?? 0 }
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
  const fits = ({ runId, seq, standing }: Append): boolean =>
    seq === 0 ? !runs.has(runId) : find(runId, standing.instance)?.facts.length === seq
  const appendAll = (appends: readonly Append[]): boolean => {
    if (!appends.every(fits)) return false
    for (const { runId, facts, standing } of appends) {
      const run = runs.get(runId) ?? newRun([], standing, facts)
      for (const fact of facts) run.facts.push(fact)
      run.standing = standing
      runs.set(runId, run)
    }
    for (const { runId, seq, facts } of appends) watchers.publish(runId, seq + facts.length)
    return true
  }
  return {
    append: async (runId, seq, facts, standing) => appendAll([{ runId, seq, facts, standing }]),
    appendAll: async (appends) => appendAll(appends),
    async fork(runId, parentId, seq, facts, standing) {
      const parent = runs.get(parentId)
      if (!parent || runs.has(runId)) return false
      runs.set(runId, newRun(parent.facts.slice(0, seq).concat(facts), standing, facts))
      return true
    },
    async read(runId, afterSeq, instance) {
      return find(runId, instance)?.facts.slice(afterSeq)
    },
    async list({ status, limit = defaultListLimit, offset = 0 }) {
      return [...runs]
        .filter(([, run]) => status === undefined || run.standing.status === status)
        .reverse()
        .slice(offset, offset + limit)
        .map(([id, { facts, standing, createdAt }]) => ({
          id,
          status: standing.status,
          turns: standing.turns,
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
