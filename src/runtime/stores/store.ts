import type { Fact } from '../core/facts.ts'
import type { Status } from '../core/state.ts'

/** What a list shows of a run. The journal is the truth; a store keeps this beside it only to answer `list`. */
export interface RunSummary {
  id: string
  status: Status
  turns: number
  /** Milliseconds since the epoch. */
  createdAt: number
  updatedAt: number
}

/** `instance` is stored when the run is created. After that, an append that names another does not land. */
export type RunProgress = Pick<RunSummary, 'status' | 'turns'> & { instance?: string }

/** Facts for a journal that has exactly `seq` of them. */
export interface Append {
  runId: string
  seq: number
  facts: readonly Fact[]
  progress: RunProgress
}

/** With what a fork has inherited. Both are 0 if there is no such run. */
export interface JournalSize {
  facts: number
  bytes: number
}

/** Gives up the ownership of a run. */
export type Release = () => Promise<void>

export interface ListOptions {
  status?: Status
  /** 100 if left out. */
  limit?: number
  /** How many runs to skip. */
  offset?: number
}

declare const brand: unique symbol

/** Where journals live. Get one from `memoryStore`, `sqliteStore` or `postgresStore`, and give it to `createRuntime`. */
export interface Store {
  readonly [brand]: true
}

/** A store and its port are one object. Only the type hides the methods, so that they are free to change. */
export const storeOf = (port: StorePort): Store => port as unknown as Store
export const portOf = (store: Store): StorePort => store as unknown as StorePort

/** Each method is atomic, and fails with a `RuntimeError` whose code starts with `store_`. */
export interface StorePort {
  /**
   * Adds facts durably if the journal has exactly `expectedSeq` of them, and otherwise gives false.
   * 0 creates the run.
   */
  append(runId: string, expectedSeq: number, facts: readonly Fact[], progress: RunProgress): Promise<boolean>
  /** Appends to several runs, which exist, in one commit. If one would not land, none does. */
  appendAll(appends: readonly Append[]): Promise<boolean>
  /** Creates a run that begins with the first `seq` facts of `parentId`. False if `runId` exists or the parent does not. */
  fork(runId: string, parentId: string, seq: number, facts: readonly Fact[], progress: RunProgress): Promise<boolean>
  /** The facts after `afterSeq`, inherited ones included. Undefined if there is no such run, or it is not that `instance`. */
  read(runId: string, afterSeq: number, instance?: string): Promise<readonly Fact[] | undefined>
  /** How much `read` would load. A store in memory has loaded it already. */
  sizeOf?(runId: string): Promise<JournalSize>
  /** Newest first, by creation. */
  list(options: ListOptions): Promise<RunSummary[]>
  /** Frees the id, and keeps only the facts that forks still stand on. False if there is no such run. */
  delete(runId: string): Promise<boolean>
  /** Calls back with the journal's length soon after it changes, or with -1 once it is deleted. */
  watch(runId: string, listener: (seq: number) => void): () => void
  /**
   * Makes the caller the run's one owner until it calls what is returned, or its process dies.
   * Undefined while another owner lives. A store that one process has to itself needs none.
   * `assigned` says that a queue or a parent run has chosen this owner, so an earlier one that it chose is no obstacle.
   */
  claim?(runId: string, assigned: boolean): Promise<Release | undefined>
  /** True if workers will drive every run that has work, so this process should not. */
  leavesToWorkers?(): Promise<boolean>
  /** How often a waiter should look for what `watch` cannot tell: that an owner has died. */
  readonly lookAgainMs?: number
  close(): Promise<void>
}

export const defaultListLimit = 100
