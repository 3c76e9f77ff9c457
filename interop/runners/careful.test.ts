import { explore } from 'tableread/explore'
import { expect, test } from 'vitest'
import { loop, oneCall } from '../../test/explore/loop.ts'
import { sdks } from '../../test/explore/sdks.ts'

// Pairs of every kind of move would take too long for eight clients.
const inject = ['cancel', 'fault', 'outage', 'throw', 'crash', 'steer']

test.each(sdks)(
  'a careful loop on the official client (%s) survives any two of these disruptions',
  async (_, connect) => {
    const report = await explore({
      script: oneCall,
      agent: loop({ connect }),
      inject,
      disruptions: 2,
      maxRuns: Infinity,
    })
    expect(report).toMatchObject({ status: 'complete', failures: [] })
  },
)
