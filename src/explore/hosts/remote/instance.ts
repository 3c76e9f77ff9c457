// One instance of an agent in the client's process. Commands go out as events, and what it asks goes to its port.

import type { Ability, Command, Instance } from '../../world/host.ts'
import type { Permission, WorldPort } from '../../world/port.ts'
import type { RunState, Settled } from '../../world/state.ts'
import { settledOf } from '../in-process/instance.ts'
import { incomingOf, RemoteConnection } from './connection.ts'
import type { Link } from './link.ts'
import {
  errorOf,
  type InstanceMessage,
  type RemoteEvent,
  type RemoteWork,
  remoteErrorOf,
  type SubjectSetup,
  settledFrom,
} from './protocol.ts'

/** For `tableread contracts`, whose tools are the engine's own. */
export interface StockSetup {
  setup: SubjectSetup
  /** Undefined for a tool that is the agent's own. */
  bodyOf(name: string): ((...params: unknown[]) => unknown) | undefined
  /** Hears all that the instance does. */
  watch(message: InstanceMessage): void
}

type MessageOf<Type> = Extract<InstanceMessage, { type: Type }>

export class RemoteInstance implements Instance {
  readonly id: number
  readonly can = new Set<Ability>()
  readonly #link: Link
  readonly #port: WorldPort
  readonly #state: RunState
  readonly #stock: StockSetup | undefined
  readonly #built = Promise.withResolvers<void>()
  readonly ready = this.#built.promise
  readonly #commands = new Map<number, (outcome: Settled) => void>()
  /** What an `abort` does to each request and each call of a tool. */
  readonly #aborts = new Map<number, () => void>()
  readonly #ends = new Map<number, (outcome: Settled) => void>()
  /** A cancel cannot interrupt these tools. It only ends one that would never answer. */
  readonly #blocking: AbortController[] = []
  #isDead = false

  constructor(link: Link, port: WorldPort, state: RunState, stock: StockSetup | undefined) {
    this.id = link.newId()
    this.#link = link
    this.#port = port
    this.#state = state
    this.#stock = stock
    link.send({ type: 'start', instance: this.id, setup: stock?.setup })
  }

  readonly #send = (event: RemoteEvent): void => {
    if (!this.#isDead) this.#link.send(event)
  }

  command(command: Command): Promise<Settled> {
    const id = this.#link.newId()
    this.#send({ type: 'command', instance: this.id, id, command })
    if (command.type === 'cancel') for (const aborter of this.#blocking.splice(0)) aborter.abort()
    return new Promise((resolve) => this.#commands.set(id, resolve))
  }

  kill(): void {
    this.#send({ type: 'kill', instance: this.id })
    this.#isDead = true
  }

  hear(message: InstanceMessage): unknown {
    this.#stock?.watch(message)
    switch (message.type) {
      case 'request':
        return this.#request(message)
      case 'ready':
        for (const ability of message.can) this.can.add(ability)
        return message.error ? this.#built.reject(errorOf(message.error)) : this.#built.resolve()
      case 'settled':
        return this.#isDead ? undefined : this.#commands.get(message.id)?.(settledFrom(message))
      case 'wrap':
        return this.#port.wrap(message.name)
      case 'begin':
        return void this.#begin(message.id, message.work)
      case 'end':
        return this.#ends.get(message.id)?.(settledFrom(message))
      case 'abort':
        return this.#isDead ? undefined : this.#aborts.get(message.id)?.()
      case 'ask': {
        const { id, call, takesRepeats } = message
        const onRepeat = (approved: boolean): void => this.#send({ type: 'repeat', id, approved })
        return void this.#tell(
          id,
          settledOf(() => this.#port.ask(call, takesRepeats ? onRepeat : undefined)),
        )
      }
      case 'outcomeOf':
        return void this.#tell(
          message.id,
          settledOf(() => this.#port.outcomeOf(message.call)),
        )
    }
  }

  /** False if it is no model's, and the client is to send it itself. */
  #request(message: MessageOf<'request'>): boolean {
    const incoming = incomingOf(message)
    if (!incoming) return false
    const connection = new RemoteConnection(message.id, this.#send)
    this.#aborts.set(message.id, () => connection.abort())
    this.#port.requestContext = { isInsideTool: () => message.isInsideTool }
    this.#port.handle(incoming, connection).catch((error) => {
      this.#state.mistake ??= { error }
    })
    return true
  }

  async #tell(id: number, settling: Promise<Settled>): Promise<void> {
    const { value, error } = await settling
    this.#send({ type: 'outcome', id, ...(error ? { error: remoteErrorOf(error.thrown) } : { value }) })
  }

  async #begin(id: number, work: RemoteWork): Promise<void> {
    const asked = work.type === 'tool' ? this.#beginTool(id, work) : this.#port.begin({ ...work, hasLanded: false })
    const permission = await asked
    if ('instead' in permission) return this.#tell(id, permission.instead)
    const body = work.type === 'tool' && this.#stock?.bodyOf(work.name)
    if (body) return this.#tell(id, permission.end({ value: body(...work.params) }))
    this.#send({ type: 'permit', id })
    const own = await new Promise<Settled>((resolve) => this.#ends.set(id, resolve))
    const heard = await permission.end(own)
    // The client still has the real value or error, of which this side saw only a copy.
    if (heard === own) this.#send({ type: 'proceed', id })
    else await this.#tell(id, Promise.resolve(heard))
  }

  /** A call that is cancelled while it waits has no effect. It ends as one that never answered would. */
  #beginTool(id: number, work: Extract<RemoteWork, { type: 'tool' }>): Promise<Permission> {
    const state = this.#state
    const aborter = new AbortController()
    const before = state.pending
    const permission = this.#port.begin({ ...work, key: work.key ?? undefined, signal: aborter.signal })
    const operation = state.pending.find((other) => !before.includes(other))
    if (work.isBlocking) this.#blocking.push(aborter)
    this.#aborts.set(id, () => {
      aborter.abort()
      if (operation?.type !== 'tool' || !state.pending.includes(operation)) return
      state.remove(operation)
      operation.decide({ type: 'hang' })
    })
    return permission
  }
}
