// What can befall a call over MCP, besides all that can befall any tool's.

import { ServerFault } from '../../bench/mcp/faults.ts'
import type { RunState } from '../world/state.ts'
import type { MoveDefinition, Offer } from './move.ts'

/** The server's other calls die with it, before they have had their effects. */
function failOtherCalls(state: RunState, error: ServerFault): void {
  for (const other of state.pending) {
    if (other.type !== 'tool' || !other.use.transport) continue
    state.remove(other)
    other.decide({ type: 'fail', error })
  }
}

export const serverFails: MoveDefinition = {
  kind: 'tool-fault',
  needs: ['tools'],
  on(operation, { state }) {
    if (operation.type !== 'tool' || !operation.use.transport) return []
    const { use, decide } = operation
    const fails = (label: string, how: ServerFault['how'], message: string): Offer => ({
      label,
      make: () => decide({ type: 'fail', error: new ServerFault(how, message) }),
    })
    const dies = (label: string, type: 'fail' | 'run, then fail'): Offer => ({
      label,
      make() {
        const error = new ServerFault('death', 'The server has died.')
        decide({ type, error })
        failOtherCalls(state, error)
      },
    })
    const overHttp = [
      fails('server error', 'status 500', 'Internal server error'),
      fails('session lost', 'session lost', 'Session not found'),
    ]
    return [
      fails('error result', 'error result', `${use.name} is unavailable.`),
      ...(use.transport === 'http' ? overHttp : []),
      dies('server dies', 'fail'),
      dies('server dies after', 'run, then fail'),
    ]
  },
}
