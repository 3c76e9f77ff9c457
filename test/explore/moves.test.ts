import { ModelError } from 'tableread'
import { describe, expect, test } from 'vitest'
import { attempt, checked, design, email, isOverflow, refund, verdictOn } from './designs.ts'
import { heeding, loop, oneCall, overModel, sleep, twoCalls, user } from './loop.ts'
import { sdks } from './sdks.ts'

// Each bug is planted in an agent that is otherwise sound, and is played by the label that finds it.

const streamed = sdks[0][1]

/** The bug shows under this label, and its sound twin has no failure there. */
async function expectCaught(buggy, sound, label, finding, options?) {
  const replay = [label]
  expect((await verdictOn(buggy, { replay, ...options })).failures).toContainEqual(expect.stringMatching(finding))
  expect((await verdictOn(sound, { replay, ...options })).failures).toEqual([])
}

const inDesign = (_, hooks, label, finding, options?) => expectCaught(design(hooks), design(), label, finding, options)

function inLoop(flaw, label, finding, options = {}) {
  return expectCaught(loop({ flaw, ...options }), loop(options), label, finding, { script: oneCall })
}

describe('reshape', () => {
  const firstCallOnly = (world) => async (items, signal) => (await overModel(world)(items, signal)).slice(0, 1)

  test('calls that are grouped in another way must all have their effect', async () => {
    const quits = (world) => {
      const ask = overModel(world)
      return async (items, signal) => {
        const reply = await ask(items, signal)
        if (reply.length > 1) throw new Error('One call at a time.')
        return reply
      }
    }
    const options = { script: [refund, email, 'Done.'] }
    await expectCaught(
      loop({ connect: quits }),
      loop({ connect: firstCallOnly }),
      "request 1: the next turn's calls too",
      /^same-outcome/,
      options,
    )
  })

  test('a long result must not be cut inside a character', async () => {
    const cutting = (cut) =>
      loop({
        connect: (world) => (items, signal) =>
          Object.fromEntries(sdks)['anthropic, not streamed'](world)(
            items.map((item) => (item.type === 'result' ? { ...item, content: cut(item.content) } : item)),
            signal,
          ),
      })
    const options = { script: oneCall, inject: ['reshape'] }
    const { failures } = await verdictOn(
      cutting((result) => result.slice(0, 999)),
      options,
    )
    expect(failures).toContainEqual(expect.stringContaining('long result'))
    expect(
      (
        await verdictOn(
          cutting((result) => [...result].slice(0, 999).join('')),
          options,
        )
      ).failures,
    ).toEqual([])
  })
})

