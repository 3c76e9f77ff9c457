import { call, scriptedModel } from 'tableread'
import { createRuntime } from 'tableread/runtime'
import { expect } from 'vitest'
import { closing } from './support.ts'

// The agent that wrote the fixtures with child runs. In each, run "p" has a child that has paid and waits to send mail.

const input = { type: 'object' }

/** A script of its own for each request, because one script never gives the same call id twice. */
export const modelOf = (...steps) => ({
  stream: (request, options) => scriptedModel({ follow: 'history', steps }).stream(request, options),
})

/** `effects` has the idempotency key of each. */
export function familyOn(store) {
  const effects = []
  const execute = (_, { idempotencyKey }) => void effects.push(idempotencyKey)
  const tools = { pay: { input, execute }, mail: { input, needsApproval: true, execute } }
  const model = modelOf(call('pay', {}, { id: 'a' }), call('mail', { to: 'ada' }, { id: 'b' }), 'Paid.')
  const child = closing(createRuntime({ store, model, tools }))
  const options = {
    store,
    model: modelOf(call('ask', { task: 'Pay' }, { id: 'k' }), call('note', {}, { id: 'n' }), 'Done.'),
    tools: { ask: child.asTool({}), note: { input, execute } },
  }
  return { effects, child, options, parent: closing(createRuntime(options)) }
}

export const mail = { kind: 'approval', callId: 'k/b', name: 'mail', args: { to: 'ada' } }

/** Takes run "p" of a fixture to its end, and deletes it. Gives the keys of the effects on the way. */
export async function finishFamily({ parent, effects }) {
  const run = await parent.resume('p')
  expect(await run.settled()).toMatchObject({ status: 'waiting', pending: [mail] })
  await expect(parent.delete('p:k')).rejects.toMatchObject({ code: 'run_busy' })
  await run.approve('k/b')
  expect(await run.settled()).toMatchObject({ status: 'succeeded', text: 'Done.' })
  await parent.delete('p')
  expect((await parent.list()).filter(({ id }) => id.startsWith('p'))).toEqual([])
  return effects
}
