import { test } from 'node:test'
import { call } from 'tableread'
import { explore } from 'tableread/explore'
import { supportAgent } from './agent.js'

test('a refund survives faults and cancels', async () => {
  await explore({
    name: 'refund',
    script: [call('refund', { order: 42 }), 'Refunded.'],
    agent: (world) => supportAgent({ fetch: world.fetch, refund: world.tool('refund', () => 'Paid back.') }),
    inject: ['fault', 'cancel', 'throw'],
    known: 'known.yaml',
    junit: 'reports/junit.xml',
    html: 'reports/findings.html',
    shard: process.env.SHARD,
  })
})
