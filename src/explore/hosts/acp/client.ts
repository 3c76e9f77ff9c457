// One process of an agent, and the client's end of the protocol on its stdin and stdout.

import { PassThrough, Readable, Writable } from 'node:stream'
import {
  type AgentCapabilities,
  type AnyMessage,
  type ClientContext,
  client,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
  type RequestPermissionOutcome,
  type RequestPermissionRequest,
  type SessionUpdate,
} from '@agentclientprotocol/sdk'
import { field } from '../../../model/fields.ts'
import { excerpt, messageOf, plural } from '../../../text/words.ts'
import { type Child, type Site, statusOf } from '../process/site.ts'

/** Takes what the agent sends about one session. */
export interface SessionListener {
  update(update: SessionUpdate): void
  permit(request: RequestPermissionRequest): Promise<RequestPermissionOutcome>
}

const [newline, brace] = Buffer.from('\n{')

/** Sorts stdout line by line. The SDK would answer a banner or a usage text with errors, and show it to nobody. */
function sortingLines(onJson: (bytes: Buffer) => void, onText: (bytes: Buffer) => void): (chunk: Buffer) => void {
  let take: typeof onJson | undefined
  return (chunk) => {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(newline as number, start) + 1
      take ??= chunk[start] === brace ? onJson : onText
      take(chunk.subarray(start, end || undefined))
      if (end) take = undefined
      start = end || chunk.length
    }
  }
}

function describe(error: RequestError): string {
  const details =
    typeof error.data === 'string' ? error.data : (field(error.data, 'details') ?? field(error.data, 'message'))
  return excerpt(typeof details === 'string' ? `${error.message} (${details})` : error.message, 300)
}

export class AcpClient {
  readonly sessions = new Map<string, SessionListener>()
  capabilities: AgentCapabilities = {}
  readonly #child: Child
  readonly #agent: ClientContext
  readonly #closed: AbortSignal
  #hasExited = false

  private constructor(child: Child, stdout: PassThrough, log: (text: string) => void) {
    const stdin = Writable.toWeb(child.stdin as Writable) as WritableStream<Uint8Array>
    const { readable, writable } = ndJsonStream(stdin, Readable.toWeb(stdout) as ReadableStream<Uint8Array>)
    const withoutLogs = new TransformStream<AnyMessage, AnyMessage>({
      transform: (message, next) => (message.jsonrpc ? next.enqueue(message) : log(`${JSON.stringify(message)}\n`)),
    })
    const connection = client({ name: 'tableread' })
      .onNotification('session/update', ({ params }) => this.sessions.get(params.sessionId)?.update(params.update))
      .onRequest('session/request_permission', async ({ params }) => ({
        outcome: (await this.sessions.get(params.sessionId)?.permit(params)) ?? { outcome: 'cancelled' },
      }))
      .connect({ writable, readable: readable.pipeThrough(withoutLogs) })
    this.#child = child
    this.#agent = connection.agent
    this.#closed = connection.signal
    void child.exited.then(() => {
      this.#hasExited = true
      stdout.end()
    })
  }

  /** Rejects with a `StartError` unless the program answers `initialize`. */
  static async start(site: Site, command: readonly string[], timeoutMs: number): Promise<AcpClient> {
    const stdout = new PassThrough()
    const log = (text: Buffer | string): void => site.output.stdout.write(Buffer.from(text))
    const onStdout = sortingLines((bytes) => stdout.writable && stdout.write(bytes), log)
    const started = new AcpClient(await site.launch(command, { onStdout }), stdout, log)
    const { protocolVersion, agentCapabilities } = await started
      .call((agent) => agent.request('initialize', { protocolVersion: PROTOCOL_VERSION }), timeoutMs)
      .then((answer) => answer ?? Promise.reject(new Error('its answer was empty')))
      .catch((error) => {
        throw site.failure(
          `The program does not speak ACP. It was sent "initialize", and ${messageOf(error)}.`,
          'Give the command that an editor would start, such as "gemini --acp".',
        )
      })
    if (protocolVersion !== PROTOCOL_VERSION) {
      throw site.failure(
        `The program speaks version ${excerpt(String(protocolVersion))} of ACP, and tableread speaks version ${PROTOCOL_VERSION}.`,
        'Use a release of the agent that speaks that one.',
      )
    }
    started.capabilities = agentCapabilities ?? {}
    return started
  }

  get isAlive(): boolean {
    return !this.#hasExited && !this.#closed.aborted
  }

  /** The message of a rejection is a clause that says what the agent did, as in "it ended (exit status 1)". */
  async call<Answer>(send: (agent: ClientContext) => Promise<Answer>, timeoutMs?: number): Promise<Answer> {
    const late = Promise.withResolvers<never>()
    const giveUp = (): void =>
      late.reject(new Error(`it gave no answer in ${plural((timeoutMs ?? 0) / 1000, 'second')}`))
    const timer = timeoutMs && setTimeout(giveUp, timeoutMs)
    const explained = async (error: unknown): Promise<never> => {
      if (error instanceof RequestError) throw new Error(`it answered with the error "${describe(error)}"`)
      if (this.isAlive || field(error, 'name') === 'MessageTooLargeError') throw error
      throw new Error(`its process ended (${statusOf(await this.#child.exited)})`)
    }
    return Promise.race([send(this.#agent).catch(explained), late.promise]).finally(() => clearTimeout(timer))
  }
}
