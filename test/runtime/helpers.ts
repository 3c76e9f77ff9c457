import { type Item, type Script, scriptedModel, virtualClock } from 'tableread'
import { createRuntime, memoryStore, type Run, type RunEvent, RuntimeError, type Tool, tool } from 'tableread/runtime'
import { onTestFinished } from 'vitest'

type Options = Partial<Parameters<typeof createRuntime>[0]>
type Store = ReturnType<typeof memoryStore>

export const anyObject = { type: 'object' } as const

/** A runtime on a script. When the test ends it is closed, the script is verified, and no timer may be left. */
export function stage(script: Script, options: Options = {}) {
  const model = scriptedModel(script)
  const clock = virtualClock()
  const store = options.store ?? memoryStore()
  const runtimes: ReturnType<typeof createRuntime>[] = []
  /** Another runtime on the same store, as a second process would be. */
  const another = (changes: Options = {}) => {
    const runtime = createRuntime({ model, clock, store, retry: { baseDelayMs: 0 }, ...options, ...changes })
    runtimes.push(runtime)
    return runtime
  }
  const closeAll = () => Promise.all(runtimes.map((runtime) => runtime.close()))
  onTestFinished(async () => {
    await closeAll()
    await model[Symbol.asyncDispose]()
    if (clock.timers.length > 0) throw new Error(`Timers were left behind: ${clock.timers}`)
  })
  return {
    model,
    clock,
    store,
    another,
    runtime: another(),
    async restart(changes: Options = {}) {
      await closeAll()
      return another(changes)
    },
    /** The history that a request carried: the last, unless told. */
    sent: (index = -1) => lines(model.requests.at(index)?.items ?? []),
  }
}

/** One short line for each item. */
export function lines(items: readonly Item[]) {
  return items.map((item) => {
    if (item.type === 'call') return `call ${item.id}`
    if (item.type === 'result') return `${item.isError ? 'error' : 'result'} ${item.callId}`
    if (item.type !== 'input') return `${item.type}: ${item.text}`
    const summary = String(item.content).match(/not a new request\.\n\n(.*)/s)
    return summary ? `summary: ${summary[1]}` : `${item.role}: ${item.content}`
  })
}

function onDemand<Value>() {
  const all = new Map<string, PromiseWithResolvers<Value>>()
  return (key: string) => {
    if (!all.has(key)) all.set(key, Promise.withResolvers())
    return all.get(key) as PromiseWithResolvers<Value>
  }
}

/** `quick` ends at once. `slow` ignores its signal, and ends when the test says. `effects` has each start's call id. */
export function workbench(options: Partial<Tool> = {}) {
  const effects: string[] = []
  const keys: string[] = []
  const starts = onDemand<AbortSignal>()
  const ends = onDemand<unknown>()
  const make = (slow: boolean, more: Partial<Tool>) =>
    tool({
      input: anyObject,
      ...(more as object),
      execute(_, { callId, signal, idempotencyKey }) {
        effects.push(callId)
        keys.push(idempotencyKey)
        starts(callId).resolve(signal)
        return slow ? ends(callId).promise : `did ${callId}`
      },
    })
  return {
    effects,
    keys,
    tools: { quick: make(false, {}), gated: make(false, { needsApproval: true }), slow: make(true, options) },
    started: (callId: string) => starts(callId).promise,
    finish: (callId: string, value: unknown = `did ${callId}`) => ends(callId).resolve(value),
    fail: (callId: string, error: unknown) => ends(callId).reject(error),
  }
}

export function use(name: string, id: string, args: Record<string, unknown> | string = {}) {
  return { call: { name, args, id } }
}

export async function eventsOf(run: Run<unknown>, options?: Parameters<Run['events']>[0]) {
  const events: RunEvent[] = []
  for await (const event of run.events(options)) events.push(event)
  return events
}

/** Resolves once the run has had such an event. */
export async function until(run: Run<unknown>, type: RunEvent['type'], callId?: string) {
  for await (const event of run.events({ follow: true })) {
    if (event.type === type && (!callId || ('callId' in event && event.callId === callId))) return
  }
}

export async function ticks(count: number) {
  for (let tick = 0; tick < count; tick++) await undefined
}

export const diskFull = new RuntimeError('store_full', 'The disk is full.')

/** A store that runs `before` ahead of each append, and `after` behind it. Either may wait or throw. */
export function storeWith(hooks: { before?(types: string[]): unknown; after?(types: string[]): unknown }): Store {
  const store = memoryStore()
  return {
    ...store,
    async append(runId, seq, facts, progress) {
      const types = facts.map(({ type }) => type)
      await hooks.before?.(types)
      const written = await store.append(runId, seq, facts, progress)
      await hooks.after?.(types)
      return written
    },
  }
}
