import { mkdtempSync, rmSync } from 'node:fs'
import { appendFile, readFile, writeFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as promisedSleep } from 'node:timers/promises'
import { call, fail, generate, optional, repeat } from 'tableread'
import { explore } from 'tableread/explore'
import { describe, expect, onTestFinished, test } from 'vitest'
import { loop, oneCall, overModel, reportOf, sleep, toolNames, twoCalls, user } from './loop.ts'

const threeCalls = [toolNames.map((name) => call(name, {})), 'Done.']
const names = ({ effects }) => effects.map(({ name }) => name).join()

async function ordersOf(agent, script = threeCalls) {
  const orders = []
  const { status, runs } = await explore({ script, agent, disruptions: 0, check: (run) => orders.push(names(run)) })
  expect([status, runs]).toEqual(['complete', orders.length])
  expect(new Set(orders).size).toBe(runs)
  return runs
}

const withWatchdog = (ms) => (world) => {
  const tool = (name, fn) => {
    const wrapped = world.tool(name, fn)
    return (args) => Promise.race([wrapped(args), sleep(ms).then(() => Promise.reject(new Error('Timed out.')))])
  }
  return loop({ serial: true })({ ...world, tool })
}

describe('orders', () => {
  const place = (name) => toolNames.indexOf(name)
  test.each([
    ['at once', undefined],
    ['after a short sleep', (name) => sleep(10 * place(name))],
    ['after a long sleep', (name) => promisedSleep(5000 - 2000 * place(name))],
    ['after two sleeps', (name) => sleep(1000 * place(name)).then(() => sleep(700))],
    ['after a random sleep', () => sleep(5 + Math.random() * 100)],
    ['after reading files', (name) => Promise.all(toolNames.slice(place(name)).map(() => readFile('package.json')))],
  ])('three calls that reach their tools %s have six', async (_, beforeTool) => {
    expect(await ordersOf(loop({ beforeTool }))).toBe(6)
  })

  test('two turns multiply', async () => expect(await ordersOf(loop(), [twoCalls[0], ...threeCalls])).toBe(12))

  test.each([
    ['plainly', loop({ serial: true })],
    ['with a sleep before each', loop({ serial: true, beforeTool: () => sleep(50) })],
  ])('tools that run one at a time, %s, have one', async (_, agent) => expect(await ordersOf(agent)).toBe(1))

  test('a short timeout on a tool does not fire', async () => {
    const check = ({ requests }) => expect(JSON.stringify(requests.at(-1).items)).not.toContain('Timed out')
    await explore({ script: threeCalls, agent: withWatchdog(100), disruptions: 0, check })
  })

  test('tools may use real files, sockets and timers', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'explore-'))
    const server = createServer((_, response) => response.end('sent'))
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
    onTestFinished(() => {
      server.close()
      rmSync(folder, { recursive: true })
    })
    const log = join(folder, 'log')
    const body = async () => {
      await sleep(2)
      const response = await fetch(`http://127.0.0.1:${server.address().port}/messages`, { method: 'POST', body: '{}' })
      await appendFile(log, `${await response.text()}\n`)
      return 'sent'
    }
    const agent = (world) => writeFile(log, '').then(() => loop({ body })(world))
    const check = async () => (await readFile(log, 'utf8')) === 'sent\n'.repeat(3)
    expect(await explore({ script: threeCalls, agent, disruptions: 0, check })).toMatchObject({ runs: 6 })
  })
})

describe('scripts', () => {
  const refund = call('refund', { amount: 1 })
  test.each([
    ['several exchanges', [refund, 'One.', call('email', {}), 'Two.', 'Three.'], 'refund,email'],
    ['a repeated step', [[refund, repeat(3)], 'Done.'], 'refund,refund,refund'],
    ['equal calls in one reply', [[refund, refund], 'Done.'], 'refund,refund'],
    ['a function', [refund, ({ items }) => call('email', { seen: items.length > 0 }), () => 'Done.'], 'refund,email'],
    ['a fault of its own', [fail('server'), refund, 'Done.'], 'refund'],
    ['text beside calls', [['On it.', refund], 'Done.'], 'refund'],
  ])('%s', async (_, script, effects) => {
    const check = (run) => run.disruptions.length > 0 || names(run) === effects
    expect(await explore({ script, agent: loop(), check })).toMatchObject({ status: 'complete' })
  })

  test('a lane answers side requests however often they come, and suffers faults too', async () => {
    const titles = new Set()
    const connect = (world) => async (items, signal) => {
      titles.add((await generate(world.model, { items: [user('Name this chat.')] }, { signal })).text)
      return overModel(world)(items, signal)
    }
    const script = { steps: oneCall, lanes: { title: { when: { noTools: true }, steps: ['A refund'] } } }
    expect(await explore({ script, agent: loop({ connect }), inject: ['fault'] })).toMatchObject({ status: 'complete' })
    expect([...titles]).toEqual(['A refund', 'A'])
  })

  test('a tool that asks the model, with no step of its own, gets a summary and every fault', async () => {
    const drafts = new Set()
    const agent = (world) => {
      const draft = async () => (await generate(world.model, { items: [user('Draft it.')] })).text
      return loop({ body: () => draft().catch(String) })(world)
    }
    const check = ({ effects }) => void effects.map(({ result }) => drafts.add(result.replace(/^\[.*?\] /, '')))
    expect(await explore({ script: oneCall, agent, check })).toMatchObject({ status: 'complete' })
    expect([...drafts]).toEqual(
      expect.arrayContaining(['The work so far went as planned.', 'ModelError: Scripted rate_limit.']),
    )
  })

  test('an optional step may go unused', async () => {
    const agent = (world) => (text) => generate(world.model, { items: [user(text)] })
    const tidy = (world) => world.tool('refund', () => {}) && agent(world)
    const script = [
      [refund, optional()],
      ['Done.', optional()],
    ]
    expect(await explore({ script, agent: tidy, disruptions: 0 })).toMatchObject({ status: 'complete' })
  })

  test('an agent with no memory is not blamed for forgetting', async () => {
    const agent = (world) => (text, options) =>
      loop()({ ...world, durable: (_, create) => create() }).send(text, options)
    const script = [...twoCalls, call('lookup', {}), 'Found.']
    expect(await explore({ script, agent })).toMatchObject({ status: 'complete' })
  })
})

