// What a provider can do to a request: fail once, fail for good, or repeat an id.

import type { Failure } from '../../bench/script/format.ts'
import { blocksOf, type CallBlock, type Plan } from '../../bench/script/reply.ts'
import { entriesOf, type RequestEntry } from '../world/ledger.ts'
import type { ReplyChange } from '../world/state.ts'
import { endedAt, type Fault, faultsFor } from './faults.ts'
import { endlessRetries, persist, watchForRetry, whileSame } from './lasting.ts'
import { type Controls, type MoveDefinition, type Offer, onRequest, type Request } from './move.ts'
import { reshapingsOf } from './reshape.ts'
import { traitsOf, waitAskedOf } from './traits.ts'

const keepAliveMs = 15_000
const threeDaysMs = 3 * 86_400_000

export function failing(failure: Failure, telling: string): ReplyChange {
  return { apply: endedAt('before the reply', { type: 'fail', ...failure }), note: { telling } }
}

export const serverError = failing({ kind: 'server' }, 'the provider answers with a server error')

function allows({ faults }: Controls, kind: string): boolean {
  return faults?.includes(kind) ?? true
}

function faultsAt({ plan, entry }: Request, run: Controls): Fault[] {
  const retryAfterMs = waitAskedOf(entry.request, run.host.timing.retryAfterMs)
  const circumstances = { retryAfterMs, wrapped: run.state.wrapped, isBlind: !!run.machine.timeToAct }
  return faultsFor(plan, entry.request, circumstances).filter(({ kind }) => allows(run, kind))
}

function changeOf({ apply, telling, hasAllContent, isLate }: Fault, plan: Plan, { machine }: Controls): ReplyChange {
  const hold = isLate ? { blocks: blocksOf(plan).length, until: machine.timeToAct?.() } : undefined
  return { apply, note: { telling, hasAllContent }, hold }
}

export const fault: MoveDefinition = {
  kind: 'fault',
  needs: [],
  on: onRequest((request, run) =>
    faultsAt(request, run).map((one) => ({
      label: one.label,
      make(onRetry) {
        watchForRetry(request, run, onRetry)
        request.answer(changeOf(one, request.plan, run))
      },
    })),
  ),
}

/** Nothing has been received, so it is as safe to retry as the same error over HTTP. */
export const errorInStream: MoveDefinition = {
  kind: 'fault',
  needs: [],
  on: onRequest((request, run) => {
    const { stream, protocol } = request.entry.request
    if (!stream || protocol === 'model' || !allows(run, 'error')) return []
    const { apply, note } = failing({ kind: 'overloaded', inStream: true }, 'the stream begins with an overload error')
    return [
      {
        label: 'error before the reply',
        make: () => request.answer({ apply, note: { ...note, overHttp: 'overloaded' } }),
      },
    ]
  }),
}

/** A client's own retries absorb one fault, so the agent's handler runs only if the fault outlasts them. */
export const outage: MoveDefinition = {
  kind: 'outage',
  needs: [],
  on: onRequest((request, run) =>
    faultsAt(request, run)
      .filter(({ mayLast }) => mayLast)
      .map((one) => ({
        label: `lasting ${one.label}`,
        escalates: one.label,
        make() {
          const change = changeOf(one, request.plan, run)
          persist(run, { ...endlessRetries, next: whileSame(request, change) })
          request.answer(change)
        },
      })),
  ),
}

const overflow = failing({ kind: 'context_overflow' }, 'the provider answers that the context is too long')

export const overflows: MoveDefinition = {
  kind: 'outage',
  needs: [],
  on: onRequest((request, run) => {
    if (!allows(run, 'context_overflow') || request.entry.purpose === 'summary') return []
    const overflowing = (label: string, next: (entry: RequestEntry) => ReplyChange | undefined): Offer => ({
      label,
      make() {
        persist(run, { ...endlessRetries, next })
        request.answer(overflow)
      },
    })
    const forGood = overflowing('lasting context_overflow', ({ purpose, lane }) =>
      purpose !== 'summary' && lane === request.entry.lane ? overflow : undefined,
    )
    const withNoSummary = overflowing('context_overflow, and no summary', ({ purpose }) =>
      purpose === 'summary' ? serverError : undefined,
    )
    return request.entry.shown.calls.size > 0 ? [forGood, withNoSummary] : [forGood]
  }),
}

