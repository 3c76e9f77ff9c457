import { call, gate, scriptedModel } from 'tableread'
import { postgresStore, startWorker } from 'tableread/postgres'
import { createRuntime, memoryStore } from 'tableread/runtime'
import { afterAll, expect, onTestFinished, test, vi } from 'vitest'
import { maxFruitlessClaims } from '../../src/runtime/driver.ts'
import { modelOf as repeatable } from '../../test/runtime/stores/family.ts'
import { closing } from '../../test/runtime/stores/support.ts'
import { schemaOf, startCluster } from './cluster.ts'
import { noModel, until } from './fleet.ts'

const cluster = await startCluster()
afterAll(cluster.remove)

const input = { type: 'object' }
const modelOf = (...steps) => scriptedModel({ follow: 'history', steps })
const clientOn = (url, options = {}) =>
  closing(createRuntime({ store: postgresStore(url), model: noModel, ...options }))
const openJobs = (url) => cluster.sql(`SELECT singleton_key FROM ${schemaOf(url)}_queue.job WHERE state <= 'active'`)

async function workerOn(url, agent, options = {}) {
  const onError = vi.fn()
  const worker = await startWorker({ store: postgresStore(url), ...agent }, { onError, ...options })
  onTestFinished(async () => {
    await worker.stop()
    expect(onError).not.toHaveBeenCalled()
  })
  return worker
}

/** A tool that runs until it is released or aborted. */
function heldTool(options = {}) {
  const [started, finish, aborted] = [Promise.withResolvers(), Promise.withResolvers(), Promise.withResolvers()]
  const execute = vi.fn((_, { signal }) => {
    signal.addEventListener('abort', aborted.resolve)
    started.resolve()
    return finish.promise
  })
  const tool = { input, execute, ...options }
  return { tool, started: started.promise, aborted: aborted.promise, release: () => finish.resolve('Done.') }
}

test('a worker drives what another process starts, approves and sends, and that process sees it all', async () => {
  const url = cluster.freshUrl()
  const execute = vi.fn(() => 'Paid back.')
  const tools = { refund: { input, needsApproval: true, execute } }
  await workerOn(url, { model: modelOf(call('refund', {}, { id: 'r' }), 'Refunded.', 'Welcome.'), tools })
  const run = await clientOn(url).start('Refund')
  expect(await run.settled()).toMatchObject({ status: 'waiting', pending: [{ callId: 'r' }] })
  await run.approve('r')
  const events = await Array.fromAsync(run.events())
  expect(events.at(-1)).toMatchObject({ type: 'ended', status: 'succeeded' })
  await run.send('Thanks')
  expect(await run.settled()).toMatchObject({ status: 'succeeded', text: 'Welcome.' })
  expect(execute).toHaveBeenCalledOnce()
})

test('a waiting run holds no slot, job or lock', async () => {
  const url = cluster.freshUrl()
  const tools = { refund: { input, needsApproval: true, execute() {} } }
  await workerOn(url, { model: modelOf(call('refund', {})), tools }, { concurrency: 1 })
  const store = postgresStore(url)
  const client = clientOn(url, { store })
  for (const id of ['a', 'b', 'c']) expect((await (await client.start(id, { id })).settled()).status).toBe('waiting')
  await until(async () => (await openJobs(url)).length === 0)
  expect(await Promise.all(['a', 'b', 'c'].map((id) => store.isDriven(id)))).toEqual([false, false, false])
})

test('a worker drives as many runs at once as its concurrency, and no more', async () => {
  const url = cluster.freshUrl()
  const held = heldTool()
  await workerOn(url, { model: modelOf(call('hold', {}), 'Done.'), tools: { hold: held.tool } }, { concurrency: 3 })
  const client = clientOn(url)
  const runs = await Promise.all(['a', 'b', 'c', 'd', 'e'].map((text) => client.start(text)))
  await until(() => held.tool.execute.mock.calls.length === 3)
  const states = await cluster.sql(`SELECT state FROM ${schemaOf(url)}_queue.job ORDER BY state`)
  expect(states.map(({ state }) => state)).toEqual(['created', 'created', 'active', 'active', 'active'])
  held.release()
  for (const run of runs) expect((await run.settled()).status).toBe('succeeded')
})

