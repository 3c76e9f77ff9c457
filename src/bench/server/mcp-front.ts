// The stand-in's side of HTTP: which requests are for it, and how its answers reach a connection.

import { messageOf } from '../../text/words.ts'
import { type Answer, type Runner, refusal, type StandIn, sessionHeader } from '../mcp/stand-in.ts'
import { BadBody, bodyText, parseBody, tooLarge } from './body.ts'
import type { Connection, Incoming } from './connection.ts'

/** Only the end of the path counts, as for the model's routes. */
export function isForMcp(target: string): boolean {
  return /^[^?]*\/mcp\/?(\?|$)/.test(target)
}

/** MCP demands this of a server, so that a web page cannot call its tools. */
function isFromAnotherSite({ origin }: Incoming['headers']): boolean {
  return !!origin && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(URL.parse(origin)?.hostname ?? '')
}

async function answerTo(
  standIn: StandIn,
  incoming: Incoming,
  connection: Connection,
  runner?: Runner,
): Promise<Answer | undefined> {
  const { method, headers, body } = incoming
  if (isFromAnotherSite(headers)) return refusal(403, 'A page of another site cannot call these tools.')
  if (method === 'DELETE') return standIn.end(headers[sessionHeader] ?? '')
  if (method !== 'POST') {
    const answer = refusal(405, 'This is an MCP server on Streamable HTTP, with no stream of its own. Use POST.')
    return { ...answer, headers: { ...answer.headers, allow: 'POST, DELETE' } }
  }
  if (!body) throw tooLarge()
  return standIn.post({ headers, body: parseBody(bodyText(body, headers['content-encoding'])) }, connection, runner)
}

export async function serveMcp(
  standIn: StandIn,
  incoming: Incoming,
  connection: Connection,
  runner?: Runner,
): Promise<void> {
  const answer = await answerTo(standIn, incoming, connection, runner).catch((error) =>
    error instanceof BadBody
      ? refusal(error.status, error.message, -32700)
      : refusal(500, `This is a bug in tableread: ${messageOf(error)}`, -32603),
  )
  if (connection.isGone) return
  if (!answer) return connection.hangUp()
  connection.head(answer.status, answer.headers)
  connection.end(answer.text)
}
