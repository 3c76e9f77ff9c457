import { excerpt } from '../../text/words.ts'
import type { State } from '../core/state.ts'
import { RuntimeError } from '../errors.ts'
import type { Host } from '../host.ts'
import { checkedInput, checkedRunId } from '../messages.ts'
import { Session } from '../session.ts'
import type { Tool, ToolContext } from '../tool.ts'
import { childIdsOf, childInstanceOf, isChildOf, memberAt } from './family.ts'
import { childRuntime, type ParentCall, parentCall } from './parent-call.ts'

export type ChildToolOptions = Pick<
  Tool<{ task: string }, unknown>,
  'description' | 'needsApproval' | 'alone' | 'timeoutMs'
>

const input = {
  type: 'object',
  properties: {
    task: { type: 'string', description: 'The whole task. The agent sees nothing else of this conversation.' },
  },
  required: ['task'],
  additionalProperties: false,
}

/** Finds the call's child or makes it, without driving it. Undefined if it had one, and that is gone. */
async function childFor(host: Host, task: string, call: ToolContext, link: ParentCall): Promise<Session | undefined> {
  host.assertOpen()
  if (link.stores.has(host.setup.store)) {
    throw new Error(
      'A call can start only one child run in a store. Give each agent to the model as a tool of its own.',
    )
  }
  link.stores.add(host.setup.store)
  const { callId, context } = call
  const parent = { runId: call.runId, instance: link.instance }
  const ids = link.child ? [link.child] : childIdsOf(parent, callId)
  const found = await Promise.all(ids.map((id) => memberAt(host, id)))
  const earlier = found.find((member) => member && isChildOf(parent, callId, member))
  if (link.child && !earlier) return undefined
  const id = earlier?.runId ?? (ids[found.indexOf(undefined)] as string | undefined) ?? (ids[0] as string)
  const session = new Session(host, checkedRunId(id), 'assignee')
  if (earlier) await session.refresh()
  else {
    const instance = childInstanceOf(parent, callId) || undefined
    await session.create({ instance, context, parent: parent.runId }, checkedInput(task))
  }
  if (!isChildOf(parent, callId, session.member)) throw new Error(`Another run has the id "${excerpt(id)}".`)
  if (!link.child) await link.started(id)
  return session
}

/** Drives the child until it has ended, or waits in a call that can be suspended. Undefined if the call is the business of the parent's driver now. */
async function drive(host: Host, task: string, call: ToolContext, link: ParentCall): Promise<State | undefined> {
  const { signal } = call
  const opening = childFor(host, task, call, link)
  let handedOver = false
  const handOver = async (graceMs: number): Promise<void> => {
    handedOver = true
    await (await opening.catch(() => undefined))?.handOver(graceMs)
  }
  link.handOver = handOver
  try {
    const child = await opening
    const interrupt = (): void => {
      // If the parent is only losing its owner, the child must stay resumable.
      if (signal.reason instanceof RuntimeError) void handOver(0)
      else child?.cancel().catch(() => {})
    }
    if (signal.aborted) interrupt()
    signal.addEventListener('abort', interrupt)
    if (handedOver) return undefined
    if (!child) return void link.lose()
    const resting = link.suspend ? child.rest() : child.restToEnd(signal)
    const state = await resting.finally(() => signal.removeEventListener('abort', interrupt))
    return handedOver ? undefined : state
  } catch (error) {
    if (handedOver) return undefined
    if (!(error instanceof RuntimeError)) throw error
    // Told that the call had failed, the model would ask again, and the child's work would be done twice.
    return void link.fail(error)
  }
}

export function childTool(host: Host, options: ChildToolOptions): Tool<{ task: string }, unknown> {
  const tool: Tool<{ task: string }, unknown> = {
    ...options,
    namespace: 'agent',
    timeoutMs: options.timeoutMs ?? Infinity,
    input,
    // A repeated call resumes the same child.
    idempotent: true,
    graceMs: 30_000,
    async execute({ task }, call) {
      const link = (call as ToolContext & { [parentCall]?: ParentCall })[parentCall]
      if (!link)
        throw new TypeError("A tool from asTool() needs the context that its parent's runtime gives to a call.")
      const state = await drive(host, task, call, link)
      if (state?.status === 'succeeded') return state.text
      if (state?.status === 'waiting') {
        call.signal.throwIfAborted()
        link.suspend?.()
      } else if (state) {
        throw new Error(`The agent ${state.status === 'failed' ? 'failed' : 'was cancelled'}: ${state.reason?.message}`)
      }
      // A later start of the call gives it its result.
      return link.park()
    },
  }
  Object.assign(tool.execute, { [childRuntime]: host })
  return Object.assign(tool, { [childRuntime]: host })
}
