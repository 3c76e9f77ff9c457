// The moments at which a user cancels. Some must first be brought about, and that counts as part of the one disruption.

import { blocksOf } from '../../bench/script/reply.ts'
import type { ReplyChange } from '../world/state.ts'
import { endedAt, rateLimitTelling } from './faults.ts'
import { failing } from './model.ts'
import { type MoveDefinition, type Offer, onRequest, type Request } from './move.ts'
import { stallTool } from './tool.ts'
import { waitAskedOf } from './traits.ts'

export const cancel: MoveDefinition = {
  kind: 'cancel',
  needs: ['cancel'],
  at: (moment, { user }) => (user.isUnderWay ? [{ label: 'cancel', make: () => user.cancel(moment) }] : []),
}

/** The stream is held after some blocks. The user cancels there, and then the rest goes out. */
export const cancelInStream: MoveDefinition = {
  kind: 'cancel',
  needs: ['cancel'],
  on: onRequest((request, { user }) => {
    if (!request.entry.request.stream || !user.isUnderWay) return []
    const after = (blocks: number, telling: string) => (): void => {
      user.nextAct = () => user.cancel()
      request.answer({ note: { telling }, hold: { blocks } })
    }
    const { length } = blocksOf(request.plan)
    return [
      ...(length > 1 ? [{ label: 'cancel inside the reply', make: after(1, 'and is still sending') }] : []),
      ...(length > 0 ? [{ label: 'cancel before the end', make: after(length, 'all but the final event') }] : []),
    ]
  }),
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
      user.nextAct = () => user.cancel()
      inPause(() => user.cancel('while the agent is on its way to a tool'))
      operation.proceed()
    }
    return [{ label: 'cancel just after', make }]
  },
}

/** The agent is made to wait, and the user cancels at once. */
export const cancelInWait: MoveDefinition = {
  kind: 'cancel',
  needs: ['cancel'],
  on(operation, run) {
    const { user, host } = run
    if (!user.isUnderWay) return []
    const thenCancel = (label: string, begin: () => void): Offer => ({
      label,
      make() {
        begin()
        user.whenBlocked = () => user.cancel('while the agent waits')
      },
    })
    if (operation.type === 'tool') return [thenCancel('never answers, then cancel', () => stallTool(operation, run))]
    const limited = ({ entry }: Request): ReplyChange => {
      const retryAfterMs = waitAskedOf(entry.request, host.timing.retryAfterMs)
      return failing({ kind: 'rate_limit', retryAfterMs }, rateLimitTelling(retryAfterMs))
    }
    const silent = {
      apply: endedAt('before the reply', { type: 'cut', how: 'stall' }),
      note: { telling: 'the reply falls silent' },
    }
    const offers = onRequest((request) => [
      { ...thenCancel('rate_limit, then cancel', () => request.answer(limited(request))), escalates: 'rate_limit' },
      thenCancel('stall, then cancel', () => request.answer(silent)),
    ])
    return offers?.(operation, run) ?? []
  },
}

export const cancelWithInputQueued: MoveDefinition = {
  kind: 'cancel',
  needs: ['cancel', 'steer'],
  at(moment, { user }, next) {
    const make = (): void => {
      user.steer()
      user.nextAct = () => user.cancel(moment)
    }
    return user.isUnderWay && next?.type !== 'write' ? [{ label: 'steer, then cancel', make }] : []
  },
}

/** A tool or a hook may abort the signal itself, which no cancel from the event loop can stand for. */
export const cancelBetweenTools: MoveDefinition = {
  kind: 'cancel',
  needs: ['cancel', 'tools', 'ticks'],
  on: onRequest((request, { user, state }) => {
    const make = (): void => {
      state.onToolStart = () => user.cancel('in the very tick in which the first tool starts', true)
      request.proceed()
    }
    // A call over MCP has left the agent long before it starts.
    const wrapped = request.slots.filter(({ name }) => state.wrapped.has(name) && !state.served.has(name))
    return user.isUnderWay && wrapped.length > 1 ? [{ label: 'cancel as the first tool starts', make }] : []
  }),
}
