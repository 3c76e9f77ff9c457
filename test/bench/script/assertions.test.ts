import { assertThat, call, generate, repeat, scriptedModel } from 'tableread'
import { expect, test } from 'vitest'
import { called, converse, fronts, result, text, user } from './helpers.ts'

const tools = [{ name: 'read' }, { name: 'write' }]
const turn = [user('Go'), called('a'), called('b')]
const answers = [{ ...result('b', 'Denied'), isError: true }, result('a', 'export const one = 1')]

/** A model that asked for calls a and b, and then got these requests. */
async function after(...requests) {
  const steps = [
    [call('read', {}, { id: 'a' }), call('read', {}, { id: 'b' })],
    ['Done.', repeat('forever')],
  ]
  const model = scriptedModel({ steps, rules: false })
  for (const request of [{ items: [user('Go')] }, ...requests]) await generate(model, { tools, ...request })
  return assertThat(model)
}

test('what holds passes, and chains', async () => {
  const that = await after({ items: [...turn, ...answers] })
  const last = that
    .answered('a')
    .answered('a', 'const one')
    .answered('a', /^export/g)
    .answered('a', { contains: /one/, isError: false })
    .answered('b', { equals: 'Denied', isError: true })
    .answeredInOrder(['b', 'a'])
    .offered(['write'])
    .offered(['write', 'read'], { exactly: true, request: 1 })
    .receivedOnce('Go')
    .keptPrefix()
  expect(last).toBe(that)
})

test.each([
  ['answered', ['a', 'two'], 'was answered with "export const one = 1", which lacks "two".'],
  ['answered', ['a', /two/], 'does not match /two/'],
  ['answered', ['a', { equals: 'export' }], 'not "export"'],
  ['answered', ['a', { isError: true }], 'not marked as an error'],
  ['answered', ['b', { isError: false }], ', marked as an error'],
  ['answered', ['A'], 'never made a call "A". Did you mean "a"? The calls so far: a, b.'],
  ['answered', ['a', { contain: 'two' }], 'Did you mean "contains"?'],
  ['answered', ['a', 42], 'not a number'],
  ['answeredInOrder', [['a', 'b']], 'recorded as b, a, not as a, b'],
  ['offered', [['wirte']], 'Not offered: wirte. Did you mean "write"?'],
  ['offered', [['read'], { exactly: true }], 'Also offered: write.'],
  ['offered', [['read'], { exact: true }], 'Did you mean "exactly"?'],
  ['offered', [['read'], { request: 3 }], '2 requests arrived'],
  ['receivedOnce', ['Stop'], 'never reached the model'],
  ['receivedOnce', ['one'.slice(0, 1)], 'times in one request'],
])('%s(%j) fails', async (name, args, finding) => {
  const that = await after({ items: [...turn, ...answers] })
  expect(() => that[name](...args)).toThrow(finding)
})

test.each([
  [[], 'was never answered.\nNo request came after it.'],
  [[turn], /was never answered\.\nRequest 2.*→ call +\[a\]/s],
  [[turn, [...turn, ...answers]], 'only in request 3, not in the next one'],
  [[[user('Go')], [...turn, ...answers]], 'only in request 3, not in the next one'],
])('a result that is late or missing fails: %#', async (histories, finding) => {
  const that = await after(...histories.map((items) => ({ items })))
  expect(() => that.answered('a')).toThrow(finding)
})

test.each([
  [{ items: [user('Go')], instructions: 'It is 12:01.' }, 'the instructions changed'],
  [{ items: [user('Go')], tools: tools.toReversed() }, 'the tools changed'],
  [{ items: [user('Go!'), text('Hi')] }, 'item 1 changed.\n  was: Go\n  now: Go!'],
  [{ items: [] }, 'item 1 is gone'],
])('keptPrefix fails for %j', async (request, finding) => {
  expect((await after(request)).keptPrefix).toThrow(finding)
})

test('keptPrefix needs two requests, and takes a list of one text for that text', async () => {
  expect((await after()).keptPrefix).toThrow('fewer arrived')
  expect((await after({ items: [user([{ type: 'text', text: 'Go' }])] })).keptPrefix).not.toThrow()
})

test('isError says so where the protocol has no flag', async () => {
  const played = fronts[1][1]([call('read', {}, { id: 'a' }), 'Done.'])
  await converse(played, [user('Go')])
  expect(() => assertThat(played.bench).answered('a', { isError: false })).toThrow('has no error flag')
})

test('anything but a bench is refused', () => expect(() => assertThat({})).toThrow('mockProvider() or scriptedModel()'))
