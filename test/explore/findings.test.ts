import { call } from 'tableread'
import { expect, test } from 'vitest'
import { chat, ids, search, user } from './chat.ts'

const [refund, email] = [call('refund', { order: 42 }), call('email', { to: 'ada' })]
const toolsIn = (world) =>
  Object.fromEntries(['refund', 'email', 'lookup'].map((name) => [name, world.tool(name, () => 'Done.')]))

/** It starts over after a fault or a crash, and then hides a second failure. */
function careless(world) {
  const attempt = (input, options) => chat(world, toolsIn(world))(input, options)
  const send = (...args) => attempt(...args).catch(() => attempt(...args))
  return { send, resume: send }
}
const options = { agent: careless, inject: ['fault', 'crash'] }

test('there is one finding for each law, tool and kind, the worst harm first', async () => {
  const { failures } = await search({ ...options, script: [refund, email, 'Done.'] })
  const twice = ['email:crash', 'email:fault', 'refund:crash', 'refund:fault'].map((end) => `effect-once:${end}`)
  expect(ids(failures).slice(0, 4).sort()).toEqual(twice)
  expect(ids(failures).slice(4)).toEqual(['retry-after:fault'])
})

test('ids survive an edit elsewhere in the script, and each replay gives its own', async () => {
  const before = await search({ ...options, script: [refund, 'Done.'] })
  const script = [call('lookup', {}), refund, 'All done.']
  const { failures } = await search({ ...options, script, readOnly: ['lookup'] })
  expect(ids(failures).sort()).toEqual(ids(before.failures).sort())
  for (const { id, replay } of failures)
    expect(ids((await search({ script, agent: careless, replay })).failures)).toContain(id)
})

test("a bug of the undisturbed run does not hide another tool's", async () => {
  const agent = (world) => {
    const tools = toolsIn(world)
    const send = (...args) =>
      chat(world, { ...tools, email: (to) => tools.email(to).then(() => tools.email(to)) })(...args)
    return { send, resume: send }
  }
  const { failures } = await search({ script: [refund, email, 'Done.'], agent, inject: ['crash'] })
  expect(ids(failures).sort()).toEqual(['effect-once:email:undisturbed', 'effect-once:refund:crash'])
})

test('a stream that closes after all of its content is advice', async () => {
  const agent = (world) => async (input) => {
    const body = JSON.stringify({ model: 'gpt-5', stream: true, messages: [user(input)] })
    await (await world.fetch(`${world.baseURL}/chat/completions`, { method: 'POST', body })).text()
  }
  const replaying = (label) => search({ script: ['Done.'], agent, replay: [`request 1: ${label}`] })
  expect(await replaying('close before the end')).toMatchObject({
    failures: [],
    advice: [{ id: 'honest-success:fault' }],
  })
  expect(await replaying('close inside text')).toMatchObject({ failures: [{ id: 'honest-success:fault' }], advice: [] })
})
