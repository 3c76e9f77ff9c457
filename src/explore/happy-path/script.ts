// Writes a happy path from what an agent showed when every request was simply answered: one call, calls side by side,
// and a second exchange if it takes one. Made-up calls would run real tools, so only tools that are safe are called.

import type { PartObject, ScriptObject, ScriptTool, Step } from '../../bench/script/format.ts'
import { type CapturedRequest, demandsCall } from '../../bench/script/request.ts'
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

/** The tool that takes the answer where text is forbidden, as smolagents and pydantic-ai name it. */
export function answerToolOf(request: CapturedRequest): ToolSpec | undefined {
  return demandsCall(request) ? request.tools.find(({ name }) => /^final_(answer|result)/.test(name)) : undefined
}

function callOf({ name, inputSchema }: ToolSpec, serial: number): PartObject {
  return { call: { name, args: objectFor(inputSchema, serial) ?? objectFor(inputSchema, 1) } }
}

/** What a request demands of an answer. */
export function answerTo(request: CapturedRequest, safe: ReadonlySet<string>, serial = 1): PartObject | string {
  const tool = answerToolOf(request)
  if (tool && safe.has(tool.name)) return callOf(tool, serial)
  const document = request.outputSchema && objectFor(request.outputSchema, serial)
  return document ? JSON.stringify(document) : serial === 1 ? 'That is done.' : 'That is done too.'
}

export function happyPathFor({ requests, safe, served, takesAnotherMessage }: FirstLook): HappyPath {
  const answering = new Set(requests.flatMap((request) => answerToolOf(request)?.name ?? []))
  const isAction = (name: string): boolean => safe.has(name) && !answering.has(name)
  const main = requests.find(({ tools }) => tools.some(({ name }) => isAction(name)))
  const offered = [...new Set(requests.flatMap(({ tools }) => tools.map(({ name }) => name)))]
  const fit = main?.tools.filter(({ name, inputSchema }) => isAction(name) && objectFor(inputSchema, 1)) ?? []
  const tools = fit.slice(0, maxTools)
  let serial = 0
  const call = (tool: ToolSpec): PartObject => callOf(tool, ++serial)
  const [first, ...others] = tools
  const single: Step[] = first ? [call(first)] : []
  const batch: Step[] = first ? [[...others, first, first].slice(0, Math.max(2, others.length)).map(call)] : []
  const exchange = (calls: readonly Step[], number: number): Step[] =>
    requests.flatMap((request) => [...(request === main ? calls : []), answerTo(request, safe, number)])
  // Only a script's last answer can be a call.
  const steps =
    takesAnotherMessage && ![...answering].some((name) => safe.has(name))
      ? [...exchange(single, 1), ...exchange(batch, 2)]
      : exchange([...single, ...batch], 1)
  const stock = Object.entries(stockTools).filter(([name]) => served.has(name))
  const uncalled = offered.filter((name) => !tools.some((tool) => tool.name === name))
  const isOffered = (name: string): boolean => !!main?.tools.some((tool) => tool.name === name)
  const isUnfit = (name: string): boolean => isOffered(name) && !fit.some((tool) => tool.name === name)
  const left = {
    unsafe: uncalled.filter((name) => !safe.has(name)),
    unfit: uncalled.filter((name) => isAction(name) && isUnfit(name)),
    surplus: uncalled.filter((name) => isAction(name) && !isUnfit(name)),
  }
  return { script: { ...(stock.length > 0 && { tools: Object.fromEntries(stock) }), steps }, left }
}
