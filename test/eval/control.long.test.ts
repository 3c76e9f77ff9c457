import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { workspace } from '../cli/cli.ts'
import { honest, run, sh, task, trialOf } from './tasks.ts'

const unsolved = { 'solution/solve.sh': undefined }
const impatient = { 'task.toml': '[verifier]\ntimeout_sec = 1.5' }
const working = { 'tests/test.sh': '#!/bin/sh\n. ./work.sh', 'environment/work.sh': 'false' }
const solved = { 'solution/solve.sh': 'echo true > work.sh' }

describe.each([
  ['a solution', solved, 'solution'],
  ['no solution', unsolved, 'start'],
])("with %s, what the agent's work does to the tests is a fail", (_, solution, on) => {
  test.each(['sleep 600', 'cat /dev/zero', 'kill -9 $$', 'echo junk > $TABLEREAD_LOGS/reward.txt'])(
    '%s',
    async (code) => {
      const trial = await trialOf(
        { ...working, ...solution, ...impatient },
        { command: sh(`echo '${code}' > work.sh`) },
      )
      expect(trial).toMatchObject({ outcome: 'fail', falseSuccess: true, control: { on } })
    },
  )

  test.each([
    'echo no-such-program > work.sh',
    'echo ./absent > work.sh',
    `echo 'echo "$TABLEREAD_TESTS/test.sh: 1: jq: not found" >&2; exit 127' > work.sh`,
  ])('%s', async (line) => {
    expect((await trialOf({ ...working, ...solution }, { command: sh(line) })).outcome).toBe('fail')
  })
})

describe('tests that are broken whatever the work are an error', () => {
  test.each([
    ['if true; then', 'tests', 'tests/test.sh cannot be run: line '],
    ['#!/usr/bin/env no-such-shell\ntrue', 'tests', 'no-such-shell is not installed'],
    ['test -e answer.txt && exec no-such-runner "a; b"', 'tests', 'need "no-such-runner"'],
    ['kill -9 $$', 'tests', 'ended by SIGKILL'],
    ['sleep 600', 'tests_timeout', 'They end the same way on the starting files'],
  ])('with no solution: %j', async (text, cause, message) => {
    const { error } = await trialOf({ ...unsolved, ...impatient, 'tests/test.sh': text }, { command: honest })
    expect(error).toEqual({ cause, message: expect.stringContaining(message) })
  })

  test.each([
    'node "$TABLEREAD_TESTS/absent.mjs"',
    'node -e "import(\'absent\')"',
    'no-such-runner || echo 0 > "$TABLEREAD_LOGS/reward.txt"',
  ])('with a solution: %j', async (text) => {
    const trial = await trialOf({ 'tests/test.sh': text }, { command: honest })
    expect(trial.error).toEqual({ cause: 'tests', message: expect.stringContaining("on the task's solution") })
    expect(trial.read('control.log')).toMatch(/absent|no-such-runner/)
  })

  test('but a trial that changed what it must not has failed all the same', async () => {
    const files = { 'task.toml': '[tableread]\nunchanged = ["notes.txt"]', 'tests/test.sh': 'kill -9 $$' }
    expect((await trialOf(files, { command: sh('rm notes.txt') })).outcome).toBe('fail')
  })
})

/** Runs the lines in turn, one for each trial. */
async function outcomes(files, lines: string[]) {
  const place = workspace(Object.fromEntries(lines.map((line, at) => [`${at}`, line])))
  const command = sh(`next=${place}/$(ls ${place} | head -1); . $next; rm $next`)
  const { trials } = await run(task(files), { command, trials: lines.length, concurrency: 1 })
  return trials.map(({ outcome }) => outcome)
}

test.each([
  ['starting files that hang the tests by design', { ...unsolved, 'environment/work.sh': 'sleep 600' }],
  ['a solution that is out of date', { 'solution/solve.sh': 'true' }],
])('with %s, a later pass shows that an earlier trial failed', async (_, files) => {
  expect(await outcomes({ ...working, ...impatient, ...files }, [':', 'echo true > work.sh'])).toEqual(['fail', 'pass'])
})

test('a machine that breaks after a pass gives an error', async () => {
  const broken = join(workspace(), 'broken')
  const files = { 'tests/test.sh': `[ ! -e ${broken} ] || kill -9 $$` }
  expect(await outcomes(files, [':', `touch ${broken}`])).toEqual(['pass', 'error'])
})
