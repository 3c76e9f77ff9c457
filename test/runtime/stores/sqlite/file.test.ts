import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { call, repeat } from 'tableread'
import { RuntimeError } from 'tableread/runtime'
import { sqliteStore } from 'tableread/sqlite'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { closing, inputs, running, runtimeOn, scratchPath, sql, storeAt, textsOf } from '../support.ts'

const filesBeside = (path) => readdirSync(dirname(path))

async function expectFailure(promise, code, ...words) {
  const error = await promise.catch((thrown) => thrown)
  expect(error).toBeInstanceOf(RuntimeError)
  expect(error.code).toBe(code)
  for (const word of words) expect(error.message).toContain(word)
}

/** A closed store. "hurt" has key 1, and "fork" stands on its first three facts. */
async function filledStore() {
  const path = scratchPath()
  const store = storeAt(path)
  await store.append('hurt', 0, inputs('one', 'two', 'three', 'four'), running)
  await store.append('sound', 0, inputs('fine'), running)
  await store.fork('fork', 'hurt', 3, inputs('own'), running)
  await store.close()
  return { path, store }
}

function fakeTime(...toFake) {
  vi.useFakeTimers({ toFake })
  onTestFinished(() => void vi.useRealTimers())
}

describe('the file', () => {
  test('is marked as ours, in WAL mode, and alone in its folder once closed', async () => {
    const { path, store } = await filledStore()
    await store.claim('sound')
    await store.close()
    expect(filesBeside(path)).toEqual(['runs.db'])
    expect(readFileSync(path).toString('latin1', 68, 72)).toBe('TBRD')
    expect(sql(path, 'SELECT * FROM pragma_user_version, pragma_journal_mode, pragma_page_size')).toEqual([
      { user_version: 2, journal_mode: 'wal', page_size: 8192 },
    ])
  })

  test.each(['', ' ', ':memory:', undefined])('%j is refused as a path, since nothing would be kept', (path) => {
    expect(() => sqliteStore(path)).toThrow(/needs the path of a file.*memoryStore/)
  })

  test('1,000 turns with a 1 KB result each take at most 2 MB, log included', async () => {
    const path = scratchPath()
    const tools = { read: { input: { type: 'object' }, execute: () => 'x'.repeat(1024) } }
    const script = [[call('read', { path: 'src/index.ts' }), repeat(1000)], 'Done.']
    const run = await runtimeOn(storeAt(path), script, { tools, maxTurns: 1001 }).start('Read.')
    expect(await run.settled()).toMatchObject({ status: 'succeeded', turns: 1001 })
    const bytes = filesBeside(path).reduce((sum, name) => sum + statSync(join(dirname(path), name)).size, 0)
    expect(bytes).toBeLessThanOrEqual(2_000_000)
  })

  test('a fork copies nothing, and deleted facts go as soon as no fork stands on them', async () => {
    const { path, store } = await filledStore()
    const kept = () => sql(path, "SELECT json ->> 'content' AS text FROM facts").map(({ text }) => text)
    await store.fork('early', 'fork', 1, inputs('branch'), running)
    await store.fork('late', 'fork', 4, inputs('twig'), running)
    await store.delete('sound')
    expect(kept()).toEqual(['one', 'two', 'three', 'four', 'own', 'branch', 'twig'])
    await store.delete('hurt')
    await store.delete('fork')
    expect(kept()).toEqual(['one', 'two', 'three', 'own', 'branch', 'twig'])
    await store.delete('late')
    expect(kept()).toEqual(['one', 'branch'])
    await store.delete('early')
    expect([kept(), sql(path, 'SELECT * FROM runs')]).toEqual([[], []])
    await store.close()
    expect(readFileSync(path, 'latin1')).not.toMatch(/three|twig|hurt/)
  })

  test('a backup made while a run is owned opens, and its run is free', async () => {
    const { path, store } = await filledStore()
    await store.claim('fork')
    sql(path, `VACUUM INTO '${path}.backup'`)
    const restored = storeAt(`${path}.backup`)
    expect(await textsOf(restored, 'fork')).toEqual(['one', 'two', 'three', 'own'])
    expect(await restored.claim('fork')).toBeDefined()
  })
})

describe('a file that cannot be used', () => {
  test.each([
    ['text', (path) => writeFileSync(path, 'my notes\n'), 'store_damaged', 'is not a tableread store'],
    ["another program's database", (path) => sql(path, 'CREATE TABLE runs (id)'), 'store_damaged', 'Check the path'],
    ["another program's mark", (path) => sql(path, 'PRAGMA application_id = 7'), 'store_damaged', 'not a tableread'],
  ])('%s is refused, and left as it is', async (_, make, code, words) => {
    const path = scratchPath()
    make(path)
    const before = readFileSync(path)
    await expectFailure(runtimeOn(storeAt(path), []).start('Hi'), code, path, words)
    expect(readFileSync(path).equals(before)).toBe(true)
    expect(filesBeside(path)).toEqual(['runs.db'])
  })

  test('a newer format is refused, also when the file is migrated while open', async () => {
    const { path, store } = await filledStore()
    await store.list({})
    sql(path, 'PRAGMA user_version = 3')
    for (const each of [store, storeAt(path)]) {
      await expectFailure(each.append('sound', 1, inputs('x'), running), 'store_too_new', 'format 3', 'Upgrade')
    }
    sql(path, 'PRAGMA user_version = 2')
    expect(await textsOf(store, 'sound')).toEqual(['fine'])
  })

  test('a missing folder is named, and the same store works once it is there', async () => {
    const folder = scratchPath()
    const runtime = runtimeOn(storeAt(join(folder, 'runs.db')), ['Hello.'])
    await expectFailure(runtime.start('Hi'), 'store_unavailable', `Create ${folder}`)
    mkdirSync(folder)
    expect(await (await runtime.start('Hi')).settled()).toMatchObject({ text: 'Hello.' })
    await expectFailure(storeAt(folder).list({}), 'store_unavailable', 'it is a folder')
  })
})

