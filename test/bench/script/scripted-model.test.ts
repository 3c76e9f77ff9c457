import { call, cut, fail, gate, generate, optional, repeat, ScriptError, scriptedModel, VerifyError } from 'tableread'
import { describe, expect, test } from 'vitest'
import { requestOver } from '../../../src/model/shared-history.ts'
import { attempt, called, fronts, hello, messageFrom, result, text, user } from './helpers.ts'

test('requests are kept as they were sent', async () => {
  const model = scriptedModel([['Hi', repeat(2)]], { name: 'small' })
  const items = [user('One')]
  const fields = { instructions: 'Be brief.', tools: [{ name: 'ls' }], settings: { temperature: 0 } }
  await generate(model, { items, ...fields })
  items[0].content = 'Changed'
  await generate(model, { items })
  items.length = 0
  expect(model.requests).toMatchObject([
    { ...fields, number: 1, model: 'small', protocol: 'model', step: 1, items: [user('One')], reply: [text('Hi')] },
    { number: 2, items: [user('Changed')], outcome: 'answered' },
  ])
})

describe('history rules', () => {
  const broken = [
    ['unanswered-call', [called('a')]],
    ['unanswered-call', [called('a'), user('And?')]],
    ['orphan-result', [result('a')]],
    ['duplicate-result', [called('a'), result('a'), result('a')]],
    ['duplicate-id', [called('a'), called('a'), result('a')]],
    ['well-formed-text', [user('🙂'.slice(0, 1))]],
  ].map(([rule, items]) => [rule, { items: [user('Go'), ...items] }])

  test.each(broken)('%s is refused and uses no step', async (rule, request) => {
    const model = scriptedModel(['Hi'])
    await expect(generate(model, request)).rejects.toMatchObject({ kind: 'invalid_request' })
    expect((await generate(model, hello)).text).toBe('Hi')
    expect(model.verify).toThrow(`Request 1 broke the rule "${rule}"`)
  })

  test.each(broken)('%s can be switched off, or expected', async (rule, request) => {
    for (const rules of [false, { [rule]: false }]) {
      expect((await generate(scriptedModel({ steps: ['Hi'], rules }), request)).text).toBe('Hi')
    }
    await using model = scriptedModel({ steps: [], expect: { rejected: [rule] } })
    expect(model.verify).toThrow('and none did')
    await expect(generate(model, request)).rejects.toThrow()
  })
})

describe.each(fronts)('verify, on %s', (_, play) => {
  test('fails for an unscripted request that the agent swallowed', async () => {
    const { bench, ask } = play(['Hi'])
    await ask([user('One')])
    await expect(ask([user('One'), text('Hi'), user('Two')])).rejects.toThrow('no answer for request 2')
    expect(bench.verify).toThrow(VerifyError)
    expect(bench.verify).toThrow(/The script has 1 step.*\n +user +One\n +model +Hi\n +user +Two$/)
  })

  test('names each step that was not used up, unless it is optional', async () => {
    const { bench, ask } = play([
      ['a', repeat(2)],
      ['b', optional()],
      ['c', repeat('forever')],
    ])
    expect(bench.verify).toThrow('No request arrived.')
    await ask(hello.items)
    expect(bench.verify).toThrow(/^Step 1 .* was used 1 of 2 times\.\nStep 3 .* was never used\./)
  })

  test('takes a scripted fault and an overflow as no failure', async () => {
    const { bench, ask } = play({ contextWindow: 10, steps: [fail('server'), 'Fits.'] })
    await expect(ask([user('x'.repeat(41))])).rejects.toThrow(/tokens|context/)
    await expect(ask([user('x'.repeat(40))])).rejects.toThrow()
    await ask([user('x'.repeat(40))])
    expect(bench.requests.map(({ outcome }) => outcome)).toEqual(['rejected', 'failed', 'answered'])
    bench.verify()
  })

  test('runs on disposal, and not on close', async () => {
    const { bench, ask } = play(['Hi'])
    await bench.close()
    await expect(ask(hello.items)).rejects.toThrow()
    await expect(bench[Symbol.asyncDispose]()).rejects.toThrow('was never used')
  })
})

