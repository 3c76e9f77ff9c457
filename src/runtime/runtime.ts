import { randomUUID } from 'node:crypto'
import type { Infer, Schema } from '../schema/schema.ts'
import { type ChildToolOptions, childTool } from './children/tool.ts'
import type { Message } from './core/facts.ts'
import { deleteRun } from './deletion.ts'
import { Host } from './host.ts'
import { checkedRunId } from './messages.ts'
import { checkedListOptions, type RuntimeOptions, setupOf } from './options.ts'
import { type Run, runOver } from './run.ts'
import { type Role, Session } from './session.ts'
import { type StartOptions, startRun } from './start.ts'
import type { ListOptions, RunSummary } from './stores/store.ts'
import type { Tool } from './tool.ts'

export interface Runtime<Output = undefined> extends AsyncDisposable {
  /** Resolves once the input is durable. The run goes on by itself. */
  start(input: Message, options?: StartOptions): Promise<Run<Output>>
  /** Goes on with a stored run, as soon as it has no other live owner. */
  resume(id: string): Promise<Run<Output>>
  /** A stored run to read and send to. It never calls the model or a tool from here. */
  open(id: string): Promise<Run<Output>>
  /** Newest first. */
  list(options?: ListOptions): Promise<RunSummary[]>
  /** Its children go with it, and its forks stay whole. A run that is being driven must be cancelled first. */
  delete(id: string): Promise<void>
  /**
   * This runtime as a tool of another. Each call is a run, which waits, and is cancelled and deleted, with its parent.
   *
   * The child gets its parent's `context` and the id `PARENT_ID:CALL_ID`, with a suffix if that is taken. Its waiting
   * calls appear in the parent's `pending` as `CALL_ID/CHILD_CALL_ID`. `timeoutMs`, none by default, limits each
   * stretch of its work between two waits. Only a runtime that has been made a tool drives children.
   *
   * A tool of your own may call this one's `execute`, once, with the context that it was given. Your code must not run
   * twice, so that call stays `running` while the child waits, and spends its timeout. Find the child's calls in
   * `snapshot().pending`.
   *
   * With separate stores, only a process that has both runtimes can answer for the family. A child that is lost, as a
   * `memoryStore` is on a restart, gives the parent's call an unknown outcome.
   */
  asTool(options: ChildToolOptions): Tool<{ task: string }, unknown>
  /** Stops driving, and closes the store. Running tools get `graceMs` to finish. Every run can be resumed. */
  close(options?: { graceMs?: number }): Promise<void>
}

/** A durable agent loop. It commits each step to the store before it takes it. */
export function createRuntime<const Output extends Schema | undefined = undefined>(
  options: RuntimeOptions<Output>,
): Runtime<Output extends Schema ? Infer<Output> : undefined> {
  const host = new Host(setupOf(options))
  let isTool = false
  const takeRole = (session: Session): void => {
    if (session.journal.state.parent === undefined) host.drivesRoots = true
    // In a shared store, a parent's runtime meets children too, and has neither their model nor their tools.
    else if (!isTool) session.becomeReader()
  }
  const driven = async <Value>(session: Session, started?: Message): Promise<Run<Value>> => {
    takeRole(session)
    if (session.journal.state.status === 'waiting') await session.checkOnChildren()
    session.wake()
    return runOver(session, started)
  }
  const load = async (id: string, role: Role): Promise<Session> => {
    const session = new Session(host, checkedRunId(id), role)
    await session.refresh()
    return session
  }
  return {
    async start(input, { id = randomUUID(), ...startOptions } = {}) {
      host.assertOpen()
      const session = new Session(host, checkedRunId(id), 'driver')
      return driven(session, await startRun(session, input, startOptions, () => takeRole(session)))
    },
    resume: async (id) => driven(await load(id, 'driver')),
    open: async (id) => runOver(await load(id, 'reader')),
    async list(listOptions = {}) {
      host.assertOpen()
      return host.setup.store.list(checkedListOptions(listOptions))
    },
    delete: async (id) => deleteRun(host, checkedRunId(id)),
    asTool(toolOptions) {
      isTool = true
      return childTool(host, toolOptions)
    },
    close: ({ graceMs = 0 } = {}) => host.close(graceMs),
    [Symbol.asyncDispose]: () => host.close(0),
  }
}