test('a cancel from another process reaches a tool on a worker', async () => {
  const url = cluster.freshUrl()
  const held = heldTool()
  await workerOn(url, { model: modelOf(call('hold', {})), tools: { hold: held.tool } })
  const run = await clientOn(url).start('Hold')
  await held.started
  await run.cancel()
  await held.aborted
  expect(await run.settled()).toMatchObject({ status: 'cancelled' })
})

test('a fact whose wake-up cannot be queued is not appended', async () => {
  const url = cluster.freshUrl()
  await (await workerOn(url, { model: noModel })).stop()
  await cluster.sql(`ALTER TABLE ${schemaOf(url)}_queue.job ADD CHECK (singleton_key <> 'a')`)
  const client = clientOn(url)
  await expect(client.start('Hello', { id: 'a' })).rejects.toMatchObject({ code: 'store_unavailable' })
  expect(await client.list()).toEqual([])
})

test('the first worker takes up the runs that had work before it', async () => {
  const url = cluster.freshUrl()
  const run = await clientOn(url, { store: postgresStore(url, { drive: false }) }).start('Hello')
  await workerOn(url, { model: modelOf('Hi.') })
  expect(await run.settled()).toMatchObject({ status: 'succeeded', text: 'Hi.' })
})

test('a worker leaves alone a run that a process drives by itself, and goes on with it once that has gone', async () => {
  const url = cluster.freshUrl()
  const model = modelOf([gate('slow'), 'Never.'])
  const alone = clientOn(url, { model })
  await alone.start('Hello', { id: 'a' })
  await model.gate('slow').reached
  const workers = modelOf('Hi.')
  await workerOn(url, { model: workers })
  await until(async () => (await cluster.sql(`SELECT 1 FROM ${schemaOf(url)}_queue.job WHERE state = 'completed'`))[0])
  expect(workers.requests).toEqual([])
  await alone.close()
  expect(await (await clientOn(url).open('a')).settled()).toMatchObject({ status: 'succeeded', text: 'Hi.' })
})

test('a worker that stops lets its tool finish, starts nothing, and hands the run on', async () => {
  const url = cluster.freshUrl()
  const held = heldTool()
  const agent = () => ({ model: modelOf(call('hold', {}), 'Done.'), tools: { hold: held.tool } })
  const first = agent()
  const worker = await workerOn(url, first)
  const run = await clientOn(url).start('Hold')
  await held.started
  await workerOn(url, agent())
  const stopped = worker.stop()
  held.release()
  await stopped
  expect(await run.settled()).toMatchObject({ status: 'succeeded' })
  expect(first.model.requests).toHaveLength(1)
  expect(held.tool.execute).toHaveBeenCalledOnce()
})

test.each([
  [{ tookEffect: true }, 1],
  [{ tookEffect: false }, 2],
])('a tool that outlasts the grace has an unknown outcome, and %o wakes the run', async (outcome, starts) => {
  const url = cluster.freshUrl()
  const held = heldTool()
  const agent = () => ({ model: modelOf(call('hold', {}, { id: 'h' }), 'Done.'), tools: { hold: held.tool } })
  const worker = await workerOn(url, agent(), { graceMs: 0 })
  const run = await clientOn(url).start('Hold')
  await held.started
  await workerOn(url, agent())
  await worker.stop()
  held.release()
  expect(await run.settled()).toMatchObject({ status: 'waiting', pending: [{ kind: 'unknown_outcome' }] })
  await run.recordOutcome('h', outcome)
  expect(await run.settled()).toMatchObject({ status: 'succeeded' })
  expect(held.tool.execute).toHaveBeenCalledTimes(starts)
})

