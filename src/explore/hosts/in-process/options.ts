import { didYouMean, excerpt } from '../../../text/words.ts'
import { lawNames, type MoveKind, moveKinds } from '../../report.ts'
import type { Ability } from '../../world/host.ts'
import type { Agent, AgentMembers, ExploreOptions } from './api.ts'

const optionNames = [
  ...[
    'script',
    'tools',
    'saveScript',
    'agent',
    'input',
    'inject',
    'disruptions',
    'maxRuns',
    'maxSeconds',
    'signal',
    'seed',
  ],
  ...['needsApproval', 'readOnly', 'waive', 'check', 'replay'],
  ...['known', 'updateKnown', 'name', 'junit', 'html', 'shard'],
]

/** A misspelt name would make a search that checks less than its author thinks. */
export function demandKnown(given: readonly string[], known: readonly string[], what: string): void {
  const unknown = given.find((name) => !known.includes(name))
  if (unknown === undefined) return
  const name = String(unknown)
  throw new TypeError(
    `explore has no ${what} "${excerpt(name)}".${didYouMean(name, known)} It has: ${known.join(', ')}.`,
  )
}

export function demandType(value: unknown, type: 'string' | 'boolean' | 'function', what: string): void {
  if (value !== undefined && typeof value !== type) throw new TypeError(`${what} must be a ${type}.`)
}

export function demandStrings(list: unknown, name: string): void {
  if (list === undefined) return
  if (!Array.isArray(list) || list.some((entry) => typeof entry !== 'string'))
    throw new TypeError(`"${name}" must be a list of strings.`)
}

export function checkOptions(options: ExploreOptions): void {
  if (typeof options?.agent !== 'function')
    throw new TypeError('explore needs { agent }, where agent is (world) => agent, or { script, command }.')
  if (options.agent.length > 1)
    throw new TypeError(
      '"agent" builds the agent, as (world) => (input, { signal }) => Promise. It is not the agent itself.',
    )
  checkSearchOptions(options)
}

/** The options that every host has. `ownNames` are its others. */
export function checkSearchOptions(options: Omit<ExploreOptions, 'agent'>, ownNames: readonly string[] = []): void {
  demandKnown(Object.keys(options), [...optionNames, ...ownNames], 'option')
  demandType(options.saveScript, 'string', '"saveScript"')
  // A script that failed to load must not turn into a search of something else.
  if ('script' in options && options.script === undefined)
    throw new TypeError('"script" is undefined. Leave it out to have one made up.')
  if (options.script !== undefined && (options.tools ?? options.saveScript) !== undefined)
    throw new TypeError(
      '"tools" and "saveScript" are for a search with no "script". A written script may call any tool.',
    )
  demandType(options.input, 'string', '"input"')
  demandType(options.check, 'function', '"check"')
  for (const name of ['inject', 'waive', 'needsApproval', 'readOnly', 'replay', 'tools'] as const)
    demandStrings(options[name], name)
  if (options.signal !== undefined && typeof options.signal?.aborted !== 'boolean')
    throw new TypeError('"signal" must be an AbortSignal.')
  const { maxSeconds = 1 } = options
  if (typeof maxSeconds !== 'number' || !(maxSeconds > 0))
    throw new RangeError('"maxSeconds" must be a number above 0.')
  demandKnown(options.inject ?? [], moveKinds, 'move')
  demandKnown(options.waive ?? [], lawNames, 'law')
  for (const [name, least] of [
    ['disruptions', 0],
    ['maxRuns', 1],
    ['seed', 0],
  ] as const) {
    const value = options[name] ?? least
    if (!(Number.isInteger(value) || value === Infinity) || value < least)
      throw new RangeError(`"${name}" must be a whole number, ${least} or more.`)
  }
}

const membersNeeded: Partial<Record<MoveKind, Ability & keyof AgentMembers>> = {
  crash: 'resume',
  steer: 'steer',
  compact: 'compact',
  fork: 'fork',
}

export function membersOf(agent: Agent, source: string): AgentMembers {
  if (typeof agent === 'function') return { send: agent }
  if (typeof agent?.send !== 'function')
    throw new TypeError(`${source} must return a function (input, { signal }) => Promise, or an object with "send".`)
  for (const member of [...Object.values(membersNeeded), 'close'] as const)
    demandType(agent[member], 'function', `The agent's "${member}"`)
  return agent
}

export function checkDurable(key: unknown, create: unknown, options: { reads?: unknown }): void {
  if (typeof key !== 'string' || typeof create !== 'function')
    throw new TypeError('world.durable takes a key and a function.')
  demandKnown(Object.keys(options), ['reads'], 'store option')
  demandStrings(options.reads, 'reads')
}

export function checkTool(name: unknown, fn: unknown, options: { readOnly?: unknown; idempotencyKey?: unknown }): void {
  if (typeof name !== 'string' || typeof fn !== 'function')
    throw new TypeError('world.tool takes a name and a function.')
  demandKnown(Object.keys(options), ['readOnly', 'idempotencyKey'], 'tool option')
  demandType(options.readOnly, 'boolean', `"readOnly" of ${excerpt(name)}`)
  demandType(options.idempotencyKey, 'function', `"idempotencyKey" of ${excerpt(name)}`)
}

/** What can be checked only once the agent has been built. */
export function checkAgainstAgent(
  options: ExploreOptions,
  can: ReadonlySet<Ability>,
  tools: ReadonlySet<string>,
): void {
  for (const kind of options.inject ?? []) {
    const member = membersNeeded[kind]
    if (member && !can.has(member)) throw new TypeError(`To inject "${kind}", the agent needs a "${member}" member.`)
  }
  demandKnown([...(options.needsApproval ?? []), ...(options.readOnly ?? [])], [...tools], 'tool called')
}

/** An option as it is written in a call of `explore`. */
export function spellWithValues(option: string, values: readonly string[]): string {
  if (values.length === 0) return `"${option}"`
  const quoted = values.map((value) => `'${value}'`).join(', ')
  return `${option}: ${option === 'tools' ? `[${quoted}]` : quoted}`
}
