import type { Clock, ConstructorOptions, PgBoss, Queue } from 'pg-boss'
import type { Address } from './address.ts'
import { clientConfig, type Sql } from './database.ts'
import { loadPgBoss } from './errors.ts'

// pg-boss wakes, leases and retries one kind of job: "advance this run". The job says nothing else.
// While a run has work it has a job, because the append that gives it work sends one, and a worker that leaves work
// undone sends the next before it completes its own.

export const queueName = 'advance'

export interface WakeUp {
  runId: string
}

const queueSettings: Omit<Queue, 'name'> = {
  // For each run, at most one job that is active and one that waits behind it.
  policy: 'stately',
  notify: true,
  // The least that pg-boss allows.
  heartbeatSeconds: 10,
  retryLimit: 100,
  expireInSeconds: 86_400,
  deleteAfterSeconds: 60,
}

/** pg-boss refreshes a cache on a timer, which must not keep alive a process that only sends. */
const backgroundClock: Clock = {
  now: Date.now,
  setTimeout: (callback, ms) => setTimeout(callback, ms).unref(),
  setInterval: (callback, ms) => setInterval(callback, ms).unref(),
  clearTimeout: (timer) => clearTimeout(timer as NodeJS.Timeout),
  clearInterval: (timer) => clearInterval(timer as NodeJS.Timeout),
}

const roles = {
  sender: { max: 1, allowExitOnIdle: true, clock: backgroundClock, supervise: false },
  // With the default intervals, a takeover needs a minute.
  worker: {
    max: 4,
    useListenNotify: true,
    superviseIntervalSeconds: 1,
    monitorIntervalSeconds: 1,
    maintenanceIntervalSeconds: 60,
  },
}

/**
 * Any process creates or migrates the queue, because a restored backup may lack it, and pg-boss may be upgraded in any order.
 * It has connections of its own, so starting it inside one of the store's transactions cannot starve the pool.
 */
export async function startQueue(
  address: Address,
  role: keyof typeof roles,
  onError: (error: unknown) => void,
): Promise<PgBoss> {
  const boss = new (await loadPgBoss()).PgBoss({
    ...(clientConfig(address) as ConstructorOptions),
    ...roles[role],
    schema: `${address.schema}_queue`,
    schedule: false,
    registerInstance: false,
    openTelemetry: { enabled: false },
  })
  boss.on('error', onError)
  try {
    await boss.start()
    if (!(await boss.getQueue(queueName))) await boss.createQueue(queueName, queueSettings)
    return boss
  } catch (error) {
    await boss.stop({ graceful: false }).catch(() => {})
    throw error
  }
}

/** With `sql`, the job is part of that transaction. */
export async function sendWakeUp(
  boss: PgBoss,
  runId: string,
  { sql, startAfter }: { sql?: Sql; startAfter?: number },
): Promise<void> {
  const db = sql && { executeSql: async (text: string, values?: unknown[]) => ({ rows: await sql(text, values) }) }
  await boss.send(queueName, { runId } satisfies WakeUp, { singletonKey: runId, startAfter, db })
}
