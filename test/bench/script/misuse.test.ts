import { assertThat, call, cut, gate, generate, mockProvider, repeat, say, scriptedModel } from 'tableread'
import { expect, test } from 'vitest'
import { attempt, user } from './helpers.ts'

const check = () => assertThat(scriptedModel([]))

test.each([
  ['cut() needs an argument', () => cut()],
  ['repeat() needs an argument', () => repeat()],
  ['say() needs an argument', () => say(undefined)],
  ['say() takes one text', () => say('Hel', 'lo')],
  ['takes { id, namespace, partial }, not a string', () => call('read_file', {}, 'read')],
  ['go in the script itself', () => mockProvider(['Hi'], { follow: 'history' })],
  ['go in the script itself', () => scriptedModel(['Hi'], { rules: false })],
  ['listen() takes { port, host }, not a number', () => mockProvider([]).listen(4010)],
  ['needs a "type"', () => generate(scriptedModel(['Hi']), { items: [{ role: 'user', content: 'Hi' }] })],
  ['offered takes a list', () => check().offered('read')],
  ['add { exactly: true }', () => check().offered([])],
  ['answeredInOrder takes a list', () => check().answeredInOrder('a', 'b')],
  ['each of them once', () => check().answeredInOrder([])],
  ['each of them once', () => check().answeredInOrder(['a', 'a'])],
  ['needs some text', () => check().receivedOnce(/a/)],
])('a wrong argument is not passed over: %s', async (cause, misuse) => {
  await expect(async () => misuse()).rejects.toThrow(cause)
})

test('a builder can be mapped over texts', () => {
  expect(['a', 'b'].map(say)).toEqual([{ say: 'a' }, { say: 'b' }])
})

test('an empty host is loopback, and a closed mock starts no server', async () => {
  const provider = mockProvider([])
  expect(await provider.listen({ host: '' })).toContain('//127.0.0.1:')
  await provider.close()
  await expect(provider.listen()).rejects.toThrow('This mock is closed')
})

test('tools that the agent changes in place are captured as they were sent', async () => {
  await using model = scriptedModel([['Hi', repeat(2)]])
  const request = { items: [user('Go')], tools: [{ name: 'clock', description: 'It is 9:00.' }] }
  await generate(model, request)
  request.tools[0].description = 'It is 9:01.'
  await generate(model, request)
  expect(() => assertThat(model).keptPrefix()).toThrow('the tools changed')
})

test.each([true, false])('"aborted" settles once its gate is released; aborted first: %s', async (abortFirst) => {
  await using model = scriptedModel([['Let me', gate('mid')]])
  const cancel = new AbortController()
  const running = attempt(model, cancel.signal)
  await model.gate('mid').reached
  if (abortFirst) cancel.abort()
  model.gate('mid').release()
  await running
  const ending = await model.gate('mid').aborted.then(() => 'aborted', String)
  expect(ending).toMatch(abortFirst ? /^aborted$/ : 'was released before a client gave up')
})
