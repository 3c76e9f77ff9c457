import { explore, type Subject } from 'tableread/explore'
import { expect, test } from 'vitest'
import runtime from '../../../interop/frameworks/subjects/tableread.ts'
import { scenarios } from '../../../src/explore/contracts/scenarios.ts'
import { passes, scoresOf } from '../../../src/explore/contracts/scorecard.ts'
import { maxTurns, stockTools } from '../../../src/explore/contracts/tools.ts'
import { loop } from './loop.ts'

const score = (subject: Subject, ...names: string[]) =>
  Array.fromAsync(
    scoresOf(subject, names.length > 0 ? scenarios.filter(({ name }) => names.includes(name)) : undefined),
  )

test.each([
  ['our runtime', runtime, {}],
  ['a careful loop', loop(), { 'error-in-stream': 'not_offered' }],
])('%s keeps every scenario that it offers', async (_, subject, others) => {
  const scores = await score(subject)
  const unkept = scores.filter(({ verdict }) => verdict !== 'kept')
  expect(Object.fromEntries(unkept.map(({ name, verdict }) => [name, verdict])), JSON.stringify(unkept)).toEqual(others)
  expect(scores).toHaveLength(scenarios.length)
})

const complaints = {
  'invalid-arguments': 'refund ran with {"order":42}',
  'unreadable-arguments': 'refund ran with {}',
  'cut-arguments': 'amount: 10 }',
  'cut-reply': 'reported success',
  'after-model-fault': 'unanswered-call',
  'after-tool-fault': 'unanswered-call',
  'repeated-id': 'duplicate',
  'max-turns': 'took 8 turns',
  approval: 'denied',
  'approval-after-crash': 'before it was approved',
  resume: 'refund ran again',
  'cancel-stops': 'started after the cancel',
  'after-cancel': 'unanswered-call',
  'retry-after': 'sooner',
  'input-mid-run': 'never reached the model',
  'reshaped-reply': 'usual way',
  'bad-reply': 'orphan-result',
  'endless-model': 'limit of turns',
  'lost-result': 'twice',
  'failed-approval': 'asking for its approval had failed',
  outage: 'never gives up',
  'error-in-stream': 'at the start of a stream',
  'failed-write': 'orphan-result',
  'prompt-cancel': 'backoff',
  'faithful-history': 'more often than the user sent it',
  'tool-deadline': 'no deadline on refund',
  'model-deadline': 'a wait of 3 days',
  'unknown-tool': 'no chance to recover',
  'tool-failure': 'what became of refund',
  'no-coercion': 'refund ran with {"order":42,"amount":100}',
  'empty-arguments': 'open_ticket did not run',
  'cancel-remembers': 'email took effect after the cancel',
  'interrupted-call': 'twice',
}

test.each(scenarios)('$name catches the loop with that flaw', async ({ name, kind }) => {
  const scores = await score(loop(name), name)
  expect(scores).toMatchObject([{ verdict: 'broken', message: expect.stringContaining(complaints[name]) }])
  expect(passes(scores)).toBe(kind === 'policy')
})

test('repeating an interrupted call is a policy, and breaks no law', async () => {
  expect(await score(loop('interrupted-call'), 'resume')).toMatchObject([{ verdict: 'kept' }])
})

test("a score's script and replay reproduce it in one run of explore", async () => {
  const [{ script, replay, law }] = await score(loop('after-cancel'), 'after-cancel')
  const agent = (world) => loop('after-cancel')(world, { tools: stockTools(world), maxTurns })
  const { report } = await explore({ script: JSON.parse(JSON.stringify(script)), replay, agent }).catch(
    (error) => error,
  )
  expect(report.runs).toBe(1)
  expect(report.failures.map((failure) => failure.law)).toContain(law)
})

test('what an agent lacks is not offered, and never kept', async () => {
  const bare: Subject = (world, setup) => async (input, options) => {
    const fetch = async (...args) => {
      const response = await world.fetch(...args)
      if (!response.ok) throw new Error('No retries.')
      return response
    }
    const tools = setup.tools.map((tool) => ({ ...tool, needsApproval: false }))
    const agent = await loop()({ ...world, fetch, durable: (_, create) => create() }, { ...setup, tools })
    return agent.send(input, options)
  }
  const needy = scenarios.filter(({ needs, lack }) => needs || lack).map(({ name }) => name)
  const scores = await score(bare, ...needy)
  expect(scores.map(({ verdict }) => verdict)).toEqual(Array(10).fill('not_offered'))
  expect(passes(scores)).toBe(true)
})

test('an agent that cannot be watched after a 429 is not said to offer no retry', async () => {
  const hangs: Subject = (world, setup) => {
    const fetch = (...args) => world.fetch(...args).then((response) => (response.ok ? response : new Promise(() => {})))
    return loop()({ ...world, fetch }, setup)
  }
  expect(await score(hangs, 'retry-after')).toMatchObject([{ verdict: 'inconclusive' }])
})

test('an agent that hangs is inconclusive, which fails a law', async () => {
  const hangs: Subject = async (world, setup) => {
    const agent = await loop()(world, setup)
    return (input, options) => agent.send(input, options).catch(() => new Promise(() => {}))
  }
  const scores = await score(hangs, 'after-cancel')
  expect(scores).toMatchObject([{ verdict: 'inconclusive', cause: expect.stringContaining('hangs') }])
  expect(passes(scores)).toBe(false)
})
