// What can befall a tool's call, or its approval.

import type { Operation } from '../world/state.ts'
import type { Controls, MoveDefinition, Offer } from './move.ts'

type ToolCall = Extract<Operation, { type: 'tool' }>

function onTool(offer: (operation: ToolCall, run: Controls) => Offer[]): MoveDefinition['on'] {
  return (operation, run) => (operation.type === 'tool' ? offer(operation, run) : [])
}

/** Whether the agent has gone on to ask the model since this was called. */
function watchForRequest({ state }: Controls, lane = 0): () => boolean {
  const from = state.ledger.length
  return () =>
    state.ledger.slice(from).some((entry) => entry.type === 'request' && entry.lane === lane && !entry.isAside)
}

export function stallTool({ use, decide }: ToolCall, run: Controls): void {
  decide({ type: 'hang' })
  run.user.sitThrough({ of: 'tool', what: use.label, tool: use.name }, watchForRequest(run, use.call?.slot.lane))
}

export const toolThrows: MoveDefinition = {
  kind: 'throw',
  needs: ['tools'],
  on: onTool(({ use, decide }) => [
    { label: 'throw', make: () => decide({ type: 'fail', error: new Error(`${use.name} is unavailable.`) }) },
  ]),
}

export const crashAfterTool: MoveDefinition = {
  kind: 'crash',
  needs: ['resume'],
  on: onTool(({ decide }, { user }) => [
    {
      label: 'crash after',
      make: () => decide({ type: 'run, then', act: () => user.crash('before the agent hears of it') }),
    },
  ]),
}

export const replyLost: MoveDefinition = {
  kind: 'tool-fault',
  needs: ['tools'],
  on: onTool(({ decide }) => {
    const reset = (): Error => Object.assign(new Error('read ECONNRESET'), { code: 'ECONNRESET' })
    return [{ label: 'reply lost', make: () => decide({ type: 'run, then fail', error: reset() }) }]
  }),
}

export const toolHangs: MoveDefinition = {
  kind: 'tool-fault',
  needs: ['tools', 'cancel'],
  on: onTool((operation, run) =>
    run.user.isUnderWay ? [{ label: 'never answers', make: () => stallTool(operation, run) }] : [],
  ),
}

export const deny: MoveDefinition = {
  kind: 'deny',
  needs: ['approvals'],
  on: (operation) =>
    operation.type === 'approval' && !operation.wasDenied ? [{ label: 'deny', make: operation.deny }] : [],
}

/** The code that asks a person throws, or hangs. The answer to a hung question comes after the user has cancelled. */
export const approvalFails: MoveDefinition = {
  kind: 'tool-fault',
  needs: ['approvals', 'cancel'],
  on(operation, { user }) {
    if (operation.type !== 'approval' || !user.isUnderWay) return []
    const stall = { of: 'approval', what: `The person who must approve ${operation.label}` } as const
    return [
      { label: 'throw', make: () => operation.fail(new Error('The approval service is unavailable.')) },
      { label: 'never answers', make: () => user.sitThrough(stall, () => false, operation.proceed) },
    ]
  },
}