test("a child run is driven by its parent's call, with its own model, in the parent's slot", async () => {
  const url = cluster.freshUrl()
  const tools = { look: { input, needsApproval: true, execute: () => 'Seen.' } }
  const child = clientOn(url, { model: modelOf(call('look', {}, { id: 'l' }), 'Found.'), tools })
  const model = modelOf(call('ask', { task: 'Look' }, { id: 'k' }), 'Done.')
  await workerOn(url, { model, tools: { ask: child.asTool({ description: 'Ask' }) } }, { concurrency: 1 })
  const client = clientOn(url)
  const run = await client.start('Go', { id: 'a' })
  await run.settled()
  await (await client.open('a:k')).approve('l')
  expect(await run.settled()).toMatchObject({ status: 'succeeded' })
  expect(model.resultOf('k').text).toBe('Found.')
  expect(await cluster.sql(`SELECT 1 FROM ${schemaOf(url)}_queue.job WHERE singleton_key = 'a:k'`)).toEqual([])
  await expect((await client.open('a:k')).send('More')).rejects.toThrow('Send to its parent, "a"')
})

/** An agent that hands its task down through `depth` children. The last one needs approval. */
function delegating(url, depth, leaf) {
  if (depth === 0) return { model: repeatable(call('look', {}, { id: 'l' }), 'Found.'), tools: { look: leaf } }
  const ask = clientOn(url, delegating(url, depth - 1, leaf)).asTool({ description: 'Ask' })
  return { model: repeatable(call('ask', { task: 'Look' }, { id: 'k' }), 'Done.'), tools: { ask } }
}

test.each([1, 2])('runs that wait for a person %i children down hold no job, and either end answers', async (depth) => {
  const url = cluster.freshUrl()
  const leaf = { input, needsApproval: true, execute: vi.fn(() => 'Seen.') }
  await workerOn(url, delegating(url, depth, leaf), { concurrency: 1 })
  const client = clientOn(url)
  const runs = await Promise.all(['a', 'b', 'c'].map((id) => client.start('Go', { id })))
  const callId = `${'k/'.repeat(depth)}l`
  for (const run of runs) expect(await run.settled()).toMatchObject({ status: 'waiting', pending: [{ callId }] })
  await until(async () => (await openJobs(url)).length === 0)
  await runs[0].cancel()
  await runs[1].approve(callId)
  await (await client.open(`c${':k'.repeat(depth)}`)).approve('l')
  // Nobody waits on the runs meanwhile, so only the answers' own commits can have woken them.
  await until(async () => (await client.list({ status: 'succeeded' })).length === 2 * (depth + 1))
  expect(await client.list({ status: 'cancelled' })).toHaveLength(depth + 1)
  expect(leaf.execute).toHaveBeenCalledTimes(2)
})

test('answers that race with their parents going to sleep wake them all', async () => {
  const url = cluster.freshUrl()
  const leaf = { input, needsApproval: true, execute: vi.fn(() => 'Seen.') }
  await workerOn(url, delegating(url, 2, leaf))
  const client = clientOn(url)
  const ids = Array.from({ length: 10 }, (_, index) => `r${index}`)
  const answerAtOnce = async (id) => {
    await client.start('Go', { id })
    for (;;) {
      const answered = client.open(`${id}:k:k`).then((run) => run.approve('l'))
      const error = await answered.catch((thrown) => thrown)
      if (!error) return
      expect(['unknown_run', 'not_pending']).toContain(error.code)
    }
  }
  await Promise.all(ids.map(answerAtOnce))
  await until(async () => (await client.list({ status: 'succeeded' })).length === 3 * ids.length)
  expect(leaf.execute).toHaveBeenCalledTimes(ids.length)
})

test('a run that could not be advanced gets a new job, and so never runs out of tries', async () => {
  const url = cluster.freshUrl()
  const store = postgresStore(url)
  vi.spyOn(store, 'claim').mockRejectedValueOnce(new Error('Not now.'))
  await workerOn(url, { store, model: modelOf('Hi.') }, { onError() {} })
  expect(await (await clientOn(url).start('Hello')).settled()).toMatchObject({ text: 'Hi.' })
  expect(await cluster.sql(`SELECT 1 FROM ${schemaOf(url)}_queue.job WHERE retry_count > 0`)).toEqual([])
})