describe('damage', () => {
  test.each([
    ["UPDATE facts SET json = replace(json, 'two', 'ten')", 'hurt', 'fact 2 does not match its checksum'],
    ["UPDATE facts SET json = replace(json, 'two', 'ten')", 'fork', 'fact 2 does not match its checksum'],
    ['DELETE FROM facts WHERE run = 1 AND seq = 2', 'hurt', 'fact 2 is missing'],
    ['DELETE FROM facts WHERE run = 1 AND seq = 4', 'hurt', 'fact 4 is missing'],
    ['UPDATE runs SET seq = 3 WHERE key = 1', 'hurt', 'it should end at fact 3, and has more'],
    ['UPDATE runs SET parent = key WHERE key = 3', 'fork', 'facts 1 to 3, which it was forked from, are missing'],
    ['UPDATE facts SET (json, checksum) = (SELECT json, checksum FROM facts WHERE run = 2)', 'hurt', 'fact 1 does not'],
  ])('%s: %s says where, other runs open, and it can be deleted', async (harm, id, words) => {
    const { path, store } = await filledStore()
    sql(path, harm)
    const runtime = runtimeOn(store, [])
    await expectFailure(runtime.resume(id), 'store_damaged', `Run "${id}" in ${path}`, words, 'backup')
    expect(await runtime.list()).toHaveLength(3)
    expect(await (await runtime.open('sound')).history()).toMatchObject([{ content: 'fine' }])
    await runtime.delete(id)
    expect(await runtime.list()).toHaveLength(2)
  })

  test('a page that was wiped fails only the run that it held', async () => {
    const { path, store } = await filledStore()
    await store.append('hurt', 4, inputs('a'.repeat(8000), `marker${'b'.repeat(8000)}`, 'c'.repeat(8000)), running)
    await store.close()
    const bytes = readFileSync(path)
    const page = bytes.indexOf('marker') & ~8191
    writeFileSync(path, bytes.fill(0, page, page + 8192))
    await expectFailure(store.read('hurt', 0), 'store_damaged', 'Run "hurt"', 'facts 1 to 7')
    expect(await textsOf(store, 'fork')).toEqual(['one', 'two', 'three', 'own'])
    expect(await store.list({})).toHaveLength(3)
  })

  test('a file that was cut short is damaged, not empty', async () => {
    const { path, store } = await filledStore()
    truncateSync(path, 12_000)
    await expectFailure(store.list({}), 'store_damaged', path, 'backup')
    expect(statSync(path).size).toBe(12_000)
  })
})

describe('sharing', () => {
  function holdWriteLock(path) {
    const writer = closing(new DatabaseSync(path))
    writer.exec('BEGIN IMMEDIATE')
    return () => writer.exec('COMMIT')
  }

  test('a write waits for another writer, and meanwhile this process goes on', async () => {
    const { path, store } = await filledStore()
    const letGo = holdWriteLock(path)
    const written = store.append('sound', 1, inputs('later'), running)
    expect(await textsOf(store, 'sound')).toEqual(['fine'])
    letGo()
    expect(await written).toBe(true)
  })

  test('it gives up after 30 seconds, and a release that failed so is written later', async () => {
    const { path, store } = await filledStore()
    const release = await store.claim('sound')
    const letGo = holdWriteLock(path)
    fakeTime('performance', 'setTimeout')
    const [written, released] = [store.append('sound', 1, inputs('later'), running), release()]
    vi.advanceTimersByTime(30_000)
    await expectFailure(written, 'store_unavailable', 'stays locked')
    await released
    letGo()
    const other = storeAt(path)
    expect(await other.claim('sound')).toBeUndefined()
    await vi.advanceTimersByTimeAsync(1000)
    expect(await other.claim('sound')).toBeDefined()
  })

  test('an owner is seen through a symlink, and its claims end when it closes', async () => {
    const { path, store } = await filledStore()
    const link = scratchPath()
    symlinkSync(path, link)
    const other = storeAt(link)
    const release = await store.claim('sound')
    expect(await other.claim('sound')).toBeUndefined()
    await store.close()
    expect(await other.claim('sound')).toBeDefined()
    await release()
    expect(await store.claim('sound')).toBeUndefined()
  })

  test('it polls only while someone watches', async () => {
    fakeTime('setInterval', 'clearInterval')
    const { store } = await filledStore()
    const leave = [store.watch('a', () => {}), store.watch('b', () => {})]
    expect(vi.getTimerCount()).toBe(1)
    for (const each of leave) each()
    expect(vi.getTimerCount()).toBe(0)
  })
})