describe('options', () => {
  async function kindsTried(options) {
    const kinds = new Set()
    const check = ({ disruptions }) => void kinds.add(disruptions.join())
    await explore({ script: twoCalls, agent: loop({ approve: ['refund'], serial: true }), check, ...options })
    return [...kinds].filter(Boolean).sort()
  }

  test("the agent's shape and inject choose the moves", async () => {
    const always = [
      'bad-reply',
      'cancel',
      'fault',
      'outage',
      'repeat-id',
      'reshape',
      'store-fault',
      'throw',
      'tool-fault',
    ]
    expect(await kindsTried({})).toEqual([...always, 'crash', 'deny', 'steer'].sort())
    expect(await kindsTried({ agent: (world) => loop()(world).send })).toEqual(always)
    expect(await kindsTried({ inject: ['throw'], disruptions: 2 })).toEqual(['throw', 'throw,throw'])
  })

  test.each([
    [(run) => names(run) !== 'email,refund', 'It returned false.'],
    [async (run) => expect(run.effects[0].args).toEqual({ amount: 100 }), /expected \{ to: 'ada' \}/],
  ])('check fails with the shortest story', async (check, message) => {
    const { failures } = await reportOf({ check, disruptions: 0 })
    expect(failures).toMatchObject([{ law: 'check', replay: ['tool refund: tool email goes first'] }])
    expect(failures[0].message).toMatch(message)
  })

  test('needsApproval catches a tool that never asks', async () => {
    const { status, failures } = await reportOf({
      agent: loop({ approve: ['email'] }),
      needsApproval: ['refund'],
      inject: ['deny'],
    })
    expect([status, failures[0].message]).toEqual(['bounded', 'refund ran before it was approved.'])
  })

  test.each([
    [{ readOnly: true }, 0],
    [{ idempotencyKey: ({ amount }) => amount }, 0],
    [{ idempotencyKey: () => crypto.randomUUID() }, 1],
  ])('a repeat of a tool with %o gives %i failures', async (toolOptions, count) => {
    const agent = loop({ flaw: 'repeats a started call', toolOptions })
    expect((await reportOf({ script: oneCall, agent, inject: ['crash'] })).failures).toHaveLength(count)
  })

  test('the same search gives the same report, and the seed picks the sample', async () => {
    const sample = async (seed) => {
      const runs = []
      const check = (run) => runs.push([run.disruptions, run.outcome, names(run)].join())
      return [await reportOf({ agent: loop({ flaw: 'drops input' }), maxRuns: 60, seed, check }), runs]
    }
    expect(await sample(1)).toEqual(await sample(1))
    expect((await sample(2))[1]).not.toEqual((await sample(1))[1])
  })

  test('a search is complete only if every run fits under the cap', async () => {
    const inject = ['throw', 'crash']
    const { runs } = await reportOf({ inject })
    expect(await reportOf({ inject, maxRuns: runs })).toMatchObject({ status: 'complete', runs })
    for (const maxRuns of [runs - 1, 1])
      expect(await reportOf({ inject, maxRuns })).toMatchObject({ status: 'bounded', runs: maxRuns })
  })

  test.each([
    [{ maxruns: 3 }, /no option "maxruns".*maxRuns/],
    [{ waive: ['effects-once'] }, /no law "effects-once".*effect-once/],
    [{ inject: ['fork'] }, /needs a "fork" member/],
    [{ needsApproval: ['refunds'] }, /"refunds".*refund/],
    [{ disruptions: -1 }, /whole number/],
    [{ agent: () => ({}) }, /must return a function/],
    [{ agent: async (_input, _options) => {} }, /not the agent itself/],
    [{ agent: (world) => ({ ...loop()(world), resume: true }) }, /"resume" must be a function/],
    [{ agent: loop({ toolOptions: { readonly: true } }) }, /no option "readonly".*readOnly/],
    [{ agent: loop({ toolOptions: { idempotencyKey: 'amount' } }) }, /"refund": "idempotencyKey" must be a function/],
    [{ check: 'effect-once' }, /"check" must be a function/],
    [{ input: [user('Hello.')] }, /"input" must be a string/],
  ])('%o is refused', (options, message) => expect(reportOf(options)).rejects.toThrow(message))
})

test('of two equal calls, a start after a crash is for the one that was interrupted', async () => {
  const lookup = call('lookup', {})
  const script = [lookup, [lookup, lookup], call('refund', { amount: 1 }), 'Done.']
  const replay = ['tool lookup #2: throw', 'write store.save (8): crash after']
  expect(await explore({ script, agent: loop({ approve: ['refund'] }), replay })).toMatchObject({
    status: 'bounded',
    failures: [],
  })
})
