// Node processes that perform tasks for this one. A worker is a process and not a thread, because it runs a user's code,
// which may use its environment, its signals and native modules. One file is both ends: it calls `startWorkers` with its
// own URL, and `serveIfWorker` as it loads, so it is found wherever a bundler has put it. All that passes is plain data.

import { type ChildProcess, fork } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { masker } from '../secrets/masker.ts'
import { maskedStream } from '../secrets/stream.ts'
import { excerpt, messageOf } from '../text/words.ts'
import { type Perform, Slots } from './slots.ts'

/** The first request has the set-up in place of a task. */
type Request = { id: number; body: unknown }
type Answer = { id: number; value?: unknown; error?: { name: string; message: string; stack?: string } }

const workerVariable = 'TABLEREAD_WORKER'

/** A worker has ended in the middle of a task. */
export class WorkerEnded extends Error {}

export interface Workers<Task, Result> {
  /** Each resolves when its worker is ready, and never if it could not start. */
  ready: Promise<Perform<Task, Result>>[]
  close(): void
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

/** `jobs` counts this process too. Whatever the workers print goes to stderr, masked. */
export function startWorkers<Task, Result>(url: string, jobs: number, setup: unknown): Workers<Task, Result> {
  let isClosed = false
  const env = { ...process.env, [workerVariable]: '1' }
  // A module that starts workers as it loads would otherwise do so without end.
  const children = Array.from({ length: process.env[workerVariable] ? 0 : jobs - 1 }, () =>
    fork(fileURLToPath(url), { env, serialization: 'advanced', stdio: ['ignore', 'pipe', 'pipe', 'ipc'] }),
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
        if (!isClosed && !hasWarned)
          process.stderr.write(`tableread: a worker could not start, so this takes longer. ${reason}\n`)
        hasWarned = true
      }
      call(setup).then(() => resolve(call), warn)
    })
  })
  return {
    ready,
    close() {
      isClosed = true
      // One that is still loading, or is caught in a loop, would not hear a request to leave.
      for (const child of children) child.kill('SIGKILL')
    },
  }
}

/** If this process was started for the file at `url`, it performs its parent's tasks, one at a time, until that ends. */
export function serveIfWorker<Setup, Task, Result>(
  url: string,
  prepare: (setup: Setup) => Promise<Perform<Task, Result>>,
): void {
  const send = process.send?.bind(process)
  if (!send || process.argv[1] !== fileURLToPath(url)) return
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
      .then((value) => send({ id, value } satisfies Answer))
      .catch((thrown) => {
        const { name = 'Error', stack } = Object(thrown) as Partial<Error>
        send({ id, error: { name, message: messageOf(thrown), stack } } satisfies Answer)
      })
  })
}
