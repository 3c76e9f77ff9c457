// Node processes that perform tasks for this one. A worker is a process and not a thread, because it runs a user's code,
// which may use its environment, its signals and native modules. One file is both ends: it calls `startWorkers` with its
// own URL, and `serveIfWorker` as it loads, so it is found wherever a bundler has put it. All that passes is plain data.

import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { masker } from '../secrets/masker.ts'
import { maskedStream } from '../secrets/stream.ts'
import { excerpt, messageOf } from '../text/words.ts'
import { ProcessTree } from './process-tree.ts'
import { type Perform, Slots } from './slots.ts'

/** The first request has the set-up in place of a task. */
type Request = { id: number; body: unknown }
type Answer = { id: number; value?: unknown; error?: { name: string; message: string; stack?: string } }

const workerVariable = 'TABLEREAD_WORKER'
/** For a worker's exit handlers. One that is still loading, or is caught in a loop, does not hear that it should leave. */
const exitGraceMs = 1000

/** A worker has ended in the middle of a task. */
export class WorkerEnded extends Error {}

export interface Workers<Task, Result> {
  /** Each resolves when its worker is ready, and never if it could not start. */
  ready: Promise<Perform<Task, Result>>[]
  /** Ends them, and all that they have started. */
  close(): Promise<void>
}

function callerOf(child: ChildProcess): Perform<unknown, unknown> {
  const open = new Map<number, PromiseWithResolvers<unknown>>()
  let count = 0
  let ended: Error | undefined
  const end = (how: string): void => {
    ended ??= new WorkerEnded(`A worker process ${how}.`)
    for (const { reject } of open.values()) reject(ended)
  }
  child.on('error', (error) => end(`failed: ${error.message}`))
  child.on('exit', (status, signal) => end(`ended with ${signal ?? `status ${status}`}`))
  child.on('message', (message) => {
    const { id, value, error } = Object(message) as Answer
    if (error) open.get(id)?.reject(Object.assign(new Error(error.message), error))
    else open.get(id)?.resolve(value)
    open.delete(id)
  })
  return async (body) => {
    if (ended) throw ended
    const [id, answer] = [count++, Promise.withResolvers<unknown>()]
    child.send({ id, body } satisfies Request)
    open.set(id, answer)
    return answer.promise
  }
}

async function dismiss(child: ChildProcess): Promise<void> {
  if (!child.pid || child.exitCode !== null || child.signalCode !== null) return
  if (child.connected) child.disconnect()
  // A test's fake timers do not hold this one.
  await once(child, 'exit', { signal: AbortSignal.timeout(exitGraceMs) }).catch(() => child.kill('SIGKILL'))
}

/** `jobs` counts this process too. Whatever the workers print goes to stderr, masked. */
export function startWorkers<Task, Result>(url: string, jobs: number, setup: unknown): Workers<Task, Result> {
  // A module that starts workers as it loads would otherwise do so without end.
  if (jobs === 1 || process.env[workerVariable]) return { ready: [], close: async () => {} }
  let closing: Promise<void> | undefined
  const tree = new ProcessTree()
  const env = { ...process.env, [workerVariable]: '1', [tree.marker]: '1' }
  // With this flag a worker would run as a test, and write over the runner's reports.
  const flags = process.execArgv.includes('--test') && {
    execArgv: process.execArgv.filter((flag) => flag !== '--test'),
  }
  const children = Array.from({ length: jobs - 1 }, () =>
    fork(fileURLToPath(url), { ...flags, env, serialization: 'advanced', stdio: ['ignore', 'pipe', 'pipe', 'ipc'] }),
  )
  let hasWarned = false
  const ready = children.map((child) => {
    for (const stream of [child.stdout, child.stderr]) {
      const { write, end } = maskedStream((chunk) => process.stderr.write(chunk))
      stream?.on('data', write).on('end', end)
    }
    const call = callerOf(child) as Perform<unknown, Result>
    return new Promise<Perform<Task, Result>>((resolve) => {
      const warn = (error: unknown): void => {
        const reason = excerpt(masker().text(messageOf(error)), 600)
        if (!closing && !hasWarned)
          process.stderr.write(`tableread: a worker could not start, so this takes longer. ${reason}\n`)
        hasWarned = true
      }
      call(setup).then(() => resolve(call), warn)
    })
  })
  const close = async (): Promise<void> => {
    // A process with an environment of its own is known only while its parent lives.
    tree.members()
    await Promise.all(children.map(dismiss))
    tree.kill()
  }
  return { ready, close: () => (closing ??= close()) }
}

/** If this process was started for the file at `url`, it performs its parent's tasks, one at a time, until that ends. */
export function serveIfWorker<Setup, Task, Result>(
  url: string,
  prepare: (setup: Setup) => Promise<Perform<Task, Result>>,
): void {
  if (!process.send || process.argv[1] !== fileURLToPath(url)) return
  // It fails only if the parent has stopped listening, and this process is about to leave.
  const send = (answer: Answer): unknown => process.send?.(answer, () => {})
  let perform: Perform<Task, Result> | undefined
  const slots = new Slots<unknown, unknown>()
  slots.add(async (body) => {
    if (perform) return perform(body as Task)
    perform = await prepare(body as Setup)
    return undefined
  })
  process.on('disconnect', () => process.exit())
  process.on('message', ({ id, body }: Request) => {
    slots
      .run(body)
      .then((value) => send({ id, value }))
      .catch((thrown) => {
        const { name = 'Error', stack } = Object(thrown) as Partial<Error>
        send({ id, error: { name, message: messageOf(thrown), stack } })
      })
  })
}
