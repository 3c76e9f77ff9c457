import { barrier, call, optional, repeat, stop } from 'tableread'
import { tool } from 'tableread/runtime'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { z } from 'zod'
import { anyObject, eventsOf, lines, stage, until, use, workbench } from './helpers.ts'

/** What the model is told of one call of a tool. */
async function resultOf(execute: () => unknown, options = {}) {
  const { runtime, model } = stage([use('it', 'a'), 'Done.'], {
    tools: { it: tool({ input: anyObject, execute }) },
    ...options,
  })
  expect((await (await runtime.start('Go')).settled()).status).toBe('succeeded')
  return model.resultOf('a')
}

describe('a call that may not run', () => {
  test.each(['quik', 'constructor', 'a.b c'])(
    'the unknown tool %s is rejected, and the model is told',
    async (name) => {
      const { tools, effects } = workbench()
      const { runtime, model } = stage([use(name, 'a'), 'Sorry.'], { tools })
      expect(await (await runtime.start('Go')).settled()).toMatchObject({ status: 'succeeded', text: 'Sorry.' })
      expect(model.resultOf('a')).toMatchObject({
        isError: true,
        text: expect.stringContaining(`Unknown tool "${name}"`),
      })
      expect(model.resultOf('a').text).toContain('quick, gated, slow')
      expect(effects).toEqual([])
    },
  )

  function payments(steps: Parameters<typeof stage>[0]) {
    const paid: unknown[] = []
    const pay = tool({ input: z.object({ amount: z.number() }), execute: (args) => paid.push(args) })
    return { paid, ...stage(steps, { tools: { pay } }) }
  }

  test.each([
    ['{"amount":null}', 'amount'],
    ['{"amount":"100"}', 'amount'],
    ['', 'amount'],
    ['{"amount":100,}', 'not JSON'],
    ["{'amount':100}", 'not JSON'],
    ['[100]', 'expected object'],
    ['null', 'expected object'],
    ['"{\\"amount\\":100}"', 'expected object'],
  ])('the arguments %j have no effect, and are not repaired', async (args, told) => {
    const { runtime, model, paid } = payments([use('pay', 'a', args), use('pay', 'b', { amount: 100 }), 'Paid.'])
    await (await runtime.start('Pay')).settled()
    expect(model.resultOf('a')).toMatchObject({ isError: true, text: expect.stringContaining(told) })
    expect(paid).toEqual([{ amount: 100 }])
  })

  test.each(['length', 'tool_calls'] as const)('arguments cut at any offset never run (stop: %s)', async (reason) => {
    const whole = '{"amount":100,"notes":["a b"]}'
    for (let offset = 1; offset < whole.length; offset++) {
      const { runtime, model, paid } = payments([[use('pay', 'a', whole.slice(0, offset)), stop(reason)], 'Sorry.'])
      await (await runtime.start('Pay')).settled()
      expect(paid).toEqual([])
      expect(model.resultOf('a').text).toContain('cut off')
      expect(model.requests[1]?.items[1]).toMatchObject({ type: 'call', args: '{}' })
    }
  })

  test('a call in a reply that hit the output limit is not run, even if it parses', async () => {
    const { runtime, paid } = payments([[use('pay', 'a', { amount: 10 }), stop('length')], 'Sorry.'])
    await (await runtime.start('Pay')).settled()
    expect(paid).toEqual([])
  })

  test('an empty string is no arguments', async () => {
    const { tools, effects } = workbench()
    await (await stage([use('quick', 'a', ''), 'Done.'], { tools }).runtime.start('Go')).settled()
    expect(effects).toEqual(['a'])
  })
})

test('maxTurns ends the exchange with its own reason, and the next starts afresh', async () => {
  const { tools, effects } = workbench()
  const { runtime, model } = stage([[call('quick'), repeat(3)], 'Done.'], { tools, maxTurns: 2 })
  const run = await runtime.start('Go')
  expect(await run.settled()).toMatchObject({ status: 'failed', reason: { code: 'max_turns' }, turns: 2 })
  expect([model.requests.length, effects.length]).toEqual([2, 2])
  await run.send('Go on')
  expect(await run.settled()).toMatchObject({ status: 'succeeded', reason: undefined, turns: 4 })
})

