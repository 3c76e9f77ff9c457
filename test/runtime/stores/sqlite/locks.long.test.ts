// What the store does when the process that has it open reads its files, which drops that process's locks.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { Worker } from 'node:worker_threads'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { closing, inputs, running, scratchPath, sql, storeAt, textsOf } from '../support.ts'

const withStore = (path, code) => `
  const { sqliteStore } = await import(${JSON.stringify(new URL('../../../../dist/runtime/stores/sqlite/index.js', import.meta.url))})
  const [path, fs] = [${JSON.stringify(path)}, await import('node:fs')]
  const store = sqliteStore(path)
  const add = (id, seq, content) => store.append(id, seq, [{ type: 'input', content, at: 0 }], { status: 'running', turns: 0 })
  ${code}`
const nodeArgs = (path, code) => ['--no-warnings', '--input-type=module', '-e', withStore(path, code)]

function elsewhere(path, code) {
  const { stdout, stderr } = spawnSync(process.execPath, nodeArgs(path, code), { encoding: 'utf8', env: {} })
  expect(stderr).toBe('')
  return stdout.trim()
}

/** It closes the store, and so removes the log unless it sees our locks. */
const seenElsewhere = (path, id = 'run') =>
  elsewhere(path, `console.log((await store.read('${id}', 0)).map((fact) => fact.content).join()); await store.close()`)

const filesOf = (path) => readdirSync(dirname(path)).map((name) => join(dirname(path), name))
const readAll = (path) => filesOf(path).map((file) => readFileSync(file, 'latin1'))

async function begun() {
  const path = scratchPath()
  const store = storeAt(path)
  await store.append('run', 0, inputs('one'), running)
  return { path, store }
}

/** Calls `act` once, inside the next commit, after the store's last look at its locks. */
function duringCommit(act) {
  const { exec } = DatabaseSync.prototype
  const spy = vi.spyOn(DatabaseSync.prototype, 'exec').mockImplementation(function (statement) {
    if (statement !== 'COMMIT') return exec.call(this, statement)
    spy.mockRestore()
    act(() => exec.call(this, statement))
  })
  onTestFinished(() => spy.mockRestore())
}

describe('commits', () => {
  test.each([
    ['the database is read', (path) => readFileSync(path)],
    ['its index is read', (path) => readFileSync(`${path}-shm`)],
    ['its folder is copied', (path) => cpSync(dirname(path), dirname(scratchPath()), { recursive: true })],
    ['its log is removed', (path) => rmSync(`${path}-wal`)],
  ])('all are kept when %s', async (what, act) => {
    const { path, store } = await begun()
    const twin = storeAt(path)
    await twin.list({})
    act(path)
    if (!what.includes('removed')) expect(seenElsewhere(path)).toBe('one')
    await store.append('run', 1, inputs('two'), running)
    await twin.append('run', 2, inputs('three'), running)
    expect(seenElsewhere(path)).toBe('one,two,three')
  })

  test.each(['append', 'close'])("a crashed process's log outlives our stale connection's %s", async (next) => {
    const { path, store } = await begun()
    readAll(path)
    elsewhere(
      path,
      "await store.list({}); await store.close(); await add('run', 1, 'theirs'); process.kill(process.pid, 'SIGKILL')",
    )
    if (next === 'append') expect(await store.append('run', 1, inputs('ours'), running)).toBe(false)
    await store.close()
    expect(await textsOf(store, 'run')).toEqual(['one', 'theirs'])
  })

  test("a worker thread's store lets go of the lost locks too", async () => {
    const { path, store } = await begun()
    const code =
      "await store.list({}); const { parentPort: port } = await import('node:worker_threads'); port.on('message', () => {}); port.postMessage('open')"
    const worker = new Worker(new URL(`data:text/javascript,${encodeURIComponent(withStore(path, code))}`), {
      execArgv: [],
    })
    onTestFinished(async () => void (await worker.terminate()))
    await once(worker, 'message')
    readAll(path)
    seenElsewhere(path)
    await store.append('run', 1, inputs('two'), running)
    expect(seenElsewhere(path)).toBe('one,two')
  })

  test.each([
    ['kept', (path, commit) => [commit(), readAll(path)]],
    ['lost with its log', (path, commit) => [readAll(path), seenElsewhere(path), commit()]],
  ])('a commit during which the locks go, and which is %s, is there once', async (_, act) => {
    const { path, store } = await begun()
    duringCommit((commit) => act(path, commit))
    expect(await store.append('run', 1, inputs('two'), running)).toBe(true)
    expect(seenElsewhere(path)).toBe('one,two')
  })

  test.runIf(process.platform === 'linux')('no other writer gets into a commit that has lost its locks', async () => {
    const { path, store } = await begun()
    let theirs: string
    duringCommit((commit) => {
      readAll(path)
      // The first try is over by the next turn of the loop. The clock stands still, so that the mark cannot run out.
      theirs = elsewhere(
        path,
        `Date.now = () => ${Date.now()}; add('other', 0, 'x').then(console.log); setImmediate(process.exit)`,
      )
      commit()
    })
    await store.append('run', 1, inputs('two'), running)
    expect(theirs).toBe('')
    expect(seenElsewhere(path)).toBe('one,two')
  })

  test.runIf(process.platform === 'linux')(
    'it fails loudly while a connection that is not its own keeps the lost locks',
    async () => {
      const { path, store } = await begun()
      const own = new DatabaseSync(path)
      own.exec('SELECT * FROM runs')
      readAll(path)
      vi.useFakeTimers({ toFake: ['performance'] })
      onTestFinished(() => void vi.useRealTimers())
      const written = store.append('run', 1, inputs('two'), running)
      vi.advanceTimersByTime(30_000)
      await expect(written).rejects.toThrow(/lost its locks .* Close any other connection/)
      own.close()
      expect(await store.append('run', 1, inputs('two'), running)).toBe(true)
    },
  )

  test('a store that is deleted while open takes no more', async () => {
    const { path, store } = await begun()
    for (const file of filesOf(path)) rmSync(file)
    for (const seq of [1, 0]) {
      await expect(store.append('run', seq, inputs('two'), running)).rejects.toThrow(
        'deleted or replaced while it was open',
      )
    }
    expect(filesOf(path)).toEqual([])
  })
})

