import { call } from 'tableread'
import { explore, type Report, type Subject } from 'tableread/explore'
import { describe, expect, test } from 'vitest'
import aiSdk from './subjects/ai-sdk.ts'
import langchain from './subjects/langchain.ts'
import openaiAgents from './subjects/openai-agents.ts'
import pi from './subjects/pi.ts'
import runtime from './subjects/tableread.ts'
import { withStockTools } from './written.ts'

const script = [[call('email', { to: 'ada' }), call('refund', { order: 42, amount: 100 })], 'Done.']

/** One happy path and no options: nothing tells the explorer where to look. */
function reportOn(subject: Subject, replay?: string[]): Promise<Report> {
  const agent = withStockTools(subject)
  return explore({ script, agent, ...(replay && { replay }) }).catch((error) => error.report ?? Promise.reject(error))
}

// Some findings, each as its law and a word of its replay. confirmed.test.ts shows them without the explorer.
describe.each([
  [
    'the AI SDK',
    aiSdk,
    [
      ['remembers-results', 'cancel'],
      ['usable-afterwards', 'inside arguments'],
    ],
  ],
  [
    'OpenAI Agents',
    openaiAgents,
    [
      ['honest-success', 'close'],
      ['remembers-results', 'cancel'],
      ['remembers-results', 'drop'],
    ],
  ],
  [
    'LangChain',
    langchain,
    [
      ['whole-arguments', 'inside arguments'],
      ['paired-history', 'cancel'],
      ['usable-afterwards', 'cancel'],
      ['effect-once', 'crash'],
      ['honest-success', 'close'],
      ['paired-history', 'one id'],
      ['usable-afterwards', 'one id'],
    ],
  ],
  [
    'pi',
    pi,
    [
      ['paired-history', 'one id'],
      ['usable-afterwards', 'one id'],
    ],
  ],
  ['our runtime', runtime, []],
])('%s', (_, subject, findings) => {
  test('a complete search finds these, and each replay reproduces in one run', async () => {
    const { status, failures } = await reportOn(subject)
    const found = failures.map(({ law, replay }) => `${law} ${replay}`)
    const expected = findings.map(([law, word]) => expect.stringMatching(`^${law} .*${word}`))
    expect(found).toEqual(expect.arrayContaining(expected))
    expect(found.length > 0).toBe(expected.length > 0)
    expect(status).toBe('complete')
    for (const failure of failures) {
      const again = await reportOn(subject, failure.replay)
      expect(again.runs).toBe(1)
      expect(again.failures).toContainEqual(failure)
    }
  })
})
