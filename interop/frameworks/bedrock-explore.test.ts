import { call } from 'tableread'
import { explore } from 'tableread/explore'
import { expect, test } from 'vitest'
import { awsAgent } from './bedrock-agents.ts'

const script = [[call('email', { to: 'ada' }), call('refund', { order: 42 })], 'Done.']
const reportOn = (agent, options = {}) =>
  explore({ script, agent, ...options }).catch((error) => error.report ?? Promise.reject(error))

test("a careful agent on AWS's SDK passes a complete search", async () => {
  const { status, failures, runs } = await reportOn((world) => awsAgent(world))
  expect([status, failures]).toEqual(['complete', []])
  expect(runs).toBeGreaterThan(50)
})

test('one that takes any end of the stream for the end of the reply is caught', async () => {
  const { failures } = await reportOn((world) => awsAgent(world, { trustsAnyEnd: true }), { inject: ['fault'] })
  expect(failures.map(({ law, replay }) => `${law} ${replay}`)).toContainEqual(
    expect.stringMatching(/^honest-success .*close/),
  )
})
