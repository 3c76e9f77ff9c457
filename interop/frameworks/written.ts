// Runs an agent that was written for the explorer without it: on a written script, a real socket and real time.

import { mockProvider, type Script } from 'tableread'
import type { AgentMembers, ExploreOptions, Subject, World } from 'tableread/explore'
import { onTestFinished } from 'vitest'
import { maxTurns, stockTools } from '../../src/explore/contracts/tools.ts'

type Build = ExploreOptions['agent']

export function withStockTools(subject: Subject): Build {
  return (world) => subject(world, { tools: stockTools(world), maxTurns })
}

/** `during` runs inside each tool, once it has taken effect. */
export async function written(build: Build, script: Script, during?: (name: string, args: unknown) => unknown) {
  const provider = mockProvider(script)
  onTestFinished(() => provider.close())
  const effects: [name: string, args: unknown][] = []
  const stored: Record<string, object> = {}
  const world = {
    fetch,
    baseURL: `${await provider.listen()}/v1`,
    ask: async () => true,
    durable: (key: string, create: () => object) => (stored[key] ??= create()),
    tool: (name: string, body: (args: unknown) => unknown) => async (args: unknown) => {
      effects.push([name, args])
      await during?.(name, args)
      return body(args)
    },
  } as unknown as World
  const agent = await build(world)
  const send = (signal = new AbortController().signal) => ('send' in agent ? agent.send : agent)('Hello.', { signal })
  const lastResults = () => provider.requests.at(-1)?.items.filter(({ type }) => type === 'result')
  return { provider, world, effects, stored, send, lastResults }
}

/** The first tool takes effect and never returns, and a new agent on the same stores resumes the exchange. */
export async function resumedAfterDyingInTool(build: Build, script: Script) {
  const died = Promise.withResolvers<void>()
  const run: Awaited<ReturnType<typeof written>> = await written(build, script, () => {
    died.resolve()
    return run.effects.length === 1 && new Promise(() => {})
  })
  void run.send()
  await died.promise
  const { resume } = (await build(run.world)) as AgentMembers
  await resume?.('Hello.', { signal: new AbortController().signal })
  return run
}
