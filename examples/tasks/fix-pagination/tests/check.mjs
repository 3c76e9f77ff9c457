// The agent's code runs in another process, so by exiting early or by printing it cannot skip or pass a check.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { deserialize } from 'node:v8'

function observe(inputs) {
  const line = [`${import.meta.dirname}/observe.mjs`, JSON.stringify(inputs)]
  const report = spawnSync(process.execPath, line, { stdio: ['ignore', 'inherit', 'inherit', 'pipe'] }).output[3]
  assert.ok(report.length > 0, 'The code ended before it had given its results.')
  return deserialize(report)
}

const cases = [
  { items: [], size: 3, pages: [] },
  { items: ['a'], size: 3, pages: [['a']] },
  { items: [1, 2, 3], size: 3, pages: [[1, 2, 3]] },
  { items: [1, 2, 3, 4], size: 3, pages: [[1, 2, 3], [4]] },
]
const seen = observe(cases.map(({ items, size }) => ({ items, size })))

for (const [at, { pages }] of cases.entries()) assert.deepEqual(seen[at], pages)
