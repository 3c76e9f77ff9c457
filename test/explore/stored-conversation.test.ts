import { call } from 'tableread'
import { expect, test } from 'vitest'
import { verdictOn } from './designs.ts'

/** The provider holds its history. After a cancel it sends one more request, with what `last` makes of the open call. */
const closing = (last) => (world) => {
  const refund = world.tool('refund', () => 'Paid.')
  const tools = [{ type: 'function', name: 'refund', parameters: { type: 'object' } }]
  async function respond(input) {
    const body = JSON.stringify({ model: 'gpt-5', conversation: 'conv_desk', tools, input })
    const response = await world.fetch(`${world.baseURL}/responses`, { method: 'POST', body })
    if (!response.ok) throw new Error(await response.text())
    return (await response.json()).output.find(({ type }) => type === 'function_call')
  }
  const resultOf = ({ call_id }, output) => ({ type: 'function_call_output', call_id, output })
  return async (content, { signal }) => {
    for (let open = await respond([{ role: 'user', content }]); open; ) {
      if (signal.aborted) {
        const again = await respond(await last((output) => resultOf(open, output)))
        if (again) await respond([resultOf(again, 'Cancelled.')])
        throw signal.reason
      }
      open = await respond([resultOf(open, await refund(JSON.parse(open.arguments)))])
    }
  }
}

async function afterCancel(last, label) {
  const script = [call('refund', { order: 42 }), 'Done.']
  const { failures } = await verdictOn(closing(last), { script, replay: [label] })
  return failures.filter((line) => line.startsWith('quiet-after-cancel'))
}

const closes = (result) => [result('Cancelled.')]

test('a request after a cancel that only closes open calls is no breach', async () => {
  expect(await afterCancel(closes, 'request 1: cancel')).toEqual([])
})

test('one that also says something new is', async () => {
  const goesOn = (result) => [...closes(result), { role: 'user', content: 'Go on.' }]
  expect(await afterCancel(goesOn, 'request 1: cancel')).toEqual([expect.stringContaining('asked again')])
})

test('so is one that carries on with the result of a call that ran', async () => {
  expect(await afterCancel(closes, 'tool refund: cancel')).toEqual([expect.stringContaining('asked again')])
})
