import { randomBytes } from 'node:crypto'
import { excerpt, plural } from '../../text/words.ts'
import { compile } from '../script/compile.ts'
import type { Script } from '../script/format.ts'
import { Playback } from '../script/playback.ts'
import type { CapturedRequest } from '../script/request.ts'
import type { ToolCall } from '../script/tools.ts'
import { ControlError } from './control-error.ts'
import type { RemoteFunctions } from './control-functions.ts'
import { RequestHandler } from './handler.ts'
import { callRetention } from './retention.ts'

export const maxSessions = 1000
/** The session of the script that `serve` was started with. */
export const fileSessionId = 'default'

/** One playing of a script. Only those who were given its id can reach it. */
export interface Session {
  id: string
  playback: Playback
  handler: RequestHandler
  /** The script came from a client, and so may not make the server read a file. */
  isPosted: boolean
  functions?: RemoteFunctions
}

/** Told of each request, and each call of a script's tool, as it gets its outcome. */
type OnSettled = (id: string, settled: CapturedRequest | ToolCall) => void

export class Sessions {
  readonly #open = new Map<string, Session>()
  readonly #onSettled: OnSettled

  constructor(onSettled: OnSettled = () => {}) {
    this.#onSettled = onSettled
  }

  open(script: Script, id: string = randomBytes(16).toString('hex'), { isPosted = false } = {}): Session {
    if (this.#open.size >= maxSessions) {
      const message = `The server holds its limit of ${plural(maxSessions, 'session')}. Delete each one after its test.`
      throw new ControlError('too_many_sessions', message)
    }
    const playback = new Playback(compile(script))
    const session = { id, playback, handler: new RequestHandler(playback), isPosted }
    session.handler.onSettled = (request) => {
      this.#onSettled(id, request)
      session.handler.retain(request)
    }
    const retainCall = callRetention()
    session.handler.onEmbedded = retainCall
    session.handler.standIn.onSettled = (call) => {
      this.#onSettled(id, call)
      retainCall(call)
    }
    this.#open.set(id, session)
    return session
  }

  find(id: string): Session | undefined {
    return this.#open.get(id)
  }

  get(id: string): Session {
    const session = this.find(id)
    if (session) return session
    const message =
      id === fileSessionId
        ? 'tableread serve was started with no script. POST one to /_tableread/sessions, and use the URL it gives.'
        : `There is no session "${excerpt(id)}". It was deleted, or belongs to another server.`
    throw new ControlError('no_session', message)
  }

  close({ id, playback, handler, functions }: Session): void {
    this.#open.delete(id)
    playback.close()
    handler.close()
    functions?.close()
  }

  closeAll(): void {
    for (const session of this.#open.values()) this.close(session)
  }
}