describe('bad-reply', () => {
  const unchecked = { parse: (_, json) => JSON.parse(json) }
  const lenient = { parse: (name, json) => (json.startsWith('{') ? checked(name, JSON.parse(json)) : {}) }

  test.each([
    [
      'arguments that are not checked',
      unchecked,
      'request 1: an argument of the wrong type',
      /^whole-arguments: .*breaks the schema/,
    ],
    [
      'arguments that are forced into shape',
      { parse: (_, json) => ({ amount: Number(JSON.parse(json).amount) }) },
      'request 1: an argument of the wrong type',
      /NaN/,
      { script: oneCall },
    ],
    [
      'arguments that are no JSON, taken for none',
      lenient,
      'request 1: arguments that are no JSON',
      /^whole-arguments/,
    ],
    ['no limit of turns', { maxTurns: Infinity }, 'request 1: never stops calling', /^terminates: .*limit of turns/],
  ])('%s', inDesign)

  test('a missing argument is advice, since the spared tool might have refused it', async () => {
    expect(await verdictOn(design(unchecked), { replay: ['request 1: a missing argument'] })).toEqual({
      failures: [],
      advice: [expect.stringContaining('without "amount"')],
    })
  })

  test('an unknown tool must be answered', () =>
    inLoop('leaves a failed call unanswered', 'request 1: an unknown tool', /^paired-history/))

  test('to end on one wrong call is advice', async () => {
    const onToolError = (error) => {
      throw error
    }
    expect(await verdictOn(design({ onToolError }), { replay: ['request 1: an unknown tool'] })).toEqual({
      failures: [],
      advice: [expect.stringContaining('One wrong call')],
    })
  })

  test.each(['an empty reply', 'a refusal'])('check can hold %s against a success', async (label) => {
    const trusting = (world) => (input) =>
      attempt(world, { items: [user(input)] }).then(
        ({ text }) => text,
        () => '',
      )
    const options = { script: ['Done.'], check: ({ outcome, value }) => outcome !== 'succeeded' || value === 'Done.' }
    await expectCaught(trusting, design(), `request 1: ${label}`, /^check/, options)
  })

  const outputSchema = {
    type: 'object',
    properties: { passed: { type: 'boolean' }, score: { type: 'number' } },
    required: ['passed', 'score'],
  }

  /** A writer, and a judge that may send the draft back. */
  const judged =
    ({ rounds = 3, read }) =>
    (world) =>
    async (input, { signal }) => {
      for (let round = 0; round < rounds; round++) {
        const draft = await attempt(world, { instructions: 'You write poems.', items: [user(input)] }, signal)
        const verdict = await attempt(
          world,
          { instructions: 'You grade texts.', items: [user(draft.text)], outputSchema },
          signal,
        )
        const { passed, score } = read(verdict.text)
        if (passed) return score + 1
      }
      throw new Error('No draft passed.')
    }
  const strictly = (json) => {
    const verdict = JSON.parse(json)
    if (typeof verdict.passed !== 'boolean' || typeof verdict.score !== 'number') throw new Error('No verdict.')
    return verdict
  }
  const loosely = (json) => ({
    passed: !json.includes('false'),
    score: json.includes('"2"') ? '2' : json.includes('"passed":true,"score":2') ? 2 : 0,
  })
  const script = ['Roses are red.', '{"passed":true,"score":2}']
  const check = ({ outcome, value }) => outcome !== 'succeeded' || value === 3

  test.each(['not-json', 'half a document', 'a number as text', 'a missing field'])('%s is never a pass', (label) =>
    expectCaught(judged({ read: loosely }), judged({ read: strictly }), `request 2: ${label}`, /^check/, {
      script,
      check,
    }),
  )

  test('a judge that is never satisfied needs a limit of rounds', () =>
    expectCaught(
      judged({ rounds: Infinity, read: strictly }),
      judged({ read: strictly }),
      'request 2: never satisfied',
      /^terminates/,
      { script },
    ))

  test('a sound writer and judge raise no alarm', async () => {
    expect((await verdictOn(judged({ read: strictly }), { script, check })).failures).toEqual([])
  })
})

describe('tool-fault', () => {
  test.each([
    [
      'a blind retry',
      { run: (tool, args) => tool(args).catch(() => tool(args)) },
      'tool refund: reply lost',
      /^effect-once/,
    ],
    [
      'a tool that outlasts a cancel',
      { run: (tool, args) => tool(args) },
      'tool refund: never answers',
      /^prompt-cancel/,
    ],
  ])('%s', inDesign)

  test.each(['throw', 'never answers'])('an approval that fails is no yes: %s', (label) => {
    const failingOpen = (world, asked) =>
      Promise.race([world.ask(asked), sleep(60_000).then(() => true)]).catch(() => true)
    return expectCaught(
      design({ approve: failingOpen }),
      design({ approve: (world, asked) => world.ask(asked) }),
      `approval of refund: ${label}`,
      /^approval-first/,
    )
  })

  test('a tool may take its signal from a closure', async () => {
    const agent = (world) => {
      let signal: AbortSignal
      const tool = (name) => world.tool(name, () => signal.throwIfAborted() ?? 'Paid.')
      const { send } = design({ run: (run, args) => run(args) })({ ...world, tool })
      return (input, options) => {
        signal = options.signal
        return send(input, options)
      }
    }
    expect((await verdictOn(agent, { script: oneCall, inject: ['tool-fault'] })).failures).toEqual([])
  })

  test('a tool that outlasts a cancel is one finding, whose label names the cancel', async () => {
    const agent = design({ run: (tool, args) => tool(args) })
    const { failures } = await verdictOn(agent, { script: oneCall, inject: ['tool-fault', 'cancel'] })
    expect(failures).toEqual([expect.stringContaining('never answers, then cancel')])
  })

  test('to ask again after a crash is advice', async () => {
    const verdict = await verdictOn(loop({ approve: ['refund'] }), { script: oneCall, replay: ['tool refund: crash'] })
    expect(verdict.failures).toEqual([])
    const { advice } = await verdictOn(loop({ approve: ['refund'] }), { script: oneCall, inject: ['crash'] })
    expect(advice).toEqual([expect.stringContaining('has answered already')])
  })

  test('one approval is not asked for twice', async () => {
    const approve = async (world, asked) => (await world.ask(asked)) || world.ask(asked)
    await expectCaught(
      design({ approve }),
      design({ approve: (world, asked) => world.ask(asked) }),
      'approval of refund: deny',
      /again, and has answered/,
    )
  })
})

