// Apart from protocol.ts, which loads the MCP SDK: a script with no client of its tools never does.
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js'
import { field } from '../../model/fields.ts'

export type Result = CallToolResult

const contentTypes = new Set<unknown>(['text', 'image', 'audio', 'resource', 'resource_link'])

/** Text stays text, a result in MCP's own form is sent as it is, and any other value is sent as its JSON. */
export function resultOf(value: unknown): Result {
  const content = field(value, 'content')
  const isOwnForm = Array.isArray(content) && content.length > 0
  if (isOwnForm && content.every((block) => contentTypes.has(field(block, 'type')))) return value as Result
  return { content: [{ type: 'text', text: typeof value === 'string' ? value : (JSON.stringify(value) ?? 'Done.') }] }
}

export function errorResult(text: string): Result {
  return { content: [{ type: 'text', text }], isError: true }
}

export function textOf({ content }: Result): string {
  return content.map((block) => (block.type === 'text' ? block.text : `[${block.type}]`)).join('\n')
}
