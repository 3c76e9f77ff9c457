// MCP itself, by the official SDK: a server that lives for one HTTP request.

import { Server } from '@modelcontextprotocol/sdk/server/index.js'
import { WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js'
import {
  CallToolRequestSchema,
  CancelledNotificationSchema,
  ListToolsRequestSchema,
  type Tool,
} from '@modelcontextprotocol/sdk/types.js'
import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/cfworker'
import { type ReadySchema, readySchema } from '../../schema/schema.ts'
import { didYouMean, excerpt } from '../../text/words.ts'
import type { ScriptTool } from '../script/format.ts'
import type { Tools } from '../script/tools.ts'
import type { Result } from './results.ts'

export interface Call {
  id: unknown
  name: string
  args: Record<string, unknown>
  /** Why it must not run. */
  objection?: string
}

interface Handlers {
  call(call: Call): Promise<Result>
  cancel(id: unknown): void
}

const anyObject = {}
/** The SDK's default takes milliseconds to build, for each server. */
const jsonSchemaValidator = new CfWorkerJsonSchemaValidator()
const headersRead = ['accept', 'content-type', 'mcp-protocol-version']

function inputOf(tool: ScriptTool): ReadySchema {
  return readySchema(tool.input ?? anyObject, "A tool's input")
}

function listingOf([name, tool]: [string, ScriptTool]): Tool {
  // Some providers refuse an object's schema that has no "properties".
  const inputSchema = { properties: {}, ...inputOf(tool).json, type: 'object' as const }
  return {
    name,
    description: tool.description,
    inputSchema,
    ...(tool.readOnly && { annotations: { readOnlyHint: true } }),
  }
}

/** It is the server's job to check the arguments, and agents rely on that. */
async function objectionTo(name: string, args: unknown, tools: Tools): Promise<string | undefined> {
  const tool = tools.get(name)
  if (!tool) return `There is no tool "${excerpt(name)}".${didYouMean(name, [...tools.keys()])}`
  const checked = await inputOf(tool).check(args)
  return checked.ok ? undefined : `The arguments do not fit the input of ${name}. ${checked.problems.join(' ')}`
}

export async function respond(
  headers: Readonly<Record<string, string>>,
  body: unknown,
  tools: Tools,
  handlers: Handlers,
): Promise<Response> {
  const server = new Server({ name: 'tableread', version: '1' }, { capabilities: { tools: {} }, jsonSchemaValidator })
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [...tools].map(listingOf) }))
  server.setRequestHandler(CallToolRequestSchema, async ({ params: { name, arguments: args = {} } }, { requestId }) =>
    handlers.call({ id: requestId, name, args, objection: await objectionTo(name, args, tools) }),
  )
  server.setNotificationHandler(CancelledNotificationSchema, ({ params }) => handlers.cancel(params.requestId))
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true })
  await server.connect(transport)
  const read = Object.entries(headers).filter(([name]) => headersRead.includes(name))
  const request = new Request('http://127.0.0.1/mcp', { method: 'POST', headers: read })
  return transport.handleRequest(request, { parsedBody: body })
}