describe('owners', () => {
  test('one that has read its lock file, and is blocked since, is alive until it dies', async () => {
    const path = scratchPath()
    const code = `await store.claim('run')
      for (const file of fs.globSync(path + '*')) fs.readFileSync(file)
      fs.writeSync(1, 'read')
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)`
    const owner = spawn(process.execPath, nodeArgs(path, code), { env: {}, stdio: ['ignore', 'pipe', 'inherit'] })
    onTestFinished(() => void owner.kill('SIGKILL'))
    await once(owner.stdout, 'data')
    const store = storeAt(path)
    expect(await store.claim('run')).toBeUndefined()
    owner.kill('SIGKILL')
    await once(owner, 'close')
    expect(await store.claim('run')).toBeDefined()
  })

  test('one in another container, whose lock is free, is dead once it has stopped renewing it', async () => {
    const { path, store } = await begun()
    const name = `${'0'.repeat(12)}-00000001-${'a'.repeat(14)}`
    writeFileSync(`${path}-owner-${name}`, '')
    sql(path, 'INSERT INTO claims VALUES (?, ?)', 'run', name)
    expect(await store.claim('run')).toBeUndefined()
    const longAgo = new Date(Date.now() - 6000)
    utimesSync(`${path}-owner-${name}`, longAgo, longAgo)
    expect(await store.claim('run')).toBeDefined()
  })

  test('one takes its lock again', async () => {
    const { path, store } = await begun()
    await store.claim('run')
    readAll(path)
    const lock = JSON.stringify(filesOf(path).find((file) => file.includes('-owner-')))
    const probe = `try { new (await import('node:sqlite')).DatabaseSync(${lock}).exec('PRAGMA schema_version') } catch (error) { console.log(error.message) }`
    await expect.poll(() => elsewhere(path, probe), { timeout: 20_000 }).toBe('database is locked')
  })
})

describe('privacy', () => {
  test('each file of a new store is for its owner alone', async () => {
    const { path, store } = await begun()
    await store.claim('run')
    expect(filesOf(path).map((file) => statSync(file).mode & 0o777)).toEqual(Array(5).fill(0o600))
  })

  test("a deleted run's text is in no file after a close, though another connection stays open", async () => {
    const { path, store } = await begun()
    closing(new DatabaseSync(path)).exec('SELECT * FROM runs')
    await store.append('gone', 0, inputs('PRIVATE '.repeat(5000)), running)
    await store.delete('gone')
    await store.close()
    expect(readAll(path).join()).not.toContain('PRIVATE')
  })
})

test('rows that moved between pages leave no copy of a deleted run', async () => {
  const path = scratchPath()
  const store = storeAt(path)
  // With this seed, secure_delete alone leaves some.
  let seed = 44
  const random = () => {
    seed = (seed * 48_271) % 2_147_483_647
    return seed / 2_147_483_647
  }
  const lengths = new Map(Array.from({ length: 40 }, (_, n) => [n, 0]))
  for (let step = 1; step <= 1200; step++) {
    const n = [...lengths.keys()][Math.floor(random() * lengths.size)]
    await store.append(`${n}`, lengths.get(n), inputs(`RUN${n}X`.repeat(1 + random() ** 6 * 3000)), running)
    lengths.set(n, lengths.get(n) + 1)
    if (step % 40 === 0 && lengths.delete(n)) await store.delete(`${n}`)
  }
  await store.close()
  expect(
    new Set(
      readAll(path)
        .join()
        .match(/RUN\d+X/g),
    ),
  ).toEqual(new Set([...lengths.keys()].map((n) => `RUN${n}X`)))
})
