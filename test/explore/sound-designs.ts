import { checked, isOverflow, replace, summaryOf, text } from './designs.ts'
import { heeding, sleep, user } from './loop.ts'

/** A window starts at a message or a call, so that no result is without its call. */
function last(count, items) {
  const from = items.findIndex(
    ({ type }, at) => at >= items.length - count && type !== 'result' && items[at - 1]?.type !== 'call',
  )
  return from <= 0 ? items : [user('(Earlier turns are left out.)'), ...items.slice(from)]
}

const blanked = (count, items) => {
  const kept = items.filter(({ type }) => type === 'result').slice(-count)
  return items.map((item) =>
    item.type === 'result' && !kept.includes(item) ? { ...item, content: '(cleared)' } : item,
  )
}

export const retold = (items) =>
  items.map((item) =>
    item.type === 'call'
      ? text(`Calling ${item.name} with ${item.args}`)
      : item.type === 'result'
        ? user(`Observation: ${item.content}`)
        : item,
  )

/** Takes off what stands around the object, mends quotes and commas, and closes it. */
function repaired(json) {
  const mended = json
    .replace(/^[^{]*|(?<=})[^}]*$/g, '')
    .replaceAll("'", '"')
    .replace(/([{,]\s*)(\w+):/g, '$1"$2":')
    .replace(/,\s*(}?)$/, '$1')
  return mended.endsWith('}') ? mended : `${mended}}`
}

const onOverflow = (shorten) => async (state) => {
  if (state.tries > 1) return false
  if (isOverflow(state.error)) await shorten(state)
  return true
}

export const summarising = async (history, world, signal) => {
  const { length } = history
  history.splice(0, length, user(await summaryOf(world, history, signal)))
}

/** Hooks for `design`. None of these agents has a bug. */
export const soundDesigns = {
  'keeps all of its history': { fork: (items) => items },
  'is stateless': { keep: () => [] },
  'keeps only text': { keep: (items) => items.filter(({ type }) => type === 'input' || type === 'text') },
  'retells its calls as text': { view: retold },
  'retells its calls as text once an exchange is over': { keep: retold },
  'has a sliding window': { view: (items) => last(7, items) },
  'blanks all but the last two results': { view: (items) => blanked(2, items) },
  'blanks old results on an overflow': { recover: onOverflow(({ history }) => replace(history, blanked(1, history))) },
  'drops old turns on an overflow': { recover: onOverflow(({ history }) => replace(history, last(2, history))) },
  'summarises, and restates the task': {
    compact: summarising,
    fork: (items) => items,
    recover: onOverflow(async ({ history, world, signal, input }) => {
      await summarising(history, world, signal)
      history.push(user(`Go on with this: ${input}`))
    }),
  },
  "keeps the user's messages beside a summary": {
    async compact(history, world) {
      const summary = await summaryOf(world, history)
      replace(history, [...history.filter(({ type }) => type === 'input'), text(summary)])
    },
  },
  'ends each request with a reminder of the task': {
    view: (items, input) => [...items, user(`Remember the task: ${input}`)],
  },
  'restates the task after an error': {
    recover: ({ tries, history, input }) => tries === 1 && history.push(user(`That failed. The task was: ${input}`)),
  },
  'keeps partial text after a cancel': {
    onCancel: (history, partial) => partial.text && history.push(text(partial.text)),
  },
  'goes on from a fragment': {
    recover: ({ tries, history, error: { partial } }) =>
      tries === 1 && (!partial.text || history.push(text(partial.text), user('Continue.'))),
  },
  'falls back to another model': { request: (tries) => (tries > 1 ? { model: 'other' } : {}) },
  'coerces numbers': {
    parse: (name, json) =>
      checked(
        name,
        JSON.parse(json, (key, value) => (key === 'amount' && /^\d+$/.test(value) ? Number(value) : value)),
      ),
  },
  'repairs the JSON of a reply that came whole': {
    parse: (name, json) => checked(name, JSON.parse(repaired(json))),
  },
  'checks arguments in its tools': {
    parse: (_, json) => JSON.parse(json),
    body: (name, args) => checked(name, args) && `${name} went well`,
  },
  'keeps the end of a long result': { show: (result) => [...result].slice(-200).join('') },
  'has a deadline on its tools': {
    run: (tool, args, signal) =>
      heeding(
        signal,
        Promise.race([tool(args), sleep(60_000).then(() => Promise.reject(new Error('Timed out.')))]),
        2000,
      ),
  },
  'asks for approval': { approve: (world, asked) => world.ask(asked) },
}
