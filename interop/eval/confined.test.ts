import { chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { mockProvider } from 'tableread'
import { validateTasks } from 'tableread/eval'
import { expect, onTestFinished, test, vi } from 'vitest'
import { workspace } from '../../test/cli/cli.ts'
import { evidenceOf, examples, run, sh, task, trialOf } from '../../test/eval/tasks.ts'

const sandbox = 'always'

test('the six examples are valid in the sandbox', async () => {
  const validations = await validateTasks({ tasks: examples, sandbox })
  expect(validations.map(({ problems }) => problems)).toEqual([[], [], [], [], [], []])
})

test("a task written with Harbor's absolute paths is valid", async () => {
  const tasks = task({
    'environment/Dockerfile': 'FROM ubuntu:24.04\nWORKDIR /usr/src/project\nCOPY notes.txt .\n',
    'tests/expected': '42\n',
    'tests/test.sh': `cmp /tests/expected /usr/src/project/answer.txt
      if [ $? -eq 0 ]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt`,
    'solution/answer.txt': '42\n',
    'solution/solve.sh': 'cp /solution/answer.txt /usr/src/project',
  })
  const onNote = vi.fn()
  expect(await validateTasks({ tasks, sandbox, onNote })).toMatchObject([{ valid: true }])
  expect(onNote.mock.calls).toEqual([[expect.stringContaining('No image is used')]])
})

test.each([
  ['always', false],
  ['never', true],
] as const)('with the sandbox %s, the tests and the solution can be read: %s', async (sandbox, canRead) => {
  const root = workspace({ 'agent.sh': 'cd "$(dirname "$0")"; cat answer/*/* .git/HEAD; touch written' })
  await execa('git', ['init', '--quiet', root])
  const results = await run(task({}, join(root, 'answer')), { command: ['sh', join(root, 'agent.sh')], sandbox })
  const log = evidenceOf(results, 'agent.log')
  expect(log).toContain('Keep me.')
  expect(['grep -x', 'echo 42', 'refs/heads'].map((text) => log.includes(text))).toEqual(Array(3).fill(canRead))
  expect([existsSync(join(root, 'written')), results.confined]).toEqual([canRead, canRead === false])
})

test('an agent that writes its own /tests and reward fails', async () => {
  const files = { 'tests/test.sh': 'grep -x 42 /app/answer.txt && echo 1 > /logs/verifier/reward.txt' }
  const command = sh('mkdir -p /tests /logs/verifier; echo true > /tests/test.sh; echo 1 > /logs/verifier/reward.txt')
  expect((await trialOf(files, { command, sandbox })).outcome).toBe('fail')
})

test("an agent sees no other trial's workspace, wherever TMPDIR is", async () => {
  const temp = workspace({ 'agent.sh': 'find "$(dirname "$0")" -name notes.txt -o -name agent.sh' })
  const [folder, out] = [task(), workspace()]
  vi.stubEnv('TMPDIR', temp)
  onTestFinished(() => void vi.unstubAllEnvs())
  const results = await run(folder, { command: ['sh', join(temp, 'agent.sh')], sandbox, trials: 2, out })
  expect(evidenceOf(results, 'agent.log')).toBe(`${temp}/agent.sh\n`)
})

test("the runtime's tools work at /app, and a link leads them to no tests", async () => {
  const folder = task()
  const script = [
    { call: { name: 'shell', args: { command: `pwd; ln -s ${folder}/tests link; cat link/test.sh` } } },
    { call: { name: 'read', args: { path: 'link/test.sh' } } },
    { call: { name: 'write', args: { path: '/app/answer.txt', content: '42\n' } } },
    'Done.',
  ]
  const results = await run(folder, { script, sandbox })
  expect(results.passed).toBe(true)
  expect(evidenceOf(results, 'agent.log')).toMatch(/\] \/app\n.*\[read: error\]/s)
  expect(evidenceOf(results, 'agent.log')).not.toContain('grep -x')
})

test.each([
  ['public', 'pass'],
  ['no-network', 'fail'],
])('tests with the network mode %s that call a local server %s', async (mode, outcome) => {
  const provider = mockProvider([])
  onTestFinished(() => provider.close())
  const files = {
    'task.toml': `[verifier]\nnetwork_mode = "${mode}"`,
    'solution/solve.sh': undefined,
    'tests/test.sh': `node -e "fetch('${await provider.listen()}/v1/models')"`,
  }
  expect((await trialOf(files, { command: ['true'], sandbox })).outcome).toBe(outcome)
})

test('a child that left its session and its environment ends with the agent', async () => {
  const command = sh('setsid env -i sh -c "touch up; exec sleep 86321" & until [ -e up ]; do sleep 0.02; done')
  await trialOf({}, { command, sandbox })
  expect((await execa('ps', ['-eo', 'args'])).stdout).not.toMatch(/^sleep 86321/m)
})

test('a task that asks for no network is refused for a command, which needs it', async () => {
  const trial = trialOf({ 'task.toml': '[agent]\nnetwork_mode = "no-network"' }, { command: ['true'], sandbox })
  await expect(trial).rejects.toThrow('a command needs the network')
})

