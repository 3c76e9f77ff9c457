// The script's `tools` as wrapped tools, on every host. The stand-in answers at /mcp of `port.handle`, and each call
// that it takes asks the explorer for permission, as the function that `world.tool` returns does.

import { ServerFault } from '../../bench/mcp/faults.ts'
import type { ServedCall } from '../../bench/mcp/stand-in.ts'
import type { Tools } from '../../bench/script/tools.ts'
import { field } from '../../model/fields.ts'
import { messageOf } from '../../text/words.ts'
import type { WorldPort } from './port.ts'
import type { Settled } from './state.ts'

/** An error that a move gives to any tool, as it shows over MCP. */
function faultOf(thrown: unknown): ServerFault {
  if (thrown instanceof ServerFault) return thrown
  return new ServerFault(field(thrown, 'code') === 'ECONNRESET' ? 'reset' : 'protocol error', messageOf(thrown))
}

async function runWrapped(
  port: WorldPort,
  { name, args, readOnly, transport, signal, run }: ServedCall,
): Promise<unknown> {
  const permission = await port.begin({
    type: 'tool',
    name,
    params: [args],
    readOnly,
    key: undefined,
    signal,
    transport,
  })
  const own: Settled | undefined =
    'end' in permission
      ? await run().then(
          (value) => ({ value }),
          (thrown) => ({ error: { thrown } }),
        )
      : undefined
  const { value, error } = await ('end' in permission ? permission.end(own as Settled) : permission.instead)
  if (!error) return value
  throw error === own?.error ? error.thrown : faultOf(error.thrown)
}

export function servingTools(port: WorldPort, tools: Tools): WorldPort {
  port.serve(tools.keys(), (call) => runWrapped(port, call))
  return port
}
