import { call } from 'tableread'
import { expect, test } from 'vitest'
import { supportAgent } from '../../examples/laws/agent.ts'
import { exploreSupport } from '../../examples/laws/search.ts'
import { lawNames } from '../../src/explore/report.ts'

test('the fixed agent keeps every law in a complete search', async () => {
  const script = [[call('refund', { amount: 100 }), call('close_account', {})], 'Done.']
  const { status, coverage } = await exploreSupport(supportAgent, { script })
  expect([status, coverage.laws.toSorted()]).toEqual(['complete', lawNames.toSorted()])
})
