import { mockProvider } from 'tableread'
import { bugs } from './bugs.ts'

/** A bug's agent on a written script, outside the explorer. Each approval is refused. */
export async function stage(bug: string, release: string, script) {
  const provider = mockProvider(script)
  const effects = []
  const build = await bugs[bug][release]()
  const send = build({
    fetch,
    baseURL: `${await provider.listen()}/v1`,
    ask: async () => false,
    tool: (name, body) => (args) => {
      effects.push([name, args])
      return body(args)
    },
  })
  return {
    provider,
    effects,
    send: (signal = new AbortController().signal) => send('Hello.', { signal }),
    [Symbol.asyncDispose]: () => provider.close(),
  }
}