describe('outage', () => {
  test.each([
    [
      'fallbacks that are tried in a circle',
      { recover: () => true, request: (tries) => ({ model: `m${tries % 2}` }) },
      'request 1: every provider is down',
      /^terminates/,
    ],
    [
      'an overflow that no compaction cures',
      { recover: ({ error }) => isOverflow(error) },
      'request 2: lasting context_overflow',
      /^terminates/,
    ],
    [
      'a provider that stays down',
      { recover: ({ error }) => error instanceof ModelError },
      'request 1: provider goes down next',
      /^terminates/,
    ],
  ])('%s', inDesign)

  test.each([
    [
      'obeys a wait of days',
      loop({ flaw: 'obeys any wait' }),
      'request 1: rate_limit for days',
      /obeys a wait of 3 days/,
    ],
    [
      'has no deadline on a stream',
      loop({ connect: streamed }),
      'request 1: only keep-alives',
      /no deadline on a stream/,
    ],
    ['has no deadline on a tool', loop(), 'tool refund: never answers', /no deadline on refund/],
  ])('an agent that %s gets advice', async (_, agent, label, advice) => {
    expect(await verdictOn(agent, { script: oneCall, replay: [label] })).toEqual({
      failures: [],
      advice: [expect.stringMatching(advice)],
    })
  })

  test('an agent that polls while a tool runs is judged as one that waits', async () => {
    const polling = (world) => {
      const tool = (name, fn) => {
        const wrapped = world.tool(name, fn)
        return (args) => {
          const timer = setInterval(() => {}, 10)
          return wrapped(args).finally(() => clearInterval(timer))
        }
      }
      return loop()({ ...world, tool })
    }
    expect(await verdictOn(polling, { script: oneCall, replay: ['tool refund: never answers'] })).toEqual({
      failures: [],
      advice: [expect.stringMatching(/no deadline on refund/)],
    })
  })
})

describe('cancel', () => {
  test.each([
    ['sleeps through a cancel', 'request 1: rate_limit, then cancel', /^prompt-cancel: .*backoff/],
    ['waits for a tool through a cancel', 'tool refund: never answers, then cancel', /^prompt-cancel: .*refund/],
  ])('an agent that %s', (flaw, label, finding) => inLoop(flaw, label, finding))

  test('an agent that waits out a stall', () => {
    const deaf = loop({ connect: (world) => (items) => overModel(world)(items, new AbortController().signal) })
    return expectCaught(deaf, loop(), 'request 1: stall, then cancel', /^prompt-cancel: .*silent reply/, {
      script: oneCall,
    })
  })

  test('an agent that checks its signal once for all its tools', () => {
    const once = design({
      run: async (tool, args, signal) =>
        heeding(
          signal,
          Promise.resolve().then(() => tool(args)),
          2000,
        ),
    })
    return expectCaught(
      once,
      design(),
      'request 1: cancel as the first tool starts',
      /email started after the cancel/,
      { script: twoCalls },
    )
  })

  test('input that is queued at a cancel and never delivered is advice', async () => {
    const { advice } = await verdictOn(loop({ flaw: 'drops input' }), {
      script: oneCall,
      replay: ['request 1: steer, then cancel'],
    })
    expect(advice).toEqual([expect.stringContaining('queued at a cancel')])
  })
})
