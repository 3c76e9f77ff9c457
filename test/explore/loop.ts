import { call, generate, ModelError } from 'tableread'
import { explore } from 'tableread/explore'

export const toolNames = ['refund', 'email', 'lookup']
export const oneCall = [call('refund', { amount: 100 }), 'Done.']
export const twoCalls = [[call('refund', { amount: 100 }), call('email', { to: 'ada' })], 'Done.']
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms))
export const user = (content) => ({ type: 'input', role: 'user', content })

/** Rejects once the signal has been aborted for `graceMs`, unless the work has ended by then. */
export function heeding(signal, work, graceMs = 0) {
  return new Promise((resolve, reject) => {
    const giveUp = () => (graceMs ? setTimeout(() => reject(signal.reason), graceMs) : reject(signal.reason))
    if (signal.aborted) giveUp()
    signal.addEventListener('abort', giveUp)
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', giveUp))
  })
}

/** Gives a whole reply, or throws. */
export function overModel(world, flaw?) {
  const tools = toolNames.map((name) => ({ name }))
  return async (items, signal) => {
    for (let attempt = 1; ; attempt++) {
      try {
        const reply = await generate(world.model, { items, tools }, { signal })
        if (reply.stop === 'length' && !(flaw === 'repairs cut arguments' && !reply.text))
          throw new Error('The reply was cut short.')
        return reply.items
      } catch (error) {
        if (!(error instanceof ModelError) || attempt === 2) throw error
        if (error.retryAfterMs > 60_000 && flaw !== 'obeys any wait') throw error
        if (flaw === 'hangs on a refused key' && error.kind === 'auth') await new Promise(() => {})
        const backoff = sleep(flaw === 'retries at once' ? 100 : (error.retryAfterMs ?? 500))
        await (flaw === 'sleeps through a cancel' ? backoff : heeding(signal, backoff))
      }
    }
  }
}

const maxTurns = 12
/** A tool that ends this soon after a cancel still has its result kept. */
const graceMs = 2000

function parsed(json) {
  try {
    return JSON.parse(json.trim() || '{}')
  } catch {}
}

class Store {
  saved = { items: [], started: [], results: {}, queued: [] }
  async save(state) {
    this.saved = structuredClone(state)
  }
}

/**
 * A careful agent that shares no code with our runtime. `flaw` breaks it in one place.
 * `beforeTool` is what it does on its way to each tool.
 */
export function loop({ flaw, connect = overModel, approve = [], serial, beforeTool, body, toolOptions } = {}) {
  return (world) => {
    const ask = connect(world, flaw)
    const store = world.durable('store', () => new Store())
    const tools = Object.fromEntries(
      toolNames.map((name) => [name, world.tool(name, body ?? (() => `${name} went well`), toolOptions)]),
    )
    const state = structuredClone(store.saved)
    const save = () => store.save(state)
    let busy = false

    async function resultOf({ id, name, args: json }, signal) {
      if (!toolNames.includes(name)) return `Error: there is no ${name}.`
      const args = parsed(
        flaw === 'repairs cut arguments' && json.startsWith('{') && !json.trim().endsWith('}') ? `${json}}` : json,
      )
      if (!args) return 'Error: the arguments are no JSON.'
      if (state.started.includes(id) && flaw !== 'repeats a started call') {
        const outcome = await world.outcomeOf({ name, args })
        if (outcome.tookEffect) return outcome.result
      }
      const asking = () => heeding(signal, world.ask({ name, args }), graceMs)
      const approved = !approve.includes(name) || (await asking().catch(() => flaw === 'takes no answer for a yes'))
      if (!approved && flaw !== 'ignores a no') return 'Denied.'
      await beforeTool?.(name)
      state.started.push(id)
      await save()
      if (signal.aborted && flaw !== 'starts a tool after a cancel') return 'Cancelled.'
      const running = tools[name](args)
      return (flaw === 'waits for a tool through a cancel' ? running : heeding(signal, running, graceMs)).catch(String)
    }

    async function answerCalls(signal) {
      const calls = state.items.slice(state.items.findLastIndex(({ type }) => type !== 'call') + 1)
      const answer = async (item) => {
        state.results[item.id] ??= await resultOf(item, signal)
        await save()
      }
      if (serial) for (const item of calls) await answer(item)
      else for (const { reason } of await Promise.allSettled(calls.map(answer))) if (reason) throw reason
      const lost = signal.aborted && flaw === 'forgets results on a cancel'
      for (const { id } of calls) {
        if (flaw === 'leaves a failed call unanswered' && state.results[id].startsWith('Error')) continue
        state.items.push({ type: 'result', callId: id, content: lost ? 'Cancelled.' : state.results[id] })
      }
      Object.assign(state, { started: [], results: {} })
    }

    async function drive(signal) {
      if (busy) throw new Error('The agent is busy.')
      busy = true
      try {
        for (let turn = 0; ; turn++) {
          await save()
          await answerCalls(signal)
          state.items.push(...state.queued.splice(0))
          signal.throwIfAborted()
          if (state.items.at(-1).type === 'text') break
          if (turn === maxTurns && flaw !== 'has no limit of turns') throw new Error('Too many turns.')
          const reply = await ask(state.items, signal)
          const own = (item, index) => ({ ...item, id: `own_${state.items.length}_${index}` })
          const calls = reply.filter(({ type }) => type === 'call').map(own)
          state.items.push(...reply.filter(({ type }) => type === 'text'), ...calls)
        }
      } catch (error) {
        if (flaw === 'stays busy after an error') throw error
        busy = false
        await save()
        if (flaw !== 'swallows errors') throw error
      }
      busy = false
      return state.items.at(-1).text
    }

    const send = (text, { signal }) => {
      state.queued.push(user(text))
      return drive(signal)
    }
    return {
      send,
      resume(text, options) {
        const isStored = [...state.items, ...state.queued].some(({ content }) => content === text)
        if (flaw === 'stores a resumed message again') return send(text, options)
        return isStored || flaw === 'resumes only what was stored' ? drive(options.signal) : send(text, options)
      },
      async steer(text) {
        if (!busy) throw new Error('Nothing is under way.')
        if (flaw !== 'drops input') state.queued.push(user(text))
        await save()
      },
    }
  }
}

/** The report, whatever it holds. */
export const reportOf = (options) =>
  explore({ script: twoCalls, agent: loop(), ...options }).catch((error) => error.report ?? Promise.reject(error))
