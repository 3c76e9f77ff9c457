import { readFileSync } from 'node:fs'
import { inspect } from 'node:util'
import { execa } from 'execa'
import { call } from 'tableread'
import { postgresStore, startWorker } from 'tableread/postgres'
import { afterAll, describe, expect, test, vi } from 'vitest'
import { familyOn, finishFamily } from '../../test/runtime/stores/family.ts'
import { storeSuite } from '../../test/runtime/stores/suite.ts'
import { closing, inputs, running, runtimeOn, textsOf } from '../../test/runtime/stores/support.ts'
import { password, schemaOf, startCluster } from './cluster.ts'
import { lossyLink } from './lossy-link.ts'

const cluster = await startCluster()
afterAll(cluster.remove)

const storeAt = (url) => closing(postgresStore(url))
const inProcess = (code, url) =>
  execa(process.execPath, ['--input-type=module', '-e', code], {
    cwd: import.meta.dirname,
    env: { URL: url },
    extendEnv: false,
    reject: false,
  })
const imports = `import { postgresStore } from '../../src/runtime/stores/postgres/index.ts'
  import { createRuntime } from '../../src/runtime/index.ts'
  import { call, scriptedModel } from '../../src/index.ts'
  const store = postgresStore(process.env.URL)`

const emptyStore = () => {
  const url = cluster.freshUrl()
  return () => storeAt(url)
}
// Forks share no facts here, so long sequences have little to find.
storeSuite(emptyStore, { sequences: 3 })

test('many stores that start at once create the tables once', async () => {
  const url = cluster.freshUrl()
  const ids = Array.from({ length: 20 }, (_, index) => `run ${index}`)
  expect(await Promise.all(ids.map((id) => storeAt(url).append(id, 0, inputs(id), running)))).not.toContain(false)
  expect(await storeAt(url).list({})).toHaveLength(20)
  expect(await cluster.sql(`SELECT version FROM ${schemaOf(url)}.tableread_format`)).toEqual([{ version: 2 }])
})

test('a dump of format 1 opens whole', async () => {
  await cluster.sql(readFileSync(new URL('format-1.sql', import.meta.url), 'utf8'))
  const execute = vi.fn(() => 'Paid back.')
  const tools = { refund: { input: { type: 'object' }, needsApproval: true, execute } }
  const run = await runtimeOn(storeAt(`${cluster.url}?schema=format_1`), ['Refunded.'], { tools }).resume('order-42')
  expect(await run.settled()).toMatchObject({ status: 'waiting', pending: [{ callId: 'r', args: { order: 42 } }] })
  await run.approve('r')
  expect(await run.settled()).toMatchObject({ status: 'succeeded', turns: 2 })
  expect((await run.history())[0].content).toBe('退款 42 🎭')
  expect(execute.mock.calls).toMatchObject([[{ order: 42 }, { context: { user: 'ada' } }]])
})

test.each([
  ['format-1-family', ['p:k:b', 'p:n']],
  ['format-2', ['p:k:b:9cb86c6ff7744671', 'p:n:46d93f016f3d6c0d']],
])('under a worker, the parent in mid-wait in a dump of %s goes on with its keys', async (name, keys) => {
  await cluster.sql(readFileSync(new URL(`${name}.sql`, import.meta.url), 'utf8'))
  const schema = name.replaceAll('-', '_')
  const family = familyOn(storeAt(`${cluster.url}?schema=${schema}`))
  await using _worker = await startWorker(family.options)
  expect(await finishFamily(family)).toEqual(keys)
  expect(await cluster.sql(`SELECT version FROM ${schema}.tableread_format`)).toEqual([{ version: 2 }])
})

test('a process of format 1 that is still connected can add no fact, and is told why', async () => {
  const url = cluster.freshUrl()
  await storeAt(url).append('a', 0, inputs('1'), running)
  const asFormat1 = cluster.sql(`INSERT INTO ${schemaOf(url)}.facts SELECT 1, 2, 0, NULL, '{}'`)
  await expect(asFormat1).rejects.toThrow('upgrade tableread')
})

