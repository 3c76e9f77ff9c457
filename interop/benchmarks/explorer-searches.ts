// The searches that are timed. All but `module` use only what the release had too.
// Each gives the work, once it is ready to begin.
import { deepStrictEqual, ok, strictEqual } from 'node:assert'
import { call, generate, type Item } from 'tableread'
import { type ExploreOptions, explore, type Report, type World } from 'tableread/explore'

type Work = () => Promise<{ runs: number; turns?: number; report?: string }>

const turnsInAll = 4000

function reportOf(search: Promise<Report>): Promise<Report> {
  return search.catch((error) => error.report ?? Promise.reject(error))
}

/** A plain loop that sends its whole history, and does so little that nearly all of the time is the explorer's. */
function plainLoop(world: World, onRequest: () => void): (text: string, options: { signal: AbortSignal }) => unknown {
  const note = world.tool('note', (_: unknown) => 'Noted.')
  const tools = [{ name: 'note' }]
  const items: Item[] = []
  return async (content, { signal }) => {
    items.push({ type: 'input', role: 'user', content })
    for (let failures = 0; failures < 3; ) {
      onRequest()
      const reply = await generate(world.model, { items, tools }, { signal }).catch(() => undefined)
      signal.throwIfAborted()
      if (!reply) failures++
      const calls = reply?.items.filter((item) => item.type === 'call') ?? []
      items.push(...(reply?.items ?? []))
      for (const { id, args } of calls)
        items.push({ type: 'result', callId: id, content: await note(args).catch(String) })
      if (reply && calls.length === 0) return reply.text
    }
    throw new Error('The model keeps failing.')
  }
}

/** Every length gets about the same number of turns, after a search of a short script that warms the code up. */
async function longScript(turns: number, agentOf: (onRequest: () => void) => ExploreOptions['agent']): Promise<Work> {
  const search = async (length: number): ReturnType<Work> => {
    let requests = 0
    const script = [...Array.from({ length: length - 1 }, (_, line) => call('note', { line })), 'Done.']
    const agent = agentOf(() => requests++)
    const { runs, status } = await reportOf(explore({ script, agent, maxRuns: turnsInAll / length }))
    ok(status !== 'inconclusive')
    return { runs, turns: requests }
  }
  await search(20)
  return () => search(turns)
}

export const searches = {
  async readme() {
    const { supportAgent } = await import('../../examples/find-a-bug/agent.ts')
    const { exploreRefund } = await import('../../examples/find-a-bug/search.ts')
    return async () => {
      const { runs, failures } = await reportOf(exploreRefund(supportAgent))
      ok(failures.some(({ law }) => law === 'remembers-results'))
      return { runs }
    }
  },

  plainLoop: (turns) => longScript(turns, (onRequest) => (world) => plainLoop(world, onRequest)),

  async ourRuntime(turns) {
    const { tool } = await import('tableread/runtime')
    const { runtimeAgent } = await import('../../test/explore/runtime-subject.ts')
    return longScript(turns, (onRequest) => (world) => {
      const stream: World['model']['stream'] = (request, options) => {
        onRequest()
        return world.model.stream(request, options)
      }
      const note = tool({ input: { type: 'object' }, execute: world.tool('note', () => 'Noted.') })
      return runtimeAgent(world, { model: { stream }, tools: { note }, maxTurns: 2 * turns + 20 })
    })
  },

  async twoDisruptions() {
    const { runtimeSearch, scripts } = await import('../../test/explore/runtime-searches.ts')
    const options = { ...runtimeSearch(scripts['parallel calls']), disruptions: 2, maxRuns: 3000, seed: 1 }
    return async () => {
      const { runs, failures } = await explore(options)
      deepStrictEqual(failures, [])
      return { runs }
    }
  },

  async module(jobs) {
    const { input, script } = await import('../../examples/find-a-bug/search.ts')
    const module = new URL('explorer-module.ts', import.meta.url)
    return async () => {
      const report = await reportOf(explore({ input, script, module, jobs, disruptions: 3, maxRuns: 10_000, seed: 1 }))
      strictEqual(report.runs, 10_000)
      return { runs: report.runs, report: JSON.stringify(report) }
    }
  },
} satisfies Record<string, (size: number) => Promise<Work>>
