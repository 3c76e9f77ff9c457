import { join } from 'node:path'
import { call } from 'tableread'
import { expect, test } from 'vitest'
import { workspace } from '../cli/cli.ts'
import { chat, ids, search } from './chat.ts'
import { script, shop } from './shop.ts'

const shards = ['1/3', '2/3', '3/3']
const threeCalls = {
  script: [['a', 'b', 'c'].map((name) => call(name, {})), 'Done.'],
  agent: (world) =>
    chat(world, Object.fromEntries(['a', 'b', 'c'].map((name) => [name, world.tool(name, () => 'Ok.')]))),
}

/** The disturbed runs that a search plays. */
async function runsOf(options) {
  const runs = []
  await search({ ...options, check: ({ replay }) => void runs.push(replay.join(' + ')) })
  return runs.filter(Boolean)
}

test.each([
  ['orders', { ...threeCalls, inject: [] }],
  ['two disruptions', { script, agent: shop(), inject: ['crash', 'throw', 'cancel'], disruptions: 2 }],
  ['a cap', { ...threeCalls, maxRuns: 20 }],
])('with %s, the shards play each run of the whole once', async (_, options) => {
  const parts = []
  for (const shard of shards) parts.push(await runsOf({ ...options, shard }))
  expect(parts.flat().sort()).toEqual((await runsOf(options)).sort())
  expect(parts.filter(({ length }) => length > 0).length).toBeGreaterThan(1)
})

test('the file that the whole wrote passes each shard, and together they find all of it', async () => {
  const known = join(workspace(), 'known.yaml')
  const options = { script, agent: shop('starts over'), inject: ['crash', 'fault'], disruptions: 2, known }
  const whole = await search({ ...options, updateKnown: true })
  const found = []
  for (const shard of shards) {
    const report = await search({ ...options, shard })
    expect(report).toMatchObject({ status: 'bounded', failures: [], known: { stale: [] } })
    expect(report.unchecked[0].why).toBe(`This is shard ${shard[0]} of 3.`)
    found.push(...ids(report.known.findings))
  }
  expect(new Set(found)).toEqual(new Set(whole.known.added))
})
