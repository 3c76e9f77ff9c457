import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { fixedSupportAgent, supportAgent } from './agent.ts'
import { exploreRefund } from './search.ts'

test('the README shows the first story of the ordinary agent', async () => {
  const { message } = await exploreRefund(supportAgent).catch((error) => error)
  expect(message).toContain('✗ remembers-results')
  expect(readFileSync('README.md', 'utf8')).toContain(`\n${message.split('\n\n').slice(0, 4).join('\n\n')}\n\`\`\``)
})

test('the fixed agent keeps every law', async () => {
  expect(await exploreRefund(fixedSupportAgent)).toMatchObject({ status: 'complete' })
})
