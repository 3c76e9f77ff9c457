// All that an instance of an agent can ask of the world. A tool or a write asks for permission with `begin`, waits there
// for the explorer, and reports with `end`. Once its instance has crashed, the port answers nothing.

import { once } from 'node:events'
import type { Runner } from '../../bench/mcp/stand-in.ts'
import { ModelFront } from '../../bench/script/scripted-model.ts'
import type { Handler } from '../../bench/server/connection.ts'
import { RequestHandler } from '../../bench/server/handler.ts'
import { ModelError } from '../../model/errors.ts'
import type { ModelEvent, ModelRequest } from '../../model/model.ts'
import type { Calibration } from './calibration.ts'
import type { SentCall } from './calls.ts'
import { entriesOf, type ToolUse } from './ledger.ts'
import type { RequestContext, WorldModel } from './model.ts'
import type { Settled } from './state.ts'
import { type Disposition, never, type RunState, ranks } from './state.ts'

/** A call as the agent knows it. `args` may be the parsed value or its JSON. */
export interface CallReference {
  name: string
  args?: unknown
  callId?: string
}

export type CallOutcome = { tookEffect: true; result: unknown } | { tookEffect: false }

export type Work =
  /** `signal` is one that the agent has handed to the tool. */
  | {
      type: 'tool'
      name: string
      params: readonly unknown[]
      readOnly: boolean
      key: unknown
      signal?: AbortSignal
      transport?: ToolUse['transport']
    }
  | { type: 'write'; method: string; hasLanded: boolean; tear?(): void }

/** Run the work and report it with `end`, or else give the agent `instead`. */
export type Permission = { end(outcome: Settled): Promise<Settled> } | { instead: Promise<Settled> }

/** The script's order, whatever order the calls arrived in. */
function rankOf(call: SentCall | undefined): number {
  if (!call) return Number.MAX_SAFE_INTEGER
  const { lane, position, index } = call.slot
  return ranks.call + lane * 1e10 + Math.max(0, position) * 1000 + index
}

/** The provider's side of one run. It outlives a crash, as a real provider's stored responses do. */
export class Provider {
  readonly model: WorldModel
  #wire: RequestHandler | undefined
  #port: ModelFront | undefined

  constructor(model: WorldModel) {
    this.model = model
  }

  get wire(): RequestHandler {
    this.#wire ??= new RequestHandler(this.model.playback)
    return this.#wire
  }

  get port(): ModelFront {
    this.#port ??= new ModelFront(this.model.playback, 'scripted')
    return this.#port
  }
}

export interface PortSetup {
  calibration?: Calibration
  readOnly: readonly string[]
}

export class WorldPort {
  readonly #state: RunState
  readonly #provider: Provider
  readonly #setup: PortSetup
  readonly #running = new Set<ToolUse>()
  #runner: Runner | undefined
  #isCutOff = false

  constructor(state: RunState, provider: Provider, setup: PortSetup) {
    this.#state = state
    this.#provider = provider
    this.#setup = setup
  }

