import assert from 'node:assert/strict'
import { explore } from 'tableread/explore'
import { agent, script, waive } from './cases.js'

// The first test times out in a search of many hours. The second passes only if that search has stopped.

const runner = await import(process.env.RUNNER)
const timed = (name, timeout, body) =>
  process.env.RUNNER === 'node:test' ? runner.test(name, { timeout }, body) : runner.test(name, body, timeout)

// Node 22's runner does not tell which test is running.
const needsSignal = process.env.RUNNER === 'node:test' && !runner.getTestContext
let search

// Jest would take a plain parameter for a "done" callback.
timed('a search outlasts its test', 1000, (...[context]) => {
  search = explore({
    ...{ script, agent: agent(), inject: ['fault'], waive, disruptions: 6, maxRuns: Infinity },
    ...(needsSignal && { signal: context.signal }),
  })
  return search
})

timed('and stops', 30_000, async () => {
  // An error with a report would be the search's own verdict.
  await assert.rejects(search, (error) => !error.report)
})
