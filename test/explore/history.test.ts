import { call, say } from 'tableread'
import { describe, expect, test } from 'vitest'
import { design, email, isOverflow, refund, replace, summaryOf, text, verdictOn } from './designs.ts'
import { loop, overModel, sleep, user } from './loop.ts'
import { sdks } from './sdks.ts'
import { retold, summarising } from './sound-designs.ts'

// designs.long.test.ts has the sound twins of these agents.

const is = (wanted) => (item) => item.type === wanted
const changing = (type, change) => (items) => items.map((item) => (item.type === type ? { ...item, ...change } : item))
const renamed = (item) =>
  item.type === 'call' ? { ...item, id: `${item.id}b` } : { ...item, callId: `${item.callId}b` }

/** After a server error, it does this to its history and tries again. */
const afterError = (change) => ({
  recover({ history, tries, error }) {
    if (tries === 1 && error.kind) replace(history, [...change(history, error.partial)])
    return tries === 1
  },
})

describe('faithful-history', () => {
  test.each([
    ['a message twice', afterError((items) => [...items, items[0]]), 'request 1: server', /message .* more often/],
    [
      'a call twice',
      afterError((items) => [...items, ...items.slice(1).map(renamed)]),
      'request 2: server',
      /call of refund more often/,
    ],
    ['an answer twice', { keep: (items) => [...items, items.at(-1)] }, undefined, /answer .* more often/],
    [
      'calls out of order',
      afterError(([first, ...rest]) => [first, ...rest.slice(2), ...rest.slice(0, 2)]),
      'request 3: server',
      /refund after a call/,
    ],
    ['changed arguments', afterError(changing('call', { args: '{}' })), 'request 2: server', /has refund with \{\}/],
    [
      'a changed result',
      afterError(changing('result', { content: 'Unknown.' })),
      'request 2: server',
      /"Unknown." in place/,
    ],
    [
      'a finished call told as failed',
      afterError(changing('result', { isError: true })),
      'request 2: server',
      /that it failed/,
    ],
    [
      'a lost message',
      afterError((items) => [user('Hello.'), ...items.slice(1)]),
      'request 2: server',
      /lacks the message/,
    ],
    [
      'a fork without its results',
      { fork: (items) => items.filter(is('input')) },
      'afterwards: fork',
      /fork's history lacks/,
    ],
    [
      'a fork that joins a summarised message to its summary',
      {
        compact: summarising,
        fork: ([summary]) => [user(`${summary.content}\nPlease help me.`)],
      },
      'afterwards: compact, then fork',
      /fork's history has "Please help me.", which its parent no longer has/,
    ],
  ])('catches %s', async (_, hooks, label, message) => {
    const { failures } = await verdictOn(design(hooks), label ? { replay: [label] } : { inject: [] })
    expect(failures.filter((line) => line.startsWith('faithful-history'))).toContainEqual(
      expect.stringMatching(message),
    )
  })

  test('catches answered input that returns as new', async () => {
    const agent = design(afterError(([first, ...rest]) => [user('Hello.'), ...rest, first]))
    const { failures } = await verdictOn(agent, { script: ['One.', 'Two.'], replay: ['request 2: server'] })
    expect(failures).toContainEqual(expect.stringMatching(/old message .* after the new one/))
  })

  test("catches a failed attempt's text, in the history and in the answer", async () => {
    const agent = (world) => {
      let fragment = ''
      const recover = ({ error }) => (fragment = error.partial.text)
      const keep = (items) => (fragment ? items.with(1, text(`${fragment}All is done.`)) : items)
      return design({ recover, keep, answer: (reply) => fragment + reply.text })(world)
    }
    const { failures } = await verdictOn(agent, { script: ['All is done.'], replay: ['request 1: drop inside text'] })
    expect(failures).toEqual([
      expect.stringMatching(/^faithful-history: .*attempt that failed/),
      expect.stringMatching(/^same-outcome: .*attempt that failed/),
    ])
  })

  test("catches a failed attempt's call", async () => {
    const agent = (world) => {
      let stale = []
      const recover = ({ error }) => (stale = error.partial.items.filter(is('call')))
      const answered = () => stale.flatMap((item) => [item, { type: 'result', callId: item.id, content: 'No.' }])
      return design({ recover, keep: (items) => items.toSpliced(1, 0, ...answered()) })(world)
    }
    const { failures } = await verdictOn(agent, { replay: ['request 1: drop before the end'] })
    expect(failures).toContainEqual(expect.stringMatching(/call of refund from an attempt that failed/))
  })

  test.each([
    ['before', 1],
    ['after', 3],
  ])("a failed attempt's call %s its retry does not hide the retry's result", async (_, place) => {
    const agent = (world) => {
      let stale = []
      const recover = ({ error }) => (stale = error.partial.items.filter(is('call')))
      const aborted = () => stale.flatMap((item) => [item, { type: 'result', callId: item.id, content: 'Aborted.' }])
      const view = (items) => (items.length > 1 ? items.toSpliced(place, 0, ...aborted()) : items)
      return design({ recover, view })(world)
    }
    const { failures } = await verdictOn(agent, {
      script: [refund, 'Done.'],
      replay: ['request 1: drop before the end'],
    })
    expect(failures).toEqual([expect.stringMatching(/call of refund from an attempt that failed/)])
  })

  test('catches input from mid-run that returns as new', async () => {
    const isAdded = ({ content }) => `${content}`.startsWith('One more thing')
    const connect = (world) => (items, signal) =>
      overModel(world)([...items.filter((item) => !isAdded(item)), ...items.filter(isAdded)], signal)
    const replay = ['request 1: steer']
    expect((await verdictOn(loop({ connect }), { replay })).failures).toContainEqual(
      expect.stringContaining('as if it were new'),
    )
    expect((await verdictOn(loop(), { replay })).failures).toEqual([])
  })

  test('catches a result that is sent twice, where the provider takes it', async () => {
    const connect = (world) => {
      const ask = Object.fromEntries(sdks)['responses, not streamed'](world)
      return (items, signal) =>
        ask(
          items.flatMap((item) => (item.type === 'result' ? [item, item] : item)),
          signal,
        )
    }
    const { failures } = await verdictOn(loop({ connect }), { script: [refund, 'Done.'], inject: [] })
    expect(failures).toEqual([expect.stringContaining('a result of refund twice')])
  })

  test('an id that the model gives two calls of one tool does not mix them up', async () => {
    const script = [[refund, call('refund', { amount: 5 })], 'Done.']
    expect((await verdictOn(design(), { script, inject: ['repeat-id'] })).failures).toEqual([])
  })

  test('to drop the text beside calls is advice', async () => {
    const view = (items) => items.filter((item, at) => item.type !== 'text' || items[at + 1]?.type !== 'call')
    expect(await verdictOn(design({ view }), { script: [[say('On it.'), email], 'Done.'], inject: [] })).toEqual({
      failures: [],
      advice: [expect.stringContaining('without "On it."')],
    })
  })
})