test('with no worker, the run of a killed process goes on in another, and its tool is not repeated', async () => {
  const url = cluster.freshUrl()
  const killed = await inProcess(
    `${imports}
    const tools = { pay: { input: { type: 'object' }, execute: () => process.kill(process.pid, 'SIGKILL') } }
    await createRuntime({ store, tools, model: scriptedModel([call('pay', {})]) }).start('Pay', { id: 'a' })`,
    url,
  )
  expect(killed.signal).toBe('SIGKILL')
  const execute = vi.fn()
  const run = await runtimeOn(storeAt(url), [], { tools: { pay: { input: { type: 'object' }, execute } } }).resume('a')
  expect(await run.settled()).toMatchObject({ status: 'waiting', pending: [{ kind: 'unknown_outcome' }] })
  expect(execute).not.toHaveBeenCalled()
})

test('a program that never closes the store still exits, also where there is a queue', async () => {
  const url = cluster.freshUrl()
  await (await startWorker({ store: postgresStore(url), model: { async *stream() {} } })).stop()
  const code = `${imports}
    console.log((await (await createRuntime({ store, model: scriptedModel(['Hi.']) }).start('Hello')).settled()).text)`
  expect(await inProcess(code, url)).toMatchObject({ exitCode: 0, stdout: 'Hi.', stderr: '' })
})

describe.each(['message', 'answer'])('a connection that loses the %s of a commit', (lost) => {
  const connected = async () => {
    const link = closing(await lossyLink(cluster.port))
    const url = cluster.freshUrl()
    const store = storeAt(link.through(url))
    await store.append('a', 0, inputs('1'), running)
    return { link, store }
  }
  const resting = { status: 'succeeded', turns: 0 }

  test.each([
    ['an append', 'second', (store) => store.append('a', 1, inputs('second'), resting), 'a', ['1', 'second']],
    ['a wake-up', 'COMMIT\0', (store) => store.append('a', 1, inputs('2'), running), 'a', ['1', '2']],
    ['a new run', 'COMMIT\0', (store) => store.append('b', 0, inputs('2'), running), 'b', ['2']],
    ['a fork', 'second', (store) => store.fork('b', 'a', 1, inputs('second'), resting), 'b', ['1', 'second']],
    ['a delete', 'COMMIT\0', (store) => store.delete('a'), 'a', undefined],
  ])('%s lands once, and says that it did', async (_, text, change, id, texts) => {
    const { link, store } = await connected()
    const [, landed] = await Promise.all([link.lose(lost, text), change(store)])
    expect(landed).toBe(true)
    expect(await textsOf(store, id)).toEqual(texts)
  })

  test("another writer's equal facts are not taken for one's own", async () => {
    const { link, store } = await connected()
    await store.append('a', 1, inputs('same'), resting)
    const [, landed] = await Promise.all([link.lose(lost, 'same'), store.append('a', 1, inputs('same'), resting)])
    expect(landed).toBe(false)
  })

  test('the start of a call is recorded once, and the tool runs once', async () => {
    const { link, store } = await connected()
    const execute = vi.fn()
    const runtime = runtimeOn(store, [call('pay', {}), 'Paid.'], {
      tools: { pay: { input: { type: 'object' }, execute } },
    })
    const [, run] = await Promise.all([link.lose(lost, 'call_started'), runtime.start('Pay')])
    expect(await run.settled()).toMatchObject({ status: 'succeeded' })
    expect((await Array.fromAsync(run.events())).filter(({ type }) => type === 'call_started')).toHaveLength(1)
    expect(execute).toHaveBeenCalledOnce()
  })
})

