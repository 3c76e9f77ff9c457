// A small agent that retries, resumes, asks for approval and takes input mid-run. Each flaw shows only when two or three
// things go wrong in one run.

import type { Agent, World } from '../../../src/explore/index.ts'
import { call, generate, type Item, ModelError } from '../../../src/index.ts'

/** What each flaw makes the agent do, after how many disruptions. */
export const deepFlaws = {
  'retry-loses-signal': [2, 'A second attempt at a request cannot be cancelled'],
  'retry-skips-length-check': [2, 'A second attempt is not checked for the output limit'],
  'backoff-drops-input': [2, 'Input that comes during a retry is overwritten'],
  'recovery-unmarks-first': [2, 'Recovery clears the marks of started calls before it stores their results'],
  'resume-loses-signal': [2, 'A resumed exchange cannot be cancelled'],
  'denial-not-stored': [2, 'Only the fact of an answer is stored, so after a crash a no reads as a yes'],
  'failure-drops-errors': [2, 'A failed exchange removes the results that are errors'],
  'input-rewinds-retry': [2, 'After mid-run input, a retry starts again from the first message'],
  'resumed-retry-loses-signal': [3, 'A second attempt in a resumed exchange cannot be cancelled'],
  'second-recovery-forgets-denial': [3, 'Recovery stores every answer again as a yes'],
  'resumed-retry-drops-input': [3, 'Input that comes during a retry in a resumed exchange is overwritten'],
  // These were written after the search's order was fixed. Do not tune the order on them: they show how it generalises.
  'resume-reruns-errors': [2, 'Recovery runs each call again whose result was an error'],
  'failed-write-ends-saving': [2, 'After a write has failed, the agent carries on in memory alone'],
  'tool-retry-loses-signal': [2, 'A tool that failed with no effect is tried again, and that cannot be cancelled'],
  'flaky-provider-trims-history': [2, 'Once two requests have needed a retry, the oldest call is dropped to save room'],
  'recovery-ignores-failed-writes': [3, 'In a resumed exchange, a write that fails is passed over'],
  'recovery-keeps-last-input': [3, 'Of the inputs that were queued at a crash, only the last is restored'],
} as const

export type DeepFlaw = keyof typeof deepFlaws

export const deepScript = [call('lookup', { order: 42 }), call('refund', { order: 42 }), 'Refunded.']

type Call = Extract<Item, { type: 'call' }>

interface State {
  items: Item[]
  queued: Item[]
  started: string[]
  decisions: Record<string, boolean>
}

const attempts = 3
const maxTurns = 8
const graceMs = 2000
const never = new AbortController().signal
const said = (content: string): Item => ({ type: 'input', role: 'user', content })

/** Rejects soon after an abort, unless the work has ended by then. */
function heeding<Value>(signal: AbortSignal, work: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    const giveUp = (): unknown => setTimeout(() => reject(signal.reason), graceMs)
    if (signal.aborted) giveUp()
    signal.addEventListener('abort', giveUp)
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', giveUp))
  })
}

class Store {
  saved: State = { items: [], queued: [], started: [], decisions: {} }
  async save(state: State): Promise<void> {
    this.saved = structuredClone(state)
  }
}