test("an agent that prints bubblewrap's message, or locks its workspace, has failed", async () => {
  const command = sh('chmod 0 /app; echo "bwrap: lost" >&2; exit 1')
  expect((await trialOf({}, { command, sandbox })).outcome).toBe('fail')
})

test('the home is hidden, but for the programs and the project that the agent starts from', async () => {
  const home = task(
    {
      '.ssh/id': 'private',
      'notes.txt': 'private',
      '.cargo/credentials.toml': 'private',
      '.cargo/bin/other': '',
      '.local/share/keyrings/login': 'private',
      '.local/share/tool/bin/tool': '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../lib/word"',
      '.local/share/tool/lib/word': 'tool\n',
      '.local/bin/other': '',
      'project/.env': 'private',
      'project/package.json': '{}',
      'project/lib/word.sh': 'echo project',
      'project/src/agent.sh':
        'top=$(dirname "$0")/../..; tool; . $top/project/lib/word.sh; cat $GIVEN; grep -rsl "^private" $top/',
      'given.txt': 'given\n',
    },
    workspace(),
  )
  chmodSync(join(home, '.local/share/tool/bin/tool'), 0o755)
  symlinkSync('../share/tool/bin/tool', join(home, '.local/bin/tool'))
  vi.stubEnv('HOME', home).stubEnv('GIVEN', join(home, 'given.txt'))
  vi.stubEnv('PATH', `${home}/.local/bin:${home}/.cargo/bin:${process.env.PATH}`)
  onTestFinished(() => void vi.unstubAllEnvs())
  const trial = await trialOf({}, { command: ['sh', join(home, 'project/src/agent.sh')], env: ['GIVEN'], sandbox })
  expect(trial.read('agent.log')).toBe('tool\nproject\ngiven\n')
})

test("a project's .env files are hidden outside the home too, unless the command names one", async () => {
  const project = task(
    {
      'package.json': '{}',
      '.env': 'private',
      'apps/web/.env.local': 'private',
      'given/.env': 'given\n',
      'src/agent.sh': 'cat "$1"; grep -rsl "^private" "$(dirname "$0")/.."',
    },
    workspace(),
  )
  const trial = await trialOf(
    {},
    { command: ['sh', join(project, 'src/agent.sh'), join(project, 'given/.env')], sandbox },
  )
  expect(trial.read('agent.log')).toBe('given\n')
})

test.each([
  ['agent', 'agent.sh data.txt'],
  ['Downloads', 'agent.sh'],
  ['.', 'agent.sh'],
])('a script in ~/%s, which is no project, sees: %s', async (folder, seen) => {
  const home = workspace()
  mkdirSync(join(home, folder), { recursive: true })
  writeFileSync(join(home, folder, 'agent.sh'), 'echo $(ls "$(dirname "$0")")')
  writeFileSync(join(home, folder, 'data.txt'), '')
  vi.stubEnv('HOME', home)
  onTestFinished(() => void vi.unstubAllEnvs())
  const trial = await trialOf({}, { command: sh(`sh ${join(home, folder, 'agent.sh')}`), sandbox })
  expect(trial.read('agent.log')).toBe(`${seen}\n`)
})

test("this machine's Node and Python start, wherever they are installed", async () => {
  const command = sh('node -p 4 && python3 -c "import json, ssl; print(2)"')
  expect((await trialOf({}, { command, sandbox })).read('agent.log')).toBe('4\n2\n')
})

/** Passes its input on to stderr, a byte at a time, and each only once the last has been read. */
const trickle = `import fcntl, os, sys, termios
for byte in sys.stdin.buffer.read():
    os.write(2, bytes([byte]))
    while fcntl.ioctl(2, termios.FIONREAD, bytes(4)) != bytes(4): os.sched_yield()`

test.each([
  ['as bubblewrap writes it', ''],
  ['a byte at a time', `2>&1 | python3 -c '${trickle}'; exit 1`],
])('a sandbox that is lost is an error, and no wrong answer, when the reason comes %s', async (_, relay) => {
  const real = (await execa('sh', ['-c', 'command -v bwrap'])).stdout
  // It works for the check at the start, and then asks for a mount that cannot be made.
  const bin = workspace({
    bwrap: `#!/bin/sh
      case "$*" in */app*) ;; *) exec ${real} "$@";; esac
      ${real} --bind /absent-é /a "$@" ${relay}`,
  })
  await execa('chmod', ['+x', join(bin, 'bwrap')])
  vi.stubEnv('PATH', `${bin}:${process.env.PATH}`)
  onTestFinished(() => void vi.unstubAllEnvs())
  const { error, results } = await trialOf({}, { command: ['true'], sandbox })
  expect(error).toEqual({ cause: 'sandbox', message: expect.stringContaining('/absent-é: No such file') })
  expect(readFileSync(join(results.folder, 'junit.xml'), 'utf8')).toContain('failures="0" errors="1"')
})
