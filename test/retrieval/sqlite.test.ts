import { spawnSync } from 'node:child_process'
import { copyFileSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { sqliteRetriever } from 'tableread/retrieval/sqlite'
import { afterAll, expect, test } from 'vitest'
import { embeddingOf, idsOf } from './helpers.ts'
import { indexSuite } from './suite.ts'

const folder = await mkdtemp(join(tmpdir(), 'index-'))
const opened = []
let files = 0
const newPath = () => join(folder, `${files++}.db`)
const open = (path, options?) => opened[opened.push(sqliteRetriever(path, options)) - 1]
const anything = { query: 'refund', mode: 'sparse' } as const

afterAll(() => {
  for (const index of opened) index.close()
  return rm(folder, { recursive: true })
})

indexSuite('SQLite', {
  place() {
    const path = newPath()
    return (options) => open(path, options)
  },
  down: () => open(folder),
  format1: (options) => open(copyOfFixture(), options),
})

function copyOfFixture(change?: string) {
  const path = newPath()
  copyFileSync(new URL('fixtures/index-v1.db', import.meta.url), path)
  if (change) {
    using db = new DatabaseSync(path)
    db.exec(change)
  }
  return path
}
const embedding = embeddingOf(() => [1, 0])

test.each([
  ['PRAGMA user_version = 2', 'index_too_new'],
  ['DROP TABLE words', 'index_damaged'],
  ['DELETE FROM passages', 'index_damaged'],
  ["UPDATE passages SET body = '{'", 'index_damaged'],
  ["UPDATE vectors SET vector = x'00'", 'index_damaged'],
  ['DELETE FROM vectors WHERE key = 1', 'index_damaged'],
])('after %s, a search fails with %s', async (change, code) => {
  const index = open(copyOfFixture(change), { embedding })
  await expect(index.search({ query: 'refund', mode: 'rrf' })).rejects.toMatchObject({ code })
})

test.each([
  ['a text file', (path) => writeFileSync(path, 'My notes.\n'.repeat(100))],
  [
    "another program's database",
    (path) => {
      using db = new DatabaseSync(path)
      db.exec('CREATE TABLE mine (a)')
    },
  ],
])('%s is refused and left as it is', async (_, write) => {
  const path = newPath()
  write(path)
  const before = readFileSync(path)
  await expect(open(path).add([{ id: 'a', text: 'a' }])).rejects.toThrow('was not made by tableread')
  expect(readFileSync(path).equals(before)).toBe(true)
})

test('a search makes no file, and a missing folder is named', async () => {
  await expect(open(join(folder, 'typo.db')).search(anything)).rejects.toThrow(/typo\.db does not exist/)
  expect(readdirSync(folder)).not.toContain('typo.db')
  await expect(open(join(folder, 'no/such.db')).add([{ id: 'a', text: 'a' }])).rejects.toThrow('its folder exists')
})

test('a word finds its other English forms', async () => {
  expect(idsOf(await open(copyOfFixture()).search({ query: 'refunded', mode: 'sparse' }))).toEqual(['refunds'])
})

test('an index in memory answers until it is closed, and makes no file', async () => {
  const index = sqliteRetriever(':memory:')
  await index.add([{ id: 'a', text: 'Refunds.' }])
  expect(idsOf(await index.search(anything))).toEqual(['a'])
  index.close()
  await expect(index.search(anything)).rejects.toThrow('is closed')
  expect(readdirSync('.')).not.toContain(':memory:')
})

test.each([1, 4, 7, 9])('every one of %i dimensions counts towards the cosine', async (size) => {
  const rising = Array.from({ length: size }, (_, at) => at + 1)
  using index = sqliteRetriever(':memory:', {
    embedding: embeddingOf((text) => (text === 'up' ? rising : rising.toReversed())),
  })
  await index.add([{ id: 'a', text: 'up' }])
  const { passages } = await index.search({ query: 'down', mode: 'dense' })
  expect(passages[0].score).toBeCloseTo((size + 2) / (2 * size + 1), 6)
})

test('creating an index waits for another connection that has just locked the new file', async () => {
  const path = newPath()
  using other = new DatabaseSync(path)
  const lockMeanwhile = () => {
    other.exec('BEGIN IMMEDIATE')
    setImmediate(() => other.exec('ROLLBACK'))
    return [1]
  }
  await open(path, { embedding: embeddingOf(lockMeanwhile) }).add([{ id: 'a', text: 'Refunds.' }])
  expect(idsOf(await open(path).search(anything))).toEqual(['a'])
})

test('a new index is for its owner alone, and keeps what is added after its file was read', async () => {
  const path = newPath()
  const index = open(path)
  const code =
    "const db = new (require('node:sqlite').DatabaseSync)(process.argv[1]); console.log(db.prepare('SELECT id FROM passages').all().length); db.close()"
  const countElsewhere = () => spawnSync(process.execPath, ['-e', code, path], { encoding: 'utf8', env: {} }).stdout
  await index.add([{ id: 'a', text: 'refund' }])
  expect(['', '-wal', '-shm'].map((side) => statSync(path + side).mode & 0o777)).toEqual([0o600, 0o600, 0o600])
  readFileSync(path)
  expect(countElsewhere()).toBe('1\n')
  await index.add([{ id: 'b', text: 'refund' }])
  expect(countElsewhere()).toBe('2\n')
})
