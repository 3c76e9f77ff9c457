// A script's `tools`: what they are once compiled, the record of their calls, and the names that agents give them.

import { field } from '../../model/fields.ts'
import type { ToolSpec } from '../../model/model.ts'
import { excerpt } from '../../text/words.ts'
import type { ScriptTool } from './format.ts'
import type { Complain } from './plan.ts'
import type { Plan } from './reply.ts'

export type Tools = ReadonlyMap<string, ScriptTool>

/** A call of one of the script's tools, as it came over MCP. */
export interface ToolCall {
  /** The order of arrival, from 1. */
  readonly number: number
  /** The script's name for the tool. */
  readonly name: string
  readonly args: Readonly<Record<string, unknown>>
  /** `rejected` never ran: there is no such tool, or the arguments do not fit its `input`. `failed` ran, and gave an error. */
  readonly outcome: 'pending' | 'answered' | 'failed' | 'rejected'
  /** The text of the result, or of the error. */
  readonly result?: string
  /** How many requests the model had got by then. */
  readonly afterRequest: number
  /** Only under `tableread serve`: its arguments and result have made way for newer calls. */
  readonly forgotten?: true
}

/** A call while the stand-in is still filling it in. */
export type CallEntry = { -readonly [Key in keyof ToolCall]: ToolCall[Key] }

/** An input that is no object's schema would be served, and then hold no argument to anything. */
export function checkInput(input: object, complain: Complain): void {
  const standard = field(input, '~standard')
  if (standard) {
    if (!field(standard, 'jsonSchema')) complain('this schema cannot give its JSON Schema. Convert it first.')
    return
  }
  const type = field(input, 'type') ?? (field(input, 'properties') || Object.keys(input).length === 0 ? 'object' : '')
  if (type !== 'object')
    complain('give the JSON Schema of an object, as in { type: object, properties: { order: { type: string } } }.')
}

/** Agents replace the characters that providers refuse in a name. */
function plain(name: string): string {
  return name.replace(/[^a-zA-Z0-9]/g, '_')
}

/** Enough to tell two tools apart, and less than any agent keeps. */
const descriptionCompared = 60

/**
 * The script's tool that an agent offers under another name, as `mcp__shop__refund` or `shop_refund`. The agent's own
 * `web_search` is not the script's `search`, so a name that does not say "mcp" must not have another description.
 */
function sourceOf({ name, description = '' }: ToolSpec, tools: Tools): string | undefined {
  const endsIn = (own: string): boolean => `_${plain(name)}`.endsWith(`_${plain(own)}`)
  const isDescribedAs = (own: string): boolean => {
    const start = tools.get(own)?.description?.trim().slice(0, descriptionCompared)
    return !description.trim() || (!!start && description.includes(start))
  }
  const longestFirst = [...tools.keys()].filter(endsIn).sort((a, b) => b.length - a.length)
  return longestFirst.find(isDescribedAs) ?? (/^mcp[^a-z]/i.test(name) ? longestFirst[0] : undefined)
}

/** For each of the script's tools that a request does not offer by its exact name, the names that could stand for it. */
export function offeredNames(tools: Tools, offered: readonly ToolSpec[]): Map<string, string[]> {
  const found = new Map<string, string[]>()
  for (const spec of tools.size > 0 ? offered : []) {
    const own = tools.has(spec.name) ? undefined : sourceOf(spec, tools)
    if (own === undefined || offered.some(({ name }) => name === own)) continue
    found.set(own, [...new Set(found.get(own)).add(spec.name)])
  }
  return found
}

/** The plan with each call under the name that the agent knows. A string is the reason why that cannot be told. */
export function withOfferedNames<Given extends Plan>(plan: Given, offered: Map<string, string[]>): Given | string {
  if (offered.size === 0) return plan
  const body: Plan['body'] = []
  for (const block of plan.body) {
    const [name, ...others] = (block.type === 'call' && offered.get(block.name)) || []
    if (block.type !== 'call' || name === undefined) body.push(block)
    else if (others.length === 0) body.push({ ...block, name })
    else {
      const names = excerpt([name, ...others].join(' or '), 300)
      return `The call of "${excerpt(block.name)}" could mean ${names}. Write the one that you mean in the step.`
    }
  }
  return { ...plan, body }
}