test('one id twice in a reply, or again in a later one, gives distinct calls', async () => {
  const { tools, effects, keys } = workbench()
  const { runtime, sent } = stage([[use('quick', 'a'), use('quick', 'a')], use('quick', 'a'), 'Done.'], { tools })
  await (await runtime.start('Go')).settled()
  expect(new Set(keys).size).toBe(3)
  expect(sent().filter((line) => line.startsWith('result'))).toEqual(effects.map((id) => `result ${id}`))
})

describe('results', () => {
  test.each([
    [new Error('no such file'), 'no such file'],
    ['plain text', 'plain text'],
    [{ message: 'from a client' }, 'from a client'],
    [{ status: 503 }, 'status: 503'],
    [Object.create(null), 'null prototype'],
    [new Error(''), 'The tool failed.'],
    [undefined, 'undefined'],
  ])("a tool's failure enters the next request under its call id: %o", async (thrown, told) => {
    expect(await resultOf(() => Promise.reject(thrown))).toMatchObject({
      isError: true,
      text: expect.stringContaining(told),
    })
  })

  test.each([
    [{ a: [1] }, '{"a":[1]}'],
    [undefined, 'Done.'],
    [null, 'null'],
    [0, '0'],
    [[], '[]'],
    ['half \ud83d', 'half \ufffd'],
  ])('the value %j reaches the model', async (value, text) => {
    expect(await resultOf(() => value)).toMatchObject({ isError: false, text })
  })

  const circle: Record<string, unknown> = {}
  circle.self = circle
  test.each([
    ['a circle', circle],
    ['a BigInt', { id: 1n }],
    ['a function', () => {}],
    ['a Map inside', { rows: new Map([[1, 2]]) }],
    ['a promise that was not awaited', { rows: Promise.resolve([]) }],
  ])('%s cannot be serialised, and the model learns that the tool did run', async (_, value) => {
    expect(await resultOf(() => value)).toMatchObject({
      isError: true,
      text: expect.stringMatching(/ran to its end.*cannot be serialised/),
    })
  })

  test.each(['x', 'é', '語', '😀'])('long output of %s is cut to the budget: head, notice and tail', async (filler) => {
    const whole = `HEAD${filler.repeat(500)}TAIL`
    for (const maxToolOutputBytes of [64, 65, 66, 67, 300]) {
      const { text } = await resultOf(() => whole, { maxToolOutputBytes })
      const [, head, cut, tail] = text.match(/^(HEAD.*)\n\[\.\.\. (\d+) bytes cut \.\.\.\]\n(.*TAIL)$/) as string[]
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(maxToolOutputBytes)
      expect(Buffer.byteLength(`${head}${tail}`) + Number(cut)).toBe(Buffer.byteLength(whole))
      expect(text).not.toContain('\ufffd')
    }
  })

  test('an image stays whole when the text beside it is cut', async () => {
    const image = { type: 'image', mediaType: 'image/png', data: 'A'.repeat(400) }
    const { content } = await resultOf(() => [image, { type: 'text', text: 'x'.repeat(400) }], {
      maxToolOutputBytes: 100,
    })
    expect(content).toEqual([{ type: 'text', text: expect.stringContaining('bytes cut') }, image])
  })
})