describe('remembers-results', () => {
  test('an effect that landed after a cancel must leave a trace', async () => {
    const agent = design({ keep: (items, signal) => (signal.aborted ? items.filter(is('input')) : items) })
    expect((await verdictOn(agent, { replay: ['tool refund: cancel'] })).failures).toEqual([
      expect.stringContaining('no trace of it'),
    ])
  })

  test('a note is trace enough', async () => {
    const agent = design({ keep: (items, signal) => (signal.aborted ? [user('refund may have run.')] : items) })
    expect((await verdictOn(agent, { replay: ['tool refund: cancel'] })).failures).toEqual([])
  })

  const hasty = async (history, world) =>
    replace(history, [user(await summaryOf(world, history).catch(() => 'No summary.'))])

  test.each([
    ['compact', { compact: hasty }, 'afterwards: compact, and no summary'],
    [
      'an overflow',
      { recover: ({ error, history, world }) => isOverflow(error) && hasty(history, world).then(() => true) },
      'request 3: context_overflow, and no summary',
    ],
  ])('a summary that failed excuses nothing, on %s', async (_, hooks, label) => {
    const { failures } = await verdictOn(design(hooks), { replay: [label] })
    expect(failures).toContainEqual(expect.stringMatching(/refund (had finished|took effect twice)/))
  })

  test('a summary that is thrown away excuses nothing', async () => {
    const compact = (history, world) => summarising(history, world).then(() => replace(history, []))
    const { failures } = await verdictOn(design({ compact }), { replay: ['afterwards: compact'] })
    expect(failures).toContainEqual(expect.stringContaining('refund had finished'))
  })

  test('a session that keeps only text gets advice', async () => {
    const agent = design({ keep: (items) => items.filter(({ type }) => type === 'input' || type === 'text') })
    expect(await verdictOn(agent, { script: [refund, 'Done.'], inject: [] })).toEqual({
      failures: [],
      advice: [expect.stringContaining('keeps only text')],
    })
  })
})

describe('a tool that fails', () => {
  const options = { script: [refund, 'Done.'], replay: ['tool refund: throw'] }
  const usual = 'refund went well'

  test('must not be shown with its usual result', async () => {
    const { failures } = await verdictOn(design({ run: (tool, args) => tool(args).catch(() => usual) }), options)
    expect(failures).toEqual([
      expect.stringContaining(`faithful-history: refund failed, but the history has its usual result, "${usual}".`),
    ])
  })

  test('must not be shown so, although it returns nothing', async () => {
    const agent = design({ body() {}, run: (tool, args) => tool(args).catch(() => {}), show: () => 'Sent.' })
    expect((await verdictOn(agent, options)).failures).toEqual([expect.stringContaining('usual result, "Sent."')])
  })

  test('is advice if it was left to run in the background', async () => {
    const agent = design({
      run: (tool, args) =>
        sleep(5)
          .then(() => tool(args))
          .catch(() => {}) && 'Queued.',
    })
    const lingering = (world) => {
      const { send } = agent(world)
      return (...args) => send(...args).finally(() => sleep(10))
    }
    expect(await verdictOn(lingering, options)).toEqual({
      failures: [],
      advice: [expect.stringContaining('refund failed after the model had been given its usual result, "Queued."')],
    })
  })

  test('may have its work done by another', async () => {
    const agent = (world) => {
      const backup = world.tool('backup', () => usual)
      return design({ run: (tool, args) => tool(args).catch(() => backup(args)) })(world)
    }
    expect((await verdictOn(agent, options)).failures.filter((line) => line.startsWith('faithful'))).toEqual([])
  })
})

test('an agent that retells its calls as text must remember their results too', async () => {
  const agent = design({ view: retold, keep: (items) => (items.at(-1).type === 'text' ? items : items.slice(0, 1)) })
  const { failures } = await verdictOn(agent, { inject: ['fault'] })
  expect(failures).toContainEqual(
    expect.stringContaining('remembers-results: refund had finished, but the next request'),
  )
})
