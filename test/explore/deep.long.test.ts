import { expect, test } from 'vitest'
import { loop, oneCall, reportOf } from './loop.ts'

const deep = { script: oneCall, agent: loop(), inject: ['crash', 'throw', 'steer'], disruptions: 4, maxRuns: 250 }

test('a capped search makes deep runs before it has made all the shallow ones', async () => {
  const depths = new Set()
  const report = await reportOf({ ...deep, check: ({ disruptions }) => void depths.add(disruptions.length) })
  expect([report.status, report.runs]).toEqual(['bounded', 250])
  expect([...depths].sort()).toEqual([0, 1, 2, 3, 4])
})

test.each([1, 2, 3])('what a deep run finds is told with no move that it can do without (seed %i)', async (seed) => {
  let isArmed = false
  const check = ({ disruptions }) => {
    // Only a run of three or more can be the first to show it.
    const isBroken = disruptions.filter((kind) => kind === 'crash').length > 1
    isArmed ||= isBroken && disruptions.length > 2
    return !(isArmed && isBroken)
  }
  const { failures } = await reportOf({ ...deep, seed, check })
  expect(failures.filter(({ law }) => law === 'check').map(({ id, replay }) => [id, replay.length])).toEqual([
    ['check:crash', 2],
  ])
})
