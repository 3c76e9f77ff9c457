import { readFile } from 'node:fs/promises'
import { call, generate } from 'tableread'
import { explore } from 'tableread/explore'
import { expect, test } from 'vitest'
import { loop, oneCall, twoCalls, user } from './loop.ts'

const savedSetTimeout = setTimeout
const realSleep = () => new Promise((resolve) => savedSetTimeout(resolve, 600_000).unref())
const onlyEmail = (work) => loop({ beforeTool: (name) => name === 'email' && work() })
const withTool = (tool) => (world) => loop()({ ...world, tool: (name, fn) => tool(world.tool(name, fn), fn) })

function changing(after, beforeTool?) {
  let built = 0
  return (world) => loop({ serial: ++built > after, beforeTool })(world)
}

function keptBetweenRuns() {
  const kept = {}
  return (world) => (kept.agent ??= loop()({ ...world, durable: (_, create) => create() }).send)
}

const oneTurn = (world) => {
  world.tool('refund', () => {})
  return (text) => generate(world.model, { items: [user(text)] })
}

test.each([
  ['hangs', { agent: onlyEmail(() => new Promise(() => {})) }, /hangs/, /promise it waits for/],
  ['changes after its first run', { agent: changing(1) }, /not deterministic/, /inside agent\(world\)/],
  ['changes later', { agent: changing(20) }, /not deterministic/, /inside agent\(world\).*chance\.$/],
  [
    'changes, and reads files',
    { agent: changing(20, () => readFile('package.json')) },
    /not deterministic/,
    /UV_THREADPOOL_SIZE=1/,
  ],
  ['sleeps long on a timer that it saved', { agent: onlyEmail(realSleep) }, /timer function/, /explore\/setup/],
  ['never calls the world', { agent: () => async () => {} }, /never called the world's fetch/, /world\.fetch/],
  [
    'fails by itself',
    { agent: loop({ beforeTool: () => Promise.reject(new Error('No\n  database.')) }) },
    /nothing was disturbed.*No database/,
    /happy path/,
  ],
  [
    'refuses the scripted arguments',
    { agent: withTool(() => () => Promise.reject(new Error('"order" is required.'))) },
    /never ran refund.*"order" is required/,
    /arguments/,
  ],
  [
    'stops halfway through the script',
    { script: [call('refund', {}), 'Done.'], agent: oneTurn },
    /before step 2/,
    /turns/,
  ],
  ['is built only once', { agent: keptBetweenRuns() }, /kept the first world/, /anew inside agent\(world\)/],
  ['can suffer none of the moves', { inject: ['deny'] }, /None of the moves/, /world\.ask/],
  ['gets a misspelt replay', { replay: ['request 1: cancl'] }, /Did you mean "request 1: cancel"/, /Search again/],
  [
    'no longer fits its replay',
    { script: oneCall, replay: ['tool email: throw'] },
    /no "tool email: throw"/,
    /Search again/,
  ],
])('an agent that %s makes the search inconclusive', async (_, options, cause, cure) => {
  const { report, message } = await explore({ script: twoCalls, agent: loop(), ...options }).catch((error) => error)
  expect(report.status).toBe('inconclusive')
  expect(report.doubt.cause).toMatch(cause)
  expect(report.doubt.cure).toMatch(cure)
  expect(message).toContain(`? ${report.doubt.cause}\n  ${report.doubt.cure}`)
})

test('a search that cannot get past a waived loop is not complete', async () => {
  const polling = async () => {
    for (;;) await new Promise((resolve) => setTimeout(resolve, 1000))
  }
  const { status, unchecked } = await explore({ script: twoCalls, agent: onlyEmail(polling), waive: ['terminates'] })
  expect([status, unchecked[0].what]).toEqual(['bounded', 'every disturbed run'])
})
