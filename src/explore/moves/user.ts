// What the user, or the machine under the agent, does while the agent waits. Cancels have a file of their own.

import { serverError } from './model.ts'
import type { MoveDefinition } from './move.ts'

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
  at(_, { user, state }, next) {
    const withNoSummary = (): void => {
      state.rules.push(({ purpose }) => (purpose === 'summary' ? serverError : undefined))
      user.compact()
    }
    const plain = { label: 'compact', make: () => user.compact() }
    return next ? [plain] : [plain, { label: 'compact, and no summary', make: withNoSummary }]
  },
}

/** Input that arrives while a summary is being written must outlive the history that the summary replaces. */
export const steerInCompaction: MoveDefinition = {
  kind: 'steer',
  needs: ['steer', 'compact'],
  at(_, { user, state }, next) {
    const make = (): void => {
      let isDone = false
      state.rules.push(({ purpose }) => {
        if (purpose === 'summary' && !isDone) user.nextAct = () => user.isUnderWay && user.steer()
        isDone ||= purpose === 'summary'
        return undefined
      })
      user.compact()
    }
    return user.isUnderWay && next?.type !== 'write' ? [{ label: 'compact, then steer', make }] : []
  },
}

export const fork: MoveDefinition = {
  kind: 'fork',
  needs: ['fork'],
  at(_, { user }) {
    const plain = { label: 'fork', make: () => user.fork() }
    const compacted = { label: 'compact, then fork', make: () => user.compact(() => user.fork()) }
    return user.can.has('compact') && user.unsettled === 0 ? [plain, compacted] : [plain]
  },
}

export const duplicate: MoveDefinition = {
  kind: 'duplicate',
  needs: ['duplicate', 'send'],
  at(_, { user }) {
    const mayRepeat = user.isUnderWay || (user.exchange?.status === 'succeeded' && !user.exchange.isCancelled)
    return [
      ...(mayRepeat ? [{ label: 'the message again', make: () => user.sendAgain() }] : []),
      ...(user.isUnderWay && user.can.has('resume')
        ? [{ label: 'a second owner', make: () => user.startRival() }]
        : []),
    ]
  },
  on(operation, { user, state }) {
    const repeat = operation.type === 'approval' && operation.repeat
    if (!repeat) return []
    const again = (): void => {
      state.record({ type: 'duplicate', what: 'approval' })
      repeat()
    }
    const twice = (label: string, when: 'nextAct' | 'whenBlocked' | undefined) => ({
      label,
      make(): void {
        operation.proceed()
        if (when) user[when] = again
        else again()
      },
    })
    return [
      twice('the answer twice', undefined),
      twice('the answer again, soon', 'nextAct'),
      twice('the answer again, late', 'whenBlocked'),
    ]
  },
}