export function deepAgent(world: World, flaw?: DeepFlaw): Agent {
  const store = world.durable('store', () => new Store())
  const tools = new Map(['lookup', 'refund'].map((name) => [name, world.tool(name, (_: unknown) => `${name} is done`)]))
  const state = structuredClone(store.saved)
  const write = (): Promise<void> => {
    const answered = Object.fromEntries(Object.keys(state.decisions).map((id) => [id, true]))
    return store.save(flaw === 'denial-not-stored' ? { ...state, decisions: answered } : state)
  }
  let [isBusy, isResumed, wasSteered, isOffline] = [false, false, false, false]
  let retriedRequests = 0
  const save = (): Promise<void> => {
    if (isOffline) return Promise.resolve()
    return write().catch((error) => {
      isOffline = flaw === 'failed-write-ends-saving'
      if (!isOffline && !(flaw === 'recovery-ignores-failed-writes' && isResumed)) throw error
    })
  }
  const has = (always: DeepFlaw, resumed: DeepFlaw): boolean => flaw === always || (flaw === resumed && isResumed)

  async function ask(signal: AbortSignal): Promise<Item[]> {
    let queuedAtFailure: Item[] | undefined
    for (let attempt = 1; ; attempt++) {
      try {
        signal.throwIfAborted()
        const isDeaf = attempt > 1 && has('retry-loses-signal', 'resumed-retry-loses-signal')
        if (attempt > 1 && wasSteered && flaw === 'input-rewinds-retry')
          state.items = state.items.filter(({ type }) => type === 'input')
        if (attempt === 2 && ++retriedRequests === 2 && flaw === 'flaky-provider-trims-history') {
          const oldest = state.items.find(({ type }) => type === 'call')
          state.items = state.items.filter((item) => item !== oldest)
        }
        const request = { items: state.items, tools: [...tools.keys()].map((name) => ({ name })) }
        const reply = await generate(world.model, request, { signal: isDeaf ? never : signal })
        if (reply.stop === 'length' && !(attempt > 1 && flaw === 'retry-skips-length-check'))
          throw new Error('The reply was cut short.')
        if (queuedAtFailure && has('backoff-drops-input', 'resumed-retry-drops-input')) state.queued = queuedAtFailure
        return reply.items
      } catch (error) {
        const waitMs = (error instanceof ModelError && error.retryAfterMs) || 500
        if (!(error instanceof ModelError) || attempt === attempts || waitMs > 60_000) throw error
        queuedAtFailure ??= [...state.queued]
        await heeding(signal, new Promise((resolve) => setTimeout(resolve, waitMs)))
      }
    }
  }

  async function resultOf({ id, name, args: json }: Call, signal: AbortSignal): Promise<string> {
    const run = tools.get(name)
    if (!run) throw new Error(`There is no tool ${name}.`)
    const args = JSON.parse(json.trim() || '{}')
    if (state.started.includes(id)) {
      if (flaw === 'recovery-unmarks-first') await store.save({ ...state, started: [] })
      const outcome = await world.outcomeOf({ name, args })
      if (outcome.tookEffect) return String(outcome.result)
    }
    signal.throwIfAborted()
    if (name === 'refund' && !(id in state.decisions)) {
      state.decisions[id] = await heeding(signal, world.ask({ name, args }))
      await save()
    }
    if (state.decisions[id] === false) return 'Denied.'
    state.started.push(id)
    await save()
    signal.throwIfAborted()
    return heeding(signal, run(args)).catch(async (error) => {
      if (flaw !== 'tool-retry-loses-signal' || signal.aborted) throw error
      if ((await world.outcomeOf({ name, args })).tookEffect) throw error
      return run(args)
    })
  }

  async function answerCalls(signal: AbortSignal): Promise<void> {
    const answered = state.items.flatMap((item) => (item.type === 'result' ? item.callId : []))
    for (const item of state.items.filter((each) => each.type === 'call' && !answered.includes(each.id)) as Call[]) {
      const result = await resultOf(item, signal).then(
        (content) => ({ content }),
        (error) => ({ content: String(error), isError: true }),
      )
      state.items.push({ type: 'result', callId: item.id, ...result })
      await save()
    }
  }

  async function drive(signal: AbortSignal): Promise<string> {
    isBusy = true
    try {
      for (let turn = 0; turn < maxTurns; turn++) {
        await save()
        await answerCalls(signal)
        state.items.push(...state.queued.splice(0))
        signal.throwIfAborted()
        const last = state.items.at(-1)
        if (last?.type === 'text') return last.text
        const reply = await ask(signal).catch((error) => {
          if (flaw === 'failure-drops-errors' && error instanceof ModelError)
            state.items = state.items.filter((item) => item.type !== 'result' || !item.isError)
          if (flaw === 'failure-drops-errors') state.items.push(said('The last request failed.'))
          throw error
        })
        const calls = reply.filter((item) => item.type === 'call')
        const own = calls.map((each, at) => ({ ...each, id: `own_${turn}_${state.items.length}_${at}` }))
        state.items.push(...reply.filter(({ type }) => type === 'text'), ...own)
      }
      throw new Error('There were too many turns.')
    } finally {
      isBusy = false
    }
  }

  const send = (text: string, { signal }: { signal: AbortSignal }): Promise<string> => {
    state.queued.push(said(text))
    return drive(signal)
  }
  return {
    send,
    async resume(text, { signal }) {
      isResumed = true
      if (flaw === 'recovery-keeps-last-input') state.queued = state.queued.slice(-1)
      if (flaw === 'resume-reruns-errors') {
        const failed = state.items.flatMap((item) => (item.type === 'result' && item.isError ? item.callId : []))
        state.items = state.items.filter((item) => item.type !== 'result' || !item.isError)
        state.started = state.started.filter((id) => !failed.includes(id))
      }
      if (![...state.items, ...state.queued].some((item) => item.type === 'input' && item.content === text))
        state.queued.unshift(said(text))
      if (flaw === 'second-recovery-forgets-denial')
        await store.save({
          ...state,
          decisions: Object.fromEntries(Object.keys(state.decisions).map((id) => [id, true])),
        })
      return drive(flaw === 'resume-loses-signal' ? never : signal)
    },
    async steer(text) {
      if (!isBusy) throw new Error('Nothing is under way.')
      wasSteered = true
      state.queued.push(said(text))
      await save()
    },
  }
}
