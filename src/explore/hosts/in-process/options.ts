import { checkNames, checkOptions, checkValue, is, type OptionSchemas } from '../../../text/options.ts'
import { excerpt } from '../../../text/words.ts'
import { lawNames, type MoveKind, moveKinds } from '../../report.ts'
import type { Ability } from '../../world/host.ts'
import type { Agent, AgentMembers, ExploreOptions } from './api.ts'

type SearchOptions = Omit<ExploreOptions, 'agent'>

/** The options that every host has. */
export const searchSchemas: OptionSchemas<SearchOptions> = {
  script: is.anything,
  tools: is.strings,
  saveScript: is.string,
  input: is.string,
  inject: is.strings,
  disruptions: is.whole(0),
  maxRuns: is.whole(1),
  maxSeconds: is.positive(),
  signal: is.signal,
  seed: is.whole(0),
  needsApproval: is.strings,
  readOnly: is.strings,
  waive: is.strings,
  check: is.function,
  replay: is.strings,
  // The gate checks these, and names them as the host's users spell them.
  known: is.anything,
  updateKnown: is.anything,
  name: is.anything,
  junit: is.anything,
  html: is.anything,
  shard: is.anything,
}

export function checkInProcessOptions(options: ExploreOptions): void {
  if (typeof options?.agent !== 'function')
    throw new TypeError('explore needs { agent }, where agent is (world) => agent, or { script, command }.')
  if (options.agent.length > 1)
    throw new TypeError(
      '"agent" builds the agent, as (world) => (input, { signal }) => Promise. It is not the agent itself.',
    )
  checkSearchOptions(options, { ...searchSchemas, agent: is.function })
}

/** `schemas` are `searchSchemas` and the host's own. */
export function checkSearchOptions<Options extends SearchOptions>(
  options: Options,
  schemas: OptionSchemas<Options>,
): void {
  checkOptions('explore', options, schemas)
  // A script that failed to load must not turn into a search of something else.
  if ('script' in options && options.script === undefined)
    throw new TypeError('"script" is undefined. Leave it out to have one made up.')
  if (options.script !== undefined && (options.tools ?? options.saveScript) !== undefined)
    throw new TypeError(
      '"tools" and "saveScript" are for a search with no "script". A written script may call any tool.',
    )
  checkNames('explore', 'move', options.inject ?? [], moveKinds)
  checkNames('explore', 'law', options.waive ?? [], lawNames)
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
    checkValue(`The agent's "${member}"`, agent[member], is.function)
  return agent
}

export function checkDurable(key: unknown, create: unknown, options: { reads?: unknown }): void {
  if (typeof key !== 'string' || typeof create !== 'function')
    throw new TypeError('world.durable takes a key and a function.')
  checkOptions('world.durable', options, { reads: is.strings })
}

export function checkTool(name: unknown, fn: unknown, options: { readOnly?: unknown; idempotencyKey?: unknown }): void {
  if (typeof name !== 'string' || typeof fn !== 'function')
    throw new TypeError('world.tool takes a name and a function.')
  checkOptions(`The tool "${excerpt(name)}"`, options, { readOnly: is.boolean, idempotencyKey: is.function })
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
  checkNames('explore', 'tool called', [...(options.needsApproval ?? []), ...(options.readOnly ?? [])], [...tools])
}

/** An option as it is written in a call of `explore`. */
export function spellWithValues(option: string, values: readonly string[]): string {
  if (values.length === 0) return `"${option}"`
  const quoted = values.map((value) => `'${value}'`).join(', ')
  return `${option}: ${option === 'tools' ? `[${quoted}]` : quoted}`
}
