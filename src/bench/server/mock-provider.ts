import { checkOptions } from '../../text/options.ts'
import { type Bench, benchOver, Verifier } from '../script/bench.ts'
import { compile } from '../script/compile.ts'
import { optionsGoInTheScript } from '../script/errors.ts'
import type { Script } from '../script/format.ts'
import { Playback } from '../script/playback.ts'
import type { EmbeddingRequest } from '../script/request.ts'
import { rememberCallSite } from '../script/source.ts'
import type { ToolCall } from '../script/tools.ts'
import type { Handler } from './connection.ts'
import { fetchOver } from './fetch-front.ts'
import { RequestHandler } from './handler.ts'
import { type ListenOptions, listenOn } from './http-front.ts'
import type { Listener } from './web-server.ts'

export interface MockProvider extends Bench {
  /** Give this to a client. It answers in process, for any host. */
  readonly fetch: typeof fetch
  /** Where the script's `tools` are served over MCP. Until `listen` has resolved, only `fetch` reaches it. */
  readonly mcpUrl: string
  /** Every call of the script's `tools`, in order of arrival. */
  readonly toolCalls: readonly ToolCall[]
  /** Every request for embeddings, in order of arrival. */
  readonly embeddings: readonly EmbeddingRequest[]
  /** Serves the same script over HTTP, and gives the base URL. Calling it again gives the same URL. */
  listen(options?: ListenOptions): Promise<string>
}

/** `fetch` refuses this port outright, so a client that is not given the mock's own reaches nothing. */
export const unservedMcpUrl = 'http://127.0.0.1:9/mcp'

/** Plays a script as OpenAI, Anthropic or Gemini would send it, and refuses the requests that they refuse. */
export function mockProvider(script: Script): MockProvider
export function mockProvider(script: Script, stray?: unknown): MockProvider {
  const playback = new Playback(compile(script, rememberCallSite({}, mockProvider)))
  if (stray !== undefined) throw new TypeError(`mockProvider() takes one argument.${optionsGoInTheScript}`)
  const handler = new RequestHandler(playback)
  const verifier = new Verifier(playback)
  const handle: Handler = (incoming, connection) => {
    verifier.noteRequest()
    return handler.handle(incoming, connection)
  }
  let listening: Promise<Listener> | undefined
  let closed = false
  const listen = async (options: ListenOptions = {}): Promise<string> => {
    checkOptions('listen()', options, ['port', 'host'])
    if (closed) throw new Error('This mock is closed, so it cannot listen. Make a new one with mockProvider().')
    listening ??= listenOn(handle, options).catch((error) => {
      listening = undefined
      throw error
    })
    const { url } = await listening
    provider.mcpUrl = `${url}/mcp`
    return url
  }
  const own = {
    fetch: fetchOver(handle),
    listen,
    mcpUrl: unservedMcpUrl,
    toolCalls: playback.toolCalls,
    embeddings: playback.embeddings,
  }
  const provider = benchOver(verifier, own, async () => {
    handler.close()
    closed = true
    // A failure to listen belongs to the caller of `listen`.
    await (await listening?.catch(() => {}))?.close()
  })
  return provider
}
