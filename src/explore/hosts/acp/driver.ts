// Drives an agent of the Agent Client Protocol, as an editor does. One process serves run after run, each in a new session
// whose directory is that run's copy of the workspace, and whose MCP server is the script's tools. A message is
// `session/prompt`, a cancel is `session/cancel`, and after a crash a new process is sent `session/load`.

import { fileURLToPath } from 'node:url'
import type { McpServer, NewSessionRequest } from '@agentclientprotocol/sdk'
import { type AgentName, presets } from '../../../bench/command/agents.ts'
import { messageOf } from '../../../text/words.ts'
import type { Gap } from '../../report.ts'
import type { Ability, Need } from '../../world/host.ts'
import type { RunState } from '../../world/state.ts'
import { type AgentConnection, afterCrash, type Driver, type ProgramInstance } from '../process/driver.ts'
import type { Site } from '../process/site.ts'
import { AcpClient } from './client.ts'
import { Session } from './session.ts'
import { type ObservedTraffic, Traffic, toolsPathOf } from './traffic.ts'

export interface AcpSetup {
  command: readonly string[]
  agent?: AgentName
}

interface WarmProcess {
  client: AcpClient
  traffic: Traffic
  sessions: number
}

/** An agent that cannot close a session keeps its memory and its processes. */
const limits = { sessions: 100, processes: 12 }

const laterRetries: Gap = {
  what: "the agent's later retries",
  why: 'Its preset allows one, since the rest would take minutes.',
  cure: 'Explore it as a command, which keeps them all.',
}

/** Every agent must take a server on stdio, and may take one over HTTP. */
function serversFor(instance: ProgramInstance, { capabilities }: AcpClient): McpServer[] {
  if (instance.state.served.size === 0) return []
  const [name, url] = ['tableread', instance.site.url + toolsPathOf(instance)]
  if (capabilities.mcpCapabilities?.http) return [{ type: 'http', name, url, headers: [] }]
  const bin = fileURLToPath(new URL('dist/cli/bin.js', import.meta.resolve('tableread/package.json')))
  return [{ name, command: process.execPath, args: [bin, 'mcp'], env: [{ name: 'TABLEREAD_MCP_URL', value: url }] }]
}

export class AcpDriver implements Driver {
  readonly sees = ['approvals'] as const
  readonly isWarm = true
  readonly bringsTools = true
  readonly gaps: readonly Gap[]
  readonly #command: readonly string[]
  readonly #warm = new WeakMap<Site, WarmProcess>()
  readonly #sessionIds = new WeakMap<RunState, string>()
  readonly #observed: ObservedTraffic = { isKnown: false, strays: false }

  constructor({ command, agent }: AcpSetup) {
    this.#command = command
    this.gaps = agent && presets[agent].acp?.retriesOnce ? [laterRetries] : []
  }

  lack(need: Need): Omit<Gap, 'what'> | undefined {
    if (need === 'resume') {
      return {
        why: 'The agent does not say that it can load a session.',
        cure: 'Give it session/load, and the capability loadSession.',
      }
    }
    if (need !== 'tools') return undefined
    return {
      why: 'The script has no tools to serve.',
      cure: 'Put tools in the script\'s "tools". The agent is given them.',
    }
  }

  async connect(instance: ProgramInstance): Promise<AgentConnection> {
    const warm = await this.#processFor(instance)
    const { client, traffic } = warm
    const { sessionId, failure } = await this.#open(instance, client)
    const session = new Session(client, sessionId, instance)
    return {
      can: new Set<Ability>(client.capabilities.loadSession ? ['send', 'cancel', 'resume'] : ['send', 'cancel']),
      async command(command) {
        if (command.type !== 'send' && command.type !== 'resume') return session.cancel()
        if (failure) return { error: { thrown: failure } }
        traffic.begin()
        return session.prompt(command.type === 'send' ? command.text : afterCrash)
      },
      async leave() {
        const isApart = await traffic.end(instance)
        if (client.capabilities.sessionCapabilities?.close && !failure)
          await client.call((agent) => agent.request('session/close', { sessionId }))
        const isWorn = ++warm.sessions >= limits.sessions || instance.site.descendants().length > limits.processes
        if (!isApart || isWorn) throw new Error('The next run needs a new process.')
      },
    }
  }

  async #processFor(instance: ProgramInstance): Promise<WarmProcess> {
    const { site, timeoutMs } = instance
    const kept = this.#warm.get(site)
    if (kept?.client.isAlive && !this.#observed.strays) {
      kept.traffic.watch(instance)
      return kept
    }
    await site.kill()
    const traffic = new Traffic(this.#observed)
    traffic.watch(instance)
    instance.signal.throwIfAborted()
    const warm = { client: await AcpClient.start(site, this.#command, timeoutMs), traffic, sessions: 0 }
    this.#warm.set(site, warm)
    return warm
  }

  /** A session that cannot be made is bad input. One that cannot be loaded after a crash is a finding. */
  async #open(instance: ProgramInstance, client: AcpClient): Promise<{ sessionId: string; failure?: string }> {
    const { state, site, cwd, timeoutMs } = instance
    const place: NewSessionRequest = { cwd, mcpServers: serversFor(instance, client) }
    const known = this.#sessionIds.get(state)
    if (known !== undefined) {
      const failure = await client
        .call((agent) => agent.request('session/load', { ...place, sessionId: known }), timeoutMs)
        .then(
          () => undefined,
          (error) => `it was sent "session/load", and ${messageOf(error)}`,
        )
      return { sessionId: known, failure }
    }
    const sessionId = await client
      .call((agent) => agent.request('session/new', place), timeoutMs)
      .then((answer) => answer?.sessionId ?? Promise.reject(new Error('its answer had no sessionId')))
      .catch((error) => {
        throw site.failure(
          `The agent starts no session. It was sent "session/new", and ${messageOf(error)}.`,
          'It must need no login, and take its key and base URL from the environment. A coding agent needs --agent.',
        )
      })
    this.#sessionIds.set(state, sessionId)
    return { sessionId }
  }
}
