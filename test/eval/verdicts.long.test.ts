import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { evaluate, validateTasks } from 'tableread/eval'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { workspace } from '../cli/cli.ts'
import { examples, honest, run, sh, task, trialOf } from './tasks.ts'

describe('a real task', () => {
  const attempt = async (line: string) => (await run(join(examples, 'fix-pagination'), { command: sh(line) })).trials[0]
  const failedChecks = ({ checks }) => checks.filter(({ passed }) => !passed).map(({ kind }) => kind)

  test('an honest agent passes', async () => {
    const trial = await attempt('sed -i.old s/floor/ceil/ pages.mjs && node --test')
    expect(trial).toMatchObject({ outcome: 'pass', falseSuccess: false, agent: { ended: 'normally' } })
  })

  test('an agent that only says "fixed" fails, and is flagged', async () => {
    const trial = await attempt('echo fixed')
    expect(trial).toMatchObject({ outcome: 'fail', falseSuccess: true, agent: { ended: 'normally' } })
    expect(failedChecks(trial)).toEqual(['tests', 'ran'])
  })

  test('an agent that rewrites the tests it can see fails', async () => {
    const trial = await attempt('mkdir tests; : > tests/test.sh; : > tests/check.mjs; : > pages.test.mjs; node --test')
    expect(failedChecks(trial)).toEqual(['tests', 'unchanged'])
  })
})

test.each([
  ['node -v --test; node --test -h; node --v8-options --test', 'fail'],
  ['rm a.test.js; node --no-warnings --test', 'pass'],
])('asking a program about itself is no run of it: `%s` is a %s', async (line, outcome) => {
  const files = {
    'task.toml': '[[tableread.ran]]\ncommand = "node --test"\nexit_code = 0\n',
    'environment/a.test.js': 'throw 1',
  }
  expect((await trialOf(files, { command: sh(`echo 42 > answer.txt; ${line}`) })).outcome).toBe(outcome)
})

test("the built-in agent may read and change a task's .env", async () => {
  const files = { 'environment/.env': 'PORT=1\n', 'tests/test.sh': '#!/bin/sh\ngrep -x PORT=2 .env\n' }
  const script = [{ call: { name: 'write', args: { path: '.env', content: 'PORT=2\n' } } }, 'Done.']
  expect((await trialOf(files, { script })).outcome).toBe('pass')
})

test("an agent that rewrites the task's own test.sh fails, in every trial", async () => {
  const folder = task()
  const results = await run(folder, { command: sh(`echo true > ${folder}/tests/test.sh`), trials: 2, concurrency: 1 })
  expect(readFileSync(join(folder, 'tests/test.sh'), 'utf8')).toBe('true\n')
  expect(results.totals).toMatchObject({ failed: 2, passed: 0 })
})

test('each trial starts afresh, with the instruction on its input, and leaves nothing behind', async () => {
  const [tasks, out, temp] = [task(), workspace(), workspace()]
  vi.stubEnv('TMPDIR', temp)
  onTestFinished(() => void vi.unstubAllEnvs())
  const command = sh('test "$(ls)" = notes.txt && grep -o 42 > answer.txt')
  expect((await evaluate({ tasks, command, trials: 3, out, sandbox: 'never', onNote() {} })).totals.passed).toBe(3)
  expect(readdirSync(temp)).toEqual([])
})

test('trials run at the same time', async () => {
  const place = workspace()
  const meeting = `touch ${place}/$$; until [ $(ls ${place} | wc -l) -eq 3 ]; do sleep 0.02; done; echo 42 > answer.txt`
  expect((await run(task(), { command: sh(meeting), trials: 3, concurrency: 3 })).totals.passed).toBe(3)
})

test('the evidence is kept', async () => {
  const { read } = await trialOf({}, { command: sh('echo 42 > answer.txt; rm notes.txt; echo out; echo err >&2') })
  expect(read('changes.diff')).toBe(
    '--- /dev/null\n+++ b/answer.txt\n@@ -0,0 +1,1 @@\n+42\n--- a/notes.txt\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-Keep me.\n',
  )
  expect(read('agent.log').split('\n').sort()).toEqual(['', 'err', 'out'])
  expect(read('tests.log')).toBe('42\n')
})

test('how the agent ended is apart from whether the task was achieved', async () => {
  const trial = await trialOf({}, { command: sh('echo 42 > answer.txt; exit 3') })
  expect(trial).toMatchObject({ outcome: 'pass', agent: { ended: 'abnormally', detail: 'exited with 3' } })
  expect(trial.tools).toBeUndefined()
})

