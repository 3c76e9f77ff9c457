import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { execa } from 'execa'
import { call, cut, gate } from '../../../src/index.ts'
import { fileAppears, stage } from './stage.ts'

const pay = call('bash', { command: 'echo pay >> log; touch paid' })
const { provider, options } = await stage({ steps: [[pay, gate('open'), cut('drop')], pay, 'Done.'] }, 'opencode')
const opencode = execa('opencode', ['run', 'Help.'], { ...options, stdin: 'ignore' })
await fileAppears('paid')
provider.gate('open').release()
assert.equal((await opencode).exitCode, 0)
await provider.close()

// The model is asked just as it was the first time, so it has reason to call again.
const [first, retry] = provider.requests.filter(({ tools }) => tools.length > 0)
assert.deepEqual(retry?.items, first?.items)
assert.equal(readFileSync('log', 'utf8'), 'pay\npay\n')
