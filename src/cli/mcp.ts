import type { Command } from 'commander'
import { excerpt } from '../text/words.ts'
import { exitCodes, UsageError } from './exit.ts'
import { examples } from './options.ts'

const variable = 'TABLEREAD_MCP_URL'

/** A `fetch` to a stand-in in this process. */
async function standInFor(file: string): Promise<typeof fetch> {
  const { loadScript } = await import('../bench/script/load.ts')
  const { compile } = await import('../bench/script/compile.ts')
  const { Playback } = await import('../bench/script/playback.ts')
  const { RequestHandler } = await import('../bench/server/handler.ts')
  const { fetchOver } = await import('../bench/server/fetch-front.ts')
  const { loadProtocol } = await import('../bench/mcp/stand-in.ts')
  const { callRetention } = await import('../bench/server/retention.ts')
  const script = compile(await loadScript(file))
  if (script.tools.size === 0)
    throw new UsageError(`${excerpt(file)} has no tools. Add tools: { NAME: { description, input, result } }.`)
  const handler = new RequestHandler(new Playback(script))
  // Now, so that what is piped in does not wait for it.
  await loadProtocol()
  handler.standIn.onSettled = callRetention()
  return fetchOver(handler.handle)
}

async function mcp(file: string | undefined): Promise<void> {
  const given = process.env[variable]
  if (!given && file === undefined) {
    throw new UsageError(
      `${variable} is not set, and no script was given. Most MCP clients pass on few variables, ` +
        `so name ${variable} in this server's "env". Or give a script, as in "tableread mcp script.yaml".`,
    )
  }
  const url = URL.parse(given || 'http://127.0.0.1/mcp')
  if (!url || !/^https?:$/.test(url.protocol))
    throw new UsageError(`${variable} is "${excerpt(given ?? '')}", which is no HTTP URL.`)
  // Stdout is the protocol's, and a script that is a module may print.
  console.log = console.info = console.debug = console.error
  const send = given ? fetch : await standInFor(file as string)
  const { relay } = await import('../bench/mcp/relay.ts')
  const reason = await relay(url, send)
  if (reason === undefined) return
  console.error(`The tools at ${variable} are gone: ${reason}`)
  process.exitCode = exitCodes.failed
}

export function register(program: Command): void {
  program
    .command('mcp')
    .description("serve a script's tools over MCP on stdio")
    .argument('[script]', `used when ${variable} is not set; when it is, every call is relayed there`)
    .addHelpText('after', examples('tableread mcp script.yaml', 'tableread mcp    # started by an agent under "run"'))
    .action(mcp)
}
