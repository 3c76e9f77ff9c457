import { spawn } from 'node:child_process'
import { on, once } from 'node:events'
import {
  chmodSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { afterAll, describe, expect, onTestFinished, test } from 'vitest'
import { closing, inputs, running, scratchPath, sql, storeAt, textsOf } from '../support.ts'
import { ledgerOf, oneToolRuntime, serveOrder } from './shop.ts'

const compileCache = mkdtempSync(join(tmpdir(), 'tableread-cache-'))
afterAll(() => rmSync(compileCache, { recursive: true, force: true }))

function start(role, path, detail = '', shell = '') {
  const node = [process.execPath, '--experimental-strip-types', '--no-warnings', join(import.meta.dirname, 'child.ts')]
  const child = spawn('/bin/sh', ['-c', `${shell} exec "$@"`, 'sh', ...node, role, path, `${detail}`], {
    env: { NODE_COMPILE_CACHE: compileCache },
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  })
  const messages = on(child, 'message', { close: ['close'] })
  const ended = once(child, 'close').then(([code, signal]) => signal ?? code)
  const kill = () => {
    child.kill('SIGKILL')
    return ended
  }
  onTestFinished(async () => void (await kill()))
  return { child, ended, kill, next: async () => (await messages.next()).value?.[0], go: () => child.send('go') }
}

const lockFiles = (path) => readdirSync(dirname(path)).filter((name) => name.includes('-owner-'))
const acknowledged = (path) => ledgerOf(path, 'acknowledged').map((entry) => entry.acknowledged)

/** Resumes the order here, and judges the whole of it by the ledger. */
async function expectOrderCompletes(path, recorded = acknowledged(path)) {
  const store = storeAt(path)
  expect((await store.read('order', 0)) ?? []).toEqual(recorded)
  const { history, ...settled } = await serveOrder(store, path)
  expect(settled).toMatchObject({ status: 'succeeded', text: 'Done.', turns: 3 })
  expect(history.filter(({ type }) => type === 'result').map(({ content }) => content)).toEqual(
    ['lookup', 'charge', 'email', 'refund', 'restock'].map((name) => `${name} done`),
  )
  const effects = ledgerOf(path, 'effect')
  const lookups = effects.filter(({ effect }) => effect === 'lookup')
  const others = effects.map(({ effect }) => effect).filter((effect) => effect !== 'lookup')
  expect(others.sort()).toEqual(['charge', 'email', 'refund', 'restock'])
  expect(new Set(lookups.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1)
  if (recorded.some(({ content }) => content === 'lookup done')) expect(lookups).toHaveLength(1)
  const story = ledgerOf(path).map(({ effect, approving }) => (approving ? 'approval' : effect))
  expect(story.slice(0, story.indexOf('refund'))).toContain('approval')
  if (recorded.some(({ type }) => type === 'decided')) expect(ledgerOf(path, 'approving')).toHaveLength(1)
  expect(sql(path, 'PRAGMA integrity_check')).toEqual([{ integrity_check: 'ok' }])
}

describe('a crash', () => {
  test('SIGKILL before and after each commit repeats no effect and loses no fact', { timeout: 240_000 }, async () => {
    // A child that lives to its end also fills the compile cache.
    expect(await start('serve', scratchPath()).next()).toMatchObject({ status: 'succeeded' })
    const findings = new Set()
    for (let point = 0; ; point++) {
      const path = scratchPath()
      const ending = await start('dieAtPoint', path, point).ended
      await expectOrderCompletes(path).catch((cause) => {
        throw new Error(`Killed at point ${point}: ${JSON.stringify(ledgerOf(path), null, 1)}`, { cause })
      })
      for (const { tookEffect } of ledgerOf(path, 'tookEffect')) findings.add(tookEffect)
      if (ending === 'SIGKILL') continue
      expect(point).toBeGreaterThan(24)
      break
    }
    // Some kills fell between a call's start and its effect, and some between the effect and its result.
    expect(findings).toEqual(new Set([true, false]))
  })

  test.each([
    ['cut short', (wal) => truncateSync(wal, statSync(wal).size - 1000)],
    ['garbled', (wal) => writeFileSync(wal, readFileSync(wal).fill(0xe4, statSync(wal).size - 1000))],
  ])('torn-record-swallows-next: a log whose tail is %s loses only the commit that was torn', async (_, tear) => {
    const path = scratchPath()
    expect(await start('dieAfterFact', path, 'replied').ended).toBe('SIGKILL')
    tear(`${path}-wal`)
    const facts = acknowledged(path)
    const tornFrom = facts.findIndex(({ type }) => type === 'replied')
    await expectOrderCompletes(path, facts.slice(0, tornFrom))
    const reopened = await closing(oneToolRuntime(storeAt(path), () => {}).runtime).open('order')
    expect(await Array.fromAsync(reopened.events())).toContainEqual(
      expect.objectContaining({ type: 'attempt_discarded', cause: 'interrupted' }),
    )
  })
})

describe('two-processes-one-session', () => {
  async function ownerAndVisitor() {
    const path = scratchPath()
    const owner = start('own', path)
    expect(await owner.next()).toBe('working')
    const store = storeAt(path)
    const { runtime, model } = oneToolRuntime(store, () => expect.unreachable('The tool ran a second time.'))
    return { path, owner, store, model, run: await closing(runtime).resume('job') }
  }

  test.each(['running', 'stopped'])('input reaches a %s owner, whose tool is left alone', async (state) => {
    const { path, owner, store, model, run } = await ownerAndVisitor()
    if (state === 'stopped') owner.child.kill('SIGSTOP')
    await run.send('And hurry.')
    const settled = run.settled()
    expect(await storeAt(path).claim('job')).toBeUndefined()
    owner.child.kill('SIGCONT')
    owner.go()
    expect(await owner.next()).toMatchObject({
      status: 'succeeded',
      lastRequest: [{ content: 'Work.' }, { type: 'call' }, { content: 'worked' }, { content: 'And hurry.' }],
    })
    expect(await settled).toMatchObject({ status: 'succeeded', text: 'Done.' })
    expect(model.requests).toEqual([])
    expect((await store.read('job', 0)).filter(({ type }) => type === 'claimed')).toHaveLength(1)
    expect(ledgerOf(path)).toEqual([{ effect: 'work' }])
  })

  test("a waiting process takes over when the owner dies, and removes the dead owner's lock", async () => {
    const { path, owner, run } = await ownerAndVisitor()
    const [deadLock] = lockFiles(path)
    const settled = run.settled()
    await owner.kill()
    expect(await settled).toMatchObject({ status: 'waiting', pending: [{ kind: 'unknown_outcome', callId: 'w' }] })
    expect(lockFiles(path)).toEqual([expect.not.stringMatching(deadLock)])
    await run.recordOutcome('w', { tookEffect: true })
    expect(await run.settled()).toMatchObject({ status: 'succeeded' })
    expect(ledgerOf(path)).toEqual([{ effect: 'work' }])
  })

  test("a dead owner's run can be claimed at the first try", async () => {
    const path = scratchPath()
    const owner = start('own', path)
    await owner.next()
    await owner.kill()
    expect(await storeAt(path).claim('job')).toBeDefined()
  })

  test("a cancel aborts the owner's running tool", async () => {
    const { path, owner, run } = await ownerAndVisitor()
    await run.cancel()
    expect(await owner.next()).toMatchObject({ status: 'cancelled' })
    expect(await run.settled()).toMatchObject({ status: 'cancelled' })
    expect(ledgerOf(path)).toEqual([{ effect: 'work' }, { aborted: 'AbortError' }])
  })
})

test('processes that race to create, to write and to claim all succeed, and no run gets two owners', async () => {
  const path = scratchPath()
  const store = storeAt(path)
  await store.append('shared', 0, inputs('first'), running)
  const names = ['a', 'b', 'c', 'd']
  const rivals = names.map((name) => start('race', path, name))
  const hear = () => Promise.all(rivals.map((rival) => rival.next()))
  for (let round = 0; round < 3; round++) {
    expect(await hear()).toEqual(names.map(() => 'ready'))
    for (const rival of rivals) rival.go()
  }
  const upTo25 = [...Array(25).keys()]
  expect((await hear()).flat().sort((a, b) => a - b)).toEqual(upTo25)
  const texts = await textsOf(store, 'shared', 1)
  for (const name of names) expect(texts.filter((text) => text[0] === name)).toEqual(upTo25.map((n) => `${name} ${n}`))
  for (let n = 0; n < 10; n++) expect(await storeAt(`${path}.${n}`).list({})).toHaveLength(4)
})

describe('a disk that refuses', () => {
  // A limit on the size of files, in blocks of 512 bytes, stands in for a full disk.
  test.each([40, 170, 220, 250])('with room for %i blocks the run stops, and resumes with more', async (blocks) => {
    const path = scratchPath()
    expect(await start('serve', path, '', `ulimit -f ${blocks};`).next()).toEqual({
      name: 'RuntimeError',
      code: 'store_full',
      message: expect.stringContaining('Make room, then resume'),
    })
    await expectOrderCompletes(path)
  })

  test.each([
    ['create the file', false],
    ['write to the file', true],
  ])('without the right to %s, the error says which right to give', async (_, exists) => {
    const path = scratchPath()
    if (exists) {
      await serveOrder(storeAt(path), path)
      chmodSync(path, 0o444)
    }
    chmodSync(dirname(path), exists ? 0o777 : 0o555)
    expect(await start('startWithoutRights', path).next()).toMatchObject({
      code: 'store_unavailable',
      message: expect.stringContaining(`the right to read and write ${dirname(path)}`),
    })
  })
})
