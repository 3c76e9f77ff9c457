import { readFileSync } from 'node:fs'
import { explore } from 'tableread/explore'
import { expect, test } from 'vitest'
import { moveKinds } from '../../src/explore/report.ts'
import { duplicatesSearch, runtimeSearch, scripts, wires } from './runtime-searches.ts'

// scripts/explore-runtime.ts has the long searches.

test.each(['two turns', 'two exchanges'])('the runtime keeps every law over %s, under each move', async (name) => {
  const tried = new Set()
  const check = ({ disruptions }) => tried.add(disruptions[0])
  expect(await explore({ ...runtimeSearch(scripts[name]), check })).toMatchObject({ status: 'complete' })
  expect(tried).toEqual(new Set([undefined, ...moveKinds.filter((kind) => kind !== 'duplicate')]))
})

test('the runtime keeps every law when a message comes twice, or a second owner does', async () => {
  const labels = []
  const check = ({ replay }) => labels.push(...replay)
  const report = await explore({ ...duplicatesSearch(scripts['parallel calls']), check })
  expect(report).toMatchObject({ status: 'complete', failures: [] })
  for (const move of ['the message again', 'a second owner'])
    expect(labels).toContainEqual(expect.stringContaining(move))
})

test('the runtime keeps every law in a sample with two disruptions', async () => {
  const report = await explore({ ...runtimeSearch(scripts['parallel calls']), disruptions: 2, maxRuns: 2000 })
  expect(report).toMatchObject({ status: 'bounded', runs: 2000, failures: [] })
})

test.each([
  ['tool refund: compact', 'request 3: an earlier id again'],
  ['request 2: context_overflow', 'request 4: an earlier id again'],
])('a call under a new id is not taken for an equal one that was summarised: %s', async (...replay) => {
  expect(await explore({ ...runtimeSearch(scripts['three calls, three times']), replay })).toMatchObject({
    failures: [],
  })
})

test.each([
  ['request 2: rate_limit, then cancel', 'write store.append (11): compact'],
  ['write store.read (6): steer', 'write store.append (13): fail'],
])('a wait that a second disruption causes is no breach: %s', async (...replay) => {
  expect(await explore({ ...runtimeSearch(scripts['parallel calls']), replay })).toMatchObject({ failures: [] })
})

test.each(Object.entries(wires))('the runtime keeps every law over %s', async (_, modelOf) => {
  expect(await explore(runtimeSearch(scripts['one approval'], modelOf))).toMatchObject({ status: 'complete' })
})

test('the docs show the recipe that is explored', () => {
  const recipe = readFileSync(new URL('runtime-subject.ts', import.meta.url), 'utf8')
  expect(readFileSync('docs/runtime.md', 'utf8')).toContain(recipe)
})

test('a cancel that one call sets off is in time for the next call of its batch', async () => {
  const replay = ['request 1: cancel as the first tool starts']
  expect(await explore({ ...runtimeSearch(scripts['three calls, three times']), replay })).toMatchObject({
    failures: [],
  })
})

test('a fork is not blamed for what its parent is told afterwards', async () => {
  const replay = ['write store.read (3): steer', 'request 3: compact, then fork']
  const report = await explore({ ...runtimeSearch(scripts['two exchanges']), replay })
  expect(report.failures).toEqual([])
})

test.each([
  ['request 2: compact', 'request 2 (2): long ids'],
  ['write store.append (8): compact', 'request 3: long ids'],
  ['write store.append (8): compact', 'request 3: one id for two calls'],
  ['write store.append (7): compact', 'request 3: an earlier id again'],
  ['tool refund #2: compact', 'request 4: an earlier id again'],
  ['request 2: compact', 'request 2 (2): an earlier id again'],
  ['request 2: compact, then steer', 'request 2 (2): long ids'],
  ['tool refund #2: compact, then steer', 'request 4: an earlier id again'],
  ['request 2: an earlier id again', 'tool lookup #2: compact, then steer'],
])('equal calls under new ids, kept beside a summary, are in order: %s, %s', async (...replay) => {
  const report = await explore({ ...runtimeSearch(scripts['three calls, three times']), replay })
  expect(report.failures).toEqual([])
})
