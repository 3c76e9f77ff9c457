import { setTimeout as sleep } from 'node:timers/promises'
import type { Job, PgBoss } from 'pg-boss'
import type { Schema } from '../../../schema/schema.ts'
import { masker } from '../../../secrets/masker.ts'
import { checkOptions, is } from '../../../text/options.ts'
import { excerpt, messageOf } from '../../../text/words.ts'
import { hasWork } from '../../core/state.ts'
import { isUnreadable, RuntimeError } from '../../errors.ts'
import { Host } from '../../host.ts'
import { type RuntimeOptions, setupOf } from '../../options.ts'
import { Session } from '../../session.ts'
import type { Release } from '../store.ts'
import { storeError } from './errors.ts'
import { queueName, sendWakeUp, startQueue, type WakeUp } from './queue.ts'
import { PostgresStore } from './store.ts'

export interface WorkerOptions {
  /** How many runs it drives at once. 10 if left out, and at most 1,000. */
  concurrency?: number
  /** How long running tools get to finish when it stops. 25 seconds if left out. */
  graceMs?: number
  /** Told of each failure of the database or the queue. The worker goes on. By default they go to stderr. */
  onError?: (error: Error) => void
}

export interface Worker extends AsyncDisposable {
  /** Takes no more runs, lets running tools finish, hands its runs to other workers, and closes the store. */
  stop(): Promise<void>
}

/** How soon a run is looked at again when it has an owner that is no worker, or its store has failed. */
const lookAgainSeconds = 2
/** The same for a run that cannot be read. */
const repairSeconds = 30
/** From this many deaths on one step, a run is driven apart from others like it, so one culprit fails alone. */
const suspectAfter = 2
const wakeUpsAtOnce = 1000
const polling = { pollingIntervalSeconds: 1, notifyPollingIntervalSeconds: 1, heartbeatRefreshSeconds: 1 }

class QueueWorker {
  readonly #host: Host
  readonly #store: PostgresStore
  readonly #options: Required<WorkerOptions>
  readonly #stopping = new AbortController()
  #suspects: Promise<unknown> = Promise.resolve()
  #boss: PgBoss | undefined
  #withdraw: Release | undefined
  #stopped: Promise<void> | undefined

  constructor(host: Host, store: PostgresStore, options: Required<WorkerOptions>) {
    this.#host = host
    this.#store = store
    this.#options = options
  }

  async start(): Promise<void> {
    const store = this.#store
    await store.open()
    const boss = await startQueue(store.address, 'worker', (error) => this.#report('The queue failed', error))
    this.#boss = boss
    const runIds = await store.startQueueing()
    while (runIds.length > 0) {
      const jobs = runIds.splice(0, wakeUpsAtOnce).map((runId) => ({ data: { runId }, singletonKey: runId }))
      await boss.insert(queueName, jobs)
    }
    this.#withdraw = await store.announceWorker()
    for (let slot = 0; slot < this.#options.concurrency; slot++) await this.#openSlot(boss)
  }

  stop(): Promise<void> {
    this.#stopped ??= (async () => {
      this.#stopping.abort()
      await this.#boss
        ?.stop({ timeout: this.#options.graceMs + 5000 })
        .catch((error) => this.#report('The queue failed', error))
      await this.#withdraw?.()
      await this.#host.close(0)
    })()
    return this.#stopped
  }

  /** Each slot is a pg-boss worker of its own, so that it can be told to fetch again without a pause. */
  async #openSlot(boss: PgBoss): Promise<void> {
    const id: string = await boss.work<WakeUp>(queueName, polling, async (jobs) => {
      for (const job of jobs) await this.#work(boss, job)
      boss.notifyWorker(id)
    })
  }

  async #work(boss: PgBoss, job: Job<WakeUp>): Promise<void> {
    const { runId } = job.data
    const leaseLost = job.signal
    const stop = AbortSignal.any([leaseLost, this.#stopping.signal])
    try {
      const startAfter = await this.#advance(runId, stop)
      if (startAfter !== undefined) await sendWakeUp(boss, runId, { startAfter })
    } catch (error) {
      if (error instanceof RuntimeError && error.code === 'unknown_run') return
      this.#report(`Run "${excerpt(runId)}" was not advanced`, error)
      // A new job, because one that keeps failing runs out of tries, and its run would then be forgotten.
      const needsRepair = isUnreadable(error)
      await sendWakeUp(boss, runId, { startAfter: needsRepair ? repairSeconds : lookAgainSeconds }).catch(async () => {
        await sleep(lookAgainSeconds * 1000, undefined, { signal: stop }).catch(() => {})
        throw error
      })
    }
  }

  /** Gives the seconds after which the run needs a worker again, if it does. */
  async #advance(runId: string, stop: AbortSignal): Promise<number | undefined> {
    if (!(await this.#store.needsWorker(runId))) return undefined
    const session = new Session(this.#host, runId, 'assignee')
    const takeTurn = (): Promise<boolean> => session.takeTurn(stop, this.#options.graceMs)
    const isSuspect = (await session.refresh()).fruitlessClaims >= suspectAfter
    const turn = isSuspect ? this.#suspects.then(takeTurn) : takeTurn()
    if (isSuspect) this.#suspects = turn.catch(() => {})
    if (!(await turn)) return lookAgainSeconds
    return hasWork(session.journal.state) ? 0 : undefined
  }

  #report(what: string, cause: unknown): void {
    const error = storeError(this.#store.address, cause)
    this.#options.onError(new Error(`${what}: ${messageOf((error as Error).message ?? error)}`, { cause }))
  }
}

/** Drives the runs of a `postgresStore`, whoever started them. `runtime` is what you would give to `createRuntime`. */
export async function startWorker(
  runtime: RuntimeOptions<Schema | undefined>,
  options: WorkerOptions = {},
): Promise<Worker> {
  checkOptions('startWorker', options, {
    concurrency: is.whole(1, 1000),
    graceMs: is.number(0, 86_400_000),
    onError: is.function,
  })
  const {
    concurrency = 10,
    graceMs = 25_000,
    onError = (error) => console.error(masker().text(error.message)),
  } = options
  const setup = setupOf(runtime)
  const { store } = setup
  if (!(store instanceof PostgresStore))
    throw new TypeError('A worker needs "store: postgresStore(url)" in its runtime options.')
  const worker = new QueueWorker(new Host(setup), store, { concurrency, graceMs, onError })
  await worker.start().catch(async (error) => {
    await worker.stop()
    throw storeError(store.address, error)
  })
  return { stop: () => worker.stop(), [Symbol.asyncDispose]: () => worker.stop() }
}
