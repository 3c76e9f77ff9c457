// Keeps the runs of one warm process apart. They share the mock's address, so whatever a run leaves going, such as a retry
// or a request for a title, could land in a later one. Two things can be told by their bytes, and are hung up on: a tool's
// call, because each session has its own MCP address, and a request that names an earlier session's directory, as those
// of coding agents do. For all else, a process that may still send something is not used again.

import { setTimeout as delay } from 'node:timers/promises'
import type { Handler } from '../../../bench/server/connection.ts'
import { entriesOf, has } from '../../world/ledger.ts'
import type { ProgramInstance } from '../process/driver.ts'

/** What the runs so far have shown of the agent, in any of its processes. */
export interface ObservedTraffic {
  /** A run has lingered for long enough to show the next. */
  isKnown: boolean
  /** It sends requests while no message is open. */
  strays: boolean
}

const lingerMs = { first: 1000, later: 20 }

export function toolsPathOf({ conversation }: ProgramInstance): string {
  return `/${conversation}/mcp`
}

function inJson(text: string): string {
  return JSON.stringify(text).slice(1, -1)
}

/** A cancel ends the message, and may leave its backoff or its wait running. */
function mayRetry({ state: { ledger }, cwd }: ProgramInstance): boolean {
  const isBroken = ledger.some((entry) => entry.type === 'stall' || (entry.type === 'reply' && !entry.whole))
  if (!isBroken || !has(ledger, 'cancel')) return false
  const main = entriesOf(ledger, 'request').filter(([{ isAside }]) => !isAside)
  return !main.every(([{ request }]) => JSON.stringify(request.raw?.body)?.includes(inJson(cwd)))
}

export class Traffic {
  readonly #observed: ObservedTraffic
  /** The directories of the sessions that have ended. */
  readonly #earlier: string[] = []
  #isInConversation = false
  /** Requests that name no directory, and have not had their answer. */
  #open = 0

  constructor(observed: ObservedTraffic) {
    this.#observed = observed
  }

  /** Stands between the site and a run, from before its session is made. */
  watch(instance: ProgramInstance): void {
    const { site, cwd } = instance
    const handle = site.handler as Handler
    // An agent may name the directory of its process in every session.
    const earlier = this.#earlier.filter((path) => path !== site.copy.path).map(inJson)
    const isWarm = this.#earlier.length > 0
    site.handler = async (incoming, client) => {
      const [path = ''] = incoming.target.split('?')
      if (path.endsWith('/mcp'))
        return ['/mcp', toolsPathOf(instance)].includes(path) ? handle(incoming, client) : client.hangUp()
      const body = Buffer.from(incoming.body ?? [])
      if (incoming.method !== 'POST' || body.includes(inJson(cwd))) return handle(incoming, client)
      if (earlier.some((directory) => body.includes(directory))) return client.hangUp()
      this.#observed.strays ||= !this.#isInConversation
      if (isWarm && !this.#isInConversation) return client.hangUp()
      this.#open++
      const gone = new Promise((resolve) => client.gone.addEventListener('abort', resolve))
      await Promise.race([handle(incoming, client), gone]).finally(() => this.#open--)
    }
  }

  /** A message is about to be sent. */
  begin(): void {
    this.#isInConversation = true
  }

  /** Ends a run. False if it may have left something going that a later run could not tell from its own. */
  async end(instance: ProgramInstance): Promise<boolean> {
    const observed = this.#observed
    this.#isInConversation = false
    this.#earlier.push(instance.cwd)
    await delay(observed.isKnown ? lingerMs.later : lingerMs.first)
    observed.isKnown = true
    return !observed.strays && this.#open === 0 && !mayRetry(instance)
  }
}
