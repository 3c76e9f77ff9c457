// Drives a program that is a chat server. It is started for each run, and each message is a POST to it. A cancel is the
// client hanging up. After a crash the server is started again, and the client sends its message once more.

import { once } from 'node:events'
import { connect } from 'node:net'
import { setTimeout as delay } from 'node:timers/promises'
import { listenOn } from '../../../bench/server/http-front.ts'
import { isObject } from '../../../model/fields.ts'
import { excerpt, messageOf, plural } from '../../../text/words.ts'
import type { Ability } from '../../world/host.ts'
import type { RunState, Settled } from '../../world/state.ts'
import { type ChatClient, OwnBodyClient, UseChatClient } from './chat-clients.ts'
import { type AgentConnection, type Driver, OptionError, type ProgramInstance } from './driver.ts'
import { type Child, filled, statusOf } from './site.ts'

export interface ServerSetup {
  command: readonly string[]
  url: string
  body?: string | object
  jobs?: number
  spell(option: string): string
}

const loopback = /^(localhost|127(\.\d+){3}|\[::1\])$/
const lookEveryMs = 25
/** For what the server has already sent to be read, so that the client holds the same in every run. */
const readingMs = 50
/** For a server that has dropped its connections to be seen to have exited. */
const exitMs = 500

function checkUrl({ url, jobs = 1, spell }: ServerSetup): void {
  const [one, other] = ['1', '2'].map((value) => URL.parse(filled(url, { port: value, conversation: value })))
  if (one?.protocol !== 'http:' || !loopback.test(one.hostname) || one.hostname !== other?.hostname || one.username)
    throw new OptionError(
      `${spell('url')} must be http on loopback, such as 'http://127.0.0.1:{port}/api/chat'. The server is started here, and crashed.`,
    )
  if (jobs > 1 && one.port === other.port)
    throw new OptionError(`Runs side by side cannot share a port. Write {port} in ${spell('url')}, and listen on PORT.`)
}

function templateOf({ body, spell }: ServerSetup): object | undefined {
  if (body === undefined) return undefined
  const example = `'{"id":"{conversation}","text":"{message}"}'`
  let template: unknown = body
  try {
    if (typeof body === 'string') template = JSON.parse(body)
  } catch (error) {
    throw new OptionError(`${spell('body')} must be JSON, as in ${example}: ${excerpt(messageOf(error), 200)}`)
  }
  if ((isObject(template) || Array.isArray(template)) && JSON.stringify(template).includes('{message}')) return template
  throw new OptionError(`${spell('body')} needs {message} in one of its strings, as in ${example}.`)
}

async function isListening({ hostname, port }: URL): Promise<boolean> {
  const socket = connect({ host: hostname.replace(/[[\]]/g, ''), port: Number(port || 80) })
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy())
}

async function freePort(): Promise<string> {
  const listener = await listenOn(async (_, connection) => connection.hangUp())
  await listener.close()
  return new URL(listener.url).port
}

export class ServerDriver implements Driver {
  readonly hangsUp = true
  readonly #setup: ServerSetup
  readonly #template: object | undefined
  /** A client outlives its server's crash. */
  readonly #clients = new WeakMap<RunState, ChatClient>()

  constructor(setup: ServerSetup) {
    checkUrl(setup)
    this.#setup = setup
    this.#template = templateOf(setup)
  }

  async connect(instance: ProgramInstance): Promise<AgentConnection> {
    const { site, state, conversation } = instance
    const { command, spell } = this.#setup
    const url = new URL(filled(this.#setup.url, { port: await freePort(), conversation }))
    // What listens there is somebody else's, and must get no message.
    if (await isListening(url))
      throw new OptionError(
        `Something already listens on ${url.host}. Stop it, or write {port} in ${spell('url')} and listen on PORT.`,
      )
    instance.signal.throwIfAborted()
    const port = url.port || '80'
    const server = await site.launch(command, { values: { port, conversation }, env: { PORT: port } })
    await this.#awaitPort(url, server, instance)
    const client =
      this.#clients.get(state) ??
      (this.#template ? new OwnBodyClient(this.#template, conversation) : new UseChatClient(conversation, spell))
    this.#clients.set(state, client)
    let hangUp = new AbortController()
    return {
      can: new Set<Ability>(['send', 'cancel', 'resume']),
      command: async (command) => {
        if (command.type !== 'send' && command.type !== 'resume') {
          const own = hangUp
          await delay(readingMs)
          own.abort()
          return {}
        }
        hangUp = new AbortController()
        const signal = AbortSignal.any([hangUp.signal, instance.signal])
        return this.#post(url, client, client.bodyFor(command), server, signal)
      },
    }
  }

  async #awaitPort(url: URL, server: Child, { site, timeoutMs, signal }: ProgramInstance): Promise<void> {
    const { spell } = this.#setup
    const cure = `It must listen where ${spell('url')} says. It is given that port as PORT, and for {port} in its command.`
    const until = performance.now() + timeoutMs
    while (!(await isListening(url))) {
      const exit = await Promise.race([server.exited, delay(lookEveryMs, undefined, { signal })])
      if (exit) throw site.failure(`The server stopped (${statusOf(exit)}) before it listened on ${url.host}.`, cure)
      if (performance.now() > until)
        throw site.failure(`The server did not listen on ${url.host} in ${plural(timeoutMs / 1000, 'second')}.`, cure)
    }
  }

  async #post(url: URL, client: ChatClient, body: unknown, server: Child, signal: AbortSignal): Promise<Settled> {
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }
    try {
      // A redirect might lead off loopback.
      const response = await fetch(url, { ...request, signal, redirect: 'manual' })
      if (response.ok) return { value: await client.read(response) }
      const text = excerpt((await response.text()).trim(), 200)
      return { error: { thrown: `status ${response.status}${text && ` (${text})`}` } }
    } catch (thrown) {
      if (thrown instanceof OptionError) throw thrown
      const isBroken = !signal.aborted && thrown instanceof TypeError
      const exit = isBroken && (await Promise.race([server.exited, delay(exitMs)]))
      if (!exit) return { error: { thrown } }
      const { complaint, stderr } = server.output.end()
      const message = `the server has stopped, with ${statusOf(exit)}${complaint ? ` (${complaint})` : ''}`
      return { error: { thrown: Object.assign(new Error(message), { stderr }) } }
    }
  }
}