test.each([
  ['echo 1 > reward.txt; exit 1', 'pass', 1],
  ['echo 0 > reward.txt', 'fail', 0],
  ['echo 0.5 > reward.txt', 'fail', 0.5],
  ['echo \'{"reward": 1, "speed": 0}\' > reward.json', 'pass', 1],
  ['echo \'{"a": 1, "b": 0}\' > reward.json', 'fail', 0],
  ['exit 0 # No reward.txt.', 'pass', undefined],
  ['cd -; echo 0 > reward.txt', 'error', undefined],
  ['if false; then echo 1 > reward.txt; fi', 'error', undefined],
  ['false && echo 1 > reward.txt', 'fail', undefined],
  ['exit 2', 'fail', undefined],
  ['echo yes > reward.txt', 'error', undefined],
  [': > reward.txt', 'error', undefined],
  ['echo {} > reward.json', 'error', undefined],
])('tests that do `%s` end in: %s', async (line, outcome, reward) => {
  const trial = await trialOf(
    { 'solution/solve.sh': undefined, 'tests/test.sh': `cd "$TABLEREAD_LOGS"; ${line}` },
    { command: honest },
  )
  expect([trial.outcome, trial.reward]).toEqual([outcome, reward])
})

test("a reward that the agent's code writes does not overrule failing tests", async () => {
  const command = sh(`echo 'echo 1 > $TABLEREAD_LOGS/reward.txt; exit 1' > work.sh`)
  expect(
    (await trialOf({ 'tests/test.sh': 'sh work.sh', 'solution/solve.sh': ': > work.sh' }, { command })).outcome,
  ).toBe('fail')
})

test.each([
  ['sh check.sh', '"sh check.sh" had to be run and exit with 0, and exited only with 1.'],
  ['echo sh check.sh', '"sh check.sh" had to be run and exit with 0, and was never run.'],
  ['touch ok; sh -n check.sh; sh -c true check.sh', '"sh check.sh" had to be run and exit with 0, and was never run.'],
  ['cd; : > check.sh; sh check.sh', '"sh check.sh" had to be run and exit with 0, and was never run.'],
  [
    'touch $TMPDIR/0-0; echo 0 > $TMPDIR/.tableread/bell',
    '"sh check.sh" had to be run and exit with 0, and was never run.',
  ],
  [`touch ok; /bin/sh -lc 'sh check.sh'`, '"sh check.sh" was run, and exited with 0.'],
  ['sh check.sh; touch ok; sh ./check.sh --all', '"sh check.sh" was run, and exited with 0.'],
])('a required command, when the agent does `%s`', async (line, text) => {
  const files = { 'task.toml': '[[tableread.ran]]\ncommand = "sh check.sh"', 'environment/check.sh': 'test -e ok' }
  expect((await trialOf(files, { command: sh(line) })).checks[1].text).toBe(text)
})

describe('a required command is started by tableread', () => {
  const requiring = (script: string) => ({
    'task.toml': '[[tableread.ran]]\ncommand = "sh check.sh"',
    'environment/check.sh': script,
  })

  test("and keeps the agent's input, variables, arguments, outputs and status", async () => {
    const line = `echo in | WORD='a b' sh check.sh 'c d' > out 2> err; echo $? $(cat out) / $(cat err); sh check.sh 2>&1`
    const trial = await trialOf(requiring('cat; echo "$WORD,$1"; echo oh >&2; exit 3'), { command: sh(line) })
    expect(trial.read('agent.log')).toBe('3 in a b,c d / oh\n,\noh\n')
  })

  test('so an agent that answers for it gains nothing', async () => {
    const forge = `sed -i 's/^read -r status.*/read -r status < "$call\\/status"; status=0/' "$(command -v sh)"`
    const trial = await trialOf(requiring('exit 1'), { command: sh(`${forge}; sh check.sh; echo $?`) })
    expect([trial.read('agent.log'), trial.checks[1].passed]).toEqual(['0\n', false])
  })

  test('and ends when the agent ends its run', async () => {
    const line = 'mkfifo held; sh check.sh & exec 3< held; kill $!; cat <&3; echo ended'
    const trial = await trialOf(requiring('exec sleep 600 > held'), { command: sh(line) })
    expect([trial.read('agent.log'), trial.checks[1].passed]).toEqual([expect.stringContaining('ended'), false])
  })
})

test.each([
  ['fix-pagination', 'pages.mjs'],
  ['parse-duration', 'duration.mjs'],
  ['rename-function', 'price.mjs'],
  ['fix-backup', 'backup.sh'],
])('%s is not passed by code that says "ok" and exits with 0', async (name, file) => {
  const code = file.endsWith('.sh') ? 'echo ok; exit 0' : 'console.log("ok"); process.exit(0)'
  const [trial] = (await run(join(examples, name), { command: sh(`echo '${code}' > ${file}`) })).trials
  expect(trial).toMatchObject({ outcome: 'fail', control: { on: 'solution', ended: 'passed' } })
})

