// What can befall a request to the model.

import { blocksOf, type CallBlock, isFault, type Plan } from '../../bench/script/reply.ts'
import type { Operation, ReplyChange } from '../world/state.ts'
import { type Fault, faultsFor } from './faults.ts'
import type { Controls, MoveDefinition } from './move.ts'

type Request = Extract<Operation, { type: 'request' }>

/** A reply that already holds a fault, of the script's or of an outage, gets no other. */
function isOpen(operation: Operation): operation is Request {
  return operation.type === 'request' && !isFault(operation.plan)
}

function faultsAt({ plan, entry }: Request, { host, state, machine, faults }: Controls): Fault[] {
  const { retryAfterMs } = host.timing
  const all = faultsFor(plan, entry.request, { retryAfterMs, wrapped: state.wrapped, isBlind: !!machine.timeToAct })
  return faults ? all.filter(({ kind }) => faults.includes(kind)) : all
}

function changeOf({ apply, telling, hasAllContent, isLate }: Fault, plan: Plan, { machine }: Controls): ReplyChange {
  const hold = isLate ? { blocks: blocksOf(plan).length, until: machine.timeToAct?.() } : undefined
  return { apply, note: { telling, hasAllContent }, hold }
}

export const fault: MoveDefinition = {
  kind: 'fault',
  needs: [],
  on: (operation, run) =>
    isOpen(operation)
      ? faultsAt(operation, run).map((one) => ({
          label: one.label,
          make: (onRetry) => operation.answer({ ...changeOf(one, operation.plan, run), onRetry }),
        }))
      : [],
}

/** A client's own retries absorb one fault, so the agent's handler runs only if the fault outlasts them. */
export const outage: MoveDefinition = {
  kind: 'outage',
  needs: [],
  on: (operation, run) =>
    (isOpen(operation) ? faultsAt(operation, run) : [])
      .filter(({ mayLast }) => mayLast)
      .map((one) => ({
        label: `lasting ${one.label}`,
        escalates: one.label,
        make: () => (operation as Request).answer({ ...changeOf(one, (operation as Request).plan, run), lasts: true }),
      })),
}

/** The stream is held after some blocks. The user cancels there, and then the rest goes out. */
export const cancelInStream: MoveDefinition = {
  kind: 'cancel',
  needs: ['cancel'],
  on(operation, { user }) {
    if (!isOpen(operation) || !operation.entry.request.stream || !user.isUnderWay) return []
    const after = (blocks: number, telling: string) => (): void => {
      user.nextAct = () => user.cancel()
      operation.answer({ apply: (plan) => plan, note: { telling }, hold: { blocks } })
    }
    const { length } = blocksOf(operation.plan)
    return [
      ...(length > 1 ? [{ label: 'cancel inside the reply', make: after(1, 'and is still sending') }] : []),
      ...(length > 0 ? [{ label: 'cancel before the end', make: after(length, 'all but the final event') }] : []),
    ]
  },
}

function withIds(plan: Plan, idOf: (calls: CallBlock[], index: number) => string | undefined): Plan {
  const calls = plan.body.filter((block) => block.type === 'call')
  const body = plan.body.map((block) =>
    block.type === 'call' ? { ...block, id: idOf(calls, calls.indexOf(block)) ?? block.id } : block,
  )
  return { ...plan, body }
}

export const repeatId: MoveDefinition = {
  kind: 'repeat-id',
  needs: [],
  on(operation, { state }) {
    if (!isOpen(operation) || operation.slots.length === 0) return []
    const { lane, position = 0 } = operation.entry
    const offer = (label: string, telling: string, idOf: Parameters<typeof withIds>[1]) => ({
      label,
      make: (): void => operation.answer({ apply: (plan) => withIds(plan, idOf), note: { telling } }),
    })
    const earlier = state.calls.all.findLast(
      ({ slot, whole }) => whole && slot.lane === lane && slot.position < position,
    )
    const shared = offer('one id for two calls', 'with one id for the first two', ([first], index) =>
      index === 1 ? first?.id : undefined,
    )
    const reused = offer('an earlier id again', `under the id that ${earlier?.slot.label} had`, (_, index) =>
      index === 0 ? earlier?.id : undefined,
    )
    return [...(operation.slots.length > 1 ? [shared] : []), ...(earlier ? [reused] : [])]
  },
}
