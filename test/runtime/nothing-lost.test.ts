import { fail, gate, mockProvider } from 'tableread'
import { createRuntime } from 'tableread/runtime'
import { describe, expect, test, vi } from 'vitest'
import { models } from '../providers/providers.ts'
import { anyObject, lines, stage, use, workbench } from './helpers.ts'

describe('start with a known id', () => {
  test('delivers other input once, however often and from wherever it is tried', async () => {
    const { runtime, another, sent } = stage(['One.', 'Two.'])
    await (await runtime.start('First', { id: 'r' })).settled()
    const runs = await Promise.all([runtime, another()].map((each) => each.start('Second', { id: 'r' })))
    await Promise.all(runs.map((run) => run.settled()))
    for (const input of ['First', 'Second']) await (await runtime.start(input, { id: 'r' })).settled()
    expect(sent()).toEqual(['user: First', 'text: One.', 'user: Second'])
  })

  test('queues it during an exchange, and a caller who misses it in the history does not double it', async () => {
    const { runtime, model, sent } = stage([[gate('held'), 'One.'], 'Two.'])
    await runtime.start('First', { id: 'r' })
    await model.gate('held').reached
    const run = await runtime.start('Second', { id: 'r' })
    await run.send('Second')
    model.gate('held').release()
    await run.settled()
    expect(sent()).toEqual(['user: First', 'text: One.', 'user: Second'])
  })

  test.each([
    ['context', { user: 'ada' }, { user: 'bob' }],
    ['history', [{ type: 'input', role: 'user', content: 'Hi' }], []],
  ])('takes the same %s again, and refuses another', async (option, first, other) => {
    const { runtime } = stage(['One.'])
    for (let tries = 0; tries < 2; tries++) await (await runtime.start('Go', { id: 'r', [option]: first })).settled()
    const refusal = { code: 'run_exists', message: expect.stringContaining(`another ${option}`) }
    await expect(runtime.start('More', { id: 'r', [option]: other })).rejects.toMatchObject(refusal)
  })
})

test('system messages outlast every compaction, and the summary is told of media', async () => {
  const { runtime, sent } = stage([fail('context_overflow'), 'First.', 'One.', 'Second.'])
  const history = [
    { type: 'input', role: 'system', content: 'Never refund.' },
    { type: 'input', role: 'user', content: [{ type: 'file', name: 'bill.pdf', data: 'AA==' }] },
    { type: 'input', role: 'system', content: 'Be brief.' },
    { type: 'text', text: 'Hello.' },
  ]
  const run = await runtime.start('Go', { history })
  await run.settled()
  await run.compact()
  expect(sent(1)[0]).toContain('[file bill.pdf, not shown]')
  const kept = ['system: Never refund.', 'system: Be brief.']
  expect(sent(2)).toEqual([...kept, 'summary: First.', 'user: Go'])
  expect(lines(await run.history())).toEqual([...kept, 'user: Go', 'summary: Second.', 'text: One.'])
})

describe('numbers', () => {
  const toolsWith = (execute) => ({ t: { input: anyObject, execute } })
  const changed =
    '9007199254740993 -1234567890123456789 1234567890123456800 1e400 1e-400 0.12345678901234567891 9007199254740993.0'

  test.each(changed.split(' '))('%s is refused with its path, and nobody is asked to approve it', async (number) => {
    const { tools, effects } = workbench()
    const { runtime, model } = stage([use('gated', 'a', `{"ids":[1,${number}]}`), 'Done.'], { tools })
    await (await runtime.start('Go')).settled()
    expect(model.resultOf('a').text).toMatch(/ids\.1: .* as a string/)
    expect(effects).toEqual([])
  })

  const same = '9007199254740991 0.1 1.10 -0 0e9 100 1E2 6.02e23 0.30000000000000004 5e-324 "1234567890123456789"'

  test.each(same.split(' '))('%s reaches the tool', async (number) => {
    const execute = vi.fn()
    const { runtime } = stage([use('t', 'a', `{"n":${number}}`), 'Done.'], { tools: toolsWith(execute) })
    await (await runtime.start('Go')).settled()
    expect(execute.mock.calls[0][0]).toEqual({ n: JSON.parse(number) })
  })

  test.each([
    ['{"id":1234567890123456789}', 'id: This number'],
    ['{"a":{"id":1},"id":1,"id":2}', ': id: This key is given twice'],
  ])('the output %s is invalid', async (reply, message) => {
    const { runtime } = stage([reply], { output: anyObject })
    const { reason } = await (await runtime.start('Go')).settled()
    expect(reason).toEqual({ code: 'invalid_output', message: expect.stringContaining(message) })
  })

  test.each(Object.keys(models))('no rounded id comes through %s', async (protocol) => {
    await using mock = mockProvider([use('t', 'a', '{"id":1000000000000000001}'), 'Done.'])
    const [execute, fetch] = [vi.fn(), vi.fn(mock.fetch)]
    await using runtime = createRuntime({ model: models[protocol]({ fetch }), tools: toolsWith(execute) })
    expect((await (await runtime.start('Go')).settled()).text).toBe('Done.')
    expect(execute).not.toHaveBeenCalled()
    // Gemini's client has parsed the arguments before the adapter sees them.
    if (protocol !== 'gemini') expect(fetch.mock.calls[1][1].body).toContain('1000000000000000001')
  })

  test('NaN is refused in a context, and named in a result', async () => {
    const { runtime, model } = stage([use('t', 'a'), 'Done.'], { tools: toolsWith(() => ({ rate: Number.NaN })) })
    await expect(runtime.start('Go', { context: { limit: Infinity } })).rejects.toThrow('Infinity has no JSON form')
    await (await runtime.start('Go')).settled()
    expect(model.resultOf('a').text).toBe('{"rate":"NaN"}')
  })
})

describe('a tool that ignores its timeout', () => {
  function timedOut(firstIsAlone, secondIsAlone) {
    const bench = workbench({ alone: firstIsAlone, timeoutMs: 50 })
    const tools = { slow: bench.tools.slow, quick: { ...bench.tools.quick, alone: secondIsAlone } }
    return { ...bench, ...stage([use('slow', 'a'), use('quick', 'b'), 'Done.'], { tools, toolTimeoutMs: 1000 }) }
  }

  test.each([
    [true, false, ['a']],
    [false, true, ['a']],
    [false, false, ['a', 'b']],
  ])('alone: %s, then alone: %s', async (first, second, meanwhile) => {
    const { runtime, clock, started, finish, effects } = timedOut(first, second)
    const run = await runtime.start('Go')
    await started('a')
    await clock.advance(100)
    expect(effects).toEqual(meanwhile)
    finish('a')
    await run.settled()
    expect(effects).toEqual(['a', 'b'])
  })

  test('holds the next call back only for its timeout, and that call then never runs', async () => {
    const { runtime, clock, model, started, finish, effects } = timedOut(true, true)
    const run = await runtime.start('Go')
    await started('a')
    await clock.advance(2000)
    await run.settled()
    finish('a')
    await clock.advance(0)
    expect(model.resultOf('b').text).toContain('was not run: it may not overlap call a')
    expect(effects).toEqual(['a'])
  })
})
