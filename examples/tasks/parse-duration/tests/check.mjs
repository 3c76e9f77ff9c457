// The agent's code runs in another process, so by exiting early or by printing it cannot skip or pass a check.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { deserialize } from 'node:v8'

function observe(texts) {
  const line = [`${import.meta.dirname}/observe.mjs`, JSON.stringify(texts)]
  const report = spawnSync(process.execPath, line, { stdio: ['ignore', 'inherit', 'inherit', 'pipe'] }).output[3]
  assert.ok(report.length > 0, 'The code ended before it had given its results.')
  return deserialize(report)
}

const valid = { '45s': 45, '90m': 5400, '1h30m': 5400, '2h5s': 7205, '0s': 0 }
const texts = [...Object.keys(valid), '', '10', 'h', '1.5h', '-1s', '30m1h', '1s1s', '1d']
const seen = observe(texts)

for (const [at, text] of texts.entries()) {
  const wanted = text in valid ? { returned: valid[text] } : { threw: 'RangeError' }
  assert.deepEqual({ text, ...seen[at] }, { text, ...wanted })
}
