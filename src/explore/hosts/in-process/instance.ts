// An agent in this process: the `world` that it is built with, and the commands that it takes.

import { fetchOver } from '../../../bench/server/fetch-front.ts'
import { unservedMcpUrl } from '../../../bench/server/mock-provider.ts'
import type { Ability, Command, Instance } from '../../world/host.ts'
import type { CallReference, WorldPort } from '../../world/port.ts'
import type { Settled } from '../../world/state.ts'
import { never } from '../../world/state.ts'
import type { Agent, AgentMembers, ExploreOptions, World } from './api.ts'
import { checkDurable, checkTool, membersOf } from './options.ts'
import { type Context, currentContext, type Scope, within } from './scope.ts'

/** What an instance needs of its machine. */
export interface InstanceSetup {
  scope: Scope
  durable: World['durable']
  /** Tools that have been seen to ask the model. They are agents, and get virtual time from their start. */
  askingTools: Set<string>
  /** Keeps the explorer waiting for a tool's body, until what it gives is called. */
  beginTask(name: string): () => void
}

/** `fetch` refuses this port outright, so a client that escapes the world reaches nothing. */
const baseURL = 'http://127.0.0.1:9/v1'

export async function settledOf(work: () => unknown): Promise<Settled> {
  try {
    return { value: await work() }
  } catch (thrown) {
    return { error: { thrown } }
  }
}

/** Frameworks hand a tool its signal as a parameter, or in some options or context. */
function signalIn(values: readonly unknown[], depth = 0): AbortSignal | undefined {
  for (const value of values) {
    if (value instanceof AbortSignal) return value
    if (typeof value !== 'object' || value === null || Array.isArray(value) || depth > 2) continue
    const { signal, abortSignal, details, config } = value as Record<string, unknown>
    const found = signalIn([signal, abortSignal, details, config], depth + 1)
    if (found) return found
  }
  return undefined
}

function checked(call: CallReference, method: string): CallReference {
  if (typeof call?.name === 'string') return call
  throw new TypeError(`world.${method} takes the call, as { name, args }.`)
}

export class InProcessInstance implements Instance {
  readonly ready: Promise<void>
  readonly can = new Set<Ability>(['send', 'cancel'])
  agent: AgentMembers | undefined
  readonly #port: WorldPort
  readonly #setting: InstanceSetup
  readonly #forks: AgentMembers[] = []
  #aborter = new AbortController()

  constructor(build: ExploreOptions['agent'], port: WorldPort, setting: InstanceSetup) {
    const { scope } = setting
    this.#port = port
    this.#setting = setting
    const world = this.#world()
    scope.fetch = world.fetch
    port.requestContext = { isInsideTool: () => !!currentContext()?.onAsk }
    this.ready = scope.enter(async () => {
      const agent = membersOf(await build(world), '"agent"')
      this.agent = agent
      for (const ability of ['resume', 'steer', 'compact', 'fork'] as const) if (agent[ability]) this.can.add(ability)
      if (agent.handlesDuplicates) this.can.add('duplicate')
    })
  }

  #world(): World {
    const port = this.#port
    const overWire = fetchOver(port.handle)
    return {
      fetch(input, init) {
        currentContext()?.onAsk?.()
        return overWire(input, init)
      },
      baseURL,
      mcpURL: unservedMcpUrl,
      model: {
        name: 'scripted',
        stream(request, { signal } = {}) {
          currentContext()?.onAsk?.()
          return port.stream(request, signal)
        },
      },
      tool: (name, fn, options = {}) => {
        checkTool(name, fn, options)
        port.wrap(name)
        return async (...params) => {
          const { readOnly = false, idempotencyKey } = options
          const permission = await port.begin({
            type: 'tool',
            name,
            params,
            readOnly,
            key: idempotencyKey?.(...params),
            // Where a framework hands its tools no signal, they take that of `send` from a closure.
            signal: signalIn(params) ?? (/signal/i.test(String(fn)) ? this.#aborter.signal : undefined),
          })
          const run = (): Promise<Settled> => this.#runTool(name, () => fn(...params))
          const { value, error } = await ('end' in permission ? permission.end(await run()) : permission.instead)
          if (error) throw error.thrown
          return value as never
        }
      },
      durable: (key, create, options = {}) => {
        checkDurable(key, create, options)
        return this.#setting.durable(key, create, options)
      },
      // The agent may refuse an answer that it has already had.
      ask: async (call, onRepeat) =>
        port.ask(
          checked(call, 'ask'),
          typeof onRepeat === 'function'
            ? (approved) => this.#setting.scope.enter(() => settledOf(() => onRepeat(approved)))
            : undefined,
        ),
      outcomeOf: async (call) => port.outcomeOf(checked(call, 'outcomeOf')),
    }
  }

  /** A tool has real time, until it asks the model. From then on it is an agent, whose waits must cost nothing. */
  #runTool(name: string, body: () => unknown): Promise<Settled> {
    const { scope, askingTools, beginTask } = this.#setting
    const isReal = !askingTools.has(name)
    const endTask = isReal ? beginTask(`The tool ${name}`) : () => {}
    const onAsk = (): void => {
      askingTools.add(name)
      context.isReal = false
      endTask()
    }
    const context: Context = { scope, isReal, onAsk }
    return within(context, () => settledOf(body)).finally(endTask)
  }

  async command(command: Command): Promise<Settled> {
    const { scope } = this.#setting
    const outcome = await scope.enter(() => settledOf(() => this.#carryOut(command)))
    if (scope.dead) return never()
    if (command.type !== 'fork' || outcome.error) return outcome
    return { value: this.#forks.push(membersOf(outcome.value as Agent, '"fork"')) - 1 }
  }

  #carryOut(command: Command): unknown {
    const agent = this.agent as AgentMembers
    if (command.type === 'cancel') return this.#aborter.abort()
    if (command.type === 'steer') return agent.steer?.(command.text)
    if (!('id' in command)) return agent[command.type]?.()
    if (command.type !== 'duplicate') this.#aborter = new AbortController()
    const options = { signal: this.#aborter.signal, messageId: command.id }
    if (command.type === 'resume') return agent.resume?.(command.text, options)
    return ((command.type === 'send' && this.#forks[command.fork ?? -1]) || agent).send(command.text, options)
  }

  kill(): void {
    this.#setting.scope.end()
  }
}
