import { call } from 'tableread'
import { expect, test } from 'vitest'
import { chat, verdictOf } from './chat.ts'

const script = [call('refund', { order: 42 }), 'Refunded.']

/** `around` is given the real tool, and gives the one that the agent calls. */
const verdict = (around, inject) =>
  verdictOf({ script, inject, agent: (world) => chat(world, { refund: around(world.tool('refund', () => 'Paid.')) }) })

const delayed = (isStoppable) => (refund) => (args, signal) =>
  new Promise((resolve) => {
    const timer = setTimeout(() => refund(args).then(resolve), 1000)
    signal.addEventListener('abort', () => {
      if (isStoppable) clearTimeout(timer)
      resolve('Cancelled.')
    })
  })

test('a timer that pays again after the answer is seen', async () => {
  const again = (refund) => (args) => {
    setTimeout(refund, 1000, args)
    return refund(args)
  }
  expect(await verdict(again, [])).toEqual([expect.stringContaining('effect-once:refund')])
})

test('a timer that pays after a cancel is seen, and one that is cleared is not blamed', async () => {
  expect(await verdict(delayed(false), ['cancel'])).toContain('quiet-after-cancel:refund:cancel')
  expect(await verdict(delayed(true), ['cancel'])).not.toContain('quiet-after-cancel:refund:cancel')
})

test('a heartbeat that never ends does not hold a run up', async () => {
  const beating = (refund) => {
    setInterval(() => {}, 10)
    return refund
  }
  expect(await verdict(beating, ['cancel'])).toEqual([])
})
