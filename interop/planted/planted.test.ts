import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { explore } from '../../src/explore/index.ts'
import { found } from './found.ts'
import { type Flaw, flaws, outOfSight } from './kinds.ts'
import { type PathName, paths, searchOf } from './paths.ts'

test.each(Object.keys(paths) as PathName[])('the sound agent has no failure on the path "%s"', async (path) => {
  expect(await explore(searchOf(path))).toMatchObject({ status: 'complete', failures: [] })
})

// With default options, a replay can only make the moves that the search offers at that point.
test.each(Object.entries(found))('%s is found', async (flaw, [path, id, ...replay]) => {
  const error = await explore({ ...searchOf(path, flaw as Flaw), replay }).catch((error) => error)
  expect(error.report?.failures.map((failure) => failure.id)).toContain(id)
})

test('the figures give the count, and name each miss', () => {
  const figures = readFileSync(new URL('../../docs/figures.md', import.meta.url), 'utf8')
  const kinds = Object.keys({ ...flaws, ...outOfSight })
  expect(figures).toContain(`finds **${Object.keys(found).length} of ${kinds.length}**`)
  expect(kinds.filter((kind) => figures.includes(`\`${kind}\``))).toEqual(kinds.filter((kind) => !(kind in found)))
})
