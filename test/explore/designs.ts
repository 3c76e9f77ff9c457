import { call, ModelError } from 'tableread'
import { heeding, reportOf, sleep, user } from './loop.ts'

// A sound agent with a hook wherever designs differ. A test gives it another sound design, or a bug, in a line or two.

export const refund = call('refund', { amount: 100 })
export const email = call('email', { to: 'ada' })
export const twoTurns = [refund, email, 'All is done.']
export const text = (said) => ({ type: 'text', text: said })
export const isOverflow = (error) => error.kind === 'context_overflow'
export const replace = (items, others) => void items.splice(0, items.length, ...others)

const fields = { refund: ['amount', 'number'], email: ['to', 'string'] }
const specs = Object.entries(fields).map(([name, [key, type]]) => ({
  name,
  inputSchema: { type: 'object', properties: { [key]: { type } }, required: [key] },
}))

export function checked(name, args) {
  const [key, type] = fields[name]
  if (typeof args[key] !== type) throw new Error(`${key} must be a ${type}.`)
  return args
}

/** One attempt. An error carries what had come, as `partial`. */
export async function attempt(world, request, signal) {
  const reply = { items: [], text: '' }
  try {
    for await (const event of world.model.stream(request, { signal })) {
      if (event.type === 'text_delta') reply.text += event.text
      if (event.type === 'item') reply.items.push(event.item)
      if (event.type === 'end') reply.stop = event.stop
    }
    if (!reply.stop) throw new ModelError('network', 'The stream had no end.')
    if (!['end', 'tool_calls'].includes(reply.stop) || reply.items.length === 0)
      throw new Error(`It ended: ${reply.stop}.`)
    return reply
  } catch (error) {
    throw Object.assign(error, { partial: reply })
  }
}

export async function summaryOf(world, items, signal) {
  return (await attempt(world, { items: [...items, user('Summarise this.')] }, signal)).text
}

const usual = {
  /** What the model is shown of the history. */
  view: (items) => items,
  /** What is left of the history when a message has been handled. */
  keep: (items) => items,
  /** Whether to try again after an error. */
  recover: ({ error, tries }) => error instanceof ModelError && tries === 1,
  parse: (name, json) => checked(name, JSON.parse(json || '{}')),
  body: (name) => `${name} went well`,
  run: (tool, args, signal) => heeding(signal, tool(args), 2000),
  show: (result) => result,
  answer: (reply) => reply.text,
  maxTurns: 10,
}

export function design(hooks = {}, items = []) {
  const { view, keep, recover, parse, body, run, show, answer, maxTurns, ...own } = { ...usual, ...hooks }
  return (world) => {
    const history = [...items]
    const tools = Object.fromEntries(specs.map(({ name }) => [name, world.tool(name, (args) => body(name, args))]))
    let isBusy = false

    async function ask(input, signal) {
      for (let tries = 1; ; tries++) {
        try {
          return await attempt(world, { items: view(history, input), tools: specs, ...own.request?.(tries) }, signal)
        } catch (error) {
          if (signal.aborted) own.onCancel?.(history, error.partial)
          if (signal.aborted || error.retryAfterMs > 60_000) throw error
          if (!(await recover({ error, tries, history, input, world, signal }))) throw error
          await heeding(signal, sleep(error.retryAfterMs ?? 100))
        }
      }
    }

    async function resultOf({ id, name, args: json }, signal) {
      try {
        signal.throwIfAborted()
        const args = parse(name, json)
        if (own.approve && !(await heeding(signal, own.approve(world, { name, args })))) throw new Error('Denied.')
        return { type: 'result', callId: id, content: show(await run(tools[name], args, signal), signal) }
      } catch (error) {
        own.onToolError?.(error)
        return { type: 'result', callId: id, content: String(error), isError: true }
      }
    }

    async function work(input, signal) {
      history.push(user(input))
      for (let turn = 0; turn < maxTurns; turn++) {
        signal.throwIfAborted()
        const reply = await ask(input, signal)
        const isTaken = (id, at) => [...history, ...reply.items.slice(0, at)].some((other) => other.id === id)
        const said = reply.items.map((item, at) =>
          item.id && isTaken(item.id, at) ? { ...item, id: `own_${history.length}_${at}` } : item,
        )
        const calls = said.filter(({ type }) => type === 'call')
        const results = await Promise.all(calls.map((item) => resultOf(item, signal)))
        history.push(...said, ...results)
        if (calls.length === 0) return answer(reply)
      }
      throw new Error('Too many turns.')
    }

    const atRest = (act) =>
      act && (() => (isBusy ? Promise.reject(new Error('The agent is busy.')) : act(history, world)))
    return {
      async send(input, { signal }) {
        isBusy = true
        try {
          return await work(input, signal)
        } finally {
          isBusy = false
          replace(history, [...keep(history, signal)])
        }
      },
      compact: atRest(own.compact),
      fork: atRest(own.fork && (() => design(hooks, own.fork(history))(world))),
    }
  }
}

/** Each failure and each piece of advice as a line. It throws if the search is inconclusive. */
export async function verdictOn(agent, options) {
  const { failures, advice, doubt } = await reportOf({ script: twoTurns, agent, ...options })
  if (doubt) throw new Error(`${doubt.cause} ${doubt.replay}`)
  const lines = (findings) => findings.map(({ law, message, replay }) => `${law}: ${message} [${replay}]`)
  return { failures: lines(failures), advice: lines(advice) }
}
