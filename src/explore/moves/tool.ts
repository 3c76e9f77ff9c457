// What can befall a tool's call, its approval, or a write to a store.

import type { MoveDefinition } from './move.ts'

export const toolThrows: MoveDefinition = {
  kind: 'throw',
  needs: ['tools'],
  on(operation) {
    if (operation.type !== 'tool') return []
    const make = (): void =>
      operation.decide({ type: 'fail', error: new Error(`${operation.use.name} is unavailable.`) })
    return [{ label: 'throw', make }]
  },
}

export const deny: MoveDefinition = {
  kind: 'deny',
  needs: ['approvals'],
  on: (operation) =>
    operation.type === 'approval' && !operation.wasDenied ? [{ label: 'deny', make: operation.deny }] : [],
}

export const crashAfterTool: MoveDefinition = {
  kind: 'crash',
  needs: ['resume'],
  on(operation, { user }) {
    if (operation.type !== 'tool') return []
    const act = (): void => user.crash('before the agent hears of it')
    return [{ label: 'crash after', make: () => operation.decide({ type: 'run, then', act }) }]
  },
}

export const crashAfterWrite: MoveDefinition = {
  kind: 'crash',
  needs: ['resume'],
  on(operation, { user }) {
    if (operation.type !== 'write') return []
    const act = (): void => user.crash(`just after ${operation.method} is written`)
    return [{ label: 'crash after', make: () => operation.decide({ type: 'run, then', act }) }]
  },
}
