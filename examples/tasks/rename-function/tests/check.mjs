// The agent's code runs in another process, so by exiting early or by printing it cannot skip or pass a check.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { deserialize } from 'node:v8'

function observe() {
  const line = [`${import.meta.dirname}/observe.mjs`]
  const report = spawnSync(process.execPath, line, { stdio: ['ignore', 'inherit', 'inherit', 'pipe'] }).output[3]
  assert.ok(report.length > 0, 'The code ended before it had given its results.')
  return deserialize(report)
}

assert.deepEqual(observe(), { names: ['calcShipping', 'priceWithTax'], price: 120, total: 2100, label: '€3.00' })
