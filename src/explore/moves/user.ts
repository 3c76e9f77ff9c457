// What the user, or the machine under the agent, does while the agent waits.

import type { MoveDefinition } from './move.ts'

export const cancel: MoveDefinition = {
  kind: 'cancel',
  needs: ['cancel'],
  at: (moment, { user }) => (user.isUnderWay ? [{ label: 'cancel', make: () => user.cancel(moment) }] : []),
}

/** An agent that checks its signal, and then waits for a log file, starts its tool on a check that is stale. */
export const cancelInPause: MoveDefinition = {
  kind: 'cancel',
  needs: ['cancel'],
  on(operation, { user, machine }) {
    const inPause = user.isUnderWay && machine.pauseAfter?.(operation)
    if (!inPause) return []
    const make = (): void => {
      // If it does not pause this time, the cancel comes when it is next idle.
      const fallback = (): void => user.cancel()
      user.nextAct = fallback
      inPause(() => {
        if (user.nextAct !== fallback) return
        user.nextAct = undefined
        user.cancel('while the agent is on its way to a tool')
      })
      operation.proceed()
    }
    return [{ label: 'cancel just after', make }]
  },
}

export const crash: MoveDefinition = {
  kind: 'crash',
  needs: ['resume'],
  at: (moment, { user }, next) =>
    next?.type === 'write' && next.hasLanded ? [] : [{ label: 'crash', make: () => user.crash(moment) }],
}

export const steer: MoveDefinition = {
  kind: 'steer',
  needs: ['steer'],
  at: (_, { user }) => (user.isUnderWay ? [{ label: 'steer', make: () => user.steer() }] : []),
}

export const compact: MoveDefinition = {
  kind: 'compact',
  needs: ['compact'],
  at: (_, { user }) => [{ label: 'compact', make: () => user.compact() }],
}

export const fork: MoveDefinition = {
  kind: 'fork',
  needs: ['fork'],
  at: (_, { user }) => [{ label: 'fork', make: () => user.fork() }],
}
