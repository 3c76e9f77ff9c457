import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { call, fail, say, stop } from 'tableread'
import { describe, expect, test, vi } from 'vitest'
import { stage } from './stage.ts'

// Each bug and its fix, shown with a written script, a real socket and no explorer.

const refund = call('refund', { order: 42 }, { id: 'pay' })
const email = call('email', { to: 'ada' }, { id: 'write' })

describe.each(['broken', 'fixed'])('the %s release', (release) => {
  const pick = (broken, fixed) => (release === 'broken' ? broken : fixed)

  test('cancel-waits-for-backoff', async () => {
    await using chat = await stage('cancel-waits-for-backoff', release, [fail('server')])
    const cancel = new AbortController()
    const order = []
    // The SDK's first backoff is its only timer of two seconds. The user cancels as soon as it is set.
    const { setTimeout } = globalThis
    using _timers = vi.spyOn(globalThis, 'setTimeout').mockImplementation((wake, ms, ...rest) => {
      if (ms !== 2000) return setTimeout(wake, ms, ...rest)
      setImmediate(() => cancel.abort())
      return setTimeout(() => wake(order.push('backoff over')), ms)
    })
    order.push(await chat.send(cancel.signal).catch(() => 'settled'))
    expect(order).toEqual(pick(['backoff over', 'settled'], ['settled']))
  })

  test('call-without-arguments-dropped', async () => {
    await using chat = await stage('call-without-arguments-dropped', release, [call('stock', ''), 'Seven.'])
    expect(await chat.send().catch(String)).toBe(pick('Error: The run ended with "tool-calls".', 'Seven.'))
    expect(chat.effects).toEqual(pick([], [['stock', {}]]))
  })

  test('call-beside-text-dropped', async () => {
    await using chat = await stage('call-beside-text-dropped', release, [['One moment.', refund], 'Done.'])
    expect(await chat.send()).toBe(pick('One moment.', 'Done.'))
    expect(chat.effects).toEqual(pick([], [['refund', { order: 42 }]]))
  })

  test('bad-json-ends-run', async () => {
    await using chat = await stage('bad-json-ends-run', release, [call('refund', '{"{"order":42}'), refund, 'Done.'])
    expect(await chat.send().catch(String)).toMatch(pick('SyntaxError', 'Done.'))
  })

  test('cut-reply-accepted', async () => {
    await using chat = await stage('cut-reply-accepted', release, [[say('You owe 10'), stop('length')]])
    expect(await chat.send().catch(String)).toMatch(pick('You owe 10', 'length limit'))
  })

  test('cut-call-runs', async () => {
    await using chat = await stage('cut-call-runs', release, [
      call('refund', { order: 42 }, { partial: true }),
      'Done.',
    ])
    await chat.send()
    expect(chat.effects).toEqual(pick([['refund', { order: 4 }]], []))
  })

  test('denial-drops-sibling', async () => {
    await using chat = await stage('denial-drops-sibling', release, [[refund, email], 'Done.'])
    expect(await chat.send().catch(String)).toMatch(pick('400', 'Done.'))
    expect(chat.effects).toEqual(pick([], [['email', { to: 'ada' }]]))
  })

  test('text-beside-call-forgotten', async () => {
    await using chat = await stage('text-beside-call-forgotten', release, [['One moment.', refund], 'Done.'])
    await chat.send()
    expect(JSON.stringify(chat.provider.requests[1].items).includes('One moment.')).toBe(pick(false, true))
  })

  // These two end the process, so each has one of its own.
  test.each([
    ['cancel-ends-process', 'ReadableStream is locked', `[['Hello', { gate: 'cancel' }, ' there.']]`],
    ['error-ends-process', 'overloaded_error', `[['Hello', { fail: 'overloaded' }]]`],
  ])('%s', async (bug, error, script) => {
    const program = `
      import { stage } from './stage.ts'
      await using chat = await stage('${bug}', '${release}', ${script})
      const cancel = new AbortController()
      if (${script.includes('gate')}) chat.provider.gate('cancel').reached.then(() => cancel.abort())
      console.log(await chat.send(cancel.signal).catch(() => 'The error was caught.'))`
    const options = { cwd: import.meta.dirname, env: {} }
    const end = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], options).catch(
      (failure) => failure,
    )
    const died = { code: 1, stderr: expect.stringContaining(error) }
    expect(end).toMatchObject(pick(died, { stdout: 'The error was caught.\n', stderr: '' }))
    expect(end.code).toBe(pick(1, undefined))
  })
})