  cutOff(): void {
    this.#isCutOff = true
    for (const { call } of this.#running) if (call) call.slot.isInterrupted = true
  }

  set requestContext(requestContext: RequestContext) {
    this.#provider.model.requestContext = requestContext
  }

  /** The mock provider, on every wire protocol, and the script's tools at /mcp. */
  readonly handle: Handler = (incoming, connection) =>
    this.#isCutOff ? never() : this.#provider.wire.handle(incoming, connection, this.#runner)

  /** The same script, through the Model port. */
  async *stream(request: ModelRequest, signal: AbortSignal | undefined): AsyncGenerator<ModelEvent> {
    if (this.#isCutOff) await never()
    signal?.throwIfAborted()
    const aborter = new AbortController()
    const abort = (): void => aborter.abort(signal?.reason)
    const hangUp = (): void => aborter.abort(new ModelError('network', 'The connection was reset.'))
    signal?.addEventListener('abort', abort)
    try {
      yield* this.#provider.port.stream(request, aborter.signal, { gone: aborter.signal, hangUp })
    } finally {
      signal?.removeEventListener('abort', abort)
    }
  }

  /** The host will tell when this tool starts and ends. */
  wrap(name: string): void {
    this.#state.wrappedByAgent.add(name)
    this.#state.wrapped.add(name)
  }

  /** `runner` takes the calls of these tools, which the stand-in serves. */
  serve(names: Iterable<string>, runner: Runner): void {
    this.#runner = runner
    for (const name of names) {
      this.#state.wrapped.add(name)
      this.#state.served.add(name)
    }
  }

  begin(work: Work): Promise<Permission> {
    if (this.#isCutOff) return never()
    return work.type === 'tool' ? this.#beginTool(work) : this.#beginWrite(work)
  }

  /** What the agent hears of work that has ended. */
  #heard(outcome: Settled, disposition: Disposition): Promise<Settled> {
    if (disposition.type === 'run, then' && !this.#isCutOff) disposition.act()
    if (disposition.type === 'run, then' || this.#isCutOff) return never()
    if (disposition.type === 'run, then fail') return Promise.resolve({ error: { thrown: disposition.error } })
    const change = disposition.type === 'run' && !outcome.error && disposition.change
    return Promise.resolve(change ? { value: change(outcome.value) } : outcome)
  }

  #beginTool({ name, params, readOnly, key, signal, transport }: Extract<Work, { type: 'tool' }>): Promise<Permission> {
    const state = this.#state
    const call = state.calls.find(name, params, 'tool')
    const { madeUp, label = name } = call?.slot ?? {}
    const isHarmless = !!madeUp && !!call?.whole && !madeUp.flaw?.isIn(params)
    const isReadOnly = readOnly || isHarmless || this.#setup.readOnly.includes(name)
    const use: ToolUse = { label, name, params, call, readOnly: isReadOnly, key, wrapped: true, transport }
    state.record({ type: 'started', use, wasToldToStop: !!signal?.aborted })
    this.#running.add(use)
    if (call) {
      state.awaited.delete(call)
      call.slot.isInterrupted = false
    }
    const { promise, resolve } = Promise.withResolvers<Permission>()
    const decide = (disposition: Disposition): void => resolve(this.#permit(use, disposition, signal))
    const [point, moment] = [`tool ${label}`, `while ${label} is running`]
    state.add({
      type: 'tool',
      name: point,
      rank: rankOf(call),
      moment,
      use,
      decide,
      proceed: () => decide({ type: 'run' }),
    })
    if (transport) return promise
    const { onToolStart } = state
    state.onToolStart = undefined
    onToolStart?.()
    return promise
  }

  #permit(use: ToolUse, disposition: Disposition, signal: AbortSignal | undefined): Permission {
    const state = this.#state
    const { call } = use
    const end = (outcome: Settled): Promise<Settled> => {
      this.#running.delete(use)
      // MCP sends no result for a call that its client has given up.
      const delivered = disposition.type === 'run' && !this.#isCutOff && !(use.transport && signal?.aborted)
      if (outcome.error)
        state.record({ type: 'threw', use, error: outcome.error.thrown, injected: disposition.type === 'fail' })
      else
        state.record({ type: 'finished', use, result: outcome.value, delivered, isLengthened: 'change' in disposition })
      if (disposition.type === 'run, then fail' && !outcome.error)
        state.record({ type: 'threw', use, error: disposition.error, injected: false })
      if (call?.whole && !outcome.error) call.slot.landed = true
      return this.#heard(outcome, disposition)
    }
    if (disposition.type === 'fail') return { instead: end({ error: { thrown: disposition.error } }) }
    if (disposition.type === 'hang') {
      const aborted = signal?.aborted ? Promise.resolve() : signal ? once(signal, 'abort') : never()
      return { instead: aborted.then(() => end({ error: { thrown: signal?.reason } })) }
    }
    if (!call?.partial && (!call?.slot.madeUp || (call.slot.madeUp.flaw?.isForTool && !use.readOnly))) return { end }
    // A law is broken by the start, if at all. The real tool is spared a call that the script never made.
    const usual = this.#setup.calibration?.returns.get(call.slot.madeUp?.like ?? call.slot.key)
    return { instead: end({ value: usual ?? 'Done.' }) }
  }

  #beginWrite({ method, hasLanded, tear }: Extract<Work, { type: 'write' }>): Promise<Permission> {
    let isTorn = false
    const tearing = (): void => {
      isTorn = true
      tear?.()
    }
    return new Promise((resolve) => {
      const decide = (disposition: Disposition): void => {
        const end = (outcome: Settled): Promise<Settled> => this.#heard(outcome, disposition)
        if (!isTorn) this.#state.record({ type: disposition.type === 'fail' ? 'write_failed' : 'wrote', name: method })
        resolve(disposition.type === 'fail' ? { instead: end({ error: { thrown: disposition.error } }) } : { end })
      }
      const moment = hasLanded ? `just after ${method} is written` : `before ${method} is written`
      const proceed = (): void => decide({ type: 'run' })
      this.#state.add({
        type: 'write',
        name: `write ${method}`,
        rank: ranks.write,
        moment,
        method,
        hasLanded,
        tear: tear && tearing,
        decide,
        proceed,
      })
    })
  }

  /** Asks a person to approve a call. One who has said no says no again. `onRepeat` takes an answer that comes twice. */
  ask({ name, args, callId }: CallReference, onRepeat?: (approved: boolean) => void): Promise<boolean> {
    if (this.#isCutOff) return never()
    const state = this.#state
    const call = state.calls.find(name, [args], 'ask', callId)
    const label = call?.slot.label ?? name
    if (call) state.awaited.delete(call)
    const wasDenied = entriesOf(state.ledger, 'answered').some(([entry]) => entry.label === label && !entry.approved)
    state.record({ type: 'asked', label, name, call })
    return new Promise((resolve, reject) => {
      const answer = (approved: boolean): void => {
        state.record({ type: 'answered', label, name, call, approved })
        resolve(approved)
      }
      state.add({
        type: 'approval',
        name: `approval of ${label}`,
        rank: rankOf(call),
        moment: `while ${label} waits for approval`,
        label,
        wasDenied,
        proceed: () => answer(!wasDenied),
        deny: () => answer(false),
        fail(error) {
          state.record({ type: 'ask_failed', label })
          reject(error)
        },
        repeat: onRepeat && (() => this.#isCutOff || onRepeat(!wasDenied)),
      })
    })
  }

  /** Asks an operator, who knows the truth, whether an interrupted call took effect. */
  async outcomeOf({ name, args, callId }: CallReference): Promise<CallOutcome> {
    if (this.#isCutOff) return never()
    const { calls, ledger } = this.#state
    const slot = calls.find(name, [args], 'outcome', callId)?.slot
    const [landed] =
      entriesOf(ledger, 'finished').findLast(([{ use }]) => use.name === name && use.call?.slot === slot) ?? []
    return landed ? { tookEffect: true, result: landed.result } : { tookEffect: false }
  }
}