test('a rolling deploy that keeps cutting one reply short is no crash loop', async () => {
  const url = cluster.freshUrl()
  const run = await clientOn(url, { store: postgresStore(url, { drive: false }) }).start('Hello')
  for (let deploys = 0; deploys < maxFruitlessClaims; deploys++) {
    const model = modelOf([gate('slow'), 'Never.'])
    const worker = await workerOn(url, { model }, { concurrency: 1 })
    await model.gate('slow').reached
    await worker.stop()
  }
  await workerOn(url, { model: modelOf('Hi.') })
  expect(await run.settled()).toMatchObject({ status: 'succeeded', text: 'Hi.' })
})

test('a child that waits for approval outlasts the worker that started it', async () => {
  const url = cluster.freshUrl()
  const execute = vi.fn(() => 'Seen.')
  const agent = () => {
    const tools = { look: { input, needsApproval: true, execute } }
    const child = clientOn(url, { model: modelOf(call('look', {}, { id: 'l' }), 'Found.'), tools })
    const model = modelOf(call('ask', { task: 'Look' }, { id: 'k' }), 'Done.')
    return { model, tools: { ask: child.asTool({ description: 'Ask' }) } }
  }
  const worker = await workerOn(url, agent(), { graceMs: 86_400_000 })
  const client = clientOn(url)
  const run = await client.start('Go', { id: 'a' })
  await run.settled()
  await workerOn(url, agent())
  await worker.stop()
  await (await client.open('a:k')).approve('l')
  expect(await run.settled()).toMatchObject({ status: 'succeeded' })
  expect(execute).toHaveBeenCalledOnce()
})

test('when every connection is cut, the application does not take its worker for dead', async () => {
  const url = cluster.freshUrl()
  const held = heldTool()
  await workerOn(url, { model: modelOf(call('hold', {}), 'Done.'), tools: { hold: held.tool } }, { onError() {} })
  const run = await clientOn(url, { store: postgresStore(url, { drive: false }) }).start('Hold')
  await held.started
  // It has a line, and has yet to ask whether there are workers.
  const store = postgresStore(url)
  const application = clientOn(url, { store })
  await (await store.claim('another', false))()
  const cut = await cluster.sql(`SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`)
  // Each ends in its own time, and the worker's must not be the only one that has.
  const pids = cut.map(({ pid }) => pid)
  await until(async () => !(await cluster.sql('SELECT 1 FROM pg_stat_activity WHERE pid = ANY ($1)', [pids]))[0])
  const settled = (await application.resume(run.id)).settled()
  await until(() => store.hasWorkers())
  held.release()
  expect(await settled).toMatchObject({ status: 'succeeded' })
})

test('a store that is restored without its queue takes commands before any worker has started', async () => {
  const url = cluster.freshUrl()
  await (await workerOn(url, { model: noModel })).stop()
  await cluster.sql(`DROP SCHEMA ${schemaOf(url)}_queue CASCADE`)
  const run = await clientOn(url, { store: postgresStore(url, { drive: false }) }).start('Hello')
  await workerOn(url, { model: modelOf('Hi.') })
  expect(await run.settled()).toMatchObject({ status: 'succeeded', text: 'Hi.' })
})

test('when two workers on one store have stopped, the application drives its own runs again', async () => {
  const url = cluster.freshUrl()
  // The application keeps the store open, and so its connection too.
  const store = postgresStore(url)
  clientOn(url, { store })
  const workers = [await workerOn(url, { store, model: noModel }), await workerOn(url, { store, model: noModel })]
  for (const worker of workers) await worker.stop()
  expect(await closing(postgresStore(url)).leavesToWorkers()).toBe(false)
})

test('workers that start at once on an empty database all start', async () => {
  const url = cluster.freshUrl()
  await Promise.all(Array.from({ length: 6 }, () => workerOn(url, { model: modelOf('Hi.') }, { concurrency: 1 })))
  expect(await (await clientOn(url).start('Hello')).settled()).toMatchObject({ text: 'Hi.' })
})

test('a worker refuses another store, and a mistyped option', async () => {
  await expect(startWorker({ model: noModel, store: memoryStore() })).rejects.toThrow('postgresStore(url)')
  await expect(startWorker({ model: noModel }, { concurency: 2 })).rejects.toThrow('Did you mean "concurrency"?')
})