describe.each(fronts)('a gate, on %s', (_, play) => {
  test('holds each reply until it is released, then stays open', async () => {
    const { bench, ask } = play([[gate('hold'), 'Late', repeat(2)]])
    const reply = ask(hello.items)
    await bench.gate('hold').reached
    await new Promise(setImmediate)
    expect(bench.requests[0].outcome).toBe('pending')
    bench.gate('hold').release()
    expect([await reply, await ask(hello.items)]).toEqual([[text('Late')], [text('Late')]])
  })

  test('that will never be reached says why', async () => {
    const { bench, ask } = play([[gate('hold'), 'Late']])
    await expect(ask([user('Go'), result('a')])).rejects.toThrow()
    await expect(bench.gate('hold').reached).rejects.toThrow('orphan-result')
    const closed = play([[gate('hold'), 'Late']]).bench
    await closed.close()
    await expect(closed.gate('hold').reached).rejects.toThrow('closed first')
  })

  test('must be in the script', () => {
    const { bench } = play([[gate('hold'), 'Late']])
    expect(() => bench.gate('hodl')).toThrow(ScriptError)
    expect(() => bench.gate('hodl')).toThrow('Did you mean "hold"?')
  })
})

test('an abort at a gate is seen, after all that came before it', async () => {
  await using model = scriptedModel([['Before', gate('mid'), ' after']])
  const controller = new AbortController()
  const running = attempt(model, controller.signal)
  await model.gate('mid').reached
  controller.abort('Stop')
  await model.gate('mid').aborted
  expect(await running).toEqual({ events: [{ type: 'text_delta', text: 'Before' }], error: 'Stop' })
})

describe.each([
  ['a stall', cut('stall')],
  ['a gate', gate('hold')],
  ['a function', () => new Promise(() => {})],
])('a reply that waits on %s', (_, step) => {
  test.each([
    ['aborted', (controller) => controller.abort('Stop'), 'Stop'],
    ['cut', (_, model) => model.close(), expect.objectContaining({ kind: 'network' })],
  ])('can be %s', async (outcome, end, error) => {
    const [model, controller] = [scriptedModel([step]), new AbortController()]
    const running = attempt(model, controller.signal)
    await new Promise(setImmediate)
    end(controller, model)
    expect((await running).error).toEqual(error)
    expect(model.requests[0].outcome).toBe(outcome)
  })
})

test('a signal that is already aborted sends no request', async () => {
  const model = scriptedModel(['Hi'])
  expect((await attempt(model, AbortSignal.abort('Stop'))).error).toBe('Stop')
  expect(model.requests).toEqual([])
})

test('a failure shortens a long conversation, and keeps control characters off the terminal', async () => {
  const model = scriptedModel([])
  const filler = Array.from({ length: 500 }, () => user(`\u001b[2J${'x'.repeat(5000)}`))
  await generate(model, { items: [user('Go'), called('lost'), ...filler] }).catch(() => {})
  const message = messageFrom(model.verify)
  expect(message).toMatch(/→ call +\[lost\] read \{\}\n +… 488 items/)
  expect(message).not.toContain('\u001b')
  expect(message.length).toBeLessThan(3000)
})

test.each([
  ['in order', {}],
  ['by history', { follow: 'history' }],
  ['past a lane', { lanes: { title: { when: { contains: 'Title' }, steps: [] } } }],
  ['with a rule that is off broken at each turn', { rules: false }],
])('a request over a shared log reads only the new items: %s', async (_, options) => {
  const model = scriptedModel({ ...options, steps: [[call('read'), repeat('forever')]] })
  const items = [user('Go')]
  let reads = 0
  // `has` catches a copy by `slice` too.
  const counting = (trap) => (target, key) => {
    reads++
    return Reflect[trap](target, key)
  }
  const log = new Proxy(items, { get: counting('get'), has: counting('has') })
  const readsByTurn = new Set()
  for (let turn = 0; turn < 300; turn++) {
    reads = 0
    const [asked] = (await generate(model, requestOver(log, {}))).items
    if (turn > 0) readsByTurn.add(reads)
    items.push(asked, result(options.rules === false ? 'wrong' : asked.id))
  }
  expect(readsByTurn.size).toBe(1)
  expect(model.requests[1].items).toEqual(items.slice(0, 3))
})

test.each([
  ['a text', { content: 'One' }, { content: 'Two' }],
  ['a part', { content: [{ type: 'text', text: 'One' }] }, { content: [{ type: 'text', text: 'Two' }] }],
  ['a new field', {}, { id: 'a' }],
  ['a field in place of an undefined one', { name: undefined }, { id: 'a' }],
])('an item that differs from the last request by %s is kept anew', async (_, before, after) => {
  const model = scriptedModel([['Hi', repeat(2)]])
  const sent = [before, after].map((fields) => [{ ...user('One'), ...fields }])
  for (const items of sent) await generate(model, { items })
  expect(model.requests.map(({ items }) => items)).toStrictEqual(sent)
})
