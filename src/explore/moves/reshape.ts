// The move that sends the reply that is due in another legal way. Nothing goes wrong, so the run must end as the
// undisturbed one does. `shapes.ts` lists the ways.

import { inOrder } from '../../bench/script/format.ts'
import type { Plan } from '../../bench/script/reply.ts'
import type { CapturedRequest } from '../../bench/script/request.ts'
import { callsIn } from '../world/responder.ts'
import type { ReplyChange } from '../world/state.ts'
import { type MoveDefinition, onRequest } from './move.ts'
import { type DueReply, type Shape, shapes } from './shapes.ts'

/** A fault or a refusal is never reshaped. */
function endsWell({ ending }: Plan): boolean {
  return ending.type === 'stop' && (ending.reason === 'end' || ending.reason === 'tool_calls')
}

function changeOf({ telling, sentBy, wire, apply, adds }: Shape, due: DueReply): ReplyChange {
  return {
    apply: (plan) => ({
      ...(apply?.(plan, due) ?? plan),
      ...(wire && { shapes: inOrder([wire, ...(plan.shapes ?? [])]) }),
    }),
    note: { telling: `${telling} (known to be sent by ${sentBy})`, added: adds?.(due) },
  }
}

/** Each way to send this reply to this request, by its label. */
export function reshapingsOf(request: CapturedRequest, plan: Plan, isFirst: boolean): [string, ReplyChange][] {
  const due = { request, plan, calls: callsIn(plan), isFirst }
  return (endsWell(plan) ? shapes : [])
    .filter(({ protocols, applies }) => protocols.includes(request.protocol) && applies(due))
    .map((shape) => [shape.label, changeOf(shape, due)])
}

export const reshape: MoveDefinition = {
  kind: 'reshape',
  needs: [],
  on: onRequest((operation, { state }) => {
    const { plan, entry } = operation
    const { request, thread } = entry
    const isFirst = !state.ledger.some((earlier) => {
      if (earlier.type !== 'reply' || !earlier.whole || earlier.to.thread !== thread) return false
      return earlier.to.request.protocol === request.protocol && earlier.to.request.stream === request.stream
    })
    return reshapingsOf(request, plan, isFirst).map(([label, change]) => ({
      label,
      make: () => operation.answer(change),
    }))
  }),
}
