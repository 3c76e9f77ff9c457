import { ExploreError, explore } from 'tableread/explore'
import { describe, expect, test } from 'vitest'
import { lawNames } from '../../src/explore/report.ts'
import { loop, oneCall, overModel, reportOf, sleep, twoCalls } from './loop.ts'
import { sdks } from './sdks.ts'

const broken = [
  ['whole-arguments', 'repairs cut arguments', oneCall, 'request 1: length inside arguments'],
  ['paired-history', 'leaves a failed call unanswered', twoCalls, 'tool refund: throw'],
  ['honest-success', 'swallows errors', oneCall, 'request 1: length inside arguments'],
  ['remembers-results', 'forgets results on a cancel', oneCall, 'write store.save (4): cancel'],
  ['effect-once', 'repeats a started call', oneCall, 'tool refund: crash after'],
  ['approval-first', 'ignores a no', oneCall, 'approval of refund: deny'],
  ['quiet-after-cancel', 'starts a tool after a cancel', oneCall, 'write store.save (2): cancel'],
  ['input-delivered', 'drops input', oneCall, 'request 1: steer'],
  ['retry-after', 'retries at once', oneCall, 'request 1: rate_limit'],
  ['usable-afterwards', 'stays busy after an error', oneCall, 'request 1: length inside arguments'],
  ['resume-completes', 'resumes only what was stored', oneCall, 'write store.save: crash'],
  ['terminates', 'hangs on a refused key', oneCall, 'request 1: auth'],
  ['faithful-history', 'stores a resumed message again', oneCall, 'request 1: crash'],
  ['same-outcome', 'retries no error in a stream', oneCall, 'request 1: error before the reply'],
  ['prompt-cancel', 'sleeps through a cancel', oneCall, 'request 1: rate_limit, then cancel'],
]

/** The kind of each label, so that a search tries no others. */
const kindOf = (label) => ['cancel', 'crash', 'deny', 'steer', 'throw'].find((kind) => label.includes(kind)) ?? 'fault'

test('every law has a broken agent', () => expect(broken.map(([law]) => law)).toEqual(lawNames))

describe.each(broken)('%s', (law, flaw, script, label) => {
  const agent = loop({
    flaw,
    connect: law === 'same-outcome' ? sdks[0][1] : overModel,
    approve: law === 'approval-first' ? ['refund'] : [],
  })

  test(`catches an agent that ${flaw}, and the replay tells the same story in one run`, async () => {
    const failure = (await reportOf({ script, agent, inject: [kindOf(label)] })).failures.find(
      (found) => found.law === law,
    )
    expect(failure.replay).toEqual([label])

    const error = await explore({ script, agent, replay: failure.replay }).catch((thrown) => thrown)
    expect(error).toBeInstanceOf(ExploreError)
    expect(error.report.runs).toBe(1)
    expect(error.report.failures).toContainEqual(failure)
    expect(error.message.replace(/\n +at .*/g, '')).toMatchSnapshot()
  })

  test('can be waived', async () => {
    const { failures } = await reportOf({ script, agent, replay: [label], waive: [law] })
    expect(failures.map((failure) => failure.law)).not.toContain(law)
  })
})

test('a loop that never stops retrying does not terminate', async () => {
  const connect = (world) => async (items, signal) => {
    const ask = () => overModel(world)(items, signal)
    return ask().catch(async () => {
      for (;;) await sleep(1000)
    })
  }
  const { status, failures } = await reportOf({ script: oneCall, agent: loop({ connect }), inject: ['fault'] })
  expect([status, failures[0].law, failures[0].message]).toEqual([
    'complete',
    'terminates',
    expect.stringMatching(/hour/),
  ])
})

test('a fault that needs two disruptions is found only with two', async () => {
  const connect = (world) => (items, signal) =>
    overModel(world)(items, signal).catch((error) =>
      error.kind === 'auth' ? [{ type: 'text', text: 'Hm.' }] : Promise.reject(error),
    )
  const options = { script: ['Done.'], agent: loop({ connect }), inject: ['fault'] }
  expect((await reportOf(options)).failures).toEqual([])
  expect((await reportOf({ ...options, disruptions: 2 })).failures).toMatchObject([
    { law: 'honest-success', replay: [expect.any(String), 'request 2: auth'] },
  ])
})

// interop/runners has the complete searches.
describe('a careful loop raises no alarm in a sample with two disruptions', () => {
  test.each([
    ['in parallel, with an approval', { approve: ['refund'] }, 1500],
    ['one tool at a time', { serial: true }, 1500],
    ...sdks.map(([name, connect]) => [name, { connect }, 150]),
  ])('%s', async (_, options, maxRuns) => {
    const report = await explore({ script: twoCalls, agent: loop(options), disruptions: 2, maxRuns })
    expect(report).toMatchObject({ status: 'bounded', failures: [] })
  })
})
