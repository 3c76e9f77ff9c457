import { explore } from 'tableread/explore'
import { expect, test } from 'vitest'
import { loop, oneCall } from '../../test/explore/loop.ts'
import { sdks } from '../../test/explore/sdks.ts'

test.each(sdks)('a careful loop on the official client (%s) survives any two disruptions', async (_, connect) => {
  const report = await explore({ script: oneCall, agent: loop({ connect }), disruptions: 2, maxRuns: Infinity })
  expect(report).toMatchObject({ status: 'complete', failures: [] })
})
