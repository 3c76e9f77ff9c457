// The engine's end of the line to a client. The two take turns: the client sends one message, and the engine sends one
// reply, with the events that have gathered since the last. Only the reply to `idle` is held back, until there is
// something for the client to do. So neither side ever acts while the other does, and no race decides an order.

import { createInterface } from 'node:readline'
import type { Readable, Writable } from 'node:stream'
import { nextLoopTurn } from '../../../bench/script/real-timers.ts'
import { sdkVariables } from '../../../bench/server/sdk-variables.ts'
import { parseObject } from '../../../model/fields.ts'
import { excerpt } from '../../../text/words.ts'
import { baseOrigin, routeKind } from './connection.ts'
import {
  errorOf,
  type IdleMessage,
  type Message,
  type Outcome,
  protocolVersion,
  type RemoteEvent,
  type Reply,
  type RunMessage,
} from './protocol.ts'

/** The run that is being played. */
export interface Listener {
  now(): number
  /** Gives the reply's `answer`. */
  hear(message: RunMessage | IdleMessage): unknown
}

/** The client has gone, or has broken the protocol. */
export class LinkError extends Error {
  override readonly name = 'LinkError'
}

type Job = Extract<Message, { type: 'search' | 'subject' }>

export class Link {
  listener: Listener | undefined
  /** Rejects when the client's output ends. */
  readonly ended: Promise<never>
  readonly #output: Writable
  readonly #calls = new Map<number, (outcome: Outcome) => void>()
  #events: RemoteEvent[] = []
  #isHeld = false
  #onIdle: (() => void)[] = []
  #lastId = 0

  constructor(input: Readable, output: Writable, onJob: (job: Job) => void) {
    this.#output = output
    this.ended = this.#read(input, onJob)
  }

  async #read(input: Readable, onJob: (job: Job) => void): Promise<never> {
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      const message = parsed(line)
      if (message.type === 'idle') {
        this.listener?.hear(message)
        this.#isHeld = true
        if (this.#events.length > 0) this.#reply()
        else for (const resolve of this.#onIdle.splice(0)) resolve()
        continue
      }
      const answer =
        message.type === 'search' || message.type === 'subject' ? void onJob(message) : this.#answer(message)
      // All that the message has set going in the world comes to rest within one turn.
      await nextLoopTurn()
      this.#reply(answer)
    }
    throw new LinkError('The client has ended.')
  }

  #answer(message: Exclude<Message, Job | IdleMessage>): unknown {
    if (message.type === 'hello')
      return { version: protocolVersion, baseURL: `${baseOrigin}/v1`, env: sdkVariables(baseOrigin) }
    if (message.type === 'route') {
      const kind = routeKind(message.method, message.url)
      return kind !== 'other' && kind
    }
    if (message.type !== 'returned') return this.listener?.hear(message)
    this.#calls.get(message.id)?.(message)
    return void this.#calls.delete(message.id)
  }

  #reply(answer?: unknown): void {
    const reply: Reply = { now: this.listener?.now() ?? Date.now(), events: this.#events, answer }
    this.#events = []
    this.#isHeld = false
    this.#output.write(`${JSON.stringify(reply)}\n`)
  }

  newId(): number {
    return ++this.#lastId
  }

  /** It goes out with the next reply. */
  send(event: RemoteEvent): void {
    this.#events.push(event)
  }

  /** Sends what has gathered, if the client is waiting for it. */
  flush(): void {
    if (this.#isHeld && this.#events.length > 0) this.#reply()
  }

  /** Resolves when the client has acted on every event, and can do no more. */
  async untilIdle(): Promise<void> {
    await nextLoopTurn()
    this.flush()
    if (!this.#isHeld) await new Promise<void>((resolve) => this.#onIdle.push(resolve))
  }

  /** Calls one of the client's functions. */
  async call(name: string, argument: unknown): Promise<unknown> {
    const id = this.newId()
    const returned = new Promise<Outcome>((resolve) => this.#calls.set(id, resolve))
    this.send({ type: 'call', id, function: name, argument })
    this.flush()
    const { value, error } = await returned
    if (error) throw errorOf(error)
    return value
  }
}

function parsed(line: string): Message {
  const message = parseObject(line)
  if (typeof message?.type === 'string') return message as Message
  throw new LinkError(`Each line must be a JSON object with a "type", and this is not: ${excerpt(line)}`)
}
