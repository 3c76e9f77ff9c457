// Writes a happy path from what an agent showed when every request was simply answered: one call, calls side by side,
// and a second exchange if it takes one. Made-up calls would run real tools, so only tools that are safe are called.

import type { PartObject, ScriptObject, ScriptTool, Step } from '../../bench/script/format.ts'
import type { CapturedRequest } from '../../bench/script/request.ts'
import type { ToolSpec } from '../../model/model.ts'
import { objectFor } from './values.ts'

/** For an agent with an MCP client, which then needs no tools of its own. */
export const stockTools: Readonly<Record<string, ScriptTool>> = {
  refund: {
    description: 'Pays a customer of the tableread shop back for an order.',
    input: { type: 'object', properties: { order: { type: 'integer' } }, required: ['order'] },
    result: 'The customer has been paid back.',
  },
  notify_customer: {
    description: 'Tells a customer of the tableread shop what was done.',
    input: { type: 'object', properties: { customer: { type: 'string' } }, required: ['customer'] },
    result: 'The customer has been told.',
  },
}

export interface FirstLook {
  /** The requests of its first exchange. */
  requests: readonly CapturedRequest[]
  /** The tools that may be called. */
  safe: ReadonlySet<string>
  /** Of those, the ones that `stockTools` serves. */
  served: ReadonlySet<string>
  takesAnotherMessage: boolean
}

export interface HappyPath {
  script: ScriptObject
  /** The tools that were offered and are not called, by the reason. */
  left: { unsafe: string[]; unfit: string[]; surplus: string[] }
}

/** Each further tool multiplies the orders, and shows little that these do not. */
const maxTools = 4

/** What a request demands of an answer. */
export function answerTo({ outputSchema }: CapturedRequest, serial = 1): string {
  const document = outputSchema && objectFor(outputSchema, serial)
  return document ? JSON.stringify(document) : serial === 1 ? 'That is done.' : 'That is done too.'
}

export function happyPathFor({ requests, safe, served, takesAnotherMessage }: FirstLook): HappyPath {
  const main = requests.find(({ tools }) => tools.some(({ name }) => safe.has(name)))
  const offered = [...new Set(requests.flatMap(({ tools }) => tools.map(({ name }) => name)))]
  const fit = main?.tools.filter(({ name, inputSchema }) => safe.has(name) && objectFor(inputSchema, 1)) ?? []
  const tools = fit.slice(0, maxTools)
  let serial = 0
  const call = ({ name, inputSchema }: ToolSpec): PartObject => {
    const args = objectFor(inputSchema, ++serial) ?? objectFor(inputSchema, 1)
    return { call: { name, args } }
  }
  const [first, ...others] = tools
  const single: Step[] = first ? [call(first)] : []
  const batch: Step[] = first ? [[...others, first, first].slice(0, Math.max(2, others.length)).map(call)] : []
  const exchange = (calls: readonly Step[], number: number): Step[] =>
    requests.flatMap((request) => [...(request === main ? calls : []), answerTo(request, number)])
  const steps = takesAnotherMessage
    ? [...exchange(single, 1), ...exchange(batch, 2)]
    : exchange([...single, ...batch], 1)
  const stock = Object.entries(stockTools).filter(([name]) => served.has(name))
  const uncalled = offered.filter((name) => !tools.some((tool) => tool.name === name))
  const isOffered = (name: string): boolean => !!main?.tools.some((tool) => tool.name === name)
  const isUnfit = (name: string): boolean => isOffered(name) && !fit.some((tool) => tool.name === name)
  const left = {
    unsafe: uncalled.filter((name) => !safe.has(name)),
    unfit: uncalled.filter((name) => safe.has(name) && isUnfit(name)),
    surplus: uncalled.filter((name) => safe.has(name) && !isUnfit(name)),
  }
  return { script: { ...(stock.length > 0 && { tools: Object.fromEntries(stock) }), steps }, left }
}