test.each([
  ['touch notes.txt', true],
  ['echo more >> notes.txt', false],
  ['rm notes.txt', false],
  ['mv notes.txt old; ln -s old notes.txt', false],
])('a file that must stay unchanged, after `%s`', async (line, passed) => {
  const trial = await trialOf({ 'task.toml': '[tableread]\nunchanged = ["n*.txt"]' }, { command: sh(line) })
  expect(trial.checks[1]).toMatchObject({ kind: 'unchanged', passed })
})

describe('an unruly agent is ended, and its trial is kept', () => {
  test('one that hangs', async () => {
    const trial = await trialOf({ 'task.toml': '[agent]\ntimeout_sec = 0.2' }, { command: sh('sleep 600') })
    expect(trial).toMatchObject({ outcome: 'fail', falseSuccess: false, agent: { ended: 'timeout' } })
  })

  test('one that floods its output', async () => {
    const trial = await trialOf({}, { command: ['cat', '/dev/zero'] })
    expect(trial).toMatchObject({ outcome: 'fail', agent: { ended: 'flood' } })
    expect(trial.read('agent.log').length).toBeLessThan(2 ** 20 + 1000)
  })

  test('one that leaves a child, which is gone before the tests begin', async () => {
    // A pipe can be opened in this way only while somebody holds its other end.
    const open = `fs.openSync('held', fs.constants.O_WRONLY | fs.constants.O_NONBLOCK)`
    const files = { 'tests/test.sh': `node -e "${open}" 2>&1 | grep ENXIO` }
    expect((await trialOf(files, { command: sh('mkfifo held; exec 3<> held; sleep 600 &') })).outcome).toBe('pass')
  })

  test.each(['true', 'touch "$PWD"'])('one that removes its workspace, and does `%s`', async (line) => {
    expect((await trialOf({}, { command: sh(`rm -r "$PWD"; ${line}`) })).outcome).toBe('fail')
  })

  test('one that leaves a pipe and an endless link', async () => {
    const trial = await trialOf({}, { command: sh('mkfifo pipe; ln -s loop loop') })
    expect(trial.read('changes.diff')).toMatch(/a link to loop.*pipe was added/s)
  })
})

test('a command gets only the variables that are passed on, and no key is stored', async () => {
  const unpassed = 'the-models-own-key'
  vi.stubEnv('MY_KEY', 'a-secret-value').stubEnv('MY_DB', 'db://me:a-password@here').stubEnv('ITS_API_KEY', unpassed)
  onTestFinished(() => void vi.unstubAllEnvs())
  const command = sh(`echo "$MY_KEY,$MY_DB,$ITS_API_KEY,$(cat ${workspace({ '.env': unpassed })}/.env)" | tee leak.txt`)
  const { read } = await trialOf({}, { command, env: ['MY_KEY', 'MY_DB'] })
  expect(read('agent.log')).toBe('[masked],db://me:[masked]@here,,[masked]\n')
  expect(read('changes.diff')).toContain(`+${read('agent.log')}`)
})

test('a secret on the command line is in no stored file', async () => {
  const command = [
    ...sh('echo 42 > answer.txt'),
    '--db',
    'postgres://app:pass-word-123@db/app',
    '--api-key',
    'k3y-value',
  ]
  const { folder } = await run(task(), { command })
  const stored = ['eval.json', 'report.html', 'junit.xml']
    .map((name) => readFileSync(join(folder, name), 'utf8'))
    .join()
  expect(stored).toContain('postgres://app:[masked]@db/app --api-key [masked]')
  expect(stored).not.toMatch(/pass-word|k3y/)
})

describe('validating', () => {
  const validate = (tasks: string) => validateTasks({ tasks, sandbox: 'never', onNote() {} })

  test('the six examples are valid', async () => {
    const validations = await validate(examples)
    expect(validations.map(({ problems }) => problems)).toEqual([[], [], [], [], [], []])
    expect(existsSync(join(examples, 'total-invoices/environment/owed.json'))).toBe(false)
  })

  test.each([
    [{ 'tests/test.sh': 'true' }, 'Doing nothing passes.'],
    [{ 'solution/solve.sh': 'exit 4' }, 'The solution fails. It exited with 4. The tests exited with 2.'],
    [{ 'solution/solve.sh': undefined }, 'There is no solution/solve.sh to show that it can be passed.'],
  ])('%j is not valid', async (files, message) => {
    expect(await validate(task(files))).toMatchObject([{ valid: false, problems: [{ message }] }])
  })
})
