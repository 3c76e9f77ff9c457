import { expect, test } from 'vitest'
import { requestOf, wires } from '../bench/wire/requests.ts'
import { firstLine, tableread, workspace } from './cli.ts'

test('past 256 MiB a session forgets its oldest requests, says so, and keeps its verdict', async () => {
  const script = '- call: { name: read, id: a }\n- { say: Done., repeat: forever }'
  const url = await firstLine(tableread(['serve', 's.yaml'], workspace({ 's.yaml': script })))
  const post = (history, more = {}) => {
    const body = JSON.stringify(requestOf('responses', history, more))
    return fetch(`${url}/v1/responses`, { method: 'POST', body }).then((response) => response.json())
  }
  const get = (path) => fetch(`${url}/_tableread/sessions/default${path}`).then((response) => response.json())
  const { results, user } = wires.responses
  const { id } = await post([])
  await post(results('a'), { previous_response_id: id })
  await post(results('nobody'))
  expect(await get('/results/a')).toMatchObject({ text: 'of a' })
  const verdict = await get('/verify')
  expect(verdict.message).toContain('[nobody] of nobody')

  // Beyond Latin-1, each character counts two bytes.
  for (let sent = 0; sent < 5; sent++) await post([user('…'.padEnd(30_000_000))])

  const second = await get('/requests/2')
  expect([second.raw, second]).toMatchObject([undefined, { forgotten: true, items: [], step: 2, outcome: 'answered' }])
  expect((await get('/results/a')).error.message).toContain('no longer holds')
  expect(await get('/verify')).toEqual(verdict)
  expect((await post(results('a'), { previous_response_id: id })).error.code).toBe('previous_response_not_found')
  expect((await post([], { previous_response_id: 'resp_tableread000005' })).status).toBe('completed')
})
