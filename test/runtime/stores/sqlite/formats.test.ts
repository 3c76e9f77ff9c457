import { copyFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { familyOn, finishFamily, mail } from '../family.ts'
import { scratchPath, sql, storeAt } from '../support.ts'

// Each fixture was written by the runtime of its format, and is never made again.

function copyOf(name) {
  const path = scratchPath()
  copyFileSync(join(import.meta.dirname, name), path)
  return path
}

const versionOf = (path) => sql(path, 'PRAGMA user_version')[0].user_version

test('a parent of format 1 in mid-wait goes on with the same child and keys, after five deaths too', async () => {
  const path = copyOf('format-1-family.db')
  expect(await finishFamily(familyOn(storeAt(path)))).toEqual(['p:k:b', 'p:n'])
  expect(versionOf(path)).toBe(2)
})

test('reading a file of format 1 leaves it at format 1', async () => {
  const path = copyOf('format-1-family.db')
  const run = await familyOn(storeAt(path)).parent.open('p')
  expect((await run.snapshot()).pending).toEqual([mail])
  expect(versionOf(path)).toBe(1)
})

test("a child that format 1 left behind is not given to a new run under its parent's id", async () => {
  const { parent, effects } = familyOn(storeAt(copyOf('format-1-family.db')))
  const run = await parent.start('Go', { id: 'gone' })
  expect((await run.settled()).pending).toEqual([mail])
  await run.approve('k/b')
  expect((await run.settled()).text).toBe('Done.')
  expect(effects).toHaveLength(3)
  await parent.delete('gone')
  expect((await parent.list()).map(({ id }) => id)).toEqual(['gone:k', 'p:k', 'p'])
})

test('a history that format 1 compacted opens as it was, so later summaries cover what they did', async () => {
  const { parent } = familyOn(storeAt(copyOf('format-1-compacted.db')))
  expect(await (await parent.open('c')).history()).toEqual([
    { type: 'input', role: 'user', content: 'Again' },
    {
      type: 'input',
      role: 'user',
      content:
        'The earlier part of this conversation was replaced by the summary below. It records what has already happened, and is not a new request.\n\nSecond summary.',
    },
    { type: 'text', text: 'Two.' },
  ])
})

test('the fixture of format 2 holds its new facts, and goes on with the keys that it had', async () => {
  const path = copyOf('format-2.db')
  const types = sql(path, "SELECT DISTINCT json ->> 'type' AS type FROM facts").map(({ type }) => type)
  expect(types).toEqual(expect.arrayContaining(['child_started', 'call_suspended', 'child_answered', 'compacted']))
  const family = familyOn(storeAt(path))
  expect((await (await family.parent.open('c')).history())[0]).toMatchObject({ role: 'system' })
  expect((await (await family.parent.resume('answered')).settled()).text).toBe('Done.')
  family.effects.length = 0
  expect(await finishFamily(family)).toEqual(['p:k:b:155758a473cb02f2', 'p:n:bc562ffe79becd54'])
})