describe('calls of one turn', () => {
  const three = [use('slow', 'a'), use('slow', 'b'), use('slow', 'c')]

  test('really overlap', async () => {
    const slow = tool({ input: anyObject, execute: barrier(3) })
    const { runtime, sent } = stage([three, 'Done.'], { tools: { slow } })
    await (await runtime.start('Go')).settled()
    expect(sent().slice(-3)).toEqual(['result a', 'result b', 'result c'])
  })

  test.each(['abc', 'acb', 'bac', 'bca', 'cab', 'cba'])('enter the history in call order after %s', async (order) => {
    const { tools, finish } = workbench()
    const { runtime, sent } = stage([three, 'Done.'], { tools })
    const run = await runtime.start('Go')
    for (const id of order) {
      finish(id)
      await until(run, 'call_finished', id)
    }
    const finished = (await eventsOf(run)).flatMap((event) => (event.type === 'call_finished' ? event.callId : []))
    expect(finished.join('')).toBe(order)
    expect(sent().slice(-3)).toEqual(['result a', 'result b', 'result c'])
  })

  test('keep their real results when a sibling or its approval check throws', async () => {
    const { tools, fail, started } = workbench()
    const checked = { ...tools.quick, needsApproval: () => Promise.reject(new Error('policy is down')) }
    const batch = [use('quick', 'a'), use('slow', 'b'), use('checked', 'c'), use('quick', 'd')]
    const { runtime, model, sent } = stage([batch, 'Done.'], { tools: { ...tools, checked } })
    const run = await runtime.start('Go')
    await started('b')
    fail('b', new Error('boom'))
    await run.settled()
    expect(sent().slice(-4)).toEqual(['result a', 'error b', 'error c', 'result d'])
    expect([...'abd'].map((id) => model.resultOf(id).text)).toEqual(['did a', 'boom', 'did d'])
    expect(model.resultOf('c').text).toMatch(/was not run: policy is down/)
  })

  test('keep to the concurrency limit', async () => {
    const { tools, effects, started, finish } = workbench()
    const { runtime, clock } = stage([three, [optional(), 'Done.']], { tools, concurrency: 2 })
    await runtime.start('Go')
    await clock.advance(0)
    expect(effects).toEqual(['a', 'b'])
    finish('b')
    await started('c')
  })

  test('never overlap a tool that must run alone', async () => {
    const { tools, effects, finish } = workbench()
    const batch = [use('slow', 'a'), use('solo', 'b'), use('quick', 'c')]
    const { runtime, clock } = stage([batch, 'Done.'], { tools: { ...tools, solo: { ...tools.slow, alone: true } } })
    await runtime.start('Go')
    for (const expected of ['a', 'ab', 'abc']) {
      await clock.advance(0)
      expect(effects.join('')).toBe(expected)
      finish(expected.at(-1) as string)
    }
  })

  test('see their context and a read-only history that holds their own call', async () => {
    let seen: Record<string, unknown> = {}
    const look = tool({
      input: anyObject,
      execute(_, { history, context, runId, callId }) {
        const frozen = [history, history[0], context].every(Object.isFrozen)
        seen = { history: lines(history), context, runId, callId, frozen }
      },
    })
    const { runtime, model } = stage([['Looking.', use('look', 'a')], 'Done.'], { tools: { look } })
    await (await runtime.start('Go', { id: 'r', context: { user: 'ada' } })).settled()
    expect(seen).toEqual({
      history: ['user: Go', 'text: Looking.', 'call a'],
      context: { user: 'ada' },
      runId: 'r',
      callId: 'a',
      frozen: true,
    })
    expect(JSON.stringify(model.requests)).not.toContain('ada')
  })
})

test.each(['execute', 'needsApproval'])(
  'a secret in what %s throws reaches neither model nor journal',
  async (where) => {
    vi.stubEnv('BANK_TOKEN', 'marker-of-the-bank')
    onTestFinished(() => void vi.unstubAllEnvs())
    const bank = {
      input: anyObject,
      execute() {},
      [where]: () => Promise.reject(new Error('401 for marker-of-the-bank')),
    }
    const { runtime, model, store } = stage([use('bank', 'b'), 'Sorry.'], { tools: { bank } })
    await (await runtime.start('Pay', { id: 'r' })).settled()
    expect(model.resultOf('b').text).toContain('401 for [masked]')
    expect(JSON.stringify(await store.read('r', 0))).not.toContain('marker')
  },
)