test('a run outlasts a crash of the database with its result, its owner and its watchers', async () => {
  const url = cluster.freshUrl()
  const [started, finish, waiting, aborted] = Array.from({ length: 4 }, () => Promise.withResolvers())
  const pay = vi.fn(() => {
    started.resolve()
    return finish.promise
  })
  const wait = (_, { signal }) => {
    signal.addEventListener('abort', aborted.resolve)
    waiting.resolve()
    return aborted.promise
  }
  const tools = { pay: { input: { type: 'object' }, execute: pay }, wait: { input: { type: 'object' }, execute: wait } }
  const run = await runtimeOn(storeAt(url), [call('pay', {}), call('wait', {})], { tools }).start('Pay', { id: 'a' })
  await started.promise
  await cluster.crash()
  finish.resolve('Paid.')
  await cluster.start()
  await waiting.promise
  const other = storeAt(url)
  await vi.waitUntil(() => other.isDriven('a'), 20_000)
  await (await runtimeOn(other, []).open('a')).cancel()
  await aborted.promise
  expect(await run.settled()).toMatchObject({ status: 'cancelled' })
  expect(await run.history()).toContainEqual(expect.objectContaining({ type: 'result', content: 'Paid.' }))
  expect(pay).toHaveBeenCalledOnce()
})

describe('a store that cannot be used says why, and never its password', () => {
  const failureOf = async (url) => {
    const error = await (async () => storeAt(url).read('a', 0))().then(
      () => expect.unreachable(),
      (error) => error,
    )
    expect(inspect(error, { depth: 9 })).not.toContain('marker')
    return error
  }

  test.each([
    ['password', () => cluster.url.replace(password, 'marker-wrong'), 'Check the user and the password'],
    ['database', () => `${cluster.url}_typo`, 'Create the database'],
    ['scheme', () => cluster.url.replace('postgres:', 'mysql:'), 'has the form postgres://'],
    ['slash in the password', () => cluster.url.replace(password, '12/marker'), 'Percent-encode'],
    ['hash in the password', () => cluster.url.replace(password, '#marker'), 'Percent-encode'],
    ['schema', () => `${cluster.url}?schema=a";drop`, "A schema's name is"],
    ['replica', () => `${cluster.freshUrl()}&options=-c%20default_transaction_read_only%3Don`, 'the primary'],
  ])('a wrong %s', async (_, url, cure) => {
    expect((await failureOf(url())).message).toContain(cure)
  })

  test('a server that is not there', async () => {
    const link = await lossyLink(cluster.port)
    const url = link.through(cluster.url)
    link.close()
    expect(await failureOf(url)).toMatchObject({
      code: 'store_unavailable',
      message: expect.stringMatching(/ECONNREFUSED.*is running/),
    })
  })

  test('a missing right, and then only the rights that it needs', async () => {
    await cluster.sql(`CREATE ROLE guest LOGIN PASSWORD '${password}'`)
    const url = cluster.freshUrl()
    const asGuest = url.replace('//app:', '//guest:')
    expect((await failureOf(asGuest)).message).toContain('CREATE on the database')
    await storeAt(url).list({})
    expect((await failureOf(asGuest)).message).toContain('permission denied for schema')
    await cluster.sql(`GRANT USAGE ON SCHEMA ${schemaOf(url)} TO guest;
      GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ${schemaOf(url)} TO guest`)
    expect(await storeAt(asGuest).append('a', 0, inputs('1'), running)).toBe(true)
  })

  test('a database that cannot hold every text', async () => {
    await cluster.sql("CREATE DATABASE western ENCODING 'LATIN1' TEMPLATE template0")
    expect((await failureOf(cluster.url.replace(/postgres$/, 'western'))).message).toContain("ENCODING 'UTF8'")
  })

  test.each([
    ['UPDATE %.tableread_format SET version = 3', 'store_too_new', 'Upgrade tableread'],
    ['DELETE FROM %.facts WHERE seq = 2', 'store_damaged', 'fact 2 is missing'],
    ["UPDATE %.facts SET json = '{}' WHERE seq = 3", 'store_damaged', 'fact 3 does not match its checksum'],
    ['UPDATE %.runs SET seq = 2', 'store_damaged', 'should end at fact 2'],
    ['DROP TABLE %.facts', 'store_damaged', 'Restore it from a backup'],
  ])('after %s', async (statement, code, words) => {
    const url = cluster.freshUrl()
    await storeAt(url).append('a', 0, inputs('1', '2', '3'), running)
    await cluster.sql(statement.replace('%', schemaOf(url)))
    expect(await failureOf(url)).toMatchObject({ code, message: expect.stringContaining(words) })
  })
})
