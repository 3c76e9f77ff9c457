import { createHash } from 'node:crypto'
import type { Client } from '@modelcontextprotocol/sdk/client/index.js'
import type { CallToolResult, Tool as McpTool } from '@modelcontextprotocol/sdk/types.js'
import * as v from 'valibot'
import { contentText } from '../../model/items.ts'
import { checkOptions, is } from '../../text/options.ts'
import { messageOf } from '../../text/words.ts'
import type { Tool, ToolContext } from '../tool.ts'
import { messageOfResult } from './mcp-results.ts'

const maxLength = 64
const hashLength = 8

/** Gemini also needs a letter or an underscore first. */
function legal(name: string): string {
  return name.replace(/[^\w-]/gu, '_').replace(/^(?![a-z_])/i, '_')
}

/**
 * Each tool with a name that providers accept. A name that is legal already is kept. No name depends on the order of
 * the list, because a stored call must reach the same tool after a restart.
 */
function withLegalNames<Named extends { name: string }>(tools: Named[], prefix: string): [string, Named][] {
  const rivals = Map.groupBy(tools, ({ name }) => legal(prefix + name))
  const named = tools.map((tool): [string, Named] => {
    const name = legal(prefix + tool.name)
    const isOwn = name === prefix + tool.name || rivals.get(name)?.length === 1
    if (isOwn && name.length <= maxLength) return [name, tool]
    const hash = createHash('sha256').update(tool.name).digest('hex').slice(0, hashLength)
    return [`${name.slice(0, maxLength - hashLength - 1)}_${hash}`, tool]
  })
  const clash = [...Map.groupBy(named, ([name]) => name)].find(([, bearers]) => bearers.length > 1)
  if (clash) throw new Error(`Two MCP tools would both be named "${clash[0]}". Leave one out with "include".`)
  return named
}

type McpClient = Pick<Client, 'listTools' | 'callTool'> & Partial<Pick<Client, 'getServerVersion'>>
type Args = Record<string, unknown>

/** Each function is given the tool as the server lists it. Its `annotations` are the server's own claims. */
export interface McpOptions<Context = unknown> {
  /** Put before each name, as in `github_`, to keep the tools of several servers apart. */
  prefix?: string
  /** Which tools the model is offered. All, if left out. */
  include?: (tool: McpTool) => boolean
  /** True if left out. A function is asked for each call. */
  needsApproval?: boolean | ((tool: McpTool, args: Args, call: ToolContext<Context>) => boolean | Promise<boolean>)
  /** False if left out. */
  idempotent?: boolean | ((tool: McpTool) => boolean)
  /** If left out, true unless the server calls the tool read-only. */
  alone?: boolean | ((tool: McpTool) => boolean)
  /** In place of the runtime's `toolTimeoutMs`. */
  timeoutMs?: number
}

const flag = v.union([v.boolean(), v.function()], 'true, false or a function')
const optionSchemas = {
  prefix: v.message(
    v.pipe(v.string(), v.regex(/^([a-z_][\w-]{0,31})?$/i)),
    'up to 32 of a-z, A-Z, 0-9, _ and -, starting with a letter',
  ),
  include: is.function,
  needsApproval: flag,
  idempotent: flag,
  alone: flag,
  timeoutMs: is.number(1),
}

const maxPages = 1000
/** The runtime times each call. The SDK would give up after 60 s, and its timer takes nothing longer than this. */
const sdkTimeoutMs = 2 ** 31 - 1
const connectionClosed = -32000

async function listAll(client: McpClient): Promise<McpTool[]> {
  const tools = new Map<string, McpTool>()
  let cursor: string | undefined
  for (let pages = 0; pages < maxPages; pages++) {
    const page = await client.listTools(cursor ? { cursor } : undefined).catch((cause) => {
      const cure = 'Check that client.connect() has resolved, and that the server offers tools.'
      throw new Error(`Cannot list the tools of the MCP server: ${messageOf(cause)}. ${cure}`, { cause })
    })
    for (const tool of page.tools) tools.set(tool.name, tool)
    cursor = page.nextCursor
    if (!cursor) return [...tools.values()]
  }
  throw new Error(`The MCP server's list of tools had not ended after ${maxPages} pages. Check its "nextCursor".`)
}

async function callTool(client: McpClient, name: string, args: Args, signal: AbortSignal): Promise<unknown> {
  const result = await client
    .callTool({ name, arguments: args }, undefined, { signal, timeout: sdkTimeoutMs })
    .catch((cause) => {
      if (cause?.code !== connectionClosed) throw cause
      throw new Error(`${messageOf(cause)}. The call may have taken effect. Check before you try it again.`, { cause })
    })
  const message = messageOfResult(result as CallToolResult)
  if (result.isError) throw new Error(contentText(message))
  return message || 'The tool returned nothing.'
}

function toolOf<Context>(client: McpClient, listed: McpTool, options: McpOptions<Context>): Tool<Args, Context> {
  const { needsApproval = true, idempotent = false, alone = !listed.annotations?.readOnlyHint, timeoutMs } = options
  const holds = (given: boolean | ((tool: McpTool) => boolean)): boolean =>
    (typeof given === 'function' ? given(listed) : given) === true
  // Some providers refuse `$schema`, and some an object with no `properties`.
  const { $schema: _, properties = {}, ...schema } = listed.inputSchema
  return {
    description: listed.description ?? listed.title,
    namespace: `mcp:${client.getServerVersion?.()?.name ?? 'unnamed'}`,
    input: { ...schema, properties },
    needsApproval:
      typeof needsApproval === 'function' ? (args, call) => needsApproval(listed, args, call) : needsApproval,
    idempotent: holds(idempotent),
    alone: holds(alone),
    timeoutMs,
    execute: (args, { signal }) => callTool(client, listed.name, args, signal),
  }
}

/** The tools that a connected client of the official SDK lists now. The caller closes the client. */
export async function mcpTools<Context = unknown>(
  client: McpClient,
  options: McpOptions<Context> = {},
): Promise<Record<string, Tool<Args, Context>>> {
  checkOptions('mcpTools', options, optionSchemas)
  const { prefix = '', include = () => true } = options
  // A tool that runs only as a task cannot answer a plain call.
  const listed = (await listAll(client)).filter((tool) => tool.execution?.taskSupport !== 'required' && include(tool))
  return Object.fromEntries(withLegalNames(listed, prefix).map(([name, tool]) => [name, toolOf(client, tool, options)]))
}
