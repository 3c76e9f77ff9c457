// One run's conversation with an agent: the user's commands as ACP messages, and its requests as approvals.

import type { RequestPermissionOutcome, RequestPermissionRequest, SessionUpdate } from '@agentclientprotocol/sdk'
import { messageOf } from '../../../text/words.ts'
import type { Settled } from '../../world/state.ts'
import type { ProgramInstance } from '../process/driver.ts'
import type { AcpClient, SessionListener } from './client.ts'
import { callAskedAbout, outcomeOf } from './permissions.ts'

const cancelled = { outcome: 'cancelled' } as const

export class Session implements SessionListener {
  readonly #client: AcpClient
  readonly #id: string
  readonly #instance: ProgramInstance
  #answer = ''
  /** Resolved by a cancel of the latest prompt. */
  #cancel = Promise.withResolvers<typeof cancelled>()
  #isCancelled = false

  constructor(client: AcpClient, id: string, instance: ProgramInstance) {
    this.#client = client
    this.#id = id
    this.#instance = instance
    client.sessions.set(id, this)
    instance.signal.addEventListener('abort', () => client.sessions.delete(id))
  }

  update(update: SessionUpdate): void {
    if (update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text')
      this.#answer += update.content.text
  }

  async permit(request: RequestPermissionRequest): Promise<RequestPermissionOutcome> {
    if (this.#isCancelled) return cancelled
    const { world, state } = this.#instance
    const answer = world.ask(callAskedAbout(request.toolCall, state))
    return Promise.race([answer.then((approved) => outcomeOf(approved, request)), this.#cancel.promise])
  }

  /** Only `end_turn` is a claim of success. */
  async prompt(text: string): Promise<Settled> {
    this.#answer = ''
    this.#isCancelled = false
    this.#cancel = Promise.withResolvers()
    try {
      const { stopReason } = await this.#client.call((agent) =>
        agent.request('session/prompt', { sessionId: this.#id, prompt: [{ type: 'text', text }] }),
      )
      if (stopReason === 'end_turn') return { value: this.#answer }
      return { error: { thrown: `it stopped with the reason "${stopReason}"` } }
    } catch (error) {
      return { error: { thrown: messageOf(error) } }
    }
  }

  /** The protocol has a client answer every open request for permission with `cancelled`, so nobody is asked any more. */
  async cancel(): Promise<Settled> {
    const { state } = this.#instance
    this.#isCancelled = true
    for (const operation of state.pending) if (operation.type === 'approval') state.remove(operation)
    // If the process has gone, the prompt says so.
    await this.#client.call((agent) => agent.notify('session/cancel', { sessionId: this.#id })).catch(() => {})
    this.#cancel.resolve(cancelled)
    return {}
  }
}
