// MCP on stdio, as a relay to a stand-in over HTTP. So the calls are seen where the script is played.

import { finished } from 'node:stream/promises'
import { setTimeout as delay } from 'node:timers/promises'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js'
import { ErrorCode, isJSONRPCRequest, type JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js'
import { excerpt, messageOf } from '../../text/words.ts'
import { relayHeader } from './stand-in.ts'

/** For the answers to what was piped in. A call that lasts longer is hung up on. */
const graceMs = 1000

/** Resolves when stdin closes, or else with the reason why the stand-in is no longer there. */
export async function relay(url: URL, send: typeof fetch): Promise<string | undefined> {
  const stdio = new StdioServerTransport()
  const http = new StreamableHTTPClientTransport(url, { fetch: send, requestInit: { headers: { [relayHeader]: '1' } } })
  const gone = Promise.withResolvers<string>()
  const underWay = new Set<Promise<void>>()
  const probe = 'tableread-probe'
  const forward = async (message: JSONRPCMessage): Promise<void> => {
    try {
      await http.send(message)
    } catch (error) {
      const reason = excerpt(messageOf((error as Error).cause ?? error), 300)
      const isAlive = await http.send({ jsonrpc: '2.0', id: probe, method: 'ping' }).then(
        () => true,
        () => false,
      )
      if (!isAlive) gone.resolve(reason)
      else if (isJSONRPCRequest(message))
        await stdio.send({ jsonrpc: '2.0', id: message.id, error: { code: ErrorCode.InternalError, message: reason } })
    }
  }
  http.onmessage = (message) => void (('id' in message && message.id === probe) || stdio.send(message))
  stdio.onerror = (error) => console.error(`A line on stdin is no MCP message: ${excerpt(messageOf(error), 200)}`)
  stdio.onmessage = (message) => {
    const forwarding = forward(message).finally(() => underWay.delete(forwarding))
    underWay.add(forwarding)
  }
  await http.start()
  await stdio.start()
  const closed = finished(process.stdin)
    .catch(() => {})
    .then(() => Promise.race([Promise.all(underWay), delay(graceMs)]))
  return Promise.race([gone.promise, closed.then(() => undefined)])
}