/** Whether this request's conversation has had a whole reply since this was called. */
function watchForReply({ entry }: Request, { state }: Controls): () => boolean {
  const from = state.ledger.length
  return () =>
    entriesOf(state.ledger.slice(from), 'reply').some(([{ whole, to }]) => whole && to.thread === entry.thread)
}

export const waitOfDays: MoveDefinition = {
  kind: 'outage',
  needs: ['cancel'],
  on: onRequest((request, run) => {
    if (!allows(run, 'rate_limit') || !run.user.isUnderWay || !waitAskedOf(request.entry.request, threeDaysMs))
      return []
    const change = failing(
      { kind: 'rate_limit', retryAfterMs: threeDaysMs },
      'the provider answers 429 and asks for a wait of 3 days',
    )
    const make = (): void => {
      const { crashes } = run.state
      const same = whileSame(request, change)
      // The user's patience, which ends this wait, does not outlive the process.
      persist(run, { ...endlessRetries, next: (...later) => (run.state.crashes > crashes ? 'over' : same(...later)) })
      request.answer(change)
      run.user.sitThrough({ of: 'backoff', what: 'a wait of 3 days' }, watchForReply(request, run))
    }
    return [{ label: 'rate_limit for days', make }]
  }),
}

/** Bytes keep coming, so no timeout on the socket ends it. */
export const onlyKeepAlives: MoveDefinition = {
  kind: 'outage',
  needs: ['cancel'],
  on: onRequest((request, run) => {
    const { stream, protocol } = request.entry.request
    if (!stream || !traitsOf({ protocol }).hasKeepAlives || !allows(run, 'stall') || !run.user.isUnderWay) return []
    const everyMs = Math.min(keepAliveMs, run.host.timing.giveUpMs / 4)
    const stalled = endedAt('before the reply', { type: 'cut', how: 'stall' })
    const apply = (plan: Plan): Plan => ({
      ...stalled(plan),
      shapes: ['keep-alives'],
      keepAliveTimer: (send) => run.machine.after(everyMs, send),
    })
    const make = (): void => {
      request.answer({ apply, note: { telling: 'the stream sends nothing but keep-alives' } })
      run.user.sitThrough({ of: 'stream', what: 'a stream that only sends keep-alives' }, watchForReply(request, run))
    }
    return [{ label: 'only keep-alives', make }]
  }),
}

/** Otherwise the code that runs when the last fallback fails is never run. */
export const allProvidersDown: MoveDefinition = {
  kind: 'outage',
  needs: ['idle'],
  on: onRequest((request, run) => {
    const make = (): void => {
      persist(run, { ...endlessRetries, next: () => serverError })
      request.answer(serverError)
    }
    return allows(run, 'server') && !request.entry.isAside ? [{ label: 'every provider is down', make }] : []
  }),
}

/** A fallback provider must take a history that another has written, with that one's reasoning and ids. */
export const providerGoesDown: MoveDefinition = {
  kind: 'outage',
  needs: [],
  on: onRequest((request, run) => {
    if (request.slots.length === 0 || !allows(run, 'server')) return []
    const { model, protocol } = request.entry.request
    const next = ({ request: later }: RequestEntry): ReplyChange | undefined =>
      later.model === model && later.protocol === protocol ? serverError : undefined
    const make = (): void => {
      persist(run, { ...endlessRetries, next })
      request.answer({
        apply: (plan) => withOwnMarks(plan, request),
        note: { telling: "with its provider's own reasoning and ids, and then that provider goes down" },
      })
    }
    return [{ label: 'provider goes down next', make }]
  }),
}

function withOwnMarks(plan: Plan, { entry, plan: due }: Request): Plan {
  return reshapingsOf(entry.request, due, false)
    .filter(([label]) => label === 'reasoning first' || label === 'long ids')
    .reduce((marked, [, { apply }]) => apply?.(marked) ?? marked, plan)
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
  on: onRequest((request, { state }) => {
    const { lane, position = 0 } = request.entry
    const offer = (label: string, telling: string, idOf: Parameters<typeof withIds>[1]): Offer => ({
      label,
      make: () => request.answer({ apply: (plan) => withIds(plan, idOf), note: { telling } }),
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
    return [...(request.slots.length > 1 ? [shared] : []), ...(earlier && request.slots.length > 0 ? [reused] : [])]
  }),
}
