// What can befall a write to a store. Undisturbed, writes land in the order in which they were made, before all else.

import type { Operation } from '../world/state.ts'
import type { MoveDefinition, Offer } from './move.ts'

export const crashAfterWrite: MoveDefinition = {
  kind: 'crash',
  needs: ['resume'],
  on(operation, { user }) {
    if (operation.type !== 'write') return []
    const act = (): void => user.crash(`just after ${operation.method} is written`)
    return [{ label: 'crash after', make: () => operation.decide({ type: 'run, then', act }) }]
  },
}

export const writeFails: MoveDefinition = {
  kind: 'store-fault',
  needs: ['writes'],
  on(operation) {
    if (operation.type !== 'write' || operation.hasLanded) return []
    return [
      { label: 'fail', make: () => operation.decide({ type: 'fail', error: new Error('The store is unavailable.') }) },
    ]
  },
}

/** A file, unlike a database, may be left with half of a line. */
export const writeIsTorn: MoveDefinition = {
  kind: 'store-fault',
  needs: ['writes', 'resume'],
  on(operation, { user }) {
    if (operation.type !== 'write' || !operation.tear) return []
    const act = (): void => user.crash(`when ${operation.method} has written half of its line`)
    const make = (): void => {
      operation.tear?.()
      operation.decide({ type: 'run, then', act })
    }
    return [{ label: 'torn, then crash', make }]
  },
}

/** A write that the agent has not waited for is overtaken by later work, and then the process dies without it. */
export const writeIsOvertaken: MoveDefinition = {
  kind: 'store-fault',
  needs: ['writes', 'resume'],
  at(_, { user, state }, slow) {
    if (slow?.type !== 'write' || slow.hasLanded || state.pending.length < 2) return []
    const crash = (): void => user.crash(`before ${slow.method} is written, which later work has overtaken`)
    const others = state.pending.slice(1)
    const overtaking = (other: Operation, at: number): Offer[] => {
      if (other.type !== 'write' && other.type !== 'tool') return []
      const namesakes = others.slice(0, at).filter(({ name }) => name === other.name).length
      const make = (): void => {
        state.remove(other)
        other.decide({ type: 'run, then', act: crash })
      }
      return [{ label: `${other.name}${namesakes > 0 ? ` #${namesakes + 1}` : ''} lands first, then crash`, make }]
    }
    const last = (): void => {
      state.remove(slow)
      // The write never lands, so no other move may come between this and the crash.
      const { frozen } = state
      state.frozen = 'all'
      user.whenBlocked = () => {
        state.frozen = frozen
        crash()
      }
    }
    return [...others.flatMap(overtaking), { label: 'all else lands first, then crash', make: last }]
  },
}
