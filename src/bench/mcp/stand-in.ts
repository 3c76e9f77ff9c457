// The stand-in: an MCP server for a script's `tools`, over Streamable HTTP.
//
// The official SDK reads and answers each message (protocol.ts, loaded on first use). This file keeps what lasts between
// messages: which sessions are lost, and which calls are under way. A session is only an id, so a client that outlives
// one mock can go on with the next. Each answer is one JSON body, whose status is open until the call has ended.
//
// Every call that fits its tool goes through a `Runner`. The explorer is one: it holds the call, and may fail it with a
// `ServerFault`.

import { randomUUID } from 'node:crypto'
import { field } from '../../model/fields.ts'
import { excerpt, messageOf } from '../../text/words.ts'
import type { ScriptTool } from '../script/format.ts'
import type { Client, Playback } from '../script/playback.ts'
import type { CallEntry } from '../script/tools.ts'
import { ServerFault } from './faults.ts'
import type * as Protocol from './protocol.ts'
import { errorResult, type Result, resultOf, textOf } from './results.ts'

export interface ServedCall {
  name: string
  args: Record<string, unknown>
  readOnly: boolean
  transport: 'http' | 'stdio'
  /** Aborted when the client cancels the call, or hangs up. No result reaches it after that. */
  signal: AbortSignal
  /** Gives the script's result. */
  run(): Promise<unknown>
}

export type Runner = (call: ServedCall) => Promise<unknown>

export interface Message {
  headers: Readonly<Record<string, string>>
  /** The parsed JSON. */
  body: unknown
}

export interface Answer {
  status: number
  headers: Record<string, string>
  text: string
}

export const sessionHeader = 'mcp-session-id'
/** Sent by `tableread mcp`, whose client knows of no HTTP. */
export const relayHeader = 'x-tableread-stdio'

let loading: Promise<typeof Protocol> | undefined

export function loadProtocol(): Promise<typeof Protocol> {
  loading ??= import('./protocol.ts')
  return loading
}

export function refusal(status: number, message: string, code = -32000): Answer {
  const text = JSON.stringify({ jsonrpc: '2.0', error: { code, message }, id: null })
  return { status, headers: { 'content-type': 'application/json' }, text }
}

const sessionNotFound = refusal(404, 'Session not found', -32001)

/** One HTTP request that is being answered. */
interface Exchange {
  session: string
  client: Client
  transport: ServedCall['transport']
  runner: Runner
  /** Answers in the SDK's place. With nothing, the connection is broken. */
  preempt(answer: Answer | undefined): void
}

export class StandIn {
  /** Called as each call gets its outcome. */
  onSettled: ((call: CallEntry) => void) | undefined
  readonly #playback: Playback
  readonly #live = new Set<string>()
  readonly #lost = new Set<string>()
  readonly #underWay = new Set<{ exchange: Exchange; id: unknown; aborter: AbortController }>()

  constructor(playback: Playback) {
    this.#playback = playback
  }

  /** Answers a POST. Undefined if the connection is to be broken, or the client has left. */
  async post(
    { headers, body }: Message,
    client: Client,
    runner: Runner = (call) => call.run(),
  ): Promise<Answer | undefined> {
    const isOpening = field(body, 'method') === 'initialize'
    const session = isOpening ? randomUUID() : (headers[sessionHeader] ?? '')
    if (this.#lost.has(session)) return sessionNotFound
    if (session) this.#live.add(session)
    const { promise, resolve } = Promise.withResolvers<Answer | undefined>()
    const transport = headers[relayHeader] ? 'stdio' : 'http'
    const exchange: Exchange = { session, client, transport, runner, preempt: resolve }
    client.gone.addEventListener('abort', () => resolve(undefined))
    const { respond } = await loadProtocol()
    const responding = respond(headers, body, this.#playback.script.tools, {
      call: (request) => this.#call(request, exchange),
      cancel: (id) => {
        for (const call of this.#underWay) if (call.exchange.session === session && call.id === id) call.aborter.abort()
      },
    }).then(async (response) => ({
      status: response.status,
      headers: { ...Object.fromEntries(response.headers), ...(isOpening && { [sessionHeader]: session }) },
      text: await response.text(),
    }))
    return Promise.race([promise, responding])
  }

  /** Answers a DELETE. */
  end(session: string): Answer {
    this.#live.delete(session)
    return this.#lost.has(session) ? sessionNotFound : { status: 200, headers: {}, text: '' }
  }

  async #call({ id, name, args, objection }: Protocol.Call, exchange: Exchange): Promise<Result> {
    const { toolCalls, requests, script } = this.#playback
    const entry: CallEntry = {
      number: toolCalls.length + 1,
      name,
      args,
      outcome: 'pending',
      afterRequest: requests.length,
    }
    this.#playback.noteCall(entry)
    const settle = (outcome: CallEntry['outcome'], result: Result): Result => {
      Object.assign(entry, { outcome, result: textOf(result) })
      this.#playback.noteOutcome(entry)
      this.onSettled?.(entry)
      return result
    }
    if (objection) return settle('rejected', errorResult(objection))
    const { result = 'Done.', readOnly = false } = script.tools.get(name) as ScriptTool
    const call = { exchange, id, aborter: new AbortController() }
    const { client, transport, runner } = exchange
    const signal = AbortSignal.any([call.aborter.signal, client.gone])
    const run = async (): Promise<unknown> => (typeof result === 'function' ? result(structuredClone(args)) : result)
    this.#underWay.add(call)
    try {
      const given = resultOf(await runner({ name, args, readOnly, transport, signal, run }))
      return settle(given.isError ? 'failed' : 'answered', given)
    } catch (error) {
      const failed = settle('failed', errorResult(messageOf(error)))
      if (error instanceof ServerFault) this.#suffer(error, exchange)
      return failed
    } finally {
      this.#underWay.delete(call)
      // MCP has no response to a cancelled request.
      if (signal.aborted) exchange.preempt({ status: 202, headers: {}, text: '' })
    }
  }

  #suffer(fault: ServerFault, { session, preempt }: Exchange): void {
    switch (fault.how) {
      case 'error result':
        return
      case 'protocol error':
        throw fault
      case 'status 500':
        return void preempt(refusal(500, excerpt(fault.message), -32603))
      case 'session lost':
        if (session) this.#lost.add(session)
        return void preempt(sessionNotFound)
      case 'reset':
        return void preempt(undefined)
      case 'death':
        for (const known of this.#live) this.#lost.add(known)
        for (const { exchange } of this.#underWay) exchange.preempt(undefined)
    }
  }
}
