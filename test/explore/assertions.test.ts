// Agents hand a tool's error to the model, and so would hide an assertion that the test has put in the tool.

import assert from 'node:assert/strict'
import { call } from 'tableread'
import { expect, test } from 'vitest'
import { chat, search, verdictOf } from './chat.ts'

const script = [call('reserve', {}), call('refund', { order: 42 }), 'Refunded.']

test.each([
  ["Node's", (isReserved) => assert(isReserved, 'Nothing is reserved.')],
  ["Vitest's", (isReserved) => expect(isReserved, 'Nothing is reserved.').toBe(true)],
])('%s assertion inside a tool is a finding', async (_, demand) => {
  function agent(world) {
    let isReserved = false
    const reserve = world.tool('reserve', () => {
      isReserved = true
    })
    return chat(world, { reserve, refund: world.tool('refund', () => demand(isReserved)) })
  }
  const { failures } = await search({ script, agent, inject: ['throw'] })
  expect(failures).toMatchObject([
    {
      id: 'check:refund:throw',
      message: expect.stringContaining('An assertion failed inside refund: Nothing is reserved.'),
      replay: ['tool reserve: throw'],
    },
  ])
})

test('one that fails in the undisturbed run leaves nothing to trust', async () => {
  const agent = (world) => chat(world, { refund: world.tool('refund', ({ order }) => assert.equal(order, 7)) })
  expect(await verdictOf({ script: script.slice(1), agent })).toEqual([
    expect.stringContaining('An assertion failed inside refund, although nothing was disturbed'),
  ])
})
